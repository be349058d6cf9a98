"""Many photos through the backbone: on the GPU if there is one, and else on the workers."""

import sys
from collections.abc import Sequence
from functools import partial

import numpy as np
import psutil
import torch
from tqdm import tqdm

from loclearn_lib.data.photos import Photo
from loclearn_lib.deep.backbone import Backbone, Encoded, one_thread
from loclearn_lib.deep.pretrained import DEVICE
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map

_WAVE = 500  # photos whose tokens are held twice for a moment


def encode_photos(backbone: Backbone, photos: Sequence[Photo | np.ndarray]) -> Encoded:
    """All photos' tokens, on the device. Too many for its memory are refused after the first."""
    first = _encode(backbone, photos[0])
    needed = len(photos) * sum(x.nbytes for x in first)
    on_gpu = DEVICE.type == "cuda"
    free = torch.cuda.mem_get_info()[0] if on_gpu else psutil.virtual_memory().available
    if 1.3 * needed > free:
        raise InputError(
            f"{len(photos):,} photos need about {1.3 * needed / 1e9:.1f} GB, and {free / 1e9:.1f} GB"
            " are free: run them in parts"
        )
    encoded = Encoded(
        *(
            torch.empty(len(photos), *x.shape[1:], dtype=torch.tensor(x).dtype, device=DEVICE)
            for x in first
        )
    )
    encode = partial(_encode, backbone)
    for start in range(0, len(photos), _WAVE):
        wave = photos[start : start + _WAVE]
        label = f"DINOv2, photos {start + 1:,} to {start + len(wave):,} of {len(photos):,}"
        here = map(encode, tqdm(wave, label, file=sys.stderr, delay=2)) if on_gpu else None
        for n, parts in enumerate(here or parallel_map(encode, wave, label), start):
            for whole, part in zip(encoded, parts, strict=True):
                whole[n] = torch.from_numpy(part[0])
    return encoded


def _encode(backbone: Backbone, photo: Photo | np.ndarray) -> list[np.ndarray]:
    with one_thread():
        return [part.numpy() for part in backbone.encode(photo)]
