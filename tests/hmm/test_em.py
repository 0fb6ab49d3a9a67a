"""The loop itself: stacks, extrapolation and stopping."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from regimecast.hmm import GaussianHMM, Kind, Parameter
from regimecast.hmm.em import Options, Run, run_em
from regimecast.hmm.sequences import Sequences
from regimecast.hmm.squarem import extrapolate
from regimecast.hmm.starts import Starts
from tests.hmm.families import FAMILIES
from tests.hmm.helpers import gaussian
from tests.synthetic import two_regimes

pytestmark = pytest.mark.filterwarnings("ignore::regimecast.RegimecastWarning")
X = two_regimes(300, 4, calm=0.5, wild=2)[0]
PRIORS = {"transmat_prior": 2.0, "means_weight": [1.0, 3.0], "covars_prior": 0.5}
STACKABLE = [name for name in FAMILIES if not name.endswith(("driven", "explicit", "nal-tied"))]


def started(estimator, rows, count):
    data = estimator._sequences(rows, None, {})
    model = estimator._learner(data)
    blank = model.transition.neutral_values(data) | model.emission.neutral_values(data)
    rng = np.random.default_rng(0)
    return model, data, Starts(model.with_values(blank), data, [*blank], rng).guessed(count, False)


@pytest.mark.parametrize(
    ("name", "settings"), [*((name, {}) for name in STACKABLE), ("gaussian-full", PRIORS)]
)
def test_runs_side_by_side_take_the_steps_that_they_take_alone(name, settings):
    estimator = FAMILIES[name].estimator(**settings)
    rows = FAMILIES[name].known().sample(150, random_state=1)[0].astype(float)
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    model, data, starts = started(estimator, rows, 4)
    together, alone = ([Run(start) for start in starts] for _ in range(2))
    for runs in (together, *([run] for run in alone)):
        with np.errstate(all="ignore"):
            run_em(
                model, runs, lambda now: now.e_step(data), Options(estimator.params, 12, 0.01, True)
            )
    for one, other in zip(together, alone, strict=True):
        assert_allclose(one.history, other.history, rtol=1e-7)
        assert np.diff(one.history).min() > -1e-8
        for key, value in other.values.items():
            assert_allclose(one.values[key], value, atol=1e-5)


def test_extrapolation_reaches_the_same_peak_in_far_fewer_steps():
    model, data, (start,) = started(GaussianHMM(3), two_regimes(1500, 2, 1, 1.6)[0], 1)
    runs, steps = [Run(start), Run(start)], [0, 0]
    for extrapolates, run in enumerate(runs):

        def counted(now, n=extrapolates):
            steps[n] += 1
            return now.e_step(data)

        run_em(model, [run], counted, Options("stmc", 5000, 1e-6, bool(extrapolates)))
    assert runs[1].history[-1] > runs[0].history[-1] - 1e-4
    assert steps[1] < steps[0] / 2


def test_an_extrapolation_lands_where_a_geometric_path_ends():
    parameters = {"a": Parameter("a", Kind.REAL, (1,)), "b": Parameter("b", Kind.POSITIVE, (1,))}
    path = [{"a": np.full(2, 3 + 0.9**n), "b": np.full(2, 2 * 5**0.9**n)} for n in range(3)]
    reached, lengths = extrapolate(path, parameters, [100.0, 1.0])
    assert_allclose(lengths, [10, 1])
    assert_allclose([reached["a"], reached["b"]], [[3, path[2]["a"][1]], [2, path[2]["b"][1]]])


def test_a_variation_moves_a_spare_state_to_where_one_is_lacking():
    rng = np.random.default_rng(0)
    rows = np.repeat(rng.choice([0.0, 20, 40], 60), 5)[:, None] + rng.standard_normal((300, 1))
    model, data, (start,) = started(GaussianHMM(3), rows, 1)
    stuck = Run(start | {"means_": np.c_[[-1.0, 1, 30]], "covars_": np.c_[[1.0, 1, 100]]})
    given = lambda now: now.e_step(data), Options("stmc", 200, 1e-4)
    run_em(model, [stuck], *given)
    assert stuck.values["means_"][1] < 2
    starts = Starts(model.with_values(start), data, [*start], rng).varied(stuck.values, 8)
    run_em(model, runs := [Run(each) for each in starts], *given)
    best = max(runs, key=lambda run: run.history[-1])
    assert_allclose(np.sort(best.values["means_"].ravel()), [0, 20, 40], atol=0.4)


@pytest.mark.parametrize("fault", ["falls", "raises"])
def test_a_bad_extrapolation_costs_only_its_step(fault):
    model, data, seen = gaussian()._model(), Sequences.of(X, None, 2), []

    def faulty(now):
        seen.append(now)
        statistics = now.e_step(data)
        if len(seen) == 4 and fault == "raises":
            raise ValueError("outside the domain")
        statistics.log_likelihoods -= 1000 * (len(seen) == 4)
        return statistics

    run_em(model, [plain := Run(model.values)], lambda now: now.e_step(data), Options("stmc", 5, 0))
    run_em(model, [run := Run(model.values)], faulty, Options("stmc", 5, 0, True))
    assert run.history == plain.history


def test_a_fall_is_not_called_convergence():
    model, data, seen = gaussian()._model(), Sequences.of(X, None, 2), []

    def faulty(now):
        seen.append(now.values)
        statistics = now.e_step(data)
        statistics.log_likelihoods -= 1000 * (len(seen) == 3)
        return statistics

    run_em(model, [run := Run(model.values)], faulty, Options("stmc", 50, 1e-4))
    assert (run.stop_reason, len(run.history)) == ("fell", 2)
    assert run.values is seen[1]


@pytest.mark.parametrize("name", ["gaussian-full", "mixture-diag"])
def test_skipping_forbidden_cells_changes_nothing(name, monkeypatch):
    rows, states = FAMILIES[name].known().sample(200, random_state=2)
    rows[::17], rows[5::23, 0] = np.nan, np.nan
    allowed = (states[:, None] == [0, 1]) | (np.arange(200) % 5 == 0)[:, None]
    skipping = FAMILIES[name].estimator(n_iter=5).fit(rows, allowed=allowed)
    monkeypatch.setattr("regimecast.hmm.row_groups._FEW_ALLOWED", 0)
    whole = FAMILIES[name].estimator(n_iter=5).fit(rows, allowed=allowed)
    assert_allclose(skipping.monitor_.history, whole.monitor_.history)
    assert_allclose(skipping.covars_, whole.covars_)


@pytest.mark.parametrize("name", ["gaussian-full", "student-full", "gaussian-diag"])
def test_a_fit_with_several_gaps_a_row_is_a_peak_of_the_observed_likelihood(name):
    rng = np.random.default_rng(5)
    rows = rng.standard_t(5, (120, 5)) @ rng.standard_normal((5, 5))
    rows[rng.random(rows.shape) < 0.3] = np.nan
    family = FAMILIES[name]
    model = family.estimator(tol=1e-10).set_params(n_components=1).fit(rows)
    peak = model.score(rows)
    assert peak == pytest.approx(sum(family.log_emission(model, rows, t, 0) for t in range(120)))
    means, covariances = model.means_, model.covars_
    for _ in range(20):
        stretch = 1 + 1e-3 * rng.standard_normal(5)
        model.means_ = means + 1e-3 * rng.standard_normal(5)
        model.covars_ = covariances * np.outer(stretch, stretch)
        assert model.score(rows) < peak
