"""From a photo and its windows to descriptors."""

from loclearn_lib.cues.classical import all_cues, gist_cues
from loclearn_lib.cues.colour import ColourHistogram
from loclearn_lib.cues.cue import Cue, Remembered, Shape
from loclearn_lib.cues.gist import Gist
from loclearn_lib.cues.hog import Hog
from loclearn_lib.cues.learned_shape import LearnedShape
from loclearn_lib.cues.normalised import Normalised
from loclearn_lib.cues.scaled import Scaled
from loclearn_lib.cues.words import SurfWords

__all__ = [
    "ColourHistogram",
    "Cue",
    "Gist",
    "Hog",
    "LearnedShape",
    "Normalised",
    "Remembered",
    "Scaled",
    "Shape",
    "SurfWords",
    "all_cues",
    "gist_cues",
]
