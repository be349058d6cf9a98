"""A photo's candidates: its segments, `dino`'s boxes, regions of evidence, and unions of segments."""

from typing import NamedTuple

import cv2
import numpy as np
from scipy.ndimage import find_objects, label
from scipy.sparse import csr_array, vstack
from skimage.segmentation import watershed

from loclearn_lib.boxes import area, intersection, iou
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.survey import Survey

KINDS = ("segment", "dino", "region", "peak", "union")
_LEVELS = (0.3, 0.55)  # of the evidence
_ZOOM = 2
_MOST_REGIONS = 40  # at each level
_LEAST_EVIDENCE = 0.12  # of a segment


class CandidateMasks(NamedTuple):
    """K candidates, with the fields of `Survey`'s segments."""

    boxes: np.ndarray
    coverage: csr_array
    marks: np.ndarray
    descriptors: np.ndarray
    kinds: np.ndarray  # places in `KINDS`


def candidates(survey: Survey, evidence: np.ndarray, rough: Detections) -> CandidateMasks:
    """From (P,) evidence, and `dino`'s relative boxes."""
    means = survey.coverage @ evidence / survey.coverage.sum(axis=1).clip(1e-6)
    parts = [(rough.boxes, csr_array(box_coverage(rough.boxes, survey.grid)))]
    maps = cv2.resize(evidence.reshape(survey.grid, -1), None, fx=_ZOOM, fy=_ZOOM)
    levels = [_regions(label(maps > level)[0], maps) for level in _LEVELS]
    parts += [(np.vstack([b for b, _ in levels]), vstack([c for _, c in levels], "csr"))]
    parts += [_regions(_peaks(maps), maps)]
    parts += [_unions(survey, means, np.vstack([rough.boxes[:3], parts[1][0]]))]
    boxes, coverage = np.vstack([b for b, _ in parts]), vstack([c for _, c in parts], "csr")
    kinds = np.repeat(np.arange(1, len(KINDS)), [len(b) for b, _ in parts])

    # A whole may have little evidence beside its distinctive part.
    holding = intersection(survey.boxes, rough.boxes[0]) > 0.8 * area(rough.boxes[0])
    kept = np.flatnonzero((means > _LEAST_EVIDENCE) | holding)
    descriptors = coverage @ survey.tokens / coverage.sum(axis=1)[:, None].clip(1e-6)
    return CandidateMasks(
        np.vstack([survey.boxes[kept], boxes]),
        vstack([survey.coverage[kept], coverage], "csr"),
        np.vstack([survey.marks[kept], np.zeros((len(boxes), 3))]),
        np.vstack([survey.descriptors[kept], descriptors]),
        np.append(np.zeros(len(kept), int), kinds),
    )


def box_coverage(boxes: np.ndarray, grid: int) -> np.ndarray:
    """(K, P): the share of each patch that lies in (K, 4) relative boxes."""
    lines, corners = np.arange(grid), grid * boxes[..., None]
    spans = (np.minimum(corners[:, 2:], lines + 1) - np.maximum(corners[:, :2], lines)).clip(0)
    return (spans[:, 1, :, None] * spans[:, 0, None]).reshape(len(boxes), grid**2).astype("f")


def _peaks(maps: np.ndarray) -> np.ndarray:
    """A label for each hill of the evidence, down to half its height. It parts touching objects."""
    basins = watershed(-maps, mask=maps > 0.2)
    heights = np.zeros(basins.max() + 1, np.float32)
    np.maximum.at(heights, basins, maps)
    return basins * ((maps > heights[basins] / 2) & (heights[basins] > 0.4))


def _regions(labels: np.ndarray, maps: np.ndarray) -> tuple[np.ndarray, csr_array]:
    """The boxes and the coverage of the labelled regions that hold the most evidence."""
    mass, side = np.bincount(labels.ravel(), maps.ravel())[1:], len(labels)
    best = [k for k in np.argsort(-mass, kind="stable")[:_MOST_REGIONS] if mass[k] > 0]
    places = find_objects(labels)
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in map(places.__getitem__, best)]
    ys, xs = labels.nonzero()
    patches = ys // _ZOOM * (side // _ZOOM) + xs // _ZOOM
    shares = np.full(len(ys), _ZOOM**-2, np.float32), (labels[ys, xs] - 1, patches)
    coverage = csr_array(shares, (len(mass), (side // _ZOOM) ** 2))
    return np.reshape(boxes, (-1, 4)) / side, coverage[np.array(best, int)]


def _unions(survey: Survey, means: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, csr_array]:
    """For objects of several segments: all that have evidence and lie in a frame, if they are new."""
    margins = 0.12 * np.tile(frames[:, 2:] - frames[:, :2], 2) * [-1, -1, 1, 1]
    inside = intersection((frames + margins)[:, None], survey.boxes) > 0.95 * area(survey.boxes)
    members = inside & (means > 0.35) & (survey.marks[:, 0] > 0.4)
    members = np.unique(members[members.sum(axis=1) > 1], axis=0)
    outwards = np.where(members[..., None], survey.boxes * [-1, -1, 1, 1], -1)
    boxes = outwards.max(axis=1) * [-1, -1, 1, 1]
    new = iou(boxes[:, None], survey.boxes).max(axis=1) < 0.9
    return boxes[new], (csr_array(members[new].astype("f")) @ survey.coverage).minimum(1)
