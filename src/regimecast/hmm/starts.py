"""Informed starts for EM. Each comes from a different guess of the state of every row."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from scipy.ndimage import uniform_filter1d

from regimecast.arrays import Floats, Indices, Mask, Matrix, Vector
from regimecast.hmm import stacks
from regimecast.hmm.model import Model
from regimecast.hmm.parameters import Values
from regimecast.hmm.search import stack_size
from regimecast.hmm.sequences import Sequences
from regimecast.kernels import kmeans

_SMOOTHING = np.array([0.1, 0.01])
"""The share of each row that goes to the other states, so that none starts empty or too sure.

Starts take these in turn: the first suits states that overlap, and the second narrow ones.
"""
_CLIP_AT = 4.0
_ROWS_TO_CLUSTER = 1500
_LEVEL, _SIZE, _VOLATILITY, _TIME = range(4)
_WIDEST_CUT = 1.4


@dataclass
class Starts:
    """Makes starts that differ from `blank` in the parameters of these `names`."""

    blank: Model
    data: Sequences
    names: Sequence[str]
    rng: np.random.Generator

    def guessed(self, count: int, is_named: bool) -> list[Values]:
        """Return starts from the data alone."""
        states, rng = self.blank.states, self.rng
        # Where the caller has told the states apart, it matters which one a guess goes to.
        guesses = (
            rng.permutation(states)[labels] if is_named and n > 3 else labels
            for n, labels in enumerate(_guesses(self.data, states, rng))
        )
        return self._from((np.arange(states)[:, None] == each for each in guesses), count)

    def varied(self, values: Values, count: int) -> list[Values]:
        """Return starts that each move one state of a fit to where another was."""
        # A sequence of no weight has no posterior.
        posterior = np.fmax(self.blank.with_values(values).smooth(self.data)[1].T, 1e-12)
        return self._from(_merged_and_split(posterior, self.data, self.rng), count)

    def _from(self, guesses: Iterator[Matrix | Mask], count: int) -> list[Values]:
        """Fit each guess of the rows' states, shape (states, rows), by one M-step."""
        blank, data, names, states = self.blank, self.data, self.names, self.blank.states
        letters = "".join(blank.parameters[name].letter for name in names)
        size, starts = stack_size(blank, data, count), list[Values]()
        while batch := list(islice(guesses, min(size, count - len(starts)))):
            membership = np.array(batch, dtype=np.float64)
            matrices = _smoothed_shares(membership[..., :-1] @ membership[..., 1:].mT)
            smoothing = _SMOOTHING.take(len(starts) + np.arange(len(batch)), mode="wrap")
            membership += smoothing[:, None, None] / states
            if data.forbidden is not None:
                membership *= ~data.forbidden
            membership *= data.row_weights() / membership.sum(axis=1, keepdims=True)
            stack = blank.with_values(stacks.join([blank.values] * len(batch)))
            guessed = stack.transition.initial_values(matrices.reshape(-1, states), data.rows)
            guessed |= stack.emission.initial_values(
                data, membership.reshape(-1, data.rows), letters, self.rng
            )
            values = stack.values | {name: guessed[name] for name in names if name in guessed}
            starts += [stacks.take(values, len(batch), [n]) for n in range(len(batch))]
        return starts


def standardised(data: Sequences) -> Matrix:
    """Return shape (features, rows) in standard deviations, with 0 for a missing value."""
    means, variances = data.moments
    columns = (data.columns - means[:, None]) / np.sqrt(np.where(variances, variances, 1))[:, None]
    return columns if data.gaps is None else np.nan_to_num(columns)


def clusters(columns: Matrix, count: int, rng: np.random.Generator) -> Indices:
    """Return the k-means cluster of each point of shape (features, rows). Some may be empty."""
    rows, enough = columns.shape[1], max(_ROWS_TO_CLUSTER, 20 * count)
    columns = np.ascontiguousarray(columns)
    some = columns if rows <= enough else columns.take(rng.choice(rows, enough, False), axis=1)
    distances, labels, size = np.ones(rows), np.zeros(rows, dtype=np.int64), some.shape[1]
    centres = kmeans.find_centres(some, rng.random(count), distances[:size], labels[:size])
    if size < rows:
        kmeans.assign(columns, centres, 0, distances, labels)
    return labels


def _guesses(data: Sequences, states: int, rng: np.random.Generator) -> Iterator[Indices]:
    """Yield labels by volatility, level, context and time, then random variations on them."""
    points = standardised(data)
    clipped = np.clip(points, -_CLIP_AT, _CLIP_AT)
    sizes, even, lengths = np.abs(clipped), np.ones(states), np.diff(data.bounds)
    yield clusters(np.vstack([clipped, _smoothed(sizes, 15)]), states, rng)
    yield _by_rank(_smoothed(sizes.sum(axis=0), 11), 0.2 ** np.linspace(0, 1, states))
    yield _by_temporal_context(points, states, rng)
    yield data.positions() * states // lengths.repeat(lengths)
    yield clusters(points, states, rng)
    yield _by_rank(_smoothed(sizes.sum(axis=0), 41), even)
    while True:
        feature, shares = rng.integers(data.features), rng.dirichlet(3 * even)
        window = int(3 * 20 ** rng.random())
        yield _by_temporal_context(points, states, rng, window // 3)
        yield _by_rank(_smoothed(sizes[feature], window), shares)
        local = np.vstack([_smoothed(clipped, window // 3), _smoothed(sizes, window)])
        spreads = np.maximum(local.std(axis=1, keepdims=True), 1e-6)
        yield clusters(local * (rng.random(spreads.shape) / spreads), states, rng)
        yield _by_temporal_context(points, states, rng)
        yield _by_rank(_smoothed(clipped[feature], window // 3), shares)
        yield clusters(points * rng.random((data.features, 1)), states, rng)


def _merged_and_split(
    posterior: Matrix, data: Sequences, rng: np.random.Generator
) -> Iterator[Matrix]:
    """Free a state by sharing out its rows, and give it part of another's (Ueda and others, 2000).

    That part stands out by level, by size, by local volatility or by time.
    """
    points, states = standardised(data), len(posterior)
    for n in itertools.count(int(rng.integers(states))):
        freed, (place, extent, cut) = n % states, rng.random(3).tolist()
        membership = posterior.copy()
        membership[freed] = 0
        membership /= membership.sum(axis=0)
        ends = membership.sum(axis=1).cumsum()
        split = membership[ends.searchsorted((1 - place) * ends[-1])]
        # In time, each state that is freed meets each trait.
        weights, trait = split / split.sum(), (n + n // math.lcm(states, 4)) % 4
        if trait == _TIME:
            key = np.abs(np.arange(data.rows) - extent * data.rows)
        else:
            key = points[rng.integers(data.features)]
        if trait in (_SIZE, _VOLATILITY):
            window = int(3 * 20**extent) if trait == _VOLATILITY else 1
            key = _smoothed(np.abs(key - weights @ key), window)
        # The part lies beyond a random z-score, on either side.
        key, z = key - weights @ key, _WIDEST_CUT * (2 * cut - 1)
        membership[freed] = split * (z * key > z * z * math.sqrt(weights @ key**2))
        split -= membership[freed]
        yield membership


def _by_temporal_context(
    points: Matrix, states: int, rng: np.random.Generator, window: int = 1
) -> Indices:
    """Join small clusters that have like neighbours in time, as the modes of one state do."""
    count = min(int(rng.integers(2, 5)) * states, states + 24)
    small = clusters(points, count, rng)
    pairs = np.bincount(small[:-1] * count + small[1:], minlength=count**2).reshape(count, count)
    neighbours = np.hstack([_smoothed_shares(pairs), _smoothed_shares(pairs.T)])
    return clusters(_smoothed(np.sqrt(neighbours).T.take(small, axis=1), window), states, rng)


def _smoothed(points: Matrix, window: int) -> Matrix:
    return points if window == 1 else np.asarray(uniform_filter1d(points, window))


def _by_rank(values: Vector, shares: Vector) -> Indices:
    """Label the lowest values 0, the next 1 and so on, in these proportions."""
    # Rounding keeps ties as ties, whatever the data's scale, and then the earlier row is lower.
    keys = values.round(6) + np.arange(len(values)) * (1e-7 / len(values))
    ranks = (np.cumsum(shares)[:-1] / shares.sum() * len(values)).astype(np.int64)
    return np.searchsorted(np.sort(keys)[ranks], keys, "right")


def _smoothed_shares(pairs: Floats | Indices) -> Floats:
    """Turn counts of moves into transition matrices with no zero."""
    counts = pairs + 1 / (states := pairs.shape[-1])
    return np.asarray(0.95 * counts / counts.sum(axis=-1, keepdims=True) + 0.05 / states)
