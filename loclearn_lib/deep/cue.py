"""Tokens as a cue of the CRF."""

from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from loclearn_lib.boxes import to_relative
from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo
from loclearn_lib.deep.backbone import Backbone
from loclearn_lib.deep.evidence import box_belief
from loclearn_lib.deep.patches import grid_of


def pooled(tokens: Tensor, boxes: Tensor) -> Tensor:
    """(N, W, D) of unit length: (N, P, D) tokens averaged in (N, W, 4) boxes, the centre first."""
    return normalize(box_belief(boxes, grid_of(tokens.shape[1])) @ tokens.float(), dim=-1)


@dataclass
class Dino(Cue, stored_as="deep.Dino"):
    """A window's mean token, for `LocLearn` on any candidates. Whiten it with `Normalised`."""

    name = "dino"
    backbone: Backbone = field(default_factory=Backbone)

    def describe(self, photo: Photo, windows: np.ndarray) -> np.ndarray:
        boxes = torch.tensor(to_relative(windows, photo.size), dtype=torch.float)
        return pooled(self.backbone.encode(photo).tokens, boxes[None])[0].numpy()
