"""Iterated conditional modes from many starts, for potentials that are squared distances.

Given the others' choices, node n's cost for label x is, up to a constant and the factor ρ_n,

    u(x) + (S − ρ_n) |x|² − 2 x · Σ_{m≠n} ρ_m x_m,    S = Σρ,

so the others enter through one vector and a sweep costs O(NWD). Restarts run side by side, which
turns that product into a matrix product.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

FINALISTS = 4


class Optima(NamedTuple):
    """The (R, N) labels of the best few restarts, best first; and how the search ended."""

    labels: np.ndarray
    sweeps: int
    converged: bool


def local_search(
    points: np.ndarray,
    unary: np.ndarray,
    offsets: np.ndarray,
    rho: np.ndarray,
    labels: np.ndarray,
    draws: int,
    rng: np.random.Generator,
    max_iter: int,
) -> Optima:
    """Sweep until no node can do better alone. After each sweep the worse restarts are dropped.

    Node n's labels are `offsets[n]:offsets[n + 1]` of the `points` and their `unary` costs. The
    starts are the (R, N) `labels`, and so many `draws` more.
    """
    norms = np.einsum("wd,wd->w", points, points)
    node_costs = (unary + (rho.sum() - rho).repeat(np.diff(offsets)) * norms).astype(np.float32)
    if draws:
        labels = np.vstack([labels, _starts(points, unary, node_costs, offsets, rho, draws, rng)])
    totals, count = _totals(points, offsets, rho, labels), len(labels)
    ended: dict[float, np.ndarray] = {}
    for sweep in range(1, max_iter + 1):
        moved = _sweep(points, offsets, rho, node_costs, labels, totals)
        chosen = offsets[:-1] + labels
        energies = (unary[chosen] + rho.sum() * norms[chosen]) @ rho - (totals**2).sum(axis=1)
        order = np.unique(energies, return_index=True)[1][: max(FINALISTS, count >> sweep)]
        ended |= {energies[k]: labels[k] for k in order if sweep == max_iter or not moved[k]}
        if not len(order := order[moved[order]]):
            break
        labels, totals = labels[order], totals[order]
    return Optima(np.array([ended[e] for e in sorted(ended)[:FINALISTS]]), sweep, not len(order))


def _starts(
    points: np.ndarray,
    unary: np.ndarray,
    node_costs: np.ndarray,
    offsets: np.ndarray,
    rho: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """(count, N) labels: each node's best reply if all others chose one and the same anchor.

    The first anchor is the mean of the nodes' favourites. The others are single labels, since one
    good example of the object draws its like from every photo.
    """
    firsts = offsets[:-1]
    favourites = firsts + [unary[start:end].argmin() for start, end in pairwise(offsets)]
    nodes = np.resize(rng.permutation(len(rho)), count)
    picks = firsts[nodes] + rng.integers(np.diff(offsets)[nodes])
    trusted = min(count // 2, len(rho))
    picks[:trusted] = favourites[nodes[:trusted]]
    anchors = points[picks]
    anchors[0] = rho.astype(np.float32) @ points[favourites] / (rho.sum() or 1)
    return np.column_stack(
        [
            (
                node_costs[start:end] - np.float32(2 * others) * (anchors @ points[start:end].T)
            ).argmin(axis=1)
            for start, end, others in zip(firsts, offsets[1:], rho.sum() - rho, strict=True)
        ]
    )


@njit(cache=True, fastmath=True)
def _totals(
    points: np.ndarray, offsets: np.ndarray, rho: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Σ_n ρ_n x_n for each restart, in float64."""
    totals = np.zeros((len(labels), points.shape[1]))
    for restart in range(len(labels)):
        for node in range(len(rho)):
            chosen = points[offsets[node] + labels[restart, node]]
            for d in range(len(chosen)):
                totals[restart, d] += rho[node] * chosen[d]
    return totals


@njit(cache=True, fastmath=True)
def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """first @ second.T. For a few rows BLAS spends longer rearranging `second` than multiplying."""
    if len(first) > 2 * FINALISTS:
        return first @ second.T
    found = np.empty((len(first), len(second)), np.float32)
    last = len(first) - 1
    for i in range(0, len(second), 2):
        j = min(i + 1, len(second) - 1)
        for a in range(0, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            ai = bi = ci = di = aj = bj = cj = dj = np.float32(0)
            for k in range(first.shape[1]):
                x, y = second[i, k], second[j, k]
                ai, aj = ai + first[a, k] * x, aj + first[a, k] * y
                bi, bj = bi + first[b, k] * x, bj + first[b, k] * y
                ci, cj = ci + first[c, k] * x, cj + first[c, k] * y
                di, dj = di + first[d, k] * x, dj + first[d, k] * y
            found[a, i], found[b, i], found[c, i], found[d, i] = ai, bi, ci, di
            found[a, j], found[b, j], found[c, j], found[d, j] = aj, bj, cj, dj
    return found


@njit(cache=True, fastmath=True)
def _sweep(
    points: np.ndarray,
    offsets: np.ndarray,
    rho: np.ndarray,
    node_costs: np.ndarray,
    labels: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    """Give each node in turn its best label, in every restart. Returns which restarts moved."""
    moved = np.zeros(len(labels), np.bool_)
    others = np.empty(totals.shape, np.float32)
    for node in range(len(rho)):
        x, costs = (
            points[offsets[node] : offsets[node + 1]],
            node_costs[offsets[node] : offsets[node + 1]],
        )
        for restart in range(len(labels)):
            old = x[labels[restart, node]]
            for d in range(len(old)):
                others[restart, d] = 2 * (totals[restart, d] - rho[node] * old[d])
        pulls = _products(others, x)
        for restart in range(len(labels)):
            pull, label = pulls[restart], labels[restart, node]
            # A gain within rounding is none: equal labels would swap for ever.
            lowest = costs[label] - pull[label] - 1e-6 * (abs(costs[label]) + abs(pull[label]))
            better = label
            for i in range(len(costs)):
                if costs[i] - pull[i] < lowest:
                    better, lowest = i, costs[i] - pull[i]
            if better != label:
                labels[restart, node], moved[restart] = better, True
                for d in range(x.shape[1]):
                    totals[restart, d] += rho[node] * (np.float64(x[better, d]) - x[label, d])
    return moved
