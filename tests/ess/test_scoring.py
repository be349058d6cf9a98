import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import precision_recall_curve

from loclearn_lib.data import Annotated, Instance, Photo
from loclearn_lib.ess import Detections, Ranking, rank


def test_difficult_objects_are_ignored_and_duplicates_are_wrong():
    cows = [Instance("cow", "", (x, 0, x + 10, 10), difficult=x == 20) for x in (0, 20, 40)]
    entries = [Annotated(Photo("a.jpg"), tuple(cows)), Annotated(Photo("b.jpg"), ())]
    boxes = [
        (20, 0, 30, 10),
        (0, 0, 10, 10),
        (0, 0, 9, 10),
        (41, 1, 44, 4),
        (35, 0, 55, 20),
        (40, 0, 50, 9),
    ]
    found = [
        Detections(np.array(boxes), -np.arange(6.0)),
        Detections(np.array(boxes[:1]), np.ones(1)),
    ]
    ranking = rank(found, entries, "cow")
    assert ranking.outcomes.tolist() == [
        "background",
        "right",
        "duplicate",
        "part",
        "loose",
        "right",
    ]
    assert ranking.average_precision() == pytest.approx((6 / 2 + 5 / 3) / 11)
    assert ranking.area() == pytest.approx((1 / 2 + 1 / 3) / 2)
    assert ranking.equal_error() == 0.5


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 3)), min_size=1, max_size=30))
def test_drawing_a_photo_twice_equals_having_it_twice(photos):
    right, draws = np.transpose([*photos, (True, 1)])
    ranking = Ranking(np.arange(len(right)), np.where(right, "right", "loose"), right)
    copies = right.repeat(draws)
    precision, recall, _ = precision_recall_curve(copies, -np.arange(len(copies)))
    expected = np.mean([precision[:-1][recall[:-1] >= k / 10 - 1e-9].max() for k in range(11)])
    assert ranking.average_precision(draws[None]) == pytest.approx(expected)
    assert ranking.equal_error(draws[None]) == pytest.approx(copies[: copies.sum()].mean())
