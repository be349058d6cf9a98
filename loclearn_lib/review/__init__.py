"""Correcting what `label` wrote, with a page or without one. It needs the `deep` extra."""

from loclearn_lib.review.server import serve
from loclearn_lib.review.session import Review

__all__ = ["Review", "serve"]
