import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import loclearn_lib
from loclearn_lib.cues import Gist
from loclearn_lib.data import Photo
from loclearn_lib.runtime import cached
from loclearn_lib.runtime.fingerprint import fingerprint


@cached
def scaled(values, factor=2):
    print(factor)
    return {"result": values * factor}


@pytest.fixture
def calls(empty_cache, capsys):
    return lambda: capsys.readouterr().out.split()


def test_equal_arguments_hit_and_others_miss(calls):
    for arguments in ((np.arange(3),), (np.arange(3), 2), (np.arange(3), 3), (np.arange(3.0), 2)):
        scaled(*arguments)
    assert calls() == ["2", "3", "2"]
    assert scaled(np.arange(3), factor=3)["result"].tolist() == [0, 3, 6]


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[:99], lambda b: b[:300] + b"xx" + b[302:]]
)
def test_a_damaged_entry_is_made_again(empty_cache, calls, damage):
    scaled(np.arange(99))
    (entry,) = empty_cache.rglob("*.npz")
    entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        assert (scaled(np.arange(99))["result"] == np.arange(0, 198, 2)).all()
    assert len(calls()) == 2


def test_objects_are_never_stored_and_a_failed_write_leaves_nothing(empty_cache):
    with pytest.raises(ValueError, match="allow_pickle"):
        scaled(np.array([[1], [2, 3]], dtype=object))
    assert not [path for path in empty_cache.rglob("*") if path.is_file()]


def test_values_that_differ_have_different_fingerprints():
    values = [
        1,
        1.0,
        True,
        "1",
        [1],
        [[1]],
        ["a", "b"],
        ["ab"],
        {"a": "b"},
        np.zeros((1, 2)),
        np.zeros((2, 1)),
    ]
    values += [Gist(), Gist(exact=True), None, Gist().describe, Gist(exact=True).describe]
    values += [partial(scaled, 1), partial(scaled, 2)]
    assert len(set(map(fingerprint, values))) == len(values)


def test_a_photo_is_known_by_its_content(tmp_path):
    first, second = Photo(tmp_path / "a.png"), Photo(tmp_path / "b.png")
    for photo in (first, second):
        Image.new("RGB", (4, 4)).save(photo.path)
    assert fingerprint(first) == fingerprint(second)
    Image.new("RGB", (4, 4), "red").save(second.path)
    assert fingerprint(first) != fingerprint(second)


def test_a_change_in_code_that_is_only_called_changes_the_key(tmp_path):
    library = shutil.copytree(Path(loclearn_lib.__file__).parent, tmp_path / "loclearn_lib")
    script = (
        "from loclearn_lib.cues import Gist\n"
        "from loclearn_lib.runtime.fingerprint import fingerprint\n"
        "print(fingerprint(Gist()))"
    )

    def key_after(file, addition):
        with (library / file).open("a") as source:
            source.write(addition)
        environment = os.environ | {"PYTHONPATH": str(tmp_path)}
        return subprocess.check_output(
            [sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True
        ).strip()

    (library / "cues/hog.py").write_text((library / "cues/hog.py").read_text() + "UNRELATED = 1\n")
    assert key_after("cues/pyramid.py", "# only a comment\n") == fingerprint(Gist())
    assert key_after("cues/pyramid.py", "CHANGED = 1\n") != fingerprint(Gist())
