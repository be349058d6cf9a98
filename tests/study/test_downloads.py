import numpy as np
import pandas as pd

from loclearn_lib.metrics import Estimate
from loclearn_lib.study import Scoreboard, corloc_chart, line_chart
from loclearn_lib.study.downloads import as_latex, plotted_points
from loclearn_lib.study.examples import best_to_worst
from loclearn_lib.study.records import command


def test_text_stays_text_in_latex():
    table = pd.DataFrame({"κ (%)": [r"\input{a_b} & $5"], "value": [1234.56]})
    lines = as_latex(table, "{:,.1f}").splitlines()
    assert r"$\kappa$ (\%) & value \\" in lines
    assert r"\textbackslash{}input\{a\_b\} \& \$5 & 1,234.6 \\" in lines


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


def test_empty_frames_hold_neither_a_photo_nor_a_true_box(demo):
    board = Scoreboard(demo.test_sets[:1])
    for empty in (True, False):
        axes = best_to_worst(board, ["centre"], empty).axes[0]
        assert (np.ptp(axes.images[0].get_array()) == 0) == empty == (len(axes.patches) == 1)


def test_the_recorded_command_names_no_place():
    overrides = {"data": "/home/me/VOC 7", "scheduler": "tcp://mine:1", "photos": "False"}
    expected = "loclearn study ess --params voc07 --data 'VOC 7' -p photos False"
    assert command(["ess"], "/home/me/voc07", overrides) == expected
