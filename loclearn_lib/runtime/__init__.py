"""The cache, workers and progress."""

from loclearn_lib.runtime.cache import cache_dir, cached
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.workers import parallel_map, use_workers

__all__ = ["InputError", "cache_dir", "cached", "parallel_map", "use_workers"]
