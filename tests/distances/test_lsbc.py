import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import seeds
from pytest import approx
from sklearn.base import clone

from loclearn_lib import InputError
from loclearn_lib.distances import LSBC, exact_distances, expected_share, hamming, thesis_distances


@given(seeds, st.integers(1, 40))
def test_hamming_equals_comparing_bits(seed, width):
    first, second = (
        np.random.default_rng([seed, n]).integers(256, size=(n, width), dtype=np.uint8)
        for n in (3, 21)
    )
    expected = (np.unpackbits(first, axis=1)[:, None] != np.unpackbits(second, axis=1)).sum(axis=2)
    assert (hamming(first, second) == expected).all()


@pytest.mark.parametrize("kappa", [0.5, 4])
def test_codes_differ_as_the_series_says(kappa):
    squared = np.array([0, 0.01, 0.3, 2, 50])
    points = np.column_stack([np.sqrt(squared), np.ones(5)])
    codes = LSBC(200_000, kappa).fit_transform(points)
    assert hamming(codes[:1], codes)[0] / 200_000 == approx(
        expected_share(squared, kappa), abs=0.004
    )


def test_the_series_runs_from_zero_to_its_ceiling():
    assert expected_share([0, 1e3], 1) == approx([0, 4 / np.pi**2], abs=1e-12)


def test_codes_are_packed_seeded_and_nested():
    x = np.random.default_rng(0).normal(size=(4, 9))
    long = clone(LSBC(256)).fit_transform(x)
    assert (long.dtype, long.shape) == (np.uint8, (4, 32))
    assert (LSBC(16).fit_transform(x) == long[:, :2]).all()
    assert (LSBC(256, random_state=1).fit_transform(x) != long).any()


def test_equation_4_4_is_biased_and_the_inverse_is_not():
    true = np.array([0.05, 0.5, 2, 4])
    counts = np.rint(expected_share(true, 1) * 100_000).astype(int)
    assert thesis_distances(100_000, 1)[counts] == approx([0.24, 0.84, 1.88, 2.67], abs=0.01)
    assert exact_distances(100_000, 1, cap=9)[counts] == approx(true, rel=0.002)


def test_clamp_and_cap():
    assert thesis_distances(16, 2)[8:] == approx(-np.log(2.2204e-16), rel=1e-5)
    assert exact_distances(16, 1, cap=3)[7:] == approx(3)


def test_bad_input():
    with pytest.raises(InputError, match="must be positive"):
        LSBC(kappa=0).fit(np.eye(2))
    with pytest.raises(ValueError, match="NaN"):
        LSBC().fit(np.eye(2)).transform([[0, np.nan]])
    with pytest.raises(InputError, match="2 and 3 bytes"):
        hamming(np.zeros((1, 2), np.uint8), np.zeros((1, 3), np.uint8))
