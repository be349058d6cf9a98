"""Meta-training examples: random sets of the known classes, as the network would meet them.

Six classes are few, so the sets vary in every other way: in size, in how hard their photos are, in
photos that lack the object, and in what is believed about the boxes.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from loclearn_lib.boxes import area
from loclearn_lib.deep.backbone import Encoded, stretch
from loclearn_lib.deep.background import Background
from loclearn_lib.deep.evidence import attention_belief, box_belief, evidence
from loclearn_lib.deep.network import network_input

Objects = Mapping[str, np.ndarray]  # a photo's (K, 4) relative boxes by class
_MOST_OBJECTS = 12
_SET_SIZES = (1, 2, 4, 8, 16, 24, 40, 40)
_SMALL = 0.15  # of the photo's area


class Examples(NamedTuple):
    """The network's input for N photos, and their (N, K, 4) relative boxes padded with zeros."""

    maps: Tensor
    boxes: Tensor


def collage(
    squares: Sequence[np.ndarray], objects: Sequence[Objects], rng: np.random.Generator
) -> tuple[np.ndarray, Objects]:
    """Two to four photos side by side, which makes objects small, off-centre and one of several."""
    side = len(squares[0])
    x, y, z = (rng.uniform(0.3, 0.7, 3) * side).astype(int)
    left = [(0, 0, x, y), (0, y, x, side)] if rng.random() < 0.6 else [(0, 0, x, side)]
    right = [(x, 0, side, z), (x, z, side, side)] if rng.random() < 0.6 else [(x, 0, side, side)]
    order = [0, 1, 2, 3] if rng.random() < 0.5 else [1, 0, 3, 2]
    pixels = np.empty_like(squares[0])
    placed: dict[str, np.ndarray] = {}
    for x0, y0, x1, y1 in np.array(left + right)[:, order].tolist():
        n = int(rng.integers(len(squares)))
        pixels[y0:y1, x0:x1] = stretch(squares[n], (x1 - x0, y1 - y0))
        for label, boxes in objects[n].items():
            moved = (boxes * np.tile([x1 - x0, y1 - y0], 2) + np.tile([x0, y0], 2)) / side
            placed[label] = np.vstack([placed.get(label, np.empty((0, 4))), moved])
    return pixels, placed


@dataclass(frozen=True)
class Episodes:
    """Encoded views with whitened tokens, and their objects. The first `photos` are no collages."""

    views: Encoded
    objects: Sequence[Objects]
    photos: int

    def draw(self, label: str, count: int, rng: np.random.Generator) -> Examples:
        """At least `count` examples of one class."""
        sizes = np.array([area(own[label]).max() if label in own else 0 for own in self.objects])
        plain, shown = np.arange(len(sizes)) < self.photos, sizes > 0
        several = np.array([len(own.get(label, ())) > 1 for own in self.objects])
        kinds = [
            shown & plain,
            shown & plain & (sizes < _SMALL),
            several & plain,
            shown & ~plain,
            shown,
        ]
        pools = [np.flatnonzero(kind) for kind in kinds if kind.any()]
        drawn: list[Examples] = []
        while sum(len(examples.maps) for examples in drawn) < count:
            members = rng.permutation(pools[rng.integers(len(pools))])[: rng.choice(_SET_SIZES)]
            strays = round(len(members) * rng.choice([0, 0, 0.1, 0.3]))
            members = np.concatenate([members, rng.permutation(np.flatnonzero(~shown))[:strays]])
            drawn.append(self._episode(members, label, rng))
        return Examples(*map(torch.cat, zip(*drawn, strict=True)))

    def _episode(self, members: np.ndarray, label: str, rng: np.random.Generator) -> Examples:
        encoded = self.views.take(members)
        truth = np.zeros((len(members), _MOST_OBJECTS, 4), np.float32)
        for row, n in zip(truth, members, strict=True):
            boxes = self.objects[n].get(label, row[:0])
            boxes = boxes[np.argsort(-area(boxes))[:_MOST_OBJECTS]]
            row[: len(boxes)] = boxes
        belief, kind = attention_belief(encoded.attention), rng.random()
        if kind < 0.1:  # a few boxes are pinned
            belief = box_belief(belief.new_tensor(truth[:, 0]))
            belief[rng.integers(1, 6) :] = 0
        elif kind < 0.6:  # an earlier round chose boxes, of which some are wrong
            belief = box_belief(belief.new_tensor(_guesses(truth[:, 0], belief, rng)))
        maps = evidence(encoded.tokens, belief, Background.of(encoded.tokens))
        return Examples(network_input(encoded, maps, kind < 0.6), belief.new_tensor(truth).float())


def _guesses(truth: np.ndarray, attention: Tensor, rng: np.random.Generator) -> np.ndarray:
    """True boxes, shaken; and in place of some, a box around whatever draws the most attention."""
    grid = round(attention.shape[1] ** 0.5)
    peaks = (
        (np.column_stack(np.divmod(attention.argmax(dim=1).cpu().numpy(), grid))[:, ::-1]) / grid
    )
    half = rng.uniform(0.05, 0.35, peaks.shape)
    wrong = (rng.random(len(truth)) < rng.uniform(0, 0.5)) | (area(truth) == 0)
    boxes = np.where(wrong[:, None], np.hstack([peaks - half, peaks + half]), truth)
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    return (boxes + sides * rng.uniform(-0.2, 0.2, boxes.shape)).clip(0, 1)
