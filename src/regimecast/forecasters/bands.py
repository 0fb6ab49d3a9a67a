"""Regimes as bands of an expected log volatility, placed about the market's own usual level."""

from typing import Any, NamedTuple, Self

import numpy as np

from regimecast.arrays import Floats, Vector
from regimecast.market.calendar import MONTH_BARS

_CALM_EDGE, _STRESS_EDGE = -0.15, 0.3
"""About the usual level, for three regimes. Each further one lowers the first edge by `_ROOM`."""
_ROOM = 0.05
_ONLY_EDGE = 0.15
_SHARPEST, _SOFTEST = 0.07, 0.6
"""The limits of an edge's width. The first is the gap between two states of the ladder."""
_STEADY_CHANGE, _WIDTH_BY_CHANGE = 0.02, 13
"""An edge widens with the mean change a day beyond this, or a restless market would flicker."""


class PastVolatility(NamedTuple):
    """Running sums of a log volatility. They hold a number each, or a column of one a bar."""

    bars: Any
    total: Any
    """Of the volatility itself."""
    movement: Any
    """Of the sizes of its log's changes."""
    latest: Any

    @classmethod
    def of(cls, log_volatilities: Vector) -> Self:
        total, movement = np.exp(log_volatilities).sum(), np.abs(np.diff(log_volatilities)).sum()
        return cls(len(log_volatilities), *map(float, (total, movement, log_volatilities[-1])))

    def followed_by(self, log_volatilities: Vector) -> Self:
        """Return the sums as they are now, and after each of these bars."""
        logs = np.append(self.latest, log_volatilities)
        sums = np.ones((4, len(logs), 1))
        sums[1:3, 1:, 0] = np.exp(logs[1:]), np.abs(np.diff(logs))
        sums[:3, 0, 0], sums[3, :, 0] = self[:3], logs
        bars, total, movement = sums[:3].cumsum(axis=1)
        return type(self)(bars, total, movement, sums[3])

    def last(self) -> Self:
        return type(self)(*(float(column[-1, 0]) for column in self))

    def bands(self, regimes: int, month: int = MONTH_BARS) -> "VolatilityBands":
        """Place the bands, with `month` bars to a month."""
        # A median would call turbulence usual as soon as it filled half of the history.
        usual = np.log(self.total / self.bars)
        daily_change = self.movement / (self.bars - 1) * np.sqrt(month / MONTH_BARS)
        width = np.clip(_WIDTH_BY_CHANGE * (daily_change - _STEADY_CHANGE), _SHARPEST, _SOFTEST)
        lowest = _CALM_EDGE - _ROOM * (regimes - 3)
        edges = [_ONLY_EDGE] if regimes == 2 else np.linspace(lowest, _STRESS_EDGE, regimes - 1)
        return VolatilityBands(np.add.outer(edges, usual), width if width.ndim else float(width))


class VolatilityBands(NamedTuple):
    """The edges between the regimes, lowest first. Each may be a column of one a bar."""

    edges: Floats
    width: Any
    """The span about an edge over which a volatility passes from one band to the next."""

    def probabilities(self, log_volatilities: Floats, weights: Floats | float) -> Floats:
        """Return the weight in each band. The last axis goes from outcomes to bands."""
        above = [
            (weights * np.clip((log_volatilities - edge) / self.width + 0.5, 0, 1)).sum(axis=-1)
            for edge in self.edges
        ]
        return -np.diff(np.stack(above, axis=-1).clip(0, 1), prepend=1, append=0)
