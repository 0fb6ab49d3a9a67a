"""The regimes of the fitted chain. Those of the default model have a file of their own."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from regimecast import RegimecastError
from regimecast.constraints import MinStay, Never, NoMove, Only, Sentiment
from regimecast.market.market import Market
from regimecast.workflows.regimes import MIN_BARS
from regimecast.workflows.regimes import regimes as find_regimes
from tests.synthetic import price_bars, two_regimes

regimes = partial(find_regimes, model="student-hmm")

pytestmark = pytest.mark.filterwarnings("error")


def closes(returns, dates=None):
    dates = pd.bdate_range("2015-01-02", periods=len(returns)) if dates is None else dates
    return pd.Series(100 * np.exp(np.cumsum(returns)), index=dates)


def noise(bars, scale=0.01, seed=0):
    return np.random.default_rng(seed).normal(0, scale, bars)


def run_lengths(names):
    return names.groupby((names != names.shift()).cumsum()).size()


@pytest.mark.parametrize(
    ("bars", "options"),
    [
        (MIN_BARS, {}),
        (143, {}),
        (144, {}),
        (190, {"states": "auto"}),
        (190, {"rules": [MinStay(4)]}),
    ],
)
def test_later_bars_never_change_an_earlier_row(bars, options):
    prices = price_bars(260)
    altered = prices.copy()
    altered.iloc[bars:] = price_bars(260, seed=5).iloc[bars:] * 1.1
    known = regimes(prices.iloc[:bars], **options).table
    for longer in (prices, altered):
        assert_frame_equal(regimes(longer, **options).table.iloc[:bars], known, check_exact=True)


def test_a_repair_changes_rows_only_from_the_bar_that_reveals_it():
    prices = closes(noise(330))
    prices.iloc[300] *= 1.6
    assert Market.from_prices(prices).revisions == (301,)
    table = regimes(prices).table
    assert_frame_equal(table.iloc[:301], regimes(prices.iloc[:301]).table, check_exact=True)
    assert table["p_stress"][300] > 10 * table["p_stress"][[299, 301]].max()


def test_rows_stay_causal_once_the_window_slides():
    prices = price_bars(420)
    assert_frame_equal(
        regimes(prices, window=150).table[:333],
        regimes(prices[:333], window=150).table,
        check_exact=True,
    )


def test_one_year_is_enough_and_the_warm_up_is_empty():
    prices = price_bars(245)
    result = regimes(prices)
    table = result.table
    assert list(table) == ["date", "regime", "p_calm", "p_normal", "p_stress", "alert"]
    assert prices.index.equals(pd.DatetimeIndex(table["date"]))
    assert table.iloc[: MIN_BARS - 1, 1:].isna().all(axis=None)
    filled = table.iloc[MIN_BARS - 1 :]
    chances = filled.filter(like="p_")
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    assert ("p_" + filled["regime"] == chances.idxmax(axis=1)).all()
    assert (result.current.regime, result.current.alert) == tuple(table.iloc[-1, [1, -1]])
    assert result.current.bars == run_lengths(filled["regime"]).iloc[-1]


def test_known_regimes_are_recovered_and_hindsight_does_better():
    returns, wild = two_regimes(3_000)
    prices = closes(returns[:, 0])
    known, later = regimes(prices, states=2), regimes(prices, states=2, hindsight=True)
    right = [((each.table["regime"] == "stress") == wild)[500:].mean() for each in (known, later)]
    assert 0.9 < right[0] < right[1]
    assert (known.hindsight, later.hindsight) == (False, True)
    assert later.table.notna().all(axis=None)
    summary = later.summary
    np.testing.assert_allclose(summary["annual_volatility"], [0.081, 0.323], rtol=0.06)
    np.testing.assert_allclose(summary["share"], [1 - wild.mean(), wild.mean()], atol=0.02)
    stays = 2 * np.bincount(wild) / np.count_nonzero(np.diff(wild))
    np.testing.assert_allclose(summary["expected_stay"], stays, rtol=0.2)
    np.testing.assert_allclose(1 / (1 - np.diag(later.transitions)), stays, rtol=0.2)


@pytest.mark.parametrize(("calm", "wild", "least"), [(0.008, 0.016, 0.6), (0.005, 0.02, 0.9)])
def test_turbulence_is_stress_even_if_it_fills_half_the_history(calm, wild, least):
    returns, truth = two_regimes(3_000, calm=calm, wild=wild)
    stress = (regimes(closes(returns[:, 0])).table["regime"] == "stress")[500:]
    shares = stress.groupby(truth[500:]).mean()
    assert shares[0] < 0.2
    assert shares[1] > least


@pytest.mark.parametrize("seed", [0, 7, 10])
def test_a_steady_market_raises_no_alert_but_a_shock_does_at_once(seed):
    returns = noise(640, seed=seed) * np.where(np.arange(640) < 630, 1, 4)
    table = regimes(closes(returns)).table
    assert not table["alert"][:630].any()
    assert table["alert"][635:].all()


@pytest.mark.parametrize("seed", range(3))
def test_the_larger_the_fall_the_likelier_is_stress(seed):
    calm = two_regimes(200, seed)[0][:, 0]
    shocked = [closes(np.r_[calm, -fall]) for fall in (0.02, 0.06, 0.18)]
    falls = [regimes(each, real_moves=each.index[-1]).table.iloc[-1] for each in shocked]
    assert falls[0]["p_stress"] < falls[1]["p_stress"] < falls[2]["p_stress"]
    assert falls[2]["regime"] == "stress"


@pytest.mark.parametrize("states", [2, 3, 5, 8])
def test_names_follow_volatility(states):
    result = regimes(price_bars(500), states=states)
    assert tuple(result.summary.index) == tuple(result.transitions) == result.names
    fitted = result.latest.fitted
    assert [fitted.names[k] for k in fitted.model.covars_.ravel().argsort()] == list(result.names)


def test_auto_chooses_the_true_count_and_keeps_a_column_for_every_candidate():
    result = regimes(closes(two_regimes(900)[0][:, 0]), states="auto")
    selection = result.selection.set_index("states")
    assert selection["chosen"].idxmax() == selection["bic"].idxmin() == 2
    assert list(result.transitions) == ["calm", "stress"]
    assert result.names == ("calm", "mild", "normal", "elevated", "stress")
    assert result.odds(1)["p_normal"].item() == 0


def test_odds_are_the_last_row_times_powers_of_the_matrix():
    result = regimes(price_bars(300))
    last = result.table.filter(like="p_").iloc[-1].to_numpy()
    expected = [last @ np.linalg.matrix_power(result.transitions, step) for step in (1, 2, 3)]
    np.testing.assert_allclose(result.odds(3).loc[[1, 2, 3]], expected)


def test_the_scale_of_returns_does_not_matter():
    returns = two_regimes(400)[0][:, 0]
    assert_frame_equal(regimes(closes(returns / 100)).table, regimes(closes(returns)).table)


def test_no_regime_of_a_thin_stock_is_made_of_its_unchanged_closes():
    returns, wild = two_regimes(2_000, stay=0.99)
    traded = np.random.default_rng(1).random(2_000) < 0.35
    result = regimes(closes(returns[:, 0] * traded), states=2)
    assert ((result.table["regime"] == "stress") == wild)[500:].mean() > 0.8
    truth = np.array([0.005, 0.02]) * np.sqrt(0.35 * 261)
    later = regimes(closes(returns[:, 0] * traded), states=2, hindsight=True)
    np.testing.assert_allclose(later.summary["annual_volatility"], truth, rtol=0.15)


def test_overnight_moves_do_not_put_every_morning_in_stress():
    stamps = pd.date_range("2024-01-01", periods=30 * 96, freq="15min")
    stamps = stamps[stamps.indexer_between_time("09:30", "15:45")]
    mornings = (stamps.hour == 9) & (stamps.minute == 30)
    table = regimes(closes(noise(len(stamps), 0.001) * np.where(mornings, 8, 1), stamps)).table
    assert not (table["regime"] == "stress").any()


def test_weekly_bars_are_annualised_by_weeks():
    prices = closes(noise(400, 0.02), pd.date_range("2010-01-01", periods=400, freq="W-FRI"))
    volatility = regimes(prices).summary["annual_volatility"]["normal"]
    assert volatility == pytest.approx(0.02 * np.sqrt(52), rel=0.1)


@pytest.mark.parametrize("hindsight", [False, True])
def test_the_regimes_obey_rules(hindsight):
    prices = price_bars(400)
    label = Only("stress", start="2016-03-01", end="2016-03-31")
    free = regimes(prices, hindsight=hindsight).table.set_index("date")["regime"]
    ruled = regimes(prices, hindsight=hindsight, rules=[label]).table.set_index("date")["regime"]
    assert set(ruled["2016-03"]) == {"stress"} != set(free["2016-03"])
    result = regimes(prices, hindsight=hindsight, rules=[MinStay(15), NoMove("calm", "stress")])
    assert run_lengths(result.table["regime"].dropna())[1:-1].min() >= 15
    assert result.transitions.loc["calm", "stress"] == 0


def test_text_acts_through_a_sentiment_rule():
    prices = price_bars(200)
    gloom = pd.Series(-1.0, index=prices.index[150:])
    rules = [Sentiment("negative", never=["calm", "normal"])]
    table = regimes(prices, rules=rules, text=gloom, market_close="XNYS").table
    assert set(table["regime"][155:]) == {"stress"}


@pytest.mark.parametrize(
    ("prices", "options", "cause"),
    [
        (price_bars(MIN_BARS - 1), {}, "at least 120"),
        (closes(np.zeros(300)), {}, "changes too seldom"),
        (closes(np.zeros(300)), {"hindsight": True}, "changes too seldom"),
        (price_bars(200), {"states": 1}, "from 2 to 8"),
        (price_bars(200), {"states": "many"}, "from 2 to 8"),
        (price_bars(200), {"states": "auto", "rules": [MinStay(3)]}, "not auto"),
        (price_bars(200), {"rules": [Never("panic")]}, "no state 'panic'"),
        (price_bars(200), {"text": "news.csv"}, "sentiment rule"),
    ],
)
def test_what_cannot_be_done_is_refused(prices, options, cause):
    with pytest.raises(RegimecastError, match=cause):
        regimes(prices, **options)
