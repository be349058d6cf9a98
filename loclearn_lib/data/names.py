"""Which photo a label file means. Tools differ in folders, slashes, letter case and suffixes."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from pathlib import PurePosixPath, PureWindowsPath

from loclearn_lib.data.folders import PHOTO_SUFFIXES
from loclearn_lib.runtime.errors import InputError

Parts = tuple[str, ...]


def match_names(aliases: Mapping[str, str], known: Iterable[str]) -> dict[str, str]:
    """For each name in `aliases` that means one of the `known`, which one.

    Equal names pair off first, then looser and looser ones, and last a name's alias. A choice
    between two is refused.
    """
    matched: dict[str, str] = {}
    free = dict.fromkeys(known)
    steps = [(_exact, False), (_folded, False), (_bare, False), (_folded, True)]
    for spelling, by_alias in steps:
        for in_full in (True, False):
            index = defaultdict(list)
            for name in free:
                index[spelling(name)[-1:]].append(name)
            for name in [name for name in aliases if name not in matched]:
                own = spelling(aliases[name] if by_alias else name)
                fits = [o for o in index[own[-1:]] if _same(own, o, spelling, in_full)]
                longest = max((len(spelling(o)[-len(own) :]) for o in fits), default=0)
                fits = [o for o in fits if len(spelling(o)[-len(own) :]) == longest]
                if len(fits) > 1:
                    raise InputError(
                        f"{name!r} could be {fits[0]!r} or {fits[1]!r}: give its folder"
                    )
                if fits and fits[0] not in free:
                    rival = next(other for other, to in matched.items() if to == fits[0])
                    raise InputError(f"{rival!r} and {name!r} could both be {fits[0]!r}")
                if fits:
                    matched[name] = fits[0]
                    del free[fits[0]]
    return matched


def _same(own: Parts, name: str, spelling: Callable[[str], Parts], in_full: bool) -> bool:
    other = spelling(name)
    shared = min(len(own), len(other))
    return own == other if in_full else shared > 0 and own[-shared:] == other[-shared:]


def _exact(name: str) -> Parts:
    return PurePosixPath(name).parts


def _folded(name: str) -> Parts:
    name = re.sub(r"^'(?=[=+\-@])", "", name)  # which keeps a spreadsheet from running it
    return PureWindowsPath(unicodedata.normalize("NFC", name).casefold()).parts


def _bare(name: str) -> Parts:
    """Without a suffix, and without the leading zeros that a spreadsheet drops from an id."""
    path = PurePosixPath(*_folded(name))
    stem = path.stem if path.suffix in PHOTO_SUFFIXES else path.name
    return (*path.parts[:-1], stem.lstrip("0") if stem.isdigit() else stem)
