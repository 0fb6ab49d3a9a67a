import exchange_calendars
import numpy as np
import pandas as pd
import pytest

from regimecast import study
from regimecast.papers.studies import constrained_djia
from regimecast.papers.studies.constrained_djia import _speed_claim, _test_days
from tests.synthetic import price_bars


@pytest.mark.filterwarnings("ignore:the market's closing time")
def test_the_study_scores_every_run_on_the_same_days(monkeypatch):
    monkeypatch.setattr(constrained_djia, "_TEST_SHARE", 0.05)
    prices = [price_bars(100, seed, start="2017-01-20") for seed in range(3)]
    prices[0].iloc[-2] = prices[0].iloc[-3] * [1, 1.001, 1, 1, 1.1]  # an unchanged close
    text = pd.Series(np.random.default_rng(0).uniform(-1, 1, 100), prices[0].index)
    result = study("constrained-djia", prices, text=text)

    defaults = result.results[result.results["variant"].isna()].set_index("model")
    assert (result.results["n"] == 5).all()
    assert defaults["accuracy"]["always-up"] == (prices[0]["close"].diff()[-5:] > 0).mean()
    assert defaults["moves"]["constrained"] < defaults["moves"]["unconstrained"] == 64
    p_up = result.ledger.pivot(index="origin", columns="model", values="p_up")
    assert p_up.drop(columns="last-close").notna().all(axis=None)
    assert (p_up["constrained"] != p_up["constrained (no sentiment)"]).any()
    before, after = result.charts[0].panels.values()
    assert np.count_nonzero(after) < np.count_nonzero(before)

    levels, changes = (chart.frame for chart in result.charts[1:])
    assert list(levels["S&P 500"]) == list(prices[2]["close"])
    assert np.allclose(changes["NASDAQ"][1:], 100 * prices[1]["close"].pct_change()[1:])
    work = next(table.frame for table in result.tables if "Complexity" in table.title)
    full, reduced = work["Open pairs"]
    assert reduced < full == 64 * (work["Days"][0] - 1)


@pytest.mark.parametrize(
    ("times", "verdict"),
    [((1, 3), "holds here"), ((4, 8), "does not hold"), ((1, 8), "holds in part")],
)
def test_the_speed_claim_follows_the_times(times, verdict):
    models = ["constrained"] * 2 + ["unconstrained"] * 2
    timed = {"Baum-Welch, ms": [*times, 4, 4], "Viterbi, ms": [1, 1, 2, 2]}
    timed["With the solver, ms"] = [6, 3, 4, 4]
    claim = _speed_claim(pd.DataFrame({"Model": models, "Iterations": [1, 5] * 2, **timed}))
    assert f"Baum-Welch that {verdict}" in claim
    assert "Viterbi that holds here: with the rules it takes 0.50 to 0.50 times" in claim
    assert claim.endswith("refit takes 0.75 to 1.50 times as long.")


def sessions(exchange, start="2017-01-20", end="2020-01-17"):
    return exchange_calendars.get_calendar(exchange, start=start, end=end).sessions


def test_the_targets_are_the_papers_days_however_many_bars_come_before():
    days = sessions("XNYS")
    assert _test_days(days) == _test_days(days[200:]) == 151
    assert _test_days(days[:-1]) == 150
    assert _test_days(days[:500]) == 100  # the last fifth
