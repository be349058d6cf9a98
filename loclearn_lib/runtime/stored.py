"""Models on disk: one `.npz` of plain arrays, with a JSON tree of the parts that hold them."""

import json
import zipfile
import zlib
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np

from loclearn_lib.runtime.cache import Arrays
from loclearn_lib.runtime.errors import DEEP_HINT, InputError
from loclearn_lib.runtime.files import replacing
from loclearn_lib.runtime.summary import summary

FORMAT = 2


class Part:
    """A model, or a part of one. It prints as a summary, and is stored as its attributes."""

    _types: ClassVar[dict[str, type["Part"]]] = {}  # the only types that a file can ask for

    def __init_subclass__(cls) -> None:
        Part._types[_type_name(cls)] = cls
        cls.__repr__ = cls.__repr__  # type: ignore[method-assign]  # or `dataclass` writes its own

    __repr__ = summary

    def _state(self) -> dict[str, Any]:
        return dict(vars(self))

    @classmethod
    def _from_state(cls, state: dict[str, Any]) -> Self:
        vars(part := object.__new__(cls)).update(state)
        return part


def save_model(path: Path | str, model: Part) -> None:
    """A write that fails leaves an earlier file as it was."""
    arrays: Arrays = {}
    try:
        tree = json.dumps(_encode(model, arrays))
        with replacing(Path(path)) as partial, partial.open("wb") as file:
            np.savez_compressed(file, allow_pickle=False, format=FORMAT, tree=tree, **arrays)
    except (TypeError, FileNotFoundError) as error:
        cause = getattr(error, "strerror", error)
        raise InputError(f"{path}: cannot save this model: {cause}") from None


def load_model(path: Path | str) -> Part:
    """What `save_model` wrote, in this format or an earlier one."""
    try:
        with Path(path).open("rb") as file, np.load(file) as stored:
            arrays = dict(stored)
        if (version := int(arrays.pop("format"))) > FORMAT:
            raise InputError(f"saved by a newer loclearn (format {version}): upgrade")
        if version == 1:
            return import_module("loclearn_lib.migrations").from_format_1(arrays)
        return _decode(json.loads(str(arrays["tree"])), arrays)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except ModuleNotFoundError as error:
        raise InputError(f"{path}: this model needs {error.name}; {DEEP_HINT}") from None
    except OSError as error:
        raise InputError(f"{path}: cannot read this model: {error.strerror}") from None
    except (
        ValueError,
        LookupError,
        TypeError,
        EOFError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
    ):
        raise InputError(f"{path}: not a model that loclearn saved") from None


def _type_name(kind: type) -> str:
    """Ours go by their layer, so that a class can move to another of its files."""
    package, _, rest = kind.__module__.partition(".")
    ours = package == "loclearn_lib"
    return f"{rest.partition('.')[0]}.{kind.__name__}" if ours else f"user:{kind.__name__}"


def _encode(value: Any, arrays: Arrays) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array": name}
    if type(value) is list:
        return [_encode(item, arrays) for item in value]
    if type(value) in (tuple, dict):
        items = value.items() if isinstance(value, dict) else value
        return {type(value).__name__: [_encode(item, arrays) for item in items]}
    if isinstance(value, Path):
        return {"path": str(value)}
    if isinstance(value, Part):
        state = {name: _encode(item, arrays) for name, item in value._state().items()}
        return {"type": _type_name(type(value)), "state": state}
    raise TypeError(
        f"it holds a {type(value).__name__}, and only arrays and plain values are stored"
    )


def _decode(tree: Any, arrays: Arrays) -> Any:
    match tree:
        case list():
            return [_decode(item, arrays) for item in tree]
        case {"array": name}:
            return arrays[name]
        case {"tuple": items}:
            return tuple(_decode(items, arrays))
        case {"dict": items}:
            return dict(_decode(items, arrays))
        case {"path": text}:
            return Path(text)
        case {"type": str(name), "state": dict(state)}:
            if (layer := name.partition(".")[0]).isidentifier():
                import_module(f"loclearn_lib.{layer}")
            if name not in Part._types:
                raise InputError(
                    f"it holds a {name.removeprefix('user:')}: import that class first"
                )
            return Part._types[name]._from_state({k: _decode(v, arrays) for k, v in state.items()})
    return tree
