from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regimecast import forecast
from regimecast.errors import RegimecastError
from regimecast.market.findings import Check
from regimecast.market.market import Market
from tests.market import faults
from tests.synthetic import price_bars

AT = 200
BARS = price_bars(300)
DAY = f"{BARS.index[AT]:%Y-%m-%d}"
RETURNS = np.log(BARS["close"]).diff().to_numpy()
LAYOUTS = [[*faults.PRICES, "volume"], faults.PRICES, ["close", "volume"], ["close"]]
SHAPES = {"daily": lambda x: x, "weekly": faults.longer, "closes": lambda x: x[["close"]]}


def fall(ratio, volume):
    return faults.scaled(faults.scaled(BARS, slice(AT, None), 1 / ratio), [AT], volume, ["volume"])


def assert_kept(bars):
    assert_allclose(Market.from_prices(bars).returns, np.log(bars["close"]).diff(), atol=1e-12)


@pytest.mark.parametrize("columns", LAYOUTS[:2])
@pytest.mark.parametrize("ratio", [2, 3, 7, 20, 0.1])
def test_a_split_is_undone_on_its_own_day(ratio, columns):
    bars = faults.split(BARS, AT, ratio)[columns]
    market = Market.from_prices(bars)
    assert_allclose(market.as_of(AT).returns, RETURNS[: AT + 1], atol=1e-12)
    assert_allclose(market.as_of(AT).close, BARS["close"].iloc[: AT + 1] / ratio)
    assert_allclose(market.as_of(AT - 1).close, BARS["close"].iloc[:AT])
    assert market.realised(AT - 2, AT + 1) == pytest.approx(RETURNS[AT - 1 : AT + 2].sum())


@pytest.mark.parametrize("columns", LAYOUTS[2:])
@pytest.mark.parametrize("ratio", [2, 3, 7, 0.1, 1e6])
def test_a_close_alone_is_a_question_until_ordinary_bars_follow(ratio, columns):
    bars = faults.split(BARS, AT, ratio)[columns]
    with pytest.raises(RegimecastError, match=f"--split {DAY}.*--real-move {DAY}.*cut short"):
        Market.from_prices(bars.iloc[: AT + 1]).require_settled()
    market = Market.from_prices(bars)
    market.require_settled()
    assert market.as_of(AT).returns[AT] == pytest.approx(RETURNS[AT] - np.log(ratio))
    assert np.isnan(market.realised(AT - 1, AT))
    (repair,) = market.revisions
    assert AT < repair <= AT + 3
    assert_allclose(market.as_of(repair).returns, RETURNS[: repair + 1], atol=1e-12)


def test_volume_is_restated_in_new_shares():
    history = Market.from_prices(faults.split(BARS, AT, 4)).as_of(-1)
    assert_allclose(history.volume, 4 * BARS["volume"])


def test_three_for_two_needs_volume_and_range():
    bars = faults.split(BARS, AT, 1.5)
    assert_allclose(Market.from_prices(bars).returns, RETURNS, atol=1e-12)
    assert_kept(bars[["close"]])
    assert Market.from_prices(bars[["close"]]).findings.dates(Check.SPLIT).empty


def test_a_bonus_issue_in_an_odd_ratio_leaves_the_move_from_the_open():
    market = Market.from_prices(faults.split(BARS, AT, 1.7))
    assert market.returns[AT] == pytest.approx(np.log(BARS["close"] / BARS["open"]).iloc[AT])


@pytest.mark.parametrize("ratio", [1.3, 1.5, 2, 3, 5])
def test_a_crash_on_heavy_volume_stays(ratio):
    assert_kept(fall(ratio, volume=30))


def test_a_crash_that_is_traded_through_stays():
    assert_kept(faults.scaled(fall(2, volume=1), [AT], 2, ["open", "high"]))


@pytest.mark.parametrize("ratio", [1.3, 1.7, 2.15])
def test_a_crash_by_no_simple_ratio_stays_without_volume(ratio):
    assert_kept(fall(ratio, volume=1)[["close"]])


def test_a_fall_by_half_that_wild_bars_follow_stays():
    bars = fall(2, volume=1)[["close"]]
    for later, factor in enumerate([0.85, 1.12, 0.9, 1.1, 0.88], start=1):
        bars = faults.scaled(bars, slice(AT + later, None), factor, ["close"])
    assert_kept(bars)


@pytest.mark.parametrize("ratio", [5, 100])
def test_an_adjusted_close_that_missed_a_change_of_unit_is_repaired(ratio):
    bars = fall(ratio, volume=1)
    market = Market.from_prices(bars.assign(**{"adj close": bars["close"] * 0.9}))
    assert_allclose(market.returns, RETURNS, atol=1e-12)
    assert_allclose(market.as_of(-1).volume, BARS["volume"])


def asks(market):
    return bool(len(market.findings.dates(Check.OPEN_QUESTION)))


def test_five_for_four_is_a_question_on_its_day_and_a_split_later():
    bars = faults.split(BARS, AT, 1.25)
    with pytest.raises(RegimecastError, match="perhaps 5 for 4"):
        Market.from_prices(bars.iloc[: AT + 1]).require_settled()
    assert_allclose(Market.from_prices(bars).returns, RETURNS, atol=1e-12)


@pytest.mark.parametrize("factor", [0.8, 0.83, 1.25, 1.3, 1.5, 2 / 3, 0.6])
def test_the_break_of_a_peg_is_real(factor):
    closes = 3.67 + np.random.default_rng(0).integers(0, 3, len(BARS)) / 1e4
    closes[-1] *= factor
    market = Market.from_prices(BARS[["close"]].assign(close=closes))
    assert not asks(market)
    assert market.as_of(-1).returns[-1] == pytest.approx(np.log(factor), abs=1e-3)


def test_a_unit_that_flips_for_four_bars_is_undone_both_ways():
    market = Market.from_prices(faults.scaled(BARS, slice(AT, AT + 4), 0.01))
    assert_allclose(market.as_of(-1).close, BARS["close"])


@pytest.mark.parametrize("rule", ["W-FRI", "ME"])
def test_a_split_inside_a_long_bar_is_asked_about_and_then_undone(rule):
    days = price_bars(1499)
    clean, bars = faults.longer(days, rule), faults.longer(faults.split(days, 1203, 4), rule)
    at = bars.index.searchsorted(days.index[1203])
    assert bars["high"].iloc[at] > 3 * bars["low"].iloc[at]
    assert asks(Market.from_prices(bars.iloc[: at + 1]))
    history = Market.from_prices(bars).as_of(-1)
    assert_allclose(history.close, clean["close"] / 4)
    assert np.isnan([history.open[at], history.true_range[at]]).all()


def test_a_switch_to_pounds_inside_a_busy_week_is_no_crash():
    days = faults.scaled(faults.scaled(BARS, slice(AT - 2, None), 0.01), [AT], 30, ["volume"])
    history = Market.from_prices(faults.longer(days.iloc[:-4])).as_of(-1)
    assert_allclose(history.close, faults.longer(BARS.iloc[:-4])["close"] / 100)


def asks_or_forecasts_as(bars, clean):
    """Return whether there was an answer, which must then be that of the clean bars."""
    market = Market.from_prices(bars)
    if asks(market):
        return False
    got, right = (forecast(each, horizon=1).table.iloc[0] for each in (market, clean))
    assert got["var_99"] == pytest.approx(right["var_99"], rel=0.15)
    assert got["forecast_close"] == pytest.approx(right["forecast_close"], rel=0.005)
    return True


@pytest.mark.parametrize(
    ("layout", "ratio"),
    [*product(["daily", "closes"], [1.25, 1.5, 0.5]), ("weekly", 1.5), ("weekly", 0.5)],
)
def test_after_a_small_split_the_forecast_is_the_clean_one_or_the_user_is_asked(layout, ratio):
    answered = 0
    for seed, age in enumerate([1, 2, 4, 12, 40, 300]):
        days = faults.with_nights(price_bars(500, seed, start="2015-01-05"), seed)
        bars, clean = (SHAPES[layout](faults.split(days, at, ratio)) for at in (-age, 0))
        answered += asks_or_forecasts_as(bars, clean)
    assert answered or layout != "daily"


@pytest.mark.parametrize(
    ("columns", "factor"),
    [(["close"], 0.5), (["close"], 2), (["close", "volume"], 0.5), (faults.PRICES, 0.1)],
)
def test_calm_bars_do_not_prove_that_a_crash_was_a_split(columns, factor):
    bars = faults.scaled(fall(1 / factor, volume=5), [AT], 1.3, ["high"])[columns]
    assert all(asks(Market.from_prices(bars.iloc[: AT + age])) for age in (1, 2, 4, 7, 20))


@pytest.mark.parametrize("factor", [0.8, 0.75, 2 / 3])
def test_a_week_with_one_day_of_panic_is_real(factor):
    days = faults.scaled(BARS, slice(AT, None), factor).iloc[: AT + 1]
    weeks = faults.scaled(faults.longer(days).assign(volume=1e6), [-1], 2, ["volume"])
    assert not asks(Market.from_prices(weeks))


@pytest.mark.parametrize("factor", [0.25, 0.1, 0.13, 0.05])
def test_a_ruin_in_closes_alone_is_a_question_while_it_bears_on_today_and_then_named(factor):
    bars = faults.scaled(price_bars(600), slice(AT, None), factor)[["close"]]
    assert all(asks(Market.from_prices(bars.iloc[: AT + age])) for age in (1, 2, 7, 40))
    assert not asks(Market.from_prices(bars))
    assert DAY in Market.from_prices(bars).findings.summary
    assert_allclose(Market.from_prices(bars, real_moves=DAY).as_of(-1).close, bars["close"])


@pytest.mark.parametrize("rule", ["W-FRI", "ME"])
@pytest.mark.parametrize("ratio", [1.25, 1.5])
def test_a_long_bar_that_opens_at_a_split_is_asked_about_or_undone(rule, ratio):
    clean = faults.longer(faults.with_nights(price_bars(1500)), rule).iloc[:-1]
    for age in range(1, 9):
        market = Market.from_prices(faults.split(clean, -age, ratio))
        assert asks(market) or np.allclose(market.as_of(-1).close, clean["close"] / ratio)


def test_reopening_at_half_is_a_loss_and_a_question():
    market = Market.from_prices(fall(2, volume=1).drop(BARS.index[AT - 80 : AT]).iloc[:125])
    assert asks(market)
    loss = RETURNS[AT - 80 : AT + 1].sum() - np.log(2)
    assert market.as_of(-1).returns[AT - 80] == pytest.approx(loss)


def test_an_old_doubt_is_asked_only_while_it_weighs_on_the_fit():
    bars = faults.split(price_bars(6000), AT, 1.5)[["close"]]
    assert asks(Market.from_prices(bars.iloc[: AT + 20]))
    assert asks(Market.from_prices(bars.iloc[: AT + 400]))
    market = Market.from_prices(bars)
    market.require_settled()
    assert list(market.findings.dates(Check.JUMP)) == [bars.index[AT]]


def spoil(days, rng, fault, at):
    """Return the spoiled days, and those that are right in the spoiled file's last unit."""
    if fault == "crash":
        return (faults.crash(days, at, rng.choice([0.4, 0.5, 0.62, 0.8, 1.3, 2]), at),) * 2
    if fault == "cut":
        return faults.scaled(days, [-1], rng.choice([0.1, 0.01]), ["close"]), days
    if fault == "split":
        ratio = rng.choice([2, 3, 4, 7, 10, 20, 1 / 5, 1 / 10])
        return faults.split(days, at, ratio), faults.split(days, 0, ratio)
    factor = rng.choice([100, 0.01, 0.001, 1 / 7.5345])
    return tuple(faults.scaled(days, slice(start, None), factor) for start in (at, 0))


@pytest.mark.filterwarnings("ignore:.*cannot rule out a split")
@pytest.mark.parametrize("fault", ["split", "unit", "cut", "crash"])
@pytest.mark.parametrize("layout", ["daily", "weekly", "closes"])
def test_models_get_the_clean_series_or_the_user_is_asked(fault, layout):
    answered = 0
    for seed in range(20):
        rng = np.random.default_rng([seed, len(fault), len(layout)])
        days = faults.with_nights(price_bars(500, seed, start="2015-01-05"), seed)
        at = len(days) - [1, 2, rng.integers(3, 30), rng.integers(30, 490)][seed % 4]
        bars, clean = map(SHAPES[layout], spoil(days, rng, fault, at))
        if (fault, layout) == ("cut", "weekly"):  # the file is cut, not the week's last day
            bars = clean.assign(close=bars["close"])
        market = Market.from_prices(bars)
        if asks(market):
            assert fault != "crash" or layout == "closes", seed
            continue
        answered += 1
        history, right = market.as_of(-1), clean["close"].to_numpy()[: len(market)]
        assert len(market) >= len(clean) - (fault == "cut")
        assert history.last_close == pytest.approx(right[-1])
        # An odd ratio is estimated, which loses the true move of that one bar.
        errors = np.sort(np.abs(history.returns[1:] - np.diff(np.log(right))))
        assert errors[-2] < 1e-9, seed
        assert errors[-1] < (0.1 if fault == "unit" else 1e-9), seed
        if answered == 1:
            assert asks_or_forecasts_as(bars, clean.iloc[: len(market)])
    # Closes alone cannot tell a recent fall of most of the price from a split.
    assert answered >= {("cut", "closes"): 0, ("split", "closes"): 5}.get((fault, layout), 7)
