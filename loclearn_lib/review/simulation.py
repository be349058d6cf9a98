"""A user who corrects from the true boxes, for measuring what a review saves."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from loclearn_lib.data.annotations import Instance
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.review.accuracy import matches, tally
from loclearn_lib.review.session import Review
from loclearn_lib.tool.identity import stamp
from loclearn_lib.tool.job import Job
from loclearn_lib.tool.store import Store

if TYPE_CHECKING:
    from loclearn_lib.masks import MaskLocalizer

_SAMPLED = 3  # every third photo is a random one
_WAITS = {1, 2, 3, 5, 8, 12, 18, 27, 40}  # the finished photos at which the model catches up


def simulate(model: "MaskLocalizer", photo_set: PhotoSet, seed: int = 0) -> pd.DataFrame:
    """A row for each photo that the user finishes, from a `label` run with no pin.

    Deleting a box, adding one and accepting a photo are one action each. The user leaves a box that
    is right, and so hands it back to the model as it is, loose or not.
    """
    truth = {entry.name: entry.instances for entry in photo_set.dataset()}
    paths = {name: photo.path for name, photo in zip(truth, photo_set.photos, strict=True)}
    stamps = {name: stamp(path) for name, path in paths.items()}
    job, store = Job(paths, {photo_set.label: list(truth)}, stamps), Store()
    model = job.learn(model.without(photo_set.label), {})
    store.write(job={"": job}, proposals=job.propose(model, list(truth)))
    review, rng, actions = Review(model, store), np.random.default_rng(seed), 0
    rows = [_standing(review, truth, actions)]
    for count in range(1, len(truth) + 1):
        name = (review.draw(rng) if count % _SAMPLED == 0 else None) or review.most_doubtful()[0]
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


def _standing(
    review: Review, truth: dict[str, tuple[Instance, ...]], actions: int
) -> dict[str, Any]:
    """Of the whole folder; and whether the sample's intervals hold what is true of the rest."""
    counts = {name: tally(review.boxes(name), objects) for name, objects in truth.items()}
    whole = np.sum(list(counts.values()), axis=0)
    rest = np.reshape([counts[name] for name in review.unfinished()], (-1, 3)).sum(axis=0)
    row, accuracy = {"actions": actions, "objects": whole[2]}, review.accuracy()
    for column, measure in enumerate(("precision", "recall"), start=1):
        row[measure] = 100 * whole[0] / max(whole[column], 1)
        if (estimate := getattr(accuracy, measure)) and rest[column]:
            true = 100 * rest[0] / rest[column]
            row[f"{measure} held"] = float(estimate.low <= true <= estimate.high)
            row[f"{measure} width"] = estimate.high - estimate.low
    return row
