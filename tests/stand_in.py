"""A stand-in for the model of `label`, which needs no deep extra: for tests of what is kept."""

from dataclasses import dataclass, field, replace

import numpy as np
from PIL import Image

from loclearn_lib import Localizer
from loclearn_lib.localization.localizer import Located
from loclearn_lib.localization.result import Detections
from loclearn_lib.runtime.stored import Part

FOUND = (40, 30, 60, 44)


@dataclass
class Idea(Part):
    doubt: str = ""


@dataclass
class StandIn(Localizer):
    """Finds `FOUND` in each photo that is not black, and outlines a box by a triangle in it."""

    concepts: dict = field(default_factory=dict)

    def learn(self, photos, label, **examples):
        return self.but(concepts=self.concepts | {label: Idea()})

    def outline(self, found):
        def outlined(i):
            x0, y0, x1, y1 = i.box
            return replace(i, mask=i.mask or ((x0 + 1, y0 + 1, x1 - 1, y0 + 1, x1 - 1, y1 - 1),))

        entries = [replace(e, instances=tuple(map(outlined, e.instances))) for e in found]
        return replace(found, entries=entries)

    def batches(self, photos):
        return [list(photos)]

    def check(self):
        pass

    def release_gpu(self):
        pass

    def _locate(self, photos, negatives, pins, top):
        scores = (0.9 if photo.pixels().any() else 0.0 for photo in photos)
        found = [Detections(np.array([FOUND]), np.array([score])) for score in scores]
        return Located(found, classes=[list(self.concepts)[:1]] * len(photos))


def install(patch):
    for module in ("tool.labelling", "review.session"):
        patch.setattr(
            f"loclearn_lib.{module}.shipped_masks",
            lambda path=None: StandIn.load(path) if path else StandIn(),
        )


def paint(path, seed):
    path.parent.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    Image.fromarray(noise).resize((64, 48), Image.Resampling.BICUBIC).save(path)
