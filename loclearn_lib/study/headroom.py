"""What would learning gain if more of its positives were right? This diagnosis sees true boxes."""

from collections.abc import Sequence

import numpy as np

from loclearn_lib.boxes import area
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.inference.crf import DistanceCRF
from loclearn_lib.inference.solvers import solve
from loclearn_lib.localization.candidates import Candidates, chosen
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.metrics import PASCAL_IOU, overlaps
from loclearn_lib.objectness.proposer import Proposals
from loclearn_lib.runtime.cache import cached_parts
from loclearn_lib.runtime.workers import parallel_map


@cached_parts
def with_mended_positives(
    model: LocLearn, sets: Sequence[PhotoSet], mended: Sequence[float], svm_weights: Sequence[float]
) -> list[np.ndarray]:
    """For each set, the (mended, svm_weights, N, 4) boxes after one round of learning.

    The SVMs train on the windows that the model chose, except that a true box takes the place of a
    share `mended` of the wrong ones. No photo is scored by an SVM that trained on it.
    """
    return parallel_map(lambda s: _boxes(model, s, mended, svm_weights), sets, "mended positives")


def _boxes(
    model: LocLearn, photo_set: PhotoSet, mended: Sequence[float], svm_weights: Sequence[float]
) -> np.ndarray:
    learning = Learning(top_share=1)
    (problem,) = model.but(learning=learning).problems([photo_set])
    (candidates, negatives), weights = problem.describe(model.cues), model.loop().weights.pairwise
    rho = np.full(len(photo_set.photos), 1 / len(photo_set.photos))
    crf = DistanceCRF(1 - candidates.objectness, candidates.features, weights, responsibilities=rho)
    labels = solve(crf, "centroid").labels
    is_right = overlaps(chosen(candidates.windows, labels), photo_set.truth) > PASCAL_IOU
    wrong = np.random.default_rng(model.random_state).permutation(np.flatnonzero(~is_right))
    largest = [Proposals(t[area(t).argmax()][None], np.ones(1)) for t in photo_set.truth]
    true = Candidates.describe(photo_set.photos, largest, model.cues).features
    shares = {cue: 1 / (len(true) - 1) for cue in true if cue != "shape"}

    found = []
    for share in mended:
        positives, some = {}, wrong[: round(share * len(wrong))]
        for cue in shares:
            positives[cue] = chosen(candidates.features[cue], labels)
            positives[cue][some] = true[cue][some, 0]
        scores = learning.appearance(candidates, labels, shares, negatives, positives)
        learned = (crf.reweighted(1 - candidates.objectness - x * scores, rho) for x in svm_weights)
        found.append([chosen(candidates.windows, solve(x, "centroid").labels) for x in learned])
    return np.array(found)
