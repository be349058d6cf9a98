"""Small random problems, and their answers by means that share no code with the library."""

from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import strategies as st

from loclearn_lib import DistanceCRF

seeds = st.integers(0, 2**32 - 1)


def random_crf(seed, nodes=None, most_labels=4, offset=0.0):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, most_labels + 1, nodes or rng.integers(1, 6))
    features = {
        cue: [offset + rng.normal(size=(w, d)) for w in sizes] for cue, d in (("a", 3), ("b", 1))
    }
    weights = dict(zip("ab", rng.uniform(0, 0.5, 2), strict=True))
    unary = [offset + rng.normal(size=w) for w in sizes]
    return DistanceCRF(unary, features, weights, responsibilities=rng.uniform(0.2, 2, len(sizes)))


def plain_tables(crf):
    """(unary, {(n, m): table}) of a DistanceCRF, straight from the definition."""
    rho = crf.responsibilities
    tables = {
        (n, m): rho[n]
        * rho[m]
        * sum(
            alpha * ((crf.features[cue][n][:, None] - crf.features[cue][m]) ** 2).sum(axis=2)
            for cue, alpha in crf.weights.items()
        )
        for n, m in combinations(range(len(rho)), 2)
    }
    return [r * u for r, u in zip(rho, crf.unary, strict=True)], tables


def plain_energy(unary, tables, labels):
    pairs = sum(table[labels[n], labels[m]] for (n, m), table in tables.items())
    return pairs + sum(u[label] for u, label in zip(unary, labels, strict=True))


def brute_force(unary, tables):
    return min(plain_energy(unary, tables, x) for x in product(*(range(len(u)) for u in unary)))


def toulbar2(unary, tables):
    network = pytest.importorskip("pytoulbar2").CFN(resolution=7)
    for n, costs in enumerate(unary):
        network.AddVariable(f"x{n}", list(range(len(costs))))
        network.AddFunction([n], costs.tolist())
    for edge, table in tables.items():
        network.AddFunction(list(edge), table.ravel().tolist())
    return plain_energy(unary, tables, network.Solve()[0])


def random_windows(rng, count, width, height):
    xs, ys = (
        np.sort([rng.choice(side + 1, 2, replace=False) for _ in range(count)])
        for side in (width, height)
    )
    return np.column_stack([xs[:, 0], ys[:, 0], xs[:, 1], ys[:, 1]]).astype(np.int32)
