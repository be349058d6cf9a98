"""Meta-training, the localize-and-learn loop, and divide and conquer."""

from loclearn_lib.localization.binary import with_binary_codes
from loclearn_lib.localization.candidates import Candidates
from loclearn_lib.localization.divide_and_conquer import Divided, conquer, divide, solve_divided
from loclearn_lib.localization.instances import Instances
from loclearn_lib.localization.learning import Learning
from loclearn_lib.localization.loclearn import LocLearn
from loclearn_lib.localization.loop import Localization, Loop, Potentials
from loclearn_lib.localization.problem import Problem
from loclearn_lib.localization.sparse import FILLS, PrunedSet, joined_descriptors, localize_sparsely
from loclearn_lib.localization.weights import Weights

__all__ = [
    "FILLS",
    "Candidates",
    "Divided",
    "Instances",
    "Learning",
    "LocLearn",
    "Localization",
    "Loop",
    "Potentials",
    "Problem",
    "PrunedSet",
    "Weights",
    "conquer",
    "divide",
    "joined_descriptors",
    "localize_sparsely",
    "solve_divided",
    "with_binary_codes",
]
