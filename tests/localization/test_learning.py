import numpy as np
import pytest
from hypothesis import given
from loclearn_lib.localization.fixed_negatives import FixedNegatives
from oracles import random_windows, seeds
from pytest import approx
from sklearn.svm import LinearSVC

from loclearn_lib import DistanceCRF
from loclearn_lib.localization import Candidates, Learning, Potentials, Weights
from loclearn_lib.localization.loop import Loop, vote
from loclearn_lib.localization.svm import train_svm


@pytest.mark.parametrize("cost", [0.3, 3, 100])
def test_svm_equals_liblinear(cost):
    x = np.random.default_rng(0).normal(0, 0.3, (220, 8)).astype(np.float32)
    x[:20, 0] += 0.5
    reference = LinearSVC(C=cost, class_weight={1: 1 / 20, 0: 1 / 200}, tol=1e-9).fit(
        x, np.arange(220) < 20
    )
    w, b = train_svm(x[:20], x[20:], cost, tolerance=1e-5)
    assert [*w, b] == approx([*reference.coef_[0], *reference.intercept_], abs=2e-3)


def planted(photos=24, labels=10):
    """Label 0 is the object, and looks alike everywhere. In a third of the photos, 1 is more salient."""
    rng = np.random.default_rng(0)
    x = rng.normal(0, 0.1, (photos, labels, 60)).astype(np.float32)
    x[:, 0, 0] += 0.8
    objectness = np.zeros((photos, labels))
    objectness[:, 0], objectness[::3, 1] = 0.5, 0.6
    windows = np.tile(np.arange(labels)[:, None] * 10 + [0, 0, 9, 9], (photos, 1, 1))
    return Candidates(windows, objectness, {"x": x}), {
        "x": rng.normal(0, 0.1, (300, 60)).astype(np.float32)
    }


@pytest.mark.parametrize("negatives", ["other photos", "same photos"])
def test_learning_corrects_a_wrong_minority(negatives):
    weights = Weights(1, {"x": 0}, {"x": 0.2}, trust=1)
    found = Loop(weights, Learning(negatives=negatives)).run(*planted())
    assert (found.labels[0] != 0).sum() == 8 and (found.labels[-1] == 0).all()
    assert len(found.labels) < 6 and (found.after(99) == found.boxes).all()


def test_a_photo_is_not_scored_by_its_own_choice():
    candidates, negatives = planted()
    labels = candidates.objectness.argmax(axis=1)
    changed = np.where(np.arange(24) == 0, 5, labels)
    before, after = (
        Learning(top_share=1).appearance(candidates, x, {"x": 1}, negatives)
        for x in (labels, changed)
    )
    assert (before[0] == after[0]).all() and (before[1] != after[1]).any()


@given(seeds)
def test_responsibilities_are_positive_ordered_and_sum_to_one(seed):
    scores = np.sort(np.random.default_rng(seed).normal(-5, 2, 9))
    rho = Learning().responsibilities(scores, 2)
    assert rho.sum() == approx(1) and rho[0] > 0 and (np.diff(rho) > 0).all()


def test_conditional_costs_are_differences_of_the_energy():
    candidates, _ = planted(4, 3)
    rho, labels, unary = (
        np.array([0.1, 0.2, 0.3, 0.4]),
        np.array([2, 0, 1, 0]),
        candidates.objectness,
    )
    crf = DistanceCRF(unary, candidates.features, {"x": 2}, responsibilities=rho)
    energies = np.array([crf.energy([2, 0, label, 0]) for label in range(3)])
    costs = (unary + 2 * Potentials().distances_to_others("x", candidates, rho, labels))[2]
    assert rho[2] * (costs - costs[0]) == approx(energies - energies[0], abs=1e-5)


def test_several_good_windows_outvote_one_slightly_better():
    windows = np.array([[50, 50, 60, 60], [0, 0, 10, 10], [0, 0, 12, 10], [0, 0, 14, 10]])
    assert vote(windows, np.array([0, 0.01, 0.01, 0.01]), 0.1).tolist() == [0, 0, 12, 10]


@given(seeds)
def test_a_cold_vote_is_the_best_window(seed):
    rng = np.random.default_rng(seed)
    windows, costs = random_windows(rng, 30, 50, 50), rng.permutation(30)
    assert (vote(windows, costs, 0.01) == windows[costs.argmin()]).all()


def test_the_published_learner_scores_by_the_signed_distance():
    (candidates, negatives), labels = planted(), np.zeros(24, int)
    x, literal = candidates.features["x"], Learning(top_share=1, folds=1, standardised=False)
    svm = LinearSVC(C=3, class_weight={1: 1 / 24, 0: 1 / 300}, tol=1e-9)
    svm.fit(np.vstack([x[:, 0], negatives["x"]]), np.arange(324) < 24)
    expected = svm.decision_function(np.vstack(x)) / np.linalg.norm(svm.coef_)
    assert literal.appearance(candidates, labels, {"x": 1}, negatives).ravel() == approx(
        expected, abs=0.03
    )
    assert literal.responsibilities(np.array([3.0, 1, -2]), 0) == approx([0.75, 0.25, 0], abs=1e-6)


@given(seeds)
def test_svms_in_closed_form_equal_liblinear_on_the_top_share(seed):
    rng = np.random.default_rng(seed)
    positives, negatives = np.split(rng.normal(0, 0.1, (112, 8)).astype(np.float32), [12])
    positives[:, 0] += 0.2

    def reference(some):
        svm = LinearSVC(C=3, class_weight={1: 1 / len(some), 0: 1 / 100}, tol=1e-9)
        svm.fit(np.vstack([some, negatives]), np.arange(len(some) + 100) < len(some))
        return np.append(svm.coef_, svm.intercept_)

    masks = np.arange(12) % 3 != np.arange(3)[:, None]
    planes = FixedNegatives(negatives, 3).train(positives, masks, 0.75, 1)
    for plane, some in zip(planes, (positives[mask] for mask in masks), strict=True):
        best = np.argsort(-some @ reference(some)[:-1])[:6]
        assert plane == approx(reference(some[best]), abs=1e-3)


def test_the_closed_form_declines_where_negatives_pass_their_margin():
    x = np.linspace(-9, 9, 20, dtype=np.float32)[:, None]
    assert FixedNegatives(x[:10], 100).train(x[10:], np.ones((1, 10), bool), 1, 0) is None


@pytest.mark.parametrize("solver", ["trws", "centroid"])
def test_stages_that_share_their_distances_equal_those_that_do_not(solver):
    class Anew(Potentials):
        pass

    weights = Weights(1, {"x": 0.3}, {"x": 0.2}, trust=1)
    kept, anew = (
        Loop(weights, Learning(), solver, {}, p).run(*planted()) for p in (Potentials(), Anew())
    )
    assert len(kept.labels) > 1 and np.array_equal(kept.labels, anew.labels)
    assert kept.energies == approx(anew.energies, rel=1e-5)
