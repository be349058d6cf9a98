"""The study's data: test sets, and meta-training sets that share no class or photo with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loclearn_lib.boxes import area
from loclearn_lib.data.demo.figures import META_FIGURES, TEST_FIGURES
from loclearn_lib.data.demo.folder import demo_folder
from loclearn_lib.data.download import download_voc07
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sets import PhotoSet, derive_sets
from loclearn_lib.data.voc import Annotated, read_voc
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.fingerprint import fingerprint

VOC_TEST_CLASSES = ("aeroplane", "bicycle", "boat", "bus", "horse", "motorbike")
VOC_META_CLASSES = ("bird", "car", "cat", "cow", "dog", "sheep")
_TEST_POSES = ("left", "right")
META_POSES = ("left", "right", "frontal", "rear")
_PASCAL07_6X2_ENTRIES = 478
_SMALL = 0.2
_MOST_IN_A_HARD_SET = 50


@dataclass(frozen=True)
class StudyData:
    """Test sets, whose boxes serve for scoring alone, and meta-training sets to fit on."""

    name: str
    test_sets: list[PhotoSet]
    meta_sets: list[PhotoSet]
    known: list[Annotated]  # every other photo of a meta-training class, with those classes' boxes
    labels: dict[Photo, set[str]]  # the classes that each photo shows

    @property
    def hard_sets(self) -> list[PhotoSet]:
        """Meta-training sets in any pose, in which no object of the class takes a fifth of a photo."""
        sets = []
        for label in dict.fromkeys(photo_set.label for photo_set in self.meta_sets):
            small = [
                entry
                for entry in self.known
                if any(i.label == label and not i.difficult for i in entry.instances)
                and area(entry.boxes(label)).max() < _SMALL * np.prod(entry.photo.size)
            ]
            if own := small[:_MOST_IN_A_HARD_SET]:
                photos, truth = zip(*((e.photo, e.boxes(label)) for e in own), strict=True)
                sets.append(PhotoSet(label, "small", photos, truth))
        return sets

    @property
    def is_demo(self) -> bool:
        return self.name == "demo"

    @property
    def is_pascal07_6x2(self) -> bool:
        """Whether these are the thesis's test sets, so that its figures can be compared."""
        labels = {photo_set.label for photo_set in self.test_sets}
        entries = sum(len(photo_set.photos) for photo_set in self.test_sets)
        return labels == set(VOC_TEST_CLASSES) and entries == _PASCAL07_6X2_ENTRIES

    def digest(self) -> str:
        """A fingerprint of the photos' bytes and the boxes, whatever code reads them."""
        return fingerprint(
            [
                (s.name, [photo.__fingerprint__() for photo in s.photos + s.negatives], s.truth)
                for s in self.test_sets + self.meta_sets
            ]
        )


def locate(data: str | Path) -> tuple[str, Path, tuple[Sequence[str], Sequence[str]]]:
    """The data's name, its folder, and its default test and meta-training classes."""
    if data == "demo":
        return "demo", demo_folder(), (tuple(TEST_FIGURES), tuple(META_FIGURES))
    folder = download_voc07() if data == "voc07" else Path(data).expanduser()
    return folder.resolve().name, folder, (VOC_TEST_CLASSES, VOC_META_CLASSES)


def load_data(
    data: str | Path = "demo",
    *,
    test_classes: Sequence[str] = (),
    meta_classes: Sequence[str] = (),
    test_photos: int | None = None,
    meta_photos: int | None = 50,
    negative_photos: int = 100,
) -> StudyData:
    """Derive the sets from `"demo"`, `"voc07"` (downloaded once) or a folder in VOC layout.

    The classes default to the demo's own, or to those of Pascal07 6x2. The three counts limit the
    photos of each set. Negatives are never test photos.
    """
    name, folder, defaults = locate(data)
    tested = list(dict.fromkeys(label.lower() for label in test_classes or defaults[0]))
    known = list(dict.fromkeys(label.lower() for label in meta_classes or defaults[1]))
    if shared := set(tested) & set(known):
        raise InputError(f"{min(shared)!r} cannot be both a test and a meta-training class")

    annotated = read_voc(folder)
    held_out = {photo for s in derive_sets(annotated, tested, _TEST_POSES) for photo in s.photos}
    others = [entry for entry in annotated if entry.photo not in held_out]
    shuffled = [others[i] for i in np.random.default_rng(0).permutation(len(others))]
    test_sets, meta_sets = (
        derive_sets(
            photos,
            labels,
            poses,
            most_photos=most,
            negatives=shuffled,
            most_negatives=negative_photos,
        )
        for photos, labels, poses, most in (
            (annotated, tested, _TEST_POSES, test_photos),
            (others, known, META_POSES, meta_photos),
        )
    )
    for labels, sets, poses in ((tested, test_sets, _TEST_POSES), (known, meta_sets, META_POSES)):
        if missing := set(labels) - {photo_set.label for photo_set in sets}:
            raise InputError(
                f"{folder}: no whole {min(missing)!r} in the pose {' or '.join(poses)};"
                " name your classes with test_classes and meta_classes"
            )
    with_known_boxes = [
        Annotated(entry.photo, instances)
        for entry in others
        if (instances := tuple(i for i in entry.instances if i.label in known))
    ]
    shown = {entry.photo: {i.label for i in entry.instances} for entry in annotated}
    return StudyData(name, test_sets, meta_sets, with_known_boxes, shown)
