import json
import pickle
from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from loclearn_lib import InputError
from loclearn_lib.cli import main
from loclearn_lib.data import Annotated, Dataset, Instance, Photo
from loclearn_lib.export import write_result
from loclearn_lib.tool import evaluate

HIT, MISS = (0, 0, 10, 10), (50, 50, 60, 60)


def table(*rows):
    columns = ["filename", "xmin", "ymin", "xmax", "ymax", "class", "rank", "source"]
    return pd.DataFrame(
        [(name, *box, *rest) for name, box, *rest in rows], columns=columns[: len(rows[0]) + 3]
    )


@pytest.mark.parametrize("seed", range(8))
def test_scores_are_those_of_pycocotools(seed, tmp_path):
    rng, true, found = np.random.default_rng(seed), [], []
    for k in range(1, 60):
        box = np.r_[rng.integers(0, 20, 2), rng.integers(8, 16, 2)]
        one = {"image_id": int(rng.integers(12)), "category_id": int(rng.integers(1, 3))}
        true.append(one | {"id": k, "bbox": box.tolist(), "area": 99, "iscrowd": int(k % 7 == 0)})
        for _ in range(
            120 if k == 1 else rng.integers(3)
        ):  # past COCO's usual limit, and with ties
            moved = {
                "bbox": (box + rng.integers(-2, 3, 4)).tolist(),
                "score": round(rng.random(), 1),
            }
            found.append(one | moved | ({"image_id": 12} if k % 9 == 0 else {}))
    content = {"info": {}, "categories": [{"id": 1, "name": "ant"}, {"id": 2, "name": "bee"}]}
    content["images"] = [{"id": int(k), "file_name": f"{k}.jpg"} for k in rng.permutation(13)]
    for name, annotations in (("true", true), ("found", found)):
        (tmp_path / f"{name}.json").write_text(json.dumps(content | {"annotations": annotations}))

    truth = COCO(tmp_path / "true.json")
    oracle = COCOeval(truth, truth.loadRes(found), "bbox")
    oracle.params.maxDets = [1000]
    oracle.evaluate()
    oracle.accumulate()
    for k, label in enumerate(["ant", "bee"]):
        scores = evaluate(tmp_path / "found.json", tmp_path / "true.json", label=label)
        curves = oracle.eval["precision"][:, :, k, 0, -1]
        photos = [
            e for e in oracle.evalImgs if e and e["category_id"] == k + 1 and e["aRng"] == [0, 1e10]
        ]
        hits = np.concatenate([e["dtMatches"][0][e["dtIgnore"][0] == 0] > 0 for e in photos])
        expected = curves[0].mean(), curves.mean(), hits.mean(), oracle.eval["recall"][0, k, 0, -1]
        ours = scores.ap50, scores.ap, scores.precision, scores.recall
        assert ours == pytest.approx(100 * np.array(expected), abs=1e-9)


def test_the_class_counts_on_both_sides():
    truth = table(("a.jpg", HIT, "bee"), ("b.jpg", HIT, "bee"))
    mixed = table(("a.jpg", MISS, "ant", 1), ("a.jpg", HIT, "Bee", 2), ("b.jpg", HIT, "ant", 1))
    assert astuple(evaluate(mixed, truth))[:5] == (50, 2, 1, 1, 0)
    assert evaluate(table(("a.jpg", HIT, "object")), truth, label="bee").correct == 1
    assert evaluate(table(("a.jpg", HIT, "gue\u0302pe")), table(("a.jpg", HIT, "Guêpe"))).correct
    with pytest.raises(InputError, match="no box of the class 'bee', only of ant"):
        evaluate(table(("a.jpg", HIT, "ant")), truth)


def test_no_matching_name_is_an_error():
    with pytest.raises(InputError, match=r"no photo's name matches: .*'a\.jpg'.*'b\.jpg'"):
        evaluate(table(("a.jpg", HIT)), table(("b.jpg", HIT)))


def test_an_output_folder_knows_its_pins_and_sizes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    Image.new("RGB", (200, 100)).save(tmp_path / "p.jpg")
    rows = {"a.jpg": (HIT, "user"), "b.jpg": (HIT, "model"), "c.jpg": (MISS, "model")}
    entries = [
        Annotated(Photo(tmp_path / "p.jpg"), (Instance("bee", "", box, source=source),), name)
        for name, (box, source) in rows.items()
    ]
    write_result(tmp_path / "out", Dataset(entries))
    halved = table(*((name, (0, 0, 5, 5)) for name in rows)).assign(width=100, height=50)
    halved.to_csv(tmp_path / "t.csv")
    assert main(["evaluate", str(tmp_path / "out"), str(tmp_path / "t.csv"), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (
        " ".join(printed) == "corloc images correct missing unmatched ap50 ap precision recall pins"
    )
    assert list(printed.values()) == pytest.approx(
        [50, 2, 1, 0, 0, 5100 / 101, 5100 / 101, 50, 50, 1]
    )
    assert pickle.loads(pickle.dumps(evaluate(tmp_path / "out", halved))).as_dict() == printed
