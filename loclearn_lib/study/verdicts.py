"""The rules that turn a published value and our interval into a verdict."""

from decimal import Decimal
from statistics import NormalDist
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


def at_90_percent(estimate: Estimate) -> Estimate:
    """The 90% interval of a mean, from its 95% one."""
    ratio = NormalDist().inv_cdf(0.95) / NormalDist().inv_cdf(0.975)
    return Estimate(*(estimate.value + ratio * (x - estimate.value) for x in estimate))


def equivalence_verdict(published: float, difference: Estimate) -> str:
    """Two one-sided tests: is the 90% interval within `MARGIN` of the published value?"""
    low, high = published - MARGIN, published + MARGIN
    if low <= difference.low and difference.high <= high:
        return "reproduced"
    return "not reproduced" if difference.high < low or difference.low > high else "inconclusive"
