"""What notebooks use to score, draw and report."""

from loclearn_lib.study.chapter import Chapter
from loclearn_lib.study.drawings import Panel, diagram, draw_panel, gallery
from loclearn_lib.study.plots import corloc_chart, interval_lines, log_x, log_y
from loclearn_lib.study.scoreboard import Scoreboard, in_words
from loclearn_lib.study.timing import best_time, peak_bytes

__all__ = [
    "Chapter",
    "Panel",
    "Scoreboard",
    "best_time",
    "corloc_chart",
    "diagram",
    "draw_panel",
    "gallery",
    "in_words",
    "interval_lines",
    "log_x",
    "log_y",
    "peak_bytes",
]
