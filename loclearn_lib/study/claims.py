"""Published claims, and verdicts computed from our intervals."""

from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Literal

import pandas as pd

from loclearn_lib.metrics import Estimate

CLAIM_COLUMNS = ["id", "chapter", "claim", "published", "measured", "ci_low", "ci_high", "verdict"]
CLAIM_COLUMNS += ["weight", "kind"]
CLOSE_CALL = " [a close call: a rerun may change this verdict]"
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


def close_call(judge: Callable[[Estimate], str], measured: Estimate) -> bool:
    """Whether the verdict changes if the interval moves by a fifth of its width, as a rerun's may."""
    step = (measured.high - measured.low) / 5
    moved = (Estimate(*(number + shift for number in measured)) for shift in (-step, 0, step))
    return len(set(map(judge, moved))) > 1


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
        """An average that was published as a number. "No effect" is 0, and `better` "neither"."""
        judge = partial(figure_verdict, published, better=better)
        comparable = comparable and self._comparable
        self._add(key, claim, published, measured, judge, primary, "figure", comparable)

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
        self._add(key, claim, published, difference, judge, primary, "difference", comparable)

    def exact(
        self,
        key: str,
        claim: str,
        published: float,
        computed: float,
        digits: int = 0,
        primary: bool = False,
    ) -> None:
        """A figure that follows from arithmetic on any data, compared to `digits` decimals."""
        rounded = Estimate(*[round(computed, digits)] * 3)
        judge = partial(figure_verdict, published, better="neither")
        self._add(key, claim, published, rounded, judge, primary, "figure")

    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(list(self._rows.values()), columns=CLAIM_COLUMNS)
        return table.astype({"published": float})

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
        primary: bool,
        kind: str,
        comparable: bool = True,
    ) -> None:
        measured = _as_written(measured)
        verdict = judge(measured) if comparable else "not comparable"
        if primary and comparable and close_call(judge, measured):
            claim += CLOSE_CALL
        name, weight = f"{self._chapter}.{key}", "primary" if primary else "supporting"
        self._rows[key] = [
            name,
            self._chapter,
            claim,
            published,
            *measured,
            verdict,
            weight,
            kind,
        ]
        self._announce(name)


def _as_written(measured: Estimate) -> Estimate:
    """A verdict must follow from the very numbers that stand beside it."""
    return Estimate(*(float(f"{number:.4g}") + 0.0 for number in measured))
