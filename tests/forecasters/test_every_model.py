"""What holds for every name in the table, so that a new model is tested by joining it."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import cumulative_trapezoid

from regimecast import RegimecastError, backtest, fit, forecast, regimes, update
from regimecast.forecasters.asking import fit_at, steps_at
from regimecast.forecasters.names import MODELS, make_model
from regimecast.forecasters.protocol import QUANTILES, gives_forecasts, regimes_of
from regimecast.market.market import Market
from tests.synthetic import price_bars

PRICES = price_bars(260)
TEST, HORIZON, LAST_SHARED_BAR = 8, 2, 255
FORECAST_COLUMNS = ["origin", "horizon", "close", "forecast_close", "p_up", *QUANTILES]

FORECASTERS = [name for name in MODELS if gives_forecasts(make_model(name))]
WITH_REGIMES = [name for name in MODELS if regimes_of(make_model(name))]
# Any other forecaster must give a distribution.
WITHOUT_DISTRIBUTION = {
    "always-up",
    "map-grid",
    "analogue",
    "next-state",
    "constrained",
    "unconstrained",
}

pytestmark = pytest.mark.filterwarnings("ignore::regimecast.RegimecastWarning")


def ledger(name, prices):
    run = backtest(prices, name, test=TEST, refit=5, horizon=HORIZON)
    assert list(run.failures["reason"]) == []
    return run.ledger[run.ledger["model"] == name]


@cache
def true_ledger(name):
    return ledger(name, PRICES)


def with_another_end():
    other = price_bars(len(PRICES), seed=1)
    other *= [*[0.93 * PRICES["close"].iloc[-1] / other["close"].iloc[-1]] * 4, 3]
    changed = pd.concat([PRICES[: LAST_SHARED_BAR + 1], other[LAST_SHARED_BAR + 1 :]])
    changed.iloc[-2:] *= [0.25, 0.25, 0.25, 0.25, 4]  # a split, whose repair rewrites every bar
    return changed


@pytest.mark.parametrize("name", FORECASTERS)
def test_changing_bars_after_an_origin_never_changes_its_forecast(name):
    before, after = true_ledger(name), ledger(name, with_another_end())
    shared = before["origin"] <= PRICES.index[LAST_SHARED_BAR]
    assert 0 < shared.sum() < len(shared)
    assert (before["close"] != after["close"])[~shared].all()
    pd.testing.assert_frame_equal(
        before.loc[shared, FORECAST_COLUMNS], after.loc[shared, FORECAST_COLUMNS], check_exact=True
    )


@pytest.mark.parametrize("name", WITH_REGIMES)
def test_later_bars_never_change_a_regime(name):
    whole = regimes(PRICES, model=name).table
    for bars in (143, 144, 190, 259):
        known = regimes(PRICES[:bars], model=name).table
        pd.testing.assert_frame_equal(whole[:bars], known, check_exact=True)


@pytest.mark.parametrize("name", FORECASTERS)
def test_the_forecast_close_is_the_median_where_there_is_a_distribution(name):
    rows = true_ledger(name)
    assert set(rows["q50"].isna()) == {name in WITHOUT_DISTRIBUTION}
    medians = (rows["close"] * np.exp(rows["q50"])).fillna(rows["forecast_close"])
    np.testing.assert_allclose(rows["forecast_close"], medians, rtol=1e-9)


@pytest.mark.parametrize("name", [name for name in FORECASTERS if name not in WITHOUT_DISTRIBUTION])
def test_each_density_integrates_to_one_and_agrees_with_its_quantiles(name):
    history = Market.from_prices(PRICES).as_of(-1)
    steps = steps_at(fit_at(make_model(name), history, seed=0), history, horizon=5, seed=0)
    returns = 0.002 * np.sinh(np.linspace(-12, 12, 12_001))
    for step in steps:
        density = np.exp(step.distribution.log_density(returns))
        area = cumulative_trapezoid(density, returns, initial=0)
        _, p_up, *quantiles = step.summary()
        assert area[-1] == pytest.approx(1, abs=1e-4)
        assert np.interp(quantiles, returns, area) == pytest.approx(
            list(QUANTILES.values()), abs=1e-4
        )
        assert 1 - np.interp(0, returns, area) == pytest.approx(p_up, abs=1e-4)


@pytest.mark.parametrize(
    "name",
    ["default", "range-egarch", "gjr-garch", "last-close", "gaussian-hmm", "student-hmm", "pool"],
)
def test_a_block_is_forecast_as_its_bars_are_one_by_one(name):
    market, rng = Market.from_prices(PRICES), np.random.default_rng(0)
    fitted = fit_at(make_model(name), market.as_of(250), 0)
    (block,) = fitted.forecast_block(market.as_of(-1), 9, [1], rng)
    for bar in range(251, 260):
        fitted.advance(market.as_of(bar))
        alone = fitted.forecast(1, rng)[0].summary()
        np.testing.assert_allclose(block.member(bar - 250).summary(), alone, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", MODELS)
def test_every_model_is_saved_and_goes_on_from_there(name, tmp_path):
    fit(PRICES[:150], tmp_path / "model.json", model=name)
    later, fresh = update(tmp_path / "model.json", PRICES[:155]), fit(PRICES[:155], model=name)
    assert (later.new_bars, later.refitted) == (5, False)
    assert later.current.probability == pytest.approx(fresh.current.probability, rel=1e-9)
    pd.testing.assert_frame_equal(later.forecast, fresh.forecast)
    reopened = update(tmp_path / "model.json", PRICES[:155])
    pd.testing.assert_frame_equal(reopened.forecast, fresh.forecast)


@pytest.mark.parametrize("name", [name for name in MODELS if "inputs" not in make_model(name).uses])
def test_evidence_that_a_model_does_not_use_is_refused(name):
    inputs = pd.Series(np.arange(len(PRICES)), PRICES.index, name="count")
    ask = forecast if name in FORECASTERS else regimes
    with pytest.raises(RegimecastError, match=f"{name} does not use inputs"):
        ask(PRICES, model=name, inputs=inputs)
