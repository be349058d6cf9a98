"""`things.csv` and `--thing`, with the stand-in."""

import pandas as pd
import pytest
from PIL import Image
from stand_in import FOUND, OTHER, install, paint

from loclearn_lib.cli import main


@pytest.fixture
def label(tmp_path, monkeypatch):
    install(monkeypatch)
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate(["=b", "c", "d", "e"]):
        paint(tmp_path / f"photos/{name}.png", seed)

    def run(*flags):
        status = main(["label", "photos", "--out", "out", "--jobs", "1", *flags])
        return status or {tuple(row) for row in pd.read_csv("out/boxes.csv").values[:, 1:5]}

    return run


def test_the_things_are_offered_and_the_first_is_labelled(label, tmp_path):
    assert label() == {FOUND}
    things = pd.read_csv("out/things.csv")
    assert ",".join(things) == "thing,filename,xmin,ymin,xmax,ymax"
    assert things.values[[0, -1]].tolist() == [[1, "./=b.png", *FOUND], [2, "d.png", *OTHER]]
    assert "--thing 2" in (tmp_path / "out/index.html").read_text()


def test_a_chosen_thing_stays_the_same_when_photos_come_and_move(label, tmp_path):
    assert label("--thing", "2") == {OTHER}
    paint(tmp_path / "photos/0.png", 9)
    (tmp_path / "photos/c.png").rename(tmp_path / "photos/z.png")
    assert label() == {OTHER}
    assert set(pd.read_csv("out/things.csv").filename) == {"./=b.png", "z.png", "d.png"}
    assert label("--fresh") == {FOUND}


def test_a_pin_takes_the_place_of_the_things(label, tmp_path, capsys):
    label("--thing", "2")
    (tmp_path / "pin.csv").write_text("filename,xmin,ymin,xmax,ymax\nc.png,1,2,30,20\n")
    assert label("--pin", "pin.csv") == {FOUND, (1, 2, 30, 20)}
    assert not (tmp_path / "out/things.csv").exists()
    assert label("--thing", "2") == 2 and "nothing else says" in capsys.readouterr().err


def test_blank_photos_offer_no_thing(label, tmp_path):
    for path in tmp_path.glob("photos/*"):
        Image.new("RGB", (64, 48)).save(path)
    assert label() == set() and not (tmp_path / "out/things.csv").exists()


@pytest.mark.parametrize(("number", "cause"), [("0", "from 1 to 4"), ("3", "no thing 3")])
def test_a_thing_that_is_not_offered_is_refused(label, capsys, number, cause):
    assert label("--thing", number) == 2 and cause in capsys.readouterr().err
