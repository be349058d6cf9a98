"""The error that blames the input, and the note that only warns."""

import sys
from collections.abc import Callable

Note = Callable[[str], None]


class InputError(ValueError):
    """A file, parameter or array that cannot be used. Its message is one line with the cause."""


def note(text: str) -> None:
    """Tell the user something, beside the progress."""
    print(text, file=sys.stderr)


class Notes(list[str]):
    """Notes that are also kept, for a page."""

    def add(self, text: str) -> None:
        self.append(text)
        note(text)
