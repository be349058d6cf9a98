"""What more could learning gain? Each trial here ends in one more localization stage."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from loclearn_lib.boxes import area, iou, to_relative
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.solvers import solve
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.metrics import PASCAL_IOU, overlaps
from loclearn_lib.objectness.bayes import likelihood_tables, posterior
from loclearn_lib.objectness.grid import CELLS
from loclearn_lib.objectness.pool import measures, objectness_maps
from loclearn_lib.objectness.proposer import Proposals
from loclearn_lib.runtime.cache import cached_parts
from loclearn_lib.runtime.workers import parallel_map

Trials = tuple[tuple[str, float], ...]  # each a kind and a strength, which is of order one
ADAPTATIONS = ("shape prior", "objectness", "cue weights", "all three")
EXAMPLES = ("its own choices", "true boxes", "true boxes against the same photos")


@cached_parts
def boxes_by_trial(
    method: Callable[[LocLearn, PhotoSet, Trials], np.ndarray],
    model: LocLearn,
    sets: Sequence[PhotoSet],
    trials: Trials,
) -> dict[tuple[str, float], list[np.ndarray]]:
    """For each trial of `adapted_further` or `with_true_positives`, each set's boxes."""
    found = parallel_map(lambda photo_set: method(model, photo_set, trials), sets, method.__name__)
    return {trial: [boxes[k] for boxes in found] for k, trial in enumerate(trials)}


def adapted_further(model: LocLearn, photo_set: PhotoSet, trials: Trials) -> np.ndarray:
    """(trials, N, 4) boxes of a model that learns, when `ADAPTATIONS` follow its last choice too.

    The shape prior is a Gaussian on the chosen aspect ratios. Objectness is refitted with the chosen
    windows as its objects. A cue's weight grows with how much closer the chosen windows are in it
    than all windows are.
    """
    (problem,), loop = model.problems([photo_set]), model.loop()
    candidates, negatives = problem.describe(model.cues)
    labels, windows = model.trace_of(problem).labels[-1], candidates.windows
    unary, rho = loop.adapted(candidates, labels, negatives)

    sides = windows[..., 2:] - windows[..., :2]
    usual = chosen(aspects := np.log(sides[..., 0] / sides[..., 1]), labels)
    oddness = (aspects - usual.mean()) ** 2 / (usual.var() + 1e-3)
    cells = (CELLS * to_relative(w, p.size) for w, p in zip(windows, problem.photos, strict=True))
    measured = np.vstack(
        [
            measures(objectness_maps(photo), _on_grid(some))
            for photo, some in zip(problem.photos, cells, strict=True)
        ]
    )
    is_object = iou(windows, chosen(windows, labels)[:, None]).ravel() > PASCAL_IOU
    refitted = posterior(likelihood_tables(measured, is_object), measured).reshape(unary.shape)
    pairwise, closeness = loop.weights.pairwise, []
    for cue in pairwise:
        distances = loop.potentials.distances_to_others(cue, candidates, rho, labels).clip(1e-9)
        closeness.append(np.log(distances.mean() / chosen(distances, labels).mean()))

    def boxes(kind: str, strength: float) -> np.ndarray:
        shape, objectness, cues = (strength * (kind in (k, "all three")) for k in ADAPTATIONS[:3])
        costs = unary + 0.02 * shape * oddness + objectness * (candidates.objectness - refitted)
        factors = np.exp(cues * (np.array(closeness) - np.median(closeness)))
        weights = {cue: pairwise[cue] * x for cue, x in zip(pairwise, factors, strict=True)}
        return _solved(candidates, costs, weights, rho)

    return np.array([boxes(*trial) for trial in trials])


def with_true_positives(model: LocLearn, photo_set: PhotoSet, trials: Trials) -> np.ndarray:
    """(trials, N, 4) boxes, where SVMs learn from the other photos' true boxes: a ceiling.

    The kind of a trial is one of `EXAMPLES`, and its strength the weight of all SVMs together. The
    first kind is the control: the same SVMs, on the windows that the model chose.
    """
    (problem,), loop = model.but(learning=Learning()).problems([photo_set]), model.loop()
    candidates, negatives = problem.describe(model.cues)
    largest = [Proposals(t[area(t).argmax()][None], np.ones(1)) for t in photo_set.truth]
    true = Candidates.describe(photo_set.photos, largest, model.cues).features
    positives = {cue: x[:, 0] for cue, x in true.items()}
    shares = {cue: 1 / (len(true) - 1) for cue in true if cue != "shape"}
    nearest = overlaps(candidates.windows, photo_set.truth).argmax(axis=1)
    learning, chose = Learning(top_share=1), solve(loop.first_crf(candidates), "centroid").labels
    ways = (
        (learning, chose, None),
        (learning, nearest, positives),
        (replace(learning, negatives="same photos"), nearest, positives),
    )
    scores = {
        kind: learner.appearance(candidates, labels, shares, negatives, given)
        for kind, (learner, labels, given) in zip(EXAMPLES, ways, strict=True)
    }
    unary, rho = 1 - candidates.objectness, np.full(len(largest), 1 / len(largest))
    costs = (unary - strength * scores[kind] for kind, strength in trials)
    return np.array([_solved(candidates, x, loop.weights.pairwise, rho) for x in costs])


def _on_grid(cells: np.ndarray) -> np.ndarray:
    starts = cells[:, :2].round().clip(0, CELLS - 1)
    return np.hstack([starts, cells[:, 2:].round().clip(starts + 1, CELLS)]).astype(np.int32)


def _solved(
    candidates: Candidates, unary: np.ndarray, weights: dict[str, float], rho: np.ndarray
) -> np.ndarray:
    crf = DistanceCRF(unary, candidates.features, weights, responsibilities=rho)
    return chosen(candidates.windows, solve(crf, "centroid", restarts=8).labels)
