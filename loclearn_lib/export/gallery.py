"""The page on which a person checks the boxes, the doubtful ones first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from loclearn_lib.data.thumbnails import thumbnail
from loclearn_lib.export.formats import Photos, rows_by_photo

_BANDS = (("No box", -1.0), ("Doubtful", 0.0), ("Likely", 0.5), ("Confident", 0.8))


def write_gallery(
    folder: Path, photos: Photos, boxes: pd.DataFrame, label: str, notes: Sequence[str]
) -> None:
    """`index.html` and `thumbnails/`. The browser loads and lays out only what is on screen."""
    (folder / "thumbnails").mkdir()
    cards: list[dict[str, Any]] = []
    for number, (name, rows) in enumerate(rows_by_photo(photos, boxes).items()):
        (folder / "thumbnails" / f"{number}.jpg").write_bytes(thumbnail(photos[name]))
        score = rows[0].score if rows else -1.0
        band = [title for title, least in _BANDS if score >= least][-1]
        card = {"name": name, "number": number, "size": photos[name].size, "rows": rows}
        cards.append(card | {"score": score, "band": band})
    cards.sort(key=lambda card: card["score"])
    bands = {title: own for title, _ in _BANDS if (own := [c for c in cards if c["band"] == title])}
    template = jinja2.Template(
        Path(__file__).with_name("gallery.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
    )
    page = template.render(label=label, bands=bands, count=len(cards), notes=notes)
    (folder / "index.html").write_text(page, "utf-8", errors="replace")
