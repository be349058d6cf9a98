"""Boxes for a user's own photos, with parameters that ship in the package."""

from loclearn_lib.tool.evaluation import Evaluation, evaluate
from loclearn_lib.tool.finding import localize
from loclearn_lib.tool.methods import has_deep_extra, load_method

__all__ = ["Evaluation", "evaluate", "has_deep_extra", "load_method", "localize"]
