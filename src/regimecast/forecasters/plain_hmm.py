"""Ordinary HMMs of the close-to-close return, as models of forecasts and regimes."""

import copy
import warnings
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, cast

import numpy as np

from regimecast.arguments import check_count
from regimecast.arrays import Indices, Matrix
from regimecast.distributions.mixture import Mixture
from regimecast.errors import RegimecastError, RegimecastWarning
from regimecast.forecasters.estimator_chain import EstimatorChain, best_size
from regimecast.forecasters.protocol import EVERY, Model, Step
from regimecast.forecasters.regime_names import regime_names
from regimecast.forecasters.training import (
    LEAST_VARIANCE_SHARE,
    MOST_STATES,
    TooLittleDataError,
    after_break,
    training_returns,
)
from regimecast.forecasters.volatility import Windowed, steps_ahead
from regimecast.hmm import (
    AutoregressiveHMM,
    BaseHMM,
    FilterState,
    GaussianHMM,
    StudentTHMM,
)
from regimecast.market.history import History

_AUTO_STATES = range(2, 6)
_MOST_LAGS = 20
# A market shows few switches, so their parameters are held closer to the plain chain's.
_CHAIN = {"shrinkage": 1.0, "max_stay": 60, "tol": 0.01, "startprob_prior": 2.0}

_CALM_SCALE, _STRESS_SCALE = 0.62, 1.9
"""Where the priors put the outermost regimes, in mean absolute returns. Any further out, and a
market that is often turbulent calls that normal."""
_SCALE_BARS, _MEAN_BARS, _STAY_BARS = 30, 50, 20
"""The weight of each prior, in bars."""
_DOF = 10.0
"""One for all regimes. With tails of its own, a calm regime can be the likeliest in a crash."""


@dataclass
class FittedHmm(EstimatorChain):
    """A chain of returns, which can therefore forecast."""

    is_anchored: bool
    stretch: float
    """The size of all returns over that of those which the model observes."""
    paths: int
    is_markov: bool
    """Whether the next state alone decides the future: no lags, inputs or explicit durations."""

    def rows(self, history: History, bars: int) -> Matrix:
        return observed(history, bars, self.is_anchored)

    def forecast(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        if not self.is_markov:
            return self._steps(horizon, rng)
        steps = self._batches(self.probabilities[None], range(1, horizon + 1), rng)
        return [step.member(0) for step in steps]

    def _steps(self, horizon: int, rng: np.random.Generator) -> list[Step]:
        first = cast(Any, self.model).forecast(None, state=self.state).distributions[0]
        return steps_ahead(Step(first.scaled(self.stretch)), self, horizon, self.paths, rng)

    def _batches(
        self, filtered: Matrix, horizons: Sequence[int], rng: np.random.Generator
    ) -> list[Step]:
        """Forecast once from each next state, and mix those by each origin's chances of them."""
        # A matrix product may round differently for another number of origins.
        chances = (filtered[:, :, None] * self.transition_matrix).sum(axis=1)
        paths = self.paths * 3 // max(len(self.probabilities), 3)  # many states share the work
        given = [
            replace(self, state=FilterState(sure, sure), paths=paths)._steps(horizons[-1], rng)
            for sure in np.eye(len(self.probabilities))
        ]
        return [Step(_mixed(chances, [each[h - 1] for each in given])) for h in horizons]

    def simulate(self, horizon: int, paths: int, rng: np.random.Generator) -> Matrix:
        returns = self.model.simulate(self.state, horizon, paths, rng)[:, :, 0]
        return np.cumsum(self.stretch * returns, axis=1)


class _FittedMarkovHmm(FittedHmm):
    """A fit that `is_markov`, and so can forecast many origins from one set of paths."""

    def forecast_block(
        self,
        history: History,
        bars: int,
        horizons: Sequence[int],
        rng: np.random.Generator,
        origins: slice = EVERY,
    ) -> list[Step]:
        return self._batches(replace(self).take_in(history, bars)[origins], horizons, rng)


def _mixed(chances: Matrix, steps: Sequence[Step]) -> Mixture:
    """Return a batch that mixes the same steps by each row of chances."""
    blocks = [cast(Mixture, step.distribution).parts for step in steps]
    parts = np.tile(np.hstack(blocks), (len(chances), 1, 1))
    parts[:, 0] *= np.repeat(chances, [block.shape[1] for block in blocks], axis=1)
    return Mixture.of_parts(parts)


@dataclass(frozen=True)
class PlainHmm(Windowed, ABC):
    """The settings that both families have. Companions are observed beside the return."""

    window: int = 10_000
    states: int | Literal["auto"] = 3
    """With auto, BIC chooses from 2 to 5 at every fit."""
    starts: int | None = None
    """By default a fit is anchored to lasting and distinct regimes. With starts, it is free."""
    durations: Literal["geometric", "explicit"] = "geometric"
    inputs: bool = True
    """Whether any inputs drive the transitions."""

    warm_starts_only: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.states != "auto":
            check_count("states", self.states, least=1, most=MOST_STATES)
        if self.starts is not None:
            check_count("starts", self.starts, least=1, most=1000)

    @property
    def uses(self) -> frozenset[str]:
        return frozenset({"companions", "inputs"} if self.inputs else {"companions"})

    @property
    def regimes(self) -> tuple[str, ...]:
        return regime_names(self.sizes[-1])

    @property
    def sizes(self) -> Sequence[int]:
        """The numbers of states that a fit compares."""
        return _AUTO_STATES if self.states == "auto" else [self.states]

    def on_features(self) -> Model:
        """Return this model of regimes as it observes features in place of the return."""
        from regimecast.forecasters.feature_hmm import FeatureHmm

        return FeatureHmm(self)

    @abstractmethod
    def _estimator(self, **options: Any) -> BaseHMM: ...

    def fit(self, history: History, rng: np.random.Generator, previous: object = None) -> FittedHmm:
        returns = training_returns("an HMM", history, self.window)
        rows = observed(history, self.window, self.starts is None)
        if np.count_nonzero(~np.isnan(rows), axis=0).min() < 2:
            raise TooLittleDataError("an HMM cannot be fitted: a companion's price hardly changes")
        inputs, seed = self.training_inputs(history), int(rng.integers(2**31))
        counts = self.sizes
        earlier = previous.model if isinstance(previous, FittedHmm) and len(counts) == 1 else None
        # The engine warns of thinly filled states, which the priors are there to bear.
        with warnings.catch_warnings(action="ignore", category=RegimecastWarning):
            models = [
                self.estimator(count, rows, seed, earlier).fit(rows, inputs=inputs)
                for count in counts
            ]
            best, sizes = best_size(models, rows, inputs)
        stretch = float(np.sqrt(np.nanmean(returns**2) / np.nanmean(rows[:, 0] ** 2)))
        has_lags = isinstance(best, AutoregressiveHMM)
        is_markov = inputs is None and self.durations == "geometric" and not has_lags
        own = {"is_anchored": self.starts is None, "stretch": stretch, "paths": self.paths}
        return (_FittedMarkovHmm if is_markov else FittedHmm).after(
            best,
            rows,
            inputs,
            _ranks(best),
            regimes=self.regimes,
            sizes=sizes,
            is_markov=is_markov,
            **own,
        )

    def estimator(
        self, states: int, rows: Matrix, seed: int, earlier: BaseHMM | None = None
    ) -> BaseHMM:
        """Return an estimator that is ready to be fitted to these rows."""
        layout = "diag" if rows.shape[1] == 1 else "full"
        model = self.lasting_chain(states, layout, seed)
        if self.starts is None:
            return _anchored(model, rows)
        if earlier is not None:
            model = copy.copy(earlier).set_params(warm_start=True)
        variances = np.nanvar(rows, axis=0)
        # Weak priors keep a fit sound on a year of bars: states that last, and means near zero.
        model.set_params(
            n_init=self.starts,
            transmat_prior=1.1 + 10 * np.eye(states),
            means_weight=250,
            covars_prior=variances[0] if layout == "diag" else np.diag(variances),
            covars_weight=1 + len(variances),
            min_covar=LEAST_VARIANCE_SHARE,
        )
        return model

    def lasting_chain(self, states: int, layout: str, seed: int) -> BaseHMM:
        """Return an estimator whose prior favours staying in a state."""
        return self._estimator(
            n_components=states,
            covariance_type=layout,
            transmat_prior=1.1 + _STAY_BARS * np.eye(states),
            durations=self.durations,
            random_state=seed,
            **_CHAIN,
        )

    def training_inputs(self, history: History) -> Matrix | None:
        """Return a row of inputs for each bar. Before its first value, an input is at its mean."""
        if not (self.inputs and history.inputs):
            return None
        if self.durations == "explicit":
            raise RegimecastError(
                "inputs and explicit durations each decide when a stay ends: add inputs=false"
            )
        columns = [values[-self.window :] for values in history.inputs.values()]
        table = np.ma.masked_invalid(np.column_stack(columns))
        return np.asarray(table.filled(table.mean(axis=0).filled(0)))


@dataclass(frozen=True)
class GaussianHmm(PlainHmm):
    """A normal return in each state."""

    order: int = 0
    """How many earlier returns each state's mean follows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        check_count("order", self.order, least=0, most=_MOST_LAGS)

    def _estimator(self, **options: Any) -> BaseHMM:
        if self.order:
            return AutoregressiveHMM(order=self.order, **options)
        return GaussianHMM(**options)


@dataclass(frozen=True)
class StudentHmm(PlainHmm):
    """A Student-t return in each state."""

    def _estimator(self, **options: Any) -> BaseHMM:
        return StudentTHMM(min_dof=3.0, **options)


def observed(history: History, bars: int, is_anchored: bool = True) -> Matrix:
    """Return the last returns of the market and of its companions, a column each.

    An anchored model misses those that mislead. A state would collapse on the unchanged closes of
    a thin stock, and intraday bars would be in stress every morning because of the night's move.
    """
    recent = history.tail(bars + 2)
    returns = np.column_stack([each.returns for each in (recent, *recent.companions.values())])
    if is_anchored:
        returns[(returns == 0) | after_break(recent)[:, None]] = np.nan
    return returns[-bars:]


def _ranks(model: Any) -> Indices:
    """Return each state's place by its variance."""
    tails = model.dof_ / (model.dof_ - 2) if hasattr(model, "dof_") else 1
    return np.asarray((model.covars_[:, 0, 0] * tails).argsort().argsort())


def _anchored(model: Any, rows: Matrix) -> BaseHMM:
    """Start a model from, and gently hold it to, lasting and distinct regimes.

    Left free, a quiet history would be split into look-alike states. One of them would be
    called stress, and no state would be ready for a real shock.
    """
    states, features = model.n_components, rows.shape[1]
    scales = np.geomspace(_CALM_SCALE, _STRESS_SCALE, states)[:, None]
    variances = (scales * np.nanmean(np.abs(rows), axis=0)) ** 2
    covariances = variances if features == 1 else variances[..., None] * np.eye(features)
    model.set_params(
        means_weight=_MEAN_BARS,
        covars_prior=_SCALE_BARS * covariances,
        covars_weight=features + _SCALE_BARS,
    )
    return started_at(model, 0 * variances, covariances)


def started_at(model: Any, means: Matrix, covariances: Matrix) -> BaseHMM:
    """Give a model its one start: these states, which last and have the same tails."""
    states = model.n_components
    model.set_params(params="stmc", init_params="")
    model.startprob_ = np.full(states, 1 / states)
    model.transmat_ = 0.97 * np.eye(states) + 0.03 / states
    setattr(model, "intercepts_" if hasattr(model, "order") else "means_", means)
    model.covars_ = covariances
    if isinstance(model, StudentTHMM):
        model.dof_ = np.full(states, _DOF)
    return cast(BaseHMM, model)
