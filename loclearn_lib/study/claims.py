"""Published claims, and verdicts computed from our intervals."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Literal

import pandas as pd

from loclearn_lib.metrics import Estimate

CLAIM_COLUMNS = ["id", "chapter", "claim", "published", "measured", "ci_low", "ci_high", "verdict"]
CLAIM_COLUMNS += ["weight", "kind", "margin"]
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


class Claims:
    """A chapter's claims. Numbers are `comparable` only on the data that they were published for.

    A `primary` claim is one that its authors put forward. `announce` is called with the id of each
    claim as it is made. `source` is the place in the paper of the claims that follow.
    """

    def __init__(
        self, chapter: str, comparable: bool, announce: Callable[[str], object] = str
    ) -> None:
        self._chapter, self._comparable, self._announce = chapter, comparable, announce
        self._rows: dict[str, list] = {}
        self.source = ""

    def figure(
        self,
        key: str,
        claim: str,
        published: float,
        measured: Estimate,
        better: Better = "higher",
        comparable: bool = True,
        primary: bool = False,
    ) -> None:
        """An average that was published as a number."""
        judge = partial(figure_verdict, published, better=better)
        comparable = comparable and self._comparable
        self._add(key, claim, published, measured, judge, _weight(primary), "figure", comparable)

    def comparison(
        self,
        key: str,
        claim: str,
        published: float | None,
        difference: Estimate,
        primary: bool = False,
    ) -> None:
        """A claim that one thing is above another. With no `published` size, it holds for any data."""
        judge, comparable = partial(comparison_verdict, published), self._comparable
        comparable = comparable or published is None
        self._add(
            key, claim, published, difference, judge, _weight(primary), "difference", comparable
        )

    def equivalence(
        self, key: str, claim: str, published: float, difference: Estimate, primary: bool = False
    ) -> None:
        """A claim that a difference in CorLoc is nothing, or as little as was `published`."""
        judge, weight = partial(equivalence_verdict, published), _weight(primary)
        self._add(
            key, claim, published, difference, judge, weight, "difference", self._comparable, MARGIN
        )

    def exact(
        self,
        key: str,
        claim: str,
        published: float,
        computed: float,
        digits: int = 0,
    ) -> None:
        """A figure that no experiment could refute, compared to `digits` decimals. It is counted apart."""
        rounded = Estimate(*[round(computed, digits)] * 3)
        judge = partial(figure_verdict, published, better="neither")
        self._add(key, claim, published, rounded, judge, "arithmetic", "figure")

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(list(self._rows.values()), columns=CLAIM_COLUMNS)
        return table.astype({"published": float, "margin": float})

    def as_text(self, claim: str) -> dict[str, str]:
        """The row of the claim with this id, as `claims.csv` has it."""
        (row,) = (row for row in self._rows.values() if row[0] == claim)
        texts = (f"{x:.6g}" if isinstance(x, int | float) else x or "" for x in row)
        return dict(zip(CLAIM_COLUMNS, texts, strict=True))

    def _add(
        self,
        key: str,
        claim: str,
        published: float | None,
        measured: Estimate,
        judge: Callable[[Estimate], str],
        weight: str,
        kind: str,
        comparable: bool = True,
        margin: float | None = None,
    ) -> None:
        measured = _as_written(measured)
        verdict = firm_verdict(judge, measured) if comparable else "not comparable"
        name = f"{self._chapter}.{key}"
        self._rows[key] = [
            name,
            self._chapter,
            claim,
            published,
            *measured,
            verdict,
            weight,
            kind,
            margin,
        ]
        self._announce(name)


def _weight(primary: bool) -> str:
    return "primary" if primary else "supporting"


def _as_written(measured: Estimate) -> Estimate:
    """A verdict must follow from the very numbers that stand beside it."""
    return Estimate(*(float(f"{number:.4g}") + 0.0 for number in measured))
