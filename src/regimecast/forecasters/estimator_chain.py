"""A fitted estimator as a model of regimes, whether it observes returns or features."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Matrix
from regimecast.forecasters.regime_chain import RegimeChain
from regimecast.forecasters.regime_names import regime_names
from regimecast.hmm import BaseHMM, FilterState
from regimecast.hmm.selection import choose_model
from regimecast.market.history import History


class StorableEstimator:
    """An estimator is a dataclass of settings, so the codec alone would drop its parameters."""

    def __init__(self, model: BaseHMM) -> None:
        self.model = model

    def to_document(self) -> dict[str, Any]:
        return self.model.to_document()

    @classmethod
    def from_document(cls, document: Any) -> "StorableEstimator":
        return cls(BaseHMM.from_document(document))


@dataclass
class EstimatorChain(RegimeChain):
    """A chain that an estimator filters, so that its moves may follow inputs or a stay's age."""

    estimator: StorableEstimator
    state: FilterState
    regimes: tuple[str, ...]
    """Those of the largest size that was compared, of which `names` may be only some."""
    sizes: list[dict[str, float | int | bool]]
    """A row for each number of states that was compared."""

    @classmethod
    def after(
        cls, model: BaseHMM, rows: Matrix, inputs: Matrix | None, ranks: Indices, **others: Any
    ) -> Self:
        """Stand at the last row. `ranks` gives each state's place, counted from the calmest."""
        filtered, names = model.advance(rows, inputs=inputs), regime_names(len(ranks))
        return cls(
            names=tuple(names[rank] for rank in ranks) if names else (),
            transition_matrix=cast(Any, model).transmat_,
            probabilities=filtered.probabilities[-1].copy(),
            estimator=StorableEstimator(model),
            state=filtered.state,
            **others,
        )

    @property
    def model(self) -> BaseHMM:
        return self.estimator.model

    @abstractmethod
    def rows(self, history: History, bars: int) -> Matrix:
        """Return what the estimator observes at each of the last bars."""

    def advance_block(self, history: History, bars: int) -> Matrix:
        return self.by_regime(self.take_in(history, bars))

    def take_in(self, history: History, bars: int) -> Matrix:
        """Advance, and return the probability of each state at each origin from the old."""
        blocks = [self.probabilities[None]]
        if bars:
            rows, inputs = self.rows(history, bars), self._inputs(history, bars)
            filtered = self.model.advance(rows, self.state, inputs=inputs)
            self.state, self.probabilities = filtered.state, filtered.probabilities[-1]
            blocks.append(filtered.probabilities)
        return np.concatenate(blocks)

    def regime_odds(self, horizon: int, rng: np.random.Generator) -> Matrix:
        return self.by_regime(self.model.states_ahead(self.state, horizon))

    def smooth_regimes(self, history: History) -> tuple[Matrix, Indices]:
        rows, inputs = self.rows(history, len(history)), self._inputs(history, len(history))
        path = self.model.predict(rows, inputs=inputs)
        return self.by_regime(self.smoothed(history)), self.columns[path]

    def smoothed(self, history: History) -> Matrix:
        """Return the probability of each state at each bar, given all of them."""
        rows, inputs = self.rows(history, len(history)), self._inputs(history, len(history))
        return self.model.predict_proba(rows, inputs=inputs)

    @property
    def remaining_stays(self) -> dict[str, float]:
        """The mean number of bars left of each regime, where that depends on its age."""
        if self.model.durations != "explicit":
            return {}
        left = self.model.remaining_stay(None, 1, state=self.state).expected_rows
        return dict(zip(self.names, left.tolist(), strict=True))

    @property
    def columns(self) -> Indices:
        return np.array([self.regimes.index(name) for name in self.names])

    @property
    def transitions(self) -> pd.DataFrame:
        order = list(regime_names(len(self.names)))
        return cast(pd.DataFrame, super().transitions).loc[order, order]

    @property
    def selection(self) -> pd.DataFrame | None:
        return pd.DataFrame(self.sizes) if self.sizes else None

    def by_regime(self, probabilities: Matrix) -> Matrix:
        """Put the probabilities of states under the regimes, with 0 for one that is not here."""
        table = np.zeros((len(probabilities), len(self.regimes)))
        if self.regimes:
            table[:, self.columns] = probabilities
        return table

    def _inputs(self, history: History, bars: int) -> Matrix | None:
        if not hasattr(self.model, "input_weights_"):
            return None
        table = np.column_stack([values[-bars:] for values in history.inputs.values()])
        return np.where(np.isnan(table), cast(Any, self.model).input_means_, table)


def best_size(models: list[BaseHMM], rows: Matrix, inputs: Matrix | None) -> tuple[BaseHMM, Any]:
    """Return the best model by BIC, and the rows of the comparison if there was one."""
    if len(models) == 1:
        return models[0], []
    best, table = choose_model(models, rows, inputs=inputs)
    renamed = table.rename(columns={"n_components": "states", "n_parameters": "parameters"})
    return best, renamed.to_dict("records")
