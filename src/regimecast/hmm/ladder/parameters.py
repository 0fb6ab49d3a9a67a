"""The ladder's terms and parameters, each with a normal prior that keeps a short fit in bounds."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from regimecast.arrays import Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.kernels import ladder_signals
from regimecast.kernels.ladder_signals import SIGNALS
from regimecast.kernels.ladder_states import INTERCEPT, LEVERAGE, MEAN, PERSISTENCE, SCALE, SIZE

_PREDICTORS = {
    "mean": MEAN,
    "scale": SCALE,
    "transition": INTERCEPT,
    "persistence": PERSISTENCE,
    "leverage": LEVERAGE,
    "size": SIZE,
}


class Term(NamedTuple):
    """A coefficient on one signal in one of the ladder's linear predictors.

    Parameters
    ----------
    name
        The coefficient's name. An outside term's values are passed under this name too.
    acts_on
        For an outside term, "scale" adds to the log scale of a bar, so its value must be known
        before that bar. "transition" adds to the mean of the state that follows a bar, so its
        value may be known as late as that bar's close.
    prior_mean, prior_sd
        The coefficient's normal prior.
    lasting
        Whether an outside term in the scale counts in the volatility expected over many bars, as
        an implied volatility does and a holiday does not.
    signal
        The name of one of the ladder's own signals, or None for an outside term.

    Examples
    --------
    >>> Term("volume", "transition", 0.05, 0.05).signal is None
    True
    """

    name: str
    acts_on: Literal["scale", "transition", "mean", "persistence", "leverage", "size"]
    prior_mean: float
    prior_sd: float
    lasting: bool = False
    signal: str | None = None


OWN_TERMS = (
    Term("drift", "mean", 0.0, 0.001, signal="drift"),
    Term("reversion", "mean", 0.0, 0.0001, signal="gap"),
    Term("follow_last", "mean", 0.0, 0.04, signal="last"),
    Term("scale", "scale", 0.0, 0.5, signal="one"),
    Term("level", "scale", -0.1, 0.15, signal="level"),
    Term("persistence", "persistence", 0.93, 0.03, signal="one"),
    Term("ranged_persistence", "persistence", -0.11, 0.05, signal="ranged"),
    Term("range", "transition", 0.13, 0.06, signal="range"),
    Term("ranged_intercept", "transition", 0.0, 0.03, signal="ranged"),
    Term("trend_size", "transition", 0.01, 0.015, signal="trend_size"),
    Term("leverage", "leverage", -0.04, 0.07, signal="one"),
    Term("ranged_size", "size", -0.07, 0.06, signal="ranged"),
    Term("unranged_size", "size", 0.0, 0.05, signal="unranged"),
)
_OBSERVED_SIZES = {
    "ranged_size": Term("ranged_size", "size", 0.02, 0.02, signal="ranged"),
    "unranged_size": Term("unranged_size", "size", 0.09, 0.03, signal="unranged"),
}
OBSERVED_TERMS = tuple(_OBSERVED_SIZES.get(term.name, term) for term in OWN_TERMS)
"""For a model with no hidden state. No filter raises its state after a large shock, so the size
terms must. With negative ones, too low a state would inflate the shocks and so sink further."""
_SHAPE_PRIORS = {
    "tails": (1.8, 0.7),
    "skew": (-0.05, 0.12),
    "tails_by_state": (0.6, 0.5),
    "skew_by_state": (-0.1, 0.1),
}
_NOISE_PRIORS = {"log_noise": (-3.0, 0.5), "jump_odds": (-4.5, 1.0)}


class Layout:
    """Where a list of terms puts each parameter: the terms, the shock's shape, then the noise."""

    def __init__(self, terms: Sequence[Term]) -> None:
        self.names = (*(term.name for term in terms), *_SHAPE_PRIORS, *_NOISE_PRIORS)
        if len(set(self.names)) < len(self.names):
            raise RegimecastError(f"each term needs a name of its own, unlike {self.names}")
        self.outside = tuple(term.name for term in terms if term.signal is None)
        self.lasting = np.array([term.lasting for term in terms if term.signal is None], bool)
        priors = [(term.prior_mean, term.prior_sd) for term in terms]
        self.prior_means, self.prior_sds = np.transpose(
            [*priors, *_SHAPE_PRIORS.values(), *_NOISE_PRIORS.values()]
        )
        self.cells = tuple(np.transpose([self._cell(term) for term in terms]))
        """Each term's predictor, and its row of the signals."""

    def unpack(self, parameters: Vector) -> tuple[Matrix, Matrix, Vector]:
        """Return coefficients (predictors, signals), the shape's (constant, slope), the noise."""
        count = len(self.cells[0])
        coefficients = np.zeros((len(_PREDICTORS), SIGNALS + len(self.outside)))
        coefficients[self.cells] = parameters[:count]
        return coefficients, parameters[count:-2].reshape(2, 2), parameters[-2:]

    def pack(self, coefficients: Matrix, shape: Matrix, noise: Vector) -> Vector:
        """Undo `unpack`."""
        return np.concatenate([coefficients[self.cells], shape.ravel(), noise])

    def prior_cost(self, parameters: Vector) -> tuple[float, Vector]:
        """Return minus the log prior, up to a constant, and its gradient."""
        surprise = (parameters - self.prior_means) / self.prior_sds
        return float(surprise @ surprise / 2), surprise / self.prior_sds

    def _cell(self, term: Term) -> tuple[int, int]:
        if not (np.isfinite(term.prior_mean) and 0 < term.prior_sd < np.inf):
            raise RegimecastError(f"{term.name} needs a finite prior with a positive spread")
        if term.signal is not None:
            return _PREDICTORS[term.acts_on], ladder_signals.NAMES.index(term.signal)
        if term.acts_on not in ("scale", "transition"):
            raise RegimecastError(f"{term.name} must act on the scale or on the transition")
        return _PREDICTORS[term.acts_on], SIGNALS + self.outside.index(term.name)


layout_of = lru_cache(maxsize=32)(Layout)
