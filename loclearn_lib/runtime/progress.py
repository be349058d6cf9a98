"""How far a long step is, for a reader who has no terminal."""

from collections.abc import Callable
from contextvars import ContextVar

listener: ContextVar[Callable[[str], object] | None] = ContextVar("listener", default=None)


def report(sentence: str) -> None:
    if tell := listener.get():
        tell(sentence)
