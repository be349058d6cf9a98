"""Looks inside a fitted LocLearn, on one set at a time."""

from itertools import combinations

import numpy as np
from sklearn.metrics.pairwise import euclidean_distances

from loclearn_lib.data.photos import Photos
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.localization.variants.pruning import joined_descriptors


def ranks_of_choices(model: LocLearn, photos: Photos) -> np.ndarray:
    """(N, N − 1): for each pair of photos, the share of its table that is below the chosen entry."""
    points = joined_descriptors(model.candidates(photos), model.loop().weights.pairwise)
    labels, ranks = model.predict(photos).labels[-1], np.zeros((len(points),) * 2)
    for n, m in combinations(range(len(points)), 2):
        table = euclidean_distances(points[n], points[m], squared=True)
        ranks[n, m] = ranks[m, n] = (table < table[labels[n], labels[m]]).mean()
    return ranks[~np.eye(len(ranks), dtype=bool)].reshape(len(ranks), -1)


def audit_pruning(model: LocLearn, photos: Photos) -> tuple[float, float]:
    """The share of entries that a model's `pruning` leaves out, and of close pairs that it finds."""
    assert model.pruning
    candidates, weights = model.candidates(photos), model.loop().weights.pairwise
    points = joined_descriptors(candidates, weights)
    pruned, close, found = model.pruning.pruned(candidates, candidates.objectness, weights), 0, 0
    for (n, m), table in pruned.tables.items():
        is_close = euclidean_distances(points[n], points[m], squared=True) < table.threshold
        rows = np.arange(len(is_close)).repeat(np.diff(table.starts))
        close, found = close + is_close.sum(), found + is_close[rows, table.columns].sum()
    counts = pruned.costs()
    return 1 - counts["stored"] / max(counts["entries"], 1), found / close if close else 1.0
