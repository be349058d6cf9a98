import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm

from loclearn_lib.metrics import Estimate
from loclearn_lib.study import Chapter, Scoreboard, in_words
from loclearn_lib.study.claims import Claims, count_directions, direction_and_size, worded
from loclearn_lib.study.verdicts import comparison_verdict, figure_verdict


@pytest.mark.parametrize(
    ("published", "better", "verdict"),
    [
        (30, "higher", "reproduced"),
        (29.9, "higher", "exceeded"),
        (29, "higher", "exceeded"),
        (41, "higher", "not reproduced"),
        (41, "lower", "exceeded"),
        (29, "neither", "not reproduced"),
    ],
)
def test_figure_verdicts(published, better, verdict):
    assert figure_verdict(published, Estimate(35, 30, 40), better) == verdict


@pytest.mark.parametrize(
    ("published", "interval", "verdict", "words"),
    [
        (2, (1, 1.6), "reproduced", "is better"),
        (13, (1, 2), "partly reproduced", "is better"),
        (None, (1, 2), "reproduced", "is better"),
        (None, (-2, -1), "not reproduced", "is worse"),
        (None, (-1, 2), "inconclusive", "is not clearly different"),
        (-4, (1, 2), "not reproduced", "is better"),
        (-4, (-5, -1), "reproduced", "is worse"),
        (1, (0, 2), "inconclusive", "is not clearly different"),
        (13, (-1, 2), "not reproduced", "is not clearly different"),
    ],
)
def test_comparison_verdicts(published, interval, verdict, words):
    difference = Estimate(np.mean(interval), *interval)
    assert comparison_verdict(published, difference) == verdict
    assert in_words(difference).startswith(words)


def test_the_published_rounding_is_allowed_for():
    for published, reach in ((37, 0.5), (0.85, 0.005), (36.7, 0.05), (240, 0.5)):
        inside, outside = (Estimate(*[published + k * reach] * 3) for k in (0.9, 1.1))
        assert [figure_verdict(published, x) for x in (inside, outside)] == [
            "reproduced",
            "exceeded",
        ]


def test_on_other_data_only_signs_are_judged():
    claims = Claims("x", comparable=False)
    claims.figure("a", "", 2, Estimate(2, 1, 3))
    claims.comparison("b", "", None, Estimate(2, 1, 3))
    claims.comparison("c", "", 2, Estimate(2, 1, 3))
    assert claims.table()["verdict"].tolist() == ["not comparable", "reproduced", "not comparable"]


def test_scores_resample_replicates_and_pair_photos(demo):
    board = Scoreboard(demo.test_sets)
    true = [np.concatenate(s.truth) for s in demo.test_sets]
    wrong = [boxes + 1000 for boxes in true]
    board.add("one seed", [true])
    board.add("two seeds", [true, wrong])
    assert board.corloc("two seeds") == (50, 0, 100)
    assert board.gain("two seeds", "one seed") == (0, 0, 0)
    assert (
        board.accuracy("two seeds").value
        == board.agreement("one seed", "two seeds").value
        == approx(1)
    )
    assert board.summary(["one seed"]).index.tolist() == ["whole", "centre", "one seed"]


def test_text_from_papermill_is_converted_and_names_stay_text(tmp_path):
    namespace = {
        "data": "demo",
        "out": str(tmp_path),
        "photos": "false",
        "seeds": "[3, 4]",
        "jobs": 1,
    }
    chapter = Chapter("x", namespace)
    assert (namespace["photos"], namespace["seeds"]) == (False, [3, 4])
    chapter.table("t", pd.DataFrame({"gain": [-1.5]}, pd.Index(["=1+1"], name="set")), "")
    assert (tmp_path / "tables/x_t.csv").read_text() == "set,gain\n'=1+1,-1.5\n"


def verdict_of(kind, published, low, high):
    claims = Claims("made_up", True)
    getattr(claims, kind)("key", "", published, Estimate((low + high) / 2, low, high))
    return claims.table()["verdict"].item()


@pytest.mark.parametrize(
    ("kind", "published", "low", "high", "verdict"),
    [
        ("equivalence", 0, -1, 1, "reproduced"),
        ("equivalence", 0, 0.5, 2, "reproduced"),  # clearly not zero, yet as good as none
        ("equivalence", 0, -0.1, 6.7, "inconclusive"),  # a wide interval shows nothing
        ("equivalence", 0, 5, 9, "not reproduced"),
        ("equivalence", 0, 3.1, 9, "not reproduced"),
        ("equivalence", 0, -3.5, 3.5, "reproduced"),  # the 90% interval ends at 2.94
        ("equivalence", 0, -3.6, 3.6, "inconclusive"),
        ("equivalence", -1, -3.9, 0, "reproduced"),
        ("equivalence", -1, -4.9, 0.9, "inconclusive"),
        ("comparison", None, 0.1, 9, "reproduced"),
        ("comparison", 4, 3.1, 10.1, "reproduced"),
        ("comparison", 1, 1.6, 8, "partly reproduced"),
        ("comparison", 13, -4.9, 1.6, "not reproduced"),
        ("figure", 37, 33, 41, "reproduced"),
        ("figure", 37, 30, 37, "reproduced"),
        ("figure", 37, 38, 45, "exceeded"),
    ],
)
def test_there_is_no_rule_for_close_calls(kind, published, low, high, verdict):
    assert verdict_of(kind, published, low, high) == verdict


@given(st.none() | st.integers(-20, 20).filter(bool), st.floats(0.01, 20), st.floats(0, 20))
def test_an_interval_that_excludes_zero_is_never_inconclusive(published, near, width):
    for low, high in ((near, near + width), (-near - width, -near)):
        assert verdict_of("comparison", published, low, high) != "inconclusive"


def test_equivalence_is_recorded_with_the_90_percent_interval():
    claims, normal = Claims("made_up", True), norm(1, 2)
    claims.equivalence("key", "", 0, Estimate(1, *normal.interval(0.95)))
    (row,) = claims.as_text()
    assert (float(row["ci_low"]), float(row["ci_high"])) == approx(normal.interval(0.9), rel=1e-5)
    assert worded(row)["interval"].endswith("(90%)")


def test_direction_and_size_are_told_and_counted_apart():
    claims = Claims("made_up", True)
    cases = {
        "direction and size hold": (4, 3, 10),
        "direction holds, size differs": (13, 3, 10),
        "direction holds": (None, 3, 10),
        "direction unclear": (4, -1, 10),
        "direction unclear, size differs": (13, -1, 10),
        "direction reversed": (4, -10, -3),
    }
    for key, (published, low, high) in cases.items():
        claims.comparison(key, "", published, Estimate((low + high) / 2, low, high))
    claims.figure("figure", "", 4, Estimate(4, 3, 5))
    claims.equivalence("no effect", "", 0, Estimate(0, -1, 1))
    claims.certain("could hardly fail", "", Estimate(4, 3, 5))
    assert list(map(direction_and_size, claims.as_text())) == [*cases, "", "", ""]
    assert re.findall(r"\d+", count_directions(claims.as_text())) == ["3", "6", "2", "1"]


def test_further_replicates_follow_the_seeds(tmp_path):
    chapter = Chapter("x", {"data": "demo", "out": str(tmp_path), "seeds": [7, 2], "jobs": 1})
    assert [chapter.scoreboard(replicates=n).seeds for n in (1, 4)] == [[7, 2], [7, 2, 8, 9]]


def test_arithmetic_is_weighed_apart():
    claims = Claims("made_up", False)
    claims.exact("right", "", 99, 99.01)
    claims.exact("wrong", "", 5.8, 0.73, digits=1)
    assert claims.table()[["weight", "verdict"]].to_numpy().tolist() == [
        ["arithmetic", "reproduced"],
        ["arithmetic", "not reproduced"],
    ]
