import pytest

from loclearn_lib import InputError
from loclearn_lib.data import names
from loclearn_lib.data.folders import find_photos
from loclearn_lib.data.names import match_names

MARK = ".rf." + "0123abcd" * 4


@pytest.mark.parametrize(
    ("renamed", "name"),
    [
        ("/data/upload/3/1f2e3d4c-a.jpg", "sub/a.jpg"),
        ("images\\1f2e3d4c-IMG_1.JPG", "IMG (1).jpg"),
        ("1f2e3d4c__a", "a.png"),
        (f"IMG-1-_png{MARK}.jpg", "IMG (1).png"),
        (f"a_jpg{MARK}", "a.jpg"),
        (f"20240101-a_jpg{MARK}.jpg", "20240101-a.jpg"),
        (f"1f2e3d4c-a_jpg{MARK}.jpg", "a.jpg"),
        ("my%20caf%C3%A9.jpg", "my cafe\u0301.jpg"),
    ],
)
def test_a_renamed_photo_matches_either_way(renamed, name):
    assert match_names({renamed: ""}, [name, "b.jpg"]) == {renamed: name}
    assert match_names({name: ""}, [renamed, "b.jpg"]) == {name: renamed}


def test_a_date_is_no_prefix_and_augmented_copies_are_refused():
    assert not match_names({"20240101-a.jpg": ""}, ["20240102-a.jpg"])
    with pytest.raises(InputError, match="could both be"):
        match_names({f"a_jpg{MARK}{k}.jpg": "" for k in "12"}, ["a.jpg"])


def test_work_is_linear_where_folders_repeat_a_name(monkeypatch):
    calls, exact = [], names._exact
    monkeypatch.setattr(names, "_exact", lambda name: calls.append(name) or exact(name))
    pairs = {f"C:\\all\\{k}\\1.JPG": f"{k}/1.jpg" for k in range(2000)}
    assert match_names(dict.fromkeys(pairs, ""), pairs.values()) == pairs
    assert len(calls) < 20 * len(pairs)


def test_thumbnails_of_a_nas_and_loops_of_links_are_passed_over(tmp_path):
    for name in (
        "a.jpe",
        "@eaDir/a.jpe/THUMB.jpg",
        "@__thumb/a.jpg",
        "#recycle/b.jpg",
        "@me/c.avif",
    ):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "again").symlink_to(tmp_path)
    (tmp_path / "loop").symlink_to("loop")
    assert set(find_photos(tmp_path)[0]) == {"a.jpe", "@me/c.avif"}
    with pytest.raises(InputError, match="loop: a loop of symbolic links"):
        find_photos(tmp_path / "loop")


def test_a_second_upload_of_one_name_matches():
    assert match_names({"1f2e3d4c-b_Ab3dE9z.jpg": ""}, ["a.jpg", "b.jpg"]) == {
        "1f2e3d4c-b_Ab3dE9z.jpg": "b.jpg"
    }
    assert not match_names(
        {"b_0000123.jpg": "", "b_evening.jpg": "", "b_img0001.jpg": ""}, ["b.jpg"]
    )
