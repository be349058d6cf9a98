"""Published claims, and verdicts computed from our intervals."""

from collections.abc import Callable
from typing import Literal

import pandas as pd

from loclearn_lib.metrics import Estimate

CLAIM_COLUMNS = ["id", "chapter", "claim", "published", "measured", "ci_low", "ci_high", "verdict"]
Better = Literal["higher", "lower", "neither"]


def figure_verdict(published: float, measured: Estimate, better: Better = "higher") -> str:
    """Whether the published value lies in our interval and, if not, on which side."""
    if measured.low <= published <= measured.high:
        return "reproduced"
    ours = "higher" if measured.low > published else "lower"
    return "exceeded" if ours == better else "not reproduced"


def comparison_verdict(published: float, difference: Estimate) -> str:
    """Whether our paired interval lies on the published difference's side of zero."""
    if difference.low <= 0 <= difference.high:
        return "inconclusive"
    return "reproduced" if (difference.low > 0) == (published > 0) else "not reproduced"


class Claims:
    """A chapter's claims. Figures are `comparable` only on the data that they were published for.

    `announce` is called with the id of each claim as it is made.
    """

    def __init__(
        self, chapter: str, comparable: bool, announce: Callable[[str], object] = str
    ) -> None:
        self._chapter, self._comparable, self._announce = chapter, comparable, announce
        self._rows: dict[str, list] = {}

    def figure(
        self,
        key: str,
        claim: str,
        published: float,
        measured: Estimate,
        better: Better = "higher",
        comparable: bool = True,
    ) -> None:
        """An average that was published as a number."""
        verdict = figure_verdict(published, measured, better)
        self._add(
            key,
            claim,
            published,
            measured,
            verdict if comparable and self._comparable else "not comparable",
        )

    def comparison(
        self, key: str, claim: str, published: float | None, difference: Estimate
    ) -> None:
        """A claim that one thing is above another. Only the sign of `published` is tested.

        None stands for a difference that was said to be positive, and given no number.
        """
        verdict = comparison_verdict(1 if published is None else published, difference)
        self._add(key, claim, published, difference, verdict)

    def exact(
        self, key: str, claim: str, published: float, computed: float, digits: int = 0
    ) -> None:
        """A figure that follows from arithmetic on any data, compared to `digits` decimals."""
        rounded = Estimate(*[round(computed, digits)] * 3)
        self._add(key, claim, published, rounded, figure_verdict(published, rounded, "neither"))

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(list(self._rows.values()), columns=CLAIM_COLUMNS)

    def _add(
        self, key: str, claim: str, published: float | None, measured: Estimate, verdict: str
    ) -> None:
        numbers = [float(f"{number:.4g}") + 0.0 for number in measured]
        self._rows[key] = [
            f"{self._chapter}.{key}",
            self._chapter,
            claim,
            published,
            *numbers,
            verdict,
        ]
        self._announce(self._rows[key][0])
