import numpy as np
import pandas as pd
import pytest

from regimecast.errors import RegimecastError
from regimecast.market.market import Market
from tests.synthetic import price_bars

CLOSE = price_bars(400)["close"]
GROSS = (CLOSE / CLOSE.shift()).dropna()
GROWING = CLOSE * np.exp(np.arange(400) / 200)
NOISE = pd.Series(np.random.default_rng(0).standard_normal(400), CLOSE.index)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (CLOSE - CLOSE.quantile(0.05), "spreads"),
        (GROSS - 1, "returns or spreads"),
        (GROSS, "gross returns"),
        (100 * GROSS, "gross returns"),
        ((GROWING / GROWING.iloc[0] - 1).abs(), "cumulative returns"),
        ((GROWING / GROWING.iloc[0] - 1).abs().iloc[1:].rename("Total return %"), "cumulative"),
    ],
)
def test_returns_and_spreads_are_refused(values, cause):
    with pytest.raises(RegimecastError, match=cause):
        Market.from_prices(values.to_frame()).require_prices()


@pytest.mark.parametrize(
    "values",
    [
        CLOSE / CLOSE.iloc[0],
        GROWING.rename("Total return"),
        1 + NOISE / 5000,
        (CLOSE / 4000).round(2),
        CLOSE.mask(np.arange(400) == 300, -40),
    ],
)
def test_unusual_prices_are_prices(values):
    market = Market.from_prices(values.to_frame())
    market.require_prices()
    assert len(market) > 250


@pytest.mark.parametrize("unit", [1, 100])
def test_cumulative_returns_that_stay_positive_are_refused_without_a_name(unit):
    returns = np.random.default_rng(0).normal(0.001, 0.01, (400, 200))
    paths = np.expm1(returns.cumsum(axis=0)).T
    positive = paths[(paths > 0).all(axis=1)]
    assert len(positive) > 10
    for path in positive:
        with pytest.raises(RegimecastError, match="cumulative returns"):
            Market.from_prices(pd.Series(unit * path, CLOSE.index)).require_prices()
        Market.from_prices(pd.Series(unit * (1 + path), CLOSE.index)).require_prices()


def test_a_wild_price_that_soars_from_near_zero_is_a_price():
    for seed in range(20):
        returns = np.random.default_rng(seed).normal(0.05, 0.25, 400)
        Market.from_prices(pd.Series(np.exp(returns.cumsum()) / 1e3, CLOSE.index)).require_prices()


def test_no_forecast_starts_from_before_a_run_of_negative_closes():
    with pytest.raises(RegimecastError, match="last closes are negative"):
        Market.from_prices(CLOSE.mask(np.arange(400) > 396, -40)).require_settled()
