"""Fits the rankers of `MaskLocalizer`, each with one class left out, and calibrates on those."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from loclearn_lib.deep.devices import one_thread
from loclearn_lib.masks.collages import COLLAGE
from loclearn_lib.masks.episodes import Lesson, Stage, lessons, outcomes
from loclearn_lib.masks.learning import Judge
from loclearn_lib.masks.ranker import CUES, Layers, Ranker, shortlisted
from loclearn_lib.runtime.workers import parallel_map

_BATCH = 512
# On standardised features. There are few classes, and a ranker must not tell them apart.
_NOISE = 0.25


def fit_rankers(
    stages: Sequence[Stage], left_out: Sequence[str], rounds: int, steps: int, random_state: int
) -> list[Ranker]:
    """Later rounds need a ranker to learn from. That teacher sees none of the left-out classes."""

    def played(some: Sequence[Stage], judge: Judge, rounds: int) -> dict[str, list[Lesson]]:
        play = partial(lessons, judge=judge, rounds=rounds, seed=random_state)
        by_class: dict[str, list[Lesson]] = {}
        for stage, found in zip(some, parallel_map(play, some, "episodes"), strict=True):
            by_class.setdefault(stage.photo_set.label, []).extend(found)
        return by_class

    first = played([s for s in stages if s.photo_set.label not in left_out], Judge(()), 0)
    every = played(stages, Judge([_ranker(first, math.ceil(steps / 2), random_state)]), rounds)
    rankers = {
        label: _ranker({c: x for c, x in every.items() if c != label}, steps, random_state + k)
        for k, label in enumerate(left_out)
    }
    real = (stage for stage in stages if stage.photo_set.viewpoint != COLLAGE)
    tested = [stage for stage in real if stage.photo_set.label in left_out]
    found = parallel_map(
        lambda s: outcomes(s, Judge([rankers[s.photo_set.label]]), rounds, random_state + 1),
        tested,
        "calibration",
    )
    for label, ranker in rankers.items():
        others = [x for s, x in zip(tested, found, strict=True) if s.photo_set.label != label]
        rankers[label] = replace(ranker, calibration=_calibration(others), unseen=[label])
    return list(rankers.values())


def _ranker(by_class: Mapping[str, list[Lesson]], steps: int, seed: int) -> Ranker:
    """Each class has the same weight, however many candidates it has."""
    alone = _network([[x[1:] for x in some] for some in by_class.values()], steps, seed)
    short = [
        [(x, one.overlaps[best]) for one in some for best, x in [shortlisted(alone, *one[:2])]]
        for some in by_class.values()
    ]
    return Ranker(alone, _network(short, steps, seed), np.eye(CUES + 1)[1], [])


def _network(by_class: Sequence[Sequence[tuple]], steps: int, seed: int) -> Layers:
    """From each photo's features and overlaps. The target is the IoU, on a ramp from 0.3 to 0.8."""
    inputs = torch.from_numpy(np.vstack([x for some in by_class for x, _ in some]))
    overlaps = np.hstack([y for some in by_class for _, y in some])
    targets = torch.tensor((overlaps - 0.3) / 0.5, dtype=torch.float).clamp(0, 1)
    sizes = [sum(len(y) for _, y in some) for some in by_class]
    weights = np.repeat(1 / np.array(sizes), sizes)
    draws = np.random.default_rng(seed).choice(len(inputs), (steps, _BATCH), p=weights / len(sizes))
    sample = inputs[torch.from_numpy(draws[:50].ravel())]
    mean, spread = sample.mean(0), sample.std(0) + 0.02
    with one_thread(), torch.random.fork_rng([]):
        torch.manual_seed(seed)
        linear = [nn.Linear(len(mean), 64), nn.Linear(64, 32), nn.Linear(32, 1)]
        network = nn.Sequential(linear[0], nn.ReLU(), linear[1], nn.ReLU(), linear[2])
        optimizer = torch.optim.AdamW(network.parameters(), 4e-3, weight_decay=0.2)
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
        for rows in torch.from_numpy(draws):
            batch = (inputs[rows] - mean) / spread + _NOISE * torch.randn(_BATCH, len(mean))
            loss = nn.functional.binary_cross_entropy_with_logits(
                network(batch)[:, 0], targets[rows]
            )
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            schedule.step()
    (first, bias), *later = ((x.weight.detach().numpy().T, x.bias.detach().numpy()) for x in linear)
    first = first / spread.numpy()[:, None]
    return [(first, bias - mean.numpy() @ first), *later]


def _calibration(found: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """A logistic regression in which each set weighs by the root of its boxes."""
    # One right and one wrong box more, so that a few photos which all agree still give a fit.
    found = [*found, (np.zeros((2, CUES)), np.array([True, False]))]
    sizes = np.array([len(right) for _, right in found])
    cues, right = (np.concatenate(x) for x in zip(*found, strict=True))
    model = LogisticRegression(C=10, max_iter=1000).fit(cues, right, np.repeat(sizes**-0.5, sizes))
    return np.concatenate([model.intercept_, model.coef_[0]])
