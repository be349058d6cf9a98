"""Corrections, reruns, exports, moves and other commands in any order."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule
from stand_in import install, paint

from loclearn_lib import InputError, label_photos, localize, read_dataset
from loclearn_lib.data import Instance, Photo
from loclearn_lib.export.output import ENTRIES
from loclearn_lib.review import Review

PICK = st.integers(0, 99)
FORMATS = st.sets(st.sampled_from(list(ENTRIES)), min_size=1)


class Folder(RuleBasedStateMachine):
    """`said` has the user's boxes by a photo's digest, and whether it is finished."""

    def __init__(self):
        super().__init__()
        install(patch := pytest.MonkeyPatch())
        self.patch, self.root = patch, Path(tempfile.mkdtemp())
        self.home, self.seeds, self.away = self.root / "home", iter(range(1, 10**6)), []
        for n in range(3):
            paint(self.home / f"photos/IMG_{n}.png", next(self.seeds))
        (pins := self.root / "pins.csv").write_text("file,x1,y1,x2,y2\nIMG_0.png,1,2,11,12")
        self.said = {Photo(self.home / "photos/IMG_0.png").digest: ([(1, 2, 11, 12)], False)}
        self.formats, self.name = set(), "bee"
        self.rerun(pin=pins, label="bee")
        pins.unlink()

    def teardown(self):
        self.patch.undo()
        shutil.rmtree(self.root)

    @property
    def out(self):
        return self.home / "out"

    def photos(self):
        paths = sorted((self.home / "photos").rglob("*.png"))
        return {path.relative_to(self.home / "photos").as_posix(): path for path in paths}

    def rerun(self, **options):
        label_photos(self.home / "photos", out=self.out, jobs=1, **options)
        self.in_step = self.written = True

    @rule()
    def label_again(self):
        self.rerun()

    @rule(name=st.sampled_from(["bee", "Wasp"]))
    def rename_the_class(self, name):
        self.rerun(label=name)
        self.name = name

    @precondition(lambda self: self.in_step)
    @rule(pick=PICK, xs=st.sets(st.integers(0, 30), max_size=2), finished=st.booleans())
    def correct(self, pick, xs, finished):
        name, path = list(self.photos().items())[pick % len(self.photos())]
        boxes = [(x, 3, x + 5, 20) for x in sorted(xs)]
        with Review.open(self.out) as review:
            review.correct(name, [Instance(self.name, "", box) for box in boxes], finished=finished)
        self.said[Photo(path).digest], self.written = (boxes, finished), False

    @precondition(lambda self: self.in_step)
    @rule(formats=FORMATS, masks=st.booleans(), val=st.sampled_from([0, 0.4]))
    def export(self, formats, masks, val):
        with Review.open(self.out) as review:
            review.export(formats, masks, val)
        self.formats, self.written = formats, True

    @rule(pick=PICK, folder=st.sampled_from(["", "a", "b/c"]))
    def move_a_photo(self, pick, folder):
        path = list(self.photos().values())[pick % len(self.photos())]
        (target := self.home / "photos" / folder / f"{next(self.seeds)}.png").parent.mkdir(
            parents=True, exist_ok=True
        )
        path.rename(target)
        self.in_step = False

    @rule(pick=PICK)
    def another_card_takes_a_name(self, pick):
        path = list(self.photos().values())[pick % len(self.photos())]
        self.away.append(path.read_bytes())
        paint(path, next(self.seeds))
        self.in_step = False

    @precondition(lambda self: self.away)
    @rule()
    def the_old_card_comes_back(self):
        (self.home / f"photos/{next(self.seeds)}.png").write_bytes(self.away.pop())

        self.in_step = False

    @rule()
    def move_everything(self):
        self.home = self.home.rename(self.root / str(next(self.seeds)))

    @precondition(lambda self: self.written)
    @rule(emptied=st.booleans())
    def drop_the_database(self, emptied):
        (self.out / "review.sqlite").unlink(missing_ok=True)
        if emptied:
            (self.out / "review.sqlite").touch()
        self.in_step = False

    @rule()
    def localize_into_it(self):
        with pytest.raises(InputError, match="holds the work of `label`"):
            localize(self.home / "photos", out=self.out, features="classic", jobs=1)

    @precondition(lambda self: self.in_step)
    @invariant()
    def each_box_is_on_its_photo(self):
        expected = {
            name: self.said.get(Photo(path).digest, ([], False))
            for name, path in self.photos().items()
        }
        with Review.open(self.out) as review:
            views = [review.result()]
            assert set(review.unfinished()) == {n for n, (_, done) in expected.items() if not done}
        views += [read_dataset(self.out / "boxes.csv")] if self.written else []
        for view in views:
            mine = {e.name: [i.box for i in e.instances if i.source == "user"] for e in view}
            assert {n: x for n, x in mine.items() if x} == {
                n: x for n, (x, _) in expected.items() if x
            }
            assert {label.lower() for label in view.classes} <= {self.name.lower()}
        entries = json.loads((self.out / "loclearn.json").read_text())["entries"]
        assert self.formats == {kind for kind, entry in ENTRIES.items() if entry in entries}


TestFolder = Folder.TestCase
TestFolder.settings = settings(max_examples=25, stateful_step_count=25)
