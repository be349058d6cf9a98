import numpy as np
from hypothesis import given
from oracles import random_windows, seeds
from pytest import approx

from loclearn_lib.boxes import best_iou, central_box, iou, to_pixels, to_relative


@given(seeds)
def test_iou_equals_counting_pixels(seed):
    boxes = random_windows(np.random.default_rng(seed), 2, 12, 9)
    masks = np.zeros((2, 9, 12), bool)
    for mask, (x0, y0, x1, y1) in zip(masks, boxes, strict=True):
        mask[y0:y1, x0:x1] = True
    assert iou(*boxes) == approx(masks.all(axis=0).sum() / masks.any(axis=0).sum())


@given(seeds)
def test_relative_boxes_come_back_unchanged(seed):
    boxes = random_windows(np.random.default_rng(seed), 20, 333, 7)
    assert (to_pixels(to_relative(boxes, (333, 7)), (333, 7)) == boxes).all()


def test_a_box_is_never_empty():
    assert to_pixels(np.array([0.99, 0.0, 1.0, 0.01]), (5, 5)).tolist() == [4, 0, 5, 1]


def test_central_box():
    assert central_box((500, 375), 0.16).tolist() == [80, 60, 420, 315]


def test_no_true_box_means_no_overlap():
    assert best_iou(np.array([[0, 0, 2, 2]]), np.empty((0, 4))).tolist() == [0]
