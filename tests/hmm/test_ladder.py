"""The ladder against a plain dense HMM written from its definition, and against differences."""

import json
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
from arch.univariate import SkewStudent
from scipy.interpolate import BSpline
from scipy.optimize import approx_fprime
from scipy.special import expit, softmax
from scipy.stats import kstest

from regimecast import RegimecastError
from regimecast.bfgs import minimise
from regimecast.hmm.ladder import Future, LadderHMM, Term, fit_ladder
from regimecast.hmm.ladder.bars import BarSignals
from regimecast.hmm.ladder.fitting import log_likelihood
from regimecast.hmm.ladder.parameters import OWN_TERMS, layout_of
from regimecast.kernels.ladder import GRID, HIGHEST_MEAN, LOWEST_MEAN, SPACING

UNIT = 0.01
USUAL = ~np.isin(np.arange(80), [8, 30])
"""The bars of `awkward_bars` but the breaks, which the state sees at less than their size."""
LAYOUT = layout_of(OWN_TERMS)
NAMES, PRIOR_MEANS, PRIOR_SPREADS = LAYOUT.names, LAYOUT.prior_means, LAYOUT.prior_sds
OUTSIDE = Term("vix", "scale", 0.2, 0.3, lasting=True), Term("volume", "transition", 0.1, 0.1)


def random_model(hidden, seed=0):
    nudges = np.random.default_rng(seed).normal(size=len(NAMES))
    return LadderHMM(PRIOR_MEANS + 0.7 * PRIOR_SPREADS * nudges, UNIT, hidden=hidden)


def awkward_bars(count=80):
    """Return bars with a gap, an unchanged close, lost ranges and a crash."""
    rng = np.random.default_rng(1)
    returns = UNIT * rng.standard_t(4, count)
    returns[[5, 9, 30]] = np.nan, 0.0, -0.3
    ranges = np.abs(returns) + UNIT * rng.random(count)
    ranges[[2, *range(40, 50)]] = np.nan
    return returns, ranges


def definition(model, returns, ranges):
    """Yield for each bar a function from states to its densities and next_means."""
    p = dict(zip(NAMES, model.parameters, strict=True))
    variance, excess, last, trend, gap = UNIT**2, 0.0, 0.0, 0.0, 0.0
    long, slow, fast = (1 - 0.5 ** (1 / half_life) for half_life in (250, 60, 20))
    for change, span in zip(returns, ranges, strict=True):
        if not abs(change) > 0:
            last = 0.0
            yield lambda g: (np.ones(len(g)), p["persistence"] * g)
            continue
        level, ranged = np.sqrt(variance + excess), span > 0
        mean = (
            p["drift"] * min(level, UNIT) + p["reversion"] * gap + p["follow_last"] * last * level
        )
        scale = level * np.exp(p["scale"]) * (np.sqrt(variance) / UNIT) ** p["level"]
        square = span**2 / (4 * np.log(2)) if ranged else change**2
        variance += slow * (min(square, 25 * level**2) - variance)
        added = 0.02 * max(change**2 - 16 * level**2, 0)
        excess = 0.8 * excess + added
        reset, seen = (added / (variance + excess)) ** 2, np.clip(change, -6 * level, 6 * level)
        gap = np.clip(
            (1 - long) * (gap + change), *np.sqrt(variance + excess) * np.array([-15, 15])
        )
        last = damped(seen / level) * (1 - reset)
        trend += np.sqrt(2 * fast) * last - fast * trend
        keep = p["persistence"] + ranged * p["ranged_persistence"]
        push = p["trend_size"] * (abs(trend) - 0.8)
        if ranged:
            push += p["ranged_intercept"] + p["range"] * (
                np.log(np.clip(span / level, 0.1, 9)) - 0.35
            )
        size = p["ranged_size" if ranged else "unranged_size"]

        def evaluate(g, gap=seen - mean, scale=scale, keep=keep, push=push, size=size, reset=reset):
            sigma, at = scale * np.exp(g), g * model.hidden
            dofs = 2.1 + 1 / (np.exp(-p["tails"] - p["tails_by_state"] * at) + 0.01)
            skews = 0.9 * np.tanh(p["skew"] + p["skew_by_state"] * at)
            logs = [
                SkewStudent().loglikelihood([dof, skew], np.array([gap]), np.array([each**2]))
                for dof, skew, each in zip(dofs, skews, sigma, strict=True)
            ]
            u = damped(gap / sigma)
            usual = keep * g + push + p["leverage"] * u + size * (np.abs(u) - 0.72)
            return np.exp(logs), usual + reset * (0.5 - usual)

        yield evaluate


def damped(z):
    return z / np.sqrt(1 + z**2 / 16)


def dense_chain(model, returns, ranges):
    """Return the start, the densities (bars, indices) and the moves (bars, indices, indices)."""
    noise, odds = model.parameters[-2:]
    squares = np.subtract.outer(GRID, GRID) ** 2
    small, large = (softmax(-squares / (2 * each**2), axis=1) for each in (np.exp(noise), 0.8))
    noise = (1 - 1e-6) * (expit(-odds) * small + expit(odds) * large) + 1e-6 / len(GRID)
    densities, next_means = zip(*(f(GRID) for f in definition(model, returns, ranges)), strict=True)
    offsets = (np.clip(next_means, LOWEST_MEAN, HIGHEST_MEAN)[..., None] - GRID) / SPACING
    spline = BSpline.basis_element([-1.5, -0.5, 0.5, 1.5], extrapolate=False)
    start = softmax(-(GRID**2) / (2 * 0.3**2))
    return start, np.array(densities), np.nan_to_num(spline(offsets)) @ noise


def test_filtering_agrees_with_a_dense_forward_pass():
    model, bars = random_model(True), awkward_bars()
    predicted, densities, moves = dense_chain(model, *bars)
    filtered, logs = [], []
    for density, move in zip(densities, moves, strict=True):
        logs.append(np.log(predicted @ density))
        filtered.append(predicted * density / (predicted @ density))
        predicted = filtered[-1] @ move
    assert model.advance(*bars)[0][USUAL] == pytest.approx(np.array(logs)[USUAL], abs=1e-9)
    assert model.filter_proba(*bars) == pytest.approx(np.array(filtered), abs=1e-9)


def test_likelihood_and_hindsight_agree_with_enumeration():
    model, bars = random_model(True, 3), [each[:3] for each in awkward_bars()]
    start, densities, moves = dense_chain(model, *bars)
    paths = np.array([*product(range(len(GRID)), repeat=3)]).T
    joint = start[paths[0]] * moves[0][paths[0], paths[1]] * moves[1][paths[1], paths[2]]
    joint *= np.take_along_axis(densities, paths, axis=1).prod(axis=0)
    smoothed = np.array([np.bincount(indices, joint) for indices in paths]) / joint.sum()
    assert model.score(*bars) == pytest.approx(np.log(joint.sum()), abs=1e-9)
    assert model.predict_proba(*bars) == pytest.approx(smoothed, abs=1e-9)
    log_density, indices = model.decode(*bars)
    assert log_density == pytest.approx(np.log(joint.max()), abs=1e-9)
    assert list(indices) == list(paths[:, joint.argmax()])


def test_without_a_hidden_state_it_is_a_plain_recursion():
    model, bars = random_model(False), awkward_bars()
    state, logs = np.zeros(1), []
    for evaluate in definition(model, *bars):
        density, mean = evaluate(state)
        logs.append(np.log(density[0]))
        state = np.clip(mean, LOWEST_MEAN, HIGHEST_MEAN)
    assert model.advance(*bars)[0][USUAL] == pytest.approx(np.array(logs)[USUAL], abs=1e-9)


@pytest.mark.parametrize("hidden", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_agrees_with_finite_differences(hidden, seed):
    model, (returns, ranges) = random_model(hidden, seed), awkward_bars(200)
    bars = BarSignals.read(returns / UNIT, ranges / UNIT, model.start.memory, np.zeros((0, 201)))
    weights = np.linspace(0.2, 1, len(returns))

    def weighted_score(nudge):
        nudged = replace(model, parameters=model.parameters + nudge)
        return log_likelihood(nudged, bars, weights)[0]

    expected = [(weighted_score(h) - weighted_score(-h)) / 2e-7 for h in 1e-7 * np.eye(len(NAMES))]
    assert log_likelihood(model, bars, weights)[1] == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_the_prior_has_the_gradient_that_it_states():
    point, penalty = PRIOR_MEANS + PRIOR_SPREADS, LAYOUT.prior_cost
    cost, gradient = penalty(point)
    assert cost > 0
    assert gradient == pytest.approx(approx_fprime(point, lambda each: penalty(each)[0]), rel=1e-4)


@pytest.mark.parametrize("hidden", [True, False])
def test_bar_by_bar_forecasts_are_the_densities_of_the_whole_pass(hidden):
    model, (returns, ranges) = random_model(hidden), awkward_bars()
    returns[9] = UNIT
    state, logs = model.start, []
    for change, span in zip(returns, ranges, strict=True):
        logs.append(0.0 if np.isnan(change) else model.distribution(state).log_density(change))
        state = model.advance([change], [span], state)[1]
    assert model.advance(returns, ranges)[0] == pytest.approx(np.array(logs), abs=1e-9)


@pytest.mark.parametrize("hidden", [True, False])
def test_the_filter_is_calibrated_on_the_models_own_paths(hidden):
    model = random_model(hidden)
    state = model.advance(awkward_bars()[0][:31])[1]
    scores = []
    for path in model.simulate(state, 4, 1500, np.random.default_rng(0)):
        before_last = model.advance(path[:-1], state=state)[1]
        scores.append(model.distribution(before_last).cdf(path[-1]))
    assert kstest(scores, "uniform").pvalue > 0.01


def test_a_fit_recovers_leverage_and_skew_against_its_prior():
    truth = dict(zip(NAMES, PRIOR_MEANS, strict=True)) | {"leverage": 0.1, "skew": 0.3}
    model = LadderHMM(np.array([*truth.values()]), UNIT)
    returns = model.simulate(model.start, 3000, 1, np.random.default_rng(0))[0]
    found = dict(zip(NAMES, fit_ladder(returns, half_life=10**6).parameters, strict=True))
    assert found["leverage"] == pytest.approx(0.1, abs=0.03)
    assert found["skew"] == pytest.approx(0.3, abs=0.07)


def test_a_fit_depends_neither_on_units_nor_on_where_it_starts():
    returns, ranges = awkward_bars(500)
    cold = fit_ladder(returns, ranges)
    assert fit_ladder(returns / 1e4, ranges / 1e4).parameters == pytest.approx(cold.parameters)
    warm = fit_ladder(returns, ranges, previous=fit_ladder(returns[:200], ranges[:200]))
    assert warm.score(returns, ranges) == pytest.approx(cold.score(returns, ranges), abs=0.5)


def test_a_model_and_its_state_survive_json():
    bars = awkward_bars()
    model = fit_ladder(*bars)
    state = model.advance(*bars)[1]
    copy, copied_state = LadderHMM.from_document(json.loads(json.dumps(model.to_document(state))))
    paths = model.simulate(state, 5, 10, np.random.default_rng(0))
    assert np.array_equal(copy.simulate(copied_state, 5, 10, np.random.default_rng(0)), paths)


@pytest.mark.parametrize(
    ("returns", "ranges", "cause"),
    [
        ([0.0, np.nan], None, "all zero or missing"),
        ([0.1, np.inf], None, "finite"),
        ([0.1, 0.2], [0.1], "one length"),
        ([[0.1, 0.2]], None, "vectors"),
        (["a"], None, "real numbers"),
    ],
)
def test_unusable_bars_are_refused(returns, ranges, cause):
    with pytest.raises(RegimecastError, match=cause):
        fit_ladder(returns, ranges)


@pytest.mark.parametrize("hidden", [True, False])
def test_a_block_holds_every_bars_state_and_forecast(hidden):
    terms, (returns, ranges) = (*OWN_TERMS, *OUTSIDE), awkward_bars()
    model = LadderHMM(layout_of(terms).prior_means, UNIT, terms, hidden)
    vix, volume = np.random.default_rng(0).normal(size=(2, len(returns)))
    block = model.filter(returns, ranges, signals={"vix": vix, "volume": volume})
    assert block.log_scales[:-1] - block.own_log_scales[:-1] == pytest.approx(0.2 * vix)
    assert block.smoothed().sum(axis=1) == pytest.approx(1)
    for row in (3, 31, 79):
        earlier = {"vix": vix[:row], "volume": volume[:row]}
        state = model.advance(returns[:row], ranges[:row], signals=earlier)[1]
        assert np.concatenate(block.state(row)) == pytest.approx(np.concatenate(state))
        for each in (block.distribution(row), model.distribution(state, signals={"vix": vix[row]})):
            assert each.log_density(returns[row]) == pytest.approx(block.log_densities[row])


def test_outside_terms_are_recovered_from_a_start_that_lacked_them():
    terms, rng = (*OWN_TERMS, *OUTSIDE), np.random.default_rng(0)
    truth = LadderHMM(layout_of(terms).prior_means, UNIT, terms)
    signals = {term.name: rng.normal(size=3000) for term in OUTSIDE}
    returns = truth.simulate(truth.start, 3000, 1, rng, Future(signals=signals))[0]
    vague = [term._replace(prior_mean=0.0) for term in OUTSIDE]
    found = fit_ladder(returns, terms=vague, signals=signals, previous=fit_ladder(returns))
    assert found.named_parameters["vix"] == pytest.approx(0.2, abs=0.05)
    assert found.named_parameters["volume"] == pytest.approx(0.1, abs=0.03)
    assert fit_ladder(returns, previous=found).layout.names == NAMES


@pytest.mark.parametrize("signals", [{}, {"vix": [0.0] * 80, "other": [0.0] * 80}, {"vix": [0.0]}])
def test_signals_must_match_the_terms(signals):
    with pytest.raises(RegimecastError, match="vix"):
        fit_ladder(*awkward_bars(), terms=OUTSIDE[:1], signals=signals)


def test_the_search_finds_the_minimum_and_the_curvature_of_a_quadratic():
    hessian, lowest = np.array([[9.0, 2.0], [2.0, 1.0]]), np.array([3.0, -20.0])
    point, inverse = minimise(
        lambda x: ((x - lowest) @ hessian @ (x - lowest) / 2, hessian @ (x - lowest)), 2, 1e-6
    )
    assert point == pytest.approx(lowest)
    assert inverse @ hessian == pytest.approx(np.eye(2), abs=0.1)
