"""Lags, inputs, durations and joint fits, as the commands reach them."""

import numpy as np
import pandas as pd
import pytest

from tests.cli.running import invoke

BARS = 700


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two markets that move together only in stress, and a signal that sets the next regime."""
    rng, dates = np.random.default_rng(0), pd.bdate_range("2015-01-05", periods=BARS, name="Date")
    wild = np.arange(BARS + 1) % 50 >= 30
    own, noise = rng.standard_normal((2, BARS))
    shocks = {"AAA": own, "BBB": np.where(wild[:-1], 0.9 * own + 0.44 * noise, noise)}
    returns = pd.DataFrame(shocks, dates).mul(np.where(wild[:-1], 0.025, 0.005), axis=0)
    closes, signal = 100 * np.exp(returns.cumsum()), wild[1:] + 0.1 * rng.standard_normal(BARS)
    folder = tmp_path_factory.mktemp("families")
    closes.to_csv(folder / "both.csv")
    for name in closes:
        closes[name].rename("Close").to_csv(folder / f"{name}.csv")
    pd.DataFrame({"signal": signal}, dates).to_csv(folder / "signal.csv")
    altered = np.where(np.arange(BARS) >= 600, -5.0, signal)
    pd.DataFrame({"signal": altered}, dates).to_csv(folder / "altered.csv")
    bars = dict.fromkeys(["Open", "High", "Low", "Close"], 10 + signal)
    pd.DataFrame(bars | {"Volume": 0}, dates)[300:].to_csv(folder / "late.csv")
    return folder


@pytest.fixture(autouse=True)
def inside(folder, monkeypatch):
    monkeypatch.chdir(folder)


def run(line):
    result = invoke(*line.split(), "--json")
    assert result.status == 0, result.err
    return result.json


def stress(line):
    return pd.DataFrame(run(f"regimes AAA.csv --states 2 --model student-hmm {line}")["table"])[
        "p_stress"
    ]


@pytest.mark.parametrize(("declared", "first_use"), [("", 601), ("--closes-no-later signal", 600)])
def test_an_input_acts_only_after_it_is_known(declared, first_use):
    before, after = (stress(f"--inputs {name}.csv {declared}") for name in ("signal", "altered"))
    # The input known at a close drives the move out of that bar.
    assert (before - after).abs().gt(0).idxmax() == first_use + 1


def test_informative_inputs_and_regular_stays_improve_a_backtest():
    models = ",".join(
        f"gaussian-hmm:states=2{settings}"
        for settings in (":inputs=false", "", ":inputs=false:durations=explicit")
    )
    options = "--inputs signal.csv --closes-no-later signal --test 200 --refit 100"
    board = pd.DataFrame(run(f"backtest AAA.csv --models {models} {options}")["scoreboard"])
    plain, driven, explicit = board.set_index("model")["log_score"][models.split(",")]
    assert min(driven, explicit) > plain + 0.03


def test_a_late_file_of_prices_gives_its_close_and_the_forecast_says_what_it_holds():
    line = "forecast AAA.csv --model gaussian-hmm:order=2 --inputs late.csv --horizon 3"
    assert run(line)["held_inputs"] == {
        "late": pytest.approx(pd.read_csv("late.csv")["Close"][398])
    }
    assert "stay as last known: late" in invoke(*line.split()).out


def test_explicit_durations_know_how_much_of_a_stay_is_left():
    line = "regimes AAA.csv --states 2 --model student-hmm:durations=explicit --hindsight --end"
    young, old = (run(f"{line} {date}") for date in ("2017-07-14", "2017-08-04"))
    assert young["current"]["regime"] == old["current"]["regime"] == "calm"
    assert young["remaining_stay"] > old["remaining_stay"] + 8


def test_lags_leave_the_regimes_of_uncorrelated_returns_as_they_were():
    lagged, plain = (stress(f"--model gaussian-hmm:order={order}") for order in (1, 0))
    assert 0 < (lagged - plain).abs().mean() < 0.03


@pytest.mark.parametrize(
    "markets",
    [
        "AAA.csv --companion BBB.csv",
        "both.csv --symbol AAA --companion-symbol BBB --closes-no-later BBB",
    ],
)
def test_a_joint_fit_shows_the_correlation_in_each_regime(markets):
    (pair,) = run(f"regimes {markets} --states 2 --model student-hmm")["correlations"]
    assert (pair["calm"], pair["stress"]) == pytest.approx((0, 0.9), abs=0.12)
    assert (
        "Correlation of returns"
        in invoke("regimes", *markets.split(), "--hindsight", "--model", "student-hmm").out
    )


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("forecast AAA.csv --model garch --inputs signal.csv", "garch does not use inputs"),
        ("regimes AAA.csv --model student-hmm:order=1", "unknown setting"),
        ("regimes AAA.csv --model garch", "garch gives no regimes"),
        ("regimes AAA.csv --inputs signal.csv --model student-hmm:durations=explicit", "=false"),
        ("regimes AAA.csv --inputs signal.csv --out signal.csv", "signal.csv"),
        ("forecast AAA.csv --model gaussian-hmm:order=-1", "order must be"),
    ],
)  # fmt: skip
def test_what_makes_no_sense_is_refused(line, message):
    result = invoke(*line.split())
    assert result.status == 2
    assert message in result.err


def test_an_input_that_ends_early_is_reported(folder):
    pd.read_csv("signal.csv")[:500].to_csv(folder / "short.csv", index=False)
    result = invoke(
        "regimes", "AAA.csv", "--hindsight", "--inputs", "short.csv", "--model", "student-hmm"
    )
    assert "'signal' ends early" in result.err
