"""The grid of patches that a photo is cut into."""

import torch
from torch import Tensor

GRID = 28  # patches along each side of a photo


def centres(device: torch.device) -> Tensor:
    """(P, 2): each patch's (x, y), as shares of the photo, row by row."""
    steps = (torch.arange(GRID, device=device) + 0.5) / GRID
    return torch.cartesian_prod(steps, steps).flip(1)


def spans(boxes: Tensor) -> Tensor:
    """(..., 2, `GRID`): the share of each column, and of each row, in (..., 4) relative boxes."""
    lines = torch.arange(GRID, device=boxes.device)
    start, end = GRID * boxes[..., :2, None], GRID * boxes[..., 2:, None]
    return (end.minimum(lines + 1) - start.maximum(lines)).clamp(min=0)


def coverage(boxes: Tensor) -> Tensor:
    """(..., P): the share of each patch that lies in (..., 4) relative boxes."""
    columns, rows = spans(boxes).unbind(-2)
    return (rows[..., None] * columns[..., None, :]).flatten(-2)


def overlaps(boxes: Tensor, others: Tensor) -> Tensor:
    """(N, W, K): the IoU of (N, W, 4) boxes with (N, K, 4) others."""
    a, b = boxes[:, :, None], others[:, None]
    sides = a[..., 2:].minimum(b[..., 2:]) - a[..., :2].maximum(b[..., :2])
    shared = sides.clamp(min=0).prod(dim=-1)
    areas = [(x[..., 2:] - x[..., :2]).prod(dim=-1) for x in (a, b)]
    return shared / (areas[0] + areas[1] - shared)
