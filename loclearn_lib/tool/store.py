"""`review.sqlite`: a labelling job, the model's boxes, and every correction that was made in review."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import TypeAdapter, ValidationError

from loclearn_lib.data.annotations import Instance
from loclearn_lib.export.output import REVIEW
from loclearn_lib.runtime.errors import InputError
from loclearn_lib.runtime.files import recover, require_writable
from loclearn_lib.tool.corrections import Correction, Draw
from loclearn_lib.tool.identity import absolute, relative
from loclearn_lib.tool.job import Job
from loclearn_lib.tool.upgrading import records_from_format_1

FORMAT = 2
_KINDS: dict[str, TypeAdapter] = {
    "job": TypeAdapter(Job),  # under the name ""
    "numbers": TypeAdapter(int),
    "proposals": TypeAdapter(tuple[Instance, ...]),  # by the photo's name
    "edits": TypeAdapter(Correction),  # this and the next by the photo's `key`
    "sample": TypeAdapter(Draw),  # in the order of the draws
}
_SCHEMA = f"""BEGIN;
CREATE TABLE records (kind TEXT, name TEXT, json TEXT NOT NULL, PRIMARY KEY (kind, name));
PRAGMA user_version = {FORMAT};
COMMIT;"""


class Store:
    """Records by kind and name. A write is on disk, whole, when it returns."""

    def __init__(self, path: Path | str = ":memory:") -> None:
        self._path, self._folder = path, Path(path).parent
        try:
            self._database = sqlite3.connect(path, check_same_thread=False)
            # On macOS a plain fsync leaves the data in the drive's own cache.
            for pragma in ("synchronous = EXTRA", "fullfsync = ON", "secure_delete = ON"):
                self._database.execute(f"PRAGMA {pragma}")
            (version,) = self._database.execute("PRAGMA user_version").fetchone()
            if not self._database.execute("SELECT 1 FROM sqlite_master").fetchone():
                self._database.executescript(_SCHEMA)
            elif version == 1:
                self._upgrade()
        except sqlite3.DatabaseError as error:
            raise InputError(f"{path}: cannot use the corrections in it: {error}") from None
        if version > FORMAT:
            raise InputError(f"{path} is from a newer loclearn (format {version}): upgrade")

    def read(self, kind: str) -> dict[str, Any]:
        query = "SELECT name, json FROM records WHERE kind = ? ORDER BY rowid"
        try:
            rows = self._database.execute(query, [kind])
            records = {name: _KINDS[kind].validate_json(text) for name, text in rows}
        except (sqlite3.DatabaseError, ValidationError):
            raise self._damaged() from None
        if kind == "job" and records:
            records[""] = records[""].with_paths(lambda path: absolute(path, self._folder))
        return records

    def write(self, *cleared: str, **records: Mapping[str, Any]) -> None:
        """Empty the `cleared` kinds, and add or replace records of each kind: all of it, or none."""
        if "job" in records:
            job = records["job"][""]
            records["job"] = {"": job.with_paths(lambda path: relative(path, self._folder))}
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

    def _upgrade(self) -> None:
        old = self._database.execute("SELECT * FROM records ORDER BY rowid").fetchall()
        try:
            rows = records_from_format_1(old, self._folder)
        except (ValueError, LookupError, TypeError, AttributeError):
            raise self._damaged() from None
        with self._database as database:
            database.execute("DELETE FROM records")
            database.executemany("INSERT INTO records VALUES (?, ?, ?)", rows)
            database.execute(f"PRAGMA user_version = {FORMAT}")
        self._database.execute("VACUUM")  # free pages may still hold the old paths

    def _damaged(self) -> InputError:
        return InputError(f"{self._path} is damaged, or not a file of loclearn's")

    def close(self) -> None:
        self._database.close()


@contextmanager
def claimed(out: Path) -> Iterator[Store]:
    """A folder's store. One `label` or `review` at a time has it."""
    require_writable(out, "the boxes and their corrections")
    with ExitStack() as stack:
        lock = out / ".review.lock"
        try:
            stack.enter_context(FileLock(lock, timeout=0, thread_local=False))
        except Timeout:
            raise InputError(f"{out} is in use by another `label` or `review`: stop that") from None
        try:
            recover(out)
            with closing(Store(out / REVIEW)) as store:
                try:
                    yield store
                finally:
                    if not (store.read("job") or store.read("edits")):  # the first run failed
                        store.close()
                        (out / REVIEW).unlink(missing_ok=True)
        finally:
            with suppress(OSError):  # Windows removes it on release
                lock.unlink()
