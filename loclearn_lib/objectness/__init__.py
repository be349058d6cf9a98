"""From a photo to scored candidate windows."""

from loclearn_lib.objectness.bayes import Objectness
from loclearn_lib.objectness.learned import LearnedObjectness
from loclearn_lib.objectness.proposer import Proposals, Proposer, RandomWindows

__all__ = ["LearnedObjectness", "Objectness", "Proposals", "Proposer", "RandomWindows"]
