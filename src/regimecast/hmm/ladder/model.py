"""A ladder with all its parameters set."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arguments import check_count
from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.documents import from_plain, to_plain
from regimecast.errors import RegimecastError
from regimecast.hmm.checks import spread_over
from regimecast.hmm.ladder import version_1
from regimecast.hmm.ladder.bars import BarSignals, checked_bars, checked_signals
from regimecast.hmm.ladder.dynamics import Dynamics, HiddenDynamics
from regimecast.hmm.ladder.filtered import Filtered, LadderState, next_return
from regimecast.hmm.ladder.future import Future
from regimecast.hmm.ladder.observed import ObservedDynamics
from regimecast.hmm.ladder.parameters import OWN_TERMS, Layout, Term, layout_of
from regimecast.hmm.ladder.ranges import RangeLaw
from regimecast.hmm.ladder.simulation import Paths, Simulator
from regimecast.hmm.memory import require_memory
from regimecast.kernels.ladder_paths import TOTAL
from regimecast.kernels.ladder_signals import DRIFT, MEMORY, ONE, SIGNALS, VOLATILITY
from regimecast.kernels.ladder_states import MEAN, SCALE, SHOCK

Signals = Mapping[str, ArrayLike] | None


@dataclass(frozen=True, eq=False)
class LadderHMM:
    """A fitted ladder, as plain data.

    Returns are log returns, and ranges the log true ranges beside them. `signals` holds each
    outside term's values, one a bar. NaN is missing, and a missing signal counts as zero.

    Attributes
    ----------
    parameters
        In the order of `layout.names`.
    unit
        The usual volatility, from which the slow average starts.
    terms
        The terms of the mean, the scale and the transition.
    hidden
        False makes the state a function of the bars, and the model an EGARCH.
    range_law
        How a simulated bar's range is drawn.
    covariance
        That of the parameters along `posterior_axes`, as the search saw it. It speeds up a refit.
    long_run_level
        The log of the slow volatility, over `unit`, to which paths revert.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.hmm.ladder import fit_ladder
    >>> rng = np.random.default_rng(0)
    >>> returns = rng.normal(0, 0.01, 1000)
    >>> model = fit_ladder(returns)
    >>> day, month = model.forecast(model.filter(returns).state(), [1, 21], 1000, rng)
    >>> bool(4 < month.quantile(0.05) / day.quantile(0.05) < 5.5)
    True
    """

    parameters: Vector
    unit: float
    terms: tuple[Term, ...] = OWN_TERMS
    hidden: bool = True
    range_law: RangeLaw = field(default_factory=RangeLaw)
    covariance: Matrix | None = None
    long_run_level: float = 0.0

    def __post_init__(self) -> None:
        if self.parameters.shape != self.layout.prior_means.shape or not 0 < self.unit < math.inf:
            raise RegimecastError("a ladder needs a value for each parameter, and a positive unit")

    @cached_property
    def layout(self) -> Layout:
        return layout_of(self.terms)

    @property
    def named_parameters(self) -> dict[str, float]:
        return dict(zip(self.layout.names, self.parameters.tolist(), strict=True))

    @cached_property
    def coefficients(self) -> Matrix:
        return self.layout.unpack(self.parameters)[0]

    @cached_property
    def dynamics(self) -> Dynamics:
        kind = HiddenDynamics if self.hidden else ObservedDynamics
        return kind(*self.layout.unpack(self.parameters)[1:])

    @property
    def start(self) -> LadderState:
        """The state before any bar."""
        memory = np.zeros(MEMORY)
        memory[[ONE, DRIFT]] = 1.0
        return LadderState(self.dynamics.start, memory)

    def filter(
        self,
        returns: ArrayLike,
        ranges: ArrayLike | None = None,
        state: LadderState | None = None,
        signals: Signals = None,
    ) -> Filtered:
        """Filter a block of bars. A signal may have one more value, for the bar after the last."""
        state = state or self.start
        bars = self._read(returns, ranges, state, signals)
        table, log_scales = bars.predictors(self.coefficients)
        forward = self.dynamics.run(table, bars.seen, state.predicted)
        memory, outside = bars.signals[:MEMORY], bars.signals[SIGNALS:]
        means, own = self._mean_and_log_scale(memory)
        effects, log_unit = self.coefficients[SCALE, SIGNALS:], math.log(self.unit)
        # The state saw a break at less than its size, but a forecast is scored on all of it.
        log_densities = forward.log_densities.copy()
        if len(breaks := np.flatnonzero(beyond := bars.returns - bars.capped)):
            whole = table.take(breaks, axis=1)
            whole[SHOCK] += beyond[breaks] * np.exp(memory[VOLATILITY, breaks] - log_scales[breaks])
            log_densities[breaks] = self.dynamics.log_densities(whole, forward.predicted[breaks])
        return Filtered(
            log_densities=log_densities - (log_scales + log_unit) * bars.seen,
            means=means,
            log_scales=own + effects @ outside,
            own_log_scales=own,
            lasting_log_scales=own + (effects * self.layout.lasting) @ outside,
            memory=memory.T,
            forward=forward,
            dynamics=self.dynamics,
        )

    def advance(
        self,
        returns: ArrayLike,
        ranges: ArrayLike | None = None,
        state: LadderState | None = None,
        signals: Signals = None,
    ) -> tuple[Vector, LadderState]:
        """Return log p(return | earlier bars), zero if it is missing or zero, and the new state."""
        filtered = self.filter(returns, ranges, state, signals)
        return filtered.log_densities, filtered.state()

    def score(
        self, returns: ArrayLike, ranges: ArrayLike | None = None, signals: Signals = None
    ) -> float:
        """Return the log-likelihood of the returns that are not zero."""
        return float(self.filter(returns, ranges, None, signals).log_densities.sum())

    def filter_proba(
        self, returns: ArrayLike, ranges: ArrayLike | None = None, signals: Signals = None
    ) -> Matrix:
        """Return P(state at t | bars up to t), shape (bars, states), lowest state first."""
        return self.filter(returns, ranges, None, signals).forward.filtered

    def predict_proba(
        self, returns: ArrayLike, ranges: ArrayLike | None = None, signals: Signals = None
    ) -> Matrix:
        """Return P(state at t | all bars), shape (bars, states). This uses hindsight."""
        return self.filter(returns, ranges, None, signals).smoothed()[:-1]

    def decode(
        self, returns: ArrayLike, ranges: ArrayLike | None = None, signals: Signals = None
    ) -> tuple[float, Indices]:
        """Return log p(returns, states) for the likeliest states, and those, in hindsight."""
        bars = self._read(returns, ranges, self.start, signals)
        table, log_scales = bars.predictors(self.coefficients)
        log_density, states = self.dynamics.best_path(table, bars.seen)
        return log_density - float((log_scales + math.log(self.unit)) @ bars.seen), states

    def distribution(
        self, state: LadderState, factor: float = 1.0, signals: Mapping[str, float] | None = None
    ) -> Mixture:
        """Return the exact distribution of the next return, times `factor`."""
        future = Future(factor, signals or {})
        return self._next_return(state, *future.tables(self.layout.outside, (1,)))

    def forecast(
        self,
        state: LadderState,
        horizons: Sequence[int],
        paths: int,
        rng: np.random.Generator,
        future: Future | None = None,
    ) -> list[Mixture]:
        """Return the distribution of the return to each horizon, or a batch for a stack of states.

        The first step is exact. Later ones are read from weighted paths.
        """
        for horizon in horizons:
            check_count("horizon", horizon)
        origins, steps = state.memory.shape[:-1], max(horizons)
        sizes, signals = (future or Future()).tables(self.layout.outside, (*origins, steps))
        found = {1: self._next_return(state, sizes, signals)} if 1 in horizons else {}
        if later := set(horizons) - {1}:
            totals = self._simulator.totals(state, sizes, signals, later, paths, rng)
            for horizon, total, excess in totals:
                total.parts[..., 1, :] -= excess[..., None]
                found[horizon] = Mixture.of_parts(total.parts)
        return [found[horizon] for horizon in horizons]

    def simulate(
        self,
        state: LadderState,
        horizon: int,
        paths: int,
        rng: np.random.Generator,
        future: Future | None = None,
    ) -> Matrix:
        """Return each step's own return, not their running sum, with shape (paths, horizon)."""
        steps = self._independent(state, horizon, paths, rng, future or Future())
        return np.diff([step[:, TOTAL].copy() for step in steps], axis=0, prepend=0.0).T

    def draw_paths(
        self,
        state: LadderState,
        horizon: int,
        paths: int,
        rng: np.random.Generator,
        future: Future | None = None,
        bars: int = 21,
    ) -> Paths:
        """Return the running sums of `simulate`, with the highs, lows and volatility on the way.

        The volatility at each step is that expected over the next `bars`.
        """
        steps = self._independent(state, horizon, paths, rng, future := future or Future())
        signals = future.tables(self.layout.outside, (horizon,))[1]
        lasting = (self.coefficients[SCALE, SIGNALS:] * self.layout.lasting) @ signals
        return self._simulator.described(steps, np.append(lasting[1:], lasting[-1]), bars, rng)

    def to_document(self, state: LadderState) -> dict[str, Any]:
        """Return the model and a state as plain data for JSON."""
        return {"model": to_plain(self), "state": to_plain(state)}

    @classmethod
    def from_document(
        cls, document: Mapping[str, Any], hidden: bool = True
    ) -> tuple[Self, LadderState]:
        """Undo `to_document`, or read format version 1, which kept `hidden` elsewhere."""
        if "belief" not in document:
            return from_plain(document["model"], cls), from_plain(document["state"], LadderState)
        parameters, law, memory = version_1.read(document)
        model = cls(parameters, float(document["unit"]), version_1.TERMS, hidden, law)
        predicted = spread_over(document["belief"], model.start.predicted.shape, "belief")
        return model, LadderState(predicted, memory)

    @cached_property
    def _simulator(self) -> Simulator:
        rest = self.range_law, self.long_run_level, self.unit
        return Simulator(self.coefficients, self.dynamics, *rest)

    def _independent(
        self, state: LadderState, horizon: int, paths: int, rng: np.random.Generator, future: Future
    ) -> Iterator[Matrix]:
        check_count("horizon", horizon)
        check_count("paths", paths)
        require_memory(paths * (12 * horizon + 60), f"drawing {paths:,} paths of {horizon:,} steps")
        tables = future.tables(self.layout.outside, (horizon,))
        return self._simulator.independent(state, *tables, paths, rng)

    def _mean_and_log_scale(self, memory: Floats) -> tuple[Floats, Floats]:
        """Return those of the next bar, at state zero and with no outside term."""
        mean, log_scale = self.coefficients[[MEAN, SCALE], :MEMORY] @ memory
        volatility = memory[VOLATILITY] + math.log(self.unit)
        return mean * np.exp(volatility), log_scale + volatility

    def _next_return(self, state: LadderState, sizes: Floats, signals: Floats) -> Mixture:
        means, own = self._mean_and_log_scale(state.memory.T)
        log_scales = own + self.coefficients[SCALE, SIGNALS:] @ signals[..., 0]
        return next_return(self.dynamics, state, means, log_scales, sizes[..., 0])

    def _read(
        self, returns: ArrayLike, ranges: ArrayLike | None, state: LadderState, signals: Signals
    ) -> BarSignals:
        changes, spans = checked_bars(returns, ranges) / self.unit
        outside = checked_signals(self.layout.outside, signals or {}, len(changes))
        return BarSignals.read(changes, spans, state.memory, outside)
