from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from oracles import brute_force, plain_energy, seeds
from pytest import approx

from loclearn_lib import solve
from loclearn_lib.inference import SparseCRF, SparseTable, TableCRF, collapses
from loclearn_lib.study import peak_bytes


def on_edges(edges, rng, nodes=6):
    unary = [rng.normal(size=w) for w in rng.integers(1, 4, nodes)]
    return unary, {(n, m): 3 * rng.normal(size=(len(unary[n]), len(unary[m]))) for n, m in edges}


@given(seeds)
def test_one_iteration_of_trws_is_exact_on_any_forest_in_any_order(seed):
    rng = np.random.default_rng(seed)
    order = rng.permutation(6)
    edges = [(order[n], order[rng.integers(n)]) for n in range(1, 6) if rng.random() < 0.9]
    unary, tables = on_edges(edges, rng)
    found = solve(TableCRF.from_tables(unary, tables), max_iter=1)
    assert found.certified and found.energy == approx(brute_force(unary, tables), abs=1e-4)
    assert found.energy == approx(plain_energy(unary, tables, found.labels), abs=1e-4)


@pytest.mark.parametrize("method", ["trws", "lbp"])
@given(seeds)
def test_on_any_graph_the_energy_is_true_and_the_bound_holds(method, seed):
    rng = np.random.default_rng(seed)
    unary, tables = on_edges([e for e in combinations(range(6), 2) if rng.random() < 0.6], rng)
    found = solve(crf := TableCRF.from_tables(unary, tables), method)
    assert found.energy == approx(plain_energy(unary, tables, found.labels), abs=1e-4)
    assert method == "lbp" or found.lower_bound <= brute_force(unary, tables) + 1e-4
    crf.tables_into(1)  # from here on it holds every edge
    assert crf.edges is None and crf.energy(found.labels) == approx(found.energy, abs=1e-4)


def test_a_long_chain_equals_dynamic_programming_in_linear_memory():
    rng, found = np.random.default_rng(0), []
    unary, tables = rng.random((3000, 8)), {(n, n + 1): rng.random((8, 8)) for n in range(2999)}
    costs = unary[0]
    for (_, m), table in tables.items():
        costs = (costs[:, None] + table).min(axis=0) + unary[m]
    solve(TableCRF.from_tables(unary[:3], {(0, 1): tables[0, 1]}))  # imports
    assert peak_bytes(lambda: found.append(solve(TableCRF.from_tables(unary, tables)))) < 2e7
    assert found[0].energy == approx(costs.min())


@given(seeds)
def test_max_product_never_collapses_while_a_labelling_is_possible(seed):
    rng = np.random.default_rng(seed)
    allowed = {edge: rng.random((2, 2)) < 0.6 for edge in combinations(range(3), 2)}
    tables = {
        edge: SparseTable(np.cumsum([0, *x.sum(axis=1)]), x.nonzero()[1], np.ones(x.sum()), np.inf)
        for edge, x in allowed.items()
    }
    collapsed = collapses(SparseCRF(np.zeros((3, 2)), tables))
    if any(
        all(x[k[n], k[m]] for (n, m), x in allowed.items()) for k in product(range(2), repeat=3)
    ):
        assert not collapsed
    elif not all(x.any() for x in allowed.values()):
        assert collapsed
