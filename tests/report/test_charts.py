import json

import numpy as np
import pandas as pd
import pytest

from regimecast.report import charts, drawing, figures
from regimecast.report.drawing import MOST_INTRADAY_BARS


def regime_table(dates, names):
    return pd.DataFrame({"date": dates, "regime": names, "p_calm": 0.5, "p_stress": 0.5})


def test_shading_starts_and_ends_where_the_regime_does():
    dates = pd.date_range("2020-01-01", periods=6)
    table = regime_table(dates, [None, "calm", "calm", "stress", "stress", "stress"])
    calm, stress, _ = figures.price_by_regime(pd.Series(1.0, dates), table).data
    assert list(calm.x) == ["2020-01-01", "2020-01-02", "2020-01-04", "2020-01-06"]
    assert (list(calm.y), list(stress.y)) == ([0, 1, 0, 0], [0, 0, 1, 1])


def test_no_daily_history_is_thinned():
    dates = pd.date_range("1900-01-01", periods=MOST_INTRADAY_BARS + 1)
    drawing = charts.price_by_regime(pd.Series(1.0, dates), regime_table(dates, "calm"))
    assert drawing.traces[-1]["x"].equals(dates) and not drawing.note


def test_thinned_minutes_keep_every_spell_and_every_extreme():
    rng, dates = np.random.default_rng(0), pd.date_range("2020-01-01", periods=200_000, freq="min")
    closes = pd.Series(100 + rng.random(len(dates)), dates)
    spikes, stressed = dates[777::1000], rng.random(len(dates)) < 0.001
    closes[spikes] = np.resize([50.0, 200.0], len(spikes))
    drawing = charts.price_by_regime(
        closes, regime_table(dates, np.where(stressed, "stress", "calm"))
    )
    _, stress, price = drawing.traces
    assert len(price["x"]) < MOST_INTRADAY_BARS and spikes.isin(price["x"]).all()
    assert pd.Series(stress["y"], stress["x"]).reindex(dates, method="ffill").eq(stressed).all()
    assert "of the 200,000 bars" in drawing.note and "every change of regime" in drawing.note


def test_nothing_is_drawn_across_a_hole_in_the_prices():
    dates = pd.bdate_range("2010-01-04", periods=30).append(pd.bdate_range("2015", periods=30))
    calm, _, price = figures.price_by_regime(
        pd.Series(1.0, dates), regime_table(dates, "calm")
    ).data
    assert np.flatnonzero(np.isnan(price.y)).tolist() == [30]
    assert (list(calm.x[1:3]), list(calm.y)) == (["2010-02-13", "2015-01-01"], [1, 0, 1, 1])


@pytest.fixture
def ledger():
    rows = pd.DataFrame({"target": pd.date_range("2020-01-01", periods=2), "horizon": 1})
    rows = rows.assign(close=100.0, actual_close=[83.03, 101], forecast_close=100.0)
    rows = rows.assign(q01=np.log(0.85), q05=np.log(0.9), q95=np.log(1.2))
    return pd.concat([rows.assign(model=model) for model in ("default", "mine", "gjr-garch")])


def test_returns_and_ranges_are_changes_in_price(ledger):
    high, low, changes, breaches = figures.returns_against_range(ledger, "default").data
    assert (high.y[0], low.y[0]) == (0.2, -0.1)
    assert (list(changes.y), list(breaches.y)) == ([-0.1697, 0.01], [-0.1697])


def test_the_default_is_drawn_over_every_other_model(ledger):
    names = [trace.name for trace in figures.forecast_against_actual(ledger).data]
    assert names == ["actual", "gjr-garch", "mine", "default"]


def test_tiny_and_large_prices_keep_their_digits():
    closes = pd.DataFrame({"a": [0.00001234567, 98_765.43]}, pd.date_range("2020", periods=2))
    assert list(figures.equity_curves(closes).data[0].y) == [0.00001234567, 98_765.43]


def test_a_name_with_stray_bytes_is_still_drawn():
    trace = drawing.line(pd.date_range("2020", periods=2), [1.0, np.nan], "b\udce9d", "red")
    drawn = json.loads(drawing.Drawing([trace], {}).to_json())["data"][0]
    assert (drawn["name"], drawn["y"]) == ("b?d", [1.0, None])
