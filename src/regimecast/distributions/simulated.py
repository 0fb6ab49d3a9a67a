"""A smooth distribution from random draws."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr, ndtri

from regimecast.arrays import Floats, Matrix, Vector
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.shapes import Shape, SkewedT
from regimecast.errors import RegimecastError

_KERNEL = SkewedT(dof=4, skew=0)
_TAIL_WIDTH = 2.5
_NARROWEST = 0.03
_WEIGHT_MASK = 2**28 - 1


class Simulated(Mixture):
    """A kernel estimate that keeps the spread of the draws and follows their tails.

    A draw is Q(Z), for a standard normal Z. With Z = a Z1 + b Z2 and a^2 + b^2 = 1, each point
    of a grid on Z1 gives one part, which spans Q(a Z1 - b) to Q(a Z1 + b). Parts are thus wide
    where draws are sparse. One broad part, with the weight of one draw, stands for the outcomes
    too rare to have been drawn. With `weights`, tables with a row a distribution make a batch.

    Parameters
    ----------
    draws
        Two or more finite outcomes.
    weights
        The weight of each draw. By default they are equal.

    Examples
    --------
    >>> import numpy as np
    >>> draws = np.random.default_rng(0).normal(size=20_000)
    >>> float(Simulated(draws).quantile(0.1).round(1))
    -1.3
    """

    def __init__(self, draws: ArrayLike, weights: ArrayLike | None = None) -> None:
        values = np.ravel(draws) if weights is None else np.asarray(draws)
        super().__init__(*_parts(part_ends(values, weights), values.shape[-1]))

    @staticmethod
    def of_ends(ends: Floats, draws: int) -> Mixture:
        """Return the distribution, or the batch, from `part_ends` of so many draws."""
        return Mixture(*_parts(ends, draws))


def part_ends(draws: ArrayLike, weights: ArrayLike | None) -> Floats:
    """Return all that `Simulated` needs of the draws: the quantiles at each part's two ends."""
    values = np.ascontiguousarray(draws, dtype=np.float64)
    if values.shape[-1] < 2 or not np.isfinite(values).all():
        raise RegimecastError("a simulated distribution needs two or more draws, all finite")
    levels = _grid(values.shape[-1])[1]
    return _quantiles(values, np.asarray(1.0 if weights is None else weights), levels)


def _parts(ends: Floats, draws: int) -> tuple[Vector, Floats, Floats, Shape]:
    shares, (low, high) = _grid(draws)[0], np.moveaxis(ends, -2, 0)
    locations, scales = (high + low) / 2, (high - low) / 2
    centre = np.vecdot(shares, locations)[..., None]
    squares = np.vecdot(shares, (locations - centre) ** 2 + scales**2)[..., None]
    spread = np.maximum(np.sqrt(squares), 1e-12)
    return (
        np.append(shares, 1 / draws),
        np.append(locations, centre, axis=-1),
        np.append(np.maximum(scales, _NARROWEST * spread), _TAIL_WIDTH * spread, axis=-1),
        _KERNEL,
    )


def _quantiles(draws: Floats, weights: Floats, levels: Matrix) -> Floats:
    if weights.ndim == 0:  # equal weights
        ranks = np.clip(levels * (draws.shape[-1] + 1) - 1, 0, draws.shape[-1] - 1)
        ordered, lower = np.sort(draws), np.minimum(ranks.astype(int), draws.shape[-1] - 2)
        low, high = ordered[..., lower], ordered[..., lower + 1]
        return np.asarray(low + (ranks - lower) * (high - low))
    # A sort is several times as fast as an argsort, and whole numbers add up faster than floats.
    # So each draw's last bits carry its weight, which leaves it seven digits.
    shares = np.empty(np.atleast_2d(draws).shape)
    shares[:] = weights
    shares *= _WEIGHT_MASK / shares.max(axis=1, keepdims=True)
    keys = shares.astype(np.int64)
    keys |= draws.view(np.int64) & ~_WEIGHT_MASK
    values = keys.view(np.float64)
    values.sort()
    counts = keys & _WEIGHT_MASK
    keys ^= counts
    below = counts.cumsum(axis=1)
    wanted = np.multiply.outer(below[:, -1], levels)
    below -= counts >> 1
    found = list(map(np.interp, wanted, below, values))
    return np.reshape(found, draws.shape[:-1] + levels.shape)


@lru_cache(maxsize=16)
def _grid(draws: int) -> tuple[Vector, Matrix]:
    """Return each part's weight, and the levels of the quantiles at its two ends."""
    bandwidth = min(1.3 * draws**-0.2, 0.7)
    spacing = 0.8 * bandwidth
    reach = np.ceil(ndtri(1 - 0.5 / draws) / spacing)
    nodes = spacing * np.arange(-reach, reach + 1)
    weights = np.exp(-(nodes**2) / 2)
    ends = np.sqrt(1 - bandwidth**2) * nodes + [[-bandwidth], [bandwidth]]
    return weights / weights.sum(), ndtr(ends)
