"""Meta-training of the weights: a search on sets whose boxes are known.

CorLoc on a few hundred photos is noisy and flat in the weights. So the search maximises a smooth
stand-in, and ends on the mean of its best trials, never on the single luckiest.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.cues.shape import Shape
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loop import Loop
from loclearn_lib.localization.problem import Problem
from loclearn_lib.localization.weights import Weights
from loclearn_lib.metrics import overlaps, soft_correct
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.workers import parallel_map

_ROUNDS = 4
_LEARNING_ROUNDS = 2  # while tuning: later rounds change little and cost the same


@dataclass(frozen=True)
class Tuner:
    """Meta-training problems with their true boxes. The matrix-free solver runs the trials."""

    problems: Sequence[Problem]
    truth: Sequence[Sequence[np.ndarray]]
    cues: Sequence[Cue]
    trials: int
    seed: int = 0

    def pairwise(self, objectness: float) -> Weights:
        """The pairwise weights, against an objectness weight that stays fixed."""
        if not (names := [cue.name for cue in self.cues]):
            return Weights(objectness)

        def weights(values: list[float]) -> Weights:
            return Weights(objectness, dict(zip(names, values, strict=True)))

        # With no unary term only the ratios between cues matter.
        scales = 2.0 ** np.arange(-4, 4) if objectness else np.ones(1)
        start = self._best_scale(weights, np.ones(len(names)), scales)
        trials = self.trials if len(names) > 2 else self.trials // 2
        return weights(self._cross_entropy(weights, start, trials))

    def appearance(self, fixed: Weights, learning: Learning, jointly: bool = False) -> Weights:
        """The SVMs' weights and the trust in them and, `jointly`, the pairwise weights once more.

        Trials are costly, so there are fewer.
        """
        names = [cue.name for cue in self.cues if not isinstance(cue, Shape)]
        learning = replace(learning, iterations=min(learning.iterations, _LEARNING_ROUNDS))

        def weights(values: list[float]) -> Weights:
            trust, *pairwise = values[len(names) :]
            return Weights(
                fixed.objectness,
                fixed.pairwise | dict(zip(fixed.pairwise, pairwise, strict=False)),
                dict(zip(names, values, strict=False)),
                trust * learning.standardised,
            )

        shares = np.array([1 / len(names)] * len(names) + [5.0])
        scales = 0.01 * 2.5 ** np.arange(4) if learning.standardised else 0.03 * 4.0 ** np.arange(5)
        start = self._best_scale(weights, shares, scales, learning)
        start = np.append(start, list(fixed.pairwise.values()) * jointly)
        return weights(self._cross_entropy(weights, start, self.trials // 3, learning))

    def voting(self, fixed: Weights, learning: Learning | None) -> Weights:
        """The temperature of box voting."""

        def weights(values: list[float]) -> Weights:
            return replace(fixed, voting=values[0])

        return weights(
            self._best_scale(weights, np.ones(1), 0.01 * 2.0 ** np.arange(4), learning).tolist()
        )

    def scores(self, trials: Sequence[Weights], learning: Learning | None = None) -> np.ndarray:
        """Each trial's mean `soft_correct` over all photos."""
        loops = [Loop(weights, learning, "centroid", {"restarts": 4}) for weights in trials]
        sets = zip(self.problems, self.truth, strict=True)
        found = parallel_map(partial(_score_set, loops, self.cues, bool(learning)), sets, "tuning")
        return np.concatenate(found, axis=1).mean(axis=1)

    def _best_scale(
        self,
        weights: Callable[[list[float]], Weights],
        values: np.ndarray,
        scales: np.ndarray,
        learning: Learning | None = None,
    ) -> np.ndarray:
        scores = self.scores([weights((scale * values).tolist()) for scale in scales], learning)
        return scales[scores.argmax()] * values

    def _cross_entropy(
        self,
        weights: Callable[[list[float]], Weights],
        start: np.ndarray,
        trials: int,
        learning: Learning | None = None,
    ) -> list[float]:
        """Draw logarithms around a centre, move it to the mean of the best quarter, and narrow."""
        rng = np.random.default_rng(self.seed)
        centre, rounds = np.log(start), min(_ROUNDS, max(1, trials // 16))
        for spread in 1.2 * 0.75 ** np.arange(rounds):
            steps = spread * rng.normal(size=(max(2, trials // rounds // 2), len(centre)))
            drawn = centre + np.concatenate([steps, -steps])
            scores = self.scores([weights(np.exp(logs).tolist()) for logs in drawn], learning)
            centre = drawn[np.argsort(-scores, kind="stable")[: len(drawn) // 4]].mean(axis=0)
        return [float(f"{value:.3g}") for value in np.exp(centre)]


def _score_set(
    loops: list[Loop],
    cues: Sequence[Cue],
    learns: bool,
    known: tuple[Problem, Sequence[np.ndarray]],
) -> np.ndarray:
    problem, truth = known
    problem = problem if learns else problem.without_negatives()
    boxes = _trial_boxes(loops, cues, problem)["boxes"]
    return np.array([soft_correct(overlaps(trial, truth)) for trial in boxes])


@cached
def _trial_boxes(loops: list[Loop], cues: Sequence[Cue], problem: Problem) -> Arrays:
    described = problem.describe(cues)
    return {"boxes": np.array([loop.run(*described).boxes for loop in loops])}
