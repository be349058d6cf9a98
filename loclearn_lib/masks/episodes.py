"""Sets with known boxes, played as a user would: with no pin, a few, or some finished photos."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from loclearn_lib.boxes import best_iou, to_relative
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.candidates import box_coverage
from loclearn_lib.masks.concept import Concept
from loclearn_lib.masks.learning import Judge, Scene, concepts, described, first_hits
from loclearn_lib.masks.survey import Surveyor

_USERS = ((0, False), (3, False), (1, False), (0, False), (3, True), (8, False))  # photos, finished
_PHOTOS = 20  # in an episode
_LEAST_EVIDENCE = 0.3  # in the true boxes; with less, the concept is of something else


class Stage(NamedTuple):
    """A set, and what turns its photos into scenes."""

    photo_set: PhotoSet
    surveyor: Surveyor
    rough: Sequence[Detections]


class Lesson(NamedTuple):
    """One photo's candidates, with their features and their overlap with an object."""

    boxes: np.ndarray
    features: np.ndarray
    overlaps: np.ndarray


def lessons(stage: Stage, judge: Judge, rounds: int, seed: int) -> list[Lesson]:
    """From each round of some episodes. Without rankers in `judge`, `rounds` must be 0."""
    found: list[Lesson] = []
    for scenes, truth in _episodes(stage, seed):
        for concept in islice(concepts(scenes, judge, stage.surveyor.tiles), rounds + 1):
            if _evidence_on(concept, scenes, truth) < _LEAST_EVIDENCE and found:
                continue
            for scene, boxes in zip(scenes, truth, strict=True):
                if not len(scene.given):
                    known, features = described(concept, scene)
                    found.append(Lesson(known.boxes, features, best_iou(known.boxes, boxes)))
    return found


def outcomes(stage: Stage, judge: Judge, rounds: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The cues of every box that the last round gives, and whether it is an object's first."""
    cues, right = [], []
    for scenes, truth in _episodes(stage, seed):
        concept = next(islice(concepts(scenes, judge, stage.surveyor.tiles), rounds, None))
        for scene, boxes in zip(scenes, truth, strict=True):
            if not len(scene.given):
                objects = judge(concept, scene).objects
                cues.append(objects.cues)
                right.append(first_hits(objects.boxes, boxes))
    return np.vstack(cues), np.hstack(right)


def _episodes(stage: Stage, seed: int) -> Iterator[tuple[list[Scene], list[np.ndarray]]]:
    photos, rng = stage.photo_set.photos, np.random.default_rng(seed)
    scenes = [Scene.of(stage.surveyor, *pair) for pair in zip(photos, stage.rough, strict=True)]
    truth = [to_relative(x, p.size) for x, p in zip(stage.photo_set.truth, photos, strict=True)]
    for count, finished in _USERS * max(1, len(photos) // (3 * _PHOTOS // 2)):
        members = rng.permutation(len(photos))[:_PHOTOS]
        played = [scenes[n] for n in members]
        for k, n in enumerate(members[: min(count, len(members) // 2)]):
            given = truth[n] if finished else truth[n][[rng.integers(len(truth[n]))]]
            played[k] = played[k]._replace(given=given, checked=finished)
        yield played, [truth[n] for n in members]


def _evidence_on(concept: Concept, scenes: list[Scene], truth: list[np.ndarray]) -> float:
    means = [
        np.average(concept.evidence(s.survey)[:, 0], weights=box_coverage(x, s.survey.grid).sum(0))
        for s, x in zip(scenes, truth, strict=True)
    ]
    return float(np.mean(means))
