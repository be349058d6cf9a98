"""Digests of values together with the code behind them: the keys of the cache."""

import copyreg
import dis
import hashlib
import os
import sys
import sysconfig
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from types import (
    CodeType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np
import xxhash

from loclearn_lib.runtime.library_code import SOURCES, Name, library_code, members

_SLOTS = (GetSetDescriptorType, MemberDescriptorType)  # their values come with an instance
_WRAPPERS = (
    "staticmethod",
    "classmethod",
    "_lru_cache_wrapper",
    "CPUDispatcher",
)  # the last is numba's
_MOST_FILES = 1000  # in a folder that a value names


class NoFingerprint(TypeError):
    """A value whose content cannot be known, such as an open file."""


@dataclass
class _Met:
    """The code that a walk through some values has met."""

    users: dict[Any, int] = field(
        default_factory=dict
    )  # each with a number, as it may refer to itself
    library: set[Name] = field(default_factory=set)
    attributes: set[str] = field(default_factory=set)  # that the code names
    has_function: bool = False


def fingerprint(value: object, quick: bool = False) -> str:
    """Digest a value by its content, and a `Path` by that of its files too.

    The library's code stands for all that it can run: see `library_code`. A user's code stands for what
    it is in memory, with all that it refers to; and an installed package's for its version and the one
    module that defines it. An object with `__fingerprint__()` stands for what that returns.

    A `quick` digest takes a tenth of the time on large arrays. Stored files hold the other kind.
    """
    digest, met = xxhash.xxh3_128() if quick else hashlib.sha256(), _Met()
    try:
        for part in _parts(value, met):
            digest.update(len(part).to_bytes(8))
            digest.update(part)
    except RecursionError:
        raise NoFingerprint("a value contains itself") from None
    if met.library:
        digest.update(library_code(*_roots(met)))
    return digest.hexdigest()[:32]


def library_roots(value: object) -> tuple[frozenset[Name], frozenset[str]]:
    """Where the library's code behind a value starts, as `library_code` takes it."""
    deque(_parts(value, met := _Met()), maxlen=0)
    return _roots(met)


def _roots(met: _Met) -> tuple[frozenset[Name], frozenset[str]]:
    if not met.has_function:  # then nothing says which of the objects' methods will be called
        met.attributes.update(*map(members, met.library))
    return frozenset(met.library), frozenset(met.attributes)


def imported_code(value: object) -> list:
    """The user's modules, classes and functions behind a value, which a worker imports by name."""
    met = _Met()
    with suppress(NoFingerprint, RecursionError):
        deque(_parts(value, met), maxlen=0)
    homes = ((x, sys.modules.get(getattr(x, "__module__", x.__name__) or "")) for x in met.users)
    return [
        x
        for x, home in homes
        if home and home.__name__ != "__main__" and (x is home or vars(home).get(x.__name__) is x)
    ]


def _parts(value: Any, met: _Met) -> Iterator[bytes]:
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, str | bytes | int | float):
        yield repr(value).encode()
    elif type(value) is np.ndarray and not value.dtype.hasobject:
        yield f"{_dtype_name(value.dtype)}{value.shape}".encode()
        yield value.tobytes()
    elif isinstance(value, list | tuple):
        yield b"[%d" % len(value)
        if type(value) not in (list, tuple):  # it may have methods
            yield from _parts(type(value), met)
        for item in value:
            yield from _parts(item, met)
    else:
        yield from _parts(_content(value, met), met)


_dtype_name = cache(str)  # NumPy takes longer to name a type than we to digest a small array


def _content(value: Any, met: _Met) -> Any:
    """Simpler values that say all there is to this one."""
    if type(value) is dict:
        return list(value.items())
    if isinstance(value, type | FunctionType | ModuleType):
        return _definition(value, met)
    if hasattr(type(value), "__fingerprint__"):
        return type(value), value.__fingerprint__()
    if type(value).__module__ in SOURCES:
        return type(value), sorted(vars(value).items())
    if isinstance(value, set | frozenset):
        return "set", sorted(map(fingerprint, value))
    if isinstance(value, os.PathLike):
        return "path", os.fspath(value), _files(Path(value))
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, property | cached_property):
        return getattr(value, "fget", None) or vars(value)["func"]
    if type(value).__name__ in _WRAPPERS:
        return type(value), value.__wrapped__
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        plain = value.detach().cpu().to_dense()  # its pickle would hold an address
        return str(value.dtype), (plain.float() if plain.dtype == torch.bfloat16 else plain).numpy()
    return type(value), _as_pickled(value)


def _as_pickled(value: Any) -> Any:
    try:
        reducer: Any = copyreg.dispatch_table.get(type(value))
        state = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception as error:  # whatever the object's own code raises
        raise NoFingerprint(f"a {type(value).__name__} has no fingerprint: {error}") from None
    if isinstance(state, str):  # a name in its module
        return getattr(value, "__module__", None), state
    return [list(part) if isinstance(part, Iterator) else part for part in state]


def _files(path: Path) -> list[tuple[str, str]]:
    files = list(islice(filter(Path.is_file, chain([path], path.rglob("*"))), _MOST_FILES + 1))
    if len(files) > _MOST_FILES:
        raise NoFingerprint(f"{path} holds more than {_MOST_FILES:,} files")
    versions = ((s.st_size, s.st_mtime_ns, s.st_ctime_ns) for s in map(Path.stat, files))
    return sorted((str(f), _file_digest(f, v)) for f, v in zip(files, versions, strict=True))


@lru_cache(maxsize=4 * _MOST_FILES)
def _file_digest(path: Path, _version: tuple) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _definition(value: Any, met: _Met) -> Any:
    module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or ""
    name = getattr(value, "__qualname__", "")
    if isinstance(value, FunctionType) and _is_decorated(value):
        return vars(value)["__wrapped__"]
    if module in SOURCES and isinstance(value, ModuleType):
        return module, sorted(SOURCES.items())
    if value in met.users:
        return met.users[value]
    origin: Any
    if module in SOURCES:
        origin = _of_library(value, met)
    elif not (origin := _installed(module)):
        met.users[value] = len(met.users)
        origin = _function(value, met) if isinstance(value, FunctionType) else _members(value)
    closure = value.__closure__ if isinstance(value, FunctionType) else None
    return name, origin, [cell.cell_contents for cell in closure or ()]


def _of_library(value: Any, met: _Met) -> Any:
    """Note where it is defined. Its bytecode tells the lambdas of one definition apart."""
    top, *inner = value.__qualname__.split(".")
    if not isinstance(value, FunctionType):
        met.library.add((value.__module__, top))
        return value.__module__
    met.has_function = True
    met.library.update((value.__module__, name) for name in (top, *_names_in(value.__code__)))
    met.attributes.update(inner, _names_in(value.__code__))
    return value.__module__, _code(value.__code__, {}) if value.__name__ == "<lambda>" else None


def _names_in(code: CodeType) -> Iterator[str]:
    """Of globals and attributes, and any text that `getattr` may be given."""
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)
        elif isinstance(constant, str) and constant.isidentifier():
            yield constant


def _is_decorated(function: FunctionType) -> bool:
    """By the library, as with `cached`, or by an installed package: the wrapper changes no result."""
    home = function.__globals__.get("__name__", "")
    return hasattr(function, "__wrapped__") and bool(home in SOURCES or _installed(home))


@cache
def _installed(module: str) -> tuple | None:
    """What stands for a module of Python's or of an installed package. None for a user's own."""
    package = module.partition(".")[0]
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if package in sys.stdlib_module_names and (
        not file.name or file.is_relative_to(sysconfig.get_path("stdlib"))
    ):
        return module, sys.version
    home = Path(getattr(sys.modules.get(package), "__file__", None) or file)
    if {"site-packages", "dist-packages"} & set(home.parts):
        version = getattr(sys.modules[package], "__version__", "")
        return (
            module,
            str(version),
            _file_digest(file, ()) if file.suffix == ".py" and file.is_file() else "",
        )
    return None


def _members(holder: type | ModuleType) -> Any:
    """Of the special names, only methods count: the others are Python's own bookkeeping."""
    return getattr(holder, "__bases__", ()), {
        name: member
        for name, member in sorted(vars(holder).items())
        if isinstance(member, FunctionType)
        or not (name.startswith(("__", "_abc_")) or isinstance(member, _SLOTS))
    }


def _function(function: FunctionType, met: _Met) -> Any:
    met.has_function = True
    met.attributes.update(_names_in(function.__code__))
    code = _code(function.__code__, function.__globals__)
    return code, function.__defaults__, function.__kwdefaults__, vars(function)


def _code(code: CodeType, namespace: Mapping[str, Any]) -> Any:
    """Bytecode with its constants, the globals that it reads and the modules that it imports."""
    used: list[Any] = []
    for step in dis.get_instructions(code):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            used.append(namespace.get(step.argval))
        elif step.opname == "IMPORT_FROM" and used and hasattr(used[-1], "__path__"):
            with suppress(ImportError):  # a submodule is among its package's members once imported
                import_module(f"{used[-1].__name__}.{step.argval}")
        elif step.opname == "IMPORT_NAME":
            with suppress(ImportError, ValueError):  # then it is relative, or optional
                used.append(import_module(step.argval))
                continue
            if package := namespace.get("__package__"):
                raise NoFingerprint(f"a function of {package} has a relative import in its body")
    constants = [_code(c, namespace) if isinstance(c, CodeType) else c for c in code.co_consts]
    return code.co_code, code.co_names, constants, used
