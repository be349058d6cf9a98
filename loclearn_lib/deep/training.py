"""Trains a `BoxNetwork`: patches near an object's centre learn its box, and all learn their score."""

import sys

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import trange

from loclearn_lib.deep.episodes import Examples
from loclearn_lib.deep.network import OF_A_SIDE, BoxNetwork
from loclearn_lib.deep.relations import GRID, centres

_BATCH = 16
_RATE = 8e-3
_PATCHES = 50  # that answer for a usual object
_CORE = 0.6  # of an object's width and height: the patches that answer for it


def train(examples: Examples, steps: int, seed: int) -> BoxNetwork:
    torch.manual_seed(seed)
    device = examples.maps.device
    network = BoxNetwork().to(device, memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _RATE, steps + 1, pct_start=0.15)
    for step in trange(steps, desc="training", file=sys.stderr, delay=2, mininterval=2):
        batch = torch.randint(len(examples.maps), (_BATCH,), device=device)
        maps, truth = turned(examples.maps.index_select(0, batch), examples.boxes[batch], step % 8)
        optimiser.zero_grad()
        logits, boxes = network(maps)
        loss(logits, boxes, truth).backward()
        optimiser.step()
        schedule.step()
    return network.eval()


def turned(maps: Tensor, boxes: Tensor, symmetry: int) -> tuple[Tensor, Tensor]:
    """One of the square's eight symmetries, so that no class's usual shape or place is learned."""
    sides = [0, 1, 2, 3]
    for axis in (0, 1):
        if symmetry >> axis & 1:
            maps, boxes = maps.flip(3 - axis), boxes.clone()
            boxes[..., axis::2] = 1 - boxes[..., axis::2].flip(-1)
            sides[axis::2] = sides[axis::2][::-1]
    if symmetry & 4:
        maps, boxes = maps.mT, boxes.unflatten(-1, (2, 2)).flip(-1).flatten(-2)
        sides = [sides[k] for k in (1, 0, 3, 2)]
    *by_side, rest = maps.split([OF_A_SIDE] * 4 + [maps.shape[1] - 4 * OF_A_SIDE], dim=1)
    return torch.cat([*(by_side[k] for k in sides), rest], dim=1), boxes


def loss(logits: Tensor, boxes: Tensor, truth: Tensor) -> Tensor:
    """Generalised IoU for the boxes, and a focal loss towards a ramp of their IoU for the scores.

    For the boxes each photo counts the same, and in it each object as the root of its size. For the
    scores all patches count nearly alike, or small boxes would get higher scores than they earn.
    """
    sides = (truth[..., 2:] - truth[..., :2])[:, None]
    away = (centres(truth.device)[:, None] - (truth[..., 2:] + truth[..., :2])[:, None] / 2).abs()
    claims = (away < (_CORE * sides / 2).clamp(min=0.75 / GRID)).all(dim=-1) & (sides[..., 0] > 0)
    size, nearest = torch.where(claims, sides.prod(dim=-1), 2).min(dim=-1)
    inside, target = size < 2, truth.gather(1, nearest[..., None].expand(-1, -1, 4))
    weights = inside / (size + 0.005).sqrt()
    weights = weights / weights.sum(dim=1, keepdim=True).clamp(min=1e-6)

    def extent(low: Tensor, high: Tensor) -> Tensor:
        return (high - low).clamp(min=0).prod(dim=-1)

    (p0, p1), (t0, t1) = boxes.split(2, dim=-1), target.split(2, dim=-1)
    shared, hull = extent(p0.maximum(t0), p1.minimum(t1)), extent(p0.minimum(t0), p1.maximum(t1))
    union = extent(p0, p1) + extent(t0, t1) - shared
    quality = inside * ((shared / union).detach() - 0.25).clamp(0, 0.6) / 0.6
    surprise = binary_cross_entropy_with_logits(logits, quality, reduction="none")
    emphasis = torch.where(inside, (_PATCHES * weights).clamp(min=1).sqrt(), 1) / _PATCHES
    focal = surprise * (logits.sigmoid() - quality) ** 2 * emphasis
    return (2 * (weights * (2 - shared / union - union / hull)).sum() + 2 * focal.sum()) / len(
        logits
    )
