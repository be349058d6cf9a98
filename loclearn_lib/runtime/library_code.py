"""Digests of the library's own code, module by module."""

import ast
import hashlib
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_WRAPPERS = "loclearn_lib.released"  # imports every layer, and computes nothing
# Read at import, so that a file edited under a live kernel cannot relabel the old code's results.
SOURCES = {
    ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_bytes()
    )
    for path in _PACKAGE.rglob("*.py")
}


@cache
def library_code(module: str) -> bytes:
    """A digest of a module, and of every library module that it imports, however indirectly."""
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
    tree = ast.parse(SOURCES[module])
    imports = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports += [f"{node.module}", *(f"{node.module}.{name.name}" for name in node.names)]
        elif isinstance(node, ast.Import):
            imports += [name.name for name in node.names]
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None
    return ast.dump(tree), [name for name in imports if name in SOURCES and name != _WRAPPERS]
