"""How a patch relates to those around it. This says where things end, and not what they are."""

import torch
from torch import Tensor
from torch.nn.functional import normalize

GRID = 28  # patches along each side of a photo
_STEPS = (1, 2, 4)
_TEMPERATURE = 0.12
_SIDES = ((-1, 0), (0, -1), (1, 0), (0, 1))  # left, top, right, bottom, as in a box


def centres(device: torch.device) -> Tensor:
    """(P, 2): each patch's (x, y), as shares of the photo, row by row."""
    steps = (torch.arange(GRID, device=device) + 0.5) / GRID
    return torch.cartesian_prod(steps, steps).flip(1)


def relations(features: Tensor) -> Tensor:
    """From (N, P, D) to (N, 4, 4, P), with for each of the four sides:

    the likeness to the patches 1, 2 and 4 steps that way, and how far that way the like ones reach.
    """
    unit = normalize(features - features.mean(dim=1, keepdim=True), dim=-1)
    likeness = unit @ unit.mT
    lines = torch.arange(GRID, device=unit.device)
    patches = torch.arange(GRID**2, device=unit.device)
    x, y = patches % GRID, patches // GRID
    like = (likeness / _TEMPERATURE).softmax(dim=-1).unflatten(-1, (GRID, GRID))
    by_column, by_row = like.sum(dim=-2), like.sum(dim=-1)
    sides = []
    for dx, dy in _SIDES:
        others = [
            (y + step * dy).clamp(0, GRID - 1) * GRID + (x + step * dx).clamp(0, GRID - 1)
            for step in _STEPS
        ]
        shares, own = (by_column, x) if dx else (by_row, y)
        reach = (shares * ((lines - own[:, None]) * (dx + dy)).clamp(min=0)).sum(dim=-1)
        sides.append(
            torch.stack([*(likeness[:, patches, o] for o in others), reach.log1p()], dim=1)
        )
    return torch.stack(sides, dim=1)
