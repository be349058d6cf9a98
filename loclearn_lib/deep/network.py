"""A small U-Net in which every patch proposes a box and scores it.

It sees evidence, attention and relations, and never a token, so that it learns how the extent of
an object shows in those maps. It still takes the repeated parts of a vehicle for several objects.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate

from loclearn_lib.deep.backbone import Encoded
from loclearn_lib.deep.extents import REGIONS, extents
from loclearn_lib.deep.relations import GRID, centres

OF_A_SIDE = 12 + len(REGIONS)  # relations, then extents
CHANNELS = 4 * OF_A_SIDE + 12 + 4


def network_input(encoded: Encoded, evidence: Tensor, from_boxes: bool) -> Tensor:
    """(N, `CHANNELS`, `GRID`, `GRID`), with the channels of the four sides first."""
    attention = encoded.attention
    maps = [
        torch.cat([encoded.relations, extents(evidence)], dim=2).flatten(1, 2),
        evidence,
        (attention + 0.02).log() / 2,
        attention[:, :1] / attention[:, :1].amax(dim=2, keepdim=True),
        torch.full_like(attention[:, :1], from_boxes),
    ]
    return torch.cat(maps, dim=1).unflatten(2, (GRID, GRID))


def _layer(before: int, after: int, size: int = 3, stride: int = 1) -> nn.Module:
    convolution = nn.Conv2d(before, after, size, stride, size // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(after), nn.ReLU())


class BoxNetwork(nn.Module):
    """From `network_input` to (N, P) logits and (N, P, 4) relative boxes."""

    def __init__(self) -> None:
        super().__init__()
        width = 32
        self.stem = _layer(CHANNELS + 2, width, 1)
        self.down = nn.ModuleList(
            nn.Sequential(_layer(width, width, stride=2), _layer(width, width)) for _ in range(3)
        )
        self.up = nn.ModuleList(_layer(width, width) for _ in range(3))
        self.head = nn.Sequential(
            _layer(width, width), nn.Conv2d(width, 1 + 4 * (2 + len(REGIONS)), 1)
        )

    def forward(self, maps: Tensor) -> tuple[Tensor, Tensor]:
        places = centres(maps.device)
        where = (2 * places.T - 1).unflatten(1, (GRID, GRID)).expand(len(maps), -1, -1, -1)
        maps = torch.cat([maps, where.to(maps)], dim=1).to(
            torch.float, memory_format=torch.channels_last
        )
        levels = [self.stem(maps)]
        for down in self.down:
            levels.append(down(levels[-1]))
        features = levels.pop()
        for up in self.up:
            finer = levels.pop()
            features = up(finer + interpolate(features, finer.shape[2:]))
        output = self.head(features).float().flatten(2).mT
        # Each side's distance is a mix of the regions' extents and a fixed one, and then corrected.
        sides = output[..., 1:].unflatten(-1, (4, -1))
        known = maps[:, : 4 * OF_A_SIDE].flatten(2).mT.unflatten(-1, (4, -1))[..., -len(REGIONS) :]
        mixed = (sides[..., 1:].softmax(dim=-1)[..., 1:] * known).sum(dim=-1)
        reach = (mixed + sides[..., 0]).clamp(-4, 3).exp() * (4 / GRID)
        boxes = torch.cat([places - reach[..., :2], places + reach[..., 2:]], dim=-1)
        return output[..., 0] - 3, boxes  # few patches are right, so training starts there
