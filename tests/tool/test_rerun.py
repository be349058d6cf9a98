"""What an output folder remembers, and what becomes of a user's own boxes."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from stand_in import FOUND, install, paint

from loclearn_lib import InputError, localize, read_dataset
from loclearn_lib.cli import main
from loclearn_lib.data import Instance, Photo
from loclearn_lib.review import Review

HEADER = "filename,xmin,ymin,xmax,ymax,class\n"
MINE = Instance("Bee", "", (1, 2, 21, 22))


@pytest.fixture
def run(tmp_path, monkeypatch):
    install(monkeypatch)
    for n, name in enumerate("abcde"):
        paint(tmp_path / f"home/photos/{name}.png", n)
    monkeypatch.chdir(tmp_path / "home")
    return lambda flags="": main(["label", "photos", "--out", "out", "--jobs", "1", *flags.split()])


def mine(out="out"):
    table = pd.read_csv(f"{out}/boxes.csv")
    return table[table.source == "user"][["filename", "xmin", "class"]].values.tolist()


def test_a_rerun_keeps_all_that_its_flags_do_not_change(run, capsys):
    Path("pins.csv").write_text(HEADER + "a.png,1,2,21,22,")
    paint(Path("photos/without/z.png"), 9)
    assert run("--class Bee --pin pins.csv --negatives photos/without --min-score 0.5") == 0
    with Review.open("out") as review:
        name = review.draw()
        review.correct(name, review.boxes(name), finished=True)
        review.export(["coco", "yolo"], masks=True, val=0.4)
    files = {
        p: p.read_bytes() for p in Path("out").rglob("*") if p.suffix in (".txt", ".csv", ".json")
    }
    assert run() == 0 and "--class Bee, --pin, --negatives" in capsys.readouterr().err
    assert {p for p in files if files[p] != p.read_bytes()} <= {Path("out/loclearn.json")}
    with Review.open("out") as review:
        assert review.accuracy().photos == 1 and len(review.job.photos) == 5
    assert run("--no-masks --val 0") == 0
    assert len(Path("out/yolo/labels/b.txt").read_text().split()) == 5
    assert run("--fresh") == 0 and not Path("out/yolo").exists()
    assert mine() == [[name, FOUND[0], "Bee"]]


def test_localize_remembers_its_pins_class_and_formats(run):
    Path("pins.csv").write_text(HEADER + "a.png,1,2,21,22,")
    options = {"out": "out", "features": "classic", "jobs": 1}
    localize(["photos/a.png"], pin="pins.csv", label="Bee", formats=["coco"], **options)
    localize(["photos/a.png", "photos/b.png"], **options)
    assert mine() == [["photos/a.png", 1, "Bee"]] and len(read_dataset("out/coco.json")) == 2


def test_a_users_polygon_and_box_come_out_as_they_were_drawn(run):
    shapes = [("polygon", [[5, 5], [25, 9], [9, 25]]), ("rectangle", [[2, 30], [20, 46]])]
    drawn = [{"label": "bee", "shape_type": kind, "points": points} for kind, points in shapes]
    Path("a.json").write_text(json.dumps({"imagePath": "a.png", "shapes": drawn}))
    assert run("--class bee --checked a.json --masks --format coco,yolo") == 0
    for labels in ("out/coco.json", "out/yolo"):
        polygon, box = read_dataset(labels)[0].objects
        np.testing.assert_allclose(polygon.mask, [[5, 5, 25, 9, 9, 25]], atol=0.01)
        np.testing.assert_allclose(box.box, (2, 30, 20, 46), atol=0.01)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("a.png,1,2,21,22,\nb.png,0.1,0.2,0.8,0.9,", "a box of 'b.png' is in shares"),
        ("a.png,1,2,21,22,\nb.png,0,0,1,1,", "must be in pixels"),
        ("a.png,1,2,21,22,leaf", "has boxes of leaf, and this run is of bee"),
    ],
)
def test_doubtful_pins_are_refused(rows, cause, run, capsys):
    Path("pins.csv").write_text(HEADER + rows)
    assert run("--class bee --pin pins.csv") == 2
    assert cause in capsys.readouterr().err and not list(Path("out").iterdir())


def test_a_repeated_pin_counts_once(run, capsys):
    Path("pins.csv").write_text(HEADER + 2 * "a.png,1,2,21,22,\n")
    assert run("--pin pins.csv") == 0 and mine() == [["a.png", 1, "object"]]
    assert "repeat another, passed over: 1" in capsys.readouterr().err


def test_only_a_photo_that_the_user_called_empty_is_background(run):
    for name in ("void", "missed"):
        Image.new("RGB", (64, 48)).save(f"photos/{name}.png", compress_level=len(name))
    Path("photos/void.txt").touch()
    Path("photos/a.txt").write_text("0 .5 .5 .2 .2")
    assert run("--checked photos --format yolo") == 0
    labels = {
        path.stem: len(path.read_text().splitlines()) for path in Path("out/yolo/labels").iterdir()
    }
    assert labels == dict.fromkeys("abcde", 1) | {"void": 0}


def test_a_class_keeps_its_number_when_its_last_box_goes(run):
    run("--class wasp")
    with Review.open("out") as review:
        for kinds in (["Bee", "ant"], ["ant"]):
            review.correct("a.png", [Instance(kind, "", MINE.box) for kind in kinds])
            review.export(["yolo"])
    assert run() == 0 and Path("out/yolo/classes.txt").read_text() == "wasp\nBee\nant\n"


@pytest.fixture
def released(run, tmp_path):
    """A review folder as release 0.2.0 left it: full paths, records by name, and no job beside them."""
    run("--class Bee")
    with Review.open("out") as review:
        review.correct("a.png", [MINE], finished=True)
        review.export(["coco"], masks=True, val=0.4)
    manifest = json.loads(Path("out/loclearn.json").read_text())
    Path("out/loclearn.json").write_text(
        json.dumps({k: manifest[k] for k in manifest if k != "job"})
    )
    Path("out/review.sqlite").unlink()

    names = [f"{name}.png" for name in "abcde"]
    box = {"label": "Bee", "pose": "", "box": MINE.box, "score": 1.0, "source": "user"}
    found = [box | {"box": FOUND, "score": 0.9, "source": "model"}]
    job = {"photos": {name: str(tmp_path / "home/photos" / name) for name in names}}
    job |= {"groups": {"Bee": names}, "given": {"b.png": {"kept": [box]}}, "formats": ["coco"]}
    edit = {"kept": [box | {"mask": [[1, 2, 9, 2, 9, 8]]}], "rejected": found, "finished": True}
    edit |= {"instead": True, "digest": Photo("photos/a.png").digest, "version": 3}
    rows = [
        ("job", "", job),
        ("edits", "a.png", edit),
        ("sample", "a.png", [["a.png"], found, 0.05]),
    ]
    rows += [
        ("edits", "gone.png", edit | {"digest": "0f"}),
        *(("proposals", n, found) for n in names),
    ]
    with closing(sqlite3.connect("out/review.sqlite")) as database, database:
        database.execute("CREATE TABLE records (kind, name, json, PRIMARY KEY (kind, name))")
        database.executemany(
            "INSERT INTO records VALUES (?, ?, ?)", [(*r[:2], json.dumps(r[2])) for r in rows]
        )
        database.execute("PRAGMA user_version = 1")
    return tmp_path / "home"


@pytest.mark.parametrize("opened_first", [False, True])
@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_released_review_opens_whole_wherever_it_goes(opened_first, transfer, released, tmp_path):
    if opened_first:
        Review.open("out").close()
    (tmp_path / "far/away").mkdir(parents=True)
    transfer(released, home := tmp_path / "far/away/project")
    with Review.open(home / "out") as review:
        edit = review.correction("a.png")
        assert (edit.kept[0].mask, edit.rejected[0].box) == (((1, 2, 9, 2, 9, 8),), FOUND)
        assert (edit.finished, edit.instead, edit.version, review.edit_count) == (True, True, 3, 6)
        assert [i.box for i in review.boxes("b.png")] == [MINE.box, FOUND]
        assert review.accuracy().photos == 1 and review.job.photos["a.png"] == home / "photos/a.png"
    assert tmp_path.name.encode() not in (home / "out/review.sqlite").read_bytes()


def test_a_released_folder_without_its_database_keeps_its_corrections(released, run, capsys):
    Path("out/review.sqlite").unlink()
    shutil.move("photos/a.png", "a.png")
    paint(Path("photos/a.png"), 77)
    assert run() == 2 and "your boxes of 'a.png', and that photo is gone" in capsys.readouterr().err
    shutil.move("a.png", "photos/a.png")
    assert run() == 0 and mine() == [["a.png", 1, "Bee"]]
    assert Path("out/split.csv").exists() and read_dataset("out/coco.json")[1].objects[0].mask


def test_a_review_refuses_a_photo_that_has_taken_anothers_name(run):
    run()
    paint(Path("photos/a.png"), 77)
    with pytest.raises(InputError, match=r"a\.png has changed: run `label` again"):
        Review.open("out")


def test_further_pages_are_named(run, capsys):
    page = Image.open("photos/a.png")
    page.save("photos/stack.tif", save_all=True, append_images=[page, page])
    assert run() == 0 and "stack.tif has 3 pages, and 2 after" in capsys.readouterr().err


def test_localize_keeps_its_negatives_and_renames_its_pins(run):
    Path("pins.csv").write_text(HEADER + "a.png,1,2,21,22,")
    paint(Path("photos/without/z.png"), 9)
    options = {"out": "out", "features": "classic", "jobs": 1}
    localize("photos", pin="pins.csv", negatives="photos/without", **options)
    assert len(localize("photos", label="Bee", **options)) == 5
    assert run() == 0 and set(pd.read_csv("out/boxes.csv")["class"]) == {"Bee"}


def test_the_newer_of_a_pin_and_a_checked_photo_counts(run, capsys):
    Path("old.csv").write_text(HEADER + "a.png,1,2,21,22,")
    Path("new.csv").write_text(HEADER + "a.png,3,2,21,22,")
    assert run("--class Bee --checked old.csv") == 0 and run("--pin new.csv") == 0
    assert mine() == [["a.png", 3, "Bee"]] and "no longer counts in 1" in capsys.readouterr().err


def test_a_released_review_opens_once_its_photos_are_back(released, tmp_path):
    (home := tmp_path / "far").mkdir()
    shutil.move("out", home)
    shutil.move("photos", tmp_path / "aside")
    with pytest.raises(InputError):
        Review.open(home / "out")
    shutil.move(tmp_path / "aside", home / "photos")
    with Review.open(home / "out") as review:
        assert review.correction("a.png").finished and review.boxes("b.png")[0].box == MINE.box


def test_a_released_pin_follows_its_photo_when_names_are_swapped(released, run):
    for old, new in (("b", "x"), ("e", "b"), ("x", "e")):
        shutil.move(f"photos/{old}.png", f"photos/{new}.png")
    assert run() == 0 and [name for name, *_ in mine()] == ["a.png", "e.png"]
