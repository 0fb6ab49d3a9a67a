"""What a model is: fitted on history, advanced by bars, and asked what it has the ability to say.

A `Model` holds frozen settings, and its `fit` returns a `Fitted`, which stands at an origin. That
may have any of the abilities below. A built-in one is plain data, so that a saved file can hold it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Protocol, cast, runtime_checkable

import numpy as np

from regimecast.arrays import Indices, Matrix
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.protocol import Distribution
from regimecast.market.history import History

LONGEST_HORIZON = 1000
QUANTILES = {"q01": 0.01, "q05": 0.05, "q50": 0.5, "q95": 0.95, "q99": 0.99}
EVIDENCE = frozenset({"inputs", "companions", "features", "events", "text"})
"""What a history may hold beside its own bars."""

EVERY = slice(None)

Figure = Any
"""A number, or in a batch one for each forecast."""

_MEDIAN = list(QUANTILES).index("q50")


@dataclass(frozen=True)
class Step:
    """A forecast of the log return from the origin's close to a later close.

    A method gives what it can. The distribution's median and its chance of a rise stand in
    for a `point` or `p_up` that is left out.

    Parameters
    ----------
    distribution
        The distribution of the log return.
    point
        A single forecast of the log return.
    p_up
        The probability of a rise.
    details
        Figures particular to the method, such as the moves left after a reduction.

    Examples
    --------
    >>> from regimecast.distributions.mixture import Mixture
    >>> from regimecast.distributions.shapes import Normal
    >>> step = Step(Mixture(1, 0, 0.01, Normal()))
    >>> [round(float(loss), 4) for loss in step.losses([0.99])]
    [0.0233, 0.0267]
    """

    distribution: Distribution | None = None
    point: Figure | None = None
    p_up: Figure | None = None
    details: Mapping[str, Figure] = field(default_factory=dict)

    @property
    def is_batch(self) -> bool:
        """Whether this holds many forecasts, so that each figure is a vector."""
        return isinstance(self.distribution, Mixture) and self.distribution.parts.ndim == 3

    @property
    def volatility(self) -> Figure:
        """The standard deviation of the return, or NaN."""
        return np.nan if self.distribution is None else np.sqrt(self.distribution.variance)

    def quantiles(self, probabilities: Iterable[float]) -> list[Figure]:
        """Return each quantile of the return, or NaN."""
        distribution = self.distribution
        return [
            np.nan if distribution is None else distribution.quantile(each)[()]
            for each in probabilities
        ]

    def summary(self) -> list[Figure]:
        """Return the point, the chance of a rise and the `QUANTILES`, with NaN for any unknown."""
        quantiles = self.quantiles(QUANTILES.values())
        p_up = np.nan if self.distribution is None else 1 - self.distribution.cdf(0.0)
        # Where no change is the median, say so exactly and not to within rounding.
        median = np.where(np.abs(p_up - 0.5) < 1e-12, 0.0, quantiles[_MEDIAN])[()]
        point = median if self.point is None else self.point
        return [point, p_up if self.p_up is None else self.p_up, *quantiles]

    def losses(self, levels: Iterable[float]) -> list[Figure]:
        """Return the value at risk and the expected shortfall at each level in turn, or NaN."""
        figures: list[Figure] = []
        for level in levels:
            beyond = np.nan if self.distribution is None else self.distribution.tail_mean(1 - level)
            figures += [-self.quantiles([1 - level])[0], -beyond]
        return figures

    def member(self, index: int | slice) -> "Step":
        """Return one forecast of a batch, or a smaller batch."""

        def cut(figure: Any) -> Any:
            return figure[index] if np.ndim(figure) else figure

        distribution = Mixture.of_parts(cast(Mixture, self.distribution).parts[index])
        details = {name: cut(figure) for name, figure in self.details.items()}
        return Step(distribution, cut(self.point), cut(self.p_up), details)

    @staticmethod
    def batched(steps: Sequence["Step"]) -> Iterator[tuple[slice, "Step"]]:
        """Yield the steps with their places, and each run of like mixtures as one batch."""
        first = 0
        for _, group in groupby(steps, key=_likeness):
            run = list(group)
            distribution = Mixture.batch([each.distribution for each in run])
            points, rises = [each.point for each in run], [each.p_up for each in run]
            details = {name: np.array([x.details[name] for x in run]) for name in run[0].details}
            stated = (None if each[0] is None else np.array(each) for each in (points, rises))
            whole = (
                run[0]
                if distribution is None
                else Step(distribution, next(stated), next(stated), details)
            )
            yield slice(first, first := first + len(run)), whole


def _likeness(step: Step) -> object:
    if not isinstance(step.distribution, Mixture):
        return object()
    shape = step.distribution.parts[4].tobytes()
    return shape, step.point is None, step.p_up is None, tuple(step.details)


class Model(Protocol):
    """A method and its settings. Built-in ones are frozen dataclasses, a field a setting.

    These attributes are optional:

    - `uses`: the kinds of `EVIDENCE` that it reads. One that does not say may be given any.
    - `warm_starts_only`: True if `fit` needs no `previous` that has been advanced to its origin.
    - `regimes`: a tuple of its regimes' names, from the safest to the one that raises the alert.
    - `forecasts`: False if it gives regimes alone.
    - `on_features()`: the model that gives its regimes where a history has features.
    - `ages_slowly(history)`: True if, on such bars, an old fit gives as good regimes as a new one.
    - `label(probabilities, history)`: each bar's regime, as a position in `regimes`, from the
      probabilities of the last bars of `history` and with no hindsight. Otherwise the likeliest.
    """

    def fit(
        self, history: History, rng: np.random.Generator, previous: "Fitted | None" = None
    ) -> "Fitted":
        """Fit on `history`. `previous` is this model's last fit, for a warm start.

        It has been advanced to this origin, unless a repair has just rewritten earlier bars.
        """
        ...


class Fitted(Protocol):
    """A model with its parameters set, standing at an origin."""

    def advance(self, history: History) -> None:
        """Move the origin on by one bar: `history` is the last one seen, plus that bar."""
        ...


@runtime_checkable
class Forecasts(Fitted, Protocol):
    def forecast(self, horizon: int, rng: np.random.Generator) -> Sequence[Step]:
        """Return one step for each of the next `horizon` bars, leaving the origin where it is."""
        ...


@runtime_checkable
class GivenOpen(Fitted, Protocol):
    """Is told the next bar's open, and so knows more than the others."""

    def forecast_given_open(
        self, next_open: float, horizon: int, rng: np.random.Generator
    ) -> Sequence[Step]: ...


@runtime_checkable
class Simulates(Fitted, Protocol):
    def simulate(self, horizon: int, paths: int, rng: np.random.Generator) -> Matrix:
        """Return log returns cumulated from the origin, shape (paths, horizon)."""
        ...


@runtime_checkable
class AdvancesBlocks(Fitted, Protocol):
    """Takes in many bars in one call, which a walk prefers. Every model of regimes does."""

    def advance_block(self, history: History, bars: int) -> Matrix | None:
        """Move the origin on by the last `bars` bars of `history`, which may be none.

        A model of regimes returns their probabilities at the old origin and at each of those
        bars, shape (bars + 1, regimes). No row may depend on a later bar.
        """
        ...


@runtime_checkable
class ForecastsBlocks(AdvancesBlocks, Protocol):
    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> Sequence[Step]:
        """Forecast from the origin and from each of the last `bars` bars, which follow it.

        Return a step for each horizon, whose distribution is a batch of `bars + 1` mixtures, and
        leave the origin where it is. No forecast may depend on a later bar, or on `bars`.
        `origins` keeps some of them.
        """
        ...


@runtime_checkable
class GivesRegimes(AdvancesBlocks, Protocol):
    """The fit of a model that has `regimes`.

    It may also have `transitions`, a table of the chance of each move in one bar; `selection`, a
    comparison of sizes; and `remaining_stays`, the mean bars left of each regime, by name.
    """

    def regime_odds(self, horizon: int, rng: np.random.Generator) -> Matrix:
        """Return the chance of each regime at each step ahead, shape (horizon, regimes)."""
        ...

    def smooth_regimes(self, history: History) -> tuple[Matrix, Indices | None]:
        """Return each bar's probabilities in hindsight, and its regime or None for `label`'s."""
        ...


def regimes_of(model: Model) -> tuple[str, ...]:
    """Return the names of a model's regimes, if it has any."""
    # A user's forecaster may have an attribute of this name for ends of its own.
    names = getattr(model, "regimes", ())
    is_names = isinstance(names, tuple) and all(isinstance(each, str) for each in names)
    return names if is_names else ()


def gives_forecasts(model: Model) -> bool:
    """Tell whether a model forecasts prices, as all do that do not say otherwise."""
    return getattr(model, "forecasts", True) is not False
