"""The settings that estimators of measurements share."""

import math
from dataclasses import dataclass
from operator import attrgetter
from types import NoneType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arrays import Floats, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.attributes import stored
from regimecast.hmm.checks import spread_over
from regimecast.hmm.emissions.covariances import CovarianceLayout, layout_of
from regimecast.hmm.emissions.floor import variance_floor
from regimecast.hmm.emissions.location_scale import NormalInverseWishart
from regimecast.hmm.estimator import BaseHMM
from regimecast.hmm.sequences import Sequences

_SCALARS = {int, float, NoneType}
_prior_settings = attrgetter("means_prior", "means_weight", "covars_prior", "covars_weight")


@dataclass(eq=False, repr=False, kw_only=True)
class ContinuousHMM(BaseHMM):
    covariance_type: str = "diag"
    min_covar: float = 1e-6
    means_prior: ArrayLike = 0.0
    means_weight: ArrayLike = 0.0
    covars_prior: ArrayLike | None = 0.0
    covars_weight: ArrayLike | None = 1.0

    _sized_by = "means_"

    def _location_scale(
        self, training: Sequences | None, *mixture: int
    ) -> tuple[CovarianceLayout, Vector | None, NormalInverseWishart | None]:
        """Return the arguments of a `LocationScale`, for a fit or from the attributes."""
        if not 0 <= self.min_covar < math.inf:
            raise RegimecastError(f"min_covar must be zero or more, not {self.min_covar}")
        features = self._feature_count(training)
        layout = layout_of(self.covariance_type, (self.n_components, *mixture), features)
        if training is None:
            return layout, stored(self, "variance_floor_"), self._prior(layout)
        return layout, variance_floor(training, layout, self.min_covar), self._prior(layout)

    def _prior(self, layout: CovarianceLayout) -> NormalInverseWishart | None:
        settings = _prior_settings(self)
        if _SCALARS.issuperset(map(type, settings)) and settings == _prior_settings(type(self)):
            return None
        scatter, counts = (layout.expand(each) for each in self._covariance_prior(layout))
        means = spread_over(self.means_prior, (*layout.components, layout.features), "means_prior")
        weights = spread_over(_squeezed(self.means_weight), layout.components, "means_weight")
        shared = scatter / layout.sharing, counts[:, :, 0] / layout.sharing
        prior = NormalInverseWishart(means.reshape(-1, layout.features), weights.ravel(), *shared)
        return prior if any(map(np.count_nonzero, prior[1:])) else None

    def _covariance_prior(self, layout: CovarianceLayout) -> tuple[Floats, Floats]:
        """Return the scatter and the count of rows that the prior adds, in `layout.shape`."""
        weights = spread_over(self.covars_weight, layout.shape, "covars_weight")
        counts = np.maximum(weights - (1 if layout.is_diagonal else layout.features), 0)
        return spread_over(self.covars_prior, layout.shape, "covars_prior"), counts


def _squeezed(weights: Any) -> Any:
    """Accept a column of weights too, which is how hmmlearn takes one for each state."""
    shape: tuple[int, ...] = getattr(weights, "shape", ())
    return np.reshape(weights, shape[:-1]) if len(shape) > 1 and shape[-1] == 1 else weights
