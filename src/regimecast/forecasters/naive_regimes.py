"""The rules of thumb that a model of regimes has to beat: bands of one moving average."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from regimecast.arguments import check_between, check_count
from regimecast.arrays import Indices, Matrix, Vector
from regimecast.forecasters.bands import PastVolatility, VolatilityBands
from regimecast.forecasters.regime_chain import RegimeChain, counted_transitions, require_feature
from regimecast.forecasters.regime_names import MOST_REGIMES, SWITCH_ON, held_labels, regime_names
from regimecast.market.calendar import bars_spanning
from regimecast.market.history import History
from regimecast.market.regime_features import LONGEST_SPAN, latest

_AVERAGE_DAYS, _VOLATILITY_DAYS = 200, 10
_VOLATILITY_MARGIN = 0.1


@dataclass
class FittedBands(RegimeChain):
    """The probabilities only say how near an edge the feature is."""

    feature: str
    sign: int
    """1 if the regimes run from low values of the feature to high, and -1 if the other way."""
    bands: VolatilityBands

    def advance_block(self, history: History, bars: int) -> Matrix:
        values = self.sign * latest(self.feature, history.returns, bars)
        later = self.bands.probabilities(values[:, None], 1.0)
        rows = np.vstack([self.probabilities, later])
        known = pd.DataFrame(rows).ffill().to_numpy(copy=True)
        self.probabilities = known[-1].copy()
        return known

    def smooth_regimes(self, history: History) -> tuple[Matrix, Indices | None]:
        start = replace(self, probabilities=np.eye(len(self.names))[0])
        return start.advance_block(history, len(history))[1:], None


def _fitted(
    history: History, names: tuple[str, ...], feature: str, sign: int, edges: Vector, margin: float
) -> FittedBands:
    """A label follows once the feature is `margin` past an edge."""
    bands, stay = VolatilityBands(edges, margin / (SWITCH_ON - 0.5)), np.eye(len(names))
    fitted = FittedBands(names, stay, stay[0], feature, sign, bands)
    path = held_labels(fitted.advance_block(history, len(history)))
    return replace(fitted, transition_matrix=counted_transitions(path, len(names)))


class _Banded:
    uses: ClassVar[frozenset[str]] = frozenset()
    forecasts: ClassVar[bool] = False
    warm_starts_only: ClassVar[bool] = True

    def label(self, probabilities: Matrix, history: History) -> Indices:
        return held_labels(probabilities)


@dataclass(frozen=True)
class MovingAverage(_Banded):
    """Bear from when the price falls some way under its average, until it is as far above.

    Parameters
    ----------
    bars
        In the average. By default 200, or as many weekly or monthly bars as span 200 trading days.
    margin
        How far, in the log of the price.

    Examples
    --------
    >>> MovingAverage(bars=100).regimes
    ('bull', 'bear')
    """

    bars: int | None = None
    margin: float = 0.03

    regimes: ClassVar[tuple[str, ...]] = ("bull", "bear")

    def __post_init__(self) -> None:
        if self.bars is not None:
            check_count("bars", self.bars, least=2, most=LONGEST_SPAN)
        check_between("margin", self.margin, 0.0001, 1)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedBands:
        feature = f"over-average-{self.bars or bars_spanning(_AVERAGE_DAYS, history.dates)}"
        require_feature("moving-average", feature, history)
        return _fitted(history, self.regimes, feature, -1, np.zeros(1), self.margin)


@dataclass(frozen=True)
class MovingVolatility(_Banded):
    """An exponential average of volatility, in bands placed as the default model's are.

    Parameters
    ----------
    states
        The number of bands.

    Examples
    --------
    >>> MovingVolatility().regimes
    ('calm', 'normal', 'stress')
    """

    states: int = 3

    def __post_init__(self) -> None:
        check_count("states", self.states, least=2, most=MOST_REGIMES)

    @property
    def regimes(self) -> tuple[str, ...]:
        return regime_names(self.states)

    def fit(
        self, history: History, rng: np.random.Generator, previous: object = None
    ) -> FittedBands:
        feature = f"log-volatility-{bars_spanning(_VOLATILITY_DAYS, history.dates)}"
        require_feature("moving-volatility", feature, history)
        logs = latest(feature, history.returns, len(history))
        edges = PastVolatility.of(logs[~np.isnan(logs)]).bands(self.states).edges
        return _fitted(history, self.regimes, feature, 1, edges, _VOLATILITY_MARGIN)
