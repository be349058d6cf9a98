"""Digests of values together with the code behind them: the keys of the cache."""

import ast
import dataclasses
import hashlib
import sys
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from types import MethodType
from typing import Any

import cloudpickle
import numpy as np

_PACKAGE = Path(__file__).parents[1]
# Read at import, so that a file edited under a live kernel cannot relabel the old code's results.
_SOURCES = {
    ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_bytes()
    )
    for path in _PACKAGE.rglob("*.py")
}


def fingerprint(value: object) -> str:
    """Digest arrays, containers, dataclasses and functions by their content.

    A function or an instance also stands for its module and for every library module which that
    one imports, however indirectly. An object with `__fingerprint__()` stands for what that returns.
    """
    digest = hashlib.sha256()
    for part in _parts(value):
        digest.update(len(part).to_bytes(8) + part)
    return digest.hexdigest()[:32]


def _parts(value: Any) -> Iterator[bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value).encode()
    elif isinstance(value, np.ndarray):
        yield f"{value.dtype}{value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, list | tuple):
        yield b"[%d" % len(value)
        for item in value:
            yield from _parts(item)
    elif isinstance(value, dict):
        yield from _parts(list(value.items()))
    elif isinstance(value, partial):
        yield from _parts((value.func, value.args, value.keywords))
    elif isinstance(value, MethodType):
        yield from _parts((value.__func__, value.__self__))
    elif hasattr(value, "__qualname__"):
        yield _code_of(value)
    elif hasattr(value, "__fingerprint__"):
        yield from _parts((type(value), value.__fingerprint__()))
    elif dataclasses.is_dataclass(value) or hasattr(value, "__dict__"):
        yield from _parts((type(value), sorted(vars(value).items())))
    else:
        raise TypeError(f"cannot fingerprint a {type(value).__name__}")


def _code_of(definition: Any) -> bytes:
    module = definition.__module__
    if module in _SOURCES:
        return definition.__qualname__.encode() + _library_code(module)
    # A user's own, which may call any of the library. A notebook's is pickled with its code, and a
    # module's by name alone.
    path = getattr(sys.modules.get(module), "__file__", None)
    source = Path(path).read_bytes() if path else b""
    return cloudpickle.dumps(definition) + source + b"".join(map(_library_code, sorted(_SOURCES)))


@cache
def _library_code(module: str) -> bytes:
    reached, pending = {}, [module]
    while pending:
        name = pending.pop()
        if name not in reached:
            reached[name], imports = _parse(name)
            pending += imports
    return hashlib.sha256(repr(sorted(reached.items())).encode()).digest()


@cache
def _parse(module: str) -> tuple[str, list[str]]:
    """A module's code, less layout, comments and docstrings; and its imports from the library."""
    tree = ast.parse(_SOURCES[module])
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}", *(f"{node.module}.{name.name}" for name in node.names)]
        elif isinstance(node, ast.Import):
            imports += [name.name for name in node.names]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.dump(tree), [name for name in imports if name in _SOURCES]
