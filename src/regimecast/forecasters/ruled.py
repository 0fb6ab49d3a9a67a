"""The regimes of an ordinary HMM under a user's rules."""

import warnings
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from regimecast import constraints
from regimecast.arrays import Indices, Matrix
from regimecast.constraints import ConstrainedHMM, Rule, Rules, Window, read_rules
from regimecast.constraints.model import Known
from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.forecasters.estimator_chain import StorableEstimator
from regimecast.forecasters.plain_hmm import FittedHmm, PlainHmm, observed
from regimecast.hmm import FilterState
from regimecast.market.history import History


@dataclass
class FittedRuled:
    """`chain` holds the estimator that `ruled` has fitted, and `names` those of its states."""

    ruled: ConstrainedHMM
    chain: FittedHmm
    names: tuple[str, ...]
    bars: int
    """From the start of the fit's window to the origin."""

    def advance(self, history: History) -> None:
        self.bars += 1

    def advance_block(self, history: History, bars: int) -> Matrix:
        # The whole window is filtered anew: a filter's state would not know a stay's length.
        self.bars += bars
        rows, known = _window(history, self.bars)
        filtered = self.ruled.filter_proba(rows, **known)[-bars - 1 :]
        self.chain.state = FilterState(filtered[-1], filtered[-1] @ self.chain.model.transmat_)
        return filtered[:, self._order]

    def regime_odds(self, horizon: int, rng: np.random.Generator) -> Matrix:
        return self.chain.model.states_ahead(self.chain.state, horizon)[:, self._order]

    def smooth_regimes(self, history: History) -> tuple[Matrix, Indices]:
        rows, known = _window(history, len(history))
        path = self._order.argsort()[self.ruled.predict(rows, **known)]
        return self.ruled.predict_proba(rows, **known)[:, self._order], path

    @property
    def transitions(self) -> pd.DataFrame:
        matrix, regimes = self.chain.model.transmat_, self.chain.regimes
        return pd.DataFrame(matrix[np.ix_(self._order, self._order)], regimes, regimes)

    @property
    def _order(self) -> Indices:
        return np.array([self.names.index(name) for name in self.chain.regimes])


@dataclass(frozen=True)
class Ruled:
    """Each fit is made without the rules first, so that the names in them mean something."""

    hmm: PlainHmm
    rules: tuple[Rule, ...]

    uses: ClassVar[frozenset[str]] = frozenset({"companions", "text"})
    forecasts: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if self.hmm.states == "auto":
            raise RegimecastError("rules name regimes, so they need a number of states, not auto")
        if self.hmm.durations == "explicit" or getattr(self.hmm, "order", 0) > 0:
            raise RegimecastError("rules on regimes go with no lags, inputs or explicit durations")

    @property
    def regimes(self) -> tuple[str, ...]:
        return self.hmm.regimes

    def label(self, probabilities: Matrix, history: History) -> Indices:
        recent = history.tail(len(probabilities))
        window = Window(self.regimes, pd.DatetimeIndex(recent.dates), sentiment=recent.sentiment)
        return constraints.follow(probabilities, self.rules, window)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedRuled:
        free = self.hmm.fit(history, rng)
        names, (rows, known) = free.names, _window(history, self.hmm.window)
        with warnings.catch_warnings(action="ignore", category=RegimecastWarning):
            ruled = ConstrainedHMM(free.model, self.rules, names).fit(rows, **known)
        return FittedRuled(
            ruled, replace(free, estimator=StorableEstimator(ruled.estimator_)), names, len(rows)
        )


def under_rules(name: str, model: object, rules: Rules) -> Ruled:
    """Return the model kept to the rules, if it has a chain that they can restrict."""
    if not isinstance(model, PlainHmm):
        raise RegimecastError(f"rules need a fitted chain, such as student-hmm, and not {name}")
    return Ruled(model, read_rules(rules))


def _window(history: History, bars: int) -> tuple[Matrix, Known]:
    recent = history.tail(bars)
    return observed(history, bars), {"dates": recent.dates, "sentiment": recent.sentiment}
