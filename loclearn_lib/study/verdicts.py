"""The rules that turn a published value and our interval into a verdict."""

from collections.abc import Callable
from decimal import Decimal
from typing import Literal

from loclearn_lib.metrics import Estimate

MARGIN = 3.0  # points of CorLoc, within which a difference is as good as none
Better = Literal["higher", "lower", "neither"]


def holds(measured: Estimate, published: float) -> bool:
    """Whether the interval holds a value that would have been rounded to the published one."""
    last_digit = min(int(Decimal(f"{published:g}").as_tuple().exponent), 0)
    return measured.low - 10**last_digit / 2 <= published <= measured.high + 10**last_digit / 2


def figure_verdict(published: float, measured: Estimate, better: Better = "higher") -> str:
    """Whether our interval holds the published value and, if not, on which side it lies."""
    if holds(measured, published):
        return "reproduced"
    ours = "higher" if measured.low > published else "lower"
    return "exceeded" if ours == better else "not reproduced"


def comparison_verdict(published: float | None, difference: Estimate) -> str:
    """By the sign and the size of our paired interval. None stands for "positive", with no size."""
    right_size = published is None or holds(difference, published)
    if difference.low <= 0 <= difference.high:
        return "inconclusive" if right_size else "not reproduced"
    if (difference.low > 0) != (published is None or published > 0):
        return "not reproduced"
    return "reproduced" if right_size else "partly reproduced"


def equivalence_verdict(published: float, difference: Estimate) -> str:
    """For "no effect" and "costs little": is the interval within `MARGIN` of the published value?"""
    low, high = published - MARGIN, published + MARGIN
    if low <= difference.low and difference.high <= high:
        return "reproduced"
    return "not reproduced" if difference.high < low or difference.low > high else "inconclusive"


def firm_verdict(judge: Callable[[Estimate], str], measured: Estimate) -> str:
    """Inconclusive if it changes when the interval moves by a fifth of its width, as a rerun's may."""
    step = (measured.high - measured.low) / 5
    moved = (Estimate(*(number + shift for number in measured)) for shift in (-step, 0, step))
    verdict, *others = set(map(judge, moved))
    return "inconclusive" if others else verdict
