"""Writing files so that a failure loses nothing."""

import hashlib
import signal
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import current_thread, main_thread

from loclearn_lib.runtime.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` once the block has succeeded."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
