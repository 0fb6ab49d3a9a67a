import exchange_calendars
import numpy as np
import pandas as pd
import pytest

from regimecast.market import calendar, exchanges
from regimecast.market.exchanges import TradingDays


def sessions(code, start, end):
    return exchange_calendars.get_calendar(code, start=start, end=end).sessions


def five_minute_bars(days):
    times = pd.timedelta_range("09:30:00", "15:55:00", freq="5min")
    return pd.DatetimeIndex(np.add.outer(days.values, times.values).ravel())


WEEKDAYS = pd.bdate_range("2021-01-04", "2024-03-08")


@pytest.mark.parametrize(
    ("dates", "name", "rate"),
    [
        (WEEKDAYS, "daily", 261),
        (WEEKDAYS.delete(slice(200, 500)), "daily", 261),
        (WEEKDAYS[:5], "daily", 252),
        (pd.date_range("2020", periods=400), "daily", 365.25),
        (pd.date_range("2020", periods=40, freq="W"), "weekly", 52.18),
        (pd.date_range("2020", periods=40, freq="BME"), "monthly", 12),
        (pd.date_range("2020", periods=40, freq="QS"), "3-month", 4),
        (pd.date_range("2020-01-01 13:00", periods=400, freq="h"), "1-hour", 8766),
        (five_minute_bars(WEEKDAYS[:4]), "5-minute", 78 * 252),
        (five_minute_bars(WEEKDAYS), "5-minute", 78 * 261),
    ],
)
def test_spacing_and_bar_rate(dates, name, rate):
    assert str(calendar.spacing(dates)) == name
    assert calendar.bars_per_year(dates) == pytest.approx(rate, rel=0.005)


@pytest.mark.parametrize("code", ["XNYS", "XLON", "XTKS", "XETR", "XPAR"])
def test_next_dates_follow_the_exchange_that_fits(code):
    days = sessions(code, "2021-01-01", "2024-12-31")
    seen = days[:-120].delete(300)
    assert calendar.exchange_of(seen) == code
    assert list(calendar.next_dates(seen, 120)) == list(days[-120:])


def test_each_exchange_does_shut_on_the_dates_listed_for_it():
    days = pd.date_range("2023-01-01", "2025-12-31")
    for code, (_, always_shut) in exchanges._EXCHANGES.items():
        listed = days[np.isin(100 * days.month + days.day, always_shut)].values.astype("M8[D]")
        assert not np.is_busday(listed, busdaycal=exchanges.exchange_named(code).sessions).any(), (
            code
        )


def test_the_label_says_where_a_calendar_ends():
    end = pd.Timestamp(exchanges.exchange_named("XSHG").end)
    days = sessions("XSHG", end - pd.DateOffset(years=2), end)
    assert calendar.next_dates_basis(days).endswith(f"to {end:%Y-%m-%d}, then weekdays")


@pytest.mark.parametrize(
    ("dates", "basis"),
    [
        (WEEKDAYS.delete(slice(0, 800, 37)), "weekdays"),
        (pd.date_range("2020", periods=90), "calendar days"),
        (
            pd.bdate_range("2020", periods=90, freq="C", weekmask="Sun Mon Tue Wed Thu"),
            "the usual days of the week",
        ),
        (pd.date_range("2020", periods=40, freq="W"), "weekly steps"),
        (pd.date_range("2020", periods=40, freq="ME"), "monthly steps"),
        (pd.date_range("2020", periods=40, freq="QS"), "3-month steps"),
        (pd.date_range("2020", periods=40, freq="min"), "1-minute steps"),
        (pd.date_range("2020", periods=250, freq="h"), "the usual hours of calendar days"),
        (five_minute_bars(WEEKDAYS[:11])[:-72], "the usual hours of weekdays"),
        (
            five_minute_bars(WEEKDAYS[-9:].append(WEEKDAYS[-1:] + pd.Timedelta(days=3)))[
                :-72
            ].tz_localize("America/New_York"),
            "the usual hours of weekdays",
        ),
    ],
)
def test_next_dates_carry_the_pattern_on(dates, basis):
    assert list(calendar.next_dates(dates[:-10], 10)) == list(dates[-10:])
    assert calendar.next_dates_basis(dates[:-10]) == basis


@pytest.mark.parametrize(
    ("code", "origin", "planned"),
    [
        ("XNYS", "2012-10-26", "2012-10-29"),  # Hurricane Sandy
        ("XHKG", "2023-08-31", "2023-09-01"),  # Typhoon Saola
        ("XHKG", "2023-01-20", "2023-01-26"),  # the lunar new year
    ],
)
def test_only_planned_closures_are_foreseen(code, origin, planned):
    days = sessions(code, pd.Timestamp(origin) - pd.DateOffset(years=2), origin)
    assert calendar.next_dates(days, 1)[0] == pd.Timestamp(planned)


def test_an_exchange_is_built_once_and_a_damaged_cache_is_replaced(monkeypatch, tmp_path):
    real, builds = exchanges.exchange_named("XNYS"), []
    monkeypatch.setenv("REGIMECAST_CACHE", str(tmp_path))
    monkeypatch.setattr(exchanges, "_build", lambda code: builds.append(code) or real)
    load = exchanges.exchange_named.__wrapped__
    assert (load("XNYS"), load("XNYS"), len(builds)) == (real, real, 1)
    next(tmp_path.iterdir()).write_text("{")
    assert (load("XNYS"), load("XNYS"), len(builds)) == (real, real, 2)


@pytest.mark.parametrize(
    "days", [TradingDays(), TradingDays("0001000"), TradingDays(exchange="XSHG")]
)
def test_later_days_are_those_of_numpy(days):
    starts, counts = np.arange("2019-12-28", "2020-03-01", dtype="M8[D]")[:, None], np.arange(300)
    expected = np.busday_offset(starts, counts, roll="backward", busdaycal=days.calendar)
    np.testing.assert_array_equal(days.later(starts, counts), np.maximum(expected, starts))
