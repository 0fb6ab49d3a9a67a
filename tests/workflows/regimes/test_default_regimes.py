"""The regime, the alert and the forecast of the default model are one model's."""

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from regimecast import RegimecastError, allocate, analyze, fit, forecast, read_prices, regimes
from regimecast.constraints import MinStay
from regimecast.evaluation.regime_scores import changes_per_year, explained
from regimecast.forecasters.ladder import Ladder
from tests.synthetic import price_bars, two_regimes

PRICES = price_bars(420)


def closes(returns):
    return pd.Series(100 * np.exp(np.cumsum(returns)), price_bars(len(returns)).index)


@pytest.fixture(scope="module")
def sample():
    prices = read_prices()
    return prices, regimes(prices)


def test_the_label_does_not_flicker_and_foretells_the_next_month(sample):
    prices, result = sample
    table, returns = result.table, np.log(prices["close"]).diff().to_numpy()
    assert table.set_index("date")["regime"]["2018-12-24"] == "stress"
    assert changes_per_year(table["regime"], prices.index) <= 7
    assert changes_per_year(table["alert"].astype(float), prices.index) <= 3
    assert explained(table["regime"], returns) > 1 / 3


def test_the_alert_is_on_just_in_stress(sample):
    rows = sample[1].table.dropna()
    assert (rows["alert"] == (rows["regime"] == "stress")).all()
    np.testing.assert_allclose(rows.filter(like="p_").sum(axis=1), 1)


def test_the_summary_describes_what_followed_each_label(sample):
    prices, result = sample
    labels = result.table["regime"].to_numpy()
    after = np.diff(np.log(prices["close"]))[labels[:-1] == "stress"]
    spells = np.count_nonzero(np.diff(labels == "stress", prepend=False) & (labels == "stress"))
    expected = {
        "annual_return": 252 * after.mean(),
        "annual_return_error": 252 * after.std() / np.sqrt(len(after)),
        "annual_volatility": np.sqrt(252) * after.std(),
        "expected_stay": np.mean(labels == "stress") * len(labels) / spells,
    }
    assert result.summary.loc["stress", list(expected)].to_dict() == pytest.approx(
        expected, rel=0.01
    )
    assert result.summary["annual_volatility"].is_monotonic_increasing


@pytest.mark.parametrize("states", [2, 3, 5, 8])
def test_any_number_of_bands_tells_a_wild_market_from_a_calm_one(states):
    returns, wild = two_regimes(2_000, stay=0.993)
    result = regimes(closes(returns[:, 0]), states=states)
    stress = (result.table["regime"] == "stress")[600:].groupby(wild[600:]).mean()
    assert (result.model, len(result.names)) == ("default", states)
    assert stress[0] < 0.2
    assert stress[1] > 0.5


def test_every_command_gives_the_same_regimes_and_forecast():
    analysis, alone, known = (
        analyze(PRICES, horizon=5),
        forecast(PRICES, horizon=5),
        regimes(PRICES),
    )
    assert_frame_equal(analysis.regimes.table, known.table, rtol=1e-9)
    assert_frame_equal(analysis.forecast.table, alone.table, check_exact=True)
    assert_frame_equal(fit(PRICES, horizon=5).forecast, alone.table, check_exact=True)
    np.testing.assert_array_equal(alone.table[known.odds(5).columns], known.odds(5))
    assert analysis.backtest.schedule.horizons == (1, 5)
    rate = alone.table["volatility"][0] * np.sqrt(261)
    assert known.expected_volatility.next_bar == pytest.approx(rate, rel=0.01)


@pytest.fixture
def fitted_at(monkeypatch):
    bars, original = [], Ladder.fit

    def counting(self, history, rng, previous=None):
        if type(self) is Ladder:  # the table of evidence has models of its own
            bars.append(len(history))
        return original(self, history, rng, previous)

    monkeypatch.setattr(Ladder, "fit", counting)
    return bars


def test_analyze_fits_for_the_regimes_for_the_track_record_and_at_the_last_bar(fitted_at):
    analyze(PRICES[:300], horizon=2)
    assert fitted_at == [120, 149, 172, 206, 247, 296, 300]


def test_regimes_refit_when_the_history_has_tripled_or_grown_by_six_years(fitted_at):
    regimes(price_bars(4200))
    assert fitted_at == [120, 360, 1080, 2580, 4080]


@pytest.mark.parametrize(
    ("prices", "options"),
    [
        (PRICES[:250], {"window": 200}),
        (PRICES[:250], {"model": "default:half_life=100"}),
        (PRICES[:250], {"inputs": PRICES["high"].rename("level")}),
        (PRICES[:250].set_axis(pd.date_range("2020-01-06", periods=250, freq="h")), {}),
    ],
)
def test_regimes_refit_often_where_an_old_fit_would_miss_something(fitted_at, prices, options):
    regimes(prices, **options)
    assert len(fitted_at) == 5


def test_the_bands_follow_the_usual_volatility_between_fits():
    # Calm at first, and then three times as lively for twenty times as long.
    returns = np.random.default_rng(0).normal(0, np.repeat([0.005, 0.015], [150, 3000]))
    labels = regimes(closes(returns), refit=10_000).table["regime"]
    assert (labels[160:200] == "stress").all()
    assert (labels[-1000:] == "stress").mean() < 0.05


@pytest.mark.parametrize("options", [{"states": "auto"}, {"rules": [MinStay(3)]}])
def test_options_that_need_a_fitted_chain_use_one_and_say_so(options):
    assert regimes(PRICES[:150], **options).model == "student-hmm"


def test_a_thin_stock_can_be_forecast_before_it_has_regimes():
    returns = np.zeros(150)
    returns[np.linspace(1, 149, 42).astype(int)] = np.random.default_rng(0).normal(0, 0.02, 42)
    for model in ("last-close", "default"):
        table = forecast(closes(returns), model, horizon=2).table
        assert table["var_99"].gt(0).all()
        assert "p_stress" not in table


def test_regimes_of_other_dates_are_refused():
    other = regimes(PRICES[:200])
    for function in (forecast, allocate):
        with pytest.raises(RegimecastError, match="dates differ"):
            function(PRICES, regimes=other)
    with pytest.raises(RegimecastError, match="not a DataFrame"):
        forecast(PRICES[:200], regimes=other.table)


def test_the_options_of_the_command_line_are_keywords():
    cut = {"start": "2015-03-02", "end": "2016-01-29"}
    assert_frame_equal(
        regimes(PRICES, **cut).table, regimes(PRICES[cut["start"] : cut["end"]]).table
    )
    with pytest.raises(TypeError, match="imputs"):
        forecast(PRICES, imputs=None)


def test_a_pool_takes_the_evidence_of_its_members():
    inputs = np.log(PRICES["high"] / PRICES["low"]).rename("range")
    pool = "pool:members=garch+student-hmm"
    with_inputs, without = (forecast(PRICES, pool, 1, inputs=each) for each in (inputs, None))
    assert with_inputs.table["q05"].item() != without.table["q05"].item()
    with pytest.raises(RegimecastError, match="does not use inputs"):
        forecast(PRICES, "pool:members=garch+gjr-garch", inputs=inputs)


@pytest.mark.parametrize("model", ["ladder:states=3", "student-hmm:states=2"])
def test_two_numbers_of_states_are_refused(model):
    with pytest.raises(RegimecastError, match="cannot also be 4"):
        regimes(PRICES, model=model, states=4)
