"""A transition and an emission, joined to the kernels."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from regimecast.arrays import Indices, Matrix, Vector
from regimecast.errors import RegimecastError
from regimecast.hmm.emissions.base import Accumulate, Emission
from regimecast.hmm.memory import require_memory
from regimecast.hmm.parameters import Parameters, Values
from regimecast.hmm.parts import Sums, added
from regimecast.hmm.sequences import Sequences
from regimecast.hmm.transitions.base import Transition
from regimecast.kernels import passes
from regimecast.kernels.chain import Chain
from regimecast.kernels.sampling import draw_posterior_paths
from regimecast.kernels.scaling import forbid


@dataclass(slots=True)
class Statistics:
    """All that an M-step needs of some sequences. Those of several add up with `+`."""

    log_likelihoods: Vector
    """One for each model of a stack."""
    occupancy: Vector
    """The expected number of observed rows in each state."""
    transition: Sums
    emission: Sums

    def __add__(self, other: "Statistics") -> "Statistics":
        return Statistics(
            self.log_likelihoods + other.log_likelihoods,
            self.occupancy + other.occupancy,
            added(self.transition, other.transition),
            added(self.emission, other.emission),
        )


class FilterState(NamedTuple):
    """All that the rows so far say about the rows to come.

    Parameters
    ----------
    filtered : array
        Each state's probability at the last row. With explicit durations, that of each age too.
    predicted : array
        The same at the next row.
    inputs : array of shape (1, inputs), optional
        The last row of inputs.
    recent : array, optional
        The last rows, oldest first, for a model that has lags.

    Examples
    --------
    >>> from regimecast.hmm import CategoricalHMM
    >>> CategoricalHMM(2).fit([0] * 20 + [1] * 20).state_.filtered.round(2)
    array([0., 1.])
    """

    filtered: Vector
    predicted: Vector
    inputs: Matrix | None = None
    recent: Matrix | None = None


class Filtered(NamedTuple):
    """What was known at each row.

    Parameters
    ----------
    probabilities : array of shape (rows, states)
        P(state at t | rows up to t).
    log_densities : array of shape (rows,)
        log p(row t | earlier rows).
    state : FilterState
        What the next call of `advance` goes on from.

    Examples
    --------
    >>> from regimecast.hmm import CategoricalHMM
    >>> CategoricalHMM(2).fit([0] * 20 + [1] * 20).advance([0, 1]).probabilities.round(2)
    array([[1., 0.],
           [0., 1.]])
    """

    probabilities: Matrix
    log_densities: Vector
    state: FilterState


@dataclass(slots=True)
class Model:
    """A hidden Markov model. For an E-step and an M-step, its values may be a stack of several."""

    transition: Transition
    emission: Emission
    parameters: Parameters

    @classmethod
    def of(cls, transition: Transition, emission: Emission) -> "Model":
        """Return a model that still needs `with_values`."""
        return cls(transition, emission, {**transition.parameters(), **emission.parameters()})

    @property
    def states(self) -> int:
        return self.transition.states

    @property
    def values(self) -> Values:
        return self.transition.values

    @property
    def cells_per_row(self) -> int:
        return self.transition.cells_per_row + self.emission.cells_per_row

    def with_values(self, values: Values) -> "Model":
        transition, emission = self.transition, self.emission
        return Model(transition.with_values(values), emission.with_values(values), self.parameters)

    def assign(self, values: Values) -> None:
        self.transition.assign(values)
        self.emission.assign(values)

    def point_estimate(self) -> "Model":
        """Return the model that inference uses, which differs for a variational one."""
        transition, emission = self.transition.point_estimate(), self.emission.point_estimate()
        if transition is self.transition and emission is self.emission:
            return self
        return Model.of(transition, emission).with_values(transition.values | emission.values)

    def constants(self) -> dict[str, Any]:
        return self.transition.constants() | self.emission.constants()

    def free_count(self, params: str) -> int:
        """Return how many numbers a fit of these parameters is free to choose."""
        fitted = ((name, each) for name, each in self.parameters.items() if each.letter in params)
        return sum(each.free_count(self.values[name]) for name, each in fitted)

    def require_room(self, data: Sequences) -> None:
        job = f"a model of {self.states} states on {data.rows:,} rows"
        require_memory(data.rows * (self.cells_per_row + 2), job)

    def log_prior(self) -> Vector | float:
        return self.transition.log_prior() + self.emission.log_prior()

    def objectives(self, statistics: Statistics) -> list[float]:
        """Return what EM raises, for each model of a stack."""
        totals, prior = statistics.log_likelihoods, self.log_prior()
        is_flat = isinstance(prior, float) and not prior
        objectives: list[float] = (totals if is_flat else totals + prior).tolist()
        return objectives

    def e_step(self, data: Sequences) -> Statistics:
        chain, table, accumulate = self._prepare(data)
        smoothed = passes.smooth(chain, table, data.bounds, data.weights)
        of_transition = self.transition.statistics(data, chain, smoothed)
        occupancy, of_emission = accumulate(smoothed.posterior)
        return Statistics(smoothed.log_likelihoods, occupancy, of_transition, of_emission)

    def m_step(self, statistics: Statistics, params: str) -> Values:
        changes = self.transition.m_step(statistics.transition, params)
        changes |= self.emission.m_step(statistics.emission, params)
        return self.changed(self.transition.values, changes, params)

    def accelerated_step(self, statistics: Statistics, stepped: Values, params: str) -> Values:
        """Return `stepped` itself, unless the emission can go further than its M-step did."""
        changes = self.emission.accelerated_step(statistics.emission, stepped, params)
        return self.changed(stepped, changes, params) if changes else stepped

    def within_bounds(self, values: Values, params: str) -> Values:
        changes = self.transition.within_bounds(values) | self.emission.within_bounds(values)
        return self.changed(values, changes, params)

    def changed(self, values: Values, changes: Values, params: str) -> Values:
        """Return the values with those of the changes whose letters are in `params`."""
        result = values | changes
        for name in changes:
            if self.parameters[name].letter not in params:
                result[name] = values[name]
        return result

    def filter(self, data: Sequences) -> Filtered:
        chain, table, _ = self._prepare(data)
        nodes, log_densities = passes.filter_rows(chain, table, data.bounds)
        state = _state_after(chain, data, nodes[-1])
        return Filtered(chain.by_state(nodes, self.states), log_densities, state)

    def log_likelihood(self, data: Sequences) -> float:
        chain, table, _ = self._prepare(data)
        return passes.log_likelihood(chain, table, data.bounds)

    def last_state(self, data: Sequences) -> FilterState:
        chain, table, _ = self._prepare(data)
        return _state_after(chain, data, passes.last_filtered(chain, table, data.bounds))

    def predicted(self, data: Sequences) -> Matrix:
        """Return P(state at t | rows before t), shape (rows, states)."""
        chain, table, _ = self._prepare(data)
        nodes = np.roll(chain.step(passes.filter_rows(chain, table, data.bounds)[0]), 1, axis=0)
        nodes[data.bounds[:-1]] = chain.start
        return chain.by_state(nodes, self.states)

    def smooth(self, data: Sequences) -> tuple[float, Matrix]:
        """Return the log-likelihood, and P(state at t | all rows), shape (rows, states)."""
        chain, table, _ = self._prepare(data)
        smoothed = passes.smooth(chain, table, data.bounds, data.weights)
        posterior = smoothed.posterior
        return smoothed.log_likelihood, np.divide(posterior, posterior.sum(axis=0), posterior).T

    def best_path(self, data: Sequences) -> tuple[float, Indices]:
        chain, table, _ = self._prepare(data)
        chain = self.transition.for_decoding(chain)
        log_probability, nodes = passes.best_path(chain, table, data.bounds)
        return log_probability, chain.states_of(nodes)

    def likeliest_states(self, data: Sequences) -> tuple[float, Indices]:
        """Return log p(X, path) for the path of each row's likeliest state, and that path."""
        path = self.smooth(data)[1].argmax(axis=1)
        off_path = np.arange(self.states)[:, None] != path
        try:
            return self.log_likelihood(replace(data, forbidden=off_path)), path
        except passes.ImpossibleRowError:
            return -np.inf, path

    def posterior_paths(self, data: Sequences, paths: int, rng: np.random.Generator) -> Indices:
        require_memory(3 * paths * data.rows, f"drawing {paths:,} paths")
        chain, table, _ = self._prepare(data)
        log_filtered = passes.filter_in_logs(chain, table, data.bounds)[0]
        return chain.states_of(draw_posterior_paths(chain, log_filtered, data.bounds, paths, rng))

    def chain_after(self, state: FilterState | None, inputs: Matrix | None) -> Chain:
        """Return the chain that these inputs drive, from the row that follows `state`."""
        chain = self.transition.chain(inputs)
        if state is None:
            return chain
        predicted = np.array(state.predicted, dtype=np.float64)
        if predicted.shape != chain.start.shape:
            raise RegimecastError("this filter state comes from a model of another size")
        return chain._replace(start=predicted)

    def _prepare(self, data: Sequences) -> tuple[Chain, Matrix, Accumulate]:
        chain = self.transition.chain(data.inputs)
        table, accumulate = self.emission.evaluate(data)
        if data.forbidden is not None:
            forbid(table, data.forbidden)
        return chain if data.start is None else chain._replace(start=data.start), table, accumulate


def _state_after(chain: Chain, data: Sequences, filtered: Vector) -> FilterState:
    predicted = chain.step(filtered[None], slice(-1, None))[0]
    inputs = None if data.inputs is None else data.inputs[-1:].copy()
    return FilterState(filtered.copy(), predicted, inputs, data.recent)
