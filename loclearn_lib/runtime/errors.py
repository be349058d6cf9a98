"""The error that blames the input, and the note that only warns."""

import sys

DEEP_HINT = 'install the deep extra: pip install ".[deep]" in a clone'


class InputError(ValueError):
    """A file, parameter or array that cannot be used. Its message is one line with the cause.

    Parameters
    ----------
    args : the message.

    Examples
    --------
    >>> isinstance(InputError("a.csv: no header"), ValueError)
    True
    """


def note(text: str) -> None:
    """Tell the user something, beside the progress."""
    print(text, file=sys.stderr)


class Notes(list[str]):
    """Notes that are also kept, for a page."""

    def add(self, text: str) -> None:
        self.append(text)
        note(text)
