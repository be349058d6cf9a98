"""The clues to whether a patch lies in an object's box.

Each patch is judged alone, so that the shapes of the meta-training classes cannot be learned.
"""

import torch
from torch import Tensor

from loclearn_lib.deep.backbone import Encoded
from loclearn_lib.deep.evidence import MAPS
from loclearn_lib.deep.neighbours import Neighbours

CLUES = 4 * MAPS + 6


def clues(encoded: Encoded, evidence: Tensor, from_boxes: bool) -> Tensor:
    """(N, P, C) from `evidence`: as it is, and spread over like patches; and the attention."""
    attention, evidence = encoded.attention.float(), evidence.float()
    relative = attention[:, :1] / attention[:, :1].amax(dim=2, keepdim=True)
    local = torch.cat([evidence[:, -MAPS:], (attention[:, :1] + 0.02).log() / 2, relative], dim=1)
    near = Neighbours(encoded.neighbours, encoded.closeness)
    maps = [local, near.spread(near.spread(local)), evidence[:, :-MAPS]]
    maps += [(attention[:, 1:] + 0.02).log() / 2, torch.full_like(relative, from_boxes)]
    return torch.cat(maps, dim=1).mT.half()
