"""Which processor the two large models are asked to run on. One process at a time has a GPU."""

import os
import re

from loclearn_lib.runtime.errors import InputError

_VARIABLE = "LOCLEARN_DEVICE"  # so that a notebook's kernel, and a review's learner, inherit it


def use_device(name: str) -> None:
    """The name "auto" takes a GPU if one works."""
    os.environ[_VARIABLE] = _checked(name)


def wanted_device() -> str:
    return _checked(os.environ.get(_VARIABLE) or "auto")


def _checked(name: str) -> str:
    if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", name):
        raise InputError(f"unknown device {name!r}: choose from auto, cpu, cuda, cuda:N and mps")
    return name
