"""What the fitted models of regimes share that are Markov chains."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.forecasters.training import TooLittleDataError, training_returns
from regimecast.kernels import passes
from regimecast.kernels.chain import Chain
from regimecast.market.history import History
from regimecast.market.regime_features import latest


@dataclass
class RegimeChain(ABC):
    """A Markov chain whose states are in the order of `names`, standing at an origin."""

    names: tuple[str, ...]
    transition_matrix: Matrix
    probabilities: Vector
    """Of each state at the origin."""

    @abstractmethod
    def advance_block(self, history: History, bars: int) -> Matrix: ...

    def advance(self, history: History) -> None:
        self.advance_block(history, 1)

    @property
    def transitions(self) -> pd.DataFrame | None:
        return pd.DataFrame(self.transition_matrix, pd.Index(self.names, name="regime"), self.names)

    def regime_odds(self, horizon: int, rng: np.random.Generator) -> Matrix:
        rows = [self.probabilities]
        for _ in range(horizon):
            rows.append(rows[-1] @ self.transition_matrix)
        return np.array(rows[1:])

    def _filter(self, log_densities: Matrix) -> Matrix:
        """Take in a table of states by bars, and return the probabilities from the old origin."""
        rows = self.probabilities[None]
        if log_densities.size:
            chain = Chain(self.probabilities @ self.transition_matrix, self.transition_matrix)
            # The scaled passes are quicker, but `analyze` would compile them for the trend alone.
            logs, _ = passes.filter_in_logs(chain, log_densities, one_sequence(log_densities))
            rows = np.vstack([rows, np.exp(logs)])
        self.probabilities = rows[-1].copy()
        return rows

    def _smooth(self, log_densities: Matrix) -> tuple[Matrix, Indices]:
        """Return the probabilities given all the bars of a table, and the likeliest path."""
        chain, bounds = from_any_state(self.transition_matrix), one_sequence(log_densities)
        _, path = passes.best_path(chain, log_densities.copy(), bounds)
        return passes.smooth(chain, log_densities, bounds, np.ones(1)).posterior.T, path


def require_feature(model: str, feature: str, history: History) -> None:
    """Refuse a history that is too short or too flat for the feature that a fixed model reads."""
    training_returns(model, history)
    if np.isnan(latest(feature, history.returns, 1)[0]):
        raise TooLittleDataError(f"{model} has too few bars for its {feature}: {len(history):,}")


def from_any_state(transition_matrix: Matrix) -> Chain:
    """Return the chain that is as likely to start in one state as in another."""
    return Chain(np.full(len(transition_matrix), 1 / len(transition_matrix)), transition_matrix)


def counted_transitions(path: Indices, states: int) -> Matrix:
    """Return how often each state followed each on a path, with one more move shared among all."""
    counts = np.bincount(path[:-1] * states + path[1:], minlength=states**2) + 1 / states
    table = counts.reshape(states, states)
    return np.asarray(table / table.sum(axis=1, keepdims=True))


def one_sequence(table: Matrix) -> Indices:
    """Return the bounds of a table of states by bars that is a single sequence."""
    return np.array([0, table.shape[1]])
