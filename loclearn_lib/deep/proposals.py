"""From a box at every patch to a few candidates for the CRF."""

from collections.abc import Sequence

import torch
from torch import Tensor

from loclearn_lib.deep.network import BoxNetwork

CANDIDATES = 24
_POOL = 256  # the best patches
_AGREEING_IOU = 0.6


@torch.no_grad()
def propose(networks: Sequence[BoxNetwork], maps: Tensor) -> tuple[Tensor, Tensor]:
    """(N, W, 4) relative boxes and their (N, W) scores, best first.

    The networks' outputs are averaged. The best box is then merged with those that agree with it,
    and so on among the rest.
    """
    logits, boxes = (
        torch.stack(x).mean(dim=0) for x in zip(*(n(maps) for n in networks), strict=True)
    )
    scores, kept = logits.sigmoid().topk(_POOL)
    boxes, photos = boxes.take_along_dim(kept[..., None], dim=1).clamp(0, 1), range(len(maps))
    areas = (boxes[..., 2:] - boxes[..., :2]).prod(dim=-1)
    left, merged, heights = scores, [], []
    for _ in range(CANDIDATES):
        height, best = left.max(dim=1)
        leader = boxes[photos, best, None]
        sides = leader[..., 2:].minimum(boxes[..., 2:]) - leader[..., :2].maximum(boxes[..., :2])
        shared = sides.clamp(min=0).prod(dim=-1)
        agree = shared > _AGREEING_IOU * (areas + areas[photos, best, None] - shared)
        votes = agree * (left**2 + 1e-12)
        merged.append((votes[:, None] @ boxes)[:, 0] / votes.sum(dim=1, keepdim=True))
        heights.append(height)
        left = left * ~agree
    return torch.stack(merged, dim=1), torch.stack(heights, dim=1)
