"""A table as its reader sees it: plain numbers, yes and no, and each interval in one column."""

import math
from itertools import pairwise

import numpy as np
import pandas as pd
from markupsafe import escape

from loclearn_lib.metrics import Estimate

_SIGNIFICANT = 3
_LONG_TEXT = 24  # characters, past which a cell may wrap


def plain(value: object, digits: int | None = None) -> str:
    """A number with `digits` decimals, or else three significant ones; never an exponent or −0."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if not isinstance(value, float | np.floating):
        return "" if value is None else str(value)
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value).replace("inf", "∞")
    if digits is not None:
        return f"{value:z,.{digits}f}"
    decimals = _SIGNIFICANT - 1 - math.floor(math.log10(abs(float(value)) or 1))
    return f"{value:z,.{decimals}f}".rstrip("0").rstrip(".") if decimals > 0 else f"{value:,.0f}"


def with_interval(name: str, estimate: Estimate) -> dict[str, float]:
    """Three columns of a table."""
    return {name: estimate.value, "low": estimate.low, "high": estimate.high}


def as_shown(table: pd.DataFrame, digits: int | None) -> pd.DataFrame:
    """All as text. A column that ends in "low" joins the next, if that ends in "high"."""
    shown = table.astype(object).map(lambda value: plain(value, digits)).rename(columns=plain)
    for low, high in list(pairwise(shown.columns)):
        if low.endswith("low") and high == low.removesuffix("low") + "high":
            shown[low] = (shown[low] + " to " + shown.pop(high)).replace(" to ", "")
            shown = shown.rename(columns={low: "95% interval"})
    return shown


def is_text(column: pd.Series) -> bool:
    """Of a shown table: whether it holds words, which are set to the left."""
    return not column.str.fullmatch(r"([-+\d.,%∞() ]|to)*").all()


def row_anchor(table: str, row: int) -> str:
    return f"{table}-row-{row + 1}"


def as_html(shown: pd.DataFrame, anchor: str = "") -> str:
    """With an `anchor`, a link can lead to each row."""
    kinds = [_kind(column, first=not k) for k, (_, column) in enumerate(shown.items())]

    def cells(tag: str, texts: pd.Index | np.ndarray) -> str:
        pairs = zip(kinds, texts, strict=True)
        return "".join(f'<{tag} class="{kind}">{escape(text)}</{tag}>' for kind, text in pairs)

    rows = []
    for number, texts in enumerate(shown.to_numpy()):
        address = f' id="{row_anchor(anchor, number)}"' if anchor else ""
        rows.append(f"<tr{address}>{cells('td', texts)}</tr>\n")
    head = f"<thead><tr>{cells('th', shown.columns)}</tr></thead>"
    return f"<table>\n{head}\n<tbody>\n{''.join(rows)}</tbody></table>"


def _kind(column: pd.Series, first: bool) -> str:
    if not (first or is_text(column)):
        return "number"
    return "text long" if (column.str.len() > _LONG_TEXT).any() else "text"
