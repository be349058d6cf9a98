import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from loclearn_lib.metrics import OUTCOMES, Estimate
from loclearn_lib.study import Chapter, Scoreboard, corloc_chart, line_chart, with_interval
from loclearn_lib.study.claims import Claims, worded
from loclearn_lib.study.examples import kinds_of_outcome, outcomes, successes_and_failures, typical
from loclearn_lib.study.latex import as_latex
from loclearn_lib.study.points import plotted_points
from loclearn_lib.study.records import command
from loclearn_lib.study.tables import as_html, as_shown, plain


@given(st.floats(-1e12, 1e12).filter(lambda x: x == 0 or abs(x) > 1e-12))
def test_a_number_is_plain_and_right_to_three_digits(number):
    assert re.fullmatch(r"-?[\d,]+(\.\d+)?", plain(number)) and plain(number) != "-0"
    assert float(plain(number).replace(",", "")) == approx(number, rel=0.0051, abs=0)
    assert plain(number, 1) != "-0.0"


def test_a_shown_table_has_words_and_intervals():
    rows = [
        {"kept": True, "W": 10_000, "note": "<b>"} | with_interval("gain", Estimate(-0.01, -1, 2))
    ]
    shown = as_shown(pd.DataFrame(rows).astype({"low": float, "high": float}), 1)
    assert shown.to_dict("records") == [
        {"kept": "yes", "W": "10,000", "note": "<b>", "gain": "0.0", "95% interval": "-1.0 to 2.0"}
    ]
    assert "&lt;b&gt;" in as_html(shown)


def test_text_stays_text_in_latex():
    table = pd.DataFrame({"κ (%)": [r"\input{a_b} & $5"], "value": [1234.56]})
    lines = as_latex(as_shown(table, 1)).splitlines()
    assert r"$\kappa$ (\%) & value \\" in lines
    assert r"\textbackslash{}input\{a\_b\} \& \$5 & 1,234.6 \\" in lines


def test_a_table_too_large_for_a_page_goes_on_and_loses_no_cell():
    table = pd.DataFrame(1000 + np.arange(60 * 14).reshape(60, 14)).astype(str)
    parts = as_latex(as_shown(table, None)).split(r"\bigskip")
    assert len(parts) > 2 and all(part.count("\n") < 50 for part in parts)
    assert all(line.count("&") < 8 for part in parts for line in part.splitlines())
    assert set(re.findall(r"\d{4}", "".join(parts))) == set(table.to_numpy().flat)


def test_a_claim_must_find_its_number_in_the_row_that_it_names(tmp_path):
    chapter, ours = Chapter("x", {"out": tmp_path, "jobs": 1}), Estimate(38.1, 35, 41)
    rows = {"sample": {"skipped": 26.9}, "all": {"skipped": 38.1}}
    chapter.table("skipped", rows, "", index="tables")
    chapter.claims.figure("s", "", 77, ours, evidence=("skipped", "all"))
    for evidence, message in (
        (("skipped", "sample"), "does not show 38.1"),
        (("skipped", "other"), "no table"),
        (("other", "all"), "no table"),
    ):
        with pytest.raises(ValueError, match=message):
            chapter.claims.figure("s", "", 77, ours, evidence=evidence)


def test_a_size_from_other_photos_is_shown_and_decides_nothing():
    claims = Claims("x", True)
    claims.comparison("a", "", None, Estimate(0.042, 0.027, 0.054), elsewhere=0.074, unit="AP")
    (row,) = claims.as_text()
    assert row["verdict"] == "reproduced" and worded(row) == {
        "published": "+0.074 AP, on other photos",
        "measured": "+0.042 AP",
        "interval": "+0.027 to +0.054",
    }


def test_a_gain_is_the_difference_of_the_figures_beside_it(demo):
    board = Scoreboard(demo.test_sets)
    true = [np.concatenate(s.truth) for s in demo.test_sets]
    wrong = [boxes + 1000 for boxes in true]
    board.add("few", [true])
    board.add("many", [wrong, true])
    assert board.corloc("many").value == 50
    assert board.change("few", "many").startswith(
        "from 0.0% to 100.0% in the first replicate, a change of +100.0 points"
    )
    assert "replicates that both" in board.summary(against="many").attrs["note"]


def test_a_charts_points_are_those_that_it_was_given(demo):
    lines = {"d": [Estimate(2, 1, 3), Estimate(5, 4, 7)]}
    figure = line_chart([10, 20], lines, {"d": {10: 9}}, ("centre", 1), xlabel="bits")
    assert plotted_points(figure).fillna(0).values.tolist() == [
        ["d", 10, 2, 1, 3],
        ["d", 20, 5, 4, 7],
        ["d, published", 10, 9, 0, 0],
    ]
    summary = Scoreboard(demo.test_sets).summary()
    points = plotted_points(corloc_chart(summary)).set_index("setup")
    assert points["CorLoc (%)"].to_dict() == summary["CorLoc"].to_dict()


def test_each_kind_of_outcome_has_its_picture():
    titles = [axes.get_title() for axes in kinds_of_outcome().axes if axes.images]
    assert [title.partition(",")[0] for title in titles] == list(OUTCOMES)


def test_a_gallery_has_a_success_and_a_failure_of_every_class_in_either_pose(demo):
    board = Scoreboard(demo.test_sets)
    boxes = [np.concatenate(s.truth) + 1000 * (s.viewpoint == "left") for s in demo.test_sets]
    board.add("right alone", [boxes])
    picks = typical(outcomes(board, "right alone"))
    classes = sorted({s.label for s in demo.test_sets})
    assert picks[["class", "viewpoint", "outcome"]].to_numpy().tolist() == [
        [label, *ending]
        for label in classes
        for ending in (("right", "right"), ("left", "elsewhere"))
    ]
    panels = successes_and_failures(board, ["right alone"]).axes
    for axes, photo in zip(panels, picks["image"], strict=True):
        assert photo in axes.get_title() and len(axes.patches) == 2


def test_the_recorded_command_names_no_place():
    overrides = {"data": "/home/me/VOC 7", "scheduler": "tcp://mine:1", "photos": "False"}
    expected = "loclearn study ess --params voc07 --data 'VOC 7' -p photos False"
    assert command(["ess"], "/home/me/voc07", overrides) == expected
