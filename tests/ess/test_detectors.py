from itertools import combinations, product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, minimize

from loclearn_lib import InputError
from loclearn_lib.boxes import best_iou
from loclearn_lib.cues import SurfWords
from loclearn_lib.data import Annotated, Dataset, Instance, load_splits
from loclearn_lib.ess import BinaryDetector, RerankedDetector, StructuredDetector, rank
from loclearn_lib.ess.examples import equal_examples
from loclearn_lib.ess.grid import WordGrid
from loclearn_lib.ess.root_features import root_features
from loclearn_lib.study import DetectionBoard


@pytest.fixture(scope="module")
def splits():
    return load_splits(split_photos=50)


@pytest.fixture(scope="module")
def words(splits):
    return SurfWords(100).fit([entry.photo for entry in splits.train])


@pytest.mark.parametrize("bias", [0.0, 0.3])
def test_the_objective_equals_that_of_a_general_solver(bias):
    rng, bins, cost = np.random.default_rng(0), 5, 4000.0
    grids = [WordGrid(rng.integers(bins, size=(3, 3, 2)), (30, 30), bins, 1, 0.0) for _ in range(4)]
    truth = [
        np.array([[0, 0, 2, 2], [2, 1, 3, 3]]),
        np.array([[1, 0, 3, 3]]),
        *[np.empty((0, 4))] * 2,
    ]
    for grid, boxes in zip(grids[:2], truth, strict=False):
        grid.words.clip(max=3, out=grid.words)
        for x0, y0, x1, y1 in boxes:
            grid.words[y0:y1, x0:x1, 0] = 4  # a word that marks the objects
    detector = StructuredDetector(
        words=SurfWords(bins), cost=cost, gap=1e-6, most_passes=2000, bias=bias
    )
    primal, dual = detector._train(grids, [10.0 * boxes for boxes in truth])["history"][-1]

    def counts(n, box):
        inside = grids[n].words[box[1] : box[3], box[0] : box[2]].ravel()
        return np.append(0.01 * np.bincount(inside, minlength=bins), bias)

    size = bins + 1
    boxes = [(a, c, b, d) for (a, b), (c, d) in product(combinations(range(4), 2), repeat=2)]
    examples = [(n, counts(n, box)) for n in (0, 1) for box in truth[n]] + [(2, 0), (3, 0)]
    rows, losses = [], []
    for slack, (n, own) in zip(np.eye(5), examples, strict=True):
        rows += [[*(own - counts(n, box)), *slack] for box in boxes] + [
            [*own + np.zeros(size), *slack]
        ]
        losses += [*(1 - best_iou(np.array(boxes), truth[n])), len(truth[n]) > 0]
    exact = minimize(
        lambda x: x[:size] @ x[:size] / 2 / cost + x[size:].mean(),
        np.ones(size + 5),
        constraints=LinearConstraint(rows, lb=losses),
        method="SLSQP",
        options={"ftol": 1e-12, "maxiter": 1000},
    )
    assert exact.fun < 0.99  # w = 0 would give 1
    assert (primal, dual) == pytest.approx((cost * exact.fun,) * 2, rel=1e-4)


def test_score_maps_and_root_features_match_plain_counts():
    rng = np.random.default_rng(0)
    grid = WordGrid(rng.integers(9, size=(11, 14, 2)).astype(np.uint16), (84, 66), 9, 3, 0.5)
    weights, boxes = rng.normal(size=(1, 9)), np.array([[1, 0, 5, 3], [0, 2, 1, 4]])
    inside = grid.score_maps(weights)[0, 0:3, 1:5].sum()
    assert inside == pytest.approx((weights * grid.features((1, 0, 5, 3), [1])).sum(), abs=1e-6)
    coarse, outside = np.arange(9) // 3, np.ones((11, 14), bool)
    outside[:9, 3:] = False
    whole, cells, ring, photo, _ = np.split(root_features(grid, boxes, coarse)[0], [9, 36, 39, 48])
    for roots, points in (
        (whole, grid.words[:9, 3:]),
        (cells[15:18], coarse[grid.words[3:6, 10:]]),  # the right cell of the middle row
        (ring, coarse[grid.words[outside]]),
        (photo, grid.words),
    ):
        shares = np.bincount(points.ravel()) / points.size
        np.testing.assert_allclose(roots**2 / (roots @ roots), shares, rtol=1e-5)
    assert (grid.to_grid(grid.to_photo(boxes)) == boxes).all()


@pytest.mark.parametrize("kind", [StructuredDetector, BinaryDetector, RerankedDetector])
def test_detectors_learn_and_survive_saving(kind, splits, words, tmp_path):
    photos = [entry.photo for entry in splits.train]
    detector = kind(words=words, count=2).fit(Dataset(splits.train).of_class("truck"))
    found = detector.locate(photos, top=2).detections
    assert rank(found, splits.train, "truck").area()[0] > 0.15
    assert all(len(one.boxes) in (1, 2) and one.scores[0] >= one.scores[-1] for one in found)

    detector.save(tmp_path / "truck.npz")
    again = kind.load(tmp_path / "truck.npz").locate(
        [str(photo.path) for photo in photos[:3]], top=2
    )
    assert [one.boxes.tolist() for one in again.detections] == [
        one.boxes.tolist() for one in found[:3]
    ]


def test_bad_training_data_and_files_are_named(splits, words, tmp_path):
    photos = [entry.photo for entry in splits.train[:2]]

    def known(boxes):
        objects = (tuple(Instance("bee", "", box) for box in some) for some in boxes)
        return Dataset(list(map(Annotated, photos, objects)))

    for boxes, cause in (
        ([[], []], "at least one photo with a box"),
        ([[[5, 5, 1, 9]], []], photos[0].path.name),
        ([[[1, 1, 90, 90]]] * 2, "photos without the object"),
    ):
        with pytest.raises(InputError, match=cause):
            BinaryDetector(words=words).fit(known(boxes))
    StructuredDetector(words=words).fit(known([[[1, 1, 90, 90]], []])).save(tmp_path / "a.npz")
    np.savez(tmp_path / "b.npz", format=99, kind="BinaryDetector")
    (tmp_path / "c.npz").write_text("hello")
    for name, cause in zip(
        "abcd", ("holds a Struct", "newer", "not a model", "cannot read"), strict=True
    ):
        with pytest.raises(InputError, match=f"{name}.npz.*{cause}"):
            BinaryDetector.load(tmp_path / f"{name}.npz")


def test_hard_negatives_lower_the_best_score_of_photos_without_the_object(splits, words):
    examples = Dataset(splits.train).of_class("truck")
    present, margins = np.array([len(entry.instances) > 0 for entry in examples]), []
    for rounds in (0, 3):
        scores = (
            BinaryDetector(words=words, mining_rounds=rounds).fit(examples).locate(examples).scores
        )
        margins.append(scores[~present].mean() / scores[present].mean())
    assert margins[1] < margins[0]


def test_equal_examples_are_the_largest_clear_object_and_as_many_photos_without(splits):
    small, large, hard = [0, 0, 9, 9], [0, 0, 50, 50], [0, 0, 99, 99]
    objects = [Instance("bee", "", small), Instance("bee", "", large)]
    difficult = Instance("bee", "", hard, difficult=True)
    shown = [(*objects, difficult), (difficult,), (), (), ()]
    train = Dataset([Annotated(e.photo, x) for e, x in zip(splits.train, shown, strict=False)])
    assert [entry.boxes().tolist() for entry in equal_examples(train, "bee")] == [[large], []]


def test_one_ranker_gives_equal_boxes_equal_scores(splits, words):
    board = DetectionBoard(splits.train, splits.test, ["truck"])
    for name in "ab":
        board.run(name, BinaryDetector(words=words), seeds=[0, 1])
    board.rank_alike("a", "b")
    assert board.mean("a, χ²", "b, χ²") == (0, 0, 0) and board.mean("a, χ²").value > 0.1
    assert board.share_of("a", "part", "b") == pytest.approx(board.share_of("a", "part"))
