"""Fits the rankers of `MaskLocalizer`, each with one class left out, and calibrates on those.

Each left-out class has two rankers, which give its reported figure. Their calibration is fitted on
the other classes, each scored by rankers that left it out. A new class gets the mean of all.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from loclearn_lib.boxes import best_iou
from loclearn_lib.deep.devices import one_thread
from loclearn_lib.masks.episodes import USERS, Lesson, Stage, lessons
from loclearn_lib.masks.judging import first_hits
from loclearn_lib.masks.ranker import Ranker, rank
from loclearn_lib.runtime.workers import parallel_map

_BATCH = 512
# On standardised features. There are few classes, and a ranker must not tell them apart.
_NOISE = 0.7
_FITS = 2  # for each class that is left out
_FIRST_USERS, _SMALL_SET = 4, 30  # the teachers, and sets with fewer photos, get only these
_UNCALIBRATED = np.array([0, 1, -1.5, -1, 0, 0])

Table = tuple[np.ndarray, np.ndarray]  # candidates' features, and their overlap with an object


def fit_rankers(
    stages: Sequence[Stage], left_out: Sequence[str], rounds: int, steps: int, random_state: int
) -> list[Ranker]:
    """Later rounds need a teacher. That of a class sees no other class that is left out."""
    labels = [stage.photo_set.label for stage in stages]
    play = partial(lessons, users=USERS[:_FIRST_USERS], teacher=None, rounds=0, seed=random_state)
    first = _tables(labels, parallel_map(play, stages, "first episodes"))

    def taught(stage: Stage) -> list[list[Lesson]]:
        label, small = stage.photo_set.label, len(stage.photo_set.photos) < _SMALL_SET
        known = [table for kind, table in first.items() if kind == label or kind not in left_out]
        users = USERS[:_FIRST_USERS] if small else USERS
        return lessons(stage, users, _ranker(known, steps, random_state), rounds, random_state + 1)

    played = parallel_map(taught, stages, "episodes")
    tables, outcomes = _tables(labels, played), {}
    rankers: dict[str, list[Ranker]] = {}
    for label in left_out:
        others = [table for kind, table in tables.items() if kind != label]
        seed = random_state + len(rankers) * _FITS
        rankers[label] = [_ranker(others, steps, seed + k) for k in range(_FITS)]
        last = [
            x
            for kind, found in zip(labels, played, strict=True)
            if kind == label
            for x in found[-1]
        ]
        outcomes[label] = _outcomes(rankers[label], last)
    fitted = []
    for label, fits in rankers.items():
        calibration = _calibration([x for kind, x in outcomes.items() if kind != label])
        fitted += [replace(ranker, calibration=calibration, unseen=[label]) for ranker in fits]
    return fitted


def _tables(labels: Sequence[str], played: Sequence[list[list[Lesson]]]) -> Mapping[str, Table]:
    by_class: dict[str, list[Lesson]] = {}
    for label, rounds in zip(labels, played, strict=True):
        by_class.setdefault(label, []).extend(lesson for found in rounds for lesson in found)
    return {
        label: (
            np.vstack([x.features for x in some]),
            np.hstack([best_iou(x.boxes, x.truth) for x in some]),
        )
        for label, some in by_class.items()
    }


def _ranker(by_class: Sequence[Table], steps: int, seed: int) -> Ranker:
    """Each class has the same weight. The target is the IoU, on a ramp from 0.3 to 0.8."""
    rng, count = np.random.default_rng(seed), steps * _BATCH // len(by_class) + 1
    drawn = [(x[rows], y[rows]) for x, y in by_class for rows in [rng.integers(len(y), size=count)]]
    inputs, overlaps = (torch.tensor(np.concatenate(x)).float() for x in zip(*drawn, strict=True))
    targets = ((overlaps - 0.3) / 0.5).clamp(0, 1)
    mean, spread = inputs.mean(0), inputs.std(0) + 0.02
    with one_thread(), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        linear = [nn.Linear(len(mean), 64), nn.Linear(64, 32), nn.Linear(32, 1)]
        network = nn.Sequential(linear[0], nn.ReLU(), linear[1], nn.ReLU(), linear[2])
        optimizer = torch.optim.AdamW(network.parameters(), 6e-3, weight_decay=0.2)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for rows in torch.randperm(len(inputs)).split(_BATCH)[:steps]:
            batch = (inputs[rows] - mean) / spread + _NOISE * torch.randn(_BATCH, len(mean))
            logits = network(batch)[:, 0]
            optimizer.zero_grad()
            nn.functional.binary_cross_entropy_with_logits(logits, targets[rows]).backward()
            optimizer.step()
            schedule.step()
    (first, bias), *later = ((x.weight.detach().numpy().T, x.bias.detach().numpy()) for x in linear)
    first = first / spread.numpy()[:, None]
    return Ranker([(first, bias - mean.numpy() @ first), *later], _UNCALIBRATED, [])


def _outcomes(rankers: Sequence[Ranker], unseen: Sequence[Lesson]) -> Table:
    """The cues of every box that the rankers give, and whether it is an object's first."""
    found = [(rank(rankers, x.boxes, x.features), x.truth) for x in unseen]
    right = [first_hits(objects.boxes, truth) for objects, truth in found]
    return np.vstack([objects.cues for objects, _ in found]), np.hstack(right)


def _calibration(found: Sequence[Table]) -> np.ndarray:
    """A logistic regression in which each set weighs by the root of its boxes."""
    # One right and one wrong box more, so that a few photos which all agree still give a fit.
    found = [*found, (np.zeros((2, len(_UNCALIBRATED) - 1)), np.array([True, False]))]
    sizes = np.array([len(right) for _, right in found])
    cues, right = (np.concatenate(x) for x in zip(*found, strict=True))
    model = LogisticRegression(C=10, max_iter=1000).fit(cues, right, np.repeat(sizes**-0.5, sizes))
    return np.concatenate([model.intercept_, model.coef_[0]])
