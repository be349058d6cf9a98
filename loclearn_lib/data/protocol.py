"""The study's data: test sets, and meta-training sets that share no class or photo with them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from loclearn_lib.data.demo.figures import META_FIGURES, TEST_FIGURES
from loclearn_lib.data.demo.folder import demo_folder
from loclearn_lib.data.download import download_voc07
from loclearn_lib.data.sets import PhotoSet, derive_sets
from loclearn_lib.data.voc import read_voc
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.fingerprint import fingerprint

VOC_TEST_CLASSES = ("aeroplane", "bicycle", "boat", "bus", "horse", "motorbike")
VOC_META_CLASSES = ("bird", "car", "cat", "cow", "dog", "sheep")
_TEST_POSES = ("left", "right")
_META_POSES = ("left", "right", "frontal", "rear")
_PASCAL07_6X2_ENTRIES = 478


@dataclass(frozen=True)
class StudyData:
    """Test sets, whose boxes serve for scoring alone, and meta-training sets to fit on."""

    name: str
    test_sets: list[PhotoSet]
    meta_sets: list[PhotoSet]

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
    if data == "demo":
        folder, defaults = demo_folder(), (tuple(TEST_FIGURES), tuple(META_FIGURES))
    else:
        folder = download_voc07() if data == "voc07" else Path(data).expanduser()
        defaults = VOC_TEST_CLASSES, VOC_META_CLASSES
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
            (others, known, _META_POSES, meta_photos),
        )
    )
    for labels, sets, poses in ((tested, test_sets, _TEST_POSES), (known, meta_sets, _META_POSES)):
        if missing := set(labels) - {photo_set.label for photo_set in sets}:
            raise InputError(
                f"{folder}: no whole {min(missing)!r} in the pose {' or '.join(poses)};"
                " name your classes with test_classes and meta_classes"
            )
    return StudyData("demo" if data == "demo" else folder.resolve().name, test_sets, meta_sets)
