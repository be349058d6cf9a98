"""The report's terms and setup names, and which of them a page uses."""

import re
from functools import cache
from pathlib import Path

import yaml
from markupsafe import Markup


@cache
def glossary() -> dict[str, dict[str, str]]:
    """Under "terms", "setups" and "options", each name's meaning in Markdown."""
    return yaml.safe_load((Path(__file__).parent / "templates/glossary.yaml").read_bytes())


def used_in(page: str) -> dict[str, dict[str, str]]:
    """The terms in a page's prose, and the names in its table cells and its `code` words."""
    visible = re.sub(r"<details.*?</details>", "", page, flags=re.DOTALL)
    prose, names = (
        Markup(visible).striptags(),
        re.findall(r"<(?:code|td|th)\b[^>]*>([^<]+)", visible),
    )
    words = {word.strip() for name in names for word in re.split("[:,]|=[^,]*", name)}
    terms, *others = glossary().values()
    found = [{t: x for t, x in terms.items() if re.search(rf"\b{t}s?\b", prose, re.IGNORECASE)}]
    found += [{name: x for name, x in some.items() if name in words} for some in others]
    return dict(zip(glossary(), found, strict=True))
