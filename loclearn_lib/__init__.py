"""Find the common object in photos that have no boxes.

The names here and in each subpackage's `__all__` are the public interface.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from loclearn_lib.ess import max_subwindow
    from loclearn_lib.inference import DistanceCRF, solve
    from loclearn_lib.localization import LocLearn
    from loclearn_lib.runtime.errors import InputError
    from loclearn_lib.tool import localize

__all__ = ["DistanceCRF", "InputError", "LocLearn", "localize", "max_subwindow", "solve"]

_HOMES = {
    "DistanceCRF": "inference",
    "InputError": "runtime",
    "LocLearn": "localization",
    "localize": "tool",
    "max_subwindow": "ess",
    "solve": "inference",
}


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a solver or `--help` does not wait for scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
