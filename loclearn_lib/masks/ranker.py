"""Small networks that rank candidates of any class, and the step from ranks to distinct objects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from loclearn_lib.boxes import area, intersection, iou
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.features import context
from loclearn_lib.runtime.stored import Part

CUES = 5
_MOST_SHORTLISTED, _LEAST_LOGIT = 600, -4
_SAME_IOU = 0.45
_VOTING_IOU = 0.7
_LEAST_SCORE = 0.02

Layers = list[tuple[np.ndarray, np.ndarray]]


@dataclass
class Ranker(Part, stored_as="masks.Ranker"):
    """A network that scores a candidate alone, and one that sees its neighbours' scores too."""

    alone: Layers
    together: Layers
    calibration: np.ndarray  # an intercept, and a weight for each of the `CUES`
    unseen: Sequence[str]  # the classes that none of this was fitted on


class Objects(NamedTuple):
    """A photo's distinct boxes, their candidates, and the `CUES` that their probability rests on."""

    boxes: np.ndarray
    candidates: np.ndarray
    cues: np.ndarray

    def probabilities(self, calibration: np.ndarray) -> np.ndarray:
        return expit(self.cues @ calibration[1:] + calibration[0])


def forward(layers: Layers, inputs: np.ndarray) -> np.ndarray:
    for weights, bias in layers[:-1]:
        inputs = np.maximum(inputs @ weights + bias, 0)
    return (inputs @ layers[-1][0] + layers[-1][1])[:, 0]


def shortlisted(alone: Layers, boxes: np.ndarray, features: np.ndarray) -> tuple[np.ndarray, ...]:
    """The best candidates by the first network, and their features for the second."""
    logits = forward(alone, features)
    best = np.argsort(-logits, kind="stable")[
        : (logits > _LEAST_LOGIT).sum().clip(8, _MOST_SHORTLISTED)
    ]
    return best, np.hstack([features[best], context(boxes[best], logits[best])], dtype="f")


def rank(rankers: Sequence[Ranker], boxes: np.ndarray, features: np.ndarray) -> Objects:
    """Each object's box is the mean of the candidates that agree with its best one."""
    logits = np.full((len(rankers), len(boxes)), -8.0)
    for row, ranker in zip(logits, rankers, strict=True):
        best, inputs = shortlisted(ranker.alone, boxes, features)
        row[best] = forward(ranker.together, inputs)
    return distinct_objects(boxes, logits.mean(axis=0))


def distinct_objects(boxes: np.ndarray, logits: np.ndarray) -> Objects:
    """Suppression by IoU. Containment is left to the calibration, since objects do hide each other."""
    order = np.argsort(-logits, kind="stable")[: max(1, (expit(logits) > _LEAST_SCORE).sum())]
    boxes, logits = boxes[order], logits[order]
    overlap, scores, left = iou(boxes[:, None], boxes), expit(logits), np.ones(len(boxes), bool)
    for k in range(len(boxes)):
        if left[k]:
            left[k + 1 :] &= overlap[k, k + 1 :] <= _SAME_IOU
    votes = (overlap[left] > _VOTING_IOU) * np.exp(3 * (logits - logits[left, None]).clip(max=0))
    merged = votes @ boxes / votes.sum(axis=1, keepdims=True)

    shared, sizes = intersection(merged[:, None], merged), area(merged)
    above = np.tril(np.tile(scores[left], (len(merged), 1)), -1)
    within, around = (
        (above * share**2).max(axis=1) for share in (shared / sizes[:, None], shared / sizes)
    )
    behind = logits[left] - logits[0]
    cues = np.column_stack([logits[left], within, around, behind.clip(-4), behind == 0])
    return Objects(merged, order[left], cues)


def strongest(by_class: Sequence[Detections], top: int) -> tuple[Detections, np.ndarray]:
    """A photo's best boxes, and the class of each. An object goes to the class that scores it highest."""
    boxes, scores = (np.concatenate(x) for x in zip(*by_class, strict=True))
    classes = np.repeat(np.arange(len(by_class)), [len(found.scores) for found in by_class])
    order = np.argsort(-scores, kind="stable")
    taken = (iou(boxes[order, None], boxes[order]) > _VOTING_IOU) & (
        classes[order, None] != classes[order]
    )
    order = order[~np.tril(taken).any(axis=1)][:top]
    return Detections(boxes[order], scores[order]), classes[order]
