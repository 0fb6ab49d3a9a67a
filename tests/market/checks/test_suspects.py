import numpy as np
import pytest
from numpy.testing import assert_allclose

from regimecast import RegimecastError, RegimecastWarning
from regimecast.market.findings import Check
from regimecast.market.market import Market
from tests.market import faults
from tests.synthetic import price_bars


def lively_days(seed):
    days = price_bars(1500, seed)
    return days.assign(**100 * (days[faults.PRICES] / 100) ** 1.3)


def month_that_hides_a_split():
    days = lively_days(0)[:"2020-08"]
    return faults.longer(faults.split(days, -32, 1.25), "ME"), faults.longer(days, "ME")


@pytest.mark.parametrize("columns", [[*faults.PRICES, "volume"], ["close"]])
@pytest.mark.parametrize("rule", ["B", "W-FRI", "ME"])
@pytest.mark.parametrize("ratio", [1.25, 1.5])
def test_a_small_split_that_changes_today_s_risk_is_undone_or_named(ratio, rule, columns):
    def volatility(market):
        squares = market.returns[1:] ** 2
        recent = np.average(squares, weights=0.85 ** np.arange(len(squares))[::-1])
        return np.sqrt(recent + squares.mean())

    for seed in range(6):
        days = lively_days(seed)[:"2020-07"]
        at = len(days) - 1 - seed * {"B": 2, "W-FRI": 7, "ME": 25}[rule]
        spoilt, clean = faults.split(days, at, ratio), days
        if rule != "B":
            spoilt, clean = (faults.longer(each, rule) for each in (spoilt, clean))
        market, right = (Market.from_bars(each[columns]) for each in (spoilt, clean))
        day = market.dates[market.dates.searchsorted(days.index[at])]
        named = any(day in market.findings.dates(x) for x in (Check.OPEN_QUESTION, Check.JUMP))
        assert named or volatility(market) == pytest.approx(volatility(right), rel=0.1), seed


def test_the_warning_names_the_bar_and_either_option_ends_it(recwarn):
    bars, clean = month_that_hides_a_split()
    market = Market.from_prices(bars)
    assert "may be a split (2020-07-31)" in market.findings.summary
    assert_allclose(market.as_of(-1).close, bars["close"])
    with pytest.warns(RegimecastWarning, match="--split 2020-07-31=5:4.*--real-move 2020-07-31"):
        market.require_settled()
    Market.from_prices(bars, real_moves="2020-07-31").require_settled()
    settled = Market.from_prices(bars, splits="2020-07-31=5:4")
    settled.require_settled()
    assert not recwarn
    assert_allclose(settled.as_of(-1).close, clean["close"] / 1.25)
    assert np.isnan(settled.as_of(-1).true_range[-2])


def test_a_month_of_heavy_volume_and_a_day_that_is_traded_through_are_not_named():
    months, _ = month_that_hides_a_split()
    for bars in faults.scaled(months, [-2], 5, ["volume"]), faults.crash(price_bars(300), 297, 0.8):
        assert Market.from_prices(bars).findings.dates(Check.JUMP).empty


@pytest.mark.parametrize("rescaled", ["before", "after", "neither"])
def test_a_price_step_that_changes_by_the_ratio_makes_a_question(rescaled):
    closes = faults.longer(lively_days(0)[:"2020-08"], "ME")["close"]
    factors = np.where(np.arange(len(closes)) < len(closes) - 3, 1.25, 1)
    joined = {
        "before": closes.round(2) * factors,
        "after": closes.round(2) * factors / 1.25,
        "neither": (closes * factors).round(2),
    }
    market = Market.from_prices(joined[rescaled].round(4))
    if rescaled == "neither":
        assert list(market.findings.dates(Check.JUMP)) == [closes.index[-3]]
    else:
        with pytest.raises(RegimecastError, match="perhaps 5 for 4, give --split 2020-06-30"):
            market.require_settled()
