"""Each patch's most similar patches in its own photo. A map averaged over them follows outlines."""

from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, normalize

_COUNT = 16
_TEMPERATURE = 0.12


class Neighbours(NamedTuple):
    """(N, P, K) patches, and their weights."""

    patches: Tensor
    weights: Tensor

    @classmethod
    def of(cls, tokens: Tensor) -> Self:
        """From (N, P, D) tokens."""
        unit = normalize(tokens - tokens.mean(dim=1, keepdim=True), dim=-1)
        likeness, patches = (unit @ unit.mT).topk(_COUNT + 1)
        weights = (likeness[..., 1:] / _TEMPERATURE).softmax(dim=-1)
        return cls(patches[..., 1:].short(), weights.half())

    def spread(self, maps: Tensor) -> Tensor:
        """(N, C, P) maps, with each patch's value replaced by its neighbours' mean."""
        count, channels, size = maps.shape
        rows = self.patches + size * torch.arange(count, device=maps.device)[:, None, None]
        means = embedding_bag(
            rows.flatten(0, 1),
            maps.mT.reshape(-1, channels),
            mode="sum",
            per_sample_weights=self.weights.flatten(0, 1).float(),
        )
        return means.unflatten(0, (count, size)).mT
