"""Fits `DinoLocLearn` on the meta-training classes, each scored by a fit to the others."""

import sys
from collections.abc import Sequence
from itertools import product
from typing import TypeVar

import numpy as np
import torch
from tqdm import tqdm

from loclearn_lib.boxes import to_relative
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.protocol import StudyData
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.deep.backbone import Backbone, Encoded
from loclearn_lib.deep.background import Background
from loclearn_lib.deep.encoding import encode_photos
from loclearn_lib.deep.episodes import Episodes
from loclearn_lib.deep.localizer import DinoLocLearn
from loclearn_lib.deep.patches import coverage
from loclearn_lib.deep.pretrained import DINOV2
from loclearn_lib.deep.training import train
from loclearn_lib.deep.variations import Objects, collage
from loclearn_lib.localization.instances import CALIBRATED_INSTANCES, calibrate, ranked_boxes
from loclearn_lib.localization.loop import Loop
from loclearn_lib.localization.weights import Weights
from loclearn_lib.metrics import overlaps, soft_correct

Model = TypeVar("Model", bound=DinoLocLearn)

_FOLDS = 3
_COLLAGES = 0.25  # for each photo
_PAIRWISE = {"dino": (0.0, 0.1, 0.2, 0.4, 0.8, 1.6), "shape": (0.0, 0.01, 0.03, 0.1)}
_STRAYS = 0.1  # of a set's photos, which lack the object while scores are calibrated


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

    Parameters
    ----------
    data, model : a `StudyData`, and another DINOv2 by its name or folder.
    examples, steps, random_state : as above, and the seed.

    Returns
    -------
    A `DinoLocLearn`.

    Examples
    --------
    >>> from loclearn_lib.data import load_data
    >>> data = load_data(meta_classes=["bird", "house"], meta_photos=2)
    >>> known = [e for e in data.known if any(e.photo in s.photos for s in data.meta_sets)]
    >>> fit_dino(StudyData("few", [], data.meta_sets, known, {}), examples=2, steps=1).unseen
    [['bird'], ['house']]
    """
    backbone, rng = Backbone(model or DINOV2).check(), np.random.default_rng(random_state)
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
    fitted = DinoLocLearn(
        backbone=backbone,
        fitted_for=backbone.digest,
        backgrounds=[
            Background.evenly([backgrounds[c] for c in labels if c not in fold]) for fold in unseen
        ],
        networks=networks,
        unseen=unseen,
    )
    return tune(fitted, sets, rng)


def tune(model: Model, sets: Sequence[PhotoSet], rng: np.random.Generator) -> Model:
    """Set the CRF's weights, and then the calibration, with some negatives among each set's photos."""
    model.weights = _tuned(model, sets)
    found, truth = [], []
    for photo_set in sets:
        lacking = next(
            (s.negatives for s in sets if s.label == photo_set.label and s.negatives), ()
        )
        picks = rng.permutation(len(lacking))[: round(_STRAYS * len(photo_set.photos))]
        as_if_new = model.without(photo_set.label)
        *_, last = as_if_new.stages(
            as_if_new.describe([*photo_set.photos, *(lacking[n] for n in picks)])
        )
        found += ranked_boxes(last.trace, CALIBRATED_INSTANCES)
        truth += [*photo_set.truth, *[np.empty((0, 4))] * len(picks)]
    model.calibration = calibrate(found, truth)
    return model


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
    """What lies outside all known boxes of one class's photos.

    With even a tenth of the weight inside, the heads of dogs are whitened away.
    """
    members = [n for n, shown in enumerate(objects) if label in shown]
    boxes = [torch.tensor(np.vstack(list(objects[n].values()))) for n in members]
    inside = torch.stack([coverage(corners, encoded.grid).amax(dim=0) for corners in boxes])
    return Background.of(encoded.tokens[members], 1.001 - inside)


def _tuned(model: DinoLocLearn, sets: Sequence[PhotoSet]) -> Weights:
    """The pairwise weights with the best smooth score, on the candidates of the first and last round."""
    grid = product(*_PAIRWISE.values())
    trials = [Weights(pairwise=dict(zip(_PAIRWISE, values, strict=True))) for values in grid]
    totals = np.zeros(len(trials))
    for photo_set in sets:
        as_if_new = model.without(photo_set.label).but(weights=trials[0])
        stages = list(as_if_new.stages(as_if_new.describe(photo_set.photos)))
        for stage, (k, weights) in product((stages[0], stages[-1]), enumerate(trials)):
            boxes = Loop(weights, solver=model.solver).run(stage.candidates, {}).boxes
            totals[k] += soft_correct(overlaps(boxes, photo_set.truth)).sum()
    return trials[totals.argmax()]
