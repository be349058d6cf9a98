from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from oracles import plain_energy, seeds
from pytest import approx
from scipy.sparse import csr_array

from loclearn_lib import InputError, solve
from loclearn_lib.inference import SparseCRF, SparseTable, TableCRF

FILLS = {"below all": 0.5, "among the stored": 1.5, "above all": 2.5, "infinite": np.inf}


def problem(seed, fill, nodes=4, most_labels=12):
    """Unary costs, sparse tables, and the same tables filled. Some edges store nothing or all."""
    rng = np.random.default_rng(seed)
    unary = [3 * rng.random(w) for w in rng.integers(1, most_labels + 1, nodes)]
    sparse, dense = {}, {}
    for n, m in combinations(range(nodes), 2):
        shape = len(unary[n]), len(unary[m])
        costs = rng.uniform(1, 2, shape).astype(np.float32) * (
            rng.random(shape) < rng.choice([0, 0.3, 0.8, 1])
        )
        rows = csr_array(costs)
        sparse[n, m] = SparseTable(
            rows.indptr.astype(int), rows.indices.astype(np.uint16), rows.data, fill
        )
        dense[n, m] = np.where(costs > 0, costs, fill)
    return unary, sparse, dense


@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
@given(seeds)
def test_messages_equal_those_through_the_filled_tables(fill, seed):
    unary, sparse, dense = problem(seed, fill)
    crf, rng = SparseCRF(unary, sparse), np.random.default_rng(seed)
    messages, belief = rng.normal(size=(4, crf.offsets[-1])), rng.normal(size=crf.sizes[2])
    before = messages.copy()
    crf.send(2, belief, messages, range(4))
    for other, edge in ((0, (0, 2)), (1, (1, 2)), (3, (2, 3))):
        table = np.where(np.isinf(dense[edge]), crf.tables[edge].fill, dense[edge].astype(float))
        raw = ((table if other < 2 else table.T) + belief - before[other, crf.spans[2]]).min(axis=1)
        assert messages[2, crf.spans[other]] == approx(raw - raw.min())


@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
@pytest.mark.parametrize("method", ["lbp", "trws"])
@given(seeds)
def test_solvers_agree_with_their_dense_selves(fill, method, seed):
    unary, sparse, _ = problem(seed, fill)
    crf = SparseCRF(unary, sparse)
    filled = TableCRF.from_tables(unary, {edge: crf.table(*edge) for edge in sparse})
    ours, theirs = (solve(one, method, max_iter=3) for one in (crf, filled))
    assert ours.labels.tolist() == theirs.labels.tolist()
    assert ours.energy == approx(theirs.energy)


@given(seeds)
def test_an_infinite_fill_ranks_by_missing_pairs_first(seed):
    unary, sparse, dense = problem(seed, np.inf, most_labels=3)
    ranked = sorted(product(*(range(len(u)) for u in unary)), key=SparseCRF(unary, sparse).energy)
    holes = {edge: np.isinf(table).astype(int) for edge, table in dense.items()}
    missing = [plain_energy([0 * u for u in unary], holes, labels) for labels in ranked]
    assert missing == sorted(missing)


@pytest.mark.parametrize("fill", [1.0, np.inf])
def test_an_edge_with_no_entry_leaves_the_unary_choice(fill):
    empty = SparseTable(np.zeros(3, int), np.empty(0, np.uint16), np.empty(0, np.float32), fill)
    found = solve(SparseCRF([[1, 0], [0, 1]], {(0, 1): empty}), "lbp")
    assert found.labels.tolist() == [1, 0]
    assert found.converged and np.isfinite(found.energy)


def test_a_column_outside_the_labels_is_refused():
    table = SparseTable(np.array([0, 1]), np.array([2], np.uint16), np.ones(1, np.float32), 1.0)
    with pytest.raises(InputError, match=r"nodes 0 and 1: .* do not fit"):
        SparseCRF([[0], [0, 0]], {(0, 1): table})
