import numpy as np
import pytest
import scoringrules
from arch.univariate import SkewStudent
from scipy import stats
from scipy.integrate import quad

from regimecast import RegimecastError
from regimecast.distributions.mixture import Mixture
from regimecast.distributions.pooled import Pooled
from regimecast.distributions.shapes import Normal, Pieces, SkewedT, StudentT
from regimecast.distributions.two_piece import quantile_table

PROBABILITIES = np.array([1e-5, 0.01, 0.05, 0.3, 0.5, 0.95, 0.999])
POINTS = np.array([-0.2, -0.03, -0.001, 0.0, 0.004, 0.08])
MIXTURES = {
    "normals": Mixture([7, 3], [0.001, -0.004], [0.006, 0.02], Normal()),
    "students": Mixture([1, 1, 2], [0, 0.01, -0.01], [0.004, 0.01, 0.03], StudentT([3, 8, 40])),
    "skewed": Mixture([1, 2], 0.0005, [0.02, 0.007], SkewedT([5, 12], [-0.3, 0.2])),
    "spike": Mixture([6, 4], [0, 0.002], [0.0002, 0.03], StudentT(4)),
    "apart": Mixture([1, 1], [-0.05, 0.05], 0.004, Normal()),
}
mixtures = pytest.mark.parametrize("mixture", MIXTURES.values(), ids=MIXTURES)


def integral(function, mixture, low=-np.inf, high=np.inf):
    cuts = [low, *(x for x in mixture.quantile(PROBABILITIES) if low < x < high), high]
    return sum(quad(function, *cuts[i : i + 2], limit=200)[0] for i in range(len(cuts) - 1))


@pytest.mark.parametrize(
    ("shape", "peer"),
    [(Normal(), stats.norm(0.001, 0.02)), (StudentT(3.5), stats.t(3.5, 0.001, 0.02))],
)
def test_one_part_is_the_textbook_distribution(shape, peer):
    ours = Mixture(1, 0.001, 0.02, shape)
    assert ours.cdf(POINTS) == pytest.approx(peer.cdf(POINTS), abs=1e-9)
    assert ours.log_density(POINTS) == pytest.approx(peer.logpdf(POINTS))
    assert ours.quantile(PROBABILITIES) == pytest.approx(peer.ppf(PROBABILITIES), rel=1e-5)
    assert (ours.mean, ours.variance) == pytest.approx((peer.mean(), peer.var()))


def test_skewed_t_agrees_with_arch():
    ours, peer, settings = Mixture(1, 0, 1, SkewedT(6, -0.25)), SkewStudent(), np.array([6, -0.25])
    z = 50 * POINTS
    densities = peer.loglikelihood(settings, z, np.ones(len(z)), individual=True)
    assert ours.log_density(z) == pytest.approx(densities)
    assert ours.cdf(z) == pytest.approx(peer.cdf(z, settings), abs=1e-9)
    assert (ours.mean, ours.variance) == pytest.approx((0, 1))


@pytest.mark.parametrize("outcome", POINTS)
def test_scores_agree_with_scoringrules(outcome):
    parts = np.array([0.001, -0.004]), np.array([0.006, 0.02]), np.array([0.7, 0.3])
    normals, student = MIXTURES["normals"], Mixture(1, 0.001, 0.01, StudentT(4))
    rules = {"backend": "numpy"}
    assert normals.crps(outcome) == pytest.approx(
        scoringrules.crps_mixnorm(outcome, *parts, **rules), rel=1e-5
    )
    assert -normals.log_density(outcome) == pytest.approx(
        scoringrules.logs_mixnorm(outcome, *parts, **rules)
    )
    assert student.crps(outcome) == pytest.approx(
        scoringrules.crps_t(outcome, 4.0, 0.001, 0.01, **rules), rel=1e-5
    )


@mixtures
def test_every_figure_follows_from_the_density(mixture):
    def density(x):
        return np.exp(mixture.log_density(x))

    edge = float(mixture.quantile(0.025))
    assert integral(density, mixture) == pytest.approx(1)
    assert integral(density, mixture, high=edge) == pytest.approx(0.025)
    assert integral(lambda x: x * density(x), mixture) == pytest.approx(mixture.mean, abs=1e-8)
    spread = integral(lambda x: (x - mixture.mean) ** 2 * density(x), mixture)
    assert spread == pytest.approx(mixture.variance, rel=1e-4)
    tail = integral(lambda x: x * density(x), mixture, high=edge) / 0.025
    assert tail == pytest.approx(mixture.tail_mean(0.025), rel=1e-5)


@mixtures
def test_crps_is_the_integrated_brier_score(mixture):
    below = integral(lambda x: mixture.cdf(x) ** 2, mixture, high=0.003)
    above = integral(lambda x: (1 - mixture.cdf(x)) ** 2, mixture, low=0.003)
    assert mixture.crps(0.003) == pytest.approx(below + above, rel=2e-4)


@mixtures
def test_samples_follow_the_distribution(mixture):
    assert stats.kstest(mixture.sample(20_000, np.random.default_rng(0)), mixture.cdf).pvalue > 0.01


def test_quantiles_invert_the_cdf_of_random_mixtures():
    rng = np.random.default_rng(0)
    for _ in range(100):
        weights, locations = rng.dirichlet(np.full(4, 0.3)), rng.normal(0, 0.02, 4)
        shape = StudentT(rng.choice([2.1, 4, 30, np.inf], 4))
        mixture = Mixture(weights, locations, 10 ** rng.uniform(-5, -1, 4), shape)
        assert mixture.cdf(mixture.quantile(PROBABILITIES)) == pytest.approx(PROBABILITIES, 1e-5)


def test_a_pool_is_the_weighted_sum_of_its_members():
    first, second = MIXTURES["normals"], MIXTURES["skewed"]
    expected = 0.25 * first.cdf(POINTS) + 0.75 * second.cdf(POINTS)
    assert Pooled([1, 3], [first, second]).cdf(POINTS) == pytest.approx(expected)


@pytest.mark.parametrize("parts", [(1, 0, 0), (1, np.nan, 1), ([-1, 2], 0, 1), (0, 0, 1)])
def test_impossible_parts_are_refused(parts):
    with pytest.raises(RegimecastError, match="a mixture needs"):
        Mixture(*parts, Normal())


def test_a_batch_gives_the_figures_of_its_members():
    rng = np.random.default_rng(0)
    shape = SkewedT([3.0, 6.0, 30.0], [-0.2, 0.0, 0.1])
    weights, locations, scales = rng.random((3, 5, 3))
    weights[0, 1] = 0
    batch, outcomes = Mixture(weights, locations, scales, shape), rng.normal(size=5)
    members = [Mixture(*row, shape) for row in zip(weights, locations, scales, strict=True)]

    def figures(odds, x):
        scores = odds.cdf(x), odds.log_density(x), odds.crps(x)
        return [*scores, odds.mean, odds.variance, odds.quantile(0.01), odds.tail_mean(0.05)]

    alone = [figures(*pair) for pair in zip(members, outcomes, strict=True)]
    np.testing.assert_allclose(np.transpose(figures(batch, outcomes)), alone, rtol=1e-9)
    assert Mixture.batch(members) is None
    np.testing.assert_allclose(Mixture.batch(members[1:]).parts, batch.parts[1:])


def test_a_table_of_quantiles_agrees_with_scipy():
    dof, levels = np.array([2.1, 5.0, 80.0]), np.array([1e-6, 0.01, 0.3, 0.6, 0.999])
    table = quantile_table(StudentT(dof).pieces, levels)
    np.testing.assert_allclose(table, stats.t.ppf(levels, dof[:, None]), rtol=5e-4)
    skewed = SkewedT(5, -0.4)
    row = quantile_table(Pieces(*np.atleast_1d(*skewed.pieces)), levels)[0]
    np.testing.assert_allclose(Mixture(1, 0, 1, skewed).cdf(row), levels, rtol=5e-4)


@pytest.mark.parametrize("skews", [-0.3, [[-0.3], [0.0], [0.2]]])
def test_a_batch_of_lone_parts_has_the_figures_of_each(skews):
    locations, scales, outcomes = [0.0, 0.01, -0.2], [0.01, 0.5, 0.003], np.array([0.02, -1, -0.2])
    batch = Mixture(1, np.c_[locations], np.c_[scales], SkewedT(5, skews))
    each = [Mixture.of_parts(parts) for parts in batch.parts]
    np.testing.assert_allclose(batch.quantile(0.01), [one.quantile(0.01) for one in each])
    np.testing.assert_allclose(batch.crps(outcomes), list(map(Mixture.crps, each, outcomes)))
