"""Which of the library's code a computation can run, and a digest of just that code.

From some definitions it follows every name that they use, also through imports. Of a class that is
reached, a method counts once reached code names it: `cue.describe` may be the `describe` of any of
them. Layout, comments, docstrings and the types in signatures count for nothing.
"""

import ast
import hashlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

Name = tuple[str, str]  # a module, and a name at its top level; "" is the module as a value

_PACKAGE = Path(__file__).parents[1]
# Read at import, so that a file edited under a live kernel cannot relabel the old code's results.
SOURCES = {
    ".".join(path.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(".__init__"): (
        path.read_bytes()
    )
    for path in _PACKAGE.rglob("*.py")
}
_PLUMBING = (
    "loclearn_lib.runtime"  # decides where and whether a result is computed, never what it is
)
_OUTPUT_ONLY = {"save", "plot", "__repr__"}  # methods that no result depends on
_PLAIN_BASES = {
    "ABC",
    "NamedTuple",
    "Sequence",
}  # another package's class may call any method of its heir


class _Code(NamedTuple):
    """A statement: its syntax, the globals and imports that it reads, and the attributes that it names."""

    text: str
    names: frozenset[Name]
    attributes: frozenset[str]


class _Module(NamedTuple):
    definitions: dict[str, list[_Code]]  # under "*", what runs for its effect
    methods: dict[str, dict[str, list[_Code]]]  # by class


@cache
def library_code(roots: frozenset[Name], attributes: frozenset[str]) -> bytes:
    """A digest of all that `roots` can run, where other code may also use these `attributes`."""
    texts = sorted(
        (name, [code.text for code in x]) for name, x in reached(roots, attributes).items()
    )
    return hashlib.sha256(repr(texts).encode()).digest()


def script_code(source: str) -> bytes:
    """The same for a program that imports the library, with the program itself."""
    _strip(tree := ast.parse(source))
    code = _code(tree, "__main__")
    return code.text.encode() + library_code(code.names, code.attributes)


def reached(roots: frozenset[Name], attributes: frozenset[str]) -> dict[Name, list[_Code]]:
    """By module and name, which for a method is `Class.method`."""
    found: dict[Name, list[_Code]] = {}
    names, used = set(roots), set(attributes)
    while new := {name: x for name, x in _within_reach(names, used) if name not in found}:
        found |= new
        for code in (code for statements in new.values() for code in statements):
            names |= code.names
            used |= code.attributes
    return found


def members(name: Name) -> set[str]:
    """The names of a class's methods."""
    return set(_module(name[0]).methods.get(name[1], ()))


def _within_reach(names: set[Name], used: set[str]) -> Iterator[tuple[Name, list[_Code]]]:
    for module, name in names:
        if f"{module}.{name}" in SOURCES:
            module, name = f"{module}.{name}", ""
        if module not in SOURCES or module.startswith(_PLUMBING):
            continue
        definitions, methods = _module(module)
        for defined in ({name} if name else used) & definitions.keys():
            yield (module, defined), definitions[defined]
            yield (module, "*"), definitions["*"]
            for method in (used - _OUTPUT_ONLY) & methods.get(defined, {}).keys():
                yield (module, f"{defined}.{method}"), methods[defined][method]


@cache
def _module(module: str) -> _Module:
    parsed = _Module({"*": []}, {})
    _strip(tree := ast.parse(SOURCES[module]))
    for node in ast.walk(tree):  # wherever they stand
        if isinstance(node, ast.Import | ast.ImportFrom):
            for bound, origin in _imported(node):
                code = _Code(repr(origin), frozenset([origin]), frozenset())
                parsed.definitions.setdefault(bound, []).append(code)
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and not _has_foreign_base(node, parsed):
            parsed.methods[node.name] = {}
            for method in node.body.copy():
                if isinstance(method, ast.FunctionDef) and _is_called_by_name(method.name):
                    parsed.methods[node.name].setdefault(method.name, []).append(
                        _code(method, module)
                    )
                    node.body.remove(method)
        for name in _defined_by(node):
            parsed.definitions.setdefault(name, []).append(_code(node, module))
    return parsed


def _imported(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, Name]]:
    for alias in node.names:
        if isinstance(node, ast.ImportFrom):
            yield alias.asname or alias.name, (f"{node.module}", alias.name)
        else:
            yield alias.asname or alias.name.partition(".")[0], (alias.name, "")


def _has_foreign_base(node: ast.ClassDef, module: _Module) -> bool:
    for base in node.bases:
        name = ast.unparse(base).partition(".")[0].partition("[")[0]
        origins = [origin for code in module.definitions.get(name, ()) for origin in code.names]
        ours = name in module.methods or any(home in SOURCES for home, _ in origins)
        if not (ours or name in _PLAIN_BASES):
            return True
    return False


def _is_called_by_name(method: str) -> bool:
    """Python calls the special methods, and the plumbing `_state` and `_from_state`."""
    return method in _OUTPUT_ONLY or not method.endswith(("__", "_state"))


def _defined_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.FunctionDef() | ast.ClassDef():
            return [node.name]
        case ast.Assign() | ast.AugAssign() | ast.AnnAssign():
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            return [x.id for target in targets for x in ast.walk(target) if isinstance(x, ast.Name)]
        case ast.Import() | ast.ImportFrom() | ast.If(ast.Name("TYPE_CHECKING")):
            return []
    return ["*"]


def _strip(tree: ast.AST) -> None:
    """Take out what never runs."""
    for node in ast.walk(tree):
        match node:
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef():
                node.returns = None
            case ast.AnnAssign():  # a dataclass reads this one, and runs nothing of it
                node.annotation = ast.Constant(f": {ast.unparse(node.annotation)}")
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [
                x
                for x in body
                if not (isinstance(x, ast.Expr) and isinstance(x.value, ast.Constant))
            ]


def _code(tree: ast.AST, module: str) -> _Code:
    names: set[Name] = set()
    attributes: set[str] = set()
    for node in ast.walk(tree):
        match node:
            case ast.Name(name):
                names.add((module, name))
            case ast.Import() | ast.ImportFrom():
                names.update(origin for _, origin in _imported(node))
            case ast.Attribute(attr=name) | ast.Constant(str(name)):  # the second for `getattr`
                attributes.add(name)
    return _Code(ast.dump(tree), frozenset(names), frozenset(attributes))
