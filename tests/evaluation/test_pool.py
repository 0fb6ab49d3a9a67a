from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from regimecast import RegimecastError
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import Normal
from regimecast.evaluation.pool import Pool, best_weights
from regimecast.forecasters.names import make_model
from regimecast.forecasters.protocol import Step
from regimecast.market.market import Market
from tests.evaluation.probes import Probe
from tests.synthetic import price_bars

RETURNS = np.random.default_rng(0).normal(0, 0.01, 800)
MARKET = Market.from_prices(pd.Series(np.exp(np.cumsum(RETURNS)), price_bars(800).index))


@dataclass
class Steady:
    scale: float = 0.01

    def fit(self, history, rng, previous=None):
        return self

    def advance(self, history):
        pass

    def forecast(self, horizon, rng):
        return [Step(Mixture(1.0, 0.0, self.scale, Normal()))] * horizon


class Memoriser:
    """Forecasts the returns that it was fitted on perfectly, and any others badly."""

    def fit(self, history, rng, previous=None):
        self.known = history.returns
        self.advance(history)
        return self

    def advance(self, history):
        self.next = self.known[len(history) : len(history) + 1]

    def forecast(self, horizon, rng):
        return [Step(Mixture(1.0, self.next if len(self.next) else 0.05, 1e-3, Normal()))]


def test_weights_recover_the_mixture_that_made_the_data():
    rng = np.random.default_rng(0)
    outcomes = rng.normal(0, rng.choice([1, 4], 5000, p=[0.7, 0.3]))
    scores = norm.logpdf(outcomes[:, None], scale=[1, 4, 50])
    assert best_weights(scores) == pytest.approx([0.7, 0.3, 0], abs=0.02)


def test_only_forecasts_of_unseen_bars_earn_weight():
    rng = np.random.default_rng(0)
    step = Pool((Steady(), Memoriser())).fit(MARKET.as_of(-1), rng).forecast(1, rng)[0]
    assert step.details["weight_Steady"] > 0.98
    assert step.distribution.quantile(0.25) == pytest.approx(norm.ppf(0.25, 0, 0.01), rel=0.02)


def test_a_short_history_starts_level_and_learns_at_the_next_fit():
    pool, rng = Pool((Steady(), Memoriser())), np.random.default_rng(0)
    fitted = pool.fit(MARKET.as_of(100), rng)
    for origin in range(101, 200):
        fitted.advance(MARKET.as_of(origin))
    assert fitted.weights == pytest.approx([0.5, 0.5])
    assert pool.fit(MARKET.as_of(199), rng, fitted).weights[0] > 0.95


def test_paths_agree_with_the_first_step():
    rng = np.random.default_rng(0)
    fitted = make_model("pool:members=garch+ladder:trial=0").fit(MARKET.as_of(-1), rng)
    expected = fitted.forecast(1, rng)[0].distribution.quantile([0.1, 0.9])
    assert np.quantile(fitted.simulate(1, 20_000, rng), [0.1, 0.9]) == pytest.approx(
        expected, rel=0.08
    )


def test_a_member_without_a_distribution_is_refused():
    with pytest.raises(RegimecastError, match="always-up gives no distribution"):
        Pool(("garch", "always-up")).fit(MARKET.as_of(200), np.random.default_rng(0))


def test_a_member_that_keeps_its_fit_in_itself_stands_at_the_origin_after_the_trial():
    probe = Probe()
    Pool((probe, Steady()), trial=10).fit(MARKET.as_of(-1), np.random.default_rng(0))
    assert probe.bars_at("fit")[-1] == len(probe.history) == 800


def test_a_block_earns_the_scores_that_its_bars_do_one_by_one():
    rng, pool = np.random.default_rng(0), Pool(("garch", "student-hmm"), trial=0)
    at_once, singly = (pool.fit(MARKET.as_of(300), rng) for _ in range(2))
    at_once.advance_block(MARKET.as_of(320), 20)
    at_once.advance(MARKET.as_of(321))
    for origin in range(301, 322):
        singly.advance(MARKET.as_of(origin))
    assert len(at_once.scores) == 21
    np.testing.assert_allclose(at_once.scores, singly.scores, rtol=1e-9)
