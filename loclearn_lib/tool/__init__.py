"""Boxes for a user's own photos, with parameters that ship in the package."""

from loclearn_lib.data.evaluation import Evaluation, evaluate
from loclearn_lib.runtime.lazy import released_names
from loclearn_lib.tool.finding import localize
from loclearn_lib.tool.labelling import label_photos
from loclearn_lib.tool.methods import has_deep_extra

__all__ = ["Evaluation", "evaluate", "has_deep_extra", "label_photos", "localize"]
__all__ += ["load_method"]  # in released.py
__getattr__ = released_names(__name__, __all__)
