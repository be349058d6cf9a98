"""A notebook's one connection to the outside: its parameters in, its tables and figures out."""

import io
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import fields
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
from loclearn_lib.setups import Settings
from loclearn_lib.study.claims import Claims
from loclearn_lib.study.downloads import as_latex, plotted_points
from loclearn_lib.study.examples import best_to_worst
from loclearn_lib.study.inputs import data_of
from loclearn_lib.study.parameters import PLACES, RULES, check, check_together
from loclearn_lib.study.plots import use_style
from loclearn_lib.study.results import SETUP_COLUMNS, slug, write_table
from loclearn_lib.study.scoreboard import Scoreboard

_PUBLISHED_SIZES = {"n_windows": 100, "total_windows": 10_000}
_LARGE_PNG = 400_000  # bytes
_MOST_POINTS = 100  # of a figure, that its page lists


class Chapter:
    """Made with `Chapter(name, globals())`, in the cell after the parameters.

    It checks the parameters there and converts them in place, since plain papermill hands over
    `false` or `[0, 1]` as text. Then it starts the workers and loads the data, if
    the notebook has that parameter.

    Parameters
    ----------
    name : the prefix of its tables and figures.
    namespace : holds the parameters, of which `out` is required.

    Examples
    --------
    >>> Chapter("mine", {"out": "results", "data": "demo", "jobs": 1}).scoreboard()
    Scoreboard(2 setups on 6 sets)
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
        self._on_published_data = on_6x2 and as_published
        self.claims = Claims(name, self._on_published_data, self._mark_evidence)
        self._out = Path(parameters["out"])
        on_photos = self.data is not None and not self.data.is_demo
        self._draws_stand_ins = on_photos and not parameters.get("photos", True)
        self._parameters = parameters

    def __repr__(self) -> str:
        return f"Chapter({self.name!r}, on {self.data and self.data.name})"

    def scoreboard(self, sets: Sequence[PhotoSet] | None = None) -> Scoreboard:
        """On the test sets or others, with this chapter's meta-training sets, seeds and settings."""
        assert isinstance(self.data, StudyData)
        given = self._parameters
        settings = {
            field.name: given[field.name] for field in fields(Settings) if field.name in given
        }
        seeds = [given.get("seed", 0) + seed for seed in given.get("seeds", [0])]
        return Scoreboard(sets or self.data.test_sets, self.data.meta_sets, seeds, **settings)

    def compare(
        self,
        board: Scoreboard,
        published: Mapping[str, float],
        setup: str,
        over: str,
        claim: str,
        primary: bool = False,
    ) -> None:
        """Judge a published difference in CorLoc, and read it out."""
        difference, text = (
            round(published[setup] - published[over], 2),
            f"{claim} ({setup} − {over})",
        )
        key, gain = f"{setup}_over_{over}", board.gain(setup, over)
        if difference:
            self.claims.comparison(key, text, difference, gain, primary)
        else:
            self.claims.equivalence(key, text, 0, gain, primary)
        self.finding(f"{board.against(over, setup)} Published: {difference:+g}.")

    def examples(self, name: str, board: Scoreboard, setups: Sequence[str], caption: str) -> None:
        """A figure with a row for each class, from the first setup's best box to its worst."""
        if empty := self._draws_stand_ins:
            caption += (
                " These are real results. The photos and their true boxes are not ours to publish:"
                " `loclearn gallery` draws them on your own copy."
            )
        self.figure(name, best_to_worst(board, list(setups), empty), caption)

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

    def finding(self, text: str) -> None:
        """Show a sentence that code wrote, in Markdown."""
        display(Markdown(text))

    def headline(self, text: str) -> None:
        """The same, and show it on the report's front page too."""
        display(Markdown(text), metadata={"role": "headline"})

    def conclude(self, answer: str, why: str = "") -> None:
        """The answer to the chapter's question, and why it differs from what was published.

        The report shows the first at the top of the page too, and both on its front page.
        """
        if self.data and not self.claims.table().empty and not self._on_published_data:
            answer += " These are not the photos or the sizes that the published figures are for."
        for role, text in (("answer", answer), ("why", why)):
            if text:
                display(Markdown(text), metadata={"role": role})

    def table(
        self,
        name: str,
        table: pd.DataFrame | Mapping,
        caption: str,
        digits: int | None = 1,
        index: str = "",
    ) -> None:
        """Show a table with its index, and write it to `tables/<chapter>_<name>.csv` and `.tex`.

        A mapping gives a row for each key, under the heading `index`: a dict, an estimate or a number.
        """
        if isinstance(table, Mapping):
            rows = [getattr(row, "_asdict", lambda row=row: row)() for row in table.values()]
            rows = [row if isinstance(row, dict) else {"value": row} for row in rows]
            table = pd.DataFrame(rows, pd.Index(list(table)))
        table = (table.rename_axis(index.split(", ")) if index else table).reset_index()
        self.write(name, table)
        self._show(name, table, caption, digits)

    def write(self, name: str, table: pd.DataFrame, suffix: str = ".csv") -> None:
        """Write a table's columns to `tables/<chapter>_<name>.csv`, and show nothing.

        The table with no name is `tables/<chapter>.csv`.
        """
        write_table(self._path("tables", name, suffix), table)

    def figure(self, name: str, figure: Figure, caption: str, *, of_photos: bool = False) -> None:
        """Show a figure, and write it to `figures/<chapter>_<name>.png` and `.pdf`.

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
        figure.set_layout_engine("none")  # it is laid out now, and that is half the work
        files = {"PDF": self._path("figures", name, ".pdf")}
        figure.savefig(files["PDF"], dpi=100, metadata={"CreationDate": None})
        if not (points := plotted_points(figure)).empty:
            files["Values as CSV"] = self._path("tables", f"{name}_points", ".csv")
            write_table(files["Values as CSV"], points)
        plt.close(figure)
        if png.tell() > _LARGE_PNG:
            Bitmap.open(png).convert("RGB").quantize().save(png := io.BytesIO(), "png")
        path = self._path("figures", name, ".png")
        path.write_bytes(png.getvalue())
        marks = self._marks("figure", name, caption, files) | {"file": f"figures/{path.name}"}
        marks["points"] = _as_html(points, "{:.4g}") if 0 < len(points) <= _MOST_POINTS else ""
        display(Image(png.getvalue(), width=900), metadata={"loclearn": marks})
        self._caption(caption)

    def ship(self, board: Scoreboard, *setups: str) -> None:
        """Save each setup's first replicate as `models/<setup>.npz`, which `load` reads."""
        (self._out / "models").mkdir(parents=True, exist_ok=True)
        for name in setups:
            board.models[name][0].save(self._out / "models" / f"{slug(name)}.npz")

    def finish(self, board: Scoreboard | None = None) -> None:
        """Show the claims, and write them and the boxes of `board` to `tables/`."""
        if board is not None:
            self.write("boxes", board.box_table())
            self.write("all_boxes", board.box_table(every_replicate=True), ".csv.gz")
            rows = [(name, *board.corloc(name), len(runs)) for name, runs in board.boxes.items()]
            self.write("setups", pd.DataFrame(rows, columns=SETUP_COLUMNS))
        chosen = [(k, str(v)) for k, v in self._parameters.items() if k not in (*PLACES, "jobs")]
        chosen += [("data", self.data.name)] if self.data else []
        self.write("parameters", pd.DataFrame(chosen, columns=["parameter", "value"]))
        claims = self.claims.table()
        self.write("claims", claims)
        shown = claims.drop(columns=["id", "chapter", "kind", "margin"])
        if claims.empty:
            return
        shown = shown.rename(columns={"ci_low": "low", "ci_high": "high"})
        self._show("claims", shown, "This chapter's claims, with 95% intervals.", None)
        arithmetic = claims["weight"] == "arithmetic"
        for title, some in (
            ("Tested by experiment", ~arithmetic),
            ("Checked by arithmetic", arithmetic),
        ):
            counts = claims["verdict"][some].value_counts()
            if len(counts):
                self.finding(f"{title}: {', '.join(f'{n} {v}' for v, n in counts.items())}.")

    def _show(self, name: str, table: pd.DataFrame, caption: str, digits: int | None) -> None:
        style = "{:g}" if digits is None else f"{{:,.{digits}f}}"
        files = {
            "CSV": self._path("tables", name, ".csv"),
            "LaTeX": self._path("tables", name, ".tex"),
        }
        files["LaTeX"].write_text(as_latex(table, style), "utf-8")
        marks = self._marks("table", name, caption, files)
        display(HTML(_as_html(table, style)), metadata={"loclearn": marks})
        self._caption(caption)

    def _marks(self, kind: str, name: str, caption: str, files: Mapping[str, Path]) -> dict:
        """What the report needs to know of a table or a figure."""
        links = {title: path.relative_to(self._out).as_posix() for title, path in files.items()}
        return {"id": slug(f"{kind} {name}"), "caption": caption, "downloads": links}

    def _mark_evidence(self, claim: str) -> None:
        """An empty output, where the report shows how the claim was decided."""
        marks = {"claim": claim, "row": self.claims.as_text(claim), "source": self.claims.source}
        display({"text/plain": ""}, raw=True, metadata=marks)

    def _caption(self, text: str) -> None:
        display(Markdown(text), metadata={"role": "caption"})

    def _path(self, folder: str, name: str, suffix: str) -> Path:
        (self._out / folder).mkdir(parents=True, exist_ok=True)
        return self._out / folder / (f"{self.name}_{name}".removesuffix("_") + suffix)


def _as_html(table: pd.DataFrame, style: str) -> str:
    page = table.to_html(
        index=False, border=0, na_rep="", float_format=style.format, justify="unset"
    )
    kind = "text long" if table.iloc[:, 0].astype(str).str.len().max() > 30 else "text"
    page = page.replace(' style="text-align: unset;"', "")
    return re.sub(r"(<tr>\s*<td)", rf'\1 class="{kind}"', page)
