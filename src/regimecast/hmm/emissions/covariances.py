"""The four covariance types, between the caller's shapes and the kernels'."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arguments import check_choice
from regimecast.arrays import Floats
from regimecast.errors import RegimecastError
from regimecast.hmm.attributes import required
from regimecast.hmm.checks import as_numbers
from regimecast.hmm.parameters import Kind, Parameter

COVARIANCE_TYPES = ("spherical", "diag", "full", "tied")


class CovarianceLayout:
    """The kernels see (components, features, width), where the width is 1 for a diagonal.

    `components` is (states,) or (states, n_mix). A tied covariance is shared along its last axis.
    """

    def __init__(self, covariance_type: str, components: tuple[int, ...], features: int) -> None:
        self.covariance_type, self.components, self.features = covariance_type, components, features
        self.is_spherical, self.is_tied = covariance_type == "spherical", covariance_type == "tied"
        self.is_diagonal = self.is_spherical or covariance_type == "diag"
        self.sharing = components[-1] if self.is_tied else 1
        axes = 0 if self.is_spherical else 1 if self.is_diagonal else 2
        self.shape = (components[:-1] if self.is_tied else components) + (features,) * axes
        """The caller's shape, as in hmmlearn."""
        self._expanded = -1, features, 1 if self.is_diagonal else features
        self._stacked = -1, *self.shape[1:]
        by_state = not self.is_tied or len(components) > 1
        kind = Kind.POSITIVE if self.is_diagonal else Kind.COVARIANCES
        self.parameter = Parameter("c", kind, self.shape, (0,) if by_state else ())
        self.of_means = Parameter("m", Kind.REAL, (*components, features))

    def expand(self, compact: Floats) -> Floats:
        if self.is_spherical:
            return compact.reshape(-1, 1, 1).repeat(self.features, axis=1)
        expanded = compact.reshape(self._expanded)
        return expanded.repeat(self.sharing, axis=0) if self.is_tied else expanded

    def compact(self, expanded: Floats) -> Floats:
        """Undo `expand`, for one model or a stack."""
        if self.is_spherical or self.is_tied:
            expanded = (expanded[:, 0] if self.is_spherical else expanded[:: self.sharing]).copy()
        return expanded.reshape(self._stacked)

    def from_matrices(self, matrices: Floats) -> Floats:
        """Return the caller's shape from a whole matrix for each component."""
        if matrices.shape != (*self.components, self.features, self.features):
            raise RegimecastError(f"covars_ has shape {matrices.shape}, not {self.shape}")
        if self.covariance_type == "full":
            return matrices
        diagonals = np.diagonal(matrices, axis1=1, axis2=2)[..., None]
        compact = self.compact(diagonals if self.is_diagonal else matrices)
        if not np.allclose(as_matrices(self.expand(compact)), matrices, atol=0, equal_nan=True):
            raise RegimecastError(f"covars_ does not fit the type {self.covariance_type!r}")
        return compact


_shared_layout = lru_cache(CovarianceLayout)


def layout_of(covariance_type: str, components: tuple[int, ...], features: int) -> CovarianceLayout:
    """Return the layout of a caller's settings. Every call needs one, so they are kept."""
    check_choice("covariance_type", covariance_type, COVARIANCE_TYPES)
    return _shared_layout(covariance_type, components, features)


def as_matrices(covariances: Floats) -> Floats:
    """Return shape (components, features, features) from the kernels' shape."""
    _, features, width = covariances.shape
    return covariances * np.eye(features) if width == 1 else covariances


class CovarianceMatrices:
    """The attribute `covars_`: read as a matrix for each state, and held in its compact shape."""

    def __get__(self, estimator: Any, owner: type | None = None) -> Floats:
        if estimator is None:
            return self  # type: ignore[return-value]
        compact = required(estimator, "covars_")
        is_spherical = estimator.covariance_type == "spherical"
        features = estimator.n_features or 1 if is_spherical else compact.shape[-1]
        return as_matrices(self._layout(estimator, features).expand(compact))

    def __set__(self, estimator: Any, covariances: ArrayLike) -> None:
        given, states = np.array(as_numbers(covariances, "covars_")), estimator.n_components
        is_spherical = estimator.covariance_type == "spherical"
        if is_spherical and given.ndim > 2 and len(given) % states == 0:
            # After a spherical fit, hmmlearn repeats each state's matrix once for each feature.
            given = given.reshape(states, -1, *given.shape[-2:]).mean(axis=1)
        if given.ndim == 3:
            given = self._layout(estimator, given.shape[-1]).from_matrices(given)
        elif given.ndim == 2 and is_spherical:
            given = given.mean(axis=1)
        vars(estimator)["covars_"] = given

    def __delete__(self, estimator: Any) -> None:
        del vars(estimator)["covars_"]

    @staticmethod
    def _layout(estimator: Any, features: int) -> CovarianceLayout:
        return layout_of(estimator.covariance_type, (estimator.n_components,), features)
