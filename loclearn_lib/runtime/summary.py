"""Short descriptions of large objects, so that any of them can end a notebook's cell."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)

_MOST_ITEMS = 6
_MOST_CHARACTERS = 140  # of one attribute


def summarised(kind: T) -> T:
    """Give a dataclass or a named tuple `summary` as its `__repr__`."""
    kind.__repr__ = summary  # type: ignore[method-assign, assignment]
    return kind


def summary(value: Any) -> str:
    """A `__repr__` with the public attributes, less those that are fitted (`name_`) or None."""
    attributes = value._asdict() if hasattr(value, "_asdict") else vars(value)
    shown = {k: v for k, v in attributes.items() if v is not None and "_" not in (k[0], k[-1])}
    return f"{type(value).__name__}({', '.join(f'{k}={_brief(v)}' for k, v in shown.items())})"


def _brief(value: Any) -> str:
    if getattr(value, "ndim", 0):
        few = isinstance(value, np.ndarray) and value.size <= _MOST_ITEMS
        return repr(value.tolist()) if few else f"<array {tuple(value.shape)}>"
    if isinstance(value, Mapping):
        text = f"{{{', '.join(f'{key!r}: {_brief(item)}' for key, item in value.items())}}}"
    elif type(value) in (list, tuple):
        text = f"[{', '.join(map(_brief, value))}]" if len(value) <= _MOST_ITEMS else ""
    else:
        text = getattr(value, "__name__", None) or repr(value)
        return text if len(text) <= _MOST_CHARACTERS else f"{type(value).__name__}(…)"
    return text if 0 < len(text) <= _MOST_CHARACTERS else f"<{len(value):,} items>"
