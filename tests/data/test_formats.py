"""Label files as tools write them. Unless a test says otherwise, photos have 200 × 100 pixels."""

import json
import random
import re
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image, ImageOps

from loclearn_lib import InputError, read_dataset
from loclearn_lib.data import Annotated, Dataset, Instance, Photo, read_voc
from loclearn_lib.data.inputs import read_pins
from loclearn_lib.data.reading import read_folder_of_sets
from loclearn_lib.tool import evaluate

BOX, ROW = (20, 10, 60, 50), "1 0.2 0.3 0.2 0.4\n"
NAMES = "names: [ant, Bee]\n"
SHAPE = {"x": 10, "y": 10, "width": 20, "height": 40}
SIZE = {"original_width": 200, "original_height": 100}
FILES = {"csv": "t.csv", "coco": "t.json", "voc": "voc", "yolo": "yolo"}


@pytest.fixture
def make(tmp_path, monkeypatch):
    """Write files: text, JSON, or for None a photo."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                Image.new("RGB", (200, 100)).save(path)
            else:
                path.write_text(content if isinstance(content, str) else json.dumps(content))

    return write


def objects(dataset):
    return [(i.label, tuple(round(c, 2) for c in i.box)) for e in dataset for i in e.objects]


def coco(*annotations, size=(200, 100), name="a.jpg"):
    return {
        "images": [{"id": 1, "file_name": name, "width": size[0], "height": size[1]}],
        "categories": [{"id": 1, "name": "bee"}],
        "annotations": [{"image_id": 1, "category_id": 1} | one for one in annotations],
    }


def voc(*shapes):
    inner = "".join(f"<object><name>bee</name>{shape}</object>" for shape in shapes)
    return f"<annotation><size><width>0</width><height>0</height></size>{inner}</annotation>"


def bndbox(*corners):
    tags = zip(("xmin", "ymin", "xmax", "ymax"), corners, strict=True)
    return f"<bndbox>{''.join(f'<{tag}>{c}</{tag}>' for tag, c in tags)}</bndbox>"


def task(*values, image="/data/upload/3/1f2e3d4c-a.jpg"):
    results = [SIZE | {"value": value | {"rectanglelabels": ["Bee"]}} for value in values]
    return {"data": {"img": image}, "annotations": [{"result": results}]}


SPLIT = {"d/images/val/a.jpg": None, "d/labels/val/a.txt": ROW}
ROBOFLOW = {"d/valid/images/a.jpg": None, "d/valid/labels/a.txt": ROW, "d/README.txt": "Hello"}
LAYOUTS = {
    "splits": (SPLIT | {"d/data.yaml": NAMES + "path: /gone\nval: images/val"}, "d"),
    "one split": (SPLIT | {"d/bees.yml": NAMES}, "d/labels/val"),
    "one file": (SPLIT | {"d/data.yaml": NAMES}, "d/labels/val/a.txt"),
    "elsewhere": (SPLIT | {"x/my.yaml": NAMES + "path: ../d\nval: [images/val]"}, "x/my.yaml"),
    "listed": (SPLIT | {"d/data.yaml": NAMES + "val: v.txt", "d/v.txt": "./images/val/a.jpg"}, "d"),
    "roboflow": (ROBOFLOW | {"d/data.yaml": NAMES + "val: ../valid/images"}, "d/data.yaml"),
    "beside": ({"d/a.jpg": None, "d/a.txt": ROW, "d/classes.txt": "ant\r\nbee\r\n"}, "d/classes.txt"),
    "bare": ({"d/photos/a.jpg": None, "d/t/a.txt": ROW, "d/t/classes.txt": "ant\nbee"}, "d/t"),
    "notes": (SPLIT | {"d/classes.txt": "ant\nbee", "d/notes.json": {}}, "d"),
}  # fmt: skip


@pytest.mark.parametrize("layout", LAYOUTS)
def test_yolo_in_every_layout(layout, make):
    files, labels = LAYOUTS[layout]
    make(files)
    (entry,) = dataset = read_dataset(labels)
    assert objects(dataset) == [("bee", BOX)] and entry.photo.size == (200, 100)


def test_yolo_rows_of_every_kind(make):
    rows = "0 .2 .3 .2 .4 0.9\n\n0\t.1 .1 .3 .1 .2 .5\n0 .1 .1 .3 .1 .2 .5 0.8\n0 .5 .5 0 0\n"
    make({"images/a.jpg": None, "images/b.jpg": None, "labels/a.txt": rows})
    first, background = dataset = read_dataset(".")
    assert objects(dataset) == 3 * [("", BOX)] and not background.instances
    assert [i.score for i in first.instances] == [0.9, None, 0.8]
    make({"labels/a.txt": "0 .2 .3 .2 .4 .9 .9 2", "data.yaml": "names: [no]\nkpt_shape: [1, 3]"})
    assert objects(read_dataset(".")) == [("no", BOX)]
    make({"labels/a.txt": "0 40 30 40 40"})
    with pytest.raises(InputError, match=r"a\.txt: line 1: .* not in pixels"):
        read_dataset(".")


def test_shares_take_their_size_from_the_other_side_or_the_photos(make):
    table = "filename,xmin,ymin,xmax,ymax\na.jpg,20,10,60,50"
    make(
        {
            "t/a.txt": "0" + ROW[1:],
            "b.json": coco({"bbox": [20, 10, 40, 40]}),
            "b.csv": table,
            "p/a.jpg": None,
        }
    )
    assert evaluate("b.json", "t").ap == evaluate("b.csv", "t", photos="p").ap == 100
    assert evaluate("t", "t").ap == 100
    for call in (lambda: evaluate("b.csv", "t"), lambda: read_dataset("t")):
        with pytest.raises(InputError, match="need the size of 'a'"):
            call()


def test_label_studio(make):
    turned = {"x": 30, "y": 10, "width": 20, "height": 40, "rotation": 90}
    ellipse = {"x": 20, "y": 30, "radiusX": 10, "radiusY": 20}
    done = task(SHAPE, turned, ellipse, {"points": [[10, 10], [30, 20], [20, 50]]}, {"rle": [1]})
    done["annotations"].append({"was_cancelled": True, "result": []})
    waiting = {"data": {"image": "b.jpg"}, "annotations": [], "predictions": done["annotations"]}
    brief = {"image": "/data/local-files/?d=p/a.jpg", "box": [SHAPE | SIZE | {"labels": ["bee"]}]}
    make({"t.json": [done, waiting], "min.json": [brief], "p/a.jpg": None, "p/b.jpg": None})
    assert len(dataset := read_dataset("t.json", "p")) == 1
    assert objects(dataset) == 4 * [("bee", BOX)] == 4 * objects(read_dataset("min.json", "p"))


ODD = {
    "t.json": coco(
        {"bbox": [60, 50, -40, -40]},
        {"bbox": [], "segmentation": [[20, 10, 60, 20, 30, 50]]},
        {"bbox": None},
        {"bbox": [5, 5, 9, 0]},
    ),
    "a.xml": voc(
        bndbox(60, 50, 21, 11),
        "<polygon><x1>21</x1><y1>11</y1><x2>60</x2><y2>20</y2><x3>30</x3><y3>50</y3></polygon>",
        "",
        bndbox(*4 * ["NaN"]),
    ),
    "t.csv": "file,label,x1,y1,x2,y2\na.jpg,bee,60,50,20,10\na.jpg,bee,20,10,60,50\n"
    "a.jpg,bee,5,5,9,5\na.jpg,bee,null,null,null,null",
}


@pytest.mark.parametrize("name", ODD)
def test_odd_objects_get_one_note_and_do_not_cost_the_file(name, make, capsys):
    make({name: ODD[name]})
    assert objects(read_dataset(name)) == 2 * [("bee", BOX)]
    (note,) = capsys.readouterr().err.splitlines()
    assert "swapped corners, put in order: 1" in note and "empty boxes, passed over: 2" in note


def test_a_voc_class_list_has_two_columns(make):
    for stem in ("a", "b 1"):
        make({f"JPEGImages/{stem}.jpg": None, f"Annotations/{stem}.xml": voc()})
    make({"ImageSets/Main/bee_val.txt": "a -1\nb 1  1\n", "ImageSets/Main/val.txt": "a\nb 1"})
    for split in ("bee_val", "val"):
        assert [entry.photo.id for entry in read_voc(".", split)] == ["a", "b 1"]


def test_a_resized_photo_is_mapped_where_that_is_certain(make, tmp_path):
    def pins(bbox, size):
        make({"a.jpg": None, "t.json": coco({"bbox": bbox}, size=size)})
        return read_pins("t.json", {"a.jpg": tmp_path / "a.jpg"}, None)["a.jpg"].tolist()

    assert pins([10, 5, 20, 20], (100, 50)) == [list(BOX)]
    for bbox, size in (
        ([10, 5, 20, 20], (416, 416)),
        ([90, 5, 99, 20], (100, 50)),
        ([1, 1, 5, 5], (100, 200)),
    ):
        with pytest.raises(InputError, match=f"{size[0]} × {size[1]} pixels .* 200 × 100"):
            pins(bbox, size)


@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_without_the_turn_are_turned(orientation, make):
    (stored := Image.new("L", (200, 100))).paste(255, BOX)
    (exif := Image.Exif())[274] = orientation
    stored.save("a.png", exif=exif)
    make({"t.json": coco({"bbox": [20, 10, 40, 40]}, name="a.png")})
    upright = ImageOps.exif_transpose(Image.open("a.png"))
    assert objects(read_dataset("t.json")) == [("bee", upright.getbbox())]


def test_a_folder_of_sets_takes_every_format(make):
    box = {"bbox": [20, 10, 40, 40]}
    make(
        {"a/t.json": [task(SHAPE)], "b/labels/a.txt": ROW, "c/x/a.xml": voc(bndbox(21, 11, 60, 50))}
    )
    make({f"{name}/photos/a.jpg": None for name in "abc"} | {"@eaDir/a.jpg": None})
    for split in ("train", "valid"):
        make({f"d/{split}/_annotations.coco.json": coco(box), f"d/{split}/a.jpg": None})
    assert objects(read_folder_of_sets(Path())) == [(name, BOX) for name in "abcdd"]


def test_json_has_a_limit_of_nesting(make):
    make({"t.json": "[" * 100_000, "fine.json": coco() | {"info": "[" * 200}})
    assert len(read_dataset("fine.json")) == 1
    with pytest.raises(InputError, match=r"t\.json: .* limit of 100 levels"):
        read_dataset("t.json")


def random_dataset(rng, folder):
    stems = ["a", "=1+1", "é ü", "x,y;z", "images/b", "sub/a", "sub/images/a", '"q"', "r\rs", "50%"]
    entries = []
    for stem in rng.sample(stems, rng.randint(1, 6)):
        (path := folder / f"{stem}.{rng.choice(['jpg', 'PNG', 'webp'])}").parent.mkdir(
            parents=True, exist_ok=True
        )
        Image.new("RGB", size := (rng.randint(10, 300), rng.randint(10, 300))).save(path)
        instances = []
        for rank in range(1, rng.randint(1, 4)):
            (x0, x1), (y0, y1) = (sorted(rng.sample(range(side + 1), 2)) for side in size)
            label = rng.choice(["bee", "-ve", "no", "größe: 1, <b>"])
            extras = {"score": rng.random(), "rank": rank, "source": rng.choice(["user", "model"])}
            instances.append(Instance(label, "", (x0, y0, x1, y1), **extras))
        entries.append(
            Annotated(Photo(path), tuple(instances), path.relative_to(folder).as_posix())
        )
    return Dataset(sorted(entries, key=lambda entry: entry.name))


@pytest.mark.parametrize("kind", FILES)
def test_random_datasets_come_back_as_they_were_written(kind, tmp_path):
    for seed in range(25):
        dataset = random_dataset(random.Random(seed), photos := tmp_path / f"{seed}/p")
        dataset.save(labels := tmp_path / str(seed) / FILES[kind], kind)
        back = sorted(read_dataset(labels, photos), key=lambda entry: entry.name)
        assert [(e.name, objects([e])) for e in back] == [(e.name, objects([e])) for e in dataset]
        assert kind in ("voc", "yolo") or back == list(dataset)


SAMPLES = ODD | {
    "s.json": [task(SHAPE, SHAPE | {"rotation": 9}, {"points": [[1, 2], [3, 4]]})],
    "labels/a.txt": ROW + "0 .1 .1 .3 .1 .2 .5 0.8\n",
    "data.yaml": NAMES + "path: .\ntrain: images\nval: [images]\n",
}
JUNK = [
    "",
    "null",
    "[]",
    "{}",
    '"x"',
    '""',
    "-1",
    "0",
    "1e999",
    "NaN",
    "true",
    "[[1]]",
    "9" * 400,
    "\0",
    "é",
    "\n",
    '"' + "x" * 300 + '"',
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_labels_give_a_result_or_an_input_error(name, make, tmp_path):
    make(SAMPLES | {"images/a.jpg": None})
    rng, text = random.Random(0), (tmp_path / name).read_text()
    tokens = re.findall(r'"[^"]*"|\[[^][]*\]|[\w.-]+|.', text, re.DOTALL)
    for _ in range(200):
        changed = list(tokens)
        for _ in range(rng.randint(1, 2)):
            words = [
                k for k, token in enumerate(changed) if token not in " ,:" or rng.random() < 0.1
            ]
            changed[rng.choice(words)] = rng.choice(JUNK + tokens[:5])
        (tmp_path / name).write_text("".join(changed), rng.choice(["utf-8", "utf-16", "cp1252"]))
        for call in (read_dataset, lambda labels: evaluate(labels, labels)):
            with suppress(InputError):
                call(name)
