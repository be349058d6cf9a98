"""The sets that the shipped rankers are fitted on."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

import numpy as np

from loclearn_lib.boxes import area, to_relative
from loclearn_lib.data.annotations import Annotated
from loclearn_lib.data.protocol import StudyData, find_data, read_data
from loclearn_lib.data.sets import ANY, PhotoSet, known_boxes, members
from loclearn_lib.masks.collages import collage_set, compounds, cut_outs
from loclearn_lib.masks.localizer import MaskLocalizer

PERSON = "person"
_PHOTOS, _PEOPLE = 12, 60
_COLLAGES, _COLLAGE_SIZES = 8, (0.1, 0.18, 0.25, 0.07, 0.2)
_COMPOUND_SIZE = 0.55
_LEAST_SIDE = 0.12  # a share of the photo; smaller objects are often left without a box


def meta_training_sets(data: StudyData) -> list[PhotoSet]:
    """Of each meta-training class, half the photos with the most objects, and half with any."""
    sets = []
    for label in dict.fromkeys(photo_set.label for photo_set in data.meta_sets):
        fit = [e for e in members(data.known, label, ANY) if _least_side(e, label) >= _LEAST_SIDE]
        crowded = sorted(fit, key=lambda entry: -len(entry.boxes(label)))[: _PHOTOS // 2]
        others = [entry for entry in fit if entry not in crowded][: _PHOTOS // 2]
        sets += [_as_set(label, crowded + others)] if fit else []
    return sets


def people(folder: Path | str, data: StudyData) -> list[PhotoSet]:
    """The first photos that no test set has, with a whole person and no larger object than a person.

    Where people only ride or stand by, the photos share their horses and bicycles too.
    """
    tested = {photo for photo_set in data.test_sets for photo in photo_set.photos}
    shown = members(read_data(find_data(folder)[1]), PERSON, ANY)
    entries = [entry for entry in shown if entry.photo not in tested and _of_a_person(entry)][
        :_PEOPLE
    ]
    return [_as_set(PERSON, entries)] if entries else []


def collages(
    sets: Sequence[PhotoSet], data: StudyData, model: MaskLocalizer, folder: Path
) -> tuple[list[PhotoSet], list[PhotoSet]]:
    """Crowds of each of `sets`, and compounds of pairs of meta-training classes."""
    objects = {s.label: cut_outs(model.outline(s.first(_PHOTOS).dataset())) for s in sets}

    def pasted(classes: list[str], images: list, size: float, seed: int) -> list[PhotoSet]:
        rng, shunned = np.random.default_rng(seed), {*classes, PERSON}
        lacking = [p for p in known_boxes(data.meta_sets) if not shunned & {*data.labels[p]}]
        scenery = [lacking[n] for n in rng.permutation(len(lacking))[:_COLLAGES]]
        return (
            [collage_set("+".join(classes), images, scenery, size, folder, rng)] if scenery else []
        )

    crowds, wholes = [], []
    for k, (label, size) in enumerate(zip(objects, cycle(_COLLAGE_SIZES))):
        crowds += pasted([label], objects[label], size, k)
    known = [label for label in objects if any(s.label == label for s in data.meta_sets)]
    for k, (body, limb) in enumerate(zip(known, known[1:] + known[:1], strict=True)):
        images = compounds(objects[body], objects[limb], k, np.random.default_rng(k))
        wholes += pasted([body, limb], images, _COMPOUND_SIZE, k)
    return crowds, wholes


def _of_a_person(entry: Annotated) -> bool:
    return area(entry.boxes(PERSON)).max() == area(entry.boxes()).max()


def _least_side(entry: Annotated, label: str) -> float:
    return np.sqrt(area(to_relative(entry.boxes(label), entry.photo.size)).min())


def _as_set(label: str, entries: Sequence[Annotated]) -> PhotoSet:
    photos, truth = zip(*((entry.photo, entry.boxes(label)) for entry in entries), strict=True)
    return PhotoSet(label, ANY, photos, truth)
