"""An ordinary HMM that observes a market's features in place of its return."""

import warnings
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from regimecast.arrays import Indices, Matrix
from regimecast.errors import RegimecastWarning
from regimecast.forecasters.estimator_chain import EstimatorChain, best_size
from regimecast.forecasters.plain_hmm import PlainHmm, started_at
from regimecast.forecasters.standardising import Standardiser
from regimecast.forecasters.state_order import calmest_first
from regimecast.forecasters.training import LEAST_VARIANCE_SHARE, training_returns
from regimecast.hmm import BaseHMM
from regimecast.market.history import History

_CLIPPED_AT = 6.0
_PRIOR_BARS, _PRIOR_VARIANCE = 5, 0.5
"""Each state's covariance is pulled, with the weight of so many bars, to uncorrelated features."""
_LEAST_SHARE = 0.01
"""A state with less of the bars is no start for the next fit."""


@dataclass
class FittedFeatureHmm(EstimatorChain):
    standardiser: Standardiser
    order: Indices
    """The states, calmest first."""

    def rows(self, history: History, bars: int) -> Matrix:
        return self.standardiser.rows(history.tail(bars).features)


@dataclass(frozen=True)
class FeatureHmm:
    """Each fit starts from the last one's regimes, so that a name keeps its meaning."""

    hmm: PlainHmm

    forecasts: ClassVar[bool] = False

    @property
    def uses(self) -> frozenset[str]:
        return self.hmm.uses - {"companions"} | {"features"}

    @property
    def regimes(self) -> tuple[str, ...]:
        return self.hmm.regimes

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedFeatureHmm:
        returns = training_returns("an HMM", history, self.hmm.window)
        history = history.tail(len(returns))
        standardiser = Standardiser.fit(history.features, _CLIPPED_AT)
        rows, inputs = standardiser.rows(history.features), self.hmm.training_inputs(history)
        earlier, seed = None, int(rng.integers(2**31))
        if isinstance(previous, FittedFeatureHmm):
            earlier = previous.smoothed(history)[:, previous.order]
        with warnings.catch_warnings(action="ignore", category=RegimecastWarning):
            models = [
                self._estimator(rows, _first_weights(rows, states, earlier), seed)
                for states in self.hmm.sizes
            ]
            best, sizes = best_size(
                [each.fit(rows, inputs=inputs) for each in models], rows, inputs
            )
        order = calmest_first(best.predict_proba(rows, inputs=inputs), returns, earlier)
        own = {"standardiser": standardiser, "order": order}
        return FittedFeatureHmm.after(
            best, rows, inputs, order.argsort(), regimes=self.regimes, sizes=sizes, **own
        )

    def _estimator(self, rows: Matrix, weights: Matrix, seed: int) -> BaseHMM:
        """Return an estimator whose states start as the moments of the rows under `weights`."""
        states, features = weights.shape[1], rows.shape[1]
        prior = _PRIOR_BARS * _PRIOR_VARIANCE * np.eye(features)
        model = self.hmm.lasting_chain(states, "full", seed)
        model.set_params(
            means_weight=1,
            covars_prior=prior,
            covars_weight=features + _PRIOR_BARS,
            min_covar=LEAST_VARIANCE_SHARE,
        )
        if self.hmm.starts is not None:
            model.set_params(n_init=self.hmm.starts)
            return model
        filled, bars = np.nan_to_num(rows), weights.sum(axis=0)
        means = weights.T @ filled / (bars[:, None] + 1)
        scatters = [
            ((filled - mean).T * each) @ (filled - mean)
            for mean, each in zip(means, weights.T, strict=True)
        ]
        return started_at(model, means, (scatters + prior) / (bars + _PRIOR_BARS)[:, None, None])


def _first_weights(rows: Matrix, states: int, earlier: Matrix | None) -> Matrix:
    """Return the last fit's probabilities, or else equal slices along the rows' main axis."""
    if (
        earlier is not None
        and earlier.shape[1] == states
        and earlier.mean(axis=0).min() > _LEAST_SHARE
    ):
        return earlier
    seen, filled = ~np.isnan(rows).all(axis=1), np.nan_to_num(rows)
    along = filled @ np.linalg.eigh(filled.T @ filled).eigenvectors[:, -1]
    weights = np.zeros((len(rows), states))
    for state, members in enumerate(
        np.array_split(np.flatnonzero(seen)[along[seen].argsort(kind="stable")], states)
    ):
        weights[members, state] = 1
    return weights
