"""The least variance of a state, which stops a collapse and binds nothing else."""

from dataclasses import replace

import numpy as np

from regimecast.arrays import Floats, Matrix, Vector
from regimecast.hmm.emissions.covariances import CovarianceLayout
from regimecast.hmm.sequences import Sequences
from regimecast.kernels.gaussian import all_above

# Under this share, a floored covariance would be singular to within rounding.
_LEAST_SHARE = 1e-12
_COLLINEAR = 1e-10
_MOST_ROWS = 2000
# A twentieth of the distinct values make a cluster if they lie within 0.02 standard deviations.
_CLUSTER_SHARE, _LEAST_CLUSTER, _CLUSTER_WIDTH = 0.05, 10, 0.02


def variance_floor(data: Sequences, layout: CovarianceLayout, min_covar: float) -> Vector:
    """Return each feature's floor: `min_covar` times the finest spread that the data shows.

    That is its variance, unless it has a far tighter cluster. Under a full covariance, what the
    other features leave unexplained counts too.
    """
    variances = data.moments[1]
    in_use = slice(None) if all(data.weights.tolist()) else data.row_weights() > 0
    spreads = _finest_variances(data.columns[:, in_use], variances)
    floors = max(min_covar, _LEAST_SHARE) * np.where(spreads > 1e-280, spreads, 1)
    if layout.is_spherical:
        return np.full(data.features, floors[variances.argmax()])
    if layout.is_diagonal or data.features == 1:
        return floors
    residuals = replace(data, columns=_unexplained(data))
    spreads = _finest_variances(residuals.columns[:, in_use], residuals.moments[1])
    finer = np.where(spreads > 0, min_covar * spreads, np.inf)
    return np.maximum(np.minimum(floors, finer), _LEAST_SHARE / 10 * variances)


def floored(covariances: Floats, floors: Vector) -> Floats:
    """Return the likeliest covariances that exceed diag(floors) in every direction."""
    if all_above(covariances, floors):
        return covariances
    if covariances.shape[2] == 1:
        return np.maximum(covariances, floors[:, None])
    units = np.outer(np.sqrt(floors), np.sqrt(floors))
    lengths, axes = np.linalg.eigh(covariances / units)
    lift = (axes * np.maximum(1 - lengths, 0)[:, None, :]) @ axes.mT
    return np.asarray(covariances + (lift + lift.mT) / 2 * units)


def _finest_variances(columns: Matrix, variances: Vector) -> Vector:
    finest = variances.copy()
    for feature, values in enumerate(np.sort(columns[:, :: columns.shape[1] // _MOST_ROWS + 1])):
        spread = variances[feature] ** 0.5
        # Repeats of one value are what a state collapses on, so they count once. NaN drops out.
        distinct = values[1:][values[1:] - values[:-1] > 1e-12 * spread]
        count = max(int(_CLUSTER_SHARE * len(distinct)), _LEAST_CLUSTER)
        if len(distinct) > count:
            width = (distinct[count:] - distinct[:-count]).min()
            # It falls without a jump from the whole variance to about the cluster's own.
            share = min(width / (_CLUSTER_WIDTH * spread), 1) ** 4
            finest[feature] = min(max(share * finest[feature], 10 * width**2), finest[feature])
    return finest


def _unexplained(data: Sequences) -> Matrix:
    """Return each feature less its regression on the others: 0 if they explain it altogether."""
    complete = slice(None) if data.gaps is None else data.gaps == 0
    weights, residuals = data.row_weights()[complete], np.zeros(data.columns.shape)
    if np.count_nonzero(weights) <= 2 * data.features:
        return residuals
    means, scales = data.units_of(data.columns)
    points = (data.columns - means[:, None]) / scales[:, None]
    correlations = np.cov(points[:, complete], aweights=weights, ddof=0)
    precision = np.linalg.inv(correlations + _COLLINEAR / 1000 * np.eye(data.features))
    shares = 1 / np.diag(precision)
    return np.where(
        shares[:, None] > _COLLINEAR, (scales * shares)[:, None] * (precision @ points), 0
    )
