"""Cheaper distances: binary codes, overlap bounds and Distance-Overlap."""

from loclearn_lib.distances.bounds import OverlapBound, chist_bound, two_case_bound
from loclearn_lib.distances.distance_overlap import DistanceOverlap
from loclearn_lib.distances.lsbc import LSBC, exact_distances, expected_share, thesis_distances
from loclearn_lib.distances.popcount import hamming

__all__ = [
    "LSBC",
    "DistanceOverlap",
    "OverlapBound",
    "chist_bound",
    "exact_distances",
    "expected_share",
    "hamming",
    "thesis_distances",
    "two_case_bound",
]
