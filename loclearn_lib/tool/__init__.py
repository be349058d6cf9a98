"""Boxes for a user's own photos, with parameters that ship in the package."""

from loclearn_lib.data.evaluation import Evaluation, evaluate
from loclearn_lib.runtime.extras import has_deep_extra
from loclearn_lib.tool.finding import localize
from loclearn_lib.tool.labelling import label_photos

__all__ = ["Evaluation", "evaluate", "has_deep_extra", "label_photos", "localize"]
