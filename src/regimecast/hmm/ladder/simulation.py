"""Paths of a ladder: independent ones, and weighted ones that pin down a distribution's tails."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from regimecast.arguments import check_count
from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.simulated import Simulated, part_ends
from regimecast.hmm.ladder.drift import excess_drift
from regimecast.hmm.ladder.dynamics import Dynamics
from regimecast.hmm.ladder.filtered import LadderState, expected_log_volatility
from regimecast.hmm.ladder.noise import SHOCK_LEVELS, even_noise, independent_noise
from regimecast.hmm.ladder.ranges import RangeLaw
from regimecast.hmm.ladder.unchanged import unchanged_chance
from regimecast.hmm.memory import require_memory
from regimecast.kernels.ladder_paths import (
    COLUMNS,
    PHASE,
    STATE,
    SUMMARIES,
    TOTAL,
    TRUE_RANGE,
    VARIANCE,
    WEIGHT,
    WORK,
    advance_paths,
    resample,
)
from regimecast.kernels.ladder_signals import EXCESS, ONE, RANGED_SHARE, SIGNALS, VOLATILITY
from regimecast.kernels.ladder_states import INTERCEPT, MEAN, SCALE

_LEVEL_PULL = 0.008
"""The share of its way to the long-run level that a path's slow volatility goes on each bar."""
_LEVEL_REACH = 1.2
"""How far its log may rise above both that level and the origin's volatility."""
_LONGEST_FALL = 2.0
"""That level is at most this far below the origin's volatility: a broken peg does not mend."""
_PATHS_AT_ONCE = 12_000
"""So many fit in a processor's cache."""
_SHIFTS = 4096
"""Each step takes its rows of even noise from one of this many starts."""
_PILOT_PATHS, _PILOT_HORIZONS = 2000, 8


class Paths(NamedTuple):
    """Independent paths, each table of shape (paths, horizon).

    Attributes
    ----------
    closes, highs, lows
        Log returns from the origin's close.
    expected_log_volatility
        As `Filtered.expected_log_volatility` has it at that step's close, in the path's state.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.hmm.ladder import fit_ladder
    >>> returns = np.random.default_rng(0).normal(0, 0.01, 200)
    >>> model = fit_ladder(returns)
    >>> paths = model.draw_paths(model.filter(returns).state(), 5, 100, np.random.default_rng(1))
    >>> paths.closes.shape, bool((paths.lows <= paths.closes).all())
    ((100, 5), True)
    """

    closes: Matrix
    highs: Matrix
    lows: Matrix
    expected_log_volatility: Matrix


@dataclass(frozen=True)
class Simulator:
    """A model's parts that paths need. `sizes` and `signals` are those of `Future.tables`."""

    coefficients: Matrix
    dynamics: Dynamics
    range_law: RangeLaw
    long_run_level: float
    unit: float

    def totals(
        self,
        state: LadderState,
        sizes: Floats,
        signals: Floats,
        horizons: set[int],
        count: int,
        rng: np.random.Generator,
    ) -> Iterator[tuple[int, Mixture, Floats]]:
        """Yield each horizon, the distribution of weighted paths there, and its excess drift."""
        check_count("paths", count, 2)
        require_memory(count * (3 * COLUMNS + 30), f"drawing {count:,} paths")
        ends: dict[int, list[Floats]] = {horizon: [] for horizon in sorted(horizons)}
        steps = self._weighted(self._first(state), self._given(state, sizes, signals), count, rng)
        for horizon, paths in steps:
            if horizon in ends:
                ends[horizon].append(part_ends(paths[..., TOTAL], paths[..., WEIGHT]))
        is_stack = state.memory.ndim > 1
        for horizon, blocks in ends.items():
            total = Simulated.of_ends(np.vstack(blocks) if is_stack else blocks[0][0], count)
            yield horizon, total, excess_drift(total, horizon, self.coefficients[MEAN])

    def independent(
        self,
        state: LadderState,
        sizes: Floats,
        signals: Floats,
        count: int,
        rng: np.random.Generator,
    ) -> Iterator[Matrix]:
        """Yield paths of equal weight from one origin, after each step."""
        given, paths = self._given(state, sizes, signals), self._first(state)
        weights = paths[0, :, WEIGHT]
        paths = np.take(paths, rng.choice(len(weights), count, p=weights / weights.sum()), axis=1)
        paths[..., PHASE], ancestors = rng.random(count), np.arange(count)[None]
        for step, drop in zip(given, self._drops(state, sizes, signals), strict=True):
            self._advance(paths, ancestors, independent_noise(count, rng), step, paths)
            paths[..., TOTAL] -= drop
            paths[..., WEIGHT] = 1.0
            yield paths[0]

    def described(
        self, steps: Iterator[Matrix], lasting: Vector, bars: int, rng: np.random.Generator
    ) -> Paths:
        """Return `independent` paths with their highs and lows. `lasting` adds to log scales."""
        slopes, columns = self.coefficients[SCALE], []
        for paths, added in zip(steps, lasting + np.log(self.unit), strict=True):
            memory = paths[:, SUMMARIES:]
            log_scales = memory @ slopes[:ONE] + slopes[ONE] + memory[:, VOLATILITY] + added
            expected = expected_log_volatility(log_scales, memory[:, EXCESS], paths[:, STATE], bars)
            columns.append([paths[:, TOTAL].copy(), paths[:, TRUE_RANGE].copy(), expected])
        closes, ranges, expected = np.transpose(columns, (1, 2, 0))
        changes = np.diff(closes, prepend=0.0)
        beyond = np.maximum(ranges - np.abs(changes), 0)
        above = beyond * rng.random(beyond.shape)
        highs = closes - np.minimum(changes, 0) + above
        return Paths(closes, highs, closes - np.maximum(changes, 0) - (beyond - above), expected)

    def _drops(self, state: LadderState, sizes: Floats, signals: Floats) -> Vector:
        """Return each step's share of the excess drift, from a run of weighted paths."""
        steps, rng = sizes.shape[-1], np.random.default_rng(0)
        marks = set(np.geomspace(1, steps, _PILOT_HORIZONS).round().astype(int).tolist()) - {1}
        pilot = self.totals(state, sizes, signals, marks, _PILOT_PATHS, rng) if marks else ()
        excess = {1: 0.0} | {horizon: float(each) for horizon, _, each in pilot}
        return np.diff(np.interp(np.arange(steps + 1), list(excess), list(excess.values())))

    def _weighted(
        self, first: Floats, given: Floats, count: int, rng: np.random.Generator
    ) -> Iterator[tuple[int, Floats]]:
        """Yield each horizon and the paths there, for a few origins at a time.

        Every origin meets the same noise, so its result does not depend on the others.
        """
        pool = even_noise(count + _SHIFTS, rng)
        phases = (rng.random() + np.sqrt(13) * np.arange(count)) % 1
        draws = rng.random((len(given), 2))
        order = np.empty((3, max(count, first.shape[1]) + 1), dtype=np.int64)
        at_once = max(_PATHS_AT_ONCE // count, 1)
        for start in range(0, len(first), at_once):
            source = first[start : start + at_once]
            buffers = np.empty((2, len(source), count, COLUMNS))
            ancestors = np.empty((len(source), count), dtype=np.int64)
            for step, (offset, shift) in enumerate(draws):
                resample(source, offset, ancestors, order)
                if step == 0:
                    source = source[np.arange(len(source))[:, None], ancestors]
                    source[..., PHASE], ancestors[:] = phases, np.arange(count)
                paths, noise = buffers[step % 2], pool[int(shift * _SHIFTS) :]
                self._advance(source, ancestors, noise, given[step, start : start + at_once], paths)
                yield step + 1, paths
                source = paths

    def _first(self, state: LadderState) -> Floats:
        """Return a path for each state of each origin, with its probability as its weight."""
        weights, states = self.dynamics.parts(np.atleast_2d(state.predicted))
        paths = np.zeros((*weights.shape, COLUMNS))
        paths[..., SUMMARIES:] = state.memory[..., None, :ONE]
        paths[..., STATE], paths[..., WEIGHT] = states, weights
        paths[..., VARIANCE] = np.exp(2 * (paths[..., SUMMARIES + VOLATILITY] + states))
        return paths

    def _given(self, state: LadderState, sizes: Floats, signals: Floats) -> Floats:
        """Return the kernel's `given` for each step."""
        memory = np.atleast_2d(state.memory).T[..., None]
        factors, chances, wide_factors = sizes
        effects = np.tensordot(self.coefficients[[SCALE, INTERCEPT], SIGNALS:], signals, 1)
        reached, unchanged = chances.cumsum(axis=-1), unchanged_chance(memory)
        before = np.insert(reached[..., :-1], 0, 0.0, axis=-1)
        ranged = unchanged + (1 - unchanged) * memory[RANGED_SHARE]
        long_run = np.maximum(memory[VOLATILITY] - _LONGEST_FALL, self.long_run_level)
        levels = long_run, np.maximum(memory[VOLATILITY], long_run) + _LEVEL_REACH
        by_step = factors * self.unit, before, reached, wide_factors, *effects
        return np.array(np.broadcast_arrays(*by_step, unchanged, ranged, *levels)).T.copy()

    @cached_property
    def _tables(self) -> tuple[Matrix, Vector, Vector, Matrix, Matrix]:
        constants = np.array([*self.range_law, _LEVEL_PULL, self.unit**2])
        grid, totals = self.dynamics.emission.states, self.dynamics.noise_matrix.cumsum(axis=1)
        quantiles = self.dynamics.emission.quantiles(SHOCK_LEVELS)
        return self.coefficients, constants, grid, quantiles, totals

    def _advance(
        self, source: Floats, ancestors: Indices, noise: Matrix, given: Matrix, paths: Floats
    ) -> None:
        advance_paths(source, ancestors, noise, given, *self._tables, paths, np.zeros(WORK))
