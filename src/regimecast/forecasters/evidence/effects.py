"""What all the evidence together does to the bars seen, and to those to come."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from regimecast.arrays import Floats, Indices, Vector
from regimecast.documents import from_plain, to_plain
from regimecast.forecasters.evidence.cycle import Cycle
from regimecast.forecasters.evidence.known_bars import KnownBars, before, known
from regimecast.forecasters.evidence.protocol import Ahead, News
from regimecast.forecasters.protocol import LONGEST_HORIZON
from regimecast.hmm.ladder import Future, Term

_AFTERMATH = Term("after_news", "scale", 0.17, 0.06)
_MOST_EXPLAINED = 2.0
"""News explains a bar up to this multiple of a usual reaction. The rest is a shock like any."""
_LEAST_WIDE_EXCESS = 1.0
"""Smaller news is averaged into a bar's variance, since two such parts look like one."""


@dataclass(frozen=True, eq=False)
class EvidenceOutlook:
    """What is known of the coming bars. Arrays have a row an origin and a column a step."""

    signals: dict[str, Floats] = field(default_factory=dict)
    chances: dict[str, Floats] = field(default_factory=dict)
    """By kind of news, the probability that a step reacts to it."""
    excess: dict[str, Floats] = field(default_factory=dict)
    """By kind of news, `News.excess`, in one column."""

    def part(self, row: int, steps: int) -> "EvidenceOutlook":
        """Return the first steps for one of the origins."""
        return EvidenceOutlook(
            *({name: x[row, :steps] for name, x in each.items()} for each in vars(self).values())
        )

    def future(self, factors: Floats | float = 1.0) -> Future:
        """Return the steps as the ladder takes them, with the caller's factors too."""
        sure, unsure, missed = np.ones(1), np.zeros(1), np.ones(1)
        for kind, chances in self.chances.items():
            excess = self.excess[kind]
            wide = (chances < 1) & (excess > _LEAST_WIDE_EXCESS)
            sure, unsure = sure + chances * excess * ~wide, unsure + chances * excess * wide
            missed = missed * (1 - chances * wide)
        widths = np.sqrt(1 + unsure / sure / np.maximum(1 - missed, 1e-12))
        return Future(factors * np.sqrt(sure), self.signals, 1 - missed, widths)


@dataclass(frozen=True, eq=False)
class Effects:
    """The evidence as read from some bars."""

    bars: KnownBars
    news: Sequence[News]
    reactions: Vector
    """The log of the factor by which news enlarged each bar, judged at its close."""
    signals: Mapping[Term, Ahead]
    cycle: Cycle | None

    @property
    def terms(self) -> tuple[Term, ...]:
        return (*self.signals, _AFTERMATH)

    @cached_property
    def divisors(self) -> Vector:
        """What each bar's return and range are divided by, to keep news out of the state."""
        factors = np.exp(self.reactions)
        if not self.reactions.any():
            return factors
        explained = np.exp(
            np.minimum(np.log(_MOST_EXPLAINED * factors) - known(self.bars.surprise), 0)
        )
        return np.asarray(1 / (explained / factors + 1 - explained))

    def last_origins(self, count: int) -> Indices:
        return np.arange(len(self.bars) - count, len(self.bars))

    def next_signals(self, origins: Indices) -> dict[str, Vector]:
        """Return each term's value for the bar after each origin."""
        signals = {term.name: ahead(origins, 1)[:, 0] for term, ahead in self.signals.items()}
        return signals | {_AFTERMATH.name: self.reactions[origins]}

    def outlook(self, origins: Indices, steps: int) -> EvidenceOutlook:
        """Return what each origin knew of the steps after it."""
        signals = {term.name: ahead(origins, steps) for term, ahead in self.signals.items()}
        chances = {each.kind: each.chances(origins, steps) for each in self.news}
        excess = {each.kind: each.excess[origins, None] for each in self.news}
        if self.news:
            expected = sum(chances[kind] * np.log1p(excess[kind]) / 2 for kind in chances)
            later = np.asarray(expected)[:, :-1]
            signals[_AFTERMATH.name] = np.column_stack([self.reactions[origins], later])
        return EvidenceOutlook(signals, chances, excess)


class LatestOutlook:
    """The outlook from the last bar. It is worked out when asked for, or when it is stored."""

    def __init__(self, source: Effects | EvidenceOutlook | None = None) -> None:
        self._source = source or EvidenceOutlook()

    def over(self, steps: int) -> EvidenceOutlook:
        """Return the outlook with no axis of origins."""
        source = self._source
        if isinstance(source, Effects):
            source = source.outlook(source.last_origins(1), steps)
        return source.part(0, steps)

    def to_document(self) -> Any:
        """Most steps of most arrays are zero, so only the others are kept."""
        sparse = [
            {name: (np.flatnonzero(x).astype(np.int16), x[x != 0]) for name, x in each.items()}
            for each in vars(self._whole()).values()
        ]
        return to_plain(sparse)

    @classmethod
    def from_document(cls, plain: Any) -> Self:
        signals, chances, excess = (
            {name: np.array([np.bincount(*x, LONGEST_HORIZON)], float) for name, x in each.items()}
            for each in from_plain(plain, list[dict[str, tuple[Indices, Vector]]])
        )
        return cls(
            EvidenceOutlook(signals, chances, {kind: x[:, :1] for kind, x in excess.items()})
        )

    def __reduce__(self) -> tuple[type[Self], tuple[EvidenceOutlook]]:
        return type(self), (self._whole(),)

    def _whole(self) -> EvidenceOutlook:
        if isinstance(self._source, Effects):
            self._source = self._source.outlook(self._source.last_origins(1), LONGEST_HORIZON)
        return self._source


def reactions_to(news: Sequence[News], bars: int) -> Vector:
    """Return `Effects.reactions`. The variances of several kinds add up."""
    added = (np.expm1(each.reacted * np.log1p(before(each.excess))) for each in news)
    return np.asarray(np.log1p(sum(added, np.zeros(bars))) / 2)
