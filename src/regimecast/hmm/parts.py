"""What the two parts of a model, its transition and its emission, have in common."""

from abc import ABC, abstractmethod
from typing import Any, Self

from regimecast.arrays import Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.parameters import Parameters, Values
from regimecast.hmm.sequences import Sequences

Sums = tuple[Any, ...]
"""Sufficient statistics. Those of several sequences, at the same parameters, add entry by entry."""


class Part(ABC):
    """Settings, and the values of some parameters. No array of values ever changes."""

    states: int
    values: Values

    @abstractmethod
    def parameters(self) -> Parameters:
        """Describe each parameter, under the name of its attribute."""

    @abstractmethod
    def m_step(self, statistics: Sums, params: str) -> Values:
        """Return values that suit the statistics best. Only those of `params` are then used."""

    @property
    def is_stackable(self) -> bool:
        """Whether `values` may be a stack of several models (see `stacks`)."""
        return False

    @property
    def cells_per_row(self) -> int:
        """How many numbers an E-step holds for each row on account of this part."""
        return self.states

    def with_values(self, values: Values) -> Self:
        """Return a copy that has these values."""
        # A shallow copy by hand: `copy.copy` is several times slower.
        changed = object.__new__(type(self))
        changed.__dict__ = self.__dict__.copy()
        changed.assign(values)
        return changed

    def assign(self, values: Values) -> None:
        """Take these values in place, as EM does with its own copy."""
        self.values = values

    def constants(self) -> dict[str, Any]:
        """Return what was measured on the training data, by the name of its attribute."""
        return {}

    def neutral_values(self, data: Sequences) -> Values:
        """Return starting values that suit all the states alike."""
        return {name: each.neutral() for name, each in self.parameters().items()}

    def log_prior(self) -> Vector | float:
        """Return the log prior density of each model of a stack, up to a constant."""
        return 0.0

    def within_bounds(self, values: Values) -> Values:
        """Return any of these values that must change to keep to this part's own limits."""
        return {}

    def implied_statistics(self, occupancy: Vector) -> Sums:
        """Return statistics that would give these values, with so many rows in each state."""
        raise RegimecastError(f"partial_fit needs {type(self).__name__}.implied_statistics")


def added(first: Sums, second: Sums) -> Sums:
    return tuple(a + b for a, b in zip(first, second, strict=True))
