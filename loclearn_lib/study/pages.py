"""HTML pages that need no network and no script: formulas become MathML, code folds away."""

import html
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
import mistune
import pandas as pd
from latex2mathml.converter import convert
from markupsafe import Markup
from nbconvert.filters import Highlight2HTML
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from loclearn_lib.study.records import Records
from loclearn_lib.study.results import mismatches

_NAVIGATION = re.compile(r"<nav>.*?</nav>", re.DOTALL)


class _Renderer(mistune.HTMLRenderer):
    def inline_math(self, text: str) -> str:
        return convert(text)

    def block_math(self, text: str) -> str:
        return f'<div class="wide">{convert(text, display="block")}</div>\n'

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        anchor = re.sub(r"\W+", "-", html.unescape(Markup(text).striptags()).lower()).strip("-")
        return super().heading(text, level, id=anchor)


def evidence_link(records: Records, claim: str) -> str:
    """The address, within the report, of the section that tests the claim with this id.

    Parameters
    ----------
    records, claim : as `Results.records` holds them, and an id from `claims.csv`.

    Returns
    -------
    A relative address.

    Examples
    --------
    >>> evidence_link({}, "baseline.c")
    'baseline.html#the-claims'
    """
    chapter = claim.partition(".")[0]
    section = records.get(chapter, {}).get("evidence", {}).get(claim, "the-claims")
    return f"{quote(chapter)}.html#{quote(section)}"


_markdown = mistune.create_markdown(renderer=_Renderer(escape=True), plugins=["math", "table"])
_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.filters["markdown"] = lambda text: Markup(_markdown(text))
_templates.filters["highlight"] = lambda code: Markup(Highlight2HTML()(code, "ipython3"))
_templates.globals["evidence_link"] = evidence_link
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


def for_the_front_page(notebook: NotebookNode) -> dict[str, Any]:
    """An executed notebook's headlines, and the section in which each of its claims was judged."""
    section, headlines, evidence = "", [], {}
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            section = [section, *re.findall(r'<h\d id="(.*?)"', str(_markdown(cell.source)))][-1]
        for output in cell.get("outputs", ()):
            marks = output.get("metadata", {})
            if "claim" in marks:
                evidence[marks["claim"]] = section
            if marks.get("role") == "headline":
                headlines.append(output.data["text/markdown"])
    return {"headlines": headlines, "evidence": evidence}


def claims_table(records: Records, claims: pd.DataFrame) -> str:
    """Every claim with its verdict and a link to its evidence, in HTML.

    Parameters
    ----------
    records, claims : as `Results` gives them.

    Returns
    -------
    A fragment of a page.

    Examples
    --------
    >>> "<table>" in claims_table({}, pd.DataFrame({"chapter": []}))
    True
    """
    return _templates.get_template("claims.html").render(records=records, claims=claims)


def chapter_page(notebook: NotebookNode, record: dict[str, Any]) -> str:
    """An executed notebook as a page. Stderr and the injected parameters, with their paths, stay out."""
    cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", ())]
    return _templates.get_template("chapter.html").render(cells=cells, record=record)


def index_page(records: Records, claims: pd.DataFrame, missing: list[str]) -> str:
    """The front page: the chapters, and every claim with its verdict."""
    return _templates.get_template("index.html").render(
        records=records, claims=claims, missing=missing, mismatches=mismatches(records)
    )


def with_navigation(page: str, records: Records, current: str) -> str:
    """`page`, linking to the chapters that the report has now."""
    links = _templates.get_template("navigation.html").render(records=records, current=current)
    return _NAVIGATION.sub(lambda _: links, page, count=1)
