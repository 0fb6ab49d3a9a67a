"""One transition matrix for all rows."""

from functools import lru_cache
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.attributes import HasAttributes, check_covariate_count
from regimecast.hmm.dirichlet import Dirichlet
from regimecast.hmm.parameters import Kind, Parameter, Parameters, Values
from regimecast.hmm.parts import Sums
from regimecast.hmm.sequences import Sequences
from regimecast.hmm.transitions.base import Transition, off_diagonal
from regimecast.kernels.chain import FEW_STATES, Chain, cheapest_form
from regimecast.kernels.dense import MOST_STATES
from regimecast.kernels.passes import Smoothed

SHORT_STAY = 5
"""A plain chain with stays of fewer rows than this may have missed the states altogether."""


class ChainSettings(HasAttributes, Protocol):
    """The settings of an estimator that bear on its transitions."""

    n_components: int
    startprob_prior: ArrayLike | None
    transmat_prior: ArrayLike | None
    durations: str
    max_stay: int | None
    shrinkage: float


class Markov(Transition):
    """The statistics are the expected starts and transitions."""

    def __init__(self, estimator: ChainSettings, training: Sequences | None) -> None:
        self.states = states = estimator.n_components
        self.start_prior = Dirichlet.of(estimator.startprob_prior, (1, states), "startprob_prior")
        self.matrix_prior = Dirichlet.of(
            estimator.transmat_prior, (states, states), "transmat_prior"
        )
        if training is not None:
            inputs = 0 if training.inputs is None else training.inputs.shape[1]
            check_covariate_count(estimator, "input_weights_", "t", inputs)

    def parameters(self) -> Parameters:
        return _chain_parameters(self.states)

    @property
    def start(self) -> Vector:
        return self.values["startprob_"]

    @property
    def matrix(self) -> Matrix:
        return self.values["transmat_"]

    @property
    def is_stackable(self) -> bool:
        return self.states <= FEW_STATES

    @property
    def cells_per_row(self) -> int:
        return self.states * (1 if self.states <= MOST_STATES else 4)

    def chain(self, inputs: Matrix | None) -> Chain:
        if inputs is not None:
            raise RegimecastError("this model was not fitted with inputs")
        return Chain(self.values["startprob_"], cheapest_form(self.values["transmat_"]))

    def statistics(self, data: Sequences, chain: Chain, smoothed: Smoothed) -> Sums:
        return smoothed.starts, chain.as_matrix(smoothed.transitions)

    def m_step(self, statistics: Sums, params: str) -> Values:
        return {
            "startprob_": self.start_prior.mode(statistics[0], self.values["startprob_"]),
            "transmat_": self.matrix_prior.mode(statistics[1], self.values["transmat_"]),
        }

    def initial_values(self, matrices: Matrix, rows: int) -> Values:
        return {"transmat_": matrices}

    def log_prior(self) -> Vector | float:
        if self.start_prior.is_flat and self.matrix_prior.is_flat:
            return 0.0
        return self.start_prior.log_density(self.start) + self.matrix_prior.log_density(self.matrix)

    def implied_statistics(self, occupancy: Vector) -> Sums:
        return self.start, occupancy[:, None] * self.matrix


@lru_cache
def _chain_parameters(states: int) -> Parameters:
    return {
        "startprob_": Parameter("s", Kind.PROBABILITIES, (states,)),
        "transmat_": Parameter("t", Kind.PROBABILITIES, (states, states), (0, 1)),
    }


class ExtendedMarkov(Markov):
    """A Markov chain with one more parameter, on which a normal prior of `shrinkage` acts."""

    def __init__(self, estimator: ChainSettings, training: Sequences | None) -> None:
        super().__init__(estimator, training)
        self.plain, self.shrinkage = Markov(estimator, training), estimator.shrinkage
        if self.matrix_prior.extra_counts.min() < 0:
            raise RegimecastError("with inputs or durations, transmat_prior must be at least 1")

    @property
    def is_stackable(self) -> bool:
        return False

    def simplified(self, given: Values) -> Markov | None:
        return None if given.keys() >= self.parameters().keys() - {"startprob_"} else self.plain


def _recurrent_states(matrix: Matrix) -> Indices:
    _, groups = connected_components(matrix > 0, connection="strong")
    leaves_group = ((matrix > 0) & (groups[:, None] != groups)).any(axis=1)
    closed = np.setdiff1d(groups, groups[leaves_group])
    if len(closed) > 1:
        raise RegimecastError("there is no single long run: some states never reach the others")
    return np.flatnonzero(groups == closed[0])


def stationary_distribution(matrix: Matrix) -> Vector:
    """Return the probabilities that `matrix` leaves as they are."""
    kept = np.arange(len(matrix)) if matrix.all() else _recurrent_states(matrix)
    flows = off_diagonal(matrix[np.ix_(kept, kept)])
    # State reduction (Grassmann, Taksar and Heyman) never subtracts, so rare switches stay exact.
    for last in range(len(kept) - 1, 0, -1):
        flows[:last, last] /= flows[last, :last].sum()
        flows[:last, :last] += np.outer(flows[:last, last], flows[last, :last])
    shares = np.zeros(len(matrix))
    shares[kept[0]] = 1
    for n in range(1, len(kept)):
        shares[kept[n]] = shares[kept[:n]] @ flows[:n, n]
    return np.asarray(shares / shares.sum())
