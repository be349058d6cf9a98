"""A stage's key holds all the code that it runs, and none of the stages around it."""

import sys
from pathlib import Path

import pytest

import loclearn_lib
from loclearn_lib import setup
from loclearn_lib.runtime import cache, library_code
from loclearn_lib.runtime.fingerprint import library_roots
from loclearn_lib.study import Scoreboard
from loclearn_lib.study.cells import code_of, read_notebook
from loclearn_lib.study.sources import Sources

LIBRARY = Path(loclearn_lib.__file__).parent
SMALL = {"n_windows": 8, "total_windows": 16, "surf_words": 16, "tuning_trials": 4}


def module_of(frame):
    name = frame.f_globals.get("__name__", "")
    return name if name in library_code.SOURCES and ".runtime" not in name else None


class Watch:
    """Notes each function that runs between a stage's miss and its write, and is not in its key."""

    def __init__(self, monkeypatch):
        self.open, self.stages, self.unkeyed = {}, set(), set()
        made, write = cache.Entry.__init__, cache.Entry.write

        def making(entry, stage, *values):
            made(entry, stage, *values)
            if not entry.path.exists():
                self.open[entry] = stage, library_code.reached(*library_roots(values)).keys()
                self.stages.add(stage)

        monkeypatch.setattr(cache.Entry, "__init__", making)
        monkeypatch.setattr(cache.Entry, "write", lambda e, x: (self.open.pop(e, 0), write(e, x)))

    def __call__(self, frame, event, _):
        if event != "call" or not self.open or not (module := module_of(frame)):
            return
        if frame.f_code.co_qualname.startswith("locate_together"):  # it opens the entries itself
            return
        top, *inner = frame.f_code.co_qualname.split(".")
        for stage, keyed in self.open.values():
            is_method = inner[:1] and inner[0] in library_code.members((module, top))
            name = f"{top}.{inner[0]}" if is_method else top
            if (module, name) not in keyed and not top.startswith(("<", "__create_fn__")):
                self.unkeyed.add((stage, module, name))


def test_every_function_that_a_stage_enters_is_in_its_key(demo, empty_cache, monkeypatch):
    watch, sets = Watch(monkeypatch), demo.meta_sets[:4:2]
    board = Scoreboard(demo.test_sets[:1], sets, **SMALL)
    sys.setprofile(watch)
    try:
        for name in ("f", "g", "exact:bits=64", "l", "box voting"):
            board.run(name)
        setup("reranked", surf_words=16).fit(demo.test_sets[1:2]).locate(demo.test_sets[1])
    finally:
        sys.setprofile(None)
    assert {"_fitted", "traces", "_kept", "_subproblems", "_detections"} <= watch.stages
    assert not watch.unkeyed


@pytest.fixture
def edit(monkeypatch):
    """Changes the body of every function in a module, as far as the keys can tell."""

    def forget():
        library_code._module.cache_clear()
        library_code.library_code.cache_clear()

    def change(module, old=b"return ", new=b"return None and "):
        name = f"loclearn_lib.{module}"
        assert old in library_code.SOURCES[name]
        monkeypatch.setitem(
            library_code.SOURCES, name, library_code.SOURCES[name].replace(old, new)
        )
        forget()

    yield change
    monkeypatch.undo()
    forget()


def chapter_keys():
    notebooks = Sources.shipped().notebooks().items()
    scripts = {name: "\n".join(code_of(read_notebook(path).cells)) for name, path in notebooks}
    # These measure the review and the writers themselves, or draw a page's table.
    return [
        library_code.script_code(x)
        for n, x in scripts.items()
        if n not in ("instances", "benchmarks", "overview")
    ]


def test_writers_pages_and_the_review_are_in_no_chapters_key(edit):
    before = chapter_keys()
    for module in ("data.formats.yolo_writer", "review.server", "review.routes", "study.pages"):
        edit(module)
    assert chapter_keys() == before
    edit("inference.trws")
    assert chapter_keys()[0] != before[0]


def test_after_an_edit_to_a_solver_no_photo_is_described_again(demo, edit, empty_cache):
    def entries():
        board = Scoreboard(demo.test_sets[:1], demo.meta_sets[:4:2], **SMALL)
        board.run("d")
        return set(empty_cache.rglob("*.npz"))

    before = entries()
    edit("inference.centroid", b"def centroid(", b"def centroid(  # a comment\n")
    assert entries() == before
    edit("inference.centroid")
    stages = {path.parent.name for path in entries() - before}
    assert {"traces", "fitted"} <= stages <= {"traces", "fitted", "meta_trained", "tune_pairwise"}
