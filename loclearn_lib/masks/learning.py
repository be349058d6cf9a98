"""From a set and the user's boxes to a `Concept`: guess, rank, learn from the best boxes, again."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import expit, logit

from loclearn_lib.boxes import best_iou, iou
from loclearn_lib.data.photos import Photo
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.candidates import CandidateMasks, box_coverage, candidates
from loclearn_lib.masks.concept import Concept, Example, Scenery
from loclearn_lib.masks.features import features
from loclearn_lib.masks.ranker import Objects, Ranker, rank
from loclearn_lib.masks.survey import Survey, Surveyor
from loclearn_lib.metrics import PASCAL_IOU

_FITTING_IOU = 0.6  # of a segment with a user's box
_MOST_EXAMPLES = 4  # from one photo
_LEAST_REJECTED_SCORE = 0.1
_PRIOR_PRECISION = 20.0  # of an adjustment's weights
_NONE = np.empty((0, 4))


class Scene(NamedTuple):
    """A photo as the learner sees it. All boxes are relative."""

    photo: int  # as `Example` has it
    survey: Survey
    rough: Detections  # `dino`'s boxes, its choice first
    given: np.ndarray
    checked: bool  # whether those are all the objects that it has
    rejected: np.ndarray = _NONE  # boxes that the user said are wrong

    @classmethod
    def of(
        cls,
        surveyor: Surveyor,
        photo: Photo,
        rough: Detections,
        given: np.ndarray = _NONE,
        checked: bool = False,
        rejected: np.ndarray = _NONE,
    ) -> Self:
        return cls(identity(photo), surveyor(photo), rough, given, checked, rejected)


def identity(photo: Photo) -> int:
    return int(photo.rng().integers(2**62))


class Judged(NamedTuple):
    """A scene's candidates under some concept, and the objects among them, the likeliest first."""

    candidates: CandidateMasks
    features: np.ndarray
    objects: Objects
    scores: np.ndarray


class Judge(NamedTuple):
    """Finds the objects of a scene, by the mean of some rankers."""

    rankers: Sequence[Ranker]

    def __call__(self, concept: Concept, scene: Scene) -> Judged:
        found, known = described(concept, scene)
        objects = rank(self.rankers, found.boxes, known)
        scores = objects.probabilities(np.mean([r.calibration for r in self.rankers], axis=0))
        if (weights := concept.adjustment) is not None:
            scores = expit(logit(scores) + known[objects.candidates] @ weights[:-1] + weights[-1])
        order = np.argsort(-scores, kind="stable")
        boxes = objects.boxes[order]
        margins = np.tile((boxes[:, 2:] - boxes[:, :2]) * (concept.growth - 1) / 2, 2)
        boxes = (boxes + margins * [-1, -1, 1, 1]).clip(0, 1)
        objects = Objects(boxes, objects.candidates[order], objects.cues[order])
        return Judged(found, known, objects, scores[order])


def described(concept: Concept, scene: Scene) -> tuple[CandidateMasks, np.ndarray]:
    """A scene's candidates and their features."""
    evidence = concept.evidence(scene.survey)
    found = candidates(scene.survey, evidence[:, 0], scene.rough)
    return found, features(found, evidence, scene.rough, concept, scene.photo)


def concepts(
    scenes: Sequence[Scene],
    judge: Judge,
    tiles: int,
    known: Sequence[Example] = (),
    known_wrong: Sequence[Example] = (),
) -> Iterator[Concept]:
    """The first guess, from the user's boxes or else from `dino`'s, and then one for each round.

    The `known` examples are from photos that are not at hand.
    """
    scenery = Scenery.of([scene.survey for scene in scenes])
    given = [*(_in_box(scene, box, 1.0) for scene in scenes for box in scene.given), *known]
    unfinished = [scene for scene in scenes if not scene.checked]
    found = [_in_box(s, s.rough.boxes[0], s.rough.scores[0]) for s in unfinished if not given]
    rejected = [_in_box(s, box, 1.0) for s in scenes for box in s.rejected[_apart(s.rejected, s)]]
    rejected += known_wrong
    growth, rounds, adjustment = _growth(scenes), 0, None
    while True:
        concept = Concept.of(
            scenery, given, found, rejected, tiles=tiles, rounds=rounds, growth=growth
        )
        yield replace(concept, adjustment=adjustment)
        judged = [(scene, judge(concept, scene)) for scene in scenes]
        found = [e for scene, one in judged if not scene.checked for e in _confident(scene, one)]
        rejected += [e for scene, one in judged if scene.checked for e in _mistaken(scene, one)]
        adjustment = _adjustment([(s, one) for s, one in judged if s.checked and len(s.given)])
        rounds += 1


def _adjustment(finished: Sequence[tuple[Scene, Judged]]) -> np.ndarray | None:
    """A logistic regression of being right, on top of the ranker's logits, by Newton's method."""
    if not finished:
        return None
    logits = logit(np.hstack([one.scores for _, one in finished]).clip(1e-6, 1 - 1e-6))
    right = np.hstack([first_hits(one.objects.boxes, scene.given) for scene, one in finished])
    x = np.vstack([one.features[one.objects.candidates] for _, one in finished])
    mean, spread = x.mean(axis=0), x.std(axis=0) + 0.1
    x = np.column_stack([(x - mean) / spread, np.ones(len(x))])
    prior, weights = np.append(np.full(len(mean), _PRIOR_PRECISION), 1), np.zeros(x.shape[1])
    for _ in range(12):
        scores = expit(logits + x @ weights)
        curvature = x.T * (scores * (1 - scores) + 0.02) @ x + np.diag(prior)  # damped
        weights -= np.linalg.solve(curvature, x.T @ (scores - right) + prior * weights)
    return np.append(weights[:-1] / spread, weights[-1] - weights[:-1] @ (mean / spread))


def first_hits(boxes: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Which of some ranked boxes is the first to cover an object."""
    hits = iou(boxes[:, None], truth) > PASCAL_IOU
    return (hits & (hits.cumsum(axis=0) == 1)).any(axis=1)


def _apart(boxes: np.ndarray, scene: Scene) -> np.ndarray:
    """Away from the user's objects and their parts."""
    return best_iou(boxes, scene.given) < 0.02


def _in_box(scene: Scene, box: np.ndarray, weight: float) -> Example:
    """The tokens of the segment that fits a box, or else of the box's middle."""
    survey = scene.survey
    fit = iou(survey.boxes, box)
    shares = box_coverage(box[None], survey.grid)[0]
    if fit.max() > _FITTING_IOU:
        best = (fit + 0.2 * survey.marks[:, 0]).argmax()
        shares *= survey.coverage[[best]].toarray()[0] + 0.05
    else:
        middle = box + 0.2 * np.tile(box[2:] - box[:2], 2) * [1, 1, -1, -1]
        shares += 3 * box_coverage(middle[None], survey.grid)[0]
    return Example(shares @ survey.tokens / shares.sum(), box, weight + 1e-3, scene.photo)


def _growth(scenes: Sequence[Scene]) -> np.ndarray:
    """Some people draw loose boxes. A few pins say little of that, so the estimate is shrunk."""
    ratios = []
    for scene in scenes:
        for box in scene.given:
            if (fit := iou(scene.survey.boxes, box)).max() > _FITTING_IOU:
                segment = scene.survey.boxes[(fit + 0.2 * scene.survey.marks[:, 0]).argmax()]
                ratios.append(np.log((box[2:] - box[:2]) / (segment[2:] - segment[:2])))
    usual = np.median(ratios, axis=0) if ratios else np.zeros(2)
    return np.exp(usual * len(ratios) / (len(ratios) + 3))


def _confident(scene: Scene, judged: Judged) -> list[Example]:
    kept = judged.scores >= judged.scores[0] / 2
    kept &= best_iou(judged.objects.boxes, scene.given) < 0.3
    kept &= best_iou(judged.objects.boxes, scene.rejected) < 0.3
    return _examples(scene, judged, np.flatnonzero(kept)[:_MOST_EXAMPLES])


def _mistaken(scene: Scene, judged: Judged) -> list[Example]:
    """What would have been boxed in a finished photo, where it has no object."""
    apart = _apart(judged.objects.boxes, scene)
    wrong = np.flatnonzero(apart & (judged.scores > _LEAST_REJECTED_SCORE))
    return _examples(scene, judged, wrong[: 2 * _MOST_EXAMPLES])


def _examples(scene: Scene, judged: Judged, places: np.ndarray) -> list[Example]:
    tokens = judged.candidates.descriptors[judged.objects.candidates]
    return [
        Example(tokens[k], judged.objects.boxes[k], judged.scores[k] + 1e-6, scene.photo)
        for k in places
    ]
