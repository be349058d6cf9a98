"""The thesis's three speed-ups, on CRFs that have no photo in them."""

import numpy as np
import pytest
from hypothesis import given
from oracles import plain_energy, plain_tables, random_crf, seeds
from pytest import approx
from scipy.spatial.distance import cdist

from loclearn_lib import DistanceCRF, InputError, solve
from loclearn_lib.inference import TablesTooLarge
from loclearn_lib.inference.pruned import FILLS

BUDGETS = {"divided": {"size": 100}, "codes": {"bits": 1024}, "sparse": {"stored": 0.25}}


def planted(seed, nodes=30, labels=300, noise=0.5):
    """Each node has five labels near a common point, and no unary cost tells which."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(nodes, labels, 64))
    points[:, :5] = rng.normal(size=64) + noise * points[:, :5]
    points = np.array([rng.permutation(x) for x in points])
    return DistanceCRF(rng.random((nodes, labels)), {"x": points}, {"x": 0.01})


@pytest.fixture(scope="module")
def large():
    crf = planted(0)
    return crf, crf.energy([costs.argmin() for costs in crf.unary]), solve(crf).energy


@pytest.mark.parametrize("method", BUDGETS)
def test_each_closes_most_of_the_gap_on_a_planted_problem(method, large):
    crf, blind, dense = large
    assert (blind - solve(crf, method, **BUDGETS[method]).energy) / (blind - dense) >= 0.85


@given(seeds)
def test_with_nothing_left_out_they_agree_with_the_dense_solver(seed):
    crf = random_crf(seed, most_labels=9)
    dense = solve(crf)
    assert solve(crf, "divided", size=9).labels.tolist() == dense.labels.tolist()
    for fill in FILLS:
        assert solve(crf, "sparse", stored=1, fill=fill).energy == approx(dense.energy, abs=1e-4)


@pytest.mark.parametrize(
    ("method", "options"),
    [("divided", {"size": 2}), ("codes", {"bits": 13}), ("sparse", {"stored": 0.1})],
)
@given(seeds)
def test_on_a_tight_budget_the_energy_is_still_the_exact_one(method, options, seed):
    crf = random_crf(seed, most_labels=9)
    found = solve(crf, method, **options)
    assert found.energy == approx(plain_energy(*plain_tables(crf), found.labels))


def test_the_triangle_inequality_skips_far_pairs_and_no_close_one():
    points, tables = np.random.default_rng(0).normal(size=(2, 200, 2)), []
    crf = DistanceCRF(np.zeros((2, 200)), {"x": points}, {"x": 1})
    solve(crf, "sparse", stored=0.1, fill=lambda table: tables.append(table) or np.inf)
    (table,), true = tables, cdist(*points, "sqeuclidean")
    assert np.sort(table.values) == approx(np.sort(true[true <= table.threshold]), abs=1e-4)
    assert len(table.values) / true.size == approx(0.1, abs=0.05)
    assert table.evaluations < true.size / 2


def test_a_split_of_ones_own_decides_which_labels_meet():
    crf = DistanceCRF([[0, 0.1]] * 2, {"x": [[[0], [5]], [[9], [0]]]}, {"x": 1})
    assert solve(crf).labels.tolist() == [0, 1]
    only_firsts = solve(crf, "divided", size=1, split=lambda crf, node, parts, rng: [[0]] * parts)
    assert only_firsts.labels.tolist() == [0, 0]


def test_a_small_node_has_all_its_labels_in_every_subproblem():
    met = []

    def noting(crf):
        met.append(crf.sizes.tolist())
        return solve(crf)

    solve(DistanceCRF([np.zeros(30), np.zeros(4)], {}, {}), "divided", size=10, solver=noting)
    assert met[:-1] == [[10, 4]] * 3


def test_sparse_tables_that_cannot_fit_are_refused_at_once():
    with pytest.raises(TablesTooLarge, match="sparse tables need"):
        solve(DistanceCRF(np.zeros((100, 60_000)), {}, {}), "sparse")


def test_an_encoder_of_ones_own_gives_the_distances():
    def signs(points, bits, seed):  # exact for the corners of a cube
        return np.packbits(points > 0, axis=1), 4 * np.arange(bits + 1.0)

    rng = np.random.default_rng(0)
    crf = DistanceCRF(rng.random((5, 40)), {"x": rng.choice([-1, 1], (5, 40, 8))}, {"x": 1})
    assert solve(crf, "codes", bits=8, encoder=signs).energy == approx(solve(crf).energy)


def test_a_bound_of_ones_own_decides_what_is_skipped():
    crf, counts = planted(2, nodes=2, labels=100), []
    for limit in (np.inf, 0):
        solve(
            crf,
            "sparse",
            bound=lambda points, limit=limit: np.full((len(points),) * 2, limit),
            fill=lambda table: counts.append(table.evaluations) or 1,
        )
    assert counts[0] >= 100**2 > 2 * counts[1]


@pytest.mark.parametrize(
    ("method", "options", "cause"),
    [
        ("divided", {"size": 0}, "size must be a whole number"),
        ("divided", {"size": 2.5}, "size must be a whole number"),
        ("divided", {"bits": 8}, "no option 'bits': it has solver, size"),
        ("divided", {"split": "halves"}, "split must be a function"),
        ("divided", {"size": 2, "split": lambda *_: [[0], [99]]}, "split must give 2 lists"),
        ("divided", {"solver": "icm"}, "unknown method 'icm'"),
        ("codes", {"bits": 10**9}, "bits must be 65,536 at most"),
        ("codes", {"encoder": lambda x, *_: (x, [0])}, "the encoder must give"),
        ("codes", {"solver": "centroid"}, "choose its solver from trws"),
        ("sparse", {"stored": 25}, "stored must be a share"),
        ("sparse", {"stored": np.nan}, "stored must be a share"),
        ("sparse", {"fill": "zero"}, "unknown fill 'zero'"),
        ("sparse", {"bound": lambda points: 1}, "bound must give"),
        ("trws", {"size": 5}, "no option 'size'"),
    ],
)
def test_a_bad_option_is_named(method, options, cause):
    with pytest.raises(InputError, match=cause):
        solve(planted(0, nodes=3, labels=4), method, **options)
