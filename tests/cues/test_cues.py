from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from oracles import random_windows, seeds
from PIL import Image
from pytest import approx
from scipy.spatial.distance import cdist, pdist
from scipy.stats import spearmanr

from loclearn_lib.cues import ColourHistogram, Gist, Hog, Normalised, Shape, SurfWords
from loclearn_lib.cues.histograms import label_histograms
from loclearn_lib.cues.pyramid import pool_pyramid
from loclearn_lib.cues.surf import STEP, dense_surf
from loclearn_lib.data import Photo
from loclearn_lib.objectness import Objectness


def saved(pixels, folder):
    Image.fromarray(pixels.astype(np.uint8)).convert("RGB").save(folder / "photo.png")
    return Photo(folder / "photo.png")


@given(seeds)
def test_pooling_equals_averaging_an_enlarged_map(seed):
    rng = np.random.default_rng(seed)
    cells, windows = rng.random((5, 7, 2)), 6 * random_windows(rng, 4, 14, 10)
    large = cells.repeat(12, axis=0).repeat(12, axis=1)
    pooled = pool_pyramid(
        {"cells": cells.reshape(-1, 2), "shapes": np.array([[5, 7]])},
        [9],
        windows / [84, 60, 84, 60],
        9,
        (2, 3),
    )
    for found, (x0, y0, x1, y1) in zip(pooled, windows, strict=True):
        crop = large[y0:y1, x0:x1].reshape(2, (y1 - y0) // 2, 3, (x1 - x0) // 3, 2)
        assert found == approx(crop.mean(axis=(1, 3)).ravel(), abs=1e-3)


@given(seeds)
def test_histograms_equal_counting_in_an_enlarged_map(seed):
    rng = np.random.default_rng(seed)
    labels, windows = rng.integers(5, size=(4, 6, 2)), random_windows(rng, 6, 18, 12)
    large = labels.repeat(3, axis=0).repeat(3, axis=1)
    for found, (x0, y0, x1, y1) in zip(
        label_histograms(labels, windows / [18, 12, 18, 12], 5), windows, strict=True
    ):
        crop = large[y0:y1, x0:x1].ravel()
        assert found == approx(np.bincount(crop, minlength=5) / len(crop), abs=1e-6)


@given(seeds)
def test_many_windows_get_the_histograms_that_each_gets_alone(seed):
    rng = np.random.default_rng(seed)
    labels = rng.integers(5, size=(4, 6, 1))

    class Given(ColourHistogram):
        def bin_map(self, photo):
            return labels

    photo, windows = SimpleNamespace(size=(18, 12)), random_windows(rng, 30, 18, 12)
    alone = np.vstack([Given().describe(photo, window[None]) for window in windows])
    np.testing.assert_allclose(Given().describe(photo, windows), alone, atol=1e-6)


def test_colour_histogram_equals_opencv(tmp_path):
    pixels = np.random.default_rng(0).integers(256, size=(100, 100, 3), dtype=np.uint8)
    lab = cv2.cvtColor(pixels[20:70, 10:50], cv2.COLOR_RGB2Lab)
    expected = cv2.calcHist([lab], [0, 1, 2], None, [10, 20, 20], [0, 256] * 3).ravel() / 2000
    found = ColourHistogram().describe(saved(pixels, tmp_path), np.array([[10, 20, 50, 70]]))
    assert found[0] == approx(expected, abs=1e-6)


@pytest.mark.parametrize("scale", [1, 2])
def test_surf_equals_its_definition(scale):
    grey = np.random.default_rng(0).integers(256, size=(12 * STEP, 12 * STEP), dtype=np.uint8)
    expected = np.zeros((4, 4, 4))
    for i, j in np.ndindex(20, 20):
        y, x = (int((cell + 0.5) * STEP) + (k - 10) * scale for cell, k in ((5, i), (6, j)))
        patch = grey[y - scale : y + scale, x - scale : x + scale].astype(float)
        haar = np.array(
            [
                patch[:, scale:].mean() - patch[:, :scale].mean(),
                patch[scale:].mean() - patch[:scale].mean(),
            ]
        )
        weight = np.exp(-((i - 9.5) ** 2 + (j - 9.5) ** 2) / (2 * 3.3**2))
        expected[i // 5, j // 5] += weight * np.concatenate([haar, abs(haar)])
    found = dense_surf(np.dstack([grey] * 3))[5, 6, scale - 1]
    assert found == approx(expected.ravel() / np.linalg.norm(expected), abs=2e-3)


def test_words_are_the_nearest_centres(demo):
    photo = demo.test_sets[0].photos[0]
    cue = SurfWords(32).fit(demo.meta_sets[0].photos)
    nearest = cdist(dense_surf(photo.pixels()).reshape(-1, 64), cue.vocabulary_).argmin(axis=1)
    assert (cue.bin_map(photo).ravel() == nearest).mean() > 0.999


@pytest.mark.parametrize(("degrees", "orientation"), [(0, 0), (40, 2), (120, 6)])
def test_hog_finds_the_direction_of_a_grating(degrees, orientation, tmp_path):
    y, x = np.mgrid[:288, :288]
    wave = np.sin((x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))) / 6)
    found = Hog().describe(saved(128 + 100 * wave, tmp_path), np.array([[44, 44, 244, 244]]))
    assert (found.reshape(24, 9).argmax(axis=1) == orientation).all()


@pytest.mark.parametrize("exact", [False, True])
@pytest.mark.parametrize(
    ("cycles", "axis", "best"), [(0.3 / 1.85, 1, 8), (0.3 / 1.85, 0, 12), (0.3 / 1.85**2, 0, 18)]
)
def test_gist_answers_a_grating_with_the_filter_tuned_to_it(exact, cycles, axis, best, tmp_path):
    wave = np.sin(2 * np.pi * cycles * np.mgrid[:144, :144][axis])
    found = Gist(exact).describe(saved(128 + 40 * wave, tmp_path), np.array([[8, 8, 136, 136]]))
    assert (found.reshape(16, 20, 3).argmax(axis=1) == best).all()


def test_fast_gist_orders_distances_as_the_exact_one(voc):
    proposer = Objectness(pool_size=10_000).fit(voc.meta_sets[11:12] + voc.meta_sets[15:16])
    sample = [(s.photos[0], proposer.propose(s.photos[0], 8).windows) for s in voc.meta_sets]
    fast, exact = (
        pdist(np.concatenate([Normalised(Gist(flag), power=1).describe(*pair) for pair in sample]))
        for flag in (False, True)
    )
    assert spearmanr(fast, exact).statistic >= 0.93


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (1200, 800)])
def test_any_photo_gives_finite_descriptors_of_the_published_lengths(shape, tmp_path, demo):
    photo = saved(np.zeros(shape), tmp_path)
    windows = np.array([[0, 0, 1, 1], [0, 0, shape[1], shape[0]]])
    words = SurfWords(32).fit(demo.meta_sets[0].photos)
    for cue, length in (
        (Gist(), 960),
        (ColourHistogram(), 4000),
        (Hog(), 216),
        (words, 32),
        (Shape(), 1),
    ):
        found = cue.describe(photo, windows)
        assert (found.shape, found.dtype) == ((2, length), np.float32)
        assert np.isfinite(found).all()


def test_projection_keeps_distances_and_whitening_evens_variances(demo):
    photos = demo.test_sets[0].photos
    windows = [random_windows(np.random.default_rng(n), 100, 200, 200) for n in range(len(photos))]

    def described(**options):
        cue = Normalised(Hog(), **options).fit(photos, windows)
        return np.concatenate([cue.describe(*pair) for pair in zip(photos, windows, strict=True)])

    assert pdist(described(components=216)) == approx(pdist(described()), abs=1e-3)
    plain, white = (described(components=10, whiten=flag).var(axis=0) for flag in (False, True))
    assert white.max() / white.min() < 2.5 < plain.max() / plain.min()


@pytest.mark.parametrize("components", [None, 1])
def test_normalising_keeps_the_sign_of_negative_values(components, demo):
    photo, windows = demo.test_sets[0].photos[0], np.array([[0, 0, 9, 90], [0, 0, 90, 9]])
    cue = Normalised(Shape(), components=components).fit([photo], [windows])
    assert sorted(cue.describe(photo, windows).ravel()) == approx([-1, 1])
