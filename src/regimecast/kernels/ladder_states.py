"""Each log-volatility state's density of a bar and mean for the next state, with derivatives.

In state g, a bar's shock e counts as z = e / exp(g), which has a two-piece Student-t density. The
next state's mean is persistence g + intercept + leverage u + size (|u| - 0.72), where u is z with
its extremes damped. `bars` has a column a bar and `constants` a column a state; their rows are
named below.
"""

import math

from regimecast.arrays import Matrix, Vector
from regimecast.kernels.compiling import helper, kernel
from regimecast.kernels.elementary import exp, log
from regimecast.kernels.ladder import within_grid

PERSISTENCE, INTERCEPT, LEVERAGE, SIZE, SHOCK = range(5)
MEAN, SCALE = SHOCK, SHOCK + 1
"""The linear predictors that follow the first four. The shock is worked out from them."""
STATE, MODE, LEFT, RIGHT, POWER, PEAK = range(6)
"""The log density is PEAK - POWER ln(1 + y^2), where y is (z - MODE) / LEFT or / RIGHT."""
_USUAL_SIZE = 0.72


@helper
def damping(z: float) -> float:
    """Return u / z, so that |u| stays under 4."""
    return 1 / math.sqrt(1 + z * z / 16)


@helper
def next_mean(
    persistence: float, intercept: float, leverage: float, size: float, state: float, z: float
) -> float:
    """Return the conditional mean of the state after a bar."""
    u = z * damping(z)
    return persistence * state + intercept + leverage * u + size * (abs(u) - _USUAL_SIZE)


@helper
def _mean_after(bars: Matrix, t: int, state: float, shrink: float) -> float:
    z = bars[SHOCK, t] * shrink
    return next_mean(
        bars[PERSISTENCE, t], bars[INTERCEPT, t], bars[LEVERAGE, t], bars[SIZE, t], state, z
    )


@kernel
def evaluate(
    bars: Matrix, constants: Matrix, excess: Matrix, densities: Matrix, next_means: Matrix
) -> None:
    """Fill the tables of shape (states, bars). `excess` gets ln(1 + y^2)."""
    for i in range(constants.shape[1]):
        state, mode, power, peak = (
            constants[STATE, i],
            constants[MODE, i],
            constants[POWER, i],
            constants[PEAK, i],
        )
        shrink, left, right = math.exp(-state), 1 / constants[LEFT, i], 1 / constants[RIGHT, i]
        for t in range(bars.shape[1]):
            gap = bars[SHOCK, t] * shrink - mode
            y = gap * (left if gap < 0 else right)
            excess[i, t] = log(1 + y * y)
        for t in range(bars.shape[1]):
            densities[i, t] = exp(max(peak - power * excess[i, t], -600.0))
        for t in range(bars.shape[1]):
            next_means[i, t] = within_grid(_mean_after(bars, t, state, shrink))


@kernel
def backpropagate_densities(
    shocks: Vector, constants: Matrix, d_logs: Matrix, d_shocks: Vector, d_constants: Matrix
) -> None:
    """Add the densities' part to `d_shocks`, and set rows MODE to RIGHT of `d_constants`."""
    for i in range(constants.shape[1]):
        shrink, mode, power = (
            math.exp(-constants[STATE, i]),
            constants[MODE, i],
            constants[POWER, i],
        )
        left, right = 1 / constants[LEFT, i], 1 / constants[RIGHT, i]
        d_mode = d_left = d_right = 0.0
        for t in range(len(shocks)):
            gap = shocks[t] * shrink - mode
            side = left if gap < 0 else right
            y = gap * side
            pull = 2 * power * d_logs[i, t] * side * y / (1 + y * y)
            d_shocks[t] -= pull * shrink
            d_mode += pull
            d_left += pull * y if gap < 0 else 0.0
            d_right += 0.0 if gap < 0 else pull * y
        d_constants[MODE, i], d_constants[LEFT, i], d_constants[RIGHT, i] = d_mode, d_left, d_right


@kernel
def backpropagate_means(bars: Matrix, states: Vector, d_means: Matrix, d_bars: Matrix) -> None:
    """Add the conditional means' part to the rows LEVERAGE, SIZE and SHOCK of `d_bars`."""
    d_leverage, d_size, d_shock = d_bars[LEVERAGE], d_bars[SIZE], d_bars[SHOCK]
    for i in range(len(states)):
        shrink = math.exp(-states[i])
        for t in range(bars.shape[1]):
            z, leverage, size = bars[SHOCK, t] * shrink, bars[LEVERAGE, t], bars[SIZE, t]
            damp = damping(z)
            d_damped = d_means[i, t] * damp
            d_leverage[t] += d_damped * z
            d_size[t] += d_damped * abs(z) - d_means[i, t] * _USUAL_SIZE
            d_shock[t] += d_damped * damp * damp * shrink * (leverage + (size if z > 0 else -size))


@kernel
def follow_means(bars: Matrix, states: Vector) -> None:
    """Fill in `states` from its first entry, with no transition noise."""
    for t in range(bars.shape[1]):
        mean = _mean_after(bars, t, states[t], math.exp(-states[t]))
        states[t + 1] = within_grid(mean)
