"""The localize-and-learn loop (thesis, section 2.1.1), on candidates that are already described."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np
from scipy.special import softmax

from loclearn_lib.boxes import iou
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.nodes import CRF, Solution
from loclearn_lib.inference.solvers import Solver, solve
from loclearn_lib.localization.adaptation import cue_weights, objectness_costs, shape_costs
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.potentials import Potentials
from loclearn_lib.localization.weights import Weights
from loclearn_lib.metrics import soft_correct
from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.stored import Part

_NEIGHBOUR_IOU = 0.4
_MOST_JOINED = 10_000  # windows of a set
UNARY_TERMS = ("objectness term", "learned appearance")


@dataclass(frozen=True)
class Localization(Part, stored_as="localization.Localization"):
    """What was found in N photos, in T localization stages: one, and one more for each learning round.

    Parameters
    ----------
    boxes, windows, objectness : the answer, the candidates and their scores.
    labels, energies, lower_bounds, converged, iterations : the solver's outcome in each stage.
    responsibilities, table_counts, costs : of the last stage.
    """

    boxes: np.ndarray  # (N, 4), the answer
    windows: np.ndarray  # (N, W, 4) candidates
    objectness: np.ndarray  # (N, W)
    labels: np.ndarray  # (T, N), each stage's choice
    energies: np.ndarray  # (T,)
    lower_bounds: np.ndarray  # (T,), NaN where the solver gives none
    converged: np.ndarray  # (T,); for TRW-S, whether the bound certifies the optimum
    responsibilities: np.ndarray  # (N,), in the last stage
    iterations: np.ndarray = field(default_factory=lambda: np.empty(0))  # (T,), of the solver
    table_counts: np.ndarray = field(default_factory=lambda: np.empty(0))  # of sparse tables
    # (N, W), with a field for each term: what a window costs while the other photos keep their
    # choices, over its photo's ρ.
    costs: np.ndarray = field(default_factory=lambda: np.empty(0))

    def after(self, rounds: int) -> np.ndarray:
        """The (N, 4) windows chosen after that many rounds of learning, or at the end if sooner."""
        return chosen(self.windows, self.labels[min(rounds, len(self.labels) - 1)])


@dataclass(frozen=True)
class Loop(Part, stored_as="localization.Loop"):
    """All that turns candidates into boxes."""

    weights: Weights
    learning: Learning | None = None
    solver: Solver = "trws"
    solver_options: dict[str, Any] = field(default_factory=dict)
    potentials: Potentials = field(default_factory=Potentials)

    def first_crf(self, candidates: Candidates) -> CRF:
        """The CRF of the first stage, which knows nothing of the class yet."""
        unary, rho = self._generic(candidates)
        return self.potentials.crf(candidates, unary, self.weights.pairwise, rho)

    def adapted(
        self, candidates: Candidates, labels: np.ndarray, negatives: Arrays
    ) -> tuple[np.ndarray, np.ndarray]:
        """The unary costs and the responsibilities after a round of learning from `labels`."""
        unary, rho = self._generic(candidates)
        if self.learning is None:
            return unary, rho
        scores = self.learning.appearance(candidates, labels, self.weights, negatives)
        if strength := self.weights.adaptation:
            further = shape_costs(candidates, labels) + objectness_costs(candidates, labels)
            unary = unary + strength * further
        # An SVM gives a score, so it enters the energy negated; the thesis omits the sign.
        return unary - scores, self.learning.responsibilities(
            chosen(scores, labels), self.weights.trust
        )

    def run(
        self,
        candidates: Candidates,
        negatives: Arrays,
        pinned: np.ndarray | None = None,
        with_costs: bool = False,
    ) -> Localization:
        """`negatives` holds each cue's (M, D) descriptors from photos without the class, if needed.

        The photos that are `pinned` count for more. Tuning saves time by doing without the costs.
        """
        stages: list[Solution] = []
        unary, rho = self._generic(candidates)
        plain, pairwise = self._shared_by_stages(candidates), self.weights.pairwise
        for _ in range(1 + (self.learning.iterations if self.learning else 0)):
            if stages:
                unary, rho = self.adapted(candidates, stages[-1].labels, negatives)
            if stages and (strength := self.weights.adaptation):
                pairwise = cue_weights(
                    candidates, stages[-1].labels, self.weights.pairwise, strength
                )
            if pinned is not None and pinned.any():
                rho = rho * pin_weights(pinned) / (rho @ pin_weights(pinned))
            if plain:
                crf: CRF = (plain := plain.reweighted(unary, rho))
            else:
                crf = self.potentials.crf(candidates, unary, pairwise, rho)
            stages.append(solve(crf, self.solver, **self.solver_options))
            scale, counts = getattr(crf, "scale", 1), getattr(crf, "counts", np.empty(0))
            del crf  # its tables, before the next are built
            if any(np.array_equal(stages[-1].labels, earlier.labels) for earlier in stages[:-1]):
                break

        boxes, costs = chosen(candidates.windows, stages[-1].labels), np.empty(0)
        if with_costs or self.weights.voting:
            costs = self._costs(candidates, unary, pairwise, rho, stages[-1].labels)
        if temperature := self.weights.voting:
            pairs = zip(candidates.windows, total(costs), strict=True)
            boxes = np.array([vote(*pair, temperature) for pair in pairs])
        return Localization(
            boxes,
            candidates.windows,
            candidates.objectness,
            labels=np.array([stage.labels for stage in stages]),
            energies=np.array([stage.energy for stage in stages]) / scale,
            lower_bounds=np.array([stage.lower_bound for stage in stages], float) / scale,
            converged=np.array([stage.converged for stage in stages]),
            responsibilities=rho,
            iterations=np.array([stage.iterations for stage in stages]),
            table_counts=counts,
            costs=costs,
        )

    def _shared_by_stages(self, candidates: Candidates) -> DistanceCRF | None:
        """Learning changes no distance, so plain potentials need not be made anew."""
        if not self.learning or self.learning.full or type(self.potentials) is not Potentials:
            return None
        crf = cast(DistanceCRF, self.first_crf(candidates))
        if self.solver != "centroid" or candidates.objectness.size > _MOST_JOINED:
            return crf
        points = crf.points().reshape(*candidates.objectness.shape, -1)  # one cue is quicker
        return DistanceCRF(crf.unary, {"all": points}, {"all": 1.0})

    def _costs(
        self,
        candidates: Candidates,
        unary: np.ndarray,
        pairwise: dict[str, float],
        rho: np.ndarray,
        labels: np.ndarray,
    ) -> np.ndarray:
        generic = self._generic(candidates)[0]
        terms = dict(zip(UNARY_TERMS, (generic, unary - generic), strict=True)) | {
            cue: weight * self.potentials.distances_to_others(cue, candidates, rho, labels)
            for cue, weight in pairwise.items()
        }
        costs = np.empty(unary.shape, [(name, np.float32) for name in terms])
        for name, values in terms.items():
            costs[name] = values
        return costs

    def _generic(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        photos = len(candidates.windows)
        return self.weights.objectness * (1 - candidates.objectness), np.full(photos, 1 / photos)


def total(costs: np.ndarray, leave_out: Collection[str] = ()) -> np.ndarray:
    """The sum of the terms of `Localization.costs`."""
    terms = (costs[name] for name in costs.dtype.names or () if name not in leave_out)
    return sum(terms, np.zeros(costs.shape))


def pin_weights(pinned: np.ndarray) -> np.ndarray:
    """A factor on each photo's weight, such that the pinned ones have half of it all at least."""
    return np.where(pinned, max(1, (~pinned).sum() / max(pinned.sum(), 1)), 1.0)


def vote(windows: np.ndarray, costs: np.ndarray, temperature: float) -> np.ndarray:
    """Beyond the papers: one photo's box, reading exp(−cost / temperature) as where the object is.

    The window with the best expected score wins, and is averaged with its neighbours.
    """
    probabilities = softmax(-costs / temperature)
    likely = np.argsort(-probabilities, kind="stable")[:200]
    windows, probabilities = windows[likely], probabilities[likely]
    ious = iou(windows[:, None], windows)
    winner = (soft_correct(ious) @ probabilities).argmax()
    votes = probabilities * (ious[winner] > _NEIGHBOUR_IOU)
    return np.floor(votes @ windows / votes.sum() + 0.5).astype(windows.dtype)
