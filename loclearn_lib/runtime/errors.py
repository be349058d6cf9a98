"""The error that blames the input."""


class InputError(ValueError):
    """A file, parameter or array that cannot be used. Its message is one line with the cause."""
