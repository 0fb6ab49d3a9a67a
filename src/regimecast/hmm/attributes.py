"""Reading the parameters that a caller, or an earlier fit, has set on an estimator."""

from typing import Any, Protocol

import numpy as np
from sklearn.exceptions import NotFittedError

from regimecast.errors import RegimecastError
from regimecast.hmm.checks import spread_over
from regimecast.hmm.sequences import Units


class UnfittedError(RegimecastError, NotFittedError):  # type: ignore[misc]
    """A parameter is needed that was neither fitted nor set."""


class HasAttributes(Protocol):
    warm_start: bool
    init_params: str


class FeatureCount:
    """The attribute `n_features`. It reads as what the model has, and holds only what was set."""

    def __get__(self, estimator: Any, owner: type | None = None) -> Any:
        try:
            return None if estimator is None else estimator._feature_count(None)
        except RegimecastError:
            return stored(estimator, "n_features")

    def __set__(self, estimator: Any, count: int | None) -> None:
        vars(estimator)["n_features"] = count


def stored(estimator: object, name: str, default: Any = None) -> Any:
    """Return an attribute as it is held, which for `covars_` is in its compact shape."""
    return estimator.__dict__.get(name, default)


def required(estimator: object, name: str) -> Any:
    if (value := estimator.__dict__.get(name)) is None:
        raise UnfittedError(f"this {type(estimator).__name__} has no {name}: call fit, or set it")
    return value


def is_kept(estimator: HasAttributes, name: str, letter: str) -> bool:
    """Say whether a fit starts from the attribute's present value."""
    is_wanted = estimator.warm_start or letter not in estimator.init_params
    return is_wanted and stored(estimator, name) is not None


def last_axis(estimator: object, name: str) -> int:
    """Return the length of an attribute's last axis, or 0 if it is not set."""
    return 0 if (value := stored(estimator, name)) is None else np.atleast_1d(value).shape[-1]


def check_covariate_count(estimator: HasAttributes, name: str, letter: str, count: int) -> None:
    """Refuse to start from coefficients that are for another number of covariates."""
    if is_kept(estimator, name, letter) and (needed := last_axis(estimator, name)) != count:
        raise RegimecastError(f"{name} is for {needed} column(s), not {count}")


def stored_units(estimator: object, of: str, count: int) -> Units:
    """Return the units that a fit measured, or else those that leave the covariates as they are."""
    means, scales = f"{of}_means_", f"{of}_scales_"
    return Units(
        spread_over(stored(estimator, means, 0.0), (count,), means),
        spread_over(stored(estimator, scales, 1.0), (count,), scales),
    )
