"""A guess of how sharply the bars pin down a ladder's parameters. It only speeds up the search."""

import numpy as np

from regimecast.arrays import Matrix, Vector
from regimecast.hmm.ladder.bars import BarSignals
from regimecast.hmm.ladder.parameters import Layout
from regimecast.kernels.ladder_states import INTERCEPT, SCALE

# One bar's Fisher information, as is usual across markets.
_OF_PREDICTORS = np.diag([4.5, 45.0, 4.0, 1.0, 1.2, 1.8])
_OF_PREDICTORS[SCALE, INTERCEPT] = _OF_PREDICTORS[INTERCEPT, SCALE] = 8.3
_OF_SHAPE_AND_NOISE = np.array([0.007, 0.35, 0.001, 0.04, 0.004, 0.001])


def posterior_axes(layout: Layout, bars: BarSignals, weights: Vector) -> Matrix:
    """Return a square root of about the posterior covariance."""
    predictors, rows = layout.cells
    signals, weights, terms = bars.signals[rows, :-1], weights * bars.seen, len(rows)
    information = np.diag(np.append(np.zeros(terms), weights.sum() * _OF_SHAPE_AND_NOISE))
    products = signals * weights @ signals.T
    information[:terms, :terms] = _OF_PREDICTORS[np.ix_(predictors, predictors)] * products
    sds = layout.prior_sds
    values, vectors = np.linalg.eigh(information * np.outer(sds, sds))
    return np.asarray(sds[:, None] * (vectors / np.sqrt(1 + values.clip(0))) @ vectors.T)
