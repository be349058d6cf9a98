"""The error that blames the input."""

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
