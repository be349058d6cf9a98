"""Pasted training photos: crowds of one class, and made-up objects of unlike parts.

Without the first a ranker takes one of many for a part, and without the second a wheel for a whole.
"""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from loclearn_lib.boxes import area, intersection
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.data.photos import Photo
from loclearn_lib.data.sets import PhotoSet

COLLAGE = "collage"  # the viewpoint of such a set
_SIDE, _PART = 640, 256
_LIMB_PLACES = ([(0.1, 0.85), (0.9, 0.85)], [(0.5, 1.05)], [(0.5, -0.05)])  # as shares of the body
_MOST_OBJECTS, _TRIES = 40, 200
_MOST_HIDDEN = 0.3  # of a box


def cut_outs(outlined: Dataset) -> list[Image.Image]:
    """Each photo's largest object, clear outside its mask."""
    found = []
    for entry in outlined:
        largest = entry.objects[area(entry.boxes()).argmax()]
        pixels = entry.photo.pixels(max(entry.photo.size))
        pieces = [np.reshape(piece, (-1, 2)).round().astype(np.int32) for piece in largest.mask]
        alpha = cv2.fillPoly(np.zeros(pixels.shape[:2], np.uint8), pieces, (255,))
        image = Image.fromarray(np.dstack([pixels, alpha]))
        found.append(image.crop(image.getbbox()))
    return found


def compounds(
    bodies: Sequence[Image.Image],
    limbs: Sequence[Image.Image],
    layout: int,
    rng: np.random.Generator,
) -> list[Image.Image]:
    """Objects of one new class: a body, with one or two limbs of another class in the same places."""
    places = _LIMB_PLACES[layout % len(_LIMB_PLACES)]
    made = []
    for body in bodies:
        canvas, limb = (
            Image.new("RGBA", (3 * _PART, 3 * _PART)),
            limbs[int(rng.integers(len(limbs)))],
        )
        canvas.alpha_composite(body.resize((_PART, _PART)), (_PART, _PART))
        side = round(_PART * rng.uniform(0.7, 1.1) / len(places) ** 0.5)
        for place in places:
            x, y = (round(_PART * (1 + share) - side / 2) for share in place)
            canvas.alpha_composite(limb.resize((side, side)), (x, y))
        made.append(canvas.crop(canvas.getbbox()))
    return made


def collage_set(
    label: str,
    objects: Sequence[Image.Image],
    scenery: Sequence[Photo],
    size: float,
    folder: Path,
    rng: np.random.Generator,
) -> PhotoSet:
    """A collage on each photo of `scenery`, written to `folder`. `size` is a share of its side."""
    photos, truth = [], []
    for number, photo in enumerate(scenery):
        canvas = Image.fromarray(photo.pixels()).resize((_SIDE, _SIDE))
        count = np.clip(rng.uniform(0.1, 0.8) / size**2, 1 + (size < 0.4), _MOST_OBJECTS)
        truth.append(_paste(canvas, objects, size * rng.lognormal(0, 0.2), int(count), rng))
        canvas.save(path := folder / f"{rng.integers(2**62)}-{number}.jpg", quality=90)
        photos.append(Photo(path))
    return PhotoSet(label, COLLAGE, tuple(photos), tuple(truth))


def _paste(
    canvas: Image.Image,
    objects: Sequence[Image.Image],
    size: float,
    count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    boxes = np.empty((0, 4), int)
    for _ in range(_TRIES):
        image = objects[int(rng.integers(len(objects)))]
        scale = size * _SIDE * rng.lognormal(0, 0.25) / np.sqrt(np.prod(image.size))
        width, height = np.rint(scale * np.array(image.size)).astype(int).clip(4, _SIDE).tolist()
        x, y = rng.integers([_SIDE - width + 1, _SIDE - height + 1]).tolist()
        box = np.array([x, y, x + width, y + height])
        if (intersection(boxes, box) <= _MOST_HIDDEN * area(boxes)).all():
            canvas.paste(small := image.resize((width, height)), (x, y), small)
            if len(boxes := np.vstack([boxes, box])) == count:
                break
    return boxes
