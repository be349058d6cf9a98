from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from loclearn_lib.boxes import iou
from loclearn_lib.data import Instance
from loclearn_lib.review.accuracy import share, tally


@given(st.integers(0, 2**31))
def test_the_right_boxes_are_the_most_that_any_pairing_gives(seed):
    rng = np.random.default_rng(seed)
    shown, truth = (
        [Instance(rng.choice(["a", "a", "b"]), "", (x, 0, x + 9, 9)) for x in rng.integers(0, 8, n)]
        for n in (rng.integers(4), 4)
    )

    def fits(a, b):
        return a.label == b.label and iou(np.array(a.box), np.array(b.box)) > 0.5

    most = max(sum(map(fits, shown, order)) for order in permutations(truth))
    assert tally(shown, truth) == (most, len(shown), 4)


@pytest.mark.parametrize("right", [0, 3, 10])
def test_with_one_box_a_photo_the_interval_is_the_exact_binomial_one(right):
    found = share(1 * (np.arange(10) < right), np.ones(10, int))
    assert found == pytest.approx(
        100 * np.array([right / 10, *binomtest(right, 10).proportion_ci()])
    )


@pytest.mark.parametrize("photos", [3, 10, 30])
@pytest.mark.parametrize(("good", "bad"), [(1, 1), (20, 5), (1.8, 0.2)])
def test_the_interval_holds_the_truth_although_a_photos_boxes_fail_together(photos, good, bad):
    rng, held = np.random.default_rng(0), []
    for _ in range(200):
        counts = 1 + rng.poisson(6, photos)
        found = share(rng.binomial(counts, rng.beta(good, bad, photos)), counts)
        held.append(found.low <= 100 * good / (good + bad) <= found.high)
    assert np.mean(held) >= 0.9


def test_a_sample_without_boxes_says_nothing():
    assert share(np.zeros(3), np.zeros(3)) is None
