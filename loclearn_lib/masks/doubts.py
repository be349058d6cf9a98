"""Signs that a set did not say what is meant, so that the user should give a pin."""

from collections.abc import Sequence

import numpy as np

from loclearn_lib.boxes import area
from loclearn_lib.masks.concept import Concept, unit
from loclearn_lib.masks.learning import Scene

_LEAST_PHOTOS = 4
_SHARED = 0.25  # the likeness across photos under which boxes are not of one kind
_RIVAL = 0.85  # the likeness above which something else is one
_SEGMENTS = 10  # of each photo, that might be a rival


def doubt(concept: Concept, scenes: Sequence[Scene]) -> str:
    """A sentence, or nothing if the user gave examples or the photos agree."""
    if len(concept.given.tokens) or len(scenes) < _LEAST_PHOTOS:
        return ""
    if shared_likeness(concept) < _SHARED:
        return "These photos do not seem to share one kind of thing."
    if rival_likeness(concept, scenes) > _RIVAL:
        return "These photos seem to share two kinds of thing, and only one was boxed."
    return ""


def shared_likeness(concept: Concept) -> float:
    """The usual cosine between objects that were found in different photos."""
    tokens, photos = unit(concept.found.tokens), concept.found.photos
    cosines = (tokens @ tokens.T)[photos[:, None] != photos]
    return float(np.median(cosines)) if len(cosines) else 1.0


def rival_likeness(concept: Concept, scenes: Sequence[Scene]) -> float:
    """How well the most recurrent other object is matched in three quarters of the photos."""
    others = [_others(concept, scene) for scene in scenes if not scene.checked]
    if not len(every := np.vstack([np.empty((0, len(concept.directions))), *others])):
        return 0.0
    matches = [(every @ some.T).max(axis=1, initial=0) for some in others]
    return float(np.quantile(matches, 0.25, axis=0).max())


def _others(concept: Concept, scene: Scene) -> np.ndarray:
    """The tokens of clear segments with little evidence. Scenery runs off the photo, or is a speck."""
    survey = scene.survey
    evidence = survey.descriptors @ concept.directions[:, 0] + concept.offsets[0]
    within = (survey.boxes[:, :2] > 0.01).all(axis=1) & (survey.boxes[:, 2:] < 0.99).all(axis=1)
    clear = np.flatnonzero(within & (evidence < 0.5) & (survey.marks[:, 0] > 0.8))
    largest = clear[np.argsort(-area(survey.boxes[clear]), kind="stable")[:_SEGMENTS]]
    return unit(survey.descriptors[largest])
