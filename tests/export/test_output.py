import csv

import pandas as pd
import pytest
import yaml
from PIL import Image
from pycocotools.coco import COCO

from loclearn_lib import InputError
from loclearn_lib.data import Photo
from loclearn_lib.data.folders import find_photos
from loclearn_lib.export import FORMATS, write_output
from loclearn_lib.tool import evaluate

NAMES = ["a.jpg", "a.png", "a.jpg.png", "sub/a.jpg", "=1+1, <b>é&.JPG"]
LABEL = "<i>cat: 1"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in NAMES:
        Image.new("RGB", (200, 100)).save(tmp_path / name)
    rows = [(name, 30 * k, 10, 30 * k + 20, 50, 0.9 - k / 10, 1) for k, name in enumerate(NAMES)]
    boxes = pd.DataFrame(
        rows, columns=["filename", "xmin", "ymin", "xmax", "ymax", "score", "rank"]
    )
    photos = {name: Photo(tmp_path / name) for name in NAMES}
    return lambda out, formats=FORMATS: write_output(
        out, photos, boxes, formats=formats, label=LABEL
    )


def test_every_format_holds_the_same_boxes(write, tmp_path):
    write(out := tmp_path / "out")
    for truth in ("coco.json", "voc"):
        assert evaluate(out / "boxes.csv", out / truth, label=LABEL, iou=0.999) == (100, 5, 5, 0, 0)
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


def test_a_write_that_fails_leaves_the_last_output(write, tmp_path, monkeypatch):
    write(out := tmp_path / "out")
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}

    def disk_full(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("shutil.copyfile", disk_full)
    with pytest.raises(OSError, match="No space"):
        write(out)
    assert before == {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}


def test_no_name_leads_out_of_the_folder_and_no_input_is_replaced(write, tmp_path):
    write(out := tmp_path / "out")
    boxes = pd.read_csv(out / "boxes.csv")[:2].assign(
        filename=[str(tmp_path / "a.jpg"), "../a.png"]
    )
    photos = dict.fromkeys(boxes["filename"], Photo(tmp_path / "a.jpg"))
    write_output(tmp_path / "other", photos, boxes, formats=FORMATS)
    assert len(list((tmp_path / "other/voc").rglob("a.xml"))) == 2 and not list(
        tmp_path.glob("*.xml")
    )
    with pytest.raises(InputError, match="part of the output that this run replaces"):
        write_output(out, dict.fromkeys(photos, Photo(out / "yolo/images/sub/a.jpg")), boxes)
