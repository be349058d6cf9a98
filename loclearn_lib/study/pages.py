"""HTML pages that need no network and no script: formulas become MathML, code folds away."""

import html
import re
from collections.abc import Mapping
from importlib import metadata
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

from loclearn_lib.study.glossary import glossary, used_in
from loclearn_lib.study.records import Records
from loclearn_lib.study.results import mismatches

_NAVIGATION = re.compile(r"<nav>.*?</nav>", re.DOTALL)
_FRONT = re.compile(r"<!--front-->(.*?)<!--/front-->", re.DOTALL)


class _Renderer(mistune.HTMLRenderer):
    def inline_math(self, text: str) -> str:
        return convert(text)

    def block_math(self, text: str) -> str:
        return f'<div class="wide" tabindex="0">{convert(text, display="block")}</div>\n'

    def heading(self, text: str, level: int, **attrs: Any) -> str:
        return super().heading(text, level, id=slug(html.unescape(Markup(text).striptags())))


def slug(text: str) -> str:
    """As an address or a style sheet can hold it."""
    return re.sub(r"\W+", "-", text.lower()).strip("-")


def _claim_anchor(claim: str) -> str:
    return f"claim-{slug(claim.partition('.')[2])}"


def evidence_link(records: Records, claim: str) -> str:
    """The address, within the report, of the table that decides the claim with this id.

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
_templates.filters["slug"] = slug
_templates.globals |= {"evidence_link": evidence_link, "claim_anchor": _claim_anchor}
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
    """An executed notebook's headlines and conclusion, and each claim's place here and in its paper."""
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    marked = [(output.get("metadata", {}), output.get("data", {})) for output in outputs]
    claims = [marks for marks, _ in marked if "claim" in marks]

    def said(role: str) -> list[str]:
        return [data["text/markdown"] for marks, data in marked if marks.get("role") == role]

    return {
        "headlines": said("headline"),
        "evidence": {marks["claim"]: _claim_anchor(marks["claim"]) for marks in claims},
        "sources": {marks["claim"]: marks["source"] for marks in claims},
        "answer": " ".join(said("answer")),
        "why": " ".join(said("why")),
    }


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
    >>> '<table class="claims">' in claims_table({}, pd.DataFrame({"chapter": []}))
    True
    """
    return _templates.get_template("claims.html").render(records=records, claims=claims)


def chapter_page(notebook: NotebookNode, record: dict[str, Any]) -> str:
    """An executed notebook as a page. Stderr and the injected parameters, with their paths, stay out."""
    cells = [c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", ())]
    body = _templates.get_template("cells.html").render(cells=cells)
    sections = re.findall(r'<h2 id="(.*?)">(.*?)</h2>', body)
    opening = _templates.get_template("opening.html").render(
        record=record, sections=sections, words=used_in(body)
    )
    body = body.replace("<!--opening-->", opening, 1)
    return _templates.get_template("chapter.html").render(body=body, record=record)


def index_page(
    records: Records, claims: pd.DataFrame, missing: list[str], pages: Mapping[str, str]
) -> str:
    """The front page. It starts with the cells that the chapters' `pages` have tagged `front`."""
    return _templates.get_template("index.html").render(
        records=records,
        claims=claims,
        missing=missing,
        mismatches=mismatches(records),
        front={name: "".join(_FRONT.findall(pages[f"{name}.html"])) for name in records},
        glossary=glossary(),
        has_boxes=any(f"tables/{name}_setups.csv" in r["files"] for name, r in records.items()),
        version=metadata.version("loclearn"),
    )


def with_navigation(page: str, records: Records, current: str) -> str:
    """`page`, linking to the chapters that the report has now."""
    links = _templates.get_template("navigation.html").render(records=records, current=current)
    return _NAVIGATION.sub(lambda _: links, page, count=1)
