import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from regimecast import RegimecastError, RegimecastWarning
from regimecast.market.market import Market
from tests.market import faults
from tests.synthetic import exchange_bars, price_bars

BARS = price_bars(700)
MARKET = Market.from_prices(BARS)
RHYTHMS = ["B", "B", "D", "W-MON", "W-FRI", "W-WED", "MS", "BMS", "ME", "WOM-1FRI", "QS", "8h"]


def numbered(*stretches):
    stamps = pd.DatetimeIndex(np.unique(np.concatenate(stretches)))
    return pd.DataFrame({"x": np.arange(1.0, len(stamps) + 1)}, stamps)


def seen(table, way):
    if way == "feature":
        return pd.Series(MARKET.with_features(table).as_of(-1).features["x"], BARS.index)
    market = MARKET.with_inputs(table, ["x"] * (way == "declared"))
    return pd.Series(market.as_of(-1).inputs["x"], BARS.index)


@pytest.mark.parametrize("way", ["feature", "input", "declared"])
def test_months_count_once_they_are_over_although_days_follow(way):
    table = numbered(pd.date_range("2015-01-01", "2015-12-01", freq="MS"), BARS["2016":].index)
    values = seen(table, way)
    assert values[:"2015-01-30"].isna().all()
    assert (values["2015-06-01":"2015-06-29"] == 5).all()
    days = table["x"].shift(int(way == "input"))
    assert_array_equal(values["2016-01-05":], days["2016-01-05":])


@pytest.mark.parametrize("way", ["feature", "input", "declared"])
def test_months_count_once_they_are_over_although_days_came_before(way):
    months = pd.date_range("2017-02-01", "2017-09-01", freq="MS")
    table = numbered(BARS[:"2016"].index, months)
    values = seen(table, way)
    for month in months[:-1]:
        assert values.index[values == table["x"][month]][0] >= month + pd.offsets.MonthEnd()


def test_a_day_after_a_closure_of_both_markets_counts_on_its_date():
    bars = BARS.drop(BARS["2015-09-26":"2015-10-04"].index)
    features = Market.from_prices(bars).with_features(bars[["volume"]]).as_of(-1).features
    assert_array_equal(features["volume"], bars["volume"])


def mixed_table(rng, dates):
    edges = np.sort(rng.choice(dates.normalize(), 3))
    edges = [dates[0] - pd.Timedelta(days=rng.choice([0, 45])), *edges, dates[-1]]
    spans = zip(edges, edges[1:], rng.choice(RHYTHMS, 4), strict=False)
    table = numbered(*(pd.date_range(start, end, freq=str(freq)) for start, end, freq in spans))
    return table.mask(rng.random(table.shape) < rng.choice([0, 0.2]))


def everything_known(bars, table, other, origin):
    market = Market.from_prices(bars).with_features(table, "volatility")
    market = market.with_inputs(table.assign(y=table["x"]), ["y"])
    history = market.with_companions({"other": Market.from_prices(other)}).as_of(origin)
    companion = history.companions["other"]
    columns = [getattr(each, name) for each in (history, companion) for name in FIGURES]
    return np.array(
        [*columns, *history.features.values(), *history.inputs.values(), *history.stale.values()]
    )


FIGURES = ["open", "high", "low", "close", "volume", "returns", "true_range"]


@pytest.mark.parametrize("seed", range(12))
def test_files_cut_at_any_date_give_the_rows_of_the_whole_files(seed):
    rng = np.random.default_rng(seed)
    days = exchange_bars(600, seed)
    other = faults.split(days * exchange_bars(600, seed + 1) ** 0.5, rng.integers(600), 3)
    bars = faults.split(days, rng.integers(50, 600), rng.choice([1.25, 2, 10]))
    bars = faults.early_closes(faults.tick(bars, rng.integers(600), 1.5), rng.integers(1200))
    bars = [bars, bars[["close"]], faults.longer(bars)][seed % 3]
    table, compared = mixed_table(rng, bars.index), 0
    for origin in rng.integers(30, len(bars), 6):
        end = f"{bars.index[origin]:%Y-%m-%d}"
        with warnings.catch_warnings(action="ignore", category=RegimecastWarning):
            try:
                cut = everything_known(bars[:end], table[:end], other[:end], -1)
            except RegimecastError:  # no row is complete yet
                continue
            assert_array_equal(cut, everything_known(bars, table, other, cut.shape[1] - 1))
        compared += 1
    assert compared >= 3


def test_a_feature_with_no_value_at_all_is_refused():
    with pytest.raises(RegimecastError, match="no value on the dates"):
        MARKET.with_features(BARS[["close"]] * np.nan)
    with pytest.raises(RegimecastError, match="no value that is known"):
        MARKET.with_inputs(BARS[["close"]] * np.nan)
