import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from oracles import random_windows, seeds
from pytest import approx
from scipy.spatial.distance import cdist

from loclearn_lib.boxes import iou
from loclearn_lib.cues.histograms import label_histograms
from loclearn_lib.distances import DistanceOverlap, OverlapBound


def pruned(seed, counts, **options):
    """A pruned table between two images of coloured blocks, as a dense array with NaN for gaps."""
    rng = np.random.default_rng(seed)
    windows = [random_windows(rng, count, 8, 8) for count in counts]
    x, y = (label_histograms(rng.integers(3, size=(2, 2, 1)), own / 8, 3) for own in windows)
    pruning = DistanceOverlap(OverlapBound.exact(), **options)
    table = pruning.table(x, y, pruning.neighbours(windows[1]), rng)
    stored = np.full(counts, np.nan)
    stored[np.arange(counts[0]).repeat(np.diff(table.starts)), table.columns] = table.values
    return table, stored, cdist(x, y, "sqeuclidean"), windows[1]


@given(seeds, st.tuples(st.integers(1, 150), st.integers(1, 150)), st.booleans())
def test_the_exact_bound_loses_no_close_pair(seed, counts, keep_far):
    table, stored, true, _ = pruned(seed, counts, keep_far=keep_far)
    kept = ~np.isnan(stored)
    assert kept[true < table.threshold - 1e-6].all()
    assert np.allclose(stored[kept], true[kept], atol=1e-6)
    assert keep_far or (stored[kept] <= table.threshold).all()


def test_it_skips_what_the_plain_algorithm_skips():
    table, stored, true, windows = pruned(1, (70, 130))
    bounds = OverlapBound.exact()(iou(windows[:, None], windows))
    for distances, row in zip(np.sqrt(true), stored, strict=True):
        skipped = np.zeros(130, bool)
        for j, distance in enumerate(distances):
            assert np.isnan(row[j]) == skipped[j]
            if not skipped[j]:
                skipped |= distance - bounds[j] > np.sqrt(table.threshold) * (1 + 1e-5)
    assert np.isnan(stored).mean() > 0.1
    assert table.evaluations == len(table.values) + 91


def test_the_sample_estimates_what_was_left_out():
    table, stored, true, _ = pruned(1, (500, 500), keep_far=False, quantile=0.3)
    assert table.mean_left_out == approx(true[np.isnan(stored)].mean(), rel=0.05)
