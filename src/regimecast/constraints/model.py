"""Any estimator, made smaller by rules and kept to them."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from regimecast.arguments import check_count
from regimecast.arrays import Indices, Mask, Matrix
from regimecast.constraints.clause import Clause
from regimecast.constraints.inference import Inference
from regimecast.constraints.reduction import Reduction, reduce
from regimecast.constraints.rule_file import Rules, read_rules
from regimecast.constraints.search import BUDGET
from regimecast.constraints.window import UNOBSERVED, Window
from regimecast.errors import RegimecastError
from regimecast.hmm import BaseHMM, CategoricalHMM
from regimecast.hmm.checks import as_numbers
from regimecast.hmm.sequences import as_table

# The chance that a removed move gets when it returns: enough for a refit to learn from, and
# between fits so little that each row still sums to one within the estimators' tolerance.
_RETURN_IN_FIT, _RETURN_BETWEEN_FITS = 1e-3, 5e-6


class Known(TypedDict, total=False):
    """What may stand beside X, row for row."""

    dates: ArrayLike | pd.Index | None
    """By default the index of X, if that holds dates."""
    observed: ArrayLike | None
    """Symbols, NaN where unknown. By default those of a CategoricalHMM."""
    sentiment: ArrayLike | None
    inputs: ArrayLike | None
    regressors: ArrayLike | None


@dataclass(eq=False)
class ConstrainedHMM:
    """An estimator under rules.

    X is one sequence. `fit` starts from whatever parameters the estimator has, or with
    `warm_start` from the last fit, and leaves the estimator itself as it was. An estimator that
    is already fitted can be scored and decoded under the rules with no further fit.

    Parameters
    ----------
    estimator : BaseHMM
        Any estimator of `regimecast.hmm`.
    rules : rule, list of rules or path
        What is known of the states, or a TOML file of it.
    names : list of str, optional
        What the rules may call the states, beside their numbers.
    budget : int, default 2,000
        The most trials that the search makes.
    warm_start : bool, default False
        Whether each fit starts from the last.

    Attributes
    ----------
    estimator_ : BaseHMM
        The reduced model. A removed state keeps its number, and no move leads to it.
    reduction_ : Reduction
        What survived the rules.

    Examples
    --------
    >>> from regimecast.constraints import ConstrainedHMM, Only
    >>> from regimecast.hmm import CategoricalHMM
    >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
    >>> model.reduction_.allowed[0].tolist()
    [False, True]
    """

    estimator: BaseHMM
    rules: Rules
    names: Sequence[str] | None = None
    budget: int = BUDGET
    warm_start: bool = False
    estimator_: BaseHMM = field(init=False, repr=False)
    reduction_: Reduction = field(init=False, repr=False)

    def __post_init__(self) -> None:
        check_count("budget", self.budget, least=0)
        self._rules = read_rules(self.rules)

    def fit(self, X: ArrayLike, **known: Unpack[Known]) -> Self:
        """Reduce the model, then run Baum-Welch on the states and moves that are left.

        Parameters
        ----------
        X : array-like of shape (rows, features)
            One sequence.
        **known
            Any of `dates`, `observed`, `sentiment`, `inputs` and `regressors`, one entry a row.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> model.estimator_.startprob_.round(2)
        array([0., 1.])
        """
        reduction = reduce(self._rules, self._window(X, known), self.budget)
        estimator = copy.copy(self.estimator)
        if self.warm_start and self._is_fitted:
            estimator = self._reopened(self._closed_moves(), _RETURN_IN_FIT)
            estimator.warm_start = True
        if not reduction.moves.all() or hasattr(estimator, "transmat_"):
            estimator.transmat_ = _reduced(getattr(estimator, "transmat_", 1.0), reduction)
        estimator.init_params = ""
        self.estimator_ = estimator.fit(
            X,
            allowed=reduction.mask,
            inputs=known.get("inputs"),
            regressors=known.get("regressors"),
        )
        self.reduction_ = reduction
        return self

    def score(self, X: ArrayLike, **known: Unpack[Known]) -> float:
        """Return the log of the probability of X together with a path that obeys the rules.

        Parameters
        ----------
        X, **known
            As for `fit`.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> abs(model.score([0, 1])) < 0.01
        True
        """
        return self.inference(X, **known).score()

    def decode(self, X: ArrayLike, **known: Unpack[Known]) -> tuple[float, Indices]:
        """Return log p(X, path) and the likeliest path that obeys every rule.

        Parameters
        ----------
        X, **known
            As for `fit`.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> model.decode([0, 1])[1]
        array([1, 0])
        """
        return self.inference(X, **known).decode()

    def predict(self, X: ArrayLike, **known: Unpack[Known]) -> Indices:
        """Return the path of `decode`.

        Parameters
        ----------
        X, **known
            As for `fit`.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> model.predict([0, 1])
        array([1, 0])
        """
        return self.decode(X, **known)[1]

    def predict_proba(self, X: ArrayLike, **known: Unpack[Known]) -> Matrix:
        """Return P(state at t | all rows and rules), shape (rows, states). This uses hindsight.

        Parameters
        ----------
        X, **known
            As for `fit`.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> model.predict_proba([0]).round(2)
        array([[0., 1.]])
        """
        return self.inference(X, **known).smooth()

    def filter_proba(self, X: ArrayLike, **known: Unpack[Known]) -> Matrix:
        """Return P(state at t | the rows and the rules up to t), shape (rows, states).

        Parameters
        ----------
        X, **known
            As for `fit`.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> model.filter_proba([0]).round(2)
        array([[0., 1.]])
        """
        return self.inference(X, **known).filter()

    def inference(self, X: ArrayLike, **known: Unpack[Known]) -> Inference:
        """Bind the model to data once, for several questions.

        Parameters
        ----------
        X, **known
            As for `fit`.

        Examples
        --------
        >>> from regimecast.constraints import ConstrainedHMM, Only
        >>> from regimecast.hmm import CategoricalHMM
        >>> model = ConstrainedHMM(CategoricalHMM(2), Only(1, on=0)).fit([0, 1] * 10)
        >>> model.inference([0, 1]).decode()[1]
        array([1, 0])
        """
        window, estimator = self._window(X, known), self.estimator
        limits = Clause.all_of([], window)
        if self._is_fitted:
            returning = self._closed_moves() & self.reduction_.permitted
            estimator = self._reopened(returning, _RETURN_BETWEEN_FITS / len(returning))
            limits = Clause(moves=self.reduction_.permitted)
        chain = limits.restrict(estimator.chain(known.get("inputs")))
        log_densities = estimator.log_densities(X, regressors=known.get("regressors"))
        return Inference(chain, log_densities, self._rules, window, self.budget)

    @property
    def _is_fitted(self) -> bool:
        return hasattr(self, "reduction_")

    def _closed_moves(self) -> Mask:
        """Return the moves that the reduction closed, as against the caller's own zeros."""
        given = np.asarray(getattr(self.estimator, "transmat_", 1.0))
        return np.asarray((self.estimator_.transmat_ == 0) & (given > 0))

    def _reopened(self, moves: Mask, chance: float) -> BaseHMM:
        estimator = copy.copy(self.estimator_)
        estimator.transmat_ = estimator.transmat_ + chance * moves
        return estimator

    def _window(self, X: ArrayLike, known: Known) -> Window:
        states, table = self.estimator.n_components, as_table(X, "X")
        names = [str(name) for name in (range(states) if self.names is None else self.names)]
        if not len(names) == len(set(names)) == states:
            raise RegimecastError(f"names must hold {states} different names, one for each state")
        dates, observed, sentiment = (
            known.get("dates"),
            known.get("observed"),
            known.get("sentiment"),
        )
        if observed is None and isinstance(self.estimator, CategoricalHMM):
            observed = table[:, 0]
        return Window(
            names,
            _dates(getattr(X, "index", None) if dates is None else _parsed(dates), len(table)),
            None if observed is None else _symbols(observed),
            None if sentiment is None else as_numbers(sentiment, "sentiment"),
        )


def _reduced(matrix: ArrayLike, reduction: Reduction) -> Matrix:
    """Return the matrix with a zero for each removed move, and rows that sum to one again."""
    # The row of a state that is never left is never used, but the estimator needs one.
    is_left = reduction.moves.any(axis=1, keepdims=True)
    kept = np.where(is_left, reduction.moves, reduction.permitted) * as_numbers(matrix, "transmat_")
    kept += np.diag(~kept.any(axis=1))
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def _parsed(dates: ArrayLike | pd.Index) -> pd.DatetimeIndex:
    try:
        given = dates if isinstance(dates, pd.Index) else np.asarray(dates)
        if given.dtype.kind == "M":
            return pd.DatetimeIndex(given)  # parsing would take a tenth of a daily refit
        return pd.DatetimeIndex(pd.to_datetime(pd.Index(given), format="ISO8601", cache=False))
    except (TypeError, ValueError):
        raise RegimecastError("dates must hold dates, such as 2020-01-31") from None


def _dates(index: object, rows: int) -> pd.Index:
    if not isinstance(index, pd.DatetimeIndex):
        return pd.RangeIndex(rows)
    if len(index) != rows or (index.values < index.values[0]).any():
        raise RegimecastError(f"there must be a date for each of the {rows} rows, oldest first")
    return index


def _symbols(observed: ArrayLike) -> Indices:
    numbers = as_numbers(observed, "observed")
    known = numbers[~np.isnan(numbers)]
    if not (np.isfinite(known) & (known >= 0) & (known == np.floor(known))).all():
        raise RegimecastError("observed symbols must be whole numbers from 0 up, or NaN")
    return np.nan_to_num(numbers, nan=UNOBSERVED).astype(np.int64)
