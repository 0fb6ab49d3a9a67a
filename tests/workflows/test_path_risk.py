import numpy as np
import pytest
from scipy import stats

import regimecast
from regimecast import RegimecastError
from regimecast.forecasters import asking
from tests.evaluation.probes import Probe
from tests.synthetic import price_bars

BARS = price_bars(500)
CLOSE = BARS["close"].iloc[-1]


class RandomWalk(Probe):
    def simulate(self, horizon, paths, rng):
        return rng.normal(self.drift, self.spread, (paths, horizon)).cumsum(axis=1)


def test_a_brownian_motion_touches_twice_as_often_as_it_ends_past(monkeypatch):
    monkeypatch.setattr(asking, "_TRADED_SHARE", 1.0)
    prices = (CLOSE * np.exp([-0.03, 0.02])).tolist()
    table = regimecast.forecast(BARS[-100:], RandomWalk(drift=0), 16, price=prices).table
    spread = 0.01 * np.sqrt(table["horizon"].to_numpy())
    above, touch = (table.filter(like=name).to_numpy().T for name in ("p_above_", "p_touch_"))
    assert above == pytest.approx(stats.norm.sf([[-0.03], [0.02]], 0, spread))
    assert touch == pytest.approx(2 * stats.norm.sf([[0.03], [0.02]], 0, spread), abs=0.012)
    assert table["annual_volatility"].to_numpy() == pytest.approx(0.01 * 261**0.5, rel=0.01)


def test_drawdowns_are_those_of_a_count_over_all_pairs_of_closes():
    table = regimecast.forecast(BARS[-100:], RandomWalk(), 8).table
    paths = np.pad(RandomWalk().simulate(8, 50_000, np.random.default_rng(1)), [(0, 0), (1, 0)])
    worst = np.triu(paths[:, :, None] - paths[:, None, :]).max(axis=(1, 2))
    found = table[["drawdown_50", "drawdown_95"]]
    assert list(found.iloc[-1]) == pytest.approx(np.quantile(worst, [0.5, 0.95]), rel=0.03)
    assert list(found.iloc[0]) == pytest.approx([0, table["var_95"][0]])


@pytest.mark.parametrize("bars", [BARS, BARS["close"]], ids=["ranges", "closes"])
def test_the_default_counts_highs_and_lows(bars):
    low = round(0.98 * CLOSE, 1)
    result = regimecast.forecast(bars, horizon=5, price=[low, CLOSE, 1e6], paths=4000)
    touch, table = result.table[f"p_touch_{low:g}"], result.table
    lowest = result.paths.drop(columns="date").min()
    if bars.ndim == 2:
        assert 0.02 < touch.iloc[-1] - (lowest <= low).mean() < 0.15
    else:
        # Broadie, Glasserman and Kou (1997): watching between closes moves a barrier this far.
        shift = 0.5826 * np.sqrt(0.7) * table["volatility"][0]
        assert touch.iloc[-1] == pytest.approx((lowest <= low * np.exp(shift)).mean(), abs=0.025)
    assert touch.is_monotonic_increasing
    assert (touch > 1 - table[f"p_above_{low:g}"]).all()
    assert (table[f"p_touch_{CLOSE:.15g}"] == 1).all()
    assert table["p_touch_1000000"].max() < 1e-4


@pytest.mark.parametrize("price", [0, -1, np.nan, "100", [100, np.inf]])
def test_a_price_must_be_one(price):
    with pytest.raises(RegimecastError, match="positive number"):
        regimecast.forecast(BARS, price=price)


def test_a_model_gives_what_it_can():
    table = regimecast.forecast(BARS[-100:], "last-close", 3, price=100).table
    assert table["p_above_100"].notna().all()
    assert table[["p_touch_100", "drawdown_95"]][1:].isna().all(axis=None)
    pooled = regimecast.forecast(BARS[-100:], "pool:members=last-close+ladder", 2).table
    assert pooled["drawdown_95"].isna().tolist() == [False, True]
    with pytest.raises(RegimecastError, match="a model that gives a distribution"):
        regimecast.forecast(BARS[-100:], "always-up", price=100)
