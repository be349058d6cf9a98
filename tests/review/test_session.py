"""A review without its page, and the server's guards, on tiny models."""

import http.client
import json
import re
import shutil
import socket
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
import pytest
from PIL import Image

from loclearn_lib import InputError
from loclearn_lib.cli import main
from loclearn_lib.data import Instance
from loclearn_lib.review import Review, serve
from loclearn_lib.review.session import Conflict
from loclearn_lib.review.simulation import simulate

pytestmark = pytest.mark.deep
FIRST, SECOND = "Fish/F0.jpg", "Fish/F1.jpg"
MINE = Instance("fish", "", (10, 20, 90, 70), mask=((10, 20, 90, 20, 50, 70),))


@pytest.fixture
def review(label):
    label("--class", "fish")
    with Review.open("out") as opened:
        yield opened


def test_learning_changes_the_other_photos_and_nothing_of_the_users(review):
    wrong, others = review.boxes(SECOND), review.boxes("truck/t0.jpg")
    review.correct(FIRST, [MINE], finished=True)
    review.correct(SECOND, [], wrong)
    assert review.stale and review.boxes(SECOND) == ()
    review.learn()
    assert not review.stale and review.boxes("truck/t0.jpg") != others
    assert [(i.box, i.mask, i.source) for i in review.boxes(FIRST)] == [
        (MINE.box, MINE.mask, "user")
    ]
    assert not {i.box for i in wrong} & {i.box for i in review.boxes(SECOND)}
    assert FIRST not in review.most_doubtful()


def test_an_edit_from_an_old_version_is_refused_unless_it_was_sent_twice(review):
    for _ in range(2):
        review.correct(FIRST, [MINE], version=0)
    with pytest.raises(Conflict):
        review.correct(FIRST, [], finished=True, version=0)
    assert review.correction(FIRST).version == 1 and review.boxes(FIRST)[0].box == MINE.box


def test_a_later_label_keeps_corrections_and_takes_in_new_photos(review, label, tmp_path, capsys):
    review.correct(FIRST, [MINE, Instance("Crab", "", (100, 20, 150, 70))], finished=True)
    review.correct(SECOND, [], finished=True)
    review.correct("Fish/F2.jpg", [MINE], finished=True)
    assert label() == 2 and "in use" in capsys.readouterr().err
    review.close()
    shutil.copy(tmp_path / "photos/truck/t0.jpg", tmp_path / "photos/new.jpg")
    with Image.open(changed := tmp_path / "photos/Fish/F2.jpg") as old:
        old.rotate(180).save(changed)
    for flags, name in (([], "fish"), (["--class", "cod"], "cod"), ([], "cod")):
        boxes = label(*flags)
        assert boxes[boxes.source == "user"][["filename", "xmin", "class"]].values.tolist() == [
            [FIRST, 10, name],
            [FIRST, 100, "Crab"],
        ]
        assert "new.jpg" in set(boxes.filename) and SECOND not in set(boxes.filename)
    assert "gone or changed" in capsys.readouterr().err
    assert label("--class", "crab") == 2 and "both 'cod' and 'crab'" in capsys.readouterr().err


def test_an_export_has_the_clicked_mask_and_a_split(review, tmp_path):
    review.correct(FIRST, [MINE], finished=True)
    review.export(["coco", "voc", "yolo"], masks=True, val=0.34)
    coco = json.loads((tmp_path / "out/coco.json").read_text())
    assert coco["annotations"][0]["segmentation"] == [list(MINE.mask[0])]
    assert all(one["segmentation"] for one in coco["annotations"]) and not review.unwritten
    assert pd.read_csv(tmp_path / "out/split.csv")["split"].tolist().count("val") == 2
    review.close()
    review = Review.open("out")
    assert review.stale  # it was exported before it had learned
    review.export(["yolo"])
    review.close()
    assert len((tmp_path / "out/yolo/labels/Fish/F0.txt").read_text().split()) == 5


def test_every_finished_photo_counts_in_the_estimate_until_the_thing_changes(review):
    for count in range(1, 5):
        (name,) = review.queue(1)
        assert (name == review.draw()) if count == 4 else (name == review.most_doubtful()[0])
        review.correct(name, [MINE], finished=True)
        assert review.accuracy().photos == count
    assert review.accuracy().precision.value < review.accuracy(whole=True).precision.value
    for instead, photos in ((True, 0), (False, 4)):
        review.correct(name, [MINE], finished=True, instead=instead)
        assert review.accuracy().photos == photos


def test_a_saved_models_examples_outlast_a_correction(label, tmp_path):
    (tmp_path / "pin.csv").write_text("filename,xmin,ymin,xmax,ymax\nt0.jpg,1,2,30,40\n")
    label("--class", "fish", "--pin", "pin.csv", photos="photos/truck", out="old")
    label("--using", "old/model.npz", photos="photos/Fish")
    with Review.open("out") as review:
        for examples in (2, 1):
            review.correct("F0.jpg", [MINE], instead=examples == 1)
            review.learn()
            assert len(review.model.concepts["fish"].given.tokens) == examples


def test_the_simulated_user_ends_with_every_box_right(tiny, demo):
    curve = simulate(tiny, fish := demo.test_sets[0].first(4))
    assert curve.iloc[-1][["precision", "recall"]].tolist() == [100, 100]
    assert (curve["actions"].diff()[1:] >= 1).all()
    assert curve["objects"][0] == sum(map(len, fish.truth))


def test_the_server_lets_in_its_own_page_alone(label, capsys, monkeypatch):
    label("--class", "fish")
    with serve("out") as page:
        address = urlsplit(page.url)
        token = address.query.removeprefix("token=")

        def status(path, method="GET", body=None, **headers):
            connection = http.client.HTTPConnection(address.netloc)
            connection.request(method, path, body and json.dumps(body), headers)
            return connection.getresponse().status

        edit = {"boxes": [], "rejected": [], "finished": True, "version": 0}
        picture, photo = f"/{token}/photos/0.jpg", f"/{token}/photos/0"
        assert status(f"/?token={token}") == status(picture) == 200
        saved = repr(page) + page._repr_html_()
        (entrance,) = re.findall(r"/enter\?ticket=\w+", saved)
        assert token not in saved and [status(entrance), status(entrance)] == [200, 403]
        monkeypatch.setattr("webbrowser.open", (opened := []).append)
        page.open_in_browser()
        assert token not in opened[0] and not Path(urlsplit(opened[0]).path).stat().st_mode & 0o77
        for path in ("/", "/?token=%C3%A9", "/x/photos/0.jpg", "/main.js"):
            assert status(path) == 403
        assert status(picture, Host="photos.example") == 403
        assert status(photo, "PUT", edit, Origin="http://photos.example") == 403
        for path in ("photos/6.jpg", "photos/-1.jpg", "../model.npz", "%2e%2e%2froutes.js"):
            assert status(f"/{token}/{path}") == 404
        for box in ([5, 5, 5, 9], [9e9, 0, 9.1e9, 9], [1, 2, 3], [0, 0, float("nan"), 9]):
            assert status(photo, "PUT", edit | {"boxes": [{"label": "a", "box": box}]}) == 400
        assert not page.review.correction(FIRST).finished
        assert status(photo, "PUT", edit) == 200 and page.review.correction(FIRST).finished
        with pytest.raises(InputError, match="in use"):
            Review.open("out")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        capsys.readouterr()
        assert main(["review", "out", "--port", str(port := taken.getsockname()[1])]) == 2
        (line,) = capsys.readouterr().err.splitlines()
        assert f"port {port}" in line
