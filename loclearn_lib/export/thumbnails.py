"""Small copies of photos. Making one also proves that the whole photo can be decoded."""

import io

import numpy as np
from PIL import Image

from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached

_SIDE = 320


def thumbnail(photo: Photo) -> bytes:
    """An upright JPEG."""
    return _thumbnail(photo)["jpeg"].tobytes()


@cached
def _thumbnail(photo: Photo) -> Arrays:
    shape = [
        max(1, round(side * _SIDE / max(photo.size))) for side in photo.size
    ]  # of thin ones too
    Image.fromarray(photo.pixels(_SIDE)).resize((shape[0], shape[1])).save(
        jpeg := io.BytesIO(), "jpeg", quality=80
    )
    return {"jpeg": np.frombuffer(jpeg.getvalue(), np.uint8)}
