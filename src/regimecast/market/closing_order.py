"""Whether two daily series close at the same hour, as far as their past shows it.

Holidays alone do not: futures keep those of New York, and settle hours before its stocks. If the
other series closes later, part of its change is news that reaches our price only on the next bar.
So the same hour counts as shown once the two move together closely enough for such a lead to
appear, and it has not appeared.
"""

import re
from functools import cache
from pathlib import PurePath

import numpy as np
import pandas as pd

from regimecast.arrays import Indices, Mask, Matrix, Vector
from regimecast.market.checks import ranges
from regimecast.market.checks.bars import Bars
from regimecast.market.exchanges import exchange_named, trading_days
from regimecast.market.reading import Reading
from regimecast.market.series import lagged, positive, trailing_mean

_REVIEW_BARS, _RECENT_BARS, _FEWEST_BARS = 100, 750, 20
_SCALE_BARS, _LARGEST_MOVE = 20, 3
_LATE_SHARE_OF_DAY, _LATE_SHARE_OF_TWINS, _LATE_SHARE_OF_GAP = 0.15, 0.05, 0.45
"""The share of what moves both that a later close would bring after ours."""
_COPIED_GAP_SHARE, _NIGHTLY_GAP_SHARE = 0.03, 0.2
"""Of a bar's variance. Between them lie an index's stale open, and a market that hardly shuts."""
_LEAST_CORRELATION = 0.6
"""For closes alone. Below it, a future and a related share look like a share and its index."""
_ODDS = np.log(100)
"""By Wald's bound, a later close of that size ever reaches such odds once in a hundred files."""
_MOST_SETTLED = 0.01
"""The share of closes outside their own range that marks settlement prices."""
_LEAST_LEAD, _LEAST_LEAD_ERRORS = 0.15, 4.0
"""A partial correlation with our next move that shows a later close, and its t statistic."""
_TWINS, _LEAST_REVERSAL = (0.8, 0.98), 0.15
"""Above that range of correlations, what parts two prices is rounding and the bid-ask spread."""
_LASTING_DOUBT = 0.25
"""The share of a sign at which a doubt goes on."""
_THEIRS, _OURS, _OUR_NEXT, _NEXT_GAP, _THEIR_NEXT = range(5)
_STOCK_MARKET = re.compile(r"(?<![a-z])(vix|vixcls|spy|spx|gspc|s&?p ?500)(?![a-z])", re.IGNORECASE)


def same_hour_changes(
    own: Bars, theirs: pd.DatetimeIndex, values: Vector, readings: tuple[Reading, Reading]
) -> tuple[int, ...]:
    """Return the bars at which the same hour is shown, or falls into doubt again, in turn.

    `values` are the other's on our dates, and `readings` say what ours and theirs are called.
    """
    reviews = np.arange(_REVIEW_BARS - 1, len(own), _REVIEW_BARS)
    if not len(reviews) or any(each.has_own_hours for each in readings):
        return ()
    their_names = readings[1].symbol or "", PurePath(readings[1].source).name
    is_stock_market = any(map(_STOCK_MARKET.search, their_names))
    with np.errstate(divide="ignore", invalid="ignore"):  # a series may stand still
        whole, recent = _Comovement.at(reviews, own, values)
        odds, doubts = whole.same_hour_odds(is_stock_market), recent.doubt()
    settled = ranges.outside(own, own.close) & (own.high > own.low)
    doubts[trailing_mean(settled.astype(float), _RECENT_BARS)[reviews] > _MOST_SETTLED] = np.inf
    days, their_days = (
        x.tz_localize(None).values.astype("datetime64[D]") for x in (own.dates, theirs)
    )
    moved = days[np.abs(own.close - lagged(own.close)) > 0]

    @cache
    def first_holiday_move(code: str) -> np.datetime64:
        shut = moved[np.isin(moved, exchange_named(code).sessions.holidays)]
        return np.datetime64(shut[0] if len(shut) else "NaT", "D")

    changes: list[int] = []
    exchange, shown, doubted = None, False, False
    for bar, odd, doubt in zip(reviews.tolist(), odds, doubts, strict=True):
        shown = odd > (0 if shown else _ODDS)
        doubted = doubt > (_LASTING_DOUBT if doubted else 1)
        ours, known = days[: bar + 1], their_days[: their_days.searchsorted(days[bar], "right")]
        in_step = exchange and np.array_equal(ours[-_REVIEW_BARS:], known[-_REVIEW_BARS:])
        if shown and not in_step and len(known) and (other := trading_days(known).exchange):
            exchange = other if (trading_days(ours).exchange or exchange) == other else None
        # If our market has traded while the exchange was shut, even once, it has other hours.
        if exchange and days[bar] >= first_holiday_move(exchange):
            exchange = None
        if bool(exchange and shown and not doubted) != len(changes) % 2:
            changes.append(bar)
    return tuple(changes)


class _Comovement:
    """The covariances of both series' changes and of the next ones, with an entry a review."""

    def __init__(self, products: Matrix, counts: Matrix) -> None:
        self._covariances, self._counts = products / counts, counts
        self._correlation = self._correlation_of(_THEIRS, _OURS)

    @classmethod
    def at(cls, reviews: Indices, own: Bars, values: Vector) -> tuple["_Comovement", "_Comovement"]:
        """Return them over all the bars up to each review, and over the recent ones."""
        theirs, ours, gaps = values - lagged(values), *([own.close, own.open] - lagged(own.close))
        their_size, our_size = (
            positive(trailing_mean(np.abs(each), _SCALE_BARS)) for each in (theirs, ours)
        )
        # In units of the recent moves and clipped, so that one crash does not decide.
        rows = np.full((5, len(own)), np.nan)
        rows[[_THEIRS, _OURS], 1:] = (theirs / their_size)[:-1], (ours / our_size)[:-1]
        rows[[_OUR_NEXT, _NEXT_GAP], 1:] = np.array([ours, gaps])[:, 1:] / our_size[:-1]
        rows[_THEIR_NEXT, 1:] = theirs[1:] / their_size[:-1]
        rows[:, np.isnan(rows[_THEIRS] + rows[_OURS] + rows[_OUR_NEXT])] = np.nan
        rows = rows[:, : reviews[-1] + 1].clip(-_LARGEST_MOVE, _LARGEST_MOVE)
        halves = rows.reshape(5, -1, _REVIEW_BARS // 2).swapaxes(0, 1)
        products, counts = (
            np.cumsum(each @ each.swapaxes(1, 2), axis=0)
            for each in (np.nan_to_num(halves), np.isfinite(halves).astype(float))
        )
        back = 2 * _RECENT_BARS // _REVIEW_BARS
        earlier = (np.pad(x, ((back, 0), (0, 0), (0, 0)))[:-back] for x in (products, counts))
        recent = (x - y for x, y in zip((products, counts), earlier, strict=True))
        return cls(products[1::2], counts[1::2]), cls(*(each[1::2] for each in recent))

    def same_hour_odds(self, is_stock_market: bool) -> Vector:
        """Return the log likelihood ratio of no lead, against that of a later close."""
        gap_share = self._covariances[:, _NEXT_GAP, _NEXT_GAP] / self._covariances[:, _OURS, _OURS]
        # Oil hardly moves after it settles, so a faint lead counts. Stocks move a great deal.
        most = _LEAST_LEAD * np.where(is_stock_market | (self._correlation > _TWINS[1]), 2, 1)
        # What happens just after our close is a far larger part of the next gap than of the day.
        by_gap = self._odds_against(_NEXT_GAP, _LATE_SHARE_OF_GAP * np.sqrt(gap_share), most)
        twins = (self._correlation > _TWINS[0]) & (not is_stock_market)
        late_share = np.where(twins, _LATE_SHARE_OF_TWINS, _LATE_SHARE_OF_DAY)
        by_day = self._odds_against(_OUR_NEXT, late_share, most)
        by_day *= is_stock_market | (np.abs(self._correlation) > _LEAST_CORRELATION)
        by_both = np.where(gap_share > _COPIED_GAP_SHARE, np.fmin(by_day, by_gap), by_day)
        return np.where(gap_share > _NIGHTLY_GAP_SHARE, by_gap, by_both)

    def doubt(self) -> Vector:
        """Weigh the signs that theirs closes later. Above 1 is enough."""
        signs = [self._catching_up()]
        for later in (_OUR_NEXT, _NEXT_GAP):
            least = np.maximum(_LEAST_LEAD, _LEAST_LEAD_ERRORS / np.sqrt(self._count(later)))
            signs.append(self._lead(later) / least)
        doubt: Vector = np.nan_to_num(signs).max(axis=0)
        return doubt

    def _count(self, later: int) -> Vector:
        counts = self._counts[:, _THEIRS, later]
        return np.where(counts < _FEWEST_BARS, np.nan, counts)

    def _correlation_of(self, one: int, other: int) -> Vector:
        both = self._covariances
        return both[:, one, other] / np.sqrt(both[:, one, one] * both[:, other, other])

    def _lead(self, later: int) -> Vector:
        """Return what their change says of our next one beyond our own: a partial correlation."""
        ahead, own = (self._correlation_of(each, later) for each in (_THEIRS, _OURS))
        unexplained = np.maximum((1 - self._correlation**2) * (1 - own**2), 1e-6)
        partial = (ahead - self._correlation * own) / np.sqrt(unexplained)
        # News that we get a day late moves us the way it moved them, unlike a rebound.
        lead: Vector = partial * np.sign(self._correlation + ahead)
        return lead

    def _odds_against(self, later: int, late_share: Vector, most: Vector) -> Vector:
        """Return Wald's ratio against the lead that this share would give, up to `most`."""
        tie = np.abs(self._correlation) / np.sqrt(np.maximum(1 - self._correlation**2, 1e-6))
        expected = np.minimum(late_share * tie, most)
        odds: Vector = self._count(later) * expected * (expected / 2 - self._lead(later))
        return odds

    def _catching_up(self) -> Vector:
        """Two prices of one thing at different hours part on one day, and meet on the next."""
        pair = self._correlation_of
        undone = pair(_THEIRS, _OUR_NEXT) + pair(_OURS, _THEIR_NEXT)
        undone -= pair(_THEIRS, _THEIR_NEXT) + pair(_OURS, _OUR_NEXT)
        twins: Mask = (_TWINS[0] < self._correlation) & (self._correlation < _TWINS[1])
        return np.where(twins, undone / (2 - 2 * self._correlation) / _LEAST_REVERSAL, 0)
