"""The exports, as other programs see them."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from PIL import Image

from loclearn_lib.data import Annotated, Dataset, Instance, Photo
from loclearn_lib.export import check_output, write_result
from loclearn_lib.tool import evaluate

BOX, FORMATS = (16, 8, 48, 32), ["coco", "voc", "yolo"]
NAMES = [
    "#1.png",
    "deep.tif",
    "images/a.jfif",
    "phone.heic",
    "small.avif",
    "turned.jpg",
    "void.jpg",
]
LOAD = """
import json, sys, datumaro
items = datumaro.Dataset.import_from(*sys.argv[1:])
names = [label.name for label in items.categories()[datumaro.AnnotationType.label]]
print(json.dumps({i.id: [(names[a.label], a.get_bbox()) for a in i.annotations] for i in items}))
"""


@pytest.fixture
def dataset(tmp_path):
    (upright := Image.new("L", (80, 40))).paste(255, BOX)
    (exif := Image.Exif())[274] = 6
    (tmp_path / "images").mkdir()
    for name in NAMES:
        upright.save(tmp_path / name)
    upright.rotate(90, expand=True).save(tmp_path / "turned.jpg", exif=exif)
    Image.fromarray(np.asarray(upright) * np.uint16(16)).save(tmp_path / "deep.tif")
    bee = (Instance("bee: 1", "", BOX, score=0.5, rank=1),)
    return Dataset([Annotated(Photo(tmp_path / n), bee * (n != "void.jpg"), n) for n in NAMES])


def test_a_trainer_sees_the_picture_that_was_boxed(dataset, tmp_path):
    write_result(out := tmp_path / "out", dataset, FORMATS)
    copies = sorted((out / "yolo/images").rglob("*.*"))
    assert len(copies) == len(NAMES) and (out / "yolo/classes.txt").read_text() == "bee: 1\n"
    for copy in copies:
        pixels = cv2.imread(str(copy), cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        assert Image.fromarray(pixels[..., 0] > 127).getbbox() == BOX
        assert copy.suffix in (".jpg", ".png", ".tif") and 274 not in Image.open(copy).getexif()
        labels = out / "/labels/".join(copy.as_posix().rsplit("/images/", 1))
        expected = "" if copy.stem == "void" else "0 0.400000 0.500000 0.400000 0.600000\n"
        assert labels.with_suffix(".txt").read_text() == expected
    assert evaluate(out, out / "yolo") == (100, 6, 6, 0, 0)
    annotations = json.loads((out / "coco.json").read_text())["annotations"]
    assert all(one["segmentation"] == [] for one in annotations)


def test_a_rerun_clears_a_trainers_cache_and_a_killed_runs_leftovers(dataset, tmp_path):
    write_result(out := tmp_path / "out", dataset, FORMATS)
    before = set(out.rglob("*"))
    (out / ".partial-1").mkdir()
    for name in ("yolo/labels.cache", "yolo/images/deep.npy", ".partial-1/x", ".loclearn.lock"):
        (out / name).touch()
    write_result(out, dataset, FORMATS)
    assert set(out.rglob("*")) == before


def test_runs_on_one_folder_take_turns(dataset, tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: write_result(tmp_path / "out", dataset[:n], FORMATS), range(1, 7)))
    assert len(check_output(tmp_path / "out", FORMATS)) == 7


@pytest.mark.skipif("DATUMARO_PYTHON" not in os.environ, reason="`make test-formats` runs this")
@pytest.mark.parametrize(("kind", "box"), [("coco", [16, 8, 32, 24]), ("voc", [17, 9, 31, 23])])
def test_datumaro_loads_the_export(kind, box, dataset, tmp_path):
    """It takes VOC's corners as they are written, from one."""
    write_result(out := tmp_path / "out", dataset, FORMATS)
    command = [os.environ["DATUMARO_PYTHON"], "-c", LOAD, out / "datumaro" / kind, kind]
    loaded = json.loads(subprocess.check_output(command))
    expected = {n.split(".")[0]: [["bee: 1", box]] * (n != "void.jpg") for n in NAMES}
    assert {name.removeprefix("./"): found for name, found in loaded.items()} == expected
