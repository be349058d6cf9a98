"""Sets with known boxes, played as a user would: with no pin, a few, or some finished photos.

An episode has 20 photos and two that lack the class, with a thing, 1 to 10 pins, or 4 checked
photos. In a quarter of them every box is widened or cut in one way, as by a user who means another
extent. Each class has the same weight.
"""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from loclearn_lib.boxes import best_iou, to_relative
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.deep.localizer import DinoLocLearn
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.concept import Concept
from loclearn_lib.masks.judging import Described, Judged, described, judged
from loclearn_lib.masks.layout import shifted
from loclearn_lib.masks.learning import concepts
from loclearn_lib.masks.ranker import Ranker
from loclearn_lib.masks.scenes import NO_BOXES, Scene, prepare, rough_boxes, scene_of
from loclearn_lib.masks.survey import Surveyor
from loclearn_lib.masks.things import shared_things
from loclearn_lib.masks.tiles import tiles_for
from loclearn_lib.metrics import PASCAL_IOU

_PHOTOS, _STRAYS = 20, 2  # in an episode
# Other extents that a user might mean: how far each side moves, as a share of the box.
_EXTENTS = np.array(
    [
        (-0.3, -0.3, 0.3, 0.3),
        (-0.15, -0.15, 0.15, 0.15),
        (0, 0, 0, -0.55),
        (0, 0.5, 0, 0.1),
        (-0.1, 0, 0.1, 0.7),
        (-0.5, -0.1, 0.5, 0.1),
    ]
)
_HAND = 0.05  # how much such a user's boxes vary


class User(NamedTuple):
    photos: int  # in which they give a box; with none, they choose a thing
    finishes: bool = False  # whether they give all of a photo's boxes
    other_extent: bool = False
    with_layout: bool = True


USERS = (
    User(3),
    User(0),
    User(3, other_extent=True),
    User(3, with_layout=False),
    User(1),
    User(10),
    User(4, finishes=True),
    User(6, other_extent=True),
)


class Stage(NamedTuple):
    """A set, and what turns its photos into scenes."""

    photo_set: PhotoSet
    surveyor: Surveyor
    rough: Sequence[Detections]
    strays: Sequence[tuple[Photo, Detections]] = ()  # photos that lack the class


class Lesson(NamedTuple):
    """One photo's candidates with their features, and its objects."""

    boxes: np.ndarray
    features: np.ndarray
    truth: np.ndarray


def staged(
    sets: Sequence[PhotoSet], dino: DinoLocLearn, surveyor: Callable[[int], Surveyor], tiles: int
) -> list[Stage]:
    """With every photo's survey in the cache. A set's strays are photos of the sets that follow it."""
    stages = []
    for photo_set in sets:
        photos = list(photo_set.photos)
        count = tiles or tiles_for(np.vstack(_relative(photo_set)), max(photos[0].size))
        rough = rough_boxes(dino.without(photo_set.label), photos)
        stages.append(Stage(photo_set, surveyor(count), rough))
        prepare(stages[-1].surveyor, photos)
    for k, stage in enumerate(stages):
        strays = [
            (other.photo_set.photos[0], other.rough[0])
            for other in stages[k:] + stages[:k]
            if other.surveyor.tiles == stage.surveyor.tiles
            and other.photo_set.label != stage.photo_set.label
        ]
        stages[k] = stage._replace(strays=strays[:_STRAYS])
    return stages


def _relative(photo_set: PhotoSet) -> list[np.ndarray]:
    return [to_relative(x, p.size) for x, p in zip(photo_set.truth, photo_set.photos, strict=True)]


def lessons(
    stage: Stage, users: Sequence[User], teacher: Ranker | None, rounds: int, seed: int
) -> list[list[Lesson]]:
    """Those of each round, from an episode for each user. Later rounds need a `teacher`."""
    photos, surveyor = stage.photo_set.photos, stage.surveyor
    scenes = [scene_of(surveyor, *pair) for pair in zip(photos, stage.rough, strict=True)]
    strays = [scene_of(surveyor, *pair) for pair in stage.strays]
    rng = np.random.default_rng([seed, scenes[0].photo])
    boxes = _relative(stage.photo_set)
    by_round: list[list[Lesson]] = [[] for _ in range(rounds + 1)]
    seen: dict[int, Described] = {}

    def judge(concept: Concept, scene: Scene) -> Judged:
        return judged([teacher] if teacher else [], concept, seen[scene.photo])

    for user in users:
        members = rng.permutation(len(scenes))[: _PHOTOS + user.photos // 2]
        truth = [boxes[n] for n in members]
        if user.other_extent:
            moves = rng.choice(_EXTENTS)
            truth = [shifted(x, moves + rng.normal(0, _HAND, x.shape)) for x in truth]
        if not (played := _as_given([scenes[n] for n in members], truth, user, rng)):
            continue
        played, truth = played + strays, truth + [NO_BOXES] * len(strays)
        steps = concepts(
            played, judge, surveyor.tiles, guessed=not user.photos, with_layout=user.with_layout
        )
        for found, concept in zip(by_round, islice(steps, rounds + 1), strict=True):
            for scene, objects in zip(played, truth, strict=True):
                seen[scene.photo] = one = described(concept, scene)
                if not (user.photos and len(scene.given)):
                    found.append(Lesson(one.boxes, one.features, objects))
    return by_round


def _as_given(
    scenes: list[Scene], truth: list[np.ndarray], user: User, rng: np.random.Generator
) -> list[Scene]:
    """Nothing, if the user would find none of the things on offer right."""
    for n, boxes in enumerate(truth[: min(user.photos, len(scenes) // 2)]):
        given = boxes if user.finishes else rng.choice(boxes, 1)
        scenes[n] = scenes[n]._replace(given=given, checked=user.finishes)
    if user.photos:
        return scenes if len(scenes) > 1 else []
    for thing in shared_things(scenes):
        pairs = list(zip(thing.scenes, thing.boxes, strict=True))
        if np.mean([best_iou(box, truth[n]) > PASCAL_IOU for n, box in pairs]) >= 0.4:
            return thing.given_in(scenes)
    return []
