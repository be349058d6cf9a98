"""`review.sqlite`: a labelling job, the model's boxes, and every correction that was made in review."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from loclearn_lib.data.dataset import Instance
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.tool.corrections import Correction
from loclearn_lib.tool.job import Job

FORMAT = 1
FILE = "review.sqlite"
_KINDS: dict[str, TypeAdapter] = {
    "job": TypeAdapter(Job),  # under the name ""
    "numbers": TypeAdapter(int),
    "proposals": TypeAdapter(tuple[Instance, ...]),  # this and the next two by the photo's name
    "edits": TypeAdapter(Correction),
    # In the order of the draws: the photos that were `turned` then, its boxes, and its doubt.
    "sample": TypeAdapter(tuple[tuple[str, ...], tuple[Instance, ...], float]),
}
_SCHEMA = f"""BEGIN;
CREATE TABLE records (kind TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (kind, name));
PRAGMA user_version = {FORMAT};
COMMIT;"""


class Store:
    """Records by kind and name. A write is on disk, whole, when it returns."""

    def __init__(self, path: Path | str = ":memory:") -> None:
        self._path = path
        try:
            self._database = sqlite3.connect(path, check_same_thread=False)
            self._database.execute("PRAGMA synchronous = EXTRA")
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if not self._database.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._database.executescript(_SCHEMA)
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path}: cannot use the corrections in it: {error}") from None
        if version > FORMAT:
            raise InputError(f"{path} is from a newer loclearn (format {version}): upgrade")

    def read(self, kind: str) -> dict[str, Any]:
        query = "SELECT name, json FROM records WHERE kind = ? ORDER BY rowid"
        try:
            rows = self._database.execute(query, [kind])
            return {name: _KINDS[kind].validate_json(text) for name, text in rows}
        except (sqlite3.DatabaseError, ValidationError):
            raise InputError(f"{self._path} is damaged, or not a file of loclearn's") from None

    def write(self, *cleared: str, **records: Mapping[str, Any]) -> None:
        """Empty the `cleared` kinds, and add or replace records of each kind: all of it, or none."""
        rows = [
            (kind, name, _KINDS[kind].dump_json(value, exclude_defaults=True).decode())
            for kind, named in records.items()
            for name, value in named.items()
        ]
        try:
            with self._database as database:
                database.executemany("DELETE FROM records WHERE kind = ?", zip(cleared))
                database.executemany("REPLACE INTO records VALUES (?, ?, ?)", rows)
        except sqlite3.DatabaseError as error:
            raise OSError(f"cannot write to {self._path}: {error}") from None

    def close(self) -> None:
        self._database.close()


@contextmanager
def claimed(out: Path) -> Iterator[Store]:
    """A folder's store. One `label` or `review` at a time has it."""
    with ExitStack() as stack:
        lock = out / ".review.lock"
        try:
            stack.enter_context(FileLock(lock, timeout=0, thread_local=False))
        except Timeout:
            raise InputError(f"{out} is in use by another `label` or `review`: stop that") from None
        try:
            with closing(Store(out / FILE)) as store:
                yield store
        finally:
            with suppress(OSError):  # Windows removes it on release
                lock.unlink()
