import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from oracles import random_windows, seeds
from pytest import approx
from scipy.spatial.distance import cdist

from loclearn_lib.boxes import area, intersection, iou
from loclearn_lib.distances import OverlapBound, chist_bound, two_case_bound


def histograms(image, windows):
    crops = [image[y0:y1, x0:x1].ravel() for x0, y0, x1, y1 in windows]
    return np.array([np.bincount(crop, minlength=4) / len(crop) for crop in crops])


def overlap_and_ratio(windows):
    return iou(windows[:, None], windows), intersection(windows[:, None], windows) / area(windows)[
        :, None
    ]


@given(arrays(int, (6, 7), elements=st.integers(0, 3)), seeds)
def test_no_image_and_no_pair_breaks_the_bound(image, seed):
    windows = random_windows(np.random.default_rng(seed), 60, 7, 6)
    o, r = overlap_and_ratio(windows)
    squared = cdist(*[histograms(image, windows)] * 2, "sqeuclidean")
    assert (squared <= chist_bound(o, r) + 1e-12).all()
    assert (chist_bound(o, r) <= chist_bound(o) + 1e-12).all()
    assert (np.sqrt(chist_bound(o)) <= OverlapBound.exact()(o) + 1e-12).all()


@given(seeds)
def test_both_forms_agree(seed):
    o, r = overlap_and_ratio(random_windows(np.random.default_rng(seed), 40, 30, 20))
    assert two_case_bound(o, r) == approx(chist_bound(o, r), abs=1e-9)


@given(seeds)
def test_painting_the_smaller_window_attains_the_bound(seed):
    windows = random_windows(np.random.default_rng(seed), 2, 9, 9)
    image = np.zeros((9, 9), int)
    x0, y0, x1, y1 = windows[area(windows).argmin()]
    image[y0:y1, x0:x1] = 1
    first, second = histograms(image, windows)
    assert ((first - second) ** 2).sum() == approx(chist_bound(*overlap_and_ratio(windows))[0, 1])


def test_a_statistical_bound_is_broken_about_as_often_as_it_says():
    def sample(seed):
        windows = random_windows(np.random.default_rng(seed), 150, 100, 100)
        return windows, np.log1p(windows)

    bound = OverlapBound.statistical(map(sample, range(8)), 0.9)
    windows, points = sample(99)
    assert (np.diff(bound.distances) <= 0).all()
    assert (cdist(points, points) > bound(iou(windows[:, None], windows))).mean() == approx(
        0.11, abs=0.05
    )
