import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from regimecast import RegimecastError, RegimecastWarning, read_prices
from regimecast.market.reading import reading_of
from regimecast.workflows.daily.merging import merge
from tests.synthetic import price_bars

WHOLE = read_prices(price_bars(200).round(2))
STORED, DOWNLOAD = WHOLE[:150], WHOLE[140:]


def after_split(bars):
    return bars * [0.25, 0.25, 0.25, 0.25, 4]


def named(bars, symbol):
    return read_prices(bars.assign(symbol=symbol), symbol)


@pytest.mark.parametrize("first", [0, 140, 149])
def test_any_overlap_gives_the_stored_bars_and_the_new_ones(first):
    assert_frame_equal(merge(STORED, WHOLE[first:]), WHOLE, check_exact=True)


def test_bars_before_the_stored_ones_and_an_old_download_add_nothing():
    assert_frame_equal(merge(STORED[20:], WHOLE), WHOLE[20:])
    assert_frame_equal(merge(STORED, WHOLE[100:120]), STORED)


@pytest.mark.parametrize("columns", [["volume"], ["open", "high", "low"]])
def test_a_column_that_begins_after_the_stored_bars_is_taken_in(columns):
    late = WHOLE.copy()
    late.loc[: WHOLE.index[154], columns] = np.nan
    stored = STORED.drop(columns=columns)
    assert_frame_equal(merge(stored, late[140:]), late, check_exact=True)
    assert_frame_equal(merge(stored, DOWNLOAD), WHOLE.drop(columns=columns), check_exact=True)


def test_the_jitter_of_adjusted_prices_rewrites_nothing():
    assert_frame_equal(merge(STORED, DOWNLOAD * (1 + 1e-7))[:150], STORED, check_exact=True)


def test_a_split_rescales_the_bars_before_the_download():
    assert_frame_equal(merge(STORED, after_split(DOWNLOAD)), after_split(WHOLE))
    assert_frame_equal(merge(STORED, after_split(DOWNLOAD).round(2)), after_split(WHOLE), rtol=5e-4)


@pytest.mark.parametrize(
    ("first", "bar"), [(140, 140), (140, 145), (140, 149), (148, 148), (148, 149)]
)
def test_a_correction_replaces_its_own_bar_only(first, bar):
    corrected = WHOLE.copy()
    corrected.iloc[bar] *= 1.03
    assert_frame_equal(merge(STORED, corrected[first:]), corrected, check_exact=True)


def test_a_revised_volume_rescales_no_earlier_one():
    revised = WHOLE.copy()
    revised.loc[WHOLE.index[149], "volume"] *= 2
    assert_frame_equal(merge(STORED, revised[149:]), revised, check_exact=True)


@pytest.mark.parametrize("ex_date", [142, 146, 155])
def test_a_dividend_rescales_the_earlier_prices_wherever_it_falls(ex_date):
    adjusted = WHOLE.copy()
    adjusted.iloc[:ex_date, :4] *= 0.98
    assert_frame_equal(merge(STORED, adjusted[140:]), adjusted)


@pytest.mark.parametrize("change", [lambda bars: bars, after_split])
@pytest.mark.parametrize("hole", [slice(145, 146), slice(149, 150), slice(30, 140)])
def test_bars_that_the_source_lacks_stay(hole, change):
    with pytest.warns(RegimecastWarning, match="lacks"):
        merged = merge(STORED, change(WHOLE.drop(WHOLE.index[hole])[10:]))
    assert_frame_equal(merged, change(WHOLE))


def test_a_hole_that_hides_a_split_is_refused():
    unadjusted = pd.concat([WHOLE[:120], after_split(WHOLE[120:150])])
    with pytest.raises(RegimecastError, match="a split seems to fall among them"):
        merge(unadjusted, after_split(WHOLE.drop(WHOLE.index[115:125]))[60:])


def test_a_week_that_was_stored_on_wednesday_gives_way_to_the_whole_week():
    weeks = read_prices(price_bars(60, freq="W-FRI"))
    midweek = weeks[50:51].set_axis(weeks.index[50:51] - np.timedelta64(2, "D"))
    assert_frame_equal(merge(pd.concat([weeks[:50], midweek]), weeks[40:]), weeks)


PRICES = ["open", "high", "low", "close"]
DAMAGE = {
    "a close far outside its range": (["close"], 0.1),
    "a close just outside its range": (["close"], 1.045),
    "a negative close": (["close"], -1),
    "another unit": (PRICES, 100),
    "a misprinted high": (["high"], 10),
    "no range": (["high", "low"], 0),
    "no volume": (["volume"], np.nan),
}


def spoilt(bars, rows, columns, factor):
    bars = bars.copy()
    bars.loc[bars.index[rows], columns] *= factor
    return bars


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
@pytest.mark.parametrize("rows", [[130], [140], [149], [130, 131, 132], [147, 148, 149]])
def test_damage_replaces_no_stored_bar_and_is_itself_replaced(rows, damage):
    damaged = spoilt(WHOLE, rows, *damage)
    for end in (150, 200):
        with pytest.warns(RegimecastWarning, match="damaged"):
            assert_frame_equal(merge(STORED, damaged[130:end]), WHOLE[:end], check_exact=True)
    assert_frame_equal(merge(damaged[:150], WHOLE[120:]), WHOLE, check_exact=True)


def test_damage_is_seen_through_a_split():
    with pytest.warns(RegimecastWarning, match="damaged"):
        merged = merge(STORED, after_split(spoilt(WHOLE, [145], PRICES, 10))[130:])
    assert_frame_equal(merged, after_split(WHOLE))


@pytest.mark.parametrize("columns", [["close"], list(WHOLE)])
@pytest.mark.parametrize("lost", [1, 2, 4])
def test_a_download_that_breaks_off_in_its_last_number_changes_nothing(tmp_path, columns, lost):
    text = STORED[columns][130:].astype({"volume": int} if "volume" in columns else {}).to_csv()
    (tmp_path / "cut.csv").write_text(text.rstrip()[:-lost])
    with pytest.warns(RegimecastWarning, match="damaged"):
        merged = merge(STORED[columns], read_prices(tmp_path / "cut.csv"))
    assert_frame_equal(merged, STORED[columns], check_exact=True)


@pytest.mark.parametrize(("columns", "end"), [(["close"], 151), (PRICES, 150)])
def test_a_crash_after_the_bar_was_stored_is_taken_in(columns, end):
    crashed = spoilt(spoilt(WHOLE, [149], ["low", "close"], 0.8), slice(150, None), PRICES, 0.8)
    assert_frame_equal(merge(STORED[columns], crashed[columns][140:end]), crashed[columns][:end])


def test_a_source_without_adjusted_closes_brings_back_the_search_for_splits():
    adjusted = read_prices(WHOLE.assign(**{"adj close": WHOLE["close"]}))
    assert reading_of(merge(adjusted[:150], adjusted[140:])).adjusted
    assert not reading_of(merge(adjusted[:150], DOWNLOAD)).adjusted


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (price_bars(200, seed=1).round(2)[140:], "another symbol"),
        ((price_bars(200, seed=1) / 200).round(2)[140:], "another symbol"),
        (DOWNLOAD.mul(np.random.default_rng(0).normal(0.1, 1e-4, 60), axis=0), "another symbol"),
        (named(DOWNLOAD, "BBB"), "of 'AAA', and the source of 'BBB'"),
        (after_split(WHOLE[149:]), "overlaps too little"),
        (WHOLE[150:], "must overlap"),
        (WHOLE[::5], "another length of bar"),
        (after_split(WHOLE[100:120]), "is older"),
        (DOWNLOAD[["close"]], "no open column"),
        (DOWNLOAD.set_axis(pd.DatetimeIndex(DOWNLOAD.index, tz="UTC")), "time zone"),
    ],
)
def test_a_source_that_does_not_continue_the_bars_is_refused(source, cause):
    with pytest.raises(RegimecastError, match=cause):
        merge(named(STORED, "AAA"), source)


@pytest.mark.parametrize("columns", [list(WHOLE), ["open", "high", "low", "close"]])
def test_a_quote_from_within_the_session_does_not_replace_the_whole_bar(columns):
    early = STORED[140:].copy()
    prices = early.iloc[-1, :4]
    early.iloc[-1] = [*(prices["open"] + (prices - prices["open"]) / 5), 1000]
    with pytest.warns(RegimecastWarning, match="what was stored is kept"):
        assert_frame_equal(merge(STORED[columns], early[columns]), STORED[columns])
    assert_frame_equal(merge(early[columns], STORED[columns]), STORED[140:][columns])
