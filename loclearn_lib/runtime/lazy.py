"""Names that are imported on first use."""

from collections.abc import Callable, Collection
from importlib import import_module
from typing import Any


def released_names(package: str, public: Collection[str]) -> Callable[[str], Any]:
    """A package's `__getattr__`: a public name that it no longer defines is in `released.py`."""

    def lookup(name: str) -> Any:
        if name not in public:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        return getattr(import_module("loclearn_lib.released"), name)

    return lookup
