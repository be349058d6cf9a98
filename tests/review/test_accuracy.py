from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from loclearn_lib.boxes import iou
from loclearn_lib.data import Instance
from loclearn_lib.review.accuracy import Forecast, estimate, tally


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


def folder(rng, count, overconfidence):
    """Photos whose mistakes are so many times what their scores expect, and come in clumps."""
    boxes, hardness = 1 + rng.poisson(5, count), rng.gamma(2, 0.5, count)
    doubt = rng.uniform(0.02, 0.2, count)
    chance = (doubt * hardness * overconfidence).clip(max=1)
    right = boxes - rng.binomial(boxes, chance)
    forecasts = [Forecast(n, n * p, n * p) for n, p in zip(boxes, doubt, strict=True)]
    return forecasts, np.column_stack([right, boxes, right + rng.poisson(boxes * chance)])


@pytest.mark.parametrize("checked", [3, 10, 30])
@pytest.mark.parametrize("overconfidence", [0.5, 1, 2])
def test_the_intervals_hold_although_the_doubtful_photos_are_checked_first(checked, overconfidence):
    rng, held = np.random.default_rng(0), []
    for _ in range(100):
        forecasts, tallies = folder(rng, 100, overconfidence)
        order = np.argsort([-forecast.wrong for forecast in forecasts])
        first, rest = order[:checked], order[checked:]
        found = estimate(
            [forecasts[n] for n in first], tallies[first], [forecasts[n] for n in rest]
        )
        right, boxes, objects = tallies[rest].sum(axis=0)
        held.append(found.precision.low <= 100 * right / boxes <= found.precision.high)
        held.append(found.recall.low <= 100 * right / objects <= found.recall.high)
    assert np.mean(held) >= 0.93


def test_the_whole_folders_interval_narrows_as_photos_are_finished():
    forecasts, tallies = folder(np.random.default_rng(0), 60, 1)
    found = [
        estimate(forecasts[:n], tallies[:n], forecasts[n:], tallies[:n, 2].sum()).recall
        for n in (3, 20, 40, 60)
    ]
    assert (np.diff([x.high - x.low for x in found]) < 0).all() and found[-1] == (100, 100, 100)


def test_too_few_checks_say_nothing():
    assert estimate([Forecast(1, 0.1, 0.1)], [(1, 1, 1)], [Forecast(1, 0.1, 0.1)]) == (
        1,
        None,
        None,
    )
