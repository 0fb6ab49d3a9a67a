"""Inference at given parameters, against closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.diagnostic import acorr_ljungbox

from regimecast import RegimecastError
from regimecast.hmm import CategoricalHMM, GaussianHMM
from tests.hmm.families import FAMILIES
from tests.hmm.helpers import assert_usable, gaussian, noise, spreads
from tests.synthetic import two_regimes


def test_the_traders_mood():
    model = CategoricalHMM(2)
    model.startprob_, model.transmat_ = [0.5, 0.5], [[0.8, 0.2], [0.3, 0.7]]
    model.emissionprob_ = [[0.9, 0.1], [0.4, 0.6]]
    chances = [np.exp(model.score([[0]] * days)) for days in (1, 2, 3)]
    assert_allclose(chances, [0.65, 0.47, 0.353], rtol=1e-13)
    log_probability, path = model.decode([[0]] * 3)
    assert (np.exp(log_probability), list(path)) == (pytest.approx(0.23328, rel=1e-13), [0, 0, 0])


@pytest.mark.parametrize("name", ["gaussian-diag", "gaussian-full", "student-full", "mixture-diag"])
def test_later_rows_never_change_a_filtered_row(name):
    model = FAMILIES[name].known()
    X = model.sample(1100, random_state=0)[0]
    whole = model.filter_proba(X)
    for rows in (*range(1, 40), 511, 513, 1099):
        assert_array_equal(model.filter_proba(X[:rows]), whole[:rows])
    assert_allclose(whole[-1], model.predict_proba(X)[-1], atol=1e-14)


def test_forecast_moments():
    model = gaussian([[0.9, 0.1], [0.2, 0.8]], means=(0, 10), variances=(1, 1))
    outlook = model.forecast(np.zeros((3, 1)), 2)
    assert_allclose(outlook.state_probabilities, [[0.9, 0.1], [0.83, 0.17]], atol=1e-9)
    first, both = outlook.distributions
    assert_allclose([outlook.means[0, 0], outlook.variances[0, 0]], [1, 10], atol=1e-9)
    assert_allclose([first.mean, first.variance], [1, 10], atol=1e-9)
    assert both.mean == pytest.approx(2.7, abs=0.2)


def test_a_simulated_sum_of_normals_is_normal():
    total = gaussian([[1]], means=[0.5], variances=[4]).forecast([[0.0]], 9).distributions[-1]
    levels = [0.05, 0.25, 0.5, 0.75, 0.95]
    assert_allclose(total.quantile(levels), stats.norm(4.5, 6).ppf(levels), atol=0.35)


def test_filtering_continues_from_the_end_of_training():
    train, test = np.r_[0.5 * noise(18, 150, 1), 2 * noise(19, 150, 1)], np.c_[[2.5, -2.0, 3.0]]
    model = GaussianHMM(2).fit(train)
    continued = model.advance(test, model.state_).probabilities
    assert_allclose(continued, model.filter_proba(np.r_[train, test])[-3:], atol=1e-12)
    assert continued[0, 1] > 0.5


@pytest.mark.parametrize("matrix", [[[0.9, 0.1], [0.1, 0.9]], [[0.9, 0.1], [0, 1]]])
def test_a_row_sixty_standard_deviations_out(matrix):
    model, X = gaussian(matrix), np.c_[[0.0, 180.0, 0.0]]
    assert -1815 < model.decode(X)[0] <= model.score(X) < -1800
    for probabilities in (model.filter_proba(X), model.predict_proba(X)):
        assert_allclose(probabilities.sum(axis=1), 1)
        assert probabilities[1, 1] == pytest.approx(1)


def test_a_missing_row_only_moves_the_chain_on():
    X = two_regimes(200, 19)[0]
    X[[0, 50, 51, 52, 53, 54]] = np.nan
    model = GaussianHMM(2).fit(X)
    assert_usable(model, X)
    filtered, log_densities, _ = model.advance(X)
    assert_allclose(filtered[50:55], filtered[49:54] @ model.transmat_, atol=1e-14)
    assert_allclose(log_densities[np.isnan(X[:, 0])], 0, atol=1e-14)


@pytest.mark.parametrize("symbol", [2, 4])
def test_an_unseen_symbol_needs_smoothing(symbol):
    train, test = np.random.default_rng(20).choice([0, 1, 3], (60, 1)), [[0], [symbol], [1]]
    assert CategoricalHMM(2, n_features=5, emissionprob_prior=2).fit(train).score(test) > -10
    plain = CategoricalHMM(2).fit(train)
    for method in (plain.score, plain.predict, plain.predict_proba):
        with pytest.raises(RegimecastError, match=f"symbol {symbol} in row 1"):
            method(test)


def test_the_map_decoder_gives_the_probability_of_its_path():
    model, X = gaussian(), np.c_[[0.2, 1.0, 1.8, 8.0]]
    log_probability, path = model.decode(X, algorithm="map")
    chain = np.log(0.5 * model.transmat_[path[:-1], path[1:]].prod())
    emitted = stats.norm.logpdf(X[:, 0], scale=spreads(model)[path]).sum()
    assert log_probability == pytest.approx(chain + emitted)
    assert log_probability <= model.score(X)


def test_an_online_step_on_one_row_keeps_the_spreads():
    X = two_regimes(501, 21)[0]
    model = GaussianHMM(2).fit(X[:500])
    before = spreads(model)
    assert_usable(model.partial_fit(X[500:]), X)
    assert_allclose(spreads(model), before, rtol=0.05)


@pytest.mark.parametrize("unit", [1, 1e-8, 1e8])
def test_standard_errors_of_well_separated_states(unit):
    states = two_regimes(400, 24, stay=0.95)[1]
    X = unit * (10 * states[:, None] + noise(24, 400, 1))
    model = GaussianHMM(2).fit(X)
    errors, rows, stay = model.standard_errors(X), model.occupancy_, np.diag(model.transmat_)
    assert_allclose(errors["means_"][:, 0], spreads(model) / np.sqrt(rows), rtol=0.01)
    assert_allclose(errors["covars_"][:, 0], spreads(model) ** 2 * np.sqrt(2 / rows), rtol=0.01)
    assert_allclose(np.diag(errors["transmat_"]), np.sqrt(stay * (1 - stay) / rows), rtol=0.02)
    assert np.isnan(errors["startprob_"]).all()


def test_calibration_rejects_a_model_that_misses_the_regimes():
    X = two_regimes(2000, 1)[0]
    assert GaussianHMM(1).fit(X).calibration(X).loc[0, ["p_normal", "p_no_clustering"]].max() < 1e-3


def test_calibration_agrees_with_the_ljung_box_test_of_statsmodels():
    X = two_regimes(300, 1)[0]
    model = GaussianHMM(2).fit(X)
    residuals, found = model.pseudo_residuals(X)[:, 0], model.calibration(X).loc[0]
    expected = [
        acorr_ljungbox(each, [10])["lb_pvalue"].item() for each in (residuals, residuals**2)
    ]
    assert_allclose(found[["p_uncorrelated", "p_no_clustering"]], expected)


def test_the_long_run():
    model = gaussian([[0.9, 0.1], [0.25, 0.75]])
    assert_allclose(model.get_stationary_distribution(), [5 / 7, 2 / 7])
    assert_allclose(model.expected_stays(), [10, 4])
    assert_allclose(gaussian([[1, 1e-30], [3e-30, 1]]).get_stationary_distribution(), [0.75, 0.25])
    assert_allclose(gaussian([[0.5, 0.5], [0, 1]]).get_stationary_distribution(), [0, 1])
    with pytest.raises(RegimecastError, match="no single long run"):
        gaussian(np.eye(2)).get_stationary_distribution()


def test_a_sample_can_start_in_a_given_state():
    assert [gaussian().sample(3, seed, currstate=1)[1][0] for seed in range(9)] == [1] * 9
