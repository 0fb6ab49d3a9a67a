"""The estimator: it turns settings and attributes into a `Model`, and hands that the work."""

import copy
import math
import string
from collections.abc import Iterable
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, ClassVar, Self, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, TransformerMixin

from regimecast.arguments import check_choice, check_count
from regimecast.arrays import Floats, Indices, Matrix, Vector
from regimecast.documents import Document, write_document
from regimecast.errors import RegimecastError
from regimecast.files import PathLike
from regimecast.hmm import concerns, residuals, storage
from regimecast.hmm.attributes import FeatureCount, is_kept, required, stored
from regimecast.hmm.checks import Seed, as_generator
from regimecast.hmm.column_names import check_names, names_of
from regimecast.hmm.criteria import criteria_of
from regimecast.hmm.em import Options
from regimecast.hmm.emissions.base import NO_REGRESSORS, Emission
from regimecast.hmm.fitting import Fit, FitTask, fit_model, update_online
from regimecast.hmm.forecasting import PATHS, ForecastModel, Outlook, RemainingStay, predict_states
from regimecast.hmm.memory import require_memory
from regimecast.hmm.model import Filtered, FilterState, Model
from regimecast.hmm.monitor import FitReport, Monitor
from regimecast.hmm.parameters import Values
from regimecast.hmm.sequences import (
    ExtraArrays,
    Lengths,
    Sequences,
    as_covariates,
    as_table,
    lengths_in,
)
from regimecast.hmm.sharding import Sharding
from regimecast.hmm.transitions.base import expected_stays
from regimecast.hmm.transitions.choice import transition_of
from regimecast.hmm.transitions.durations import MOST_AGES
from regimecast.hmm.transitions.markov import stationary_distribution
from regimecast.hmm.uncertainty import standard_errors
from regimecast.kernels.chain import Chain, as_sparse

DECODERS = ("viterbi", "map")
# Whether these are set decides the kind of model, so none may outlast a fit that has no use for it.
_OPTIONAL = ("input_weights_", "regressor_coefficients_")


@dataclass(eq=False, repr=False)
class BaseHMM(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The base of every estimator. A subclass names its `Emission` as `emission`.

    X has a row for each time and a column for each feature, and NaN or NA is a missing value.
    Methods that take `**extra` accept three more arrays, with a row for each row of X: `allowed`,
    a mask of the permitted states; `inputs`, which drive the transition out of their row; and
    `regressors`, for an `AutoregressiveHMM`.

    Parameters
    ----------
    n_components : int, default 1
        The number of states.
    startprob_prior, transmat_prior : array-like, default 1
        Dirichlet priors. A value of 11 adds 10 starts or transitions to its entry.
    durations : {"geometric", "explicit"}, default "geometric"
        With "explicit", a fit also finds `stay_shapes_`: how regular each state's stays are.
    max_stay : int, optional
        The age beyond which an explicit stay ends at a steady rate. By default it suits the data.
    shrinkage : float, default 0.01
        The precision of a normal prior on standardised input weights and on log stay shapes.
    algorithm : {"viterbi", "map"}, default "viterbi"
        What `decode` and `predict` use.
    random_state : int, Generator or RandomState, optional
        With none, fits and forecasts use seed 0, and samples use NumPy's global generator.
    n_iter : int, default 1000
        The most iterations of EM.
    tol : float, default 1e-4
        A gain of fewer nats than this ends a fit.
    n_init : int, default 12
        The number of starts. Where they disagree, a fit also tries variations on the best.
    warm_start : bool, default False
        Whether a fit starts from every parameter that is set.
    verbose : bool, default False
        Whether a fit prints its history to standard error.
    params, init_params : str
        The letters of the parameters that a fit changes, and of those that it first replaces.
    implementation : {"scaling", "log"}
        Accepted for hmmlearn's scripts. The engine picks whichever is exact and fastest.

    Attributes
    ----------
    startprob_ : array of shape (states,)
        Letter s.
    transmat_ : array of shape (states, states)
        Letter t.
    occupancy_ : array of shape (states,)
        The expected number of training rows in each state.
    state_ : FilterState
        The filter's state after the last training row.
    n_features_in_, feature_names_in_
        The count of X's columns, and their names if it had any. Later data must match.

    Examples
    --------
    >>> from regimecast.hmm import BaseHMM, CategoricalHMM
    >>> model = CategoricalHMM(2, n_init=4).fit([0, 1] * 20)
    >>> isinstance(model, BaseHMM), model.transmat_.round(2).tolist()
    (True, [[0.0, 1.0], [1.0, 0.0]])
    """

    n_components: int = 1
    _: KW_ONLY
    startprob_prior: ArrayLike | None = 1.0
    transmat_prior: ArrayLike | None = 1.0
    durations: str = "geometric"
    max_stay: int | None = None
    shrinkage: float = 0.01
    algorithm: str = "viterbi"
    random_state: Seed = None
    n_iter: int = 1000
    tol: float = 1e-4
    n_init: int = 12
    warm_start: bool = False
    verbose: bool = False
    params: str = string.ascii_letters
    init_params: str = string.ascii_letters
    implementation: str = "scaling"

    emission: ClassVar[type[Emission]]
    n_features = FeatureCount()
    _sized_by: ClassVar[str | None] = None
    """The attribute whose last axis runs over the features."""

    def fit(
        self,
        X: ArrayLike,
        y: Lengths = None,
        *,
        lengths: Lengths = None,
        sequence_weights: ArrayLike | None = None,
        sharding: Sharding | None = None,
        **extra: Unpack[ExtraArrays],
    ) -> Self:
        """Fit by Baum-Welch. A fit that fails leaves the estimator as it was.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            The observations. A flat array is one column.
        y : array-like, optional
            Either `lengths`, as hmmlearn takes it, or scikit-learn's target, which is not used.
        lengths : array-like of int, optional
            Splits the rows into independent sequences.
        sequence_weights : array-like, optional
            A sequence of weight 2 counts as if it were given twice.
        sharding : Sharding, optional
            Where the E-steps run. `regimecast.fit_panel` sets it.
        **extra
            `allowed`, `inputs` and `regressors`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 0, 0, 1, 1, 1], [3, 3]).startprob_.round(2)
        array([0.5, 0.5])
        """
        self._check_settings()
        data = self._sequences(X, lengths, extra, target=y, weights=sequence_weights)
        model = self._learner(data)
        model.emission.check(data)
        kept = [name for name, each in model.parameters.items() if is_kept(self, name, each.letter)]
        given, before = self._checked(model, kept), stored(self, "_fitted", {})
        for name, each in model.parameters.items():
            value = stored(self, name)
            if name not in given and value is not None and value is not before.get(name):
                concerns.warn_of_overwriting(name, each.letter)
        options = Options(self.params, self.n_iter, self.tol)
        monitor = stored(self, "_custom_monitor")
        task = FitTask(
            model, data, given, options, self.n_init, self._steady_rng, monitor, sharding
        )
        # From a start that the caller set, the steps are plain Baum-Welch, and so hmmlearn's.
        if self.tol > 0 and (task.searches or self.warm_start):
            task = replace(task, options=options._replace(extrapolates=True))
        fit, self._report = fit_model(task)
        for name in {*before, *_OPTIONAL} & vars(self).keys():
            delattr(self, name)
        self._fitted: dict[str, Any] = {}
        self._adopt(fit.attributes() | names_of(X, extra) | {"n_features_in_": data.features})
        concerns.tell(self._report, self.verbose and monitor is None)
        return self

    def partial_fit(self, X: ArrayLike, y: None = None, **extra: Unpack[ExtraArrays]) -> Self:
        """Take in rows that follow the training data, by one step of online EM.

        Parameters
        ----------
        X, **extra
            As for `fit`, which this calls if there has been none.
        y : None
            Not used.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(1).fit([0, 1, 1]).partial_fit([1]).emissionprob_
        array([[0.25, 0.75]])
        """
        if (state := stored(self, "state_")) is None:
            return self.fit(X, **extra)
        data, flat = self._bind(X, None, extra, state)[1], copy.copy(self)
        # The present parameters already hold the priors, which must not count twice.
        flat.shrinkage = 0.0
        for setting in fields(self):
            if setting.name.endswith(("_prior", "_weight")):
                setattr(flat, setting.name, setting.default)
        model = flat._learner(None)
        model = model.with_values(self._checked(model, model.parameters))
        fit = update_online(Fit(model, self.occupancy_, state), data, self.params)
        self._adopt(fit.attributes())
        return self

    def score(
        self,
        X: ArrayLike,
        y: Lengths = None,
        *,
        lengths: Lengths = None,
        **extra: Unpack[ExtraArrays],
    ) -> float:
        """Return the log-likelihood.

        Parameters
        ----------
        X, y, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> round(CategoricalHMM(1).fit([0, 1]).score([0]), 3)
        -0.693
        """
        return Model.log_likelihood(*self._bind(X, lengths, extra, target=y))

    def score_rows(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> Vector:
        """Return log p(row t | earlier rows), with NaN for a row that the model does not score.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(1).fit([0, 1]).score_rows([0, None]).round(3)
        array([-0.693,    nan])
        """
        model, data = self._bind(X, lengths, extra)
        return np.where(data.gaps == data.features, np.nan, model.filter(data).log_densities)

    def score_samples(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> tuple[float, Matrix]:
        """Return the log-likelihood, and the probabilities of `predict_proba`.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).score_samples([0, 1])[1].round(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return Model.smooth(*self._bind(X, lengths, extra))

    def predict_proba(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> Matrix:
        """Return P(state at t | all rows), shape (rows, states). This uses hindsight.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).predict_proba([None, 1]).round(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return self.score_samples(X, lengths, **extra)[1]

    def filter_proba(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> Matrix:
        """Return P(state at t | rows up to t), shape (rows, states).

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).filter_proba([0, None]).round(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        return Model.filter(*self._bind(X, lengths, extra)).probabilities

    def transform(self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]) -> Any:
        """Return `filter_proba`, as a frame with X's index if `set_output` asks for one.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = CategoricalHMM(2).set_output(transform="pandas").fit([0, 1] * 20)
        >>> list(model.transform([0, 1]))
        ['state_0', 'state_1']
        """
        return self.filter_proba(X, lengths, **extra)

    def fit_transform(
        self, X: ArrayLike, y: Lengths = None, *, lengths: Lengths = None, **others: Any
    ) -> Any:
        """Fit, and `transform` the same sequences. The parameters have then seen every row.

        Parameters
        ----------
        X, y, lengths, **others
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit_transform([0, 1] * 20).shape
        (40, 2)
        """
        self.fit(X, y, lengths=lengths, **others)
        extra: Any = {name: others.get(name) for name in ExtraArrays.__annotations__}
        return Model.filter(*self._bind(X, lengths, extra, target=y)).probabilities

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Any:
        """Return the names of the columns of `transform`.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of X's columns, which are only checked.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).get_feature_names_out().tolist()
        ['state_0', 'state_1']
        """
        required(self, "startprob_")
        if input_features is not None:
            check_names(self, pd.DataFrame(columns=np.asarray(input_features)), {})
        return np.array([f"state_{state}" for state in range(self.n_components)], dtype=object)

    def advance(
        self, X: ArrayLike, state: FilterState | None = None, **extra: Unpack[ExtraArrays]
    ) -> Filtered:
        """Filter X as the rows that follow `state`, at a cost that ignores what came before.

        Parameters
        ----------
        X, **extra
            As for `fit`.
        state : FilterState, optional
            From `state_` or an earlier call. With none, X begins a sequence.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = CategoricalHMM(2).fit([0, 1] * 20)
        >>> model.advance([None], model.state_).probabilities.round(2)
        array([[1., 0.]])
        """
        return Model.filter(*self._bind(X, None, extra, state))

    def decode(
        self,
        X: ArrayLike,
        lengths: Lengths = None,
        algorithm: str | None = None,
        **extra: Unpack[ExtraArrays],
    ) -> tuple[float, Indices]:
        """Return log p(X, path), and the path. This uses hindsight.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.
        algorithm : {"viterbi", "map"}, optional
            The likeliest path, or the likeliest state of each row on its own.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).decode([0, 1, 0])[1]
        array([0, 1, 0])
        """
        check_choice("algorithm", algorithm := algorithm or self.algorithm, DECODERS)
        decoder = Model.best_path if algorithm == "viterbi" else Model.likeliest_states
        return decoder(*self._bind(X, lengths, extra))

    def predict(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> Indices:
        """Return the path of `decode`.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).predict([0, 1, 0])
        array([0, 1, 0])
        """
        return self.decode(X, lengths, **extra)[1]

    def log_densities(self, X: ArrayLike, **extra: Unpack[ExtraArrays]) -> Matrix:
        """Return log p(row | state), shape (rows, states).

        Parameters
        ----------
        X, **extra
            As for `fit`. Only `regressors` bear on the result.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(1).fit([0, 1]).log_densities([0]).round(3)
        array([[-0.693]])
        """
        model, data = self._bind(X, None, extra)
        return model.emission.evaluate(replace(data, forbidden=None))[0].T

    def _compute_log_likelihood(self, X: ArrayLike) -> Matrix:
        """hmmlearn's name for `log_densities`, which hand-written filters call."""
        return self.log_densities(X)

    def sample_posterior(
        self,
        X: ArrayLike,
        lengths: Lengths = None,
        paths: int = 1,
        random_state: Seed = None,
        **extra: Unpack[ExtraArrays],
    ) -> Indices:
        """Return state paths drawn given all of X, shape (paths, rows).

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.
        paths : int, default 1
            How many to draw.
        random_state : int, Generator or RandomState, optional
            In place of the estimator's.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).sample_posterior([0, 1], random_state=0)
        array([[0, 1]])
        """
        check_count("paths", paths)
        model, data = self._bind(X, lengths, extra)
        return model.posterior_paths(data, paths, self._fresh_rng(random_state))

    def sample(
        self,
        n_samples: int = 1,
        random_state: Seed = None,
        currstate: int | None = None,
        *,
        inputs: ArrayLike | None = None,
        regressors: ArrayLike | None = None,
    ) -> tuple[Any, Indices]:
        """Return a new sequence of rows, and their states.

        Parameters
        ----------
        n_samples : int, default 1
            The number of rows.
        random_state : int, Generator or RandomState, optional
            In place of the estimator's.
        currstate : int, optional
            The first state.
        inputs, regressors : array-like, optional
            A row for each new row, where the model needs them.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).sample(3, random_state=0, currstate=1)[1]
        array([1, 0, 1])
        """
        check_count("n_samples", n_samples)
        future = self._future(self._model(), n_samples, None, inputs, regressors)
        future = future if currstate is None else future.starting_in(currstate)
        rows, states = future.draw(1, self._fresh_rng(random_state))
        return rows[0], states[0]

    def simulate(
        self,
        state: FilterState,
        horizon: int,
        paths: int,
        rng: np.random.Generator,
        *,
        future_inputs: ArrayLike | None = None,
        future_regressors: ArrayLike | None = None,
    ) -> Floats:
        """Return rows that may follow `state`, shape (paths, horizon, features).

        Parameters
        ----------
        state, horizon, paths, future_inputs, future_regressors
            As for `forecast`.
        rng : Generator
            The source of the draws.

        Examples
        --------
        >>> import numpy as np
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = CategoricalHMM(2).fit([0, 1] * 20)
        >>> model.simulate(model.state_, 3, 1, np.random.default_rng(0)).ravel()
        array([0, 1, 0])
        """
        model, origin = self._origin(None, horizon, state, {})
        future = self._future(model, horizon, origin, future_inputs, future_regressors)
        return future.draw(paths, rng)[0]

    def forecast(
        self,
        X: ArrayLike | None,
        horizon: int = 1,
        *,
        state: FilterState | None = None,
        feature: int = 0,
        paths: int = PATHS,
        future_inputs: ArrayLike | None = None,
        future_regressors: ArrayLike | None = None,
        **extra: Unpack[ExtraArrays],
    ) -> Outlook:
        """Give the state probabilities, means, variances and distributions of the steps to come.

        Parameters
        ----------
        X, **extra
            The rows so far, as for `fit`. X may be None if there is a `state`.
        horizon : int, default 1
            The number of steps.
        state : FilterState, optional
            Where the filter stood before X.
        feature : int, default 0
            The column whose running sum the distributions describe.
        paths : int, default 10,000
            The simulated paths behind any distribution that is not exact.
        future_inputs, future_regressors : array-like, optional
            A row for each step. By default the inputs stay at their last row.

        Examples
        --------
        >>> from regimecast.hmm import GaussianHMM
        >>> X = [1.0, 2.0, 3.0] * 10
        >>> GaussianHMM(1).fit(X).forecast(X, 2).means.round(2).ravel()
        array([2., 2.])
        """
        model, origin = self._origin(X, horizon, state, extra)
        future = self._future(model, horizon, origin, future_inputs, future_regressors)
        return future.outlook(feature, paths, self._steady_rng())

    def states_ahead(self, state: FilterState, horizon: int) -> Matrix:
        """Return just the `state_probabilities` of a forecast from `state`.

        Parameters
        ----------
        state, horizon
            As for `forecast`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = CategoricalHMM(2).fit([0, 1] * 20)
        >>> model.states_ahead(model.state_, 2).round(2).tolist()
        [[1.0, 0.0], [0.0, 1.0]]
        """
        model, origin = self._origin(None, horizon, state, {})
        return predict_states(model.chain_after(origin, origin.inputs), model.states, horizon)

    def remaining_stay(
        self,
        X: ArrayLike | None,
        horizon: int = 20,
        *,
        state: FilterState | None = None,
        **extra: Unpack[ExtraArrays],
    ) -> RemainingStay:
        """Say how much longer the stay at the end of X will last, if the inputs do not change.

        Parameters
        ----------
        X, horizon, state, **extra
            As for `forecast`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> X = ([0] * 10 + [1] * 10) * 5
        >>> round(CategoricalHMM(2).fit(X).remaining_stay(X).expected_rows[0])
        9
        """
        model, origin = self._origin(X, horizon, state, extra)
        chain = model.chain_after(origin, origin.inputs)
        return RemainingStay.of(chain, origin.filtered, model.states, horizon)

    def get_stationary_distribution(self) -> Vector:
        """Return the long-run share of rows in each state, with any inputs at their means.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).get_stationary_distribution().round(2)
        array([0.5, 0.5])
        """
        return stationary_distribution(self._model().values["transmat_"])

    def expected_stays(self) -> Vector:
        """Return the mean length of a stay in each state, with any inputs at their means.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).expected_stays().round(2)
        array([1., 1.])
        """
        return expected_stays(self._model().values["transmat_"])

    def chain(self, inputs: ArrayLike | None = None) -> Chain:
        """Return the hidden chain as the kernels take it.

        Parameters
        ----------
        inputs : array-like, optional
            Each row gives the chain a row of transition probabilities.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(2).fit([0, 1] * 20).chain().start.round(2)
        array([1., 0.])
        """
        check_names(self, None, {"inputs": inputs})
        table = None if inputs is None else as_covariates(inputs, None, "inputs")
        return self._model().transition.chain(table)

    def transition_matrices(self, inputs: ArrayLike) -> Floats:
        """Return the transition matrix that each row of inputs gives, shape (rows, from, to).

        Parameters
        ----------
        inputs : array-like of shape (rows, inputs)
            Values of the inputs that the model was fitted with.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = CategoricalHMM(2).fit([0, 0, 1, 1] * 10, inputs=[0, 1] * 20)
        >>> model.transition_matrices([1]).round().tolist()
        [[[0.0, 1.0], [1.0, 0.0]]]
        """
        probabilities = as_sparse(self.chain(inputs).transitions).probabilities
        return probabilities.reshape(-1, self.n_components, self.n_components)

    @property
    def n_parameters(self) -> int:
        """How many numbers a fit is free to choose."""
        return self._model().free_count(self.params)

    def criteria(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> dict[str, float]:
        """Return the log-likelihood, and "aic", "bic" and "hqc", for which lower is better.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> list(CategoricalHMM(1).fit([0, 1]).criteria([0, 1]))
        ['log_likelihood', 'aic', 'bic', 'hqc']
        """
        model, data = self._bind(X, lengths, extra)
        free = model.free_count(self.params)
        return criteria_of(model.log_likelihood(data), free, data.observed_rows)

    def aic(self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]) -> float:
        """Return Akaike's information criterion.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> round(CategoricalHMM(1).fit([0, 1]).aic([0, 1]), 2)
        4.77
        """
        return self.criteria(X, lengths, **extra)["aic"]

    def bic(self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]) -> float:
        """Return the Bayesian information criterion.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> round(CategoricalHMM(1).fit([0, 1]).bic([0, 1]), 2)
        3.47
        """
        return self.criteria(X, lengths, **extra)["bic"]

    def hqc(self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]) -> float:
        """Return Hannan and Quinn's information criterion.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> round(CategoricalHMM(1).fit([0, 1]).hqc([0, 1]), 2)
        2.77
        """
        return self.criteria(X, lengths, **extra)["hqc"]

    def standard_errors(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> Values:
        """Return each fitted attribute's standard errors, from the observed information.

        An estimate on the edge of its range, such as a probability of zero, gets NaN.

        Parameters
        ----------
        X, lengths, **extra
            The training data, as for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> X = [0, 1] * 50
        >>> CategoricalHMM(1).fit(X).standard_errors(X)["emissionprob_"].round(2)
        array([[0.05, 0.05]])
        """
        return standard_errors(*self._bind(X, lengths, extra), self.params)

    def pseudo_residuals(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> Matrix:
        """Return each value's one-step forecast error, which is standard normal if all is well.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import GaussianHMM
        >>> GaussianHMM(1).fit([1.0, 3.0] * 10).pseudo_residuals([4.0]).round(2)
        array([[2.]])
        """
        return residuals.pseudo_residuals(*self._bind(X, lengths, extra), self._steady_rng())

    def calibration(
        self, X: ArrayLike, lengths: Lengths = None, **extra: Unpack[ExtraArrays]
    ) -> pd.DataFrame:
        """Test the pseudo-residuals of each feature. A small p-value speaks against the model.

        Parameters
        ----------
        X, lengths, **extra
            As for `fit`.

        Examples
        --------
        >>> from regimecast.hmm import GaussianHMM
        >>> X = [1.0, 3.0, 2.5] * 20
        >>> GaussianHMM(1).fit(X).calibration(X)["p_uncorrelated"].item() < 0.01
        True
        """
        return residuals.calibration(self.pseudo_residuals(X, lengths, **extra))

    def validate(self) -> None:
        """Raise unless the settings and the attributes make a model.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(1).fit([0, 1]).validate()
        """
        self._model()

    def save(self, path: PathLike) -> None:
        """Write versioned JSON, which `load_model` opens.

        Parameters
        ----------
        path : str or path
            The file to write.

        Examples
        --------
        >>> from tempfile import TemporaryDirectory
        >>> from regimecast.hmm import CategoricalHMM
        >>> with TemporaryDirectory() as folder:
        ...     CategoricalHMM(1).fit([0, 1]).save(f"{folder}/model.json")
        """
        write_document(path, self.to_document())

    def to_document(self) -> Document:
        """Return the settings and all that was fitted, as plain data for JSON.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> CategoricalHMM(1).fit([0, 1]).to_document()["family"]
        'CategoricalHMM'
        """
        attributes = {name: value for name, value in vars(self).items() if name.endswith("_")}
        attributes |= self._model().values | {"monitor_": stored(self, "_report")}
        return storage.encode(type(self), self.get_params(), attributes)

    @classmethod
    def from_document(cls, document: Any, name: str = "the document") -> "BaseHMM":
        """Rebuild an estimator of any family from its `to_document`.

        Parameters
        ----------
        document : dict
            The plain data.
        name : str
            Where it came from, for error messages.

        Examples
        --------
        >>> from regimecast.hmm import BaseHMM, CategoricalHMM
        >>> BaseHMM.from_document(CategoricalHMM(1).fit([0, 1]).to_document())
        CategoricalHMM()
        """
        with storage.decoded(document, BaseHMM, name) as (family, settings, attributes):
            estimator: BaseHMM = family(**settings)
            estimator._report = attributes.pop("monitor_", None)
            estimator._adopt(attributes)
            estimator._adopt({"n_features_in_": estimator._model().emission.features})
        return estimator

    @property
    def monitor_(self) -> Any:
        """The last fit's `ConvergenceMonitor`. One that you set decides when EM stops."""
        for name in ("_custom_monitor", "_report"):
            if (monitor := stored(self, name)) is not None:
                return monitor
        return FitReport(self.tol, self.n_iter, self.verbose)

    @monitor_.setter
    def monitor_(self, monitor: Monitor) -> None:
        self._custom_monitor = monitor

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments, which a fit never changes.

        Parameters
        ----------
        deep : bool, default True
            As in scikit-learn.

        Examples
        --------
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = CategoricalHMM(1).fit([0, 1])
        >>> model.n_features, model.get_params()["n_features"]
        (2, None)
        """
        settings: dict[str, Any] = super().get_params(deep)
        return settings | {name: stored(self, name) for name in settings.keys() & {"n_features"}}

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        concerns.warn_of_unused_hooks(cls)

    def __sklearn_is_fitted__(self) -> bool:
        return stored(self, "transmat_") is not None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _emission(self, training: Sequences | None) -> Emission:
        """Return the emission with no values: for a fit to `training`, or else as it was set."""
        return self.emission(self.n_components, self._feature_count(training))

    def _learner(self, training: Sequences | None) -> Model:
        """Return what EM works on, with no values. A variational one is not what inference uses."""
        return Model.of(transition_of(self, training), self._emission(training))

    def _feature_count(self, training: Sequences | None) -> int:
        if training is not None:
            return training.features
        if self._sized_by is None:
            return int(stored(self, "n_features_in_") or stored(self, "n_features") or 1)
        shape = np.shape(required(self, self._sized_by))
        return shape[-1] if len(shape) > 1 else 1

    def _table(self, X: ArrayLike) -> Matrix:
        rows, *width = getattr(X, "shape", None) or (0,)
        require_memory(3 * rows * math.prod(width), f"a table of {rows:,} rows")
        return as_table(X, "X")

    def _with_predictors(self, data: Sequences, recent: Matrix | None) -> Sequences:
        """Return the data with whatever its rows are regressed on, given the rows before it."""
        if data.predictors is not None:
            raise RegimecastError(NO_REGRESSORS)
        return data

    def _check_data(self, model: Model, data: Sequences) -> None:
        if data.features != (needed := model.emission.features):
            raise RegimecastError(
                f"X has {data.features} features, but {type(self).__name__} is expecting {needed} "
                f"features as input: give it {needed} in place of {data.features} columns"
            )
        model.emission.check(data)
        model.require_room(data)

    def _check_settings(self) -> None:
        check_count("n_components", self.n_components)
        require_memory(4 * self.n_components**2, f"a model of {self.n_components:,} states")
        check_count("n_iter", self.n_iter, least=0)
        check_count("n_init", self.n_init)
        check_choice("algorithm", self.algorithm, DECODERS)
        check_choice("implementation", self.implementation, ("log", "scaling"))
        check_choice("durations", self.durations, ("geometric", "explicit"))
        if self.max_stay is not None:
            check_count("max_stay", self.max_stay, 2, MOST_AGES)
        if not 0 <= self.shrinkage < math.inf:
            raise RegimecastError(f"shrinkage must be zero or more, not {self.shrinkage}")

    def _checked(self, model: Model, names: Iterable[str]) -> Values:
        return {name: model.parameters[name].checked(name, required(self, name)) for name in names}

    def _model(self) -> Model:
        """Return the model that the attributes describe."""
        self._check_settings()
        model = Model.of(transition_of(self, None), self._emission(None))
        return model.with_values(self._checked(model, model.parameters))

    def _sequences(
        self,
        X: ArrayLike,
        lengths: Lengths,
        extra: ExtraArrays,
        after: FilterState | None = None,
        target: Lengths = None,
        weights: ArrayLike | None = None,
    ) -> Sequences:
        table = self._table(X)
        if target is not None and (second := lengths_in(target, len(table))) is not None:
            if lengths is None:
                lengths = second
            elif np.size(second) != len(table):
                raise RegimecastError("lengths are given twice: after X, and by keyword")
        data = Sequences.of(table, lengths, self.n_components, weights=weights, **extra)
        return self._with_predictors(data, None if after is None else after.recent)

    def _bind(
        self,
        X: ArrayLike,
        lengths: Lengths,
        extra: ExtraArrays,
        after: FilterState | None = None,
        target: Lengths = None,
    ) -> tuple[Model, Sequences]:
        """Return the model, and data that has been checked against it and goes on from `after`."""
        model = self._model()
        check_names(self, X, extra)
        data = self._sequences(X, lengths, extra, after, target)
        self._check_data(model, data)
        if after is not None:
            data.start = model.chain_after(after, after.inputs).start
        return model, data

    def _origin(
        self, X: ArrayLike | None, horizon: int, state: FilterState | None, extra: ExtraArrays
    ) -> tuple[Model, FilterState]:
        """Return the model, and the state from which a forecast starts."""
        check_count("horizon", horizon)
        require_memory(50 * horizon * self.n_components, f"a horizon of {horizon:,}")
        if X is not None:
            model, data = self._bind(X, None, extra, state)
            return model, model.filter(data).state
        if state is None:
            raise RegimecastError("a forecast needs rows, or the state that follows them")
        return self._model(), state

    def _future(
        self,
        model: Model,
        rows: int,
        after: FilterState | None,
        inputs: ArrayLike | None,
        regressors: ArrayLike | None = None,
    ) -> ForecastModel:
        check_names(self, None, {"inputs": inputs, "regressors": regressors})
        return ForecastModel.of(model, rows, after, inputs, regressors)

    def _adopt(self, attributes: dict[str, Any]) -> None:
        """Set attributes, and remember that they are not the caller's own."""
        for name, value in attributes.items():
            setattr(self, name, value)
        self._fitted = stored(self, "_fitted", {}) | {
            name: stored(self, name) for name in attributes
        }

    def _fresh_rng(self, seed: Seed) -> np.random.Generator:
        """Return a generator for samples, which differ each time unless there is a seed."""
        return as_generator(self.random_state if seed is None else seed)

    def _steady_rng(self) -> np.random.Generator:
        """Return a generator for results that should repeat even when there is no seed."""
        return as_generator(0 if self.random_state is None else self.random_state)
