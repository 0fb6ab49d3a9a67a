"""Pseudo-residuals, and tests of whether they look as they should."""

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from regimecast.arrays import Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.model import Model
from regimecast.hmm.sequences import Sequences

_LAGS = 10
_RESOLUTION = 1e-15


def pseudo_residuals(model: Model, data: Sequences, rng: np.random.Generator) -> Matrix:
    """Return the normal quantile of P(a lower value | earlier rows), shape (rows, features)."""
    levels = np.einsum("tk,kft->tf", model.predicted(data), model.emission.cdf(data, rng))
    return np.asarray(ndtri(np.clip(levels, _RESOLUTION, 1 - _RESOLUTION)))


def calibration(residuals: Matrix) -> pd.DataFrame:
    """Return a row for each feature: mean, sd, and p-values for shape and for independence."""
    rows = [_tests(column[~np.isnan(column)]) for column in residuals.T]
    return pd.DataFrame(rows).rename_axis("feature")


def _tests(residuals: Vector) -> dict[str, float]:
    from scipy.stats import kstest

    if len(residuals) <= 2 * _LAGS:
        raise RegimecastError(f"a calibration check needs more than {2 * _LAGS} values")
    return {
        "mean": float(residuals.mean()),
        "sd": float(residuals.std()),
        "p_normal": float(kstest(residuals, "norm").pvalue),
        "p_uncorrelated": _ljung_box(residuals),
        "p_no_clustering": _ljung_box(residuals**2),
    }


def _ljung_box(values: Vector) -> float:
    """Return the p-value. statsmodels' takes time in the square of the length."""
    centred, lags, count = values - values.mean(), np.arange(1, _LAGS + 1), len(values)
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in lags]) / (centred @ centred)
    return float(chdtrc(_LAGS, count * (count + 2) * np.sum(correlations**2 / (count - lags))))
