"""The demo's object classes, as flat shapes facing right in a square from 0 to 100."""

from typing import NamedTuple

import numpy as np


class Piece(NamedTuple):
    """A polygon, painted in the object's "main" or "trim" colour, or "dark", "light" or "wood"."""

    outline: np.ndarray
    paint: str


class Figure(NamedTuple):
    """`hue` is the usual one in degrees; `texture` patterns the parts in the main colour."""

    hue: float
    texture: str
    parts: list[Piece]


def polygon(paint: str, *coordinates: float) -> Piece:
    return Piece(np.reshape(coordinates, (-1, 2)).astype(float), paint)


def block(paint: str, left: float, top: float, right: float, bottom: float) -> Piece:
    return polygon(paint, left, top, right, top, right, bottom, left, bottom)


def oval(paint: str, x: float, y: float, across: float, down: float, turn: float = 1) -> Piece:
    """An ellipse or, with `turn` 0.5, its upper half."""
    angles = np.linspace(0, 2 * np.pi * turn, 40)
    return Piece(np.column_stack([x + across * np.cos(angles), y - down * np.sin(angles)]), paint)


def _wheel(x: float, y: float, radius: float) -> list[Piece]:
    return [oval("dark", x, y, radius, radius), oval("light", x, y, radius * 0.45, radius * 0.45)]


def _eye(x: float, y: float) -> list[Piece]:
    return [oval("light", x, y, 3.6, 3.6), oval("dark", x + 0.8, y, 1.9, 1.9)]


# fmt: off
TEST_FIGURES = {
    "fish": Figure(22, "stripes", [
        polygon("trim", 0, 26, 28, 50, 0, 74, 7, 50), polygon("trim", 40, 32, 48, 15, 72, 30),
        polygon("trim", 46, 68, 52, 83, 68, 70), oval("main", 60, 50, 40, 24), *_eye(84, 45),
    ]),
    "sailboat": Figure(355, "bands", [
        block("wood", 47, 2, 51, 78), polygon("main", 45, 6, 45, 70, 6, 70),
        polygon("light", 53, 14, 90, 70, 53, 70), polygon("trim", 0, 76, 100, 74, 82, 96, 14, 96),
    ]),
    "truck": Figure(212, "checks", [
        block("main", 0, 20, 64, 64), polygon("trim", 66, 32, 86, 32, 100, 50, 100, 70, 66, 70),
        polygon("light", 72, 37, 84, 37, 93, 50, 72, 50), block("dark", 0, 64, 70, 70),
        *_wheel(18, 72, 11), *_wheel(80, 72, 11),
    ]),
}

META_FIGURES = {
    "bird": Figure(195, "dots", [
        block("dark", 44, 70, 47, 92), block("dark", 55, 70, 58, 92),
        polygon("trim", 0, 30, 34, 48, 26, 66), oval("main", 50, 55, 31, 22),
        polygon("wood", 86, 24, 100, 31, 86, 37), oval("main", 74, 30, 16, 16),
        oval("trim", 45, 55, 18, 10), *_eye(79, 27),
    ]),
    "house": Figure(35, "bands", [
        block("dark", 66, 10, 76, 36), block("main", 10, 42, 90, 92),
        polygon("trim", 0, 44, 50, 6, 100, 44), block("wood", 60, 60, 78, 92),
        block("light", 22, 56, 46, 76),
    ]),
    "teapot": Figure(285, "checks", [
        oval("trim", 14, 52, 14, 19), polygon("trim", 70, 52, 90, 28, 100, 28, 76, 74),
        oval("dark", 48, 21, 5, 5), oval("trim", 48, 34, 18, 11), oval("main", 48, 58, 32, 27),
        block("trim", 32, 81, 64, 87),
    ]),
    "turtle": Figure(135, "dots", [
        block("trim", 18, 60, 31, 78), block("trim", 54, 60, 67, 78),
        polygon("trim", 0, 66, 12, 55, 14, 63), oval("trim", 87, 50, 13, 11),
        oval("main", 43, 62, 36, 38, turn=0.5), block("dark", 6, 60, 80, 65), *_eye(91, 47),
    ]),
}

# Things that stand out as much as the objects do, and belong to no class.
DISTRACTORS = [
    Figure(110, "dots", [block("wood", 45, 55, 55, 100), oval("main", 50, 34, 32, 33)]),
    Figure(150, "plain", [
        block("wood", 46, 80, 54, 100), polygon("main", 50, 25, 82, 84, 18, 84),
        polygon("main", 50, 0, 74, 52, 26, 52),
    ]),
    Figure(330, "stripes", [block("wood", 43, 82, 57, 96), polygon("dark", 30, 58, 70, 58, 55, 82, 45, 82),
                            oval("main", 50, 36, 33, 35)]),
    Figure(5, "dots", [block("light", 38, 50, 62, 90), oval("main", 50, 56, 46, 42, turn=0.5)]),
    Figure(50, "plain", [
        polygon("main", 50, 0, 85, 38, 50, 100), polygon("trim", 50, 0, 15, 38, 50, 100),
    ]),
]
# fmt: on
