"""A user who corrects from the true boxes, for measuring what a review saves."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from loclearn_lib.boxes import best_iou
from loclearn_lib.data.annotations import Instance
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.export.things import SHOWN
from loclearn_lib.review.accuracy import matches, tally
from loclearn_lib.review.session import Review
from loclearn_lib.tool.identity import stamp
from loclearn_lib.tool.job import Job
from loclearn_lib.tool.store import Store
from loclearn_lib.tool.things import with_things

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

_WAITS = {1, 2, 3, 5, 8, 12, 18, 27, 40}  # the finished photos at which the model catches up


def simulate(model: "MaskLocalizer", photo_set: PhotoSet) -> pd.DataFrame:
    """A row for each photo that the user finishes, from a `label` run with no pin.

    Choosing a thing, deleting a box, adding one and accepting a photo are one action each.
    The user leaves a box that is right, and so hands it back to the model as it is, loose or not.
    """
    truth = {entry.name: entry.instances for entry in photo_set.dataset()}
    paths = {name: photo.path for name, photo in zip(truth, photo_set.photos, strict=True)}
    stamps = {name: stamp(path) for name, path in paths.items()}
    job, store = Job(paths, {photo_set.label: list(truth)}, stamps), Store()
    model = model.without(photo_set.label)
    job = with_things(job, model, {}, None, lambda _: None)
    job = replace(job, thing=1 + best_thing(job.offered(), photo_set))
    model = job.learn(model, {})
    store.write(job={"": job}, proposals=job.propose(model, list(truth)))
    review, actions = Review(model, store), 1
    rows = [_standing(review, truth, actions)]
    for count in range(1, len(truth) + 1):
        (name,) = review.queue(1)
        shown, objects = review.boxes(name), truth[name]
        right = matches(shown, objects)
        wrong = [box for k, box in enumerate(shown) if k not in right]
        missed = [box for k, box in enumerate(objects) if k not in right.values()]
        review.correct(name, [*(shown[k] for k in right), *missed], wrong, finished=True)
        actions += len(wrong) + len(missed) + 1
        if count in _WAITS and count < len(truth):
            review.learn()
        rows.append(_standing(review, truth, actions))
    store.close()
    return pd.DataFrame(rows).rename_axis("photos")


def best_thing(things: Sequence[Dataset], photo_set: PhotoSet) -> int:
    """The place of the one that a user would choose, by the examples that are shown of each."""
    truth = dict(zip(photo_set.photos, photo_set.truth, strict=True))
    fits = [np.mean([best_iou(e.boxes()[0], truth[e.photo]) for e in x[:SHOWN]]) for x in things]
    return int(np.argmax(fits))


def _standing(
    review: Review, truth: dict[str, tuple[Instance, ...]], actions: int
) -> dict[str, Any]:
    """Of the whole folder; and whether the page's intervals hold that, while photos are left."""
    right, boxes, objects = np.sum([tally(review.boxes(n), x) for n, x in truth.items()], axis=0)
    row, accuracy = {"actions": actions, "objects": objects}, review.accuracy(whole=True)
    for measure, count in (("precision", boxes), ("recall", objects)):
        row[measure] = true = 100 * right / max(count, 1)
        if (estimate := getattr(accuracy, measure)) and review.unfinished():
            row[f"{measure} held"] = float(estimate.low - 1e-9 <= true <= estimate.high + 1e-9)
            row[f"{measure} width"] = estimate.high - estimate.low
    return row
