import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from regimecast import RegimecastError, fit, forecast, regimes, update
from regimecast.forecasters.ladder import FittedLadder
from tests.synthetic import price_bars

BARS = price_bars(400)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def stored(path):
    document = json.loads(path.read_text())
    return [document[part] for part in ("settings", "alert", "prices", "evidence")]


def assert_as_from_scratch(result, path, prices, **options):
    fresh = fit(prices, path.with_name("fresh.json"), **options)
    assert_same_regime(result.current, fresh.current)
    assert_frame_equal(result.forecast, fresh.forecast, rtol=1e-12, atol=0)
    assert stored(path) == stored(path.with_name("fresh.json"))


def assert_same_regime(current, expected):
    assert current == replace(expected, probability=pytest.approx(expected.probability, rel=1e-12))


@pytest.mark.parametrize(("options", "refit"), [({}, 360), ({"states": "auto", "seed": 3}, 206)])
def test_rolling_downloads_give_what_a_run_from_scratch_does(path, options, refit):
    fit(BARS[: refit - 6], path, **options)
    ends = refit - 5, refit - 1, refit, refit + 24
    results = [update(path, BARS[end - 30 : end], horizon=2) for end in ends]
    assert [each.new_bars for each in results] == [1, 4, 1, 24]
    assert [each.refitted for each in results] == [False, False, True, False]
    assert not any(each.rewritten for each in results)
    assert_as_from_scratch(results[-1], path, BARS[: ends[-1]], horizon=2, **options)


def test_the_forecast_is_that_of_forecast():
    prices = BARS[:230]
    expected = forecast(prices, horizon=2).table
    assert_frame_equal(fit(prices, horizon=2).forecast, expected)


def test_only_the_new_bars_are_filtered(path, monkeypatch):
    fit(BARS[:210], path)
    seen, original = [], FittedLadder.advance_block

    def counting(self, history, bars):
        seen.append(bars)
        return original(self, history, bars)

    monkeypatch.setattr(FittedLadder, "advance_block", counting)
    update(path, BARS[:213])
    assert sum(seen) == 3


def test_a_second_run_changes_nothing(path):
    fit(BARS[:130], path)
    first, written = update(path, BARS[120:135]), path.stat()
    second = update(path, BARS[120:135])
    assert (path.stat().st_ino, path.stat().st_mtime_ns) == (written.st_ino, written.st_mtime_ns)
    assert (second.new_bars, second.refitted, second.alert_changed) == (0, False, False)
    assert second.current == first.current
    assert_frame_equal(second.forecast, first.forecast, check_exact=True)


def test_the_regime_and_the_switches_of_the_alert_are_those_of_regimes(path):
    known = regimes(BARS)
    alert = known.table.set_index("date")["alert"][199:].astype(int)
    switches = alert.index[alert.diff().abs() == 1]
    fit(BARS[:200], path)
    first = update(path, BARS[: switches[0]])
    assert first.alert_changed
    rest = update(path, BARS)
    assert [*first.alert_switches, *rest.alert_switches] == list(switches)
    assert_same_regime(rest.current, known.current)


def test_a_history_rewritten_by_a_split_is_refitted(path):
    fit(BARS[:150], path)
    split = BARS[:160] * [0.5, 0.5, 0.5, 0.5, 2]
    result = update(path, split[140:])
    assert (result.rewritten, result.refitted, result.new_bars) == (True, True, 10)
    assert_as_from_scratch(result, path, split)


def test_a_bad_tick_that_the_next_download_reveals_is_repaired(path):
    prices = BARS["close"][:170].copy()
    prices.iloc[159] *= 1.6
    assert fit(prices[:160], path).current.alert
    result = update(path, prices[155:])
    assert (result.refitted, result.rewritten) == (True, False)
    assert_as_from_scratch(result, path, prices)


def test_evidence_is_kept_and_renewed(path):
    signal = pd.Series(np.abs(np.log(BARS["close"]).diff()).fillna(0), name="size")
    other = price_bars(400, seed=3)
    options = {"model": "student-hmm", "states": 2, "closes_no_later": ["size"]}
    fit(BARS[:150], path, inputs=signal[:150], companions={"old": other[:150]}, **options)
    result = update(path, BARS[140:160], inputs=signal[145:160], companions={"new": other[140:160]})
    fresh = fit(BARS[:160], inputs=signal[:160], companions={"old": other[:160]}, **options)
    assert not result.refitted
    assert_same_regime(result.current, fresh.current)
    assert_frame_equal(result.forecast, fresh.forecast)
    assert update(path, BARS[150:160]).current == result.current


def test_a_corrected_input_is_worked_through_again(path):
    signal = pd.Series(np.abs(np.log(BARS["close"]).diff()).fillna(0), name="size")[:150]
    fit(BARS[:150], path, model="student-hmm", inputs=signal)
    assert update(path, BARS[:150], inputs=3 * signal[100:]).refitted


def test_intraday_bars_keep_their_zone(path):
    stamps = pd.date_range("2024-03-04", periods=160, freq="h", tz="America/New_York")
    prices = BARS[:160].set_axis(stamps)
    fit(prices[:150], path)
    result = update(path, prices[145:])
    assert (result.refitted, result.current.date) == (False, stamps[-1])
    assert_as_from_scratch(result, path, prices)


@pytest.mark.parametrize(
    ("source", "horizon", "cause"),
    [(price_bars(140, seed=1), 1, "another symbol"), (BARS[:140], 0, "horizon")],
)
def test_a_refused_update_leaves_the_file_alone(path, source, horizon, cause):
    fit(BARS[:130], path)
    before = path.read_bytes()
    with pytest.raises(RegimecastError, match=cause):
        update(path, source, horizon=horizon)
    assert path.read_bytes() == before


def test_the_model_is_never_saved_over_its_prices(path):
    BARS.to_csv(path)
    with pytest.raises(RegimecastError, match="is an input"):
        fit(path, path)


def test_a_future_stays_one_when_its_next_file_has_another_name(path):
    BARS[:130].to_csv(first := path.with_name("GC=F.csv"))
    BARS[:131].to_csv(second := path.with_name("download.csv"))
    fit(first, path)
    update(path, second)
    assert json.loads(path.read_text())["prices"]["attrs"]["regimecast.reading"]["own_hours"]
