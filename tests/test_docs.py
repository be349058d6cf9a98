"""The docs and the docstrings: complete, and their code runs."""

import doctest
import inspect
import re
import sys
from importlib import import_module
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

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
            for name in getattr(module, "__all__", defined):
                if callable(value := vars(module).get(name)):  # released.py's are not in `vars`
                    yield pytest.param(
                        name,
                        value,
                        id=name,
                        marks=[pytest.mark.deep] * (layer in DEEP or name == "label_photos"),
                    )


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize(("name", "value"), list(public_names()))
def test_a_public_name_is_listed_and_documented_with_an_example_that_runs(name, value):
    assert f"`{name}`" in (DOCS / "library.md").read_text("utf-8")
    text = inspect.getdoc(value)
    for section in ("Parameters", "Examples", *["Returns"] * (not inspect.isclass(value))):
        assert f"\n{section}\n---" in text
    namespace = dict(vars(sys.modules[value.__module__]))
    examples = doctest.DocTestParser().get_doctest(text, namespace, name, None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(examples)
    assert attempted and not failed


def run(page):
    namespace = {"__name__": "__main__"}
    for code in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL):
        exec(code, namespace)
    return namespace


def test_the_librarys_page_runs():
    namespace = run("library.md")
    assert namespace["result"].boxes.shape == (6, 4)
    assert namespace["solution"].labels.tolist() == [0, 1, 0]
    assert namespace["chain"].certified and namespace["chain"].labels[:3].tolist() == [1, 0, 1]


def test_the_researchers_tasks_run():
    namespace = run("extending.md")
    assert {"c", "height", "greedy", "mine"} <= set(namespace["board"].summary().index)
    assert namespace["reported"].gain("mine", "c") == namespace["board"].gain("mine", "c")
    assert {"objectness term", "gist", "total"} <= set(namespace["why"].table().index)
