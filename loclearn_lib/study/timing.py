"""Time and memory for notebooks, which report them as ratios within one run."""

import os
import tempfile
import timeit
import tracemalloc
from collections.abc import Callable
from unittest.mock import patch

from threadpoolctl import threadpool_limits


def best_time(function: Callable[[], object], repeats: int = 5) -> float:
    """The least of several wall times in seconds, on one thread. Repeats leave compiling out."""
    with threadpool_limits(1):
        return min(timeit.repeat(function, number=1, repeat=repeats))


def cold_time(function: Callable[[], object]) -> float:
    """One wall time with an empty cache. Workers that already run do not see it."""
    with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, LOCLEARN_CACHE=empty):
        return best_time(function, 1)


def peak_bytes(function: Callable[[], object]) -> int:
    """The most memory that a call holds at once, beyond what was there before it."""
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
