"""Photos that show nothing. A set of them still has a best box each, which must not look likely."""

import cv2
import numpy as np

from loclearn_lib.data.photos import Photo
from loclearn_lib.runtime.cache import Arrays, cached

_SIDE, _SHADING = 128, 4.0  # in pixels. Grain averages out at this size, and a speck does not.
_LEAST_CONTRAST = 6  # of 255


def is_blank(photo: Photo) -> bool:
    """Whether it has nothing but one colour, smooth shading and fine grain."""
    return bool(_contrast(photo)["most"] < _LEAST_CONTRAST)


@cached
def _contrast(photo: Photo) -> Arrays:
    """Kept, since a review asks again each time that it learns."""
    small = cv2.resize(photo.pixels(4 * _SIDE), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    detail = small - cv2.GaussianBlur(small.astype(np.float32), (0, 0), _SHADING)
    margin = round(2 * _SHADING)  # where the blur bends a gradient
    return {"most": abs(detail[margin:-margin, margin:-margin]).max()}
