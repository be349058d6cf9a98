"""A notebook's one connection to the outside: its parameters in, its tables and figures out."""

import io
import re
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import pandas as pd
from IPython.display import HTML, Image, Markdown, display
from matplotlib.figure import Figure
from PIL import Image as Bitmap

from loclearn_lib.data.protocol import StudyData, load_data
from loclearn_lib.data.sets import PhotoSet
from loclearn_lib.data.splits import Splits, load_splits
from loclearn_lib.runtime.workers import use_workers
from loclearn_lib.study.claims import Claims
from loclearn_lib.study.inputs import data_of
from loclearn_lib.study.parameters import RULES, check, check_together
from loclearn_lib.study.plots import use_style
from loclearn_lib.study.scoreboard import Scoreboard

_PUBLISHED_SIZES = {"n_windows": 100, "total_windows": 10_000}
_LARGE_PNG = 400_000  # bytes


class Chapter:
    """Made with `Chapter(name, globals())`, in the cell after the parameters.

    It checks the parameters there and converts them in place, since plain papermill hands over
    `false` or `[0, 1]` as text. Then it starts the workers and loads the data, if
    the notebook has that parameter.
    """

    def __init__(self, name: str, namespace: dict[str, Any]) -> None:
        parameters = {key: check(key, namespace[key]) for key in RULES if key in namespace}
        check_together(parameters)
        namespace.update(parameters)
        use_workers(parameters.get("jobs", 0), parameters.get("scheduler", ""))
        use_style()
        warnings.filterwarnings("ignore", "IProgress not found")  # transformers asks for widgets
        self.name = name
        self.data = data_of(parameters) if "data" in parameters else None
        as_published = all(
            parameters.get(key, size) == size for key, size in _PUBLISHED_SIZES.items()
        )
        on_6x2 = isinstance(self.data, StudyData) and self.data.is_pascal07_6x2
        self.claims = Claims(name, on_6x2 and as_published, _mark_evidence)
        self._out = Path(parameters["out"])
        on_photos = self.data is not None and not self.data.is_demo
        self._draws_stand_ins = on_photos and not parameters.get("photos", True)

    @cached_property
    def shown_sets(self) -> list[PhotoSet]:
        """The sets that figures may draw: the test sets or, with `photos = False`, the demo's."""
        assert isinstance(self.data, StudyData)
        return (load_data() if self._draws_stand_ins else self.data).test_sets

    @cached_property
    def shown_splits(self) -> Splits:
        """The same for a chapter that has splits."""
        assert isinstance(self.data, Splits)
        return load_splits() if self._draws_stand_ins else self.data

    def say(self, text: str) -> None:
        """Show a sentence that code wrote, in Markdown."""
        display(Markdown(text))

    def headline(self, text: str) -> None:
        """The same, and show it on the report's front page too."""
        display(Markdown(text), metadata={"role": "headline"})

    def table(self, name: str, table: pd.DataFrame, caption: str, digits: int | None = 1) -> None:
        """Show a table with its index, and write it to `tables/<chapter>_<name>.csv`."""
        table = table.reset_index()
        self.write(name, table)
        self._show(table, digits)
        self._caption(caption)

    def write(self, name: str, table: pd.DataFrame) -> None:
        """Write a table's columns to `tables/<chapter>_<name>.csv`, and show nothing.

        The table with no name is `tables/<chapter>.csv`.
        """
        # A spreadsheet would run a class or file name that starts like a formula.
        as_text = table.replace(r"^([=+\-@\t\r])", r"'\1", regex=True)
        path = self._path("tables", name, ".csv")
        as_text.to_csv(path, index=False, float_format="%.6g", lineterminator="\n")

    def figure(self, name: str, figure: Figure, caption: str, *, of_photos: bool = False) -> None:
        """Show a figure, and write it to `figures/<chapter>_<name>.png`.

        Set `of_photos` where it draws `shown_sets`, so that the caption says what they are.
        """
        if of_photos and self._draws_stand_ins:
            assert self.data is not None
            caption += (
                " Dataset photos are left out of this report: these are demo scenes, run through"
                f" the same method as it was tuned on {self.data.name}."
            )
        png = io.BytesIO()
        figure.savefig(png, format="png", metadata={"Software": None})
        plt.close(figure)
        if png.tell() > _LARGE_PNG:
            Bitmap.open(png).convert("RGB").quantize().save(png := io.BytesIO(), "png")
        path = self._path("figures", name, ".png")
        path.write_bytes(png.getvalue())
        link = {"file": f"figures/{path.name}", "caption": caption}
        display(Image(png.getvalue(), width=900), metadata={"loclearn": link})
        self._caption(caption)

    def finish(self, board: Scoreboard | None = None) -> None:
        """Show the claims, and write them and the boxes of `board` to `tables/`."""
        if board is not None:
            self.write("boxes", board.box_table())
        claims = self.claims.table()
        self.write("claims", claims)
        shown = claims.drop(columns=["id", "chapter"])
        self._show(shown.rename(columns={"ci_low": "low", "ci_high": "high"}), None)
        counts = claims["verdict"].value_counts()
        self.say(f"Of {len(claims)} claims: {', '.join(f'{n} {v}' for v, n in counts.items())}.")

    def _show(self, table: pd.DataFrame, digits: int | None) -> None:
        style = "{:g}" if digits is None else f"{{:,.{digits}f}}"
        page = table.to_html(
            index=False, border=0, na_rep="", float_format=style.format, justify="unset"
        )
        page = page.replace(' style="text-align: unset;"', "")
        kind = "text long" if table.iloc[:, 0].astype(str).str.len().max() > 30 else "text"
        display(HTML(re.sub(r"(<tr>\s*<td)", rf'\1 class="{kind}"', page)))

    def _caption(self, text: str) -> None:
        display(Markdown(text), metadata={"role": "caption"})

    def _path(self, folder: str, name: str, suffix: str) -> Path:
        (self._out / folder).mkdir(parents=True, exist_ok=True)
        return self._out / folder / (f"{self.name}_{name}".removesuffix("_") + suffix)


def _mark_evidence(claim: str) -> None:
    """An empty output, by which the report finds the section that a claim links to."""
    display({"text/plain": ""}, raw=True, metadata={"claim": claim})
