"""Training data for a detector from photos that only say which classes they show."""

from collections.abc import Sequence
from dataclasses import replace

from loclearn_lib.data.annotations import Annotated
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.localization.localizer import Localizer


def weak_labels(localizer: Localizer, photos: Sequence[Annotated], label: str) -> Dataset:
    """Each photo that shows the class, with the localizer's box in place of its own; and the rest.

    Parameters
    ----------
    localizer, photos, label : what finds the boxes, annotated photos, and the class.

    Returns
    -------
    A `Dataset` to fit a detector on.

    Examples
    --------
    >>> from loclearn_lib import setup
    >>> from loclearn_lib.data import load_splits
    >>> weak_labels(setup("centre"), load_splits().train, "fish")
    Dataset(76 photos, 12 boxes: fish 12)
    """
    showing = Dataset([replace(e, instances=()) for e in photos if len(e.boxes(label))])
    found = {entry.photo: entry for entry in localizer.locate(showing).with_class(label)}
    return Dataset([found.get(entry.photo, replace(entry, instances=())) for entry in photos])
