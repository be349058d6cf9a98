"""A photo's pool of windows, and the three published measures of each.

Windows lie on an 80 × 80 grid over the photo. The pool of 100,000 is drawn in proportion to the
mean of the 15 saliency maps, by resampling uniform windows. For 100 candidates or fewer, a pool of
10,000 is enough.
"""

import numpy as np

from loclearn_lib.data.photos import Photo
from loclearn_lib.objectness.contrast import colour_contrast, colour_labels
from loclearn_lib.objectness.grid import label_counts, uniform_windows
from loclearn_lib.objectness.saliency import saliency, saliency_maps
from loclearn_lib.objectness.sampling import sample_multinomial
from loclearn_lib.objectness.straddling import straddling, superpixels
from loclearn_lib.runtime.cache import Arrays, cached

_UNIFORM_DRAWS_PER_WINDOW = 3


@cached
def objectness_maps(photo: Photo) -> Arrays:
    """All that the published measures need of a photo."""
    pixels = photo.pixels()
    return {
        "saliency": saliency_maps(pixels).astype(np.float16),
        "colours": colour_labels(pixels),
        "superpixels": superpixels(pixels),
    }


def salient_pool(maps: Arrays, count: int, rng: np.random.Generator) -> np.ndarray:
    """Grid windows drawn in proportion to saliency, by resampling uniform ones."""
    uniform = uniform_windows(_UNIFORM_DRAWS_PER_WINDOW * count, rng)
    return uniform[sample_multinomial(saliency(maps["saliency"], uniform), count, rng)]


def measures(maps: Arrays, windows: np.ndarray) -> np.ndarray:
    """(W, 3): saliency, colour contrast and straddling of grid windows."""
    return np.column_stack(
        [
            saliency(maps["saliency"], windows),
            colour_contrast(label_counts(maps["colours"]), windows),
            straddling(label_counts(maps["superpixels"]), windows),
        ]
    )
