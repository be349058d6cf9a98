"""The rule that turns annotated photos into co-localization problems."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from loclearn_lib.boxes import area
from loclearn_lib.data.annotations import UNNAMED, Annotated, Instance
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.errors import InputError

POSES = ("left", "right", "frontal", "rear")
ANY = "any"  # the viewpoint of a class whose labels have no poses


@dataclass(frozen=True)
class PhotoSet:
    """Photos that each show one class in one pose.

    `truth[n]` holds all (K, 4) boxes of the class in photo n. `negatives` lack the class.

    Parameters
    ----------
    label, viewpoint : the class, and its pose or "any".
    photos, truth, negatives : as above.
    """

    label: str
    viewpoint: str
    photos: tuple[Photo, ...]
    truth: tuple[np.ndarray, ...]
    negatives: tuple[Photo, ...] = ()

    def __repr__(self) -> str:
        return (
            f"PhotoSet({self.name}: {len(self.photos):,} photos, {len(self.negatives):,} negatives)"
        )

    def dataset(self) -> Dataset:
        """The photos with their true boxes, under their paths."""
        entries = [
            Annotated(p, tuple(Instance(self.label, "", tuple(b)) for b in boxes), str(p.path))
            for p, boxes in zip(self.photos, self.truth, strict=True)
        ]
        return Dataset(entries, self.name)

    def first(self, count: int) -> Self:
        """The same set with its first photos alone."""
        return replace(self, photos=self.photos[:count], truth=self.truth[:count])

    def pins(self, count: int) -> Dataset | None:
        """As a user might give them: the box of median area in photos spread evenly by name."""
        entries = sorted(self.dataset(), key=lambda entry: entry.name)
        pinned = [
            replace(e, instances=(e.instances[area(e.boxes()).argsort()[len(e.instances) // 2]],))
            for e in (entries[k * len(entries) // count] for k in range(count))
        ]
        return Dataset(pinned, "the pins") if pinned else None

    def plot(self, count: int = 8) -> Any:
        return self.dataset().plot(count)

    @property
    def name(self) -> str:
        return f"{self.label} {self.viewpoint}"


Sets = Dataset | Sequence[PhotoSet]


def members(annotated: Sequence[Annotated], label: str, pose: str) -> list[Annotated]:
    """The photos with an instance of the class in the pose, neither difficult nor truncated."""
    return [
        entry
        for entry in annotated
        if any(
            i.label == label
            and pose in (i.pose, ANY)
            and not (i.difficult or i.truncated or i.crowd)
            for i in entry.instances
        )
    ]


def derive_sets(
    annotated: Sequence[Annotated],
    labels: Collection[str],
    poses: Collection[str] = POSES,
    *,
    most_photos: int | None = None,
    negatives: Sequence[Annotated] = (),
    most_negatives: int | None = None,
) -> list[PhotoSet]:
    """One set for each class and pose that has photos: the first `most_photos` of them.

    A set's negatives are the first `most_negatives` of `negatives` that lack its class.
    """
    sets = []
    for label in labels:
        without = [entry.photo for entry in negatives if not len(entry.boxes(label))]
        posed = any(i.label == label and i.pose in POSES for e in annotated for i in e.instances)
        for pose in poses if posed else [ANY]:
            if chosen := members(annotated, label, pose)[:most_photos]:
                photos = tuple(entry.photo for entry in chosen)
                truth = tuple(entry.boxes(label) for entry in chosen)
                sets.append(PhotoSet(label, pose, photos, truth, tuple(without[:most_negatives])))
    return sets


def known_boxes(sets: Sequence[PhotoSet]) -> dict[Photo, np.ndarray]:
    """Each photo of the sets once, with the boxes of all the sets that it is in."""
    boxes: dict[Photo, list[np.ndarray]] = {}
    for photo_set in sets:
        for photo, truth in zip(photo_set.photos, photo_set.truth, strict=True):
            boxes.setdefault(photo, []).append(truth)
    return {photo: np.unique(np.concatenate(found), axis=0) for photo, found in boxes.items()}


def as_sets(sets: Sets) -> list[PhotoSet]:
    """What `fit` takes. A dataset gives a set for each class and pose, with the rest as negatives."""
    if isinstance(sets, Dataset):
        named = sets if sets.classes else sets.with_class(UNNAMED)
        sets = derive_sets(named, named.classes, negatives=named, most_negatives=100)
    if not sets or not all(isinstance(photo_set, PhotoSet) for photo_set in sets):
        raise InputError("fitting needs a Dataset, or at least one PhotoSet, of photos with boxes")
    return list(sets)
