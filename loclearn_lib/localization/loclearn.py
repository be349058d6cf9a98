"""LocLearn: a proposer, cues and a solver, and the weights that meta-training gives them."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Self, cast

import numpy as np

from loclearn_lib.cues.classical import all_cues
from loclearn_lib.cues.cue import Cue
from loclearn_lib.cues.learned_shape import LearnedShape
from loclearn_lib.cues.scaled import shortened
from loclearn_lib.data.given import named_photos
from loclearn_lib.data.photos import Photo, Photos, as_photos
from loclearn_lib.data.sets import PhotoSet, Sets, as_sets
from loclearn_lib.inference.nodes import CRF
from loclearn_lib.inference.solvers import ON_TABLES, Solver
from loclearn_lib.inference.tables import require_table_memory
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.localization.instances import UNCALIBRATED
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.localizer import Localizer, Located, Pins, as_result
from loclearn_lib.localization.loop import Localization, Loop
from loclearn_lib.localization.potentials import Potentials
from loclearn_lib.localization.problem import Problem, propose_each, propose_set
from loclearn_lib.localization.result import Result
from loclearn_lib.localization.svm import Svm
from loclearn_lib.localization.tuning import Tuner
from loclearn_lib.localization.variants.codes import Codes
from loclearn_lib.localization.variants.division import Divided, Division, solve_parts
from loclearn_lib.localization.variants.pruning import Pruning
from loclearn_lib.localization.weights import Weights
from loclearn_lib.objectness.bayes import Objectness
from loclearn_lib.objectness.proposer import Proposer
from loclearn_lib.runtime.cache import Entry, cached_parts
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map, parallel_map_large, thread_map

_WINDOWS_OF_A_NEGATIVE = 15
_MOST_DIVIDED = 300  # meta-training photos, about, on which a final problem is retuned
_NOT_MEASURED = 5000  # windows of a set, which fit beside any other
_MOST_REMEMBERED = 100  # windows of a photo
# These change no weight, so models that differ only in them share one meta-training.
_NOT_TUNED: dict[str, Any] = {"solver": "trws", "solver_options": {}, "potentials": Potentials()}
_NOT_TUNED |= dict.fromkeys(
    ("division", "codes", "pruning", "tuning_windows", "weights", "calibration")
)


@dataclass(kw_only=True)
class LocLearn(Localizer, stored_as="localization.LocLearn"):
    """Localize objects of one new class while learning its appearance (Deselaers et al., 2010).

    `fit` meta-trains on sets of other classes, whose boxes are known. `locate` then finds a box in
    each of some photos that share a class. The defaults have the parts of the thesis's setup d.

    Parameters
    ----------
    proposer, n_windows : where candidate windows come from, and how many for each photo.
    cues : what they are compared by.
    use_objectness : whether the proposer's score is the unary term.
    learning : None stops after the first localization.
    voting : whether a photo's candidates vote on its box.
    solver, solver_options : as `solve` takes them.
    division, codes, pruning : the cheaper kinds of inference: a `Division`, `Codes` and `Pruning`.
    potentials : how descriptors become pairwise costs, where there are no codes and no pruning.
    tuning_trials : the number of weight vectors that `fit` tries.
    tuning_windows : the candidates of a photo in `fit`; `n_windows` by default.
    random_state : the seed of the tuning, the candidate windows, the codes and the pruning.
    weights : set by `fit`.
    calibration : turns a box's features into its score; by default that is its objectness.

    Examples
    --------
    >>> from loclearn_lib.data import load_data
    >>> fish = load_data(test_photos=3).test_sets[0]
    >>> from loclearn_lib.cues import Hog
    >>> model = LocLearn(cues=[Hog()], tuning_trials=4).fit(load_data(meta_photos=2).meta_sets[:2])
    >>> model.locate(fish).boxes.shape
    (3, 4)
    """

    proposer: Proposer = field(default_factory=Objectness)
    n_windows: int = 100
    cues: Sequence[Cue] = field(default_factory=all_cues)
    use_objectness: bool = True
    learning: Learning | None = None
    voting: bool = False
    solver: Solver = "trws"
    solver_options: dict[str, Any] = field(default_factory=dict)
    division: Division | None = None
    codes: Codes | None = None
    pruning: Pruning | None = None
    potentials: Potentials = field(default_factory=Potentials)
    tuning_trials: int = 96
    tuning_windows: int | None = None
    random_state: int = 0
    weights: Weights | None = None
    calibration: np.ndarray | None = None

    def but(self, **changes: Any) -> Self:
        if changes.get("use_objectness") and not self.use_objectness and self.weights:
            changes = {"weights": replace(self.weights, objectness=1.0)} | changes  # tuned at 0
        return super().but(**changes)

    def fit(self, sets: Sets) -> Self:
        """Fit the proposer, the cues, the weights and then the variants on meta-training sets."""
        known = as_sets(sets)
        if len({cue.name for cue in self.cues}) < len(self.cues):
            raise InputError("two cues have the same name")
        untuned = self.but(n_windows=self.tuning_windows or self.n_windows, **_NOT_TUNED)
        plain = _meta_trained(untuned, known)
        self.proposer, self.cues, self.weights = plain.proposer, list(plain.cues), plain.weights
        if self.codes and self.codes.exact:
            self.codes = self.codes.fitted(plain.candidates([s.photos[0] for s in known]))
        if self.pruning:
            examples = plain.candidates([photo for s in known for photo in s.photos[:3]])
            self.pruning = self.pruning.fitted(examples, plain.loop().weights.pairwise)
        if self.division and self.division.retune:
            some = known[:: math.ceil(sum(len(s.photos) for s in known) / _MOST_DIVIDED)]
            finals = [one.final() for one in self.divided(some)]
            retuned = plain.but().fit_weights(some, finals).weights
            self.division = replace(self.division, weights_=retuned)
        return self

    def fit_weights(self, sets: Sequence[PhotoSet], problems: Sequence[Problem]) -> Self:
        """Fit the weights alone, on the given windows of meta-training sets."""
        for problem in problems:
            self.but(solver="centroid").check(problem)
        truth = [s.truth for s in sets]
        tuner = Tuner(problems, truth, shortened(self.cues), self.tuning_trials, self.random_state)
        weights = tuner.pairwise(float(self.use_objectness))
        if self.learning:
            weights = tuner.learning(weights, self.learning)
            weights = tuner.adaptation(weights, self.learning) if self.learning.full else weights
        self.weights = tuner.voting(weights, self.learning) if self.voting else weights
        return self

    def locate_sets(self, sets: Sequence[PhotoSet]) -> list[Result]:
        return locate_together([self], sets)[0]

    def trace_of(self, problem: Problem, pinned: np.ndarray | None = None) -> Localization:
        """Solve one CRF, on windows that are given."""
        self.check(problem)
        return self.loop().run(*problem.describe(self._described_by), pinned, with_costs=True)

    def problem(self, photos: Photos, negatives: Photos = ()) -> Problem:
        """The photos with their candidate windows."""
        return self._problem(photos, negatives, propose_each)

    def problems(self, sets: Sequence[PhotoSet]) -> list[Problem]:
        """Each set's problem. A meta-training class is proposed for as if it were new."""
        light = self.but(cues=[])  # fitted cues are megabytes, and would travel with every set

        def problem(s: PhotoSet) -> Problem:
            return light.without(s.label)._problem(s.photos, s.negatives, propose_set)

        return parallel_map(problem, sets, "candidate windows")

    def divided(self, sets: Sequence[PhotoSet]) -> list[Divided]:
        """Each set's solved subproblems, for a model with a `division`."""
        return self._divide(self.problems(sets))

    def candidates(self, photos: Photos) -> Candidates:
        """The photos' candidate windows with their descriptors."""
        return self.problem(photos).describe(self._described_by)[0]

    def crf(self, photos: Photos) -> CRF:
        """The photos' CRF, before any learning."""
        return self.loop().first_crf(self.candidates(photos))

    def loop(self) -> Loop:
        """The part of this estimator that turns candidates into boxes."""
        if (weights := self.weights) is None:
            raise ValueError("fit this LocLearn on meta-training sets first")
        names = [cue.name for cue in self.cues]
        untuned = (self.learning and not weights.appearance) or (self.voting and not weights.voting)
        full = bool(self.learning and self.learning.full)
        if untuned or (full and not weights.adaptation) or set(names) - set(weights.pairwise):
            raise ValueError("this LocLearn has gained a cue, learning or voting: fit it again")
        if self.codes and self.learning:
            raise InputError("learning needs descriptors, not binary codes")
        weights = Weights(
            weights.objectness * self.use_objectness,
            {name: weights.pairwise[name] for name in names},
            {cue: a for cue, a in weights.appearance.items() if self.learning and cue in names},
            weights.trust * bool(self.learning),
            weights.voting * self.voting,
            weights.adaptation * full,
            weights.svm if self.learning else Svm(),
        )
        pruning = self.pruning and replace(
            self.pruning, random_state=self.random_state, codes=self.codes
        )
        potentials = pruning or self.codes or self.potentials
        return Loop(weights, self.learning, self.solver, self.solver_options, potentials)

    def without(self, label: str) -> Self:
        return self.but(proposer=self.proposer.without(label))

    @property
    def needs_negatives(self) -> bool:
        return self.learning is not None and self.learning.negatives == "other photos"

    def check(self, problem: Problem) -> None:
        """Refuse now what would fail after every window was described."""
        if self.needs_negatives and not problem.negatives:
            raise InputError('learning needs photos without the class, or negatives="same photos"')
        if self.solver in ON_TABLES and not self.pruning:
            require_table_memory([len(proposals.scores) for proposals in problem.proposals])

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        state.pop("joint_tuning", None)  # up to format 3; it had a say in `fit` alone
        return super()._from_state(state)

    @property
    def _described_by(self) -> Sequence[Cue]:
        few = self.n_windows <= _MOST_REMEMBERED and not self.division
        if self.codes:
            return self.codes.encoded(self.cues, self.random_state, few)
        return self.learning.described_by(self.cues) if self.learning else self.cues

    def _locate(self, photos: list[Photo], negatives: list[Photo], pins: Pins, top: int) -> Located:
        return self._located(self._trace(self.problem(photos, negatives), pins), top)

    def _located(self, trace: Localization, top: int) -> Located:
        calibration = UNCALIBRATED if self.calibration is None else self.calibration
        return Located.by_crf(trace, top, self.loop().weights.voting, calibration)

    def _trace(self, problem: Problem, pins: Pins) -> Localization:
        model, (final,) = self._final_stage([problem.pinned(pins)])
        pinned = np.isin(np.arange(len(problem.photos)), list(pins)) if pins else None
        return model.trace_of(final, pinned)

    def _divide(self, problems: Sequence[Problem]) -> list[Divided]:
        if not self.division:
            raise ValueError("this LocLearn has no division")
        model = self.but(learning=None) if self.division.learns_in == "final" else self
        for problem in problems:
            self.check(problem.select(slice(self.n_windows)))
        cues = shortened(self._described_by)
        return solve_parts(model.loop(), cues, problems, self.n_windows, self.random_state)

    def _final_stage(self, problems: list[Problem]) -> tuple["LocLearn", list[Problem]]:
        """The problems that give the boxes, and the model that solves them."""
        if not (division := self.division):
            return self, problems
        learning = None if division.learns_in == "parts" else self.learning
        model = self.but(
            division=None, learning=learning, weights=division.weights_ or self.weights
        )
        return model, [one.final() for one in self._divide(problems)]

    def _bytes_for(self, problem: Problem) -> float:
        """The descriptors, the solver's copy of them, and its tables if it has any."""
        self.check(problem)
        if (windows := len(problem.photos) * len(problem.proposals[0].scores)) <= _NOT_MEASURED:
            return 0
        first = problem.photos[0], problem.proposals[0].windows[:1]
        descriptors = windows * sum(cue.describe(*first).nbytes for cue in self._described_by)
        if self.pruning:
            weights = self.loop().weights.pairwise
            return 3 * descriptors + cast(Pruning, self.loop().potentials).expected_bytes(
                problem, self._described_by, weights
            )
        return 2 * descriptors + (2 * windows**2 if self.solver in ON_TABLES else 0)

    def _problem(self, photos: Photos, negatives: Photos, propose: Callable) -> Problem:
        if not len(photos):
            raise InputError("there are no photos to localize in")
        count = self.division.total_windows if self.division else self.n_windows
        shown, others = as_photos(photos), as_photos(negatives if self.needs_negatives else ())
        against = propose(self.proposer, others, _WINDOWS_OF_A_NEGATIVE, 0) if others else []
        return Problem(
            shown, propose(self.proposer, shown, count, self.random_state), others, against
        )


def locate_together(models: Sequence[LocLearn], sets: Sequence[PhotoSet]) -> list[list[Result]]:
    """Each model's `locate_sets`, from the cache if it is there."""
    entries = [Entry("traces", _traces, [model], sets) for model in models]
    traces = [entry.read_parts() for entry in entries]
    missing = [k for k, found in enumerate(traces) if found is None]
    for k, found in zip(missing, _traces([models[k] for k in missing], sets), strict=True):
        traces[k] = found
        entries[k].write_parts(found)
    return [
        [
            as_result(named_photos(s), model._located(trace, 1), s.label)
            for s, trace in zip(sets, by_set, strict=True)
        ]
        for model, by_set in zip(models, traces, strict=True)
    ]


def _traces(models: Sequence[LocLearn], sets: Sequence[PhotoSet]) -> list[list[Localization]]:
    """By model and set. Neighbours in the list of models share a set's descriptors and tables."""
    if not models:
        return []
    stages = [model._final_stage(model.problems(sets)) for model in models]
    tasks = [[(model, problems[k]) for model, problems in stages] for k in range(len(sets))]
    sizes = thread_map(lambda task: max(m._bytes_for(p) for m, p in task), tasks)
    found = parallel_map_large(
        lambda task: [m.trace_of(p) for m, p in task], tasks, sizes, "localizing"
    )
    return [[traces[k] for traces in found] for k in range(len(models))]


@cached_parts
def _meta_trained(model: LocLearn, sets: list[PhotoSet]) -> LocLearn:
    """What all variants of one model share."""
    model.proposer = deepcopy(model.proposer).fit(sets)
    problems = model.problems(sets)
    pairs = (pair for p in problems for pair in zip(p.photos, p.proposals, strict=True))
    windows = {photo: proposals.windows for photo, proposals in pairs}
    model.cues = [
        cue.fit_on_sets(sets, windows)
        if isinstance(cue, LearnedShape)  # the one cue that needs true boxes
        else cue.fit(list(windows), list(windows.values()))
        for cue in map(deepcopy, model.cues)
    ]
    return model.fit_weights(sets, problems)
