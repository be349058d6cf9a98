"""Sparse LocLearn (thesis, section 5.2): tables from Distance-Overlap, and a fill for the rest.

The cues' weighted descriptors are joined into one, so that a stored entry is a pair's whole cost.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.distances.distance_overlap import DistanceOverlap, PrunedTable
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.solvers import solve
from loclearn_lib.inference.sparse import SparseCRF, SparseTable
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.localization.loop import Loop
from loclearn_lib.localization.problem import Problem
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map, parallel_map_large, thread_map

_SIZING_PHOTOS = 4
_SMALL_BYTES = 2e8  # a set that is sure to need less is not measured

FILLS: dict[str, Callable[[PrunedTable], float]] = {
    "infinity": lambda table: np.inf,
    "mean stored": lambda table: (
        table.values.mean(dtype=float) if len(table.values) else table.threshold
    ),
    "threshold": lambda table: table.threshold,
    "mean left out": lambda table: table.mean_left_out,
}


def _aligned(points: np.ndarray) -> np.ndarray:
    """A copy padded with zeros so that each row starts a cache line: distances take a third less."""
    shape = (*points.shape[:2], -(-points.shape[2] // 16) * 16)
    memory = np.zeros(math.prod(shape) + 16, np.float32)
    copy = memory[-memory.ctypes.data % 64 // 4 :][: math.prod(shape)].reshape(shape)
    copy[..., : points.shape[2]] = points
    return copy


def joined_descriptors(candidates: Candidates, weights: dict[str, float]) -> np.ndarray:
    """(N, W, D) points whose squared distances are Σ_cue α |x − y|²."""
    features = {cue: candidates.features[cue] for cue in weights}
    points = DistanceCRF(candidates.objectness, features, weights).points()
    return points.reshape(*candidates.objectness.shape, -1)


@dataclass(frozen=True)
class PrunedSet:
    """A set's first localization stage with pruned tables, which are shared by all fills.

    Responsibilities are equal there, so its energy is kept times N², and the tables as they are.
    """

    unary: np.ndarray
    tables: dict[tuple[int, int], PrunedTable]

    @classmethod
    def build(
        cls, loop: Loop, candidates: Candidates, pruning: DistanceOverlap, seed: int = 0
    ) -> Self:
        points = _aligned(joined_descriptors(candidates, loop.weights.pairwise))

        def into(m: int) -> list[PrunedTable]:
            neighbours = pruning.neighbours(candidates.windows[m])
            rng = np.random.default_rng([seed, m])
            return [pruning.table(points[n], points[m], neighbours, rng) for n in range(m)]

        nodes = range(1, len(points))
        by_node = zip(nodes, thread_map(into, nodes), strict=True)
        tables = {(n, m): table for m, own in by_node for n, table in enumerate(own)}
        return cls(len(points) * loop.weights.objectness * (1 - candidates.objectness), tables)

    def crf(self, fill: str) -> SparseCRF:
        """The CRF with one of `FILLS`."""
        if fill not in FILLS:
            raise InputError(f"unknown fill {fill!r}: choose from {', '.join(FILLS)}")
        tables = {
            edge: SparseTable(*table[:3], FILLS[fill](table)) for edge, table in self.tables.items()
        }
        return SparseCRF(self.unary, tables)

    def costs(self) -> dict[str, int]:
        """Counts of all entries, of those evaluated and of those stored; and the bytes that they take."""
        tables = self.tables.values()
        return {
            "entries": len(tables) * self.unary.shape[1] ** 2,
            "evaluated": sum(table.evaluations for table in tables),
            "stored": sum(len(table.values) for table in tables),
            "bytes": sum(t.starts.nbytes + t.columns.nbytes + t.values.nbytes for t in tables),
        }


def localize_sparsely(
    model: LocLearn, sets: Sequence[PhotoSet], pruning: DistanceOverlap, fills: Sequence[str]
) -> list[dict[str, Any]]:
    """For each set: its `PrunedSet.costs`, and "boxes", "converged" and "iterations" for each fill.

    The model's solver must be "lbp" or "trws".
    """
    task = partial(
        _sparse_trials, model.loop(), model.cues, pruning, list(fills), model.random_state
    )
    problems = model.problems(sets)
    sizes = parallel_map(partial(_expected_bytes, model, pruning), problems, "sizing")
    found = parallel_map_large(task, problems, sizes, "sparse tables")
    by_fill = ("boxes", "converged", "iterations")
    return [
        {
            key: dict(zip(fills, x, strict=True)) if key in by_fill else int(x)
            for key, x in one.items()
        }
        for one in found
    ]


def _expected_bytes(model: LocLearn, pruning: DistanceOverlap, problem: Problem) -> float:
    """What a set's tables and descriptors will take, going by its first few photos."""
    if 8 * (len(problem.photos) * model.n_windows) ** 2 < _SMALL_BYTES:
        return _SMALL_BYTES
    few = Problem(problem.photos[:_SIZING_PHOTOS], problem.proposals[:_SIZING_PHOTOS])
    candidates, scale = few.describe(model.cues)[0], len(problem.photos) / len(few.photos)
    tables = PrunedSet.build(model.loop(), candidates, pruning).costs()["bytes"]
    descriptors = sum(x.nbytes for x in candidates.features.values())
    return (
        tables * math.comb(len(problem.photos), 2) / max(math.comb(len(few.photos), 2), 1)
        + 3 * scale * descriptors
    )


@cached
def _sparse_trials(
    loop: Loop,
    cues: Sequence[Cue],
    pruning: DistanceOverlap,
    fills: list[str],
    seed: int,
    problem: Problem,
) -> Arrays:
    candidates = problem.describe(cues)[0]
    pruned = PrunedSet.build(loop, candidates, pruning, seed)
    solutions = thread_map(
        lambda fill: solve(pruned.crf(fill), loop.solver, **loop.solver_options), fills
    )
    return {name: np.array(count) for name, count in pruned.costs().items()} | {
        "boxes": np.array([chosen(candidates.windows, found.labels) for found in solutions]),
        "converged": np.array([found.converged for found in solutions]),
        "iterations": np.array([found.iterations for found in solutions]),
    }
