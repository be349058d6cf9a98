"""The thesis's cues, normalised as we chose on the meta-training sets: it does not say how."""

from loclearn_lib.cues.colour import ColourHistogram
from loclearn_lib.cues.cue import Cue, Shape
from loclearn_lib.cues.gist import Gist
from loclearn_lib.cues.hog import Hog
from loclearn_lib.cues.normalised import Normalised
from loclearn_lib.cues.words import SurfWords


def gist_cues(exact_gist: bool = False, gist_axes: int | None = None) -> list[Cue]:
    """Shape, and GIST of unit length: setups a, b, c and e."""
    return [Shape(), Normalised(Gist(exact_gist), power=1, components=gist_axes)]


def all_cues(
    exact_gist: bool = False, surf_words: int = 2000, gist_axes: int | None = None
) -> list[Cue]:
    """Those two with HOG, colour and SURF: setups d and f."""
    return [
        *gist_cues(exact_gist, gist_axes),
        Normalised(Hog(), components=64, whiten=True),
        Normalised(ColourHistogram(), components=128),
        Normalised(SurfWords(surf_words), components=128, whiten=True),
    ]
