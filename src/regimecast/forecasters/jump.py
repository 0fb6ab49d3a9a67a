"""The statistical jump model: k-means on features, with a penalty for each change of state.

It is that of Bemporad and others (2018) and Nystrup and others (2020).
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.special import softmax

from regimecast.arguments import check_between, check_count
from regimecast.arrays import Indices, Matrix, Vector
from regimecast.forecasters.regime_chain import RegimeChain, counted_transitions, one_sequence
from regimecast.forecasters.regime_names import MOST_REGIMES, regime_names
from regimecast.forecasters.standardising import LEAST_VALUES, Standardiser
from regimecast.forecasters.state_order import calmest_first
from regimecast.forecasters.training import (
    LONGEST_WINDOW,
    TooLittleDataError,
    after_break,
    training_returns,
)
from regimecast.kernels import passes
from regimecast.kernels.chain import Chain
from regimecast.market.calendar import TRADING_DAYS, bars_spanning
from regimecast.market.history import History
from regimecast.market.regime_features import is_built_in, latest

_USUAL_DAYS = (("downside", 10), ("sortino", 20), ("sortino", 60), ("volatility", 21))
"""The first three are those of Shu, Yu and Mulvey (2024). Alone they part rising markets from
falling ones, which need not differ in risk."""
_DAILY_PENALTY = 15.0
_CLIPPED_AT = 3.0
_MOST_ITERATIONS = 1000


class Clustering(NamedTuple):
    cost: float
    """Half the squared distances from the rows to their centres, plus the penalties."""
    centres: Matrix
    """A row a state, which is NaN for a state that lost all its rows."""
    path: Indices


class JumpProblem:
    """Rows to cluster, with NaN for a missing value, and the price of a change of state.

    The cheapest path is the likeliest one of a chain whose log probabilities are minus the costs.
    """

    def __init__(self, rows: Matrix, penalty: float) -> None:
        present = ~np.isnan(rows)
        self._values = np.where(present, rows, 0)
        self._terms = np.asfortranarray(np.hstack([self._values, present]))
        self._penalty = penalty
        self._unit = max(penalty, 1.0)  # in which no penalty underflows as a probability
        self._shared_cost = np.vdot(self._values, self._values) / 2
        self._solved: dict[bytes, Clustering] = {}
        """Where each path met so far has led, since most starts soon join an earlier one's."""

    def solve(self, centres: Matrix) -> Clustering:
        """Take turns at the cheapest path and at its states' means, until the path stays."""
        found, met = self.assign(centres), list[bytes]()
        for _ in range(_MOST_ITERATIONS):
            key = found.path.astype(np.uint8).tobytes()
            if key in self._solved or key in met[-1:]:
                found = self._solved.get(key, found)
                break
            met.append(key)
            found = self.assign(self.means(found.path, len(centres)))
        self._solved |= dict.fromkeys(met, found)
        return found

    def assign(self, centres: Matrix) -> Clustering:
        """Return the cheapest path through all the rows."""
        table, chain = self._table(centres), self._chain(np.zeros(len(centres)))
        score, path = passes.best_path(chain, table, one_sequence(table))
        return Clustering(self._shared_cost - score * self._unit, centres, path)

    def costs_so_far(self, centres: Matrix, before: Vector) -> Matrix:
        """Return the cost of the cheapest path to each state at each row, less the least of them.

        `before` holds the same for the row before the first.
        """
        table, entry = self._table(centres), np.minimum(before, self._penalty)
        scores = passes.best_scores(self._chain(entry), table, one_sequence(table))
        costs: Matrix = (scores.max(axis=1, keepdims=True) - scores) * self._unit
        return costs

    def means(self, path: Indices, states: int) -> Matrix:
        """Return each state's mean row, with 0 for a feature that is missing all through it."""
        members = np.equal.outer(np.arange(states), path)
        sums, counts = (members.astype(float) @ self._terms).reshape(states, 2, -1).swapaxes(0, 1)
        return np.where(members.any(axis=1, keepdims=True), sums / np.maximum(counts, 1), np.nan)

    def _table(self, centres: Matrix) -> Matrix:
        """Return minus the cost of each row in each state, without the part that all share."""
        table: Matrix = (np.hstack([centres, -(centres**2) / 2]) / self._unit) @ self._terms.T
        table[np.isnan(centres[:, 0])] = -np.inf
        return table

    def _chain(self, entry_costs: Vector) -> Chain:
        penalties = self._penalty * (1 - np.eye(len(entry_costs)))
        return Chain(np.exp(-entry_costs / self._unit), np.exp(-penalties / self._unit))


@dataclass
class FittedJump(RegimeChain):
    """The transitions are counted on the training path, and serve only for the odds ahead."""

    standardiser: Standardiser
    centres: Matrix
    penalty: float
    costs: Vector
    """Of the cheapest path to each state at the origin, less the least of them."""

    def advance_block(self, history: History, bars: int) -> Matrix:
        return self.take_in(self._problem(history, bars) if bars else None)

    def take_in(self, problem: JumpProblem | None) -> Matrix:
        """Advance over a problem's rows, and return the probabilities from the old origin."""
        costs = self.costs[None]
        if problem:
            costs = np.vstack([costs, problem.costs_so_far(self.centres, self.costs)])
        probabilities = softmax(-costs, axis=1)
        self.costs, self.probabilities = costs[-1].copy(), probabilities[-1].copy()
        return probabilities

    def smooth_regimes(self, history: History) -> tuple[Matrix, Indices]:
        path = self._problem(history, len(history)).assign(self.centres).path
        return np.eye(len(self.names))[path], path

    def _problem(
        self, history: History, bars: int, ready: Mapping[str, Vector] | None = None
    ) -> JumpProblem:
        """`ready` holds features of these bars that need not be worked out again."""
        ready = ready or {}
        lacking = [name for name in self.standardiser.names if name not in ready]
        features = {**ready, **_features(history, bars, lacking)}
        return JumpProblem(self.standardiser.rows(features), self.penalty)


@dataclass(frozen=True)
class Jump:
    """Cluster the market's features, or else its volatility, downside and Sortino ratios.

    Parameters
    ----------
    states
        The number of regimes.
    penalty
        The cost of a change of state, where a bar costs half its squared distance from its
        state's centre, in standard deviations. By default it is 15, and less in proportion for
        weekly or monthly bars.
    starts
        How many first guesses at the centres a fit tries.
    window
        The most bars that a fit reads.

    Examples
    --------
    >>> Jump(states=3, penalty=50).regimes
    ('calm', 'normal', 'stress')
    """

    states: int = 2
    penalty: float | None = None
    starts: int = 10
    window: int = 10_000

    uses: ClassVar[frozenset[str]] = frozenset({"features"})
    forecasts: ClassVar[bool] = False
    warm_starts_only: ClassVar[bool] = True

    def __post_init__(self) -> None:
        check_count("states", self.states, least=2, most=MOST_REGIMES)
        if self.penalty is not None:
            check_between("penalty", self.penalty, 0, 1_000_000)
        check_count("starts", self.starts, most=1000)
        check_count("window", self.window, 2 * LEAST_VALUES, LONGEST_WINDOW)

    @property
    def regimes(self) -> tuple[str, ...]:
        return regime_names(self.states)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedJump:
        returns = training_returns("the jump model", history, self.window)
        usual = [f"{name}-{bars_spanning(days, history.dates)}" for name, days in _USUAL_DAYS]
        features = _features(history, len(returns), usual)
        standardiser, penalty = Standardiser.fit(features, _CLIPPED_AT), self.penalty
        if penalty is None:
            penalty = _DAILY_PENALTY * bars_spanning(TRADING_DAYS, history.dates) / TRADING_DAYS
        earlier = None
        if isinstance(previous, FittedJump):
            problem = previous._problem(history, len(returns), features)
            earlier = problem.assign(previous.centres).path
        rows = standardiser.rows(features)
        found = self._cluster(rows, penalty, earlier, rng)
        one_hot = np.eye(self.states)
        if history.features:
            before = None if earlier is None else one_hot[earlier]
            order = calmest_first(one_hot[found.path], returns, before)
        else:  # the last feature is the volatility itself
            order = found.centres[:, -1].argsort(kind="stable")
        path = order.argsort()[found.path]
        fitted = FittedJump(
            self.regimes,
            counted_transitions(path, self.states),
            one_hot[path[-1]],
            standardiser,
            found.centres[order],
            penalty,
            np.zeros(self.states),
        )
        fitted.take_in(JumpProblem(rows, penalty))
        return fitted

    def _cluster(
        self, rows: Matrix, penalty: float, earlier: Indices | None, rng: np.random.Generator
    ) -> Clustering:
        """Return the cheapest clustering that uses every state, at a lower penalty if need be.

        A quiet window would be left as one state, and no centre would be ready for a shock.
        """
        starts = [*_spread_rows(rows, self.states, self.starts, rng)]
        if earlier is not None:
            starts.append(JumpProblem(rows, 0).means(earlier, self.states))
        for share in (1, 1 / 4, 1 / 16, 0):
            found = map(JumpProblem(rows, share * penalty).solve, starts)
            if full := [each for each in found if np.isfinite(each.centres).all()]:
                return min(full, key=lambda each: each.cost)
        raise TooLittleDataError(f"the features take too few values for {self.states} regimes")


def _features(history: History, bars: int, usual: Iterable[str]) -> Mapping[str, Vector]:
    if history.features:
        return history.tail(bars).features
    returns = np.where(after_break(history), np.nan, history.returns)
    return {name: latest(name, returns, bars) for name in usual if is_built_in(name)}


def _spread_rows(
    rows: Matrix, states: int, starts: int, rng: np.random.Generator
) -> Iterator[Matrix]:
    """Draw first centres by k-means++."""
    points = np.nan_to_num(rows[~np.isnan(rows).all(axis=1)])
    for _ in range(starts):
        chosen, distances = [rng.integers(len(points))], np.full(len(points), np.inf)
        while len(chosen) < states:
            gaps = points - points[chosen[-1]]
            distances = np.minimum(distances, np.einsum("ij,ij->i", gaps, gaps))
            totals = distances.cumsum()
            chosen.append(np.searchsorted(totals, rng.random() * totals[-1]))
        yield points[chosen]
