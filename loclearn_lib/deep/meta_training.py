"""Fits `DinoLocLearn` on the meta-training classes, each scored by networks that never saw it."""

import sys
from collections.abc import Sequence
from itertools import product

import numpy as np
import torch
from tqdm import tqdm

from loclearn_lib.boxes import best_iou, to_relative
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.deep.backbone import DEFAULT_MODEL, DEVICE, Backbone, Encoded
from loclearn_lib.deep.background import Background
from loclearn_lib.deep.encoding import encode_photos
from loclearn_lib.deep.episodes import Episodes
from loclearn_lib.deep.localizer import Described, DinoLocLearn
from loclearn_lib.deep.patches import coverage
from loclearn_lib.deep.training import train
from loclearn_lib.deep.variations import Objects, collage
from loclearn_lib.localization.instances import calibrate, find_instances
from loclearn_lib.localization.loop import Loop
from loclearn_lib.localization.weights import Weights
from loclearn_lib.metrics import soft_correct

_FOLDS = 3
_COLLAGES = 0.25  # for each photo
_OBJECT_IN_BACKGROUND = 0.1  # the weight there of a token in a known box
_PAIRWISE = {"dino": (0.0, 0.1, 0.2, 0.4, 0.8), "shape": (0.0, 0.01, 0.03, 0.1)}
_STRAYS = 0.1  # of a set's photos, which lack the object while scores are calibrated
_CALIBRATED_INSTANCES = 3


def fit_dino(
    data: StudyData,
    model: str | None = None,
    *,
    examples: int = 700,
    steps: int = 3000,
    random_state: int = 0,
) -> DinoLocLearn:
    """Fit the background, the networks, the CRF's weights and the calibration.

    `examples` are drawn for each class, and a stage of training takes about `steps`. No test photo
    is read.
    """
    backbone, rng = Backbone(model or DEFAULT_MODEL).check(), np.random.default_rng(random_state)
    sets = data.meta_sets + data.hard_sets
    photos = list(dict.fromkeys(photo for photo_set in sets for photo in photo_set.photos))
    labels = list(dict.fromkeys(photo_set.label for photo_set in sets))
    unseen = [labels[k::_FOLDS] for k in range(min(_FOLDS, len(labels)))]
    encoded, objects = _views(backbone, data, photos, rng)
    backgrounds = {label: _scenery(encoded, objects[: len(photos)], label) for label in labels}
    episodes = Episodes(encoded, objects, len(photos), backgrounds)
    drawn = {
        label: episodes.draw(label, [other for other in fold if other != label], examples, rng)
        for fold in tqdm(unseen, "drawing sets", file=sys.stderr, delay=2)
        for label in fold
    }
    networks = [
        train([e for c in labels if c not in fold for e in drawn[c]], steps, random_state + k)
        for k, fold in enumerate(tqdm(unseen, "training", file=sys.stderr, delay=2))
    ]
    background = Background.evenly(list(backgrounds.values()))
    background.whiten(encoded.tokens)
    fitted = DinoLocLearn(
        backbone=backbone,
        fitted_for=backbone.__fingerprint__(),
        background=background,
        networks=networks,
        unseen=unseen,
    )
    return _finished(fitted, sets, Described(photos, encoded), objects, random_state)


def _finished(
    fitted: DinoLocLearn,
    sets: Sequence[PhotoSet],
    known: Described,
    objects: Sequence[Objects],
    seed: int,
) -> DinoLocLearn:
    """With the CRF's weights and the calibration."""
    photos, rng = known.photos, np.random.default_rng(seed)
    places = {photo: n for n, photo in enumerate(photos)}
    members = [[places[photo] for photo in photo_set.photos] for photo_set in sets]
    fitted.weights = _tuned(fitted, sets, list(map(known.take, members)))
    found, truth = [], []
    for photo_set, own in zip(sets, members, strict=True):
        lacking = [
            n for n, boxes in enumerate(objects[: len(photos)]) if photo_set.label not in boxes
        ]
        strays = rng.permutation(lacking)[: round(_STRAYS * len(own))].tolist()
        run = fitted.without(photo_set.label).run(
            known.take(own + strays), most=_CALIBRATED_INSTANCES
        )
        found += list(run)[-1].found
        truth += [*photo_set.truth, *[np.empty((0, 4))] * len(strays)]
    return fitted.but(calibration=calibrate(found, truth))


def _views(
    backbone: Backbone, data: StudyData, photos: Sequence[Photo], rng: np.random.Generator
) -> tuple[Encoded, list[Objects]]:
    """The photos and then collages of them, encoded; and the objects in each."""
    entries = {entry.photo: entry for entry in data.known}
    objects: list[Objects] = [
        {i.label: to_relative(entries[p].boxes(i.label), p.size) for i in entries[p].instances}
        for p in photos
    ]
    squares = [backbone.square(photo) for photo in photos]
    collages = [collage(squares, objects, rng) for _ in range(round(_COLLAGES * len(photos)))]
    encoded = encode_photos(backbone, [*photos, *(pixels for pixels, _ in collages)])
    return encoded, objects + [placed for _, placed in collages]


def _scenery(encoded: Encoded, objects: Sequence[Objects], label: str) -> Background:
    """The background of one class's photos: mostly what lies outside all known boxes."""
    members = [n for n, own in enumerate(objects) if label in own]
    boxes = [torch.tensor(np.vstack(list(objects[n].values())), device=DEVICE) for n in members]
    inside = torch.stack([coverage(own).amax(dim=0) for own in boxes])
    return Background.of(encoded.tokens[members], 1 - (1 - _OBJECT_IN_BACKGROUND) * inside)


def _tuned(
    model: DinoLocLearn, sets: Sequence[PhotoSet], described: Sequence[Described]
) -> Weights:
    """The pairwise weights with the best smooth score, on the candidates of the first and last round."""
    grid = product(*_PAIRWISE.values())
    trials = [Weights(pairwise=dict(zip(_PAIRWISE, values, strict=True))) for values in grid]
    totals = np.zeros(len(trials))
    for photo_set, own in zip(sets, described, strict=True):
        first, *_, last = model.without(photo_set.label).but(weights=trials[0]).run(own)
        free = np.zeros(len(own.photos), bool)
        for stage, (k, weights) in product((first, last), enumerate(trials)):
            found = find_instances(
                Loop(weights, solver=model.solver), stage.candidates, {}, free, 1
            )
            ious = [best_iou(f.boxes[0], t) for f, t in zip(found, photo_set.truth, strict=True)]
            totals[k] += soft_correct(np.array(ious)).sum()
    return trials[totals.argmax()]
