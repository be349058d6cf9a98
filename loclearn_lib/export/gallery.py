"""The page on which a person checks the boxes, the doubtful ones first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from loclearn_lib.data.annotations import UNNAMED
from loclearn_lib.data.dataset import Dataset
from loclearn_lib.export.things import SHOWN, Things
from loclearn_lib.export.thumbnails import thumbnail

_BANDS = (("No box", -1.0), ("Doubtful", 0.0), ("Likely", 0.5), ("Confident", 0.8))


def write_gallery(folder: Path, result: Dataset, notes: Sequence[str], things: Things) -> None:
    """`index.html` and `thumbnails/`. The browser loads and lays out only what is on screen."""
    (folder / "thumbnails").mkdir()
    cards: list[dict[str, Any]] = []
    for number, entry in enumerate(result):
        (folder / "thumbnails" / f"{number}.jpg").write_bytes(thumbnail(entry.photo))
        score = min((instance.score or 0.0 for instance in entry.instances), default=-1.0)
        band = [title for title, least in _BANDS if score >= least][-1]
        cards.append({"entry": entry, "number": number, "score": score, "band": band})
    cards.sort(key=lambda card: card["score"])
    bands = {
        title: some for title, _ in _BANDS if (some := [c for c in cards if c["band"] == title])
    }
    numbers = {entry.name: number for number, entry in enumerate(result)}
    offered = [[(numbers[e.name], e) for e in thing[:SHOWN]] for thing in things.offered]
    template = jinja2.Template(
        Path(__file__).with_name("gallery.html").read_text("utf-8"),
        autoescape=True,
        trim_blocks=True,
    )
    page = template.render(
        label=", ".join(result.classes) or UNNAMED,
        bands=bands,
        count=len(cards),
        notes=notes,
        things=offered,
        chosen=things.chosen,
    )
    (folder / "index.html").write_text(page, "utf-8", errors="replace")
