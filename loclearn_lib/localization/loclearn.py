"""The estimator that notebooks configure."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

from loclearn_lib.cues.classical import all_cues
from loclearn_lib.cues.cue import Cue
from loclearn_lib.data.photos import Photo, Photos, as_photos
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.inference.solvers import TABLE_METHODS
from loclearn_lib.inference.tables import require_table_memory
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loop import Localization, Loop, Potentials
from loclearn_lib.localization.problem import Problem
from loclearn_lib.localization.tuning import Tuner
from loclearn_lib.localization.weights import Weights
from loclearn_lib.objectness.bayes import Objectness
from loclearn_lib.objectness.proposer import Proposals, Proposer
from loclearn_lib.runtime.cache import Arrays, cached
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map, parallel_map_large

_WINDOWS_OF_A_NEGATIVE = 15


@dataclass(kw_only=True)
class LocLearn:
    """Localize objects of one new class while learning its appearance (Deselaers et al., 2010).

    `fit` meta-trains on sets of other classes, whose boxes are known. `predict` then finds a box in
    each of some photos that share a class. The defaults are the thesis's setup d.

    Parameters
    ----------
    proposer, n_windows : where candidate windows come from, and how many for each photo.
    cues : what they are compared by.
    use_objectness : whether the proposer's score is the unary term.
    learning : None stops after the first localization.
    voting : whether a photo's candidates vote on its box.
    solver, solver_options : as `solve` takes them.
    potentials : how descriptors become pairwise costs.
    tuning_trials : the number of weight vectors that `fit` tries.
    random_state : the seed of the candidate windows.
    weights : set by `fit`.
    """

    proposer: Proposer = field(default_factory=Objectness)
    n_windows: int = 100
    cues: Sequence[Cue] = field(default_factory=all_cues)
    use_objectness: bool = True
    learning: Learning | None = None
    voting: bool = False
    solver: str = "trws"
    solver_options: dict[str, Any] = field(default_factory=dict)
    potentials: Potentials = field(default_factory=Potentials)
    tuning_trials: int = 96
    random_state: int = 0
    weights: Weights | None = None

    def but(self, **changes: Any) -> Self:
        """A copy with some parameters changed. It keeps what was fitted, until it is fitted itself."""
        return replace(self, **changes)

    def fit(self, sets: Sequence[PhotoSet]) -> Self:
        """Fit the proposer, the cues and then the weights on meta-training sets."""
        if not sets:
            raise InputError("meta-training needs at least one set of photos with boxes")
        if len({cue.name for cue in self.cues}) < len(self.cues):
            raise InputError("two cues have the same name")
        self.proposer = deepcopy(self.proposer).fit(sets)
        problems = self.problems(sets)
        pairs = (pair for p in problems for pair in zip(p.photos, p.proposals, strict=True))
        windows = {photo: proposals.windows for photo, proposals in pairs}
        self.cues = [deepcopy(cue).fit(list(windows), list(windows.values())) for cue in self.cues]
        return self.fit_weights(sets, problems)

    def fit_weights(self, sets: Sequence[PhotoSet], problems: Sequence[Problem]) -> Self:
        """Fit the weights alone, on the given windows of meta-training sets."""
        for problem in problems:
            self.but(solver="centroid").check(problem)
        tuner = Tuner(problems, [s.truth for s in sets], self.cues, self.tuning_trials)
        weights = tuner.pairwise(float(self.use_objectness))
        if self.learning:
            weights = tuner.appearance(weights, self.learning)
        self.weights = tuner.voting(weights, self.learning) if self.voting else weights
        return self

    def predict(self, photos: Photos, negatives: Photos = ()) -> Localization:
        """Find the common object. Learning, as published, needs `negatives`: photos without it."""
        return self.predict_problem(self.problem(photos, negatives))

    def predict_sets(self, sets: Sequence[PhotoSet]) -> list[Localization]:
        """`predict` for each set, in parallel. Their true boxes are not looked at."""
        problems = self.problems(sets)
        sizes = parallel_map(self._bytes_for, problems, "sizing")
        return parallel_map_large(self.predict_problem, problems, sizes, "localizing")

    def predict_problem(self, problem: Problem) -> Localization:
        """`predict` on windows that are given."""
        self.check(problem)
        return Localization(**_localize(self.loop(), self.cues, problem))

    def problem(self, photos: Photos, negatives: Photos = ()) -> Problem:
        """The photos with their candidate windows."""
        if not len(photos):
            raise InputError("there are no photos to localize in")
        own, others = as_photos(photos), as_photos(negatives if self._needs_negatives else ())
        proposals = self._propose(own, self.n_windows, self.random_state)
        return Problem(own, proposals, others, self._propose(others, _WINDOWS_OF_A_NEGATIVE, 0))

    def problems(self, sets: Sequence[PhotoSet]) -> list[Problem]:
        """Each set's problem. A meta-training class is proposed for as if it were new."""
        return parallel_map(self._problem_of, sets, "candidate windows")

    def candidates(self, photos: Photos) -> Candidates:
        """The photos' candidate windows with their descriptors."""
        return self.problem(photos).describe(self.cues)[0]

    def loop(self) -> Loop:
        """The part of this estimator that turns candidates into boxes."""
        if self.weights is None:
            raise ValueError("fit this LocLearn on meta-training sets first")
        weights = self.weights
        unweighted = {cue.name for cue in self.cues} - set(weights.pairwise)
        if (
            unweighted
            or (self.learning and not weights.appearance)
            or (self.voting and not weights.voting)
        ):
            raise ValueError("this LocLearn has gained a cue, learning or voting: fit it again")
        names = [cue.name for cue in self.cues]
        weights = Weights(
            weights.objectness * self.use_objectness,
            {name: weights.pairwise[name] for name in names},
            {
                name: alpha
                for name, alpha in weights.appearance.items()
                if self.learning and name in names
            },
            weights.trust * bool(self.learning),
            weights.voting * self.voting,
        )
        return Loop(weights, self.learning, self.solver, self.solver_options, self.potentials)

    @property
    def _needs_negatives(self) -> bool:
        return self.learning is not None and self.learning.negatives == "other photos"

    def check(self, problem: Problem) -> None:
        """Refuse now what would fail after every window was described."""
        if self._needs_negatives and not problem.negatives:
            raise InputError('learning needs photos without the class, or negatives="same photos"')
        if self.solver in TABLE_METHODS:
            require_table_memory([len(proposals.scores) for proposals in problem.proposals])

    def _bytes_for(self, problem: Problem) -> int:
        """The descriptors, the solver's copy of them, and its tables if it has any."""
        self.check(problem)
        windows = len(problem.photos) * self.n_windows
        first = problem.photos[0], problem.proposals[0].windows[:1]
        descriptors = 2 * windows * sum(cue.describe(*first).nbytes for cue in self.cues)
        return descriptors + (2 * windows**2 if self.solver in TABLE_METHODS else 0)

    def _problem_of(self, photo_set: PhotoSet) -> Problem:
        as_if_new = self.but(proposer=self.proposer.without(photo_set.label))
        return as_if_new.problem(photo_set.photos, photo_set.negatives)

    def _propose(self, photos: list[Photo], count: int, seed: int) -> list[Proposals]:
        propose = partial(self.proposer.propose, count=count, random_state=seed)
        return parallel_map(propose, photos, "candidate windows")


@cached
def _localize(loop: Loop, cues: Sequence[Cue], problem: Problem) -> Arrays:
    return vars(loop.run(*problem.describe(cues)))
