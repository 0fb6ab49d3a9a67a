import numpy as np
import pytest
from scipy.optimize import lsq_linear

from regimecast.bfgs import minimise


@pytest.mark.parametrize("seed", range(10))
def test_bounded_least_squares_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    design, wanted = rng.normal(size=(12, 6)), 5 * rng.normal(size=12)
    low, high = -rng.random(6), np.append(0.0, rng.random(5))

    def cost(point):
        assert ((low <= point) & (point <= high)).all()
        misses = design @ point - wanted
        return misses @ misses / 2, misses @ design

    best = lsq_linear(design, wanted, (low, high), method="bvls").x
    np.testing.assert_allclose(minimise(cost, 6, 1e-4, low, high)[0], best, atol=1e-3)
