import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from regimecast import RegimecastError, RegimecastWarning
from regimecast.market import alignment
from regimecast.market.findings import Check
from regimecast.market.market import Market
from regimecast.market.periods import Periods
from regimecast.workflows.sources import load_market
from tests.synthetic import exchange_bars, price_bars

DAYS = pd.bdate_range("2024-01-01", "2024-06-28")


def known_rows(dates, other, no_later):
    return alignment.known_rows(dates, Periods.of(other, dates), no_later)


def test_a_daily_row_counts_from_the_next_date_unless_declared():
    assert_array_equal(known_rows(DAYS, DAYS, no_later=False), np.arange(len(DAYS)) - 1)
    assert_array_equal(known_rows(DAYS, DAYS, no_later=True), np.arange(len(DAYS)))


@pytest.mark.parametrize(
    ("frequency", "row", "known"),
    [
        ("MS", "2024-02-01", "2024-03-01"),
        ("ME", "2024-02-29", "2024-03-01"),
        ("QS", "2024-01-01", "2024-04-01"),
        ("W-SUN", "2024-02-04", "2024-02-12"),
        ("W-MON", "2024-02-05", "2024-02-12"),
        ("W-FRI", "2024-02-09", "2024-02-12"),
    ],
)
def test_a_period_counts_only_when_it_is_over(frequency, row, known):
    other = pd.date_range("2023-01-01", "2024-12-31", freq=frequency)
    rows = known_rows(DAYS, other, no_later=False)
    assert DAYS[np.argmax(rows >= other.get_loc(row))] == pd.Timestamp(known)


def test_intraday_bars_never_see_their_own_day_s_close():
    hours = pd.date_range("2024-01-03", periods=24, freq="h")
    assert (known_rows(hours, DAYS, no_later=True) == DAYS.get_loc("2024-01-02")).all()


def test_zoned_bars_meet_by_instant_and_longer_ones_must_run_out():
    ours = pd.date_range("2024-01-03 10:00", periods=5, freq="15min", tz="America/New_York")
    theirs = pd.date_range("2024-01-03 14:00", periods=4, freq="h", tz="UTC")
    assert_array_equal(known_rows(ours, theirs, no_later=False), [0, 0, 0, 0, 1])


def test_a_companion_with_other_holidays_loses_no_return():
    bars, other = price_bars(40), price_bars(40, seed=1)
    companion = Market.from_prices(other.drop(other.index[20]))
    market = Market.from_prices(bars.drop(bars.index[10])).with_companions({"x": companion}, ["x"])
    seen = market.as_of(-1).companions["x"]
    assert np.isnan(seen.returns[19])
    assert np.isnan(seen.true_range[10])
    assert_allclose(
        np.nansum(seen.returns), np.log(other["close"].iloc[-1] / other["close"].iloc[0])
    )


def counts_on_its_date(bars, other, origin=-1):
    history = load_market(bars, companions={"x": other}, inputs=other["close"]).as_of(origin)
    own_date = other["close"].reindex(history.dates[-50:]).to_numpy()
    answers = {
        np.allclose(seen[-50:][own_date > 0], own_date[own_date > 0])
        for seen in (history.companions["x"].close, history.inputs["close"])
    }
    return answers.pop() if len(answers) == 1 else None


def beside(bars, code="XNYS"):
    """Return closes of the same hour, which share about three quarters of each move."""
    own = exchange_bars(len(bars), seed=1, code=code)[["close"]]
    noise = pd.Series(np.random.default_rng(0).normal(0, 1, len(bars)), bars.index)
    moves = np.log(bars["close"]).diff().fillna(0)
    sizes = moves.abs().rolling(20, min_periods=1).mean()
    return own.assign(close=100 * np.exp((moves + 1.2 * sizes * noise).cumsum()).to_numpy())


def test_only_series_that_are_shown_to_close_together_count_on_their_own_date():
    ours = exchange_bars(1200)
    assert counts_on_its_date(ours, beside(ours)) is True
    assert counts_on_its_date(ours[:-20], beside(ours, "XLON")) is False
    assert counts_on_its_date(ours, exchange_bars(1200, seed=1)) is False
    weekdays = price_bars(1200)
    assert counts_on_its_date(weekdays, beside(ours).set_axis(weekdays.index)) is False


def test_the_hour_is_judged_from_the_bars_so_far():
    ours = exchange_bars(1200)
    other = beside(ours)
    whole = load_market(ours, companions={"x": other})
    shown = whole.revisions[0]
    assert counts_on_its_date(ours, other, origin=shown - 1) is False
    for origin in (98, shown - 1, shown, shown + 1):
        cut = load_market(ours[: origin + 1], companions={"x": other[: origin + 1]}).as_of(-1)
        assert_array_equal(whole.as_of(origin).companions["x"].close, cut.companions["x"].close)


@pytest.mark.parametrize("columns", [["open", "close"], ["close"]])
@pytest.mark.parametrize("tie", [0, 0.2, 0.5, 1, 3])
def test_a_nameless_future_sees_no_later_close_however_faint_the_lead(tie, columns):
    dates = exchange_bars(1500).index
    for seed in range(4):
        early, late, own = np.random.default_rng(seed).normal(0, [9, 4, 10], (1500, 3)).T / 1e3
        stocks = np.cumsum(early + late)
        at_bell = tie * stocks + np.cumsum(own)
        logs = {"open": np.r_[0, at_bell[:-1]], "close": at_bell - tie * late}
        future = 50 * np.exp(pd.DataFrame(logs, dates)[columns] / max(tie, 1))
        spy = pd.Series(100 * np.exp(stocks), dates)
        market = load_market(future, companions={"SPY": spy}, inputs=spy.rename("x"))
        assert market.counted_late == {"SPY", "x"}
        assert not market.revisions


def test_closes_outside_their_range_are_settlements_of_a_future():
    ours = exchange_bars(1200)
    settled = ours.copy()
    settled.iloc[::20, 1] = (ours["low"] + ours["close"])[::20] / 2
    assert counts_on_its_date(settled, beside(ours)) is False


def test_a_later_close_that_was_put_on_our_dates_counts_late():
    ours = exchange_bars(600)
    later = np.sqrt(ours[["close"]] * ours[["close"]].shift(-1)).dropna()
    assert counts_on_its_date(ours, later) is False


@pytest.mark.parametrize("filled", [False, True])
def test_a_stale_input_is_a_finding(filled):
    bars = price_bars(200)
    values = price_bars(200, seed=1)["close"]
    values.iloc[150:] = values.iloc[149] if filled else np.nan
    with pytest.warns(RegimecastWarning, match="ends early"):
        market = load_market(bars, inputs=values, closes_no_later="close")
    assert list(market.findings.dates(Check.STALE_INPUT)) == list(bars.index[152 + 2 * filled :])


def test_a_monthly_input_is_not_stale_between_its_rows():
    bars = price_bars(400)
    assert not load_market(bars, inputs=bars["close"].resample("ME").last()).findings


def test_a_companion_that_is_no_price_is_refused():
    bars = price_bars(200)
    with pytest.raises(RegimecastError, match=r"spread as a companion.*--inputs"):
        load_market(bars, companions={"spread": bars["close"].diff().dropna()})


def test_a_rebound_is_not_taken_for_a_later_close():
    other = exchange_bars(1200, seed=1)
    moves = np.log(other["close"]).diff().fillna(0)
    own = np.log(exchange_bars(1200)["close"]).diff().fillna(0)
    ours = 100 * np.exp((own / 2 + moves - 0.4 * moves.shift(fill_value=0)).cumsum())
    assert counts_on_its_date(ours, other) is True


def test_a_companion_that_ends_early_is_a_finding():
    with pytest.warns(RegimecastWarning, match="companion 'x' ends early"):
        market = load_market(price_bars(200), companions={"x": price_bars(150, seed=1)})
    assert len(market.findings.dates(Check.STALE_COMPANION)) > 40


def with_later_close(rows, seed=0):
    """Return bars that settle early, and closes of the same thing taken later in the day."""
    early, late = np.random.default_rng(seed).normal(0, [0.02, 0.006], (rows, 2)).T
    theirs = 100 * np.exp((early + late).cumsum())
    ours = pd.DataFrame({"open": np.r_[100, theirs[:-1]], "close": theirs / np.exp(late)})
    dates = exchange_bars(rows).index
    return ours.set_axis(dates), pd.DataFrame({"close": theirs}, dates)


@pytest.mark.parametrize("columns", [["open", "close"], ["close"]])
def test_a_future_never_sees_the_later_close_of_its_fund(columns):
    future, fund = with_later_close(800)
    market = load_market(future[columns], companions={"x": fund}, inputs=fund["close"])
    assert market.counted_late == {"x", "close"}
    assert not market.revisions


def test_a_lead_that_shows_only_in_the_opening_gap_counts_late():
    future, fund = with_later_close(600)
    other = fund * exchange_bars(600, seed=1)[["close"]] ** 2
    assert counts_on_its_date(future, other) is False


def test_one_bar_on_a_holiday_shows_another_market_from_then_on():
    ours = exchange_bars(1400)
    other, holiday = beside(ours), pd.Timestamp("2019-07-04")
    filled = other.reindex(other.index.union([holiday]), method="ffill")
    assert counts_on_its_date(filled, ours) is True
    filled.loc[holiday] *= 1.01
    assert counts_on_its_date(filled, ours, origin=1120) is True
    assert counts_on_its_date(ours, filled) is True
    assert counts_on_its_date(filled, ours) is False


@pytest.mark.parametrize(
    ("name", "late"),
    [
        ("yahoo:ES=F", True),
        ("EURUSD=X", True),
        ("data/CL=F.csv", True),
        ("GC=F (1).csv", True),
        ("^VIX", False),
    ],
)
def test_a_name_may_show_a_later_close(name, late):
    ours = exchange_bars(1200)
    other = beside(ours)
    assert bool(load_market(ours, companions={name: other}).counted_late) is late
    assert not load_market(ours, companions={name: other}, closes_no_later=name).counted_late


def test_an_input_that_ends_before_the_prices_begin_is_named():
    bars = price_bars(200)
    with pytest.warns(RegimecastWarning, match="'close' ends before the first bar"):
        load_market(bars[100:], inputs=bars["close"][:50])
