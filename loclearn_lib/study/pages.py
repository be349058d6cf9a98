"""HTML pages that need no network and no script: formulas become MathML, code folds away."""

import html
import re
from pathlib import Path
from typing import Any

import jinja2
import mistune
import pandas as pd
from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert.filters import Highlight2HTML
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

_NAVIGATION = re.compile(r"<nav>.*?</nav>", re.DOTALL)


class _Renderer(mistune.HTMLRenderer):
    def inline_math(self, text: str) -> str:
        return convert(text)

    def block_math(self, text: str) -> str:
        return f'<div class="wide">{convert(text, display="block")}</div>\n'

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        anchor = re.sub(r"\W+", "-", html.unescape(Markup(text).striptags()).lower()).strip("-")
        return super().heading(text, level, id=anchor)


_markdown = mistune.create_markdown(renderer=_Renderer(escape=True), plugins=["math", "table"])
_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["markdown"] = lambda text: Markup(_markdown(text))
_templates.filters["highlight"] = lambda code: Markup(Highlight2HTML()(code, "ipython3"))
_templates.globals["code_style"] = Markup(HtmlFormatter().get_style_defs(".highlight"))


def title_and_summary(notebook: NotebookNode, name: str) -> dict[str, str]:
    """A notebook's first heading, and the paragraph under it."""
    prose = "\n\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    found = re.search(r"^# (.+)\s*((?:.+\n?)*)", prose, re.MULTILINE)
    return (
        {"title": found[1], "summary": found[2].strip()}
        if found
        else {"title": name, "summary": ""}
    )


def chapter_page(notebook: NotebookNode, record: dict[str, Any]) -> str:
    """An executed notebook as a page. Stderr and the injected parameters, with their paths, stay out."""
    cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", ())]
    return _templates.get_template("chapter.html").render(cells=cells, record=record)


def index_page(records: dict[str, dict[str, Any]], claims: pd.DataFrame, missing: list[str]) -> str:
    """The front page: the chapters, and every claim with its verdict."""
    fingerprints = {r["data"]["fingerprint"] for r in records.values() if r["data"]}
    return _templates.get_template("index.html").render(
        records=records,
        claims=claims.to_dict("records"),
        missing=missing,
        mixed=len(fingerprints) > 1,
    )


def with_navigation(page: str, records: dict[str, dict[str, Any]], current: str) -> str:
    """`page`, linking to the chapters that the report has now."""
    links = _templates.get_template("navigation.html").render(records=records, current=current)
    return _NAVIGATION.sub(lambda _: links, page, count=1)
