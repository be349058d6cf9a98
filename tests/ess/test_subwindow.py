from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from loclearn_lib import InputError, max_subwindow
from loclearn_lib.boxes import best_iou
from loclearn_lib.ess import best_boxes, exhaustive, landscapes, search
from loclearn_lib.ess.bounds import pyramid_cells, signed_integrals
from loclearn_lib.ess.branch_and_bound import branch_and_bound
from loclearn_lib.ess.scan import scan

SHAPES = array_shapes(min_dims=2, max_dims=2, max_side=7)
TIED_MAPS = arrays(np.int64, SHAPES, elements=st.integers(-3, 2))
SEEDS = st.integers(0, 2**16)


def all_boxes(height, width):
    spans = product(combinations(range(width + 1), 2), combinations(range(height + 1), 2))
    return [(x0, y0, x1, y1) for (x0, x1), (y0, y1) in spans]


def pyramid_sum(maps, levels, box):
    x0, y0, x1, y1 = box
    total, cells = 0, iter(maps)
    for n in levels:
        xs, ys = (a + (b - a) * np.arange(n + 1) // n for a, b in ((x0, x1), (y0, y1)))
        for j, i in product(range(n), repeat=2):
            total += next(cells)[ys[j] : ys[j + 1], xs[i] : xs[i + 1]].sum()
    return total


@pytest.mark.parametrize("method", ["auto", "ess", "kadane"])
@given(scores=TIED_MAPS, shift=st.sampled_from([0, -5, 0.5, 5]))
def test_every_method_finds_the_largest_sum(method, scores, shift):
    scores = scores + shift
    box, score = max_subwindow(scores, method=method)
    sums = {box: pyramid_sum([scores], [1], box) for box in all_boxes(*scores.shape)}
    assert score == sums[box] == max(sums.values()) == exhaustive(scores.astype(float))


@pytest.mark.parametrize("shape", [(1, 3000), (3000, 1), (2, 500), (40, 50)])
def test_the_methods_agree_on_thin_and_noisy_maps(shape):
    scores = np.random.default_rng(0).normal(size=shape)
    assert len({max_subwindow(scores, method=m) for m in ("auto", "ess", "kadane")}) == 1


@pytest.mark.parametrize("method", ["ess", "kadane"])
def test_a_huge_penalty_does_not_round_the_rest_away(method):
    assert max_subwindow([[-1e30, 1, -5], [-1, -3, 2]], method=method) == ((2, 1, 3, 2), 2)


@given(
    shape=SHAPES,
    seed=SEEDS,
    levels=st.sampled_from([(1,), (1, 2), (3,)]),
    objects=st.integers(0, 2),
)
def test_pyramids_and_the_loss_match_brute_force(shape, seed, levels, objects):
    rng, boxes = np.random.default_rng(seed), all_boxes(*shape)
    maps = rng.normal(-0.05, 0.2, (sum(n * n for n in levels), *shape))
    truth = rng.choice(boxes, objects)
    losses = 1 - best_iou(np.array(boxes), truth) if objects else np.zeros(len(boxes))
    values = {b: pyramid_sum(maps, levels, b) + loss for b, loss in zip(boxes, losses, strict=True)}
    found = search(maps, levels=levels, truth=truth)
    assert found.exact and found.score == pytest.approx(max(values.values()))
    assert values[found.box] == pytest.approx(found.score)
    box, score = scan(
        signed_integrals(maps), pyramid_cells(levels), 1.0 * truth, np.empty((0, 4)), 0.0
    )
    assert (values[box], score) == pytest.approx((found.score,) * 2)


@given(scores=TIED_MAPS, overlap=st.sampled_from([0, 0.3]))
def test_each_further_box_is_the_best_that_is_left(scores, overlap):
    left = all_boxes(*scores.shape)
    found = best_boxes(scores, 4, overlap=overlap)
    for one in found:
        assert one.box in left and one.score == max(pyramid_sum([scores], [1], b) for b in left)
        left = [b for b in left if best_iou(np.array(b), np.array([one.box])) <= overlap]
    assert len(found) == 4 or not left


def test_a_full_queue_stays_exact_and_a_spent_budget_says_so():
    scores, none = np.random.default_rng(1).normal(size=(20, 25)), np.empty((0, 4))
    box, best = max_subwindow(scores, method="kadane")
    sums, cells = signed_integrals(scores[None]), pyramid_cells((1,))
    assert branch_and_bound(sums, cells, none, none, 0.0, 10**9, 10)[:2] == (box, box)
    cut = search(scores, budget=50)
    assert not cut.exact and cut.score > best and cut.evaluations <= 51


def test_a_clear_peak_takes_few_evaluations():
    scores = np.full((375, 500), -1.0)
    scores[100:200, 50:300] = 1
    found = search(scores)
    assert found.box == (50, 100, 300, 200) and found.evaluations < 10_000


@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([[1, np.nan]], r"NaN at \(0, 1\)"),
        ([[np.inf]], "infinite"),
        (np.empty((0, 3)), "empty"),
        ([1, 2], "must be 2-D"),
        (np.ones((1, 2, 2)), "must be 2-D"),
        ([[1, 2], [3]], "real numbers"),
        ([["a"]], "real numbers"),
    ],
)
def test_bad_maps_are_refused(scores, cause):
    with pytest.raises(InputError, match=cause):
        max_subwindow(scores)


@given(scores=TIED_MAPS, seed=SEEDS)
def test_a_landscapes_peak_is_the_best_box_of_its_kind(scores, seed):
    boxes = all_boxes(*scores.shape)
    x0, y0, x1, y1 = true = boxes[np.random.default_rng(seed).integers(len(boxes))]
    kinds = {
        "corner": [b for b in boxes if b[2:] == (x1, y1)],
        "size": [b for b in boxes if (b[2] - b[0], b[3] - b[1]) == (x1 - x0, y1 - y0)],
    }
    for kind, found in landscapes(scores.astype(float), np.array(true)).items():
        sums = {box: pyramid_sum([scores], [1], box) for box in kinds[kind]}
        assert sums[tuple(found.peak)] == max(sums.values())
