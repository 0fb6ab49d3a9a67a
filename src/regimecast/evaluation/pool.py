"""A linear pool of forecasters, weighted by how well each has forecast before."""

from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, cast

import numpy as np
from scipy.special import softmax

from regimecast.arguments import check_count
from regimecast.arrays import Matrix, Vector
from regimecast.distributions.pooled import Pooled
from regimecast.distributions.protocol import Distribution
from regimecast.errors import RegimecastError
from regimecast.evaluation.schedule import Schedule
from regimecast.evaluation.walk import walk
from regimecast.forecasters.asking import is_given_open
from regimecast.forecasters.names import evidence_used, make_forecasters
from regimecast.forecasters.protocol import (
    EVERY,
    Forecasts,
    ForecastsBlocks,
    Model,
    Simulates,
    Step,
)
from regimecast.market.history import History

_PRIOR_BARS = 2.0
"""Each member starts with the credit for this many bars, so that none drops out for good."""
_FEWEST_FOR_TRIAL = 500
_MOST_ROUNDS = 2000


@dataclass
class FittedPool:
    members: Mapping[str, Forecasts]
    scores: deque[list[float]]
    """The members' log densities of past returns, each forecast before it was known."""
    rng: np.random.Generator

    def __post_init__(self) -> None:
        self.weights = best_weights(np.reshape(self.scores, (-1, len(self.members))))
        self._next = self._distributions(1, self.rng)[0]

    def advance(self, history: History) -> None:
        self._score(self._next, history.returns[-1:])
        for member in self.members.values():
            member.advance(history)
        self._next = self._distributions(1, self.rng)[0]

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        steps = [self._next] if horizon == 1 else self._distributions(horizon, rng)
        return list(map(self._pooled, steps))

    def simulate(self, horizon: int, paths: int, rng: np.random.Generator) -> Matrix:
        blocks = []
        counts = rng.multinomial(paths, self.weights).tolist()
        for (name, member), count in zip(self.members.items(), counts, strict=True):
            if not isinstance(member, Simulates):
                raise RegimecastError(f"{name}, a member of the pool, cannot simulate paths")
            if count:
                blocks.append(member.simulate(horizon, count, rng))
        return rng.permutation(np.concatenate(blocks))

    def _pooled(self, members: Sequence[Distribution]) -> Step:
        named = zip(self.members, self.weights.tolist(), strict=True)
        details = {f"weight_{name}": weight for name, weight in named}
        return Step(Pooled(self.weights, members), details=details)

    def _score(self, members: Sequence[Distribution], outcomes: Vector) -> None:
        self.scores.extend(_on_moves([each.log_density(outcomes) for each in members], outcomes))

    def _distributions(
        self, horizon: int, rng: np.random.Generator
    ) -> list[Sequence[Distribution]]:
        """Return the members' distributions for each step."""
        columns = []
        for name, member in self.members.items():
            if is_given_open(member):
                raise RegimecastError(f"{name} is given the open, so it cannot join a pool")
            columns.append([_distribution(name, step) for step in member.forecast(horizon, rng)])
        return list(zip(*columns, strict=True))


class _FittedBlockPool(FittedPool):
    """A pool whose members all forecast blocks."""

    def advance_block(self, history: History, bars: int) -> None:
        if bars:
            before = history.head(len(history) - 1)
            (members,) = self._batches(before, bars - 1, [1], self.rng, EVERY)
            self._score(members, history.returns[-bars:])
            for member in self.members.values():
                cast(ForecastsBlocks, member).advance_block(history, bars)
            self._next = self._distributions(1, self.rng)[0]

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        return list(map(self._pooled, self._batches(history, bars, horizons, rng, origins)))

    def _batches(self, *block: Any) -> list[Sequence[Distribution]]:
        """Return the members' distributions for each horizon."""
        columns = [
            [_distribution(name, step) for step in cast(Any, member).forecast_block(*block)]
            for name, member in self.members.items()
        ]
        return list(zip(*columns, strict=True))


@dataclass(frozen=True)
class Pool:
    """Mixes any models that give distributions. The weights are set anew at each fit."""

    members: tuple[str | Model, ...] = ("ladder", "gjr-garch", "student-hmm")
    memory: int = 1000
    """The most past scores that the weights rest on."""
    trial: int = 250
    """A first fit has no past scores, so it earns some by forecasting this many last bars."""

    def __post_init__(self) -> None:
        check_count("memory", self.memory, 1)
        check_count("trial", self.trial, 0)
        make_forecasters(self.members)

    @property
    def uses(self) -> frozenset[str]:
        return evidence_used(make_forecasters(self.members).values())

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedPool:
        last = previous if isinstance(previous, FittedPool) else None
        # The trial comes first, as a user's member may keep its fit in itself.
        scores = last.scores if last else self._try_out(history, rng)
        members = {
            name: cast(Forecasts, member.fit(history, rng, last.members[name] if last else None))
            for name, member in make_forecasters(self.members).items()
        }
        has_blocks = all(hasattr(each, "forecast_block") for each in members.values())
        return (_FittedBlockPool if has_blocks else FittedPool)(
            members, deque(scores, self.memory), rng
        )

    def _try_out(self, history: History, rng: np.random.Generator) -> list[list[float]]:
        """Score the last bars with members that were fitted without them."""
        if (trial := min(self.trial, len(history) - _FEWEST_FOR_TRIAL)) <= 0:
            return []
        schedule = Schedule(len(history), trial, refit=trial, seed=int(rng.integers(2**31)))
        columns = []
        for name, member in make_forecasters(self.members).items():
            scores = []
            for stretch in walk(_Past(history), member, schedule, f"Trial of {name}"):
                if stretch.failure is not None:
                    raise stretch.failure
                outcomes = history.returns[stretch.origins.start + 1 : stretch.origins.stop + 1]
                scores.append(_distribution(name, stretch.steps[1]).log_density(outcomes))
            columns.append(np.concatenate(scores))
        return _on_moves(columns, history.returns[-trial:])


def _on_moves(scores: Sequence[Vector], outcomes: Vector) -> list[list[float]]:
    """Return a row a bar that moved. A peak on an unchanged close would win without skill."""
    return list(map(list, np.transpose(scores)[np.abs(outcomes) > 0]))


def _distribution(name: str, step: Step) -> Distribution:
    if step.distribution is None:
        raise RegimecastError(f"{name} gives no distribution, so it cannot join a pool")
    return step.distribution


class _Past(NamedTuple):
    """A history as a timeline. All of it is past, so its repairs are no look-ahead."""

    history: History
    revisions: tuple[int, ...] = ()

    def as_of(self, origin: int) -> History:
        return self.history.head(origin + 1)


def best_weights(scores: Matrix) -> Vector:
    """Return, by EM, the weights under which log densities (bars, members) are most probable."""
    likelihoods = softmax(scores, axis=1)
    weights = np.full(scores.shape[1], 1 / scores.shape[1])
    for _ in range(_MOST_ROUNDS):
        credit = weights * ((1 / (likelihoods @ weights)) @ likelihoods) + _PRIOR_BARS
        before, weights = weights, credit / credit.sum()
        if np.abs(weights - before).max() < 1e-6:
            break
    return weights
