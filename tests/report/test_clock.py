import pandas as pd
import pytest

import regimecast
from regimecast.report.answers import outlook
from regimecast.report.clock import clock_note, on_market_clock
from regimecast.report.pages import forecast_page
from tests.cli.running import invoke
from tests.synthetic import exchange_bars, price_bars

SPELLINGS = {
    "epoch": lambda stamps: stamps.as_unit("s").astype("int64"),
    "zulu": lambda stamps: stamps.tz_convert("UTC").strftime("%Y-%m-%dT%H:%M:%SZ"),
}


def hourly_bars(last):
    """New York's bars of 09:30 to 15:30. Its clocks went back on 2015-11-01."""
    hours = pd.timedelta_range("9.5h", periods=7, freq="h")
    stamps = pd.DatetimeIndex([day + hour for day in exchange_bars(220).index for hour in hours])
    stamps = stamps[stamps <= last].tz_localize("America/New_York")
    return price_bars(len(stamps)).set_axis(stamps.rename("time"))


def shown(prices):
    result = on_market_clock(regimecast.forecast(prices, "last-close", horizon=1))
    return outlook(result, result.table)[0].detail, clock_note(result)


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_times_in_utc_are_shown_on_the_market_s_clock_across_its_change(tmp_path, spelling):
    bars, path = hourly_bars("2015-10-30 15:30"), tmp_path / "hours.csv"
    bars.set_axis(SPELLINGS[spelling](bars.index)).to_csv(path)
    result = regimecast.forecast(path, "last-close", horizon=2)
    assert result.table["date"][0] == pd.Timestamp("2015-11-02 14:30")
    html = forecast_page(result).summary_html()
    assert "<td>2015-11-02 09:30</td>" in html and "That bar spans the night." in html
    assert list(result.plot().data[1].x[:2]) == ["2015-10-30 15:30", "2015-11-02 09:30"]
    printed = " ".join(invoke("check", path).out.split())
    assert "to 2015-10-30 15:30" in printed and "Times are New York time." in printed


def test_a_bar_within_the_day_spans_no_night():
    detail, note = shown(hourly_bars("2015-10-30 11:30").tz_convert("Europe/Berlin"))
    assert "2015-10-30 12:30" in detail and "night" not in detail and "New York" in note


def test_times_with_no_zone_stay_as_they_were_written():
    detail, note = shown(hourly_bars("2015-10-30 11:30").tz_localize(None))
    assert "2015-10-30 12:30" in detail and not note


def test_a_frame_keeps_its_own_zone_where_the_exchange_is_not_known():
    detail, note = shown(hourly_bars("2015-10-30 15:30").iloc[-200:].tz_convert("America/Chicago"))
    assert "2015-11-02 08:30" in detail and "spans the night" in detail and not note
