import numpy as np
from pytest import approx

from loclearn_lib.metrics import OUTCOMES, Estimate, bootstrap, hits, kind_of_error, signal_share


def test_an_overlap_of_exactly_one_half_is_a_miss():
    ious = np.array([[0.5, 0.2], [0.51, 0.0]])
    assert hits(ious).tolist() == [False, True]
    assert signal_share(ious).tolist() == [0, 0.5]


def test_sets_count_equally_whatever_their_size():
    assert bootstrap([np.ones(90), np.zeros(10)]) == (0.5, 0.5, 0.5)


def test_interval_matches_the_normal_approximation():
    estimate = bootstrap([np.arange(400) < 160, np.arange(100) < 50])
    error = np.sqrt(0.4 * 0.6 / 400 + 0.5 * 0.5 / 100) / 2
    assert estimate == approx((0.45, 0.45 - 1.96 * error, 0.45 + 1.96 * error), abs=0.004)


def test_estimate_formats_with_its_interval():
    assert f"{Estimate(1.26, -0.5, 3):+.1f}" == "+1.3 (-0.5 to +3.0)"


def test_replicates_that_differ_widen_the_interval_of_all_sets_together():
    shifts = np.random.default_rng(0).normal(size=(40, 1))
    estimate = bootstrap([shifts + np.zeros(9)] * 12)
    assert estimate.high - estimate.low == approx(2 * 1.96 * shifts.std() / 40**0.5, rel=0.1)


def test_the_kinds_of_error():
    truth = np.array([[0, 0, 10, 10], [20, 0, 30, 10]])
    boxes = [[0, 0, 9, 10], [2, 2, 5, 5], [0, 0, 12, 30], [0, 0, 30, 10], [50, 50, 60, 60]]
    assert tuple(kind_of_error(np.array(box), truth) for box in boxes) == OUTCOMES


def test_gains_that_cancel_are_written_as_zero():
    gains = [np.full(3, 0.1), np.full(3, 0.2), np.full(3, -0.3)]
    assert [f"{number:g}" for number in bootstrap(gains)] == ["0"] * 3
