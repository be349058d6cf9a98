"""What the ranker knows of a candidate. None of it is a token, so it cannot learn a class."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import map_coordinates
from scipy.special import expit

from loclearn_lib.boxes import area, intersection, iou
from loclearn_lib.localization.result import Detections
from loclearn_lib.masks.candidates import KINDS, CandidateMasks
from loclearn_lib.masks.concept import Concept, Exemplars, unit

_OUTWARDS = np.array([-1, -1, 1, 1])


def features(
    found: CandidateMasks, evidence: np.ndarray, rough: Detections, concept: Concept, photo: int
) -> np.ndarray:
    """(K, F), from `Concept.evidence` and `dino`'s relative boxes."""
    columns = [
        *_evidence(found, evidence),
        *_segmentation(found),
        *_likeness(found, concept, photo),
        *_agreement(found, evidence[:, 0], rough),
    ]
    return np.column_stack(columns).astype(np.float32)


def _evidence(found: CandidateMasks, evidence: np.ndarray) -> Iterator[np.ndarray]:
    """In the mask, in its box, in a ring around that, and along each side within and without."""
    grid, boxes = round(len(evidence) ** 0.5), found.boxes
    maps = np.column_stack([evidence, (2 * evidence[:, 0] - 0.4).clip(0, 1)])  # the last is a mass
    sides = np.tile(boxes[:, 2:] - boxes[:, :2], 2)
    wider = (boxes + _OUTWARDS * np.maximum(0.25 * sides, 1 / grid)).clip(0, 1)
    depth, strips = np.maximum(0.15 * sides, 0.5 / grid), np.tile(boxes, (8, 1, 1))
    for side in range(4):
        step = _OUTWARDS[side] * depth[:, side]
        strips[side, :, side - 2] = boxes[:, side] - step
        strips[side + 4, :, side - 2] = boxes[:, side]
        strips[side + 4, :, side] += step
    frames = np.concatenate([[boxes, wider], strips.clip(0, 1)])
    sums, sizes = _sums(maps, frames, grid), grid**2 * area(frames)[..., None]
    means = sums / (sizes + 1e-3)
    inside, patches = found.coverage @ maps, found.coverage.sum(axis=1)[:, None].clip(1e-3)

    yield from (inside / patches, means[0], (sums[1] - sums[0]) / (sizes[1] - sizes[0] + 0.1))
    yield from (means[2:6, :, :3].min(axis=0), means[6:, :, :3].max(axis=0))
    masses = np.column_stack([inside[:, -1], sums[0, :, -1]])
    yield from (
        masses / (sums[1, :, -1:] + 0.1),
        np.sqrt(masses.clip(0) / (maps[:, -1].sum() + 0.1)),
    )
    yield (inside / patches)[:, :2] / evidence[:, :2].max(axis=0).clip(0.2)
    yield np.sqrt(
        (found.coverage @ maps[:, :1] ** 2 / patches - (inside / patches)[:, :1] ** 2).clip(0)
    )
    yield from ((patches / sizes[0]).clip(0, 1.2), np.log1p(patches) / 3)


def _sums(maps: np.ndarray, boxes: np.ndarray, grid: int) -> np.ndarray:
    """(..., C) sums of (P, C) maps in (..., 4) boxes. An integral image is bilinear between patches."""
    integral = np.pad(maps.T.reshape(-1, grid, grid), [(0, 0), (1, 0), (1, 0)]).cumsum(1).cumsum(2)
    corners = grid * np.array([boxes[..., [1, 3, 1, 3]], boxes[..., [0, 2, 2, 0]]])
    values = [map_coordinates(x, corners, order=1, mode="nearest") for x in integral]
    return np.stack(values, axis=-2) @ np.array([1, 1, -1, -1])


def _segmentation(found: CandidateMasks) -> Iterator[np.ndarray]:
    yield from (found.marks[:, :2], np.log1p(found.marks[:, 2]), np.eye(len(KINDS))[found.kinds])
    yield (abs(found.boxes - [0, 0, 1, 1]) < 0.015).mean(axis=1)
    yield np.linalg.norm(found.descriptors, axis=1)


def _likeness(found: CandidateMasks, concept: Concept, photo: int) -> Iterator[np.ndarray]:
    """To the user's examples, to those that were found in other photos, and to the rejected."""
    tokens, shapes = unit(found.descriptors), _shapes(found.boxes)
    given, others, rejected = (
        _against(tokens, shapes, some, photo)
        for some in (concept.given, concept.found, concept.rejected)
    )
    yield from (given, others, given[:, 0] / given[:, 0].max().clip(0.1))
    yield (rejected[:, 0] - np.maximum(given[:, 0], others[:, 1])) * rejected[:, -1]
    yield np.tile([concept.rounds > 0, np.log1p(len(concept.given.tokens)) / 2], (len(tokens), 1))


def _shapes(boxes: np.ndarray) -> np.ndarray:
    return np.log(boxes[:, 2:] - boxes[:, :2])


def _against(tokens: np.ndarray, shapes: np.ndarray, some: Exemplars, photo: int) -> np.ndarray:
    kept = some.photos != photo
    if not (kept := kept if kept.any() else ~kept).any():  # a lone pinned photo has only its own
        return np.zeros((len(tokens), 9))
    known, usual = unit(some.tokens[kept]), _shapes(some.boxes[kept])
    cosines = np.sort(tokens @ known.T, axis=1)
    columns = [cosines[:, -1], cosines[:, -max(1, len(usual) // 4) :].mean(axis=1)]
    columns.append(tokens @ unit(known.mean(axis=0)))
    for axis in ([0.5, 0.5], [0.5, -0.5]):  # size, and aspect
        apart, spread = shapes @ axis - np.median(usual @ axis), (usual @ axis).std() + 0.15
        columns += [np.tanh(abs(apart)), np.tanh(abs(apart) / spread / 3)]
    columns.append(np.tanh(shapes.mean(axis=1) - np.median(usual.mean(axis=1))))
    return np.column_stack([*columns, np.ones(len(tokens))])


def _agreement(
    found: CandidateMasks, evidence: np.ndarray, rough: Detections
) -> Iterator[np.ndarray]:
    """With the other kinds of candidate. `dino` counts only as far as its box has evidence."""
    boxes, overlap = found.boxes, iou(found.boxes[:, None], found.boxes)
    np.fill_diagonal(overlap, 0)
    yield (overlap * found.marks[:, 0]).max(axis=1)
    yield np.log1p((overlap > 0.7) @ (1 + found.marks[:, 2])) / 2
    yield from ((overlap * (found.kinds == k)).max(axis=1) for k in range(2, len(KINDS)))
    means = found.coverage @ evidence / found.coverage.sum(axis=1).clip(1e-3)
    trust = means[found.kinds == KINDS.index("dino")][0]
    with_dino, shared = iou(boxes[:, None], rough.boxes), intersection(boxes, rough.boxes[0])
    yield from ((with_dino * rough.scores).max(axis=1), (with_dino**3 * rough.scores).max(axis=1))
    yield from (with_dino[:, 0], shared / area(boxes), shared / area(rough.boxes[0]))
    yield np.tile([trust, rough.scores[0]], (len(boxes), 1))


def context(boxes: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """(K, 7): how a candidate's first score compares with its rivals', its wholes' and its parts'."""
    sizes, shared = area(boxes), intersection(boxes[:, None], boxes)
    overlap = shared / (sizes[:, None] + sizes - shared)
    scores, rivals = expit(logits), (overlap > 0.6) & ~np.eye(len(boxes), dtype=bool)
    wholes = (shared > 0.8 * sizes[:, None]) & (overlap <= 0.6)
    peaks = ~(rivals & (scores > scores[:, None])).any(axis=1)
    best = [(related * scores).max(axis=1) for related in (rivals, wholes, wholes.T)]
    several = np.log1p(wholes.T @ (peaks * scores**2))
    support = np.log1p((rivals * overlap**2) @ scores)
    return np.column_stack([logits / 3, np.full(len(boxes), scores.max()), *best, several, support])
