"""Every kernel against a sum over all paths."""

from dataclasses import astuple
from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from regimecast.kernels import passes
from regimecast.kernels.chain import SAFE_TRANSITION, Chain, SparseTransitions, as_sparse
from regimecast.kernels.sampling import draw_paths, draw_posterior_paths

ROWS = 4
ONE_SEQUENCE = np.array([0, ROWS])


def random_matrix(rng, nodes, zeros=0.0):
    matrix = rng.random((nodes, nodes)) * (rng.random((nodes, nodes)) >= zeros)
    matrix += 0.1 * np.eye(nodes)
    return matrix / matrix.sum(axis=1, keepdims=True)


def random_chain(kind, rng):
    """Return a chain, and its matrix for each row."""
    nodes = 9 if kind == "wide" else 3
    start = rng.dirichlet(np.ones(nodes))
    matrices = [random_matrix(rng, nodes, 0.4 * (kind in ("zeros", "listed")))] * ROWS
    if kind == "varying":
        matrices = [random_matrix(rng, nodes) for _ in range(ROWS)]
        ends = np.indices((nodes, nodes)).reshape(2, -1)
        return Chain(start, SparseTransitions.of(*ends, np.reshape(matrices, (ROWS, -1)))), matrices
    moves = as_sparse(matrices[0]) if kind == "listed" else matrices[0]
    return Chain(start, moves, np.array([0, 1, 1]) if kind == "expanded" else None), matrices


def all_paths(chain, matrices, table):
    """Return every path of nodes, and its log joint probability with the data."""
    rows = table.shape[1]
    paths = np.array(list(product(range(len(chain.start)), repeat=rows)))
    with np.errstate(divide="ignore"):
        joint = np.log(chain.start)[paths[:, 0]]
        for t in range(rows - 1):
            joint += np.log(matrices[t])[paths[:, t], paths[:, t + 1]]
    return paths, joint + table[chain.states_of(paths), np.arange(rows)].sum(axis=1)


@pytest.fixture(
    params=product(["dense", "wide", "zeros", "listed", "varying", "expanded"], [1, 900])
)
def case(request):
    kind, spread = request.param
    rng = np.random.default_rng(spread + len(kind))
    chain, matrices = random_chain(kind, rng)
    table = spread * rng.standard_normal((chain.node_emitters().max() + 1, ROWS))
    table[1, 2] = -np.inf
    return chain, matrices, table


def test_filtering(case):
    chain, matrices, table = case
    filtered, log_densities = passes.filter_rows(chain, table.copy(), ONE_SEQUENCE)
    for t in range(ROWS):
        paths, joint = all_paths(chain, matrices, table[:, : t + 1])
        assert log_densities[: t + 1].sum() == pytest.approx(logsumexp(joint), abs=1e-9)
        expected = np.bincount(paths[:, -1], np.exp(joint - logsumexp(joint)))
        assert_allclose(filtered[t], expected, atol=1e-10)


def test_smoothing(case):
    chain, matrices, table = case
    smoothed = passes.smooth(chain, table.copy(), ONE_SEQUENCE, np.array([2.0]))
    paths, joint = all_paths(chain, matrices, table)
    weights, nodes = 2 * np.exp(joint - logsumexp(joint)), len(chain.start)
    assert smoothed.log_likelihood == pytest.approx(2 * logsumexp(joint), abs=1e-9)
    posterior = [np.bincount(states, weights) for states in chain.states_of(paths).T]
    assert_allclose(smoothed.posterior.T, posterior, atol=1e-10)
    assert_allclose(smoothed.starts, np.bincount(paths[:, 0], weights), atol=1e-10)
    moves = np.zeros((ROWS, nodes, nodes))
    for t in range(ROWS - 1):
        np.add.at(moves[t], (paths[:, t], paths[:, t + 1]), weights)
    if not isinstance(chain.transitions, SparseTransitions):
        assert_allclose(smoothed.transitions, moves.sum(axis=0), atol=1e-10)
        return
    by_row = moves[:, chain.transitions.sources, chain.transitions.targets]
    expected = by_row if len(smoothed.transitions) > 1 else by_row.sum(axis=0, keepdims=True)
    assert_allclose(smoothed.transitions, expected, atol=1e-10)


def test_best_path(case):
    chain, matrices, table = case
    log_probability, path = passes.best_path(chain, table.copy(), ONE_SEQUENCE)
    paths, joint = all_paths(chain, matrices, table)
    assert log_probability == pytest.approx(joint.max(), abs=1e-9)
    assert_array_equal(path, paths[joint.argmax()])


def shares_of_paths(drawn, nodes):
    codes = np.ravel_multi_index(drawn.T, (nodes,) * ROWS)
    return np.bincount(codes, minlength=nodes**ROWS) / len(drawn)


def test_drawn_paths_have_the_right_odds(case):
    chain, matrices, table = case
    rng, nodes = np.random.default_rng(0), len(chain.start)
    prior = np.exp(all_paths(chain, matrices, np.zeros(table.shape))[1])
    assert_allclose(shares_of_paths(draw_paths(chain, 20_000, ROWS, rng), nodes), prior, atol=0.012)
    joint = all_paths(chain, matrices, table)[1]
    log_filtered = passes.filter_in_logs(chain, table, ONE_SEQUENCE)[0]
    drawn = draw_posterior_paths(chain, log_filtered, ONE_SEQUENCE, 20_000, rng)
    assert_allclose(shares_of_paths(drawn, nodes), np.exp(joint - logsumexp(joint)), atol=0.012)


@pytest.mark.parametrize(
    "kind", ["band", "band and scatter", "mask", "mask and zeros", "fixed", "fixed band"]
)
def test_sparse_chains_agree_with_a_dense_recursion(kind):
    rng, nodes, rows = np.random.default_rng(1), 45, 70
    matrix, table = (
        random_matrix(rng, nodes, 0.3 * ("zeros" in kind)),
        rng.normal(size=(nodes, rows)),
    )
    if "band" in kind:
        near = np.abs(np.subtract.outer(np.arange(nodes), np.arange(nodes))) < 2
        matrix *= near | (rng.random(matrix.shape) < 0.02 * ("scatter" in kind))
    if "mask" in kind:
        table[rng.random(table.shape) < 0.7] = -np.inf
    if "fixed" in kind:
        table[5:20] = -np.inf
    ahead, behind, densities = np.empty((rows, nodes)), np.ones((rows, nodes)), np.exp(table.T)
    for t in range(rows):
        ahead[t] = (ahead[t - 1] @ matrix if t else 1 / nodes) * densities[t]
        behind[-1 - t] = matrix @ (behind[-t] * densities[-t]) if t else 1
    likelihood = ahead[-1].sum()
    chain = Chain(np.full(nodes, 1 / nodes), as_sparse(matrix) if "band" in kind else matrix)
    smoothed = passes.smooth(chain, table.copy(), np.array([0, rows]), np.ones(1))
    assert_allclose(smoothed.posterior.T, ahead * behind / likelihood, atol=1e-12)
    moves = matrix * (ahead[:-1].T @ (behind * densities)[1:]) / likelihood
    assert_allclose(
        smoothed.transitions.squeeze(),
        moves[chain.transitions[:2]] if "band" in kind else moves,
        atol=1e-11,
    )
    total = passes.log_likelihood(chain, table.copy(), np.array([0, rows]))
    last = passes.last_filtered(chain, table, np.array([0, rows]))
    assert_allclose([total, smoothed.log_likelihood], np.log(likelihood), rtol=1e-12)
    assert_allclose(last, ahead[-1] / likelihood, atol=1e-12)


@pytest.mark.parametrize("states", [1, 2, 4, 5, 8, 9])
@pytest.mark.parametrize("zeros", [0, 0.7])
def test_each_chain_of_a_stack_agrees_with_the_recursion_in_logs(states, zeros):
    rng, bounds, weights = (
        np.random.default_rng(states),
        np.array([0, 1, 90, 300]),
        np.r_[1, 0, 2.5],
    )
    starts = rng.dirichlet(np.ones(states), 3)
    matrices = [random_matrix(rng, states, zeros) for _ in starts]
    tables = rng.standard_normal((3, states, 300)) * np.array([1, 30, 900])[:, None, None]
    stack = Chain(starts.ravel(), np.concatenate(matrices))
    together = passes.smooth(stack, np.concatenate(tables), bounds, weights)
    apart = [
        passes._smooth_in_logs(Chain(start, matrix), table, bounds, weights)
        for start, matrix, table in zip(starts, matrices, tables, strict=True)
    ]
    for ours, *expected in zip(*map(astuple, (together, *apart)), strict=True):
        assert_allclose(ours, np.concatenate(expected), rtol=1e-9, atol=1e-9)


def test_a_path_that_is_good_only_in_the_middle_is_not_lost():
    table = np.array([[0.0] * 400 + [-3.0] * 1000 + [0.0] * 400] * 2)
    table[1] = -3 - table[0]
    smoothed = passes.smooth(
        Chain(np.full(2, 0.5), np.eye(2)), table, np.array([0, 1800]), np.ones(1)
    )
    assert smoothed.log_likelihood == pytest.approx(np.log(0.5) - 2400)


def test_a_path_that_looks_hopeless_and_then_wins_is_not_lost():
    chain = Chain(np.array([0.5, 0.5]), np.eye(2))
    table = np.array([[0.0] * 500 + [-3.0] * 1000, [-3.0] * 500 + [0.0] * 1000])
    assert_allclose(
        passes.last_filtered(chain, table.copy(), np.array([0, 1500])), [0, 1], atol=1e-12
    )
    smoothed = passes.smooth(chain, table, np.array([0, 1500]), np.ones(1))
    assert smoothed.log_likelihood == pytest.approx(np.log(0.5) - 1500)
    assert_allclose(smoothed.posterior[1], 1)


@pytest.mark.parametrize("moves", [np.eye(2), np.full((2, 2), 0.5)])
def test_impossible_data_names_its_row(moves):
    chain, table = Chain(np.array([0.5, 0.5]), moves), np.zeros((2, ROWS))
    table[:, 2] = -np.inf
    for run in (passes.filter_rows, passes.best_path, lambda *a: passes.smooth(*a, np.ones(1))):
        with pytest.raises(passes.ImpossibleRowError, match="row 2"):
            run(chain, table.copy(), ONE_SEQUENCE)


def test_the_first_of_several_impossible_rows_is_named():
    chain, table = Chain(np.full(2, 0.5), np.full((2, 2), 0.5)), np.zeros((2, 20))
    table[:, [13, 17]] = -np.inf
    with pytest.raises(passes.ImpossibleRowError, match="row 13"):
        passes.smooth(chain, table, np.array([0, 20]), np.ones(1))


@pytest.mark.parametrize("states", [1, 2, 3, 4, 5, 8])
@pytest.mark.parametrize("spread", [1, 60, 900])
def test_head_and_tail_meet_at_any_length_with_the_rarest_safe_switches(states, spread):
    rng, bounds = np.random.default_rng(states), np.cumsum([0, 2, 1, 3, 4, 5, 200, 201, 2])
    start, weights = np.eye(states)[0], rng.random(len(bounds) - 1)
    chain = Chain(start, np.maximum(np.eye(states), SAFE_TRANSITION))
    table = spread * rng.standard_normal((states, bounds[-1]))
    table[1:][rng.random(table[1:].shape) < 0.1] = -np.inf
    smoothed = passes.smooth(chain, table.copy(), bounds, weights)
    logs, log_densities = passes.filter_in_logs(chain, table, bounds)
    assert passes.log_likelihood(chain, table.copy(), bounds) == pytest.approx(log_densities.sum())
    assert_allclose(passes.last_filtered(chain, table.copy(), bounds), np.exp(logs[-1]), atol=1e-9)
    in_logs = passes._smooth_in_logs(chain, table, bounds, weights)
    for ours, expected in zip(astuple(smoothed), astuple(in_logs), strict=True):
        assert_allclose(ours, expected, rtol=1e-9, atol=1e-9)
