"""Which bars a walk forecasts, from which it gives regimes, and when it refits."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import takewhile

from regimecast.arguments import check_count
from regimecast.errors import RegimecastError
from regimecast.forecasters.protocol import LONGEST_HORIZON

LEAST_HISTORY = 20
MIN_BARS = 120
"""The first regime is that of this bar."""
_LONGEST_DEFAULT_TEST = 1000
_THINNED_OVERLAP = 3
_FEWEST_BETWEEN, _YEAR = 20, 250


@dataclass(frozen=True)
class Schedule:
    """At each horizon the targets are the last `test` of `bars` bars. Bars count from zero."""

    bars: int
    test: int = 0
    horizons: tuple[int, ...] = (1,)
    refit: int | None = None
    """Bars between fits, counted from the first origin, or None for ever longer waits."""
    window: int | None = None
    """The most bars that a fit may see."""
    seed: int = 0
    regimes_from: int | None = field(default=None, repr=False)
    """The bar from which a model of regimes gives them, up to the last."""
    is_thinned: bool = field(default=False, repr=False)
    """Whether a long horizon is scored from few origins. Neighbours overlap, and so add little."""

    def __post_init__(self) -> None:
        check_count("seed", self.seed, least=0)
        if self.refit is not None:
            check_count("refit", self.refit, least=1)
        if self.window is not None:
            check_count("window", self.window, least=LEAST_HISTORY)

    @classmethod
    def of(
        cls,
        bars: int,
        *,
        test: int | None = None,
        horizon: int | Iterable[int] = 1,
        refit: int | None = None,
        window: int | None = None,
        seed: int = 0,
    ) -> "Schedule":
        """Check a backtest's options and fill in those left out. A horizon of N stands for 1..N."""
        horizons = _horizons(horizon)
        if test is None:
            test = min(max(bars // 3, 1), _LONGEST_DEFAULT_TEST)
        check_count("test", test, least=1)
        known = bars - test - horizons[-1] + 1
        if known < LEAST_HISTORY:
            raise RegimecastError(
                f"Too few bars: {test:,} targets at horizon {horizons[-1]:,} need "
                f"{bars - known + LEAST_HISTORY:,}, and the prices have {bars:,}."
            )
        if refit is None:
            refit = min(max(known // 10, _FEWEST_BETWEEN), _YEAR)
        return cls(bars, test, horizons, refit, window, seed)

    @property
    def origins(self) -> range:
        """The bars from which forecasts are made."""
        return range(self.bars - self.test - self.horizons[-1], self.bars - self.horizons[0])

    def origins_at(self, horizon: int) -> range:
        """Return the bars from which this horizon is scored. The last one reaches the last bar."""
        stride = max(horizon // _THINNED_OVERLAP, 1) if self.is_thinned else 1
        first = self.bars - self.test - horizon + (self.test - 1) % stride
        return range(first, self.bars - horizon, stride)

    def scored_among(self, origins: range, horizon: int) -> slice:
        """Return the places in `origins` of those that are in step with a horizon's."""
        scored = self.origins_at(horizon)
        return slice((scored.start - origins.start) % scored.step, None, scored.step)

    def span(self, has_regimes: bool) -> range:
        """Return every origin of a model's walk."""
        if self.regimes_from is None or not has_regimes:
            return self.origins
        return range(min(self.regimes_from, self.origins.start), self.bars)

    def refits(self, span: range, seldom: bool = False) -> list[int]:
        """Return the origins, among those of a walk, at which the model is fitted."""
        if self.refit is None:
            bars = _sparse_refits(span.start) if seldom else growing_refits()
            later: Iterable[int] = takewhile(lambda bar: bar < span.stop, bars)
        else:
            later = span[:: self.refit]
        return [span.start, *(bar for bar in later if bar > span.start)]


def growing_refits() -> Iterator[int]:
    """Yield the bars of a schedule that counts from the first, so that later bars move no refit.

    A short history is refitted when it has grown by a fifth, a longer one once in 250 bars, and
    a very long one when it has grown by a twentieth.
    """
    known = LEAST_HISTORY
    while True:
        yield known - 1
        known += max(min(known // 5, _YEAR), known // 20, _FEWEST_BETWEEN)


def _sparse_refits(first: int) -> Iterator[int]:
    """Yield the bars at which the history has tripled, or has grown by 1,500 bars.

    A very long history waits until it has grown by a twentieth.
    """
    known = first + 1
    while True:
        yield known - 1
        known += max(min(2 * known, 6 * _YEAR), known // 20)


def _horizons(horizon: int | Iterable[int]) -> tuple[int, ...]:
    listed = list(horizon) if isinstance(horizon, Iterable) else [horizon]
    for each in listed or [0]:
        check_count("horizon", each, least=1, most=LONGEST_HORIZON)
    return tuple(sorted(set(listed)) if isinstance(horizon, Iterable) else range(1, horizon + 1))
