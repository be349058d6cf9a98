"""Training data for a detector from photos that only say which classes they show."""

from collections.abc import Sequence
from dataclasses import replace

from loclearn_lib.data.annotations import Annotated
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.localization.localizer import Localizer


def weak_labels(localizer: Localizer, photos: Sequence[Annotated], label: str) -> Dataset:
    """Each photo that shows the class, with the localizer's box in place of its own; and the rest."""
    showing = Dataset([replace(e, instances=()) for e in photos if len(e.boxes(label))])
    found = {entry.photo: entry for entry in localizer.locate(showing).with_class(label)}
    return Dataset([found.get(entry.photo, replace(entry, instances=())) for entry in photos])
