"""Writing files so that a failure loses nothing."""

import hashlib
import os
import shutil
import signal
import socket
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from threading import current_thread, main_thread

import psutil
from filelock import FileLock

from loclearn_lib.runtime.errors import InputError

_HOST = hashlib.sha256(socket.gethostname().encode()).hexdigest()[:8]  # a cluster shares folders


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once the block has succeeded."""
    _clear_partial_files(path.parent)
    partial = path.with_name(f".{_HOST}-{os.getpid()}-{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@cache
def _clear_partial_files(folder: Path) -> None:
    """Those of this machine's dead processes; once, since a cache folder is large."""
    for partial in folder.glob(f".{_HOST}-*-*.partial"):
        with suppress(OSError, ValueError):
            if not psutil.pid_exists(int(partial.name.split("-")[1])):
                partial.unlink()


@contextmanager
def staging(folder: Path, what: str) -> Iterator[Path]:
    """A place in an output folder to write aside. Other runs wait until the block is done."""
    require_writable(folder, what)
    with FileLock(lock := folder / ".loclearn.lock"):
        try:
            for partial in folder.glob(".partial-*"):  # of a run that was killed
                shutil.rmtree(partial, ignore_errors=True)
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
                yield Path(name)
        finally:
            with suppress(OSError):  # Windows removes it on release
                lock.unlink()


def require_writable(folder: Path, what: str, hint: str = "") -> None:
    """Make the folder, and refuse it now if `what` could not be written there later."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write {what} to {folder}: {error.strerror}{hint}") from None


@contextmanager
def uninterrupted() -> Iterator[None]:
    """Ignore Ctrl-C during a row of renames. Only the main thread gets signals."""
    numbers = (signal.SIGINT, signal.SIGTERM) if current_thread() is main_thread() else ()
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in numbers}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


def digest_of(parts: Iterable[bytes]) -> str:
    """A digest that is stored, and so must stay as it is when the cache's keys change."""
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).hexdigest()
