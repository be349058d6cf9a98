"""How far the evidence reaches from each patch: the box of the connected region that it lies in."""

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from loclearn_lib.deep.relations import GRID

# (map of `evidence`, share of the photo's peak). A convolution learns to measure these only slowly.
REGIONS = ((8, 0.2), (8, 0.45), (9, 0.3))


def extents(evidence: Tensor) -> Tensor:
    """(N, 4, regions, P): for each side, the logarithm of the distance to it in units of 4 patches.

    A patch outside every region is a region of its own.
    """
    maps = evidence.float().cpu().numpy().reshape(len(evidence), -1, GRID, GRID)
    masks = np.stack([maps[:, k] > share for k, share in REGIONS], axis=1)
    flat = np.zeros((3, 3, 3, 3), bool)
    flat[1, 1] = ndimage.generate_binary_structure(2, 1)
    regions, _ = ndimage.label(masks, flat)
    spans = ndimage.find_objects(regions)
    boxes = np.array([(0, 0, 0, 0), *((x.start, y.start, x.stop, y.stop) for *_, y, x in spans)])
    y, x = np.mgrid[:GRID, :GRID] + 0.5
    away = np.where(masks[..., None], abs(boxes[regions] - np.stack([x, y, x, y], axis=-1)), 0.5)
    return torch.from_numpy(np.log(away / 4)).to(evidence).permute(0, 4, 1, 2, 3).flatten(3)
