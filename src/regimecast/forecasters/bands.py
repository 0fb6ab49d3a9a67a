"""Regimes as bands of an expected log volatility, placed about the market's own usual level."""

from typing import NamedTuple, Self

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


class VolatilityBands(NamedTuple):
    """The edges between the regimes, lowest first."""

    edges: Vector
    width: float
    """The span about an edge over which a volatility passes from one band to the next."""

    @classmethod
    def fit(cls, log_volatilities: Vector, regimes: int, month: int = MONTH_BARS) -> Self:
        """Place the bands by a history of log volatilities, with `month` bars to a month."""
        # A median would call turbulence usual as soon as it filled half of the history.
        usual = np.log(np.exp(log_volatilities).mean())
        daily_changes = np.diff(log_volatilities) * np.sqrt(month / MONTH_BARS)
        restless = np.abs(daily_changes).mean() - _STEADY_CHANGE
        width = float(np.clip(_WIDTH_BY_CHANGE * restless, _SHARPEST, _SOFTEST))
        if regimes == 2:
            return cls(np.array([usual + _ONLY_EDGE]), width)
        lowest = _CALM_EDGE - _ROOM * (regimes - 3)
        return cls(usual + np.linspace(lowest, _STRESS_EDGE, regimes - 1), width)

    def probabilities(self, log_volatilities: Floats, weights: Floats | float) -> Floats:
        """Return the weight in each band. The last axis goes from outcomes to bands."""
        above = [
            (weights * np.clip((log_volatilities - edge) / self.width + 0.5, 0, 1)).sum(axis=-1)
            for edge in self.edges
        ]
        return -np.diff(np.stack(above, axis=-1).clip(0, 1), prepend=1, append=0)
