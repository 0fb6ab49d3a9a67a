"""The direction of the next close, from an HMM reduced by rules (Sassi and others, 2021)."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd

from regimecast.arguments import check_between, check_count
from regimecast.arrays import Matrix, Vector
from regimecast.constraints import ConstrainedHMM, Rule, Rules, read_rules
from regimecast.constraints.model import Known
from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.forecasters.protocol import Fitted, Step
from regimecast.hmm import GMMHMM
from regimecast.kernels.chain import Chain
from regimecast.kernels.sampling import draw_paths
from regimecast.market.history import History
from regimecast.papers.buckets import NAMES, PRICE_RULES, TEXT_RULES, buckets, start_by_kmeans
from regimecast.papers.features import bar_features, select_features

_LEAST_CHANGES = 50
_MOST_ITERATIONS, _TOLERANCE = 500, 0.05
_LEAST_VARIANCE = 1e-3
# Each state's moves start from this many days that follow the overall shares of the buckets.
_PRIOR_DAYS = 8
_PATHS = 4_000


@dataclass(frozen=True)
class _Pipeline:
    parts: int = 1
    """Normal distributions in each state's mixture. The paper has 10."""
    features: int = 7
    """The most that the correlation filter keeps."""
    redundant: float = 0.9
    """The correlation between two features at which it keeps only one."""
    levels: bool = False
    """Use prices and volumes as they are, as the paper does."""
    iterations: int | None = None
    """Baum-Welch iterations a day. By default it runs until it converges."""
    window: int = 1000

    uses: ClassVar[frozenset[str]] = frozenset({"companions"})

    def __post_init__(self) -> None:
        check_count("parts", self.parts, 1, 20)
        check_count("features", self.features, least=1)
        check_between("redundant", self.redundant, 0, 0.999)
        check_count("window", self.window, least=2 * _LEAST_CHANGES)
        if self.iterations is not None:
            check_count("iterations", self.iterations, 1, 100_000)

    def rules_for(self, history: History) -> tuple[Rule, ...]:
        return ()

    def fit(
        self, history: History, rng: np.random.Generator, previous: Fitted | None = None
    ) -> "DailyFit":
        """Choose the features. Unless they are those of `previous`, start afresh by k-means."""
        table, returns = pd.DataFrame(self.columns(history)), history.returns[-self.window :]
        if np.count_nonzero(np.nan_to_num(returns)) < _LEAST_CHANGES:
            raise RegimecastError(
                f"the model needs {_LEAST_CHANGES} bars on which the close changed"
            )
        target = "close" if self.levels else "variation"
        chosen = select_features(table, target, self.features, self.redundant)
        if isinstance(previous, DailyFit) and previous.can_go_on(chosen, history):
            previous.advance(history)
            return previous
        estimator = self._estimator(returns)
        start_by_kmeans(estimator, table[chosen].to_numpy(), returns, rng)
        model = ConstrainedHMM(estimator, self.rules_for(history), NAMES, warm_start=True)
        return DailyFit(self, chosen, model, history)

    def columns(self, history: History) -> dict[str, Vector]:
        """Return every feature on the bars of the window."""
        return bar_features(history.tail(self.window), self.levels)

    def _estimator(self, returns: Vector) -> GMMHMM:
        shares = (buckets(returns[~np.isnan(returns)])[:, None] == range(len(NAMES))).mean(axis=0)
        return GMMHMM(
            len(NAMES),
            self.parts,
            min_covar=_LEAST_VARIANCE,
            transmat_prior=1 + _PRIOR_DAYS * shares,
            n_iter=self.iterations or _MOST_ITERATIONS,
            tol=-np.inf if self.iterations else _TOLERANCE,
            params="tmcw",
        )


@dataclass(frozen=True)
class Unconstrained(_Pipeline):
    """Eight fully connected states, refitted each day from the day before."""


@dataclass(frozen=True)
class Constrained(_Pipeline):
    """The same, on the states and moves that each day's reduction leaves."""

    rules: Path | tuple[Rule, ...] | None = None
    """Rules in place of the default ones on prices, or a TOML file of them."""
    sentiment: bool = True
    """Whether text, where there is any, weighs against the opposite large moves."""

    uses: ClassVar[frozenset[str]] = frozenset({"companions", "text"})

    def with_rules(self, rules: Rules) -> "Constrained":
        """Return this model with further rules."""
        return replace(self, rules=read_rules(self.rules) + read_rules(rules))

    def rules_for(self, history: History) -> tuple[Rule, ...]:
        on_text = TEXT_RULES if self.sentiment and history.sentiment is not None else ()
        return (read_rules(self.rules) or PRICE_RULES) + on_text


class DailyFit:
    """The model on a window that ends with the day to come, of which nothing is observed."""

    def __init__(
        self, settings: _Pipeline, features: list[str], model: ConstrainedHMM, history: History
    ) -> None:
        self.features, self.model = features, model
        self._settings, self._revision, self._origin = settings, history.revision, None
        self.advance(history)

    def can_go_on(self, features: list[str], history: History) -> bool:
        return set(features) == set(self.features) and history.revision == self._revision

    def advance(self, history: History) -> None:
        if history.dates[-1] == self._origin:
            return
        window = self._settings.window
        returns = np.append(history.returns[-window:], np.nan)
        columns = self._settings.columns(history)
        X = np.column_stack([columns[name] for name in self.features])
        X = np.vstack([X, np.full(len(self.features), np.nan)])
        known = Known(dates=np.append(history.dates[-window:], np.datetime64("NaT")))
        known["observed"] = buckets(returns)
        if history.sentiment is not None:
            known["sentiment"] = np.append(history.sentiment[-window:], np.nan)
        with warnings.catch_warnings(action="ignore", category=RegimecastWarning):
            self.model.fit(X, **known)
        self.X, self.known, self._returns, self._origin = X, known, returns, history.dates[-1]

    def forecast(self, horizon: int, rng: np.random.Generator) -> Sequence[Step]:
        """Give the mean return of the last decoded state, and the chance of a rise over all."""
        inference, reduction = self.model.inference(self.X, **self.known), self.model.reduction_
        state, posterior = inference.decode()[1][-1], inference.smooth()
        rises, means, spreads = _by_state(posterior, self._returns)
        details = {"states": reduction.states.sum(), "moves": reduction.moves.sum()}
        first = Step(point=means[state], p_up=min(posterior[-1] @ rises, 1), details=details)
        if horizon == 1:
            return [first]
        chain = Chain(posterior[-1], self.model.estimator_.transmat_)
        states = draw_paths(chain, _PATHS, horizon, rng)
        totals = rng.normal(means[states], spreads[states]).cumsum(axis=1).T[1:]
        return [first, *(Step(point=np.median(each), p_up=np.mean(each > 0)) for each in totals)]


def _by_state(posterior: Matrix, returns: Vector) -> tuple[Vector, Vector, Vector]:
    """Return each state's share of rises, and the mean and spread of its returns.

    A state without rules drifts from its name, so the days it holds speak for it. An empty
    state is like the average day.
    """
    known = ~np.isnan(returns)
    weights, seen = posterior[known].T + 1e-9, returns[known]
    weights /= weights.sum(axis=1, keepdims=True)
    means = weights @ seen
    return weights @ (seen > 0), means, np.sqrt(np.vecdot(weights, (seen - means[:, None]) ** 2))
