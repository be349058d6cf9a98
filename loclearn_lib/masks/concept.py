"""What the object looks like: all that is learned from a set, and all that a saved model needs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from loclearn_lib.masks.survey import Survey
from loclearn_lib.runtime.stored import Part

# In units of the mean variance, for examples from one photo. With a small ridge the discriminant
# finds the examples themselves, and little else of their class.
_RIDGE = 40.0
_MOST_TOKENS = 16_000  # for the set's covariance
_MOST_EXEMPLARS = 128
_LEAST_UNSEEN = 0.3  # the evidence on a new object, as a share of that on the examples
_REJECTED_WEIGHT = 2.0  # against the set's covariance, once many boxes were rejected


class Example(NamedTuple):
    """An object, or something that was taken for one."""

    token: np.ndarray  # its mean
    box: np.ndarray  # relative
    weight: float
    photo: int  # tells the photos apart, so that a box cannot confirm itself


@dataclass
class Exemplars(Part, stored_as="masks.Exemplars"):
    """The weightiest of some examples: mean tokens, relative boxes, and photos."""

    tokens: np.ndarray
    boxes: np.ndarray
    photos: np.ndarray

    @classmethod
    def of(cls, examples: Sequence[Example], size: int) -> Self:
        kept = sorted(examples, key=lambda example: -example.weight)[:_MOST_EXEMPLARS]
        tokens = np.array([e.token for e in kept], np.float32).reshape(-1, size)
        boxes = np.reshape([e.box for e in kept], (-1, 4))
        return cls(tokens, boxes, np.array([e.photo for e in kept], np.int64))

    def outside(self, photos: Collection[int]) -> list[Example]:
        """Those that are of other photos."""
        rows = zip(self.tokens, self.boxes, self.photos.tolist(), strict=True)
        return [
            Example(token, box, 1.0, photo) for token, box, photo in rows if photo not in photos
        ]


class Scenery(NamedTuple):
    """A sample of a set's tokens, and their mean and covariance."""

    tokens: np.ndarray
    mean: np.ndarray
    covariance: np.ndarray

    @classmethod
    def of(cls, surveys: Sequence[Survey]) -> Self:
        rng, count = np.random.default_rng(0), _MOST_TOKENS // len(surveys)
        tokens = np.vstack([s.tokens[rng.permutation(len(s.tokens))[:count]] for s in surveys])
        centred = tokens - (mean := tokens.mean(axis=0))
        return cls(tokens, mean, centred.T @ centred / len(tokens))


@dataclass
class Concept(Part, stored_as="masks.Concept"):
    """One class, as learned from one set.

    `directions` and `offsets` turn a token into evidence, which is about 1 on the object: a linear
    discriminant against the set, the likeness to the object, and the likeness to the set as a whole.
    """

    directions: np.ndarray  # (D, 3)
    offsets: np.ndarray
    given: Exemplars  # by the user
    found: Exemplars
    rejected: Exemplars
    tiles: int
    rounds: int  # how often it has learned from its own boxes
    growth: np.ndarray  # how much wider and higher the user's boxes are than their segments
    # A weight for each feature and an intercept, added to logits: what the finished photos taught.
    adjustment: np.ndarray | None = None
    doubt: str = ""  # why the set may not have said what is meant

    @classmethod
    def of(
        cls,
        scenery: Scenery,
        given: Sequence[Example],
        found: Sequence[Example],
        rejected: Sequence[Example],
        **known: object,
    ) -> Self:
        """The user's examples weigh as much as all that were found."""
        size = len(scenery.mean)
        examples = [*given, *found]
        tokens, photos = (
            np.array([e.token for e in examples]),
            np.array([e.photo for e in examples]),
        )
        weights = np.hstack([_shares(some) for some in (given, found) if some])
        weights /= weights.sum()
        towards = weights @ tokens - scenery.mean
        ridge = _RIDGE / len(set(photos)) ** 0.5
        spread = scenery.covariance + (ridge * scenery.covariance.trace() / size + 1e-9) * np.eye(
            size
        )
        if rejected:  # as in least squares, this draws their evidence towards 0
            wrong = np.array([e.token for e in rejected]) - scenery.mean
            spread += _REJECTED_WEIGHT * wrong.T @ wrong / (len(wrong) + 3)
        target = scenery.mean + towards
        directions = np.column_stack([np.linalg.solve(spread, towards), target, scenery.mean])
        directions = directions.astype(np.float32)
        responses, high = scenery.tokens @ directions[:, 0], target @ directions
        if len(set(photos)) > 1:
            # An example answers its own part of the discriminant far more than a new object would.
            others = weights * (photos[:, None] != photos)
            means = others @ tokens / others.sum(axis=1, keepdims=True)
            centred, level = tokens - scenery.mean, scenery.mean @ directions[:, 0]
            solved = np.linalg.solve(spread, (means - scenery.mean).T).T
            unseen = level + weights @ (solved * centred).sum(axis=1)
            high[0] = max(unseen, level + _LEAST_UNSEEN * (high[0] - level))
        high[2] = np.quantile(scenery.tokens @ directions[:, 2], 0.9)
        # Where objects fill much of each photo, the set's mean is far from the background's.
        background = responses[responses <= (responses.mean() + high[0]) / 2]
        low = np.array([background.mean() if len(background) else 0, 0, 0])
        scale = 1 / (high - low).clip(1e-6)
        exemplars = (Exemplars.of(some, size) for some in (given, found, rejected))
        directions, offsets = (x.astype(np.float32) for x in (directions * scale, -low * scale))
        return cls(directions, offsets, *exemplars, **known)  # type: ignore[arg-type]

    def evidence(self, survey: Survey) -> np.ndarray:
        """(P, 4): the three kinds, and the backbone's attention."""
        maps = (survey.tokens @ self.directions + self.offsets).clip(-0.5, 1.5)
        return np.column_stack([maps, survey.attention])


def _shares(examples: Sequence[Example]) -> np.ndarray:
    return (weights := np.array([example.weight for example in examples])) / weights.sum()


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)
