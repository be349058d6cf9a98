"""A set's tokens as a whole, and the patches that a box covers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from loclearn_lib.integral import integral_image
from loclearn_lib.masks.survey import Survey
from loclearn_lib.runtime.stored import Part

_MOST_TOKENS = 16_000  # for the set's covariance
_AXES, _NEAR_SHARE = 64, 0.3
OUTWARDS = np.array([-1, -1, 1, 1])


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
class Axes(Part, stored_as="masks.Axes"):
    """The few directions, half whitened, in which a set's tokens differ most."""

    mean: np.ndarray
    directions: np.ndarray

    @classmethod
    def of(cls, scenery: Scenery, examples: Sequence[tuple[Survey, np.ndarray]]) -> Self:
        """Small objects are a small share of the scenery, so what lies around `examples` counts more."""
        spread = scenery.covariance.copy()
        for survey, boxes in examples:
            near = box_coverage(widened(boxes, 0.25, 1 / survey.grid), survey.grid).any(axis=0)
            tokens = survey.tokens[near] - scenery.mean
            spread += _NEAR_SHARE / len(examples) * tokens.T @ tokens / len(tokens)
        variances, axes = (x[..., -_AXES:] for x in np.linalg.eigh(spread))
        return cls(scenery.mean, axes * variances.clip(1e-9) ** -0.25)

    def sums(self, survey: Survey) -> np.ndarray:
        """The integral image of a photo's tokens on these axes, each of unit length."""
        tokens = unit(survey.tokens @ self.directions - self.mean @ self.directions)
        return integral_image(tokens.reshape(survey.grid, survey.grid, -1))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9)


def box_coverage(boxes: np.ndarray, grid: int) -> np.ndarray:
    """(K, P): the share of each patch that lies in (K, 4) relative boxes."""
    lines, corners = np.arange(grid), grid * boxes[..., None]
    spans = (np.minimum(corners[:, 2:], lines + 1) - np.maximum(corners[:, :2], lines)).clip(0)
    rows, columns = spans[:, 1, :, None].astype("f"), spans[:, 0, None].astype("f")
    return (rows * columns).reshape(len(boxes), grid**2)


def widened(boxes: np.ndarray, share: float, least: float = -np.inf) -> np.ndarray:
    """Relative boxes with a margin: a share of their width and height, and `least` at least."""
    margins = np.maximum(share * (boxes[..., 2:] - boxes[..., :2]), least)
    return (boxes + OUTWARDS * np.tile(margins, 2)).clip(0, 1)


def sides_at_edge(boxes: np.ndarray) -> np.ndarray:
    """How many sides of each relative box lie on the photo's edge."""
    return (abs(boxes - [0, 0, 1, 1]) < 0.015).sum(axis=1)


def shapes(boxes: np.ndarray) -> np.ndarray:
    """(K, 2): the logarithms of each box's mean side, and of the root of its aspect."""
    return np.log(boxes[:, 2:] - boxes[:, :2]) @ np.array([[0.5, 0.5], [0.5, -0.5]])
