"""Meta-training of the weights: a search on sets whose boxes are known.

CorLoc on a few hundred photos is noisy and flat in the weights. So the search maximises a smooth
stand-in.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from loclearn_lib.cues.cue import Cue, Shape
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loop import Loop, Weights, total, vote
from loclearn_lib.localization.problem import Problem
from loclearn_lib.localization.search import rounded, search, soft_best
from loclearn_lib.localization.trials import TrialSet
from loclearn_lib.metrics import overlaps, soft_correct
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.workers import parallel_map, thread_map

_TEMPERATURES = 0.01 * 2.0 ** np.arange(4)
_STRENGTHS = np.array([0.25, 1.0, 4.0])

Weighting = Callable[[list[float]], Weights]
Score = Callable[[list[Weights]], np.ndarray]


@dataclass(frozen=True)
class Tuner:
    """Meta-training problems with their true boxes."""

    problems: Sequence[Problem]
    truth: Sequence[Sequence[np.ndarray]]
    cues: Sequence[Cue]
    trials: int
    seed: int = 0

    def pairwise(self, objectness: float) -> Weights:
        """The pairwise weights, against an objectness weight that stays fixed."""
        if not self.cues:
            return Weights(objectness)
        plain = replace(self, problems=[problem.without_negatives() for problem in self.problems])
        return self._pairwise(objectness, _tune_pairwise(plain, objectness)["values"].tolist())

    def appearance(self, fixed: Weights, learning: Learning, jointly: bool = False) -> Weights:
        """The SVMs' weights and the trust in them and, `jointly`, the pairwise weights once more.

        The SVMs are trained once, on the choices of the `fixed` weights, and serve every trial.
        """
        if learning.svm_weight:
            shares = [learning.svm_weight / len(self._learned_cues)] * len(self._learned_cues)
            return self._appearance(fixed, learning, [*shares, 0.0])
        plain = replace(learning, full=False)
        values = _tune_appearance(self, fixed, plain, jointly)["values"].tolist()
        return self._appearance(fixed, learning, values)

    def voting(self, fixed: Weights, learning: Learning | None) -> Weights:
        """The temperature of box voting."""
        loop = Loop(fixed, learning, "centroid")
        cues = learning.described_by(self.cues) if learning else self.cues
        sets = zip(self.problems, self.truth, strict=True)
        found = parallel_map(lambda pair: _votes(loop, cues, *pair)["scores"], sets, "tuning")
        return replace(
            fixed, voting=rounded(soft_best(_TEMPERATURES, np.hstack(found).mean(axis=1)))
        )

    def adaptation(self, fixed: Weights, learning: Learning) -> Weights:
        """The one strength of all that a `full` learner adapts, from whole runs of the loop."""
        loops = [Loop(replace(fixed, adaptation=x), learning, "centroid") for x in _STRENGTHS]
        cues = learning.described_by(self.cues)

        def rewards(known: tuple[Problem, Sequence[np.ndarray]]) -> np.ndarray:
            described = known[0].describe(cues)
            return np.array(
                [soft_correct(overlaps(x.run(*described).boxes, known[1])) for x in loops]
            )

        found = parallel_map(rewards, zip(self.problems, self.truth, strict=True), "tuning")
        return replace(
            fixed, adaptation=rounded(soft_best(_STRENGTHS, np.hstack(found).mean(axis=1)))
        )

    @property
    def _learned_cues(self) -> list[str]:
        return [cue.name for cue in self.cues if not isinstance(cue, Shape)]

    def _pairwise(self, objectness: float, values: list[float]) -> Weights:
        return Weights(objectness, {c.name: v for c, v in zip(self.cues, values, strict=True)})

    def _appearance(self, fixed: Weights, learning: Learning, values: list[float]) -> Weights:
        trust, *pairwise = values[len(self._learned_cues) :]
        return Weights(
            fixed.objectness,
            fixed.pairwise | dict(zip(fixed.pairwise, pairwise, strict=False)),
            dict(zip(self._learned_cues, values, strict=False)),
            trust * learning.standardised,
        )

    def _search(self, weights: Weighting, score: Score, start: np.ndarray, trials: int) -> Arrays:
        best = search(
            lambda rows: score(list(map(weights, rows.tolist()))), start, trials, self.seed
        )
        return {"values": np.array(list(map(rounded, best)))}


def _best_scale(
    weights: Weighting, score: Score, values: np.ndarray, scales: np.ndarray
) -> np.ndarray:
    return values * soft_best(scales, score([weights((x * values).tolist()) for x in scales]))


def _score(
    sets: Sequence[TrialSet], stages: Sequence[Learning | None], trials: list[Weights]
) -> np.ndarray:
    """Each trial's mean `soft_correct`, over all photos and these stages."""

    def rewards(s: TrialSet) -> np.ndarray:
        return np.hstack([s.scores(trials, stage) for stage in stages])

    return np.hstack(thread_map(rewards, sets)).mean(axis=1)


@cached
def _tune_pairwise(tuner: Tuner, objectness: float) -> Arrays:
    cues, known = tuner.cues, zip(tuner.problems, tuner.truth, strict=True)
    sets = parallel_map(lambda pair: TrialSet.of(*pair, cues), known, "tuning")
    weights, score = partial(tuner._pairwise, objectness), partial(_score, sets, [None])
    # With no unary term only the ratios between cues matter.
    scales = 2.0 ** np.arange(-4, 4) if objectness else np.ones(1)
    start = _best_scale(weights, score, np.ones(len(cues)), scales)
    return tuner._search(weights, score, start, tuner.trials // (1 if len(cues) > 2 else 2))


@cached
def _tune_appearance(tuner: Tuner, fixed: Weights, learning: Learning, jointly: bool) -> Arrays:
    cues, names = tuner.cues, tuner._learned_cues

    def learned(known: tuple[Problem, Sequence[np.ndarray]]) -> TrialSet:
        one = TrialSet.of(*known, cues)
        labels = one.costs([fixed])[0].argmin(axis=1)
        candidates, negatives = known[0].describe(cues)
        scores = {
            cue: learning.appearance(candidates, labels, {cue: 1}, negatives) for cue in names
        }
        return one.learned(labels, scores)

    sets = parallel_map(learned, zip(tuner.problems, tuner.truth, strict=True), "tuning")
    # Pairwise weights that move also decide what the SVMs learn from, so the first stage counts too.
    score = partial(_score, sets, [None, learning] if jointly else [learning])
    weights = partial(tuner._appearance, fixed, learning)
    shares = np.array([1 / len(names)] * len(names) + [5.0])
    scales = 0.01 * 2.5 ** np.arange(4) if learning.standardised else 0.03 * 4.0 ** np.arange(5)
    start = _best_scale(weights, score, shares, scales)
    if jointly:
        start = np.append(start, list(fixed.pairwise.values()))
    return tuner._search(weights, score, start, tuner.trials * 2 // 3)


@cached
def _votes(
    loop: Loop, cues: Sequence[Cue], problem: Problem, truth: Sequence[np.ndarray]
) -> Arrays:
    trace = loop.run(*problem.describe(cues), with_costs=True)
    pairs = list(zip(trace.windows, total(trace.costs), strict=True))
    boxes = (
        np.array([vote(*pair, temperature) for pair in pairs]) for temperature in _TEMPERATURES
    )
    return {"scores": np.array([soft_correct(overlaps(found, truth)) for found in boxes])}
