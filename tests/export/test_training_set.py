import json
from dataclasses import replace

import cv2
import numpy as np
import pytest
import yaml
from PIL import Image, ImageEnhance, ImageOps
from pycocotools.coco import COCO

from loclearn_lib import Dataset, read_dataset
from loclearn_lib.cli import main
from loclearn_lib.data import Annotated, Instance, Photo
from loclearn_lib.export import write_result
from loclearn_lib.export.holdout import near_duplicates, with_splits
from loclearn_lib.tool import methods


def scene(seed):
    noise = np.random.default_rng(seed).integers(256, size=(8, 8, 3), dtype=np.uint8)
    return Image.fromarray(noise).resize((120, 100), Image.Resampling.BICUBIC)


@pytest.fixture
def photos(tmp_path):
    for seed in range(30):
        scene(seed).save(tmp_path / f"{seed}.jpg")
    return Dataset([Annotated(Photo(tmp_path / f"{seed}.jpg"), ()) for seed in range(30)])


def held_out(dataset, share, strata=None):
    split = with_splits(dataset, share, strata or [{entry.name for entry in dataset}])
    return {entry.name for entry in split if entry.split == "val"}


def test_copies_of_a_photo_stay_together(photos, tmp_path):
    first = scene(0)
    copies = [first.resize((60, 50)), ImageOps.mirror(first), first.crop((2, 2, 118, 98))]
    for k, copy in enumerate([*copies, ImageEnhance.Brightness(first).enhance(0.7)]):
        copy.save(tmp_path / f"copy{k}.png")
    every = Dataset([*photos, *(Annotated(Photo(p), ()) for p in tmp_path.glob("copy*"))])
    groups = near_duplicates(every.photos)
    assert len(set(groups)) == 30 and set(groups[30:]) == {groups[0]}
    family = {entry.name for entry in (every[0], *every[30:])}
    assert {len(held_out(every, share) & family) for share in (0.1, 0.3, 0.6, 0.9)} <= {0, 5}


def test_the_split_has_its_share_of_each_class_whatever_the_order(photos):
    names = [entry.name for entry in photos]
    chosen = held_out(photos, 0.2, [set(names[:10]), set(names[10:])])
    assert (len(chosen & set(names[:10])), len(chosen)) == (2, 6)
    assert held_out(photos[::-1], 0.2) == held_out(photos, 0.2)
    assert len(held_out(photos[:25], 0.2) - held_out(photos, 0.2)) <= 2
    assert (len(held_out(photos[:1], 0.9)), len(held_out(photos[:2], 0.01))) == (0, 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")  # pycocotools' own
def test_a_mask_of_two_pieces_is_the_same_in_coco_and_yolo(photos, tmp_path):
    mask = (10, 10, 40, 10, 40, 50, 10, 50), (60, 30, 100, 30, 100, 80)
    bee = (Instance("bee", "", (10, 10, 100, 80), mask=mask),)
    dataset = Dataset(
        [replace(photos[0], instances=bee, split="val"), replace(photos[1], split="train")]
    )
    write_result(out := tmp_path / "out", dataset, ["coco", "yolo", "voc"])
    coco = COCO(out / "datumaro/coco/annotations/instances_val.json")
    (one,) = coco.anns.values()
    assert one["area"] == 2200 == pytest.approx(coco.annToMask(one).sum(), rel=0.02)
    _, *shares = map(float, (out / "yolo/labels/val/0.txt").read_text().split())
    assert abs(cv2.contourArea(np.float32(shares).reshape(-1, 2)) * 12000 - 2200) < 1
    settings = yaml.safe_load((out / "yolo/data.yaml").read_text())
    assert (settings["train"], settings["val"]) == ("images/train", "images/val")
    assert (out / "datumaro/voc/ImageSets/Main/train.txt").read_text() == "1\n"
    assert [x["split"] for x in json.loads((out / "coco.json").read_text())["images"]] == [
        "val",
        "train",
    ]
    np.testing.assert_allclose(read_dataset(out / "yolo").table().iloc[0, 1:5].tolist(), bee[0].box)


def test_without_the_extra_label_says_how_to_get_it(photos, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(methods, "has_deep_extra", lambda: False)
    assert main(["label", str(tmp_path), "--out", str(tmp_path / "out")]) == 2
    assert 'pip install ".[deep]"' in capsys.readouterr().err
