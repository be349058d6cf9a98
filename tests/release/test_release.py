"""Programs and files of release 0.1.0 keep working. That release wrote all that is in `0.1.0/`."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from surface import describe, lookup

from loclearn_lib import ess, localize
from loclearn_lib.cli import main
from loclearn_lib.data import Photo
from loclearn_lib.study import Results
from loclearn_lib.tool import evaluate, load_method

STORED = Path(__file__).with_name("0.1.0")
NAMES, BOXES = (json.loads((STORED / f"{name}.json").read_text()) for name in ("names", "boxes"))
PHOTOS = [Photo(path) for path in sorted(STORED.glob("photos/*"))]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORED, tmp_path / "copy"))
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return Path.cwd()


def takes_every_call(now, then):
    """Positions and names stay, nothing optional becomes required, and what is new is optional."""
    by_name = {name: (place, kind, optional) for place, (name, kind, optional) in enumerate(now)}
    for place, (name, kind, optional) in enumerate(then):
        if name not in by_name or (optional and not by_name[name][2]):
            return False
        if kind == "POSITIONAL_OR_KEYWORD" and by_name[name][:2] != (place, kind):
            return False
    known = {name for name, *_ in then}
    return all(optional or "VAR" in kind for name, kind, optional in now if name not in known)


def test_the_check_of_arguments_can_fail():
    a, b = ("a", "POSITIONAL_OR_KEYWORD", False), ("b", "POSITIONAL_OR_KEYWORD", True)
    assert takes_every_call([a, b], [a])
    assert not any(takes_every_call(now, [a, b]) for now in ([a], [b, a], [a, (*b[:2], False)]))


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.deep] * (".deep." in n)) for n in NAMES]
)
def test_names_keep_their_attributes_and_arguments(name):
    now = describe(lookup(name))
    for attribute, then in NAMES[name].items():
        assert attribute in now
        assert not then or takes_every_call(now[attribute], then), attribute


def test_its_examples_run(copy):
    namespace = {}
    for code in re.findall(r"```python\n(.*?)```", Path("library.md").read_text("utf-8"), re.S):
        exec(code, namespace)
    assert namespace["solution"].labels.tolist() == [0, 1, 0]
    assert namespace["found"].boxes.shape == namespace["divided"][0].boxes.shape == (6, 4)
    assert len(namespace["coded"][0].boxes) == 6 and len(namespace["detections"]) == 30


def assert_as_then(found, name):
    for (boxes, scores), (then_boxes, then_scores) in zip(found, BOXES[name], strict=True):
        np.testing.assert_allclose(boxes, then_boxes, atol=2)
        np.testing.assert_allclose(scores, then_scores, atol=0.02)


@pytest.mark.parametrize("name", ["StructuredDetector", "BinaryDetector", "RerankedDetector"])
def test_its_detectors_give_the_same_boxes(name):
    assert_as_then(getattr(ess, name).load(STORED / f"{name}.npz").predict(PHOTOS), name)


@pytest.mark.parametrize("name", ["classic", pytest.param("dino", marks=pytest.mark.deep)])
def test_its_parameters_give_the_same_boxes_also_when_saved_again(name, copy):
    load_method(name, parameters=f"{name}.npz").save(Path("again.npz"))
    for file in (f"{name}.npz", "again.npz"):
        method = load_method(name, parameters=file)
        found = method.predict(PHOTOS)
        assert_as_then([(one.boxes, one.chances(method.calibration)) for one in found], name)


def test_its_output_folder_is_scored_and_replaced(copy):
    assert evaluate("output", "output/coco.json").corloc == 100
    options = {"features": "classic", "parameters": "classic.npz", "jobs": 1}
    boxes = localize("photos", out="output", formats=["coco", "voc", "yolo"], **options)
    assert ",".join(boxes) == "filename,xmin,ymin,xmax,ymax,score,rank"
    assert (copy / "output/boxes.csv").read_text().startswith(",".join(boxes))


def test_its_report_is_read_and_its_chapter_reruns(copy):
    then = Results("report").table("mine_corloc")
    assert Results("report").claims()["id"].tolist() == ["mine.centre"]
    for folder in ("notebooks", "params/voc07"):
        Path(folder).mkdir(parents=True)
    shutil.move("01_mine.ipynb", "notebooks")
    assert main(["study", "--out", "report"]) == 0
    assert Results("report").table("mine_corloc")["CorLoc"].equals(then["CorLoc"])
