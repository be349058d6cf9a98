"""The public names of the installed loclearn, with their arguments and attributes."""

import dataclasses
import inspect
from importlib import import_module


def arguments(function):
    """Each argument's name, its kind, and whether it may be left out."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception class
        return []
    return [(p.name, p.kind.name, p.default is not p.empty) for p in parameters]


def describe(value):
    """Arguments by attribute. The empty name is the call itself, and None marks plain data."""
    found = {"": arguments(value) if callable(value) else None}
    if inspect.isclass(value):
        if dataclasses.is_dataclass(value):
            found |= dict.fromkeys(field.name for field in dataclasses.fields(value))
        ours = [base for base in value.__mro__ if base.__module__.startswith("loclearn_lib")]
        for name in {name for base in ours for name in vars(base) if name[0] != "_"} - set(found):
            member = getattr(value, name)
            found[name] = arguments(member) if callable(member) else None
    return found


def lookup(name):
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(module), attribute)
