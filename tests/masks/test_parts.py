import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy.sparse import csr_array
from sklearn.linear_model import Ridge

pytest.importorskip("torch")
pytestmark = pytest.mark.deep

from loclearn_lib.boxes import area, best_iou, iou  # noqa: E402
from loclearn_lib.data import Photo  # noqa: E402
from loclearn_lib.localization.result import Detections  # noqa: E402
from loclearn_lib.masks import tiles  # noqa: E402
from loclearn_lib.masks.candidates import KINDS, box_coverage, candidates  # noqa: E402
from loclearn_lib.masks.collages import collage_set  # noqa: E402
from loclearn_lib.masks.concept import Concept, Example, Scenery, unit  # noqa: E402
from loclearn_lib.masks.doubts import doubt  # noqa: E402
from loclearn_lib.masks.features import _sums  # noqa: E402
from loclearn_lib.masks.learning import Scene  # noqa: E402
from loclearn_lib.masks.prompts import region_centres, spots  # noqa: E402
from loclearn_lib.masks.ranker import distinct_objects, strongest  # noqa: E402
from loclearn_lib.masks.survey import Survey  # noqa: E402

seeds = st.integers(0, 2**31)


def random_boxes(rng, count):
    corners = np.sort(rng.random((count, 2, 2)), axis=1).reshape(-1, 4)
    return corners * 0.95 + [0, 0, 0.05, 0.05]


def painted(boxes, grid=20, size=12, seed=0):
    """Tokens along one axis for the background, and another for each box."""
    tokens = np.random.default_rng(seed).normal(0, 0.03, (grid * grid, size))
    inside = box_coverage(boxes, grid)
    tokens[:, 0] += 1 - inside.sum(axis=0)
    tokens[:, 1 : 1 + len(boxes)] += inside.T
    return unit(tokens).astype(np.float32)


def survey_of(tokens, boxes):
    coverage = csr_array(box_coverage(boxes, round(len(tokens) ** 0.5)))
    marks = np.ones((len(boxes), 3))
    return Survey(tokens, np.zeros(len(tokens)), boxes, coverage, marks, unit(coverage @ tokens))


@given(seeds)
def test_sums_in_boxes_equal_sums_over_their_coverage(seed):
    rng = np.random.default_rng(seed)
    boxes, maps = random_boxes(rng, 6), rng.normal(size=(49, 3))
    np.testing.assert_allclose(box_coverage(boxes, 7).mean(axis=1), area(boxes), rtol=1e-5)
    np.testing.assert_allclose(_sums(maps, boxes, 7), box_coverage(boxes, 7) @ maps, atol=1e-5)


def test_each_thing_that_stands_out_gets_a_prompt():
    boxes = np.array([[0.1, 0.7, 0.2, 0.8], [0.5, 0.1, 0.9, 0.4], [0.75, 0.8, 0.8, 0.85]])
    tokens = painted(boxes).reshape(20, 20, -1)
    for points in (region_centres(tokens, [4])[0], spots(tokens, 10, np.empty((0, 2)))):
        inside = (points[:, None] > boxes[:, :2]) & (points[:, None] < boxes[:, 2:])
        assert inside.all(axis=2).any(axis=0).all()


@pytest.mark.parametrize(
    ("side", "pixels", "count"),
    [(0.3, 4000, 1), (0.1, 4000, 2), (0.03, 4000, 4), (0.03, 500, 2), (0.03, 300, 1)],
)
def test_smaller_objects_get_more_tiles_as_far_as_there_are_pixels(side, pixels, count):
    assert tiles.tiles_for(np.array([[0, 0, side, side]]), pixels) == count


def test_a_tiles_mask_lands_on_its_own_patches():
    tile, mask = tiles.tile_boxes(2)[1], np.zeros((64, 64), np.uint8)
    mask[32:, :32] = 1
    box = tiles.out_of_tile(np.array([[0, 0.5, 0.5, 1]]), tile)
    assert box.tolist() == [[0.5, 0.25, 0.75, 0.5]]
    assert (tiles.on_grid(mask, tile, 8) == 255 * box_coverage(box, 8)[0]).all()


def test_objects_without_a_segment_or_of_several_are_candidates():
    whole, lone = np.array([[0.1, 0.1, 0.5, 0.3], [0.7, 0.7, 0.9, 0.9]])
    halves = np.array([[0.1, 0.1, 0.3, 0.3], [0.3, 0.1, 0.5, 0.3]])
    evidence = box_coverage(np.array([whole, lone]), 20).sum(axis=0)
    rough = Detections(np.array([[0, 0.5, 0.3, 1]]), np.ones(1))
    found = candidates(survey_of(painted(halves), halves), evidence, rough)
    assert best_iou(lone, found.boxes) > 0.8
    np.testing.assert_allclose(found.boxes[found.kinds == KINDS.index("union")], [whole])


def concept_of(tokens, wanted, rejected=()):
    box, scenery = np.array([0, 0, 1.0, 1]), Scenery.of([survey_of(tokens, np.empty((0, 4)))])
    given, rejected = ([Example(x, box, 1, 0) for x in some] for some in ([wanted], rejected))
    return Concept.of(scenery, given, [], rejected, tiles=1, rounds=0, growth=np.ones(2))


def test_the_evidence_is_a_ridge_regression_on_being_the_object():
    rng, inside = np.random.default_rng(0), np.arange(2500) < 250
    tokens = np.float32(rng.normal(size=(2500, 6)) * [1, 1, 1, 1, 2, 2] + 4 * inside[:, None])
    evidence = tokens @ concept_of(tokens, tokens[inside].mean(axis=0)).directions[:, 0]
    ridge = Ridge(40 * tokens.var(axis=0).mean() * len(tokens)).fit(tokens, inside)
    assert np.corrcoef(evidence, ridge.predict(tokens))[0, 1] > 1 - 1e-6


def test_a_rejected_look_alike_loses_its_evidence():
    tokens = painted(np.array([[0, 0, 0.3, 0.3]]), size=384)
    wanted, alike = np.eye(384)[1], unit(np.eye(384)[1] + np.eye(384)[5])
    before, after = (concept_of(tokens, wanted, x) for x in ([], [alike] * 5))
    responses = [
        [x @ c.directions[:, 0] + c.offsets[0] for x in (wanted, alike)] for c in (before, after)
    ]
    assert responses[0][0] == pytest.approx(1, abs=1e-3) == responses[1][0]
    assert responses[0][1] > 0.5 > 0.2 > responses[1][1]


@given(seeds)
def test_every_candidate_is_an_object_or_overlaps_a_better_one(seed):
    rng = np.random.default_rng(seed)
    boxes, logits = random_boxes(rng, 30), rng.normal(size=30)
    kept = distinct_objects(boxes, logits).candidates
    for k in np.flatnonzero(logits > -3):
        better = kept[logits[kept] > logits[k]]
        assert (k in kept) == (iou(boxes[better], boxes[k]) <= 0.45).all()


def test_an_object_goes_to_the_class_that_scores_it_highest():
    a, b = [0, 0, 10, 10], [20, 0, 30, 10]
    cats, dogs = (
        Detections(np.array([a, b]), np.array([0.9, 0.3])),
        Detections(np.array([b]), np.array([0.6])),
    )
    found, classes = strongest([cats, dogs], top=5)
    assert (found.boxes.tolist(), classes.tolist()) == ([a, b], [0, 1])


@pytest.mark.parametrize(
    ("things", "alike", "words"), [(1, True, ""), (2, True, "two kinds"), (1, False, "do not seem")]
)
def test_a_set_that_shares_two_things_or_none_raises_a_doubt(things, alike, words):
    boxes = np.array([[0.1, 0.1, 0.3, 0.3], [0.6, 0.6, 0.8, 0.8]])[:things]
    surveys = [survey_of(painted(boxes, seed=n), boxes) for n in range(5)]
    found = [Example(np.eye(12)[1 if alike else 3 + n], boxes[0], 1, n) for n in range(5)]
    concept = Concept.of(Scenery.of(surveys), [], found, [], tiles=1, rounds=1, growth=np.ones(2))
    said = doubt(concept, [Scene(n, s, None, boxes[:0], False) for n, s in enumerate(surveys)])
    assert words in said and bool(words) == bool(said)


def test_evidence_is_one_on_new_objects_and_not_on_the_examples_alone():
    rng, box = np.random.default_rng(0), np.array([0, 0, 1.0, 1])
    objects = np.eye(384)[1] + rng.normal(0, 0.08, (403, 384))
    scenery = Scenery.of([survey_of(rng.normal(0, 0.05, (2500, 384)), np.empty((0, 4)))])
    given = [Example(token, box, 1, n) for n, token in enumerate(objects[:3])]
    concept = Concept.of(scenery, given, [], [], tiles=1, rounds=0, growth=np.ones(2))
    evidence = objects @ concept.directions[:, 0] + concept.offsets[0]
    assert evidence[:3].mean() > 1.5 and evidence[3:].mean() == pytest.approx(1, abs=0.2)


def test_a_collages_boxes_are_where_its_objects_were_pasted(tmp_path):
    Image.new("RGB", (50, 50)).save(tmp_path / "night.png")
    moons, night = [Image.new("RGBA", (30, 20), "white")], [Photo(tmp_path / "night.png")]
    made = collage_set("moon", moons, night, 0.1, tmp_path, np.random.default_rng(0))
    expected = np.zeros((640, 640), bool)
    for x0, y0, x1, y1 in made.truth[0]:
        expected[y0:y1, x0:x1] = True
    assert len(made.truth[0]) > 5 and ((made.photos[0].pixels(640)[..., 0] > 128) == expected).all()
