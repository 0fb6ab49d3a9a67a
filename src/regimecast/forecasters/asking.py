"""Fitting and asking any model, with draws that depend on the seed and the origin alone."""

import math
from collections.abc import Sequence
from typing import cast

import numpy as np

from regimecast.arrays import Matrix
from regimecast.errors import RegimecastError
from regimecast.forecasters.protocol import (
    Fitted,
    Forecasts,
    ForecastsBlocks,
    GivesRegimes,
    Model,
    Simulates,
    Step,
)
from regimecast.market.history import History

_FIT, _FORECAST, _PATHS, _REGIMES = range(4)
_TRADED_SHARE = 0.7
"""The share of a bar's variance that comes in many small moves, and not in gaps."""


def fit_at(model: Model, history: History, seed: int, previous: Fitted | None = None) -> Fitted:
    """Fit on `history`, from the `previous` fit if there is one."""
    fitted = model.fit(history, _generator(seed, history, _FIT), previous)
    if fitted is None:
        raise RegimecastError("a model's fit must return the object that has its other methods")
    return fitted


def is_given_open(fitted: Fitted | None) -> bool:
    # Far quicker than isinstance with a protocol, and this runs at every origin.
    return hasattr(fitted, "forecast_given_open")


def steps_at(
    fitted: Fitted,
    history: History,
    horizon: int,
    seed: int,
    next_open: float | None = None,
) -> Sequence[Step]:
    """Return the steps after the last bar of `history`, which is where `fitted` stands."""
    rng = _generator(seed, history, _FORECAST)
    if not hasattr(fitted, "forecast_given_open"):
        steps = cast(Forecasts, fitted).forecast(horizon, rng)
    elif next_open is None:
        raise RegimecastError("this model must be given the next bar's open, and there is none")
    else:
        steps = fitted.forecast_given_open(next_open, horizon, rng)
    if len(steps) != horizon or not all(map(_is_usable, steps)):
        raise RegimecastError(
            f"a forecast must be {horizon} Step(s), each with a Distribution, "
            "a finite point or a p_up from 0 to 1"
        )
    return steps


def block_steps_at(
    fitted: ForecastsBlocks,
    history: History,
    bars: int,
    horizons: Sequence[int],
    seed: int,
    origins: slice,
) -> Sequence[Step]:
    """Return a batch for each horizon, from where `fitted` stands and from the last `bars` bars."""
    rng = _generator(seed, history.head(len(history) - bars), _FORECAST)
    return fitted.forecast_block(history, bars, horizons, rng, origins)


def regime_odds_at(fitted: Fitted, history: History, horizon: int, seed: int) -> Matrix:
    """Return the chance of each regime at each step after the last bar of `history`."""
    if not hasattr(fitted, "regime_odds"):
        raise RegimecastError("a model that names its regimes needs the method regime_odds")
    return cast(GivesRegimes, fitted).regime_odds(horizon, _generator(seed, history, _REGIMES))


def paths_at(fitted: Fitted, history: History, horizon: int, paths: int, seed: int) -> Matrix:
    """Return log returns cumulated from the origin, shape (paths, horizon)."""
    if not isinstance(fitted, Simulates):
        raise RegimecastError("this model cannot simulate paths")
    return fitted.simulate(horizon, paths, _generator(seed, history, _PATHS))


def extremes_at(
    fitted: Simulates, history: History, horizon: int, paths: int, seed: int
) -> tuple[Matrix, Matrix, Matrix]:
    """Return the closes of `paths_at`, with the highs and lows on the way.

    A model may offer `draw_paths`, with highs and lows learnt from the bars. Without that, or
    without ranges to learn from, a Brownian bridge joins each two closes.
    """
    rng = _generator(seed, history, _PATHS)
    has_ranges = getattr(fitted, "ranges", False) and np.mean(history.true_range[-20:] > 0) > 0.75
    if has_ranges and hasattr(fitted, "draw_paths"):
        drawn = fitted.draw_paths(horizon, paths, rng)
        return drawn.closes, drawn.highs, drawn.lows
    closes = fitted.simulate(horizon, paths, rng)
    changes = np.diff(closes, prepend=0.0)
    variances = _TRADED_SHARE * np.pi / 2 * np.abs(changes).mean(axis=0) ** 2
    reach = np.sqrt(changes**2 + 2 * variances * rng.standard_exponential(closes.shape)) / 2
    return closes, closes - changes / 2 + reach, closes - changes / 2 - reach


def _generator(seed: int, history: History, purpose: int) -> np.random.Generator:
    # The origin is named by its date, which a cap on the window leaves as it is.
    moment = history.dates[-1].astype("datetime64[us]").astype(np.uint64)
    return np.random.default_rng([purpose, int(moment), seed])


def _is_usable(step: Step) -> bool:
    return (
        isinstance(step, Step)
        and any(part is not None for part in (step.distribution, step.point, step.p_up))
        and (step.distribution is None or hasattr(step.distribution, "crps"))
        and (step.point is None or math.isfinite(step.point))
        and (step.p_up is None or 0 <= step.p_up <= 1)
    )
