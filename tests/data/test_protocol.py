import numpy as np
import pandas as pd
import pytest
from pytest import approx

from loclearn_lib import InputError
from loclearn_lib.data import load_data, read_voc
from loclearn_lib.data.demo.figures import TEST_FIGURES
from loclearn_lib.data.demo.scenes import paint_scene
from loclearn_lib.data.protocol import sealed_sets
from loclearn_lib.study import Scoreboard


def test_the_rule_gives_pascal07_6x2(voc, real_data):
    listed = pd.read_csv(real_data / "pascal07-6x2.csv", dtype=str)
    derived = [(s.label, s.viewpoint, photo.id) for s in voc.test_sets for photo in s.photos]
    assert sorted(derived) == sorted(listed.itertuples(index=False, name=None))
    assert voc.is_pascal07_6x2


def test_meta_training_and_negatives_touch_no_test_photo(voc, real_data):
    tested = {photo for s in voc.test_sets for photo in s.photos}
    known = {photo for s in voc.meta_sets for photo in s.photos}
    assert (len(voc.meta_sets), len(known), known & tested) == (24, approx(900, abs=1), set())
    entries = {entry.photo: entry for entry in read_voc(real_data / "VOC2007")}
    for s in voc.test_sets + voc.meta_sets:
        assert len(s.negatives) == 100 and not tested & set(s.negatives)
        assert not any(len(entries[photo].boxes(s.label)) for photo in s.negatives)


def test_blind_boxes_score_as_measured_independently(voc):
    board = Scoreboard(voc.test_sets)
    assert board.corloc("whole").value == approx(19.2, abs=0.1)
    assert board.corloc("centre").value == approx(34.6, abs=0.3)


def test_demo_scenes_are_seeded_and_defeat_blind_boxes():
    scenes = [
        paint_scene(TEST_FIGURES["fish"], True, np.random.default_rng(s))[0] for s in (1, 1, 2)
    ]
    assert np.array_equal(scenes[0], scenes[1]) and not np.array_equal(scenes[0], scenes[2])
    board = Scoreboard(load_data().test_sets)
    assert max(board.corloc("whole").value, board.corloc("centre").value) < 25


def test_sealed_sets_share_no_photo_with_meta_training():
    study = load_data(test_classes=["fish"], meta_classes=["bird", "house"])
    (trucks,) = sealed_sets("demo", ["truck"], study, 5)
    assert trucks.name == "truck any" and len(trucks.photos) == 5
    assert all(
        study.labels[photo] & {"truck", "bird", "house"} == {"truck"} for photo in trucks.photos
    )
    with pytest.raises(InputError, match="no whole 'bird'"):
        sealed_sets("demo", ["bird"], study)
