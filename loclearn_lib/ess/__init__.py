"""Subwindow search, and detectors that are trained on boxes."""

from loclearn_lib.ess.binary import BinaryDetector
from loclearn_lib.ess.detector import Detections, Detector
from loclearn_lib.ess.landscapes import landscapes
from loclearn_lib.ess.rerank import RerankedDetector
from loclearn_lib.ess.scoring import MISTAKES, Ranking, estimate, photo_draws, rank
from loclearn_lib.ess.sliding import exhaustive
from loclearn_lib.ess.structured import StructuredDetector
from loclearn_lib.ess.subwindow import Found, best_boxes, max_subwindow, search
from loclearn_lib.ess.weak import weak_labels

__all__ = [
    "MISTAKES",
    "BinaryDetector",
    "Detections",
    "Detector",
    "Found",
    "Ranking",
    "RerankedDetector",
    "StructuredDetector",
    "best_boxes",
    "estimate",
    "exhaustive",
    "landscapes",
    "max_subwindow",
    "photo_draws",
    "rank",
    "search",
    "weak_labels",
]
