import numpy as np
import pandas as pd
import pytest
from hmmlearn.hmm import GaussianHMM
from scipy.stats import norm

from regimecast import backtest
from regimecast.forecasters.asking import fit_at, steps_at
from regimecast.forecasters.plain_hmm import GaussianHmm, StudentHmm
from regimecast.market.market import Market
from tests.synthetic import two_regimes

RETURNS = two_regimes(1500)[0][:, 0]


def closes(returns):
    dates = pd.bdate_range("2015", periods=len(returns))
    return pd.Series(100 * np.exp(np.cumsum(returns)), dates)


MARKET = Market.from_prices(closes(RETURNS))


def test_after_new_bars_the_forecast_is_that_of_hmmlearn_with_the_same_parameters():
    fitted = fit_at(GaussianHmm(states=2, starts=4), MARKET.as_of(1479), seed=0)
    for origin in range(1480, 1500):
        fitted.advance(MARKET.as_of(origin))
    ours, peer = fitted.model, GaussianHMM(2)
    peer.startprob_, peer.transmat_ = ours.startprob_ @ ours.transmat_, ours.transmat_
    peer.means_, peer.covars_ = ours.means_, ours.covars_[:, 0]
    filtered = peer.predict_proba(RETURNS[1:, None])[-1]
    ahead = [filtered @ np.linalg.matrix_power(ours.transmat_, h) for h in range(1, 11)]
    spreads = np.sqrt(ours.covars_.ravel())
    steps = steps_at(fitted, MARKET.as_of(-1), 10, seed=0)
    assert spreads == pytest.approx([0.005, 0.02], rel=0.1)
    expected = ahead[0] @ norm.cdf(-0.01, ours.means_.ravel(), spreads)
    assert steps[0].distribution.cdf(-0.01) == pytest.approx(expected)
    assert steps[-1].volatility ** 2 == pytest.approx(sum(ahead) @ spreads**2, rel=0.12)


def test_bic_finds_the_two_regimes():
    assert fit_at(GaussianHmm(states="auto"), MARKET.as_of(600), 0).model.n_components == 2


def test_a_warm_start_is_as_good_as_a_cold_one_and_spares_the_previous_fit():
    method, history = StudentHmm(states=2, starts=4), MARKET.as_of(-1)
    previous = fit_at(method, MARKET.as_of(1200), seed=0)
    before = previous.model.to_document()
    warm, cold = fit_at(method, history, 0, previous).model, fit_at(method, history, 0).model
    assert warm.score(RETURNS[:, None]) == pytest.approx(cold.score(RETURNS[:, None]), abs=0.5)
    assert previous.model.to_document() == before


@pytest.mark.parametrize("name", ["gaussian-hmm", "student-hmm", "student-hmm:starts=4"])
def test_a_year_of_a_thin_stock_gives_sound_odds(name):
    traded = np.random.default_rng(0).random(250) < 0.4
    run = backtest(closes(RETURNS[:250] * traded), name)
    scores = run.scoreboard.table.set_index("model").loc[name]
    assert scores["relative_crps"] < 1.02
    assert scores["coverage_98"] > 0.9
    assert run.ledger["log_score"].max() < norm.logpdf(
        0, scale=0.05 * (RETURNS[:250] * traded).std()
    )


def test_a_block_has_the_spread_that_the_chain_gives_in_closed_form():
    fitted, horizon = fit_at(GaussianHmm(states=2), MARKET.as_of(1199), seed=0), 8
    (block,) = fitted.forecast_block(MARKET.as_of(-1), 300, [horizon], np.random.default_rng(0))
    model, expected = fitted.model, 0
    chances = model.filter_proba(RETURNS[1:, None])[-301:]
    for _ in range(horizon):
        chances = chances @ model.transmat_
        expected += chances @ model.covars_[:, 0, 0]
    assert expected.max() > 4 * expected.min()
    np.testing.assert_allclose(block.volatility, fitted.stretch * np.sqrt(expected), rtol=0.06)


@pytest.mark.parametrize("states", [1, 9, 20])
def test_a_chain_whose_states_have_no_names_still_forecasts(states):
    fitted = fit_at(GaussianHmm(states=states, paths=500), MARKET.as_of(599), seed=0)
    fitted.advance(MARKET.as_of(600))
    first, second = steps_at(fitted, MARKET.as_of(600), 2, 0)
    model = fitted.model
    chances = model.filter_proba(RETURNS[1:601, None])[-1] @ model.transmat_
    spread = fitted.stretch * np.sqrt(chances @ model.covars_[:, 0, 0])
    assert first.volatility == pytest.approx(spread, rel=0.02)
    assert second.volatility > first.volatility
