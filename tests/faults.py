"""A disk that refuses one rename or removal, as Windows does when a file is open."""

import os
from contextlib import contextmanager
from itertools import count

import pytest


@contextmanager
def refusing(step, folder):
    """Counts from the first call that touches `folder`. The list says which call was refused."""
    calls, refused, started = count(), [], []

    def guarded(real):
        def call(*paths, **options):
            if any(str(path).startswith(str(folder)) for path in paths) and ".partial-" in str(
                paths
            ):
                started.append(True)
            if started and next(calls) == step:
                refused.append(paths)
                raise PermissionError(13, "Access is denied", str(paths[0]))
            return real(*paths, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in ("replace", "rename", "unlink", "rmdir"):
            patch.setattr(os, name, guarded(getattr(os, name)))
        yield refused


def snapshot(folder):
    files = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {file: (folder / file).read_bytes() for file in files if file.parts[0][0] != "."}
