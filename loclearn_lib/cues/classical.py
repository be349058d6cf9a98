"""The thesis's cues, normalised as we chose on the meta-training sets: it does not say how."""

from loclearn_lib.cues.colour import ColourHistogram
from loclearn_lib.cues.cue import Cue
from loclearn_lib.cues.gist import Gist
from loclearn_lib.cues.hog import Hog
from loclearn_lib.cues.normalised import Normalised
from loclearn_lib.cues.shape import Shape
from loclearn_lib.cues.words import SurfWords


def gist_cues(exact_gist: bool = False, gist_axes: int | None = None) -> list[Cue]:
    """Shape, and GIST of unit length: setups a, b, c and e.

    Parameters
    ----------
    exact_gist : whether to filter every crop.
    gist_axes : how many principal axes of GIST to keep; by default it stays whole.

    Returns
    -------
    New, unfitted cues.

    Examples
    --------
    >>> [cue.name for cue in gist_cues()]
    ['shape', 'gist']
    """
    return [Shape(), Normalised(Gist(exact_gist), power=1, components=gist_axes)]


def all_cues(
    exact_gist: bool = False, surf_words: int = 2000, gist_axes: int | None = None
) -> list[Cue]:
    """Those two with HOG, colour and SURF: setups d and f.

    Parameters
    ----------
    exact_gist, gist_axes : as `gist_cues` takes them.
    surf_words : the size of the vocabulary.

    Returns
    -------
    New, unfitted cues.

    Examples
    --------
    >>> [cue.name for cue in all_cues()]
    ['shape', 'gist', 'hog', 'colour', 'surf']
    """
    return [
        *gist_cues(exact_gist, gist_axes),
        Normalised(Hog(), components=64, whiten=True),
        Normalised(ColourHistogram(), components=128),
        Normalised(SurfWords(surf_words), components=128, whiten=True),
    ]
