"""The docs and the docstrings: complete, and their code runs."""

import doctest
import inspect
import re
import sys
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from loclearn_lib.study.results import slug
from loclearn_lib.tool import has_deep_extra

DOCS = Path(__file__).parents[1] / "docs"
LAYERS = "boxes metrics runtime data objectness cues distances inference localization ess deep"
LAYERS += " masks export tool review setups study"
DEEP = ("deep", "masks", "review")


def public_names():
    for layer in LAYERS.split():
        if layer not in DEEP or has_deep_extra():
            module = import_module(f"loclearn_lib.{layer}")
            defined = [n for n, v in vars(module).items() if inspect.getmodule(v) is module]
            yield from ((layer, n, getattr(module, n)) for n in getattr(module, "__all__", defined))


def examples():
    for layer, name, value in public_names():
        if callable(value) and ">>>" in (value.__doc__ or ""):
            is_deep = layer in DEEP or name == "label_photos"
            yield pytest.param(value, id=name, marks=[pytest.mark.deep] * is_deep)


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


def test_public_names_are_listed():
    page = (DOCS / "library.md").read_text("utf-8")
    assert not [name for _, name, _ in public_names() if f"`{name}`" not in page and name[0] != "_"]


@pytest.mark.parametrize("value", list(examples()))
def test_a_docstrings_example_runs(value):
    namespace = dict(vars(sys.modules[value.__module__]))
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(value), namespace, "", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(test)
    assert attempted and not failed


def run(page):
    namespace = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        exec(code, namespace)
    return namespace


def test_the_librarys_page_runs():
    namespace = run("library.md")
    assert namespace["result"].boxes.shape == (6, 4)


def test_the_problem_without_photos_is_solved_by_all_five_methods(capsys):
    namespace = run("inference.md")
    assert capsys.readouterr().out.count(" MB") == len(namespace["found"]) == 5
    assert all((x.labels < 10).mean() > 0.8 for x in namespace["found"].values())
    assert namespace["chain"].certified and namespace["chain"].labels[:3].tolist() == [1, 0, 1]


def test_the_researchers_tasks_run():
    namespace = run("extending.md")
    assert {"c", "height", "greedy", "mine"} <= set(namespace["board"].summary().index)
    assert {"d", "mine"} <= set(namespace["own"].summary().index)
    assert namespace["reported"].gain("mine", "c") == namespace["board"].gain("mine", "c")
    assert {"objectness term", "gist", "total"} <= set(namespace["why"].table().index)


def test_every_link_of_the_manual_leads_somewhere():
    for page in (DOCS.parent / "README.md", *DOCS.glob("*.md")):
        for file, section in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            assert target.is_file(), (page.name, file)
            if section:
                text = target.read_text("utf-8")
                anchors = [*map(slug, re.findall(r"^#+ (.+)", text, re.MULTILINE))]
                assert section in anchors or f'id="{section}"' in text, (page.name, section)
