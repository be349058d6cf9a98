import csv
import os
import shutil
from dataclasses import replace
from itertools import count

import pytest
import yaml
from faults import refusing, snapshot
from PIL import Image
from pycocotools.coco import COCO

from loclearn_lib import InputError
from loclearn_lib.data import Annotated, Dataset, Instance, Photo
from loclearn_lib.data.folders import find_photos
from loclearn_lib.export import check_output, write_result
from loclearn_lib.tool import evaluate

NAMES = ["a.jpg", "a.png", "a.jpg.png", "sub/a.jpg", "=1+1, <b>é&.JPG"]
LABEL, FORMATS = "<i>cat: 1", ["coco", "voc", "yolo"]


@pytest.fixture
def dataset(tmp_path):
    (tmp_path / "sub").mkdir()
    entries = []
    for k, name in enumerate(NAMES):
        Image.new("RGB", (200, 100)).save(tmp_path / name)
        cat = Instance(LABEL, "", (30 * k, 10, 30 * k + 20, 50), score=0.9 - k / 10, rank=1)
        entries.append(Annotated(Photo(tmp_path / name), (cat,), name))
    return Dataset(entries)


@pytest.fixture
def write(dataset):
    return lambda out, formats=FORMATS: write_result(out, dataset, formats)


def test_every_format_holds_the_same_boxes(write, tmp_path):
    write(out := tmp_path / "out")
    for truth in ("coco.json", "voc"):
        assert evaluate(out / "boxes.csv", out / truth, label=LABEL, iou=0.999).correct == 5
    coco = COCO(out / "coco.json")
    assert coco.anns[2]["bbox"] == [30, 10, 20, 40] and coco.imgs[2]["file_name"] == "a.png"
    assert "<xmin>91</xmin>" in (out / "voc/sub/a.xml").read_text()
    assert (out / "yolo/labels/sub/a.txt").read_text() == "0 0.500000 0.300000 0.100000 0.400000\n"
    images, labels = (
        {p.stem for p in (out / "yolo" / f).glob("*.*")} for f in ("images", "labels")
    )
    assert images == labels and len(labels) == 4
    assert yaml.safe_load((out / "yolo/data.yaml").read_text())["names"] == {0: LABEL}


def test_names_stay_text_and_the_doubtful_come_first(write, tmp_path):
    write(out := tmp_path / "out")
    page = (out / "index.html").read_text("utf-8")
    assert "<b>é" not in page and "<i>" not in page
    assert page.index("&lt;b&gt;é") < page.index("sub/a.jpg") < page.index("a.png")
    *_, last = csv.reader((out / "boxes.csv").read_text("utf-8").splitlines())
    assert last[0] == "./" + NAMES[-1]


@pytest.mark.parametrize("out", [".", "out"])
def test_output_is_not_taken_for_photos(out, write, tmp_path):
    write(tmp_path / out)
    write(tmp_path / out)
    assert set(find_photos(tmp_path)[0]) == set(NAMES)


def test_a_rerun_never_loses_what_a_person_changed(write, tmp_path):
    write(out := tmp_path / "out")
    (out / "voc/sub/a.xml").write_text("corrected")
    with pytest.raises(InputError, match="voc was changed since the last run"):
        write(out)
    write(out, ["coco"])
    assert (out / "voc/sub/a.xml").read_text() == "corrected" and not (out / "yolo").exists()
    (tmp_path / "index.html").write_text("mine")
    with pytest.raises(InputError, match="is not from loclearn"):
        write(tmp_path)


def test_a_sure_box_does_not_hide_a_doubtful_one_in_its_photo(dataset, tmp_path):
    surest, *others = dataset
    weak = replace(surest.instances[0], score=0.31, rank=2)
    write_result(
        tmp_path / "out",
        Dataset([*others, replace(surest, instances=(*surest.instances, weak))]),
        [],
    )
    doubtful, _ = (tmp_path / "out/index.html").read_text("utf-8").split(">Likely</h2>")
    assert ">Doubtful</h2>" in doubtful and "<b>0.90</b> <b>0.31</b>" in doubtful


def test_a_write_that_fails_leaves_the_last_output(write, tmp_path, monkeypatch):
    write(out := tmp_path / "out")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Photo, "save_plain", disk_full)
    with pytest.raises(OSError, match="No space"):
        write(out)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_each_refused_rename_or_removal_leaves_one_whole_output(dataset, tmp_path):
    write_result(old := tmp_path / "old", dataset[:1], ["voc", "yolo"])
    (old / "yolo/.gitignore").write_text("images")
    write_result(new := shutil.copytree(old, tmp_path / "new"), dataset[3:], ["coco", "yolo"])
    assert (new / "yolo/.gitignore").read_text() == "images"
    failures = 0
    for step in count():
        out = shutil.copytree(old, tmp_path / f"out{step}")
        with refusing(step, out) as refused:
            try:
                write_result(out, dataset[3:], ["coco", "yolo"])
                assert snapshot(out) == snapshot(new)
            except OSError as error:
                assert str(out) in str(error) and snapshot(out) == snapshot(old)
                failures += 1
        write_result(out, dataset[3:], ["coco", "yolo"])
        assert snapshot(out) == snapshot(new) and not list(out.glob(".partial-*"))
        if not refused:
            break
    assert failures >= 14  # seven entries out, and seven in


@pytest.mark.parametrize("step", [1, 6, 9])
def test_a_run_that_dies_between_two_renames_is_undone_by_the_next(
    step, dataset, tmp_path, monkeypatch
):
    write_result(out := tmp_path / "out", dataset[:1], ["yolo"])
    before, renames, real = snapshot(out), count(), os.replace

    def dying(source, target):
        if ".partial-" in f"{source}{target}" and next(renames) == step:
            shutil.copytree(out, tmp_path / "killed")
        real(source, target)

    monkeypatch.setattr(os, "replace", dying)
    write_result(out, dataset, ["yolo"])
    assert snapshot(tmp_path / "killed") != before
    check_output(tmp_path / "killed", ["yolo"])
    assert snapshot(tmp_path / "killed") == before


def test_no_name_leads_out_of_the_folder_and_no_input_is_replaced(dataset, write, tmp_path):
    write(out := tmp_path / "out")
    entries = [replace(dataset[0], name=name) for name in (str(tmp_path / "a.jpg"), "../a.png")]
    write_result(tmp_path / "other", Dataset(entries), FORMATS)
    assert len(list((tmp_path / "other/voc").rglob("a.xml"))) == 2
    assert not list(tmp_path.glob("*.xml"))
    copy = replace(dataset[0], photo=Photo(out / "yolo/images/sub/a.jpg"))
    with pytest.raises(InputError, match="part of the output that this run replaces"):
        write_result(out, Dataset([copy]))
