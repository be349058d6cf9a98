"""Inference with no tables, for potentials that are squared distances.

Given the others' choices, node n's cost for label x is, up to a constant and the factor ρ_n,

    u(x) + (S − ρ_n) |x − c_n|²,    S = Σρ,

where c_n is the others' weighted centroid. Few labels are ever near the cheapest, so the search
runs on a shortlist of each node's labels. A pass over all of them then renews the shortlist, until
it finds no label that is better. It is a local search, and gives no bound.

There are 16 searches, and the worse half is dropped after each sweep, down to four. With 16 they
reached TRW-S's energy on every meta-training set that we tried, and with 8 they did not. The first
shortlist holds the labels that are cheapest against the mean of the nodes' favourites, or against
one of three labels of one node that recur in three others.
"""

import numpy as np
from numba import njit

from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.local_search import FINALISTS, local_search
from loclearn_lib.inference.nodes import Solution

Anchors = tuple[int, np.ndarray]  # a node, and some of its labels

_SHORTLIST = 8  # labels of a node; at first, one for each restart if that is more
_PROBED_NODES, _PROBED_LABELS = 3, 200


def centroid(
    crf: DistanceCRF, max_iter: int = 100, restarts: int = 16, random_state: int = 0
) -> Solution:
    """Search from many starts, and end where no node can do better alone with any of its labels."""
    rho, nodes, rng = crf.responsibilities, np.arange(len(crf)), np.random.default_rng(random_state)
    unary = np.full((len(crf), crf.sizes.max()), np.inf)
    for node, given in enumerate(crf.unary):
        unary[node, : len(given)] = given - given.min()
    favourites = unary.argmin(axis=1)[None].repeat(FINALISTS, axis=0)
    costs = _costs(crf, unary, favourites, _recurring(crf, unary, rng))
    labels, sweeps, count = costs.argmin(axis=2), 0, max(_SHORTLIST, restarts)
    while True:
        shortlist = _shortlist(costs, labels, count)
        real, places = (
            shortlist < crf.sizes[:, None],
            (shortlist == labels[..., None]).argmax(axis=2),
        )
        offsets, before = np.concatenate([[0], real.sum(axis=1).cumsum()]), labels[0]
        problem = (
            _points(crf, shortlist, offsets),
            unary[nodes[:, None], shortlist][real],
            offsets,
            rho,
        )
        found = local_search(*problem, places, 0 if sweeps else restarts, rng, max_iter - sweeps)
        labels, converged = shortlist[nodes, found.labels], found.converged
        stuck, sweeps = sweeps and np.array_equal(before, labels[0]), sweeps + found.sweeps
        if stuck or count >= unary.shape[1] or not converged:  # stuck: the gain was rounding
            break
        costs, count = _costs(crf, unary, labels), _SHORTLIST
        converged = bool((costs[0, nodes, labels[0]] <= costs[0].min(axis=1)).all())
        if converged or sweeps == max_iter:
            break
    return Solution(labels[0], crf.energy(labels[0]), None, sweeps, converged)


def _recurring(crf: DistanceCRF, unary: np.ndarray, rng: np.random.Generator) -> Anchors:
    """One node's labels that have the best matches in a few others.

    A look that recurs in every node may be far from the centroid of the nodes' favourites.
    """
    first, *others = order = rng.permutation(len(crf))[: _PROBED_NODES + 1]
    labels = np.argsort(unary[order], axis=1, kind="stable")[:, :_PROBED_LABELS]
    counts = np.minimum(crf.sizes[order], _PROBED_LABELS)
    points = np.split(
        _points(crf, labels, np.append(0, counts.cumsum()), order), counts.cumsum()[:-1]
    )
    scores = unary[first, labels[0, : counts[0]]]
    for node, tried, x in zip(others, labels[1:], points[1:], strict=True):
        lengths = [np.einsum("wd,wd->w", y, y) for y in (points[0], x)]
        distances = lengths[0][:, None] - 2 * (points[0] @ x.T) + lengths[1]
        scores += (unary[node, tried[: len(x)]] + crf.responsibilities.sum() * distances).min(
            axis=1
        )
    return first, labels[0, np.resize(scores.argsort(), FINALISTS - 1)]


def _costs(
    crf: DistanceCRF, unary: np.ndarray, labels: np.ndarray, anchors: Anchors | None = None
) -> np.ndarray:
    """(R, N, W) costs given R labellings. Any `anchors` stand for the centroids of all but the first."""
    rho, costs = crf.responsibilities, np.tile(unary[:, None], (1, FINALISTS, 1))
    padded = np.resize(labels, (FINALISTS, len(crf)))
    for cue in (cue for cue, weight in crf.weights.items() if weight):
        arrays = crf.features[cue]
        totals = np.zeros((FINALISTS, arrays[0].shape[1]))
        for node, x in enumerate(arrays):
            _add_chosen(x, padded[:, node], rho[node], totals)
        fixed = arrays[anchors[0]][anchors[1]] if anchors else arrays[0][:0]
        for node, (x, others) in enumerate(zip(arrays, rho.sum() - rho, strict=True)):
            if others > 0:
                _add_costs(
                    x,
                    padded[:, node],
                    rho[node],
                    totals,
                    fixed,
                    others,
                    crf.weights[cue],
                    costs[node],
                )
    return costs.swapaxes(0, 1)[: len(labels)]


def _shortlist(costs: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(N, count) ascending labels: those in hand, and the nearest to the cheapest in any labelling."""
    excess = (costs - costs.min(axis=2, keepdims=True)).min(axis=0)
    excess[np.arange(len(excess)), labels] = -1
    count = min(count, excess.shape[1])
    return np.sort(np.argpartition(excess, count - 1, axis=1)[:, :count], axis=1)


def _points(
    crf: DistanceCRF, labels: np.ndarray, offsets: np.ndarray, nodes: np.ndarray | None = None
) -> np.ndarray:
    """`DistanceCRF.points`, of some labels of all nodes or of some."""
    cues = [cue for cue, weight in crf.weights.items() if weight]
    ends = np.cumsum([0, *(crf.features[cue][0].shape[1] for cue in cues)])
    points = np.empty((offsets[-1], ends[-1]), np.float32)
    for cue, first in zip(cues, ends, strict=False):
        arrays, scale = crf.features[cue], crf.weights[cue] ** 0.5
        for k, node in enumerate(range(len(crf)) if nodes is None else nodes):
            _copy(arrays[node], labels[k], arrays[0][0], scale, points, offsets[k], first)
    return points


@njit(cache=True, fastmath=True)
def _copy(
    x: np.ndarray,
    labels: np.ndarray,
    centre: np.ndarray,
    scale: float,
    points: np.ndarray,
    row: int,
    column: int,
) -> None:
    for k, label in enumerate(labels[labels < len(x)]):
        source, target = x[label], points[row + k, column:]
        for d in range(len(centre)):
            target[d] = (source[d] - centre[d]) * np.float32(scale)


@njit(cache=True, fastmath=True)
def _add_chosen(x: np.ndarray, labels: np.ndarray, rho: float, totals: np.ndarray) -> None:
    for r, label in enumerate(labels):
        for d in range(x.shape[1]):
            totals[r, d] += rho * x[label, d]


@njit(cache=True, fastmath={"reassoc", "contract", "nsz"})  # absent labels cost infinitely much
def _add_costs(
    x: np.ndarray,
    labels: np.ndarray,
    rho: float,
    totals: np.ndarray,
    fixed: np.ndarray,
    others: float,
    weight: float,
    costs: np.ndarray,
) -> None:
    """costs[r, i] += α (S − ρ) |x_i − c_r|², for all finalists in one reading of x."""
    centroids = np.empty((FINALISTS, x.shape[1]), x.dtype)
    for r, label in enumerate(labels):
        for k in range(x.shape[1]):
            centroids[r, k] = (totals[r, k] - rho * x[label, k]) * (1 / others)
    centroids[FINALISTS - len(fixed) :] = fixed
    for i in range(len(x)):
        a = b = c = d = np.float32(0)
        for k in range(x.shape[1]):
            a += (x[i, k] - centroids[0, k]) ** 2
            b += (x[i, k] - centroids[1, k]) ** 2
            c += (x[i, k] - centroids[2, k]) ** 2
            d += (x[i, k] - centroids[3, k]) ** 2
        costs[0, i] += weight * others * a
        costs[1, i] += weight * others * b
        costs[2, i] += weight * others * c
        costs[3, i] += weight * others * d
