"""Fitting a ladder: the most probable parameters, found by BFGS with the exact gradient."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from regimecast.arguments import check_count
from regimecast.arrays import Matrix, Vector
from regimecast.bfgs import minimise
from regimecast.errors import RegimecastError
from regimecast.hmm.ladder.bars import BarSignals, checked_bars, checked_signals
from regimecast.hmm.ladder.curvature import posterior_axes
from regimecast.hmm.ladder.drift import centred_terms
from regimecast.hmm.ladder.model import LadderHMM, Signals
from regimecast.hmm.ladder.parameters import OBSERVED_TERMS, OWN_TERMS, Term, layout_of
from regimecast.hmm.ladder.ranges import RangeLaw
from regimecast.hmm.memory import require_memory
from regimecast.kernels.ladder import STATES
from regimecast.kernels.ladder_signals import LEVEL, RANGE, RANGED, USUAL_LOG_RANGE, VOLATILITY
from regimecast.kernels.ladder_states import SHOCK

HALF_LIFE = 1500
_PILOT_BARS = 500
"""A first fit of many bars takes its early steps on this many."""
_TOLERANCE, _REFIT_TOLERANCE = 0.25, 1.0
"""A fit takes its last step from within about this many standard errors of the best parameters."""


def fit_ladder(
    returns: ArrayLike,
    ranges: ArrayLike | None = None,
    *,
    terms: Sequence[Term] = (),
    signals: Signals = None,
    half_life: int = HALF_LIFE,
    previous: LadderHMM | None = None,
    hidden: bool = True,
    bars_a_day: int = 1,
) -> LadderHMM:
    """Return the most probable ladder for some bars.

    Parameters
    ----------
    returns, ranges
        Log returns and log true ranges, with NaN where one is missing.
    terms, signals
        Outside terms to add to the ladder's own, and each one's value on every bar, by name.
        A term with a `signal` replaces the ladder's own of that name.
    half_life
        A bar counts half as much as one this many bars later.
    previous
        An earlier fit to start from. It may have other terms.
    hidden
        False fits the same terms with no hidden state, which is an EGARCH.
    bars_a_day
        For intraday bars, how many make a day. The limits on the drift are those of a day.

    Examples
    --------
    >>> import numpy as np
    >>> from regimecast.hmm.ladder import Term
    >>> returns = np.random.default_rng(0).normal(0, 0.01, 500) * np.tile([1, 2], 250)
    >>> odd = Term("odd_bar", "scale", 0.0, 1.0)
    >>> model = fit_ladder(returns, terms=[odd], signals={"odd_bar": np.tile([0, 1], 250)})
    >>> round(np.exp(model.named_parameters["odd_bar"]))
    2
    """
    changes, spans = checked_bars(returns, ranges)
    check_count("half_life", half_life)
    check_count("bars_a_day", bars_a_day)
    sizes = np.abs(changes[np.abs(changes) > 0])
    if not len(sizes):
        raise RegimecastError("a ladder needs returns that are not all zero or missing")
    require_memory(12 * STATES * len(changes), f"fitting a ladder to {len(changes):,} bars")
    # One break must not set the usual size.
    unit = float(np.minimum(sizes, 20 * np.median(sizes)).mean() * np.sqrt(np.pi / 2))
    names = {term.name for term in terms if term.signal is not None}
    own = OWN_TERMS if hidden else OBSERVED_TERMS
    listed = (*(term for term in own if term.name not in names), *terms)
    blank = LadderHMM(layout_of(listed).prior_means, unit, listed)
    outside = checked_signals(blank.layout.outside, signals or {}, len(changes))
    bars = BarSignals.read(changes / unit, spans / unit, blank.start.memory, outside)
    weights = 0.5 ** (np.arange(len(changes))[::-1] / half_life)
    centred = centred_terms(blank.terms, bars, bars_a_day)
    layout, level = layout_of(centred), float(np.average(bars.signals[LEVEL, :-1], weights=weights))
    model = LadderHMM(layout.prior_means, unit, centred, hidden, long_run_level=level)
    model = _warmed(model, previous) if previous else model
    # A refit knows the curvature, so it can trust a longer last step.
    tolerance = _TOLERANCE if model.covariance is None else _REFIT_TOLERANCE
    if model.covariance is None and len(weights) > 4 * _PILOT_BARS and hidden:
        model = _maximise(model, bars.tail(_PILOT_BARS), weights[-_PILOT_BARS:], _REFIT_TOLERANCE)
    return _maximise(model, bars, weights, tolerance)


def log_likelihood(
    model: LadderHMM, bars: BarSignals, weights: Vector
) -> tuple[float, Vector, Matrix]:
    """Return the weighted sum of one-step log densities, its gradient, and the predicted states."""
    table, log_scales = bars.predictors(model.coefficients)
    forward = model.dynamics.run(table, bars.seen, model.dynamics.start)
    gradients = forward.backward(weights)
    d_coefficients = bars.backpropagate(table, log_scales, gradients.bars, weights)
    total = weights @ (forward.log_densities - log_scales * bars.seen)
    gradient = model.layout.pack(d_coefficients, gradients.shape, gradients.noise)
    return float(total), gradient, forward.predicted


def _warmed(model: LadderHMM, previous: LadderHMM) -> LadderHMM:
    """Start from the last fit, for the names that it had."""
    layout, parameters, covariance = model.layout, model.parameters.copy(), None
    kept = [name for name in layout.names if name in previous.layout.names]
    new, old = ([each.names.index(name) for name in kept] for each in (layout, previous.layout))
    # Counted from the priors, since those of the mean move with each fit.
    scores = (previous.parameters - previous.layout.prior_means) / previous.layout.prior_sds
    parameters[new] += scores[old] * layout.prior_sds[new]
    if previous.covariance is not None:
        covariance = np.eye(len(parameters))
        covariance[np.ix_(new, new)] = previous.covariance[np.ix_(old, old)]
    return replace(model, parameters=parameters, covariance=covariance)


def _maximise(model: LadderHMM, bars: BarSignals, weights: Vector, tolerance: float) -> LadderHMM:
    """Search in coordinates where the posterior is about a standard normal."""
    layout, correction = model.layout, np.eye(len(model.parameters))
    if model.covariance is not None:
        variances, directions = np.linalg.eigh(model.covariance)
        correction = directions * np.sqrt(np.abs(variances))
    axes = posterior_axes(layout, bars, weights) @ correction
    predicted = np.empty(0)

    def cost(point: Vector) -> tuple[float, Vector]:
        nonlocal predicted
        parameters, predicted = model.parameters + axes @ point, np.empty(0)  # frees the last pass
        penalty, slopes = layout.prior_cost(parameters)
        fit, gradient, predicted = log_likelihood(
            replace(model, parameters=parameters), bars, weights
        )
        return penalty - fit, (slopes - gradient) @ axes

    point, inverse = minimise(cost, len(axes), tolerance)
    learnt = None if inverse is None else correction @ inverse @ correction.T
    model = replace(model, parameters=model.parameters + axes @ point, covariance=learnt)
    return replace(model, range_law=_range_law(model, bars, predicted))


def _range_law(model: LadderHMM, bars: BarSignals, predicted: Matrix) -> RangeLaw:
    table, log_scales = bars.predictors(model.coefficients)
    states = model.dynamics.mean_states(predicted[:-1])
    ranges = np.exp(bars.signals[RANGE] + USUAL_LOG_RANGE + bars.signals[VOLATILITY])[:-1]
    columns = ranges * np.exp(-log_scales - states), table[SHOCK] * np.exp(-states), states
    return RangeLaw.fit(*(column[bars.signals[RANGED, :-1] > 0] for column in columns))
