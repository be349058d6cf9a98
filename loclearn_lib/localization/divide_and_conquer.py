"""Divide and conquer (thesis, algorithm 1): the winners of small problems form the final one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.localization.loop import Localization, Loop
from loclearn_lib.localization.problem import Problem
from loclearn_lib.objectness.proposer import Proposals
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map

_WINDOWS_IN_A_TASK = 1000  # described together, so that a photo's maps are read once for them all


@dataclass(frozen=True)
class Divided:
    """A problem whose S subproblems are solved. Subproblem s has the windows `cuts[s]:cuts[s + 1]`."""

    problem: Problem
    cuts: np.ndarray
    first_labels: np.ndarray  # (S, N) indices into the whole problem's windows, before any learning
    last_labels: np.ndarray  # the same after learning

    def part(self, subproblem: int) -> Problem:
        return _select(
            self.problem,
            [slice(*self.cuts[subproblem : subproblem + 2])] * len(self.problem.photos),
        )

    def final(self, learned: bool = True) -> Problem:
        """The final problem: in each photo, the S windows that won, after learning or before it."""
        return _select(self.problem, list((self.last_labels if learned else self.first_labels).T))


def divide(model: LocLearn, sets: Sequence[PhotoSet], total_windows: int) -> list[Divided]:
    """Solve every set's subproblems with `model`, in parallel.

    The `total_windows` of a photo are shuffled and cut into the fewest parts of at most
    `model.n_windows`, which differ in size by one at most.
    """
    cuts = _cuts(total_windows, model.n_windows)
    step = max(1, _WINDOWS_IN_A_TASK // model.n_windows)
    blocks = [cuts[first : first + step + 1] for first in range(0, len(cuts) - 1, step)]

    problems = [
        _shuffled(p, model.random_state) for p in model.but(n_windows=total_windows).problems(sets)
    ]
    tasks = [
        (_select(problem, [slice(block[0], block[-1])] * len(problem.photos)), block)
        for problem in problems
        for block in blocks
    ]
    for problem in problems:
        model.check(_select(problem, [slice(model.n_windows)] * len(problem.photos)))
    solved = parallel_map(partial(_solve_task, model.loop(), model.cues), tasks, "subproblems")
    by_set = [
        np.concatenate(solved[k : k + len(blocks)]) for k in range(0, len(solved), len(blocks))
    ]
    return [
        Divided(problem, cuts, labels[:, 0], labels[:, 1])
        for problem, labels in zip(problems, by_set, strict=True)
    ]


def conquer(
    model: LocLearn, divided: Sequence[Divided], learned: bool = True
) -> list[Localization]:
    """Solve each set's final problem with `model`."""
    finals = [one.final(learned) for one in divided]
    return parallel_map(model.predict_problem, finals, "final problems")


def solve_divided(loop: Loop, candidates: Candidates, size: int) -> Localization:
    """Both steps on descriptors that are at hand, with no learning, cache or workers: for timing."""
    won = [
        start + loop.run(candidates.part(slice(start, end)), {}).labels[0]
        for start, end in pairwise(_cuts(candidates.windows.shape[1], size))
    ]
    winners = np.arange(len(candidates.windows))[:, None], np.transpose(won)
    features = {cue: x[winners] for cue, x in candidates.features.items()}
    final = Candidates(candidates.windows[winners], candidates.objectness[winners], features)
    return loop.run(final, {})


def _cuts(total: int, size: int) -> np.ndarray:
    if total < 1 or size < 1:
        raise InputError("a problem and its subproblems need at least one window")
    count = -(-total // size)
    return np.arange(count + 1) * total // count


def _select(problem: Problem, labels: Sequence[slice | np.ndarray]) -> Problem:
    pairs = zip(problem.proposals, labels, strict=True)
    return replace(
        problem, proposals=[Proposals(p.windows[own], p.scores[own]) for p, own in pairs]
    )


def _shuffled(problem: Problem, seed: int) -> Problem:
    """Windows may come sorted by score, and then one subproblem would get all the good ones."""
    count = len(problem.proposals[0].scores)
    return _select(problem, [photo.rng(seed, 1).permutation(count) for photo in problem.photos])


def _solve_task(loop: Loop, cues: Sequence[Cue], task: tuple[Problem, np.ndarray]) -> np.ndarray:
    block, cuts = task
    return _subproblems(loop, cues, block, cuts - cuts[0])["labels"] + cuts[0]


@cached
def _subproblems(loop: Loop, cues: Sequence[Cue], block: Problem, cuts: np.ndarray) -> Arrays:
    """(subproblems, 2, N): the first and the last choice of each, as indices into the block."""
    candidates, negatives = block.describe(cues)
    found = [
        start + loop.run(candidates.part(slice(start, end)), negatives).labels[[0, -1]]
        for start, end in pairwise(cuts)
    ]
    return {"labels": np.array(found)}
