"""The localize-and-learn loop (thesis, section 2.1.1), on candidates that are already described."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.inference.solvers import solve
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.learning import Learning, responsibilities
from loclearn_lib.localization.voting import conditional_costs, vote
from loclearn_lib.localization.weights import Weights
from loclearn_lib.runtime.cache import Arrays


@dataclass(frozen=True)
class Localization:
    """What was found in N photos, in T localization stages: one, and one more for each learning round."""

    boxes: np.ndarray  # (N, 4), the answer
    windows: np.ndarray  # (N, W, 4) candidates
    objectness: np.ndarray  # (N, W)
    labels: np.ndarray  # (T, N), each stage's choice
    energies: np.ndarray  # (T,)
    lower_bounds: np.ndarray  # (T,), NaN where the solver gives none
    converged: np.ndarray  # (T,); for TRW-S, whether the bound certifies the optimum
    responsibilities: np.ndarray  # (N,), in the last stage

    def after(self, rounds: int) -> np.ndarray:
        """The (N, 4) windows chosen after that many rounds of learning, or at the end if sooner."""
        return chosen(self.windows, self.labels[min(rounds, len(self.labels) - 1)])


@dataclass(frozen=True)
class Potentials:
    """Makes the CRF of a set's candidates. This one keeps the squared distances as they are."""

    def crf(
        self, candidates: Candidates, unary: np.ndarray, weights: dict[str, float], rho: np.ndarray
    ) -> CRF:
        features = {cue: candidates.features[cue] for cue in weights}
        return DistanceCRF(unary, features, weights, responsibilities=rho)


@dataclass(frozen=True)
class Loop:
    """All that turns candidates into boxes."""

    weights: Weights
    learning: Learning | None = None
    solver: str = "trws"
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
        scores = self.learning.appearance(candidates, labels, self.weights.appearance, negatives)
        # An SVM gives a score, so it enters the energy negated; the thesis omits the sign.
        return unary - scores, responsibilities(chosen(scores, labels), self.weights.trust)

    def run(self, candidates: Candidates, negatives: Arrays) -> Localization:
        """`negatives` holds each cue's (M, D) descriptors from photos without the class, if needed."""
        weights = self.weights
        unary, rho = self._generic(candidates)
        stages = [solve(self.first_crf(candidates), self.solver, **self.solver_options)]
        while self.learning and len(stages) <= self.learning.iterations:
            unary, rho = self.adapted(candidates, stages[-1].labels, negatives)
            crf = self.potentials.crf(candidates, unary, weights.pairwise, rho)
            stages.append(solve(crf, self.solver, **self.solver_options))
            if any(np.array_equal(stages[-1].labels, earlier.labels) for earlier in stages[:-1]):
                break

        boxes = chosen(candidates.windows, stages[-1].labels)
        if weights.voting:
            costs = conditional_costs(candidates, unary, weights.pairwise, rho, stages[-1].labels)
            boxes = np.array(
                [vote(*own, weights.voting) for own in zip(candidates.windows, costs, strict=True)]
            )
        return Localization(
            boxes,
            candidates.windows,
            candidates.objectness,
            labels=np.array([stage.labels for stage in stages]),
            energies=np.array([stage.energy for stage in stages]),
            lower_bounds=np.array([stage.lower_bound for stage in stages], float),
            converged=np.array([stage.converged for stage in stages]),
            responsibilities=rho,
        )

    def _generic(self, candidates: Candidates) -> tuple[np.ndarray, np.ndarray]:
        photos = len(candidates.windows)
        return self.weights.objectness * (1 - candidates.objectness), np.full(photos, 1 / photos)
