"""The page's one path, from the choice of a thing to the export; and the habits of a web page."""

import threading

import pandas as pd
import pytest
from playwright.sync_api import expect
from pointing import accept, drag, open_photo, press
from stand_in import OTHER, StandIn

from loclearn_lib import InputError, label_photos, load
from loclearn_lib.review import Review, serve


@pytest.fixture
def page(browser, out):
    with serve(out) as server, browser.new_context() as context:
        (tab := context.new_page()).goto(server.url)
        expect(tab.locator(".card")).to_have_count(5)
        yield tab


def test_a_folder_goes_from_the_wrong_thing_to_an_export_that_reports(browser, out):
    label_photos(out.parent / "photos", out=out, label="bee", fresh=True, jobs=1)
    with serve(out) as server, browser.new_context() as context:
        (page := context.new_page()).goto(server.url)
        page.get_by_text("Box thing 2").click()
        expect(page.locator(".card rect.model").first).to_have_attribute("x", str(OTHER[0]))
        page.get_by_text("Check the next photo").click()
        for _ in range(3):
            expect(page.locator("#accuracy")).to_contain_text("more photo")
            accept(page)
        expect(page.locator("#accuracy")).to_contain_text("objects are found")
        page.click("#step-export")
        page.click("#write")
        for words in (
            "5 photos, with 5 boxes of bee",
            "4 photos for training",
            "yolo detect train",
        ):
            expect(page.locator("#exported")).to_contain_text(words)
    assert set(pd.read_csv(out / "boxes.csv").xmin) == {OTHER[0]}


def test_masks_without_a_format_that_holds_them_are_refused(page):
    press(page, "x")
    page.get_by_label("YOLO").uncheck()
    page.get_by_label("With masks").check()
    page.click("#write")
    expect(page.locator("#exported")).to_contain_text("Not exported: masks are written to COCO")


def test_a_failure_after_the_dialog_was_closed_is_shown(page, monkeypatch):
    closed = threading.Event()

    def outline(*_):
        closed.wait(20)
        raise OSError("the disk is full")

    monkeypatch.setattr(StandIn, "outline", outline)
    press(page, "x")
    page.get_by_label("With masks").check()
    page.click("#write")
    expect(page.locator("#write")).to_be_disabled()
    page.click("#close")
    page.wait_for_timeout(1000)
    closed.set()
    expect(page.get_by_text("Not exported: the disk is full")).to_be_visible()


def test_an_export_starts_from_the_last_choices(page):
    press(page, "x")
    page.get_by_label("COCO").check()
    page.get_by_label("Hold out").fill("40")
    page.click("#write")
    expect(page.locator("#exported")).to_contain_text("coco.json")
    page.reload()
    page.click("#step-export")
    expect(page.get_by_label("COCO")).to_be_checked()
    expect(page.get_by_label("Hold out")).to_have_value("40")


def test_back_and_reload_keep_the_photo(page):
    open_photo(page, "c.png")
    page.reload()
    expect(page.locator("#name")).to_have_text("c.png")
    press(page, "n")
    expect(page.locator("#name")).not_to_have_text("c.png")
    page.go_back()
    expect(page.locator("#name")).to_have_text("c.png")
    page.go_back()
    expect(page.locator("#grid")).to_be_visible()


def test_arrows_move_in_the_grid_and_search_finds_finished_photos(page):
    name = page.locator(".card").nth(1).get_attribute("title")
    press(page, "ArrowRight", "ArrowRight", "Enter")
    expect(page.locator("#name")).to_have_text(name)
    accept(page)
    open_photo(page, name)
    expect(page.locator("#name")).to_have_text(f"✓ {name}")


def test_a_stale_address_and_a_missing_photo_get_a_sentence(page, out):
    (out.parent / "photos/d.png").unlink()
    open_photo(page, "d.png")
    expect(page.locator("#hint")).to_contain_text("If it was moved")
    page.goto(page.url.replace("token=", "token=0"))
    expect(page.locator("body")).to_have_text(
        "loclearn review: this address is out of date; open the one that the command printed last."
    )


def test_long_learning_says_what_it_is_at(page, monkeypatch):
    from loclearn_lib.review.learner import _quietly
    from loclearn_lib.runtime.progress import report

    seen, learn = threading.Event(), StandIn.learn

    def slowly(*arguments, **options):
        report("Looking closely at photo 2 of 5")
        seen.wait(20)
        return learn(*arguments, **options)

    monkeypatch.setattr(StandIn, "learn", slowly)
    call = "loclearn_lib.review.learner.Learner._call"
    monkeypatch.setattr(call, lambda self, f, *x: _quietly(lambda: f(*x), self._step))
    open_photo(page, "a.png")
    drag(page, (4, 4), (12, 12))
    expect(page.locator("#learning")).to_contain_text("photo 2 of 5")
    seen.set()


def test_a_class_is_renamed_throughout(page):
    open_photo(page, "a.png")
    drag(page, (4, 4), (12, 12))
    expect(page.locator("#saved")).to_have_text("Saved, not yet exported")
    page.click("#rename-class")
    page.keyboard.type("wasp")
    press(page, "Enter")
    expect(page.locator("#classes button")).to_have_text(["wasp"])
    press(page, "x")
    page.click("#write")
    expect(page.locator("#exported")).to_contain_text("5 photos, with 6 boxes of wasp.")


@pytest.mark.parametrize("using", [False, True])
def test_a_name_and_a_thing_that_were_never_exported_reach_the_next_run(out, using):
    photos, folder = out.parent / "photos", out.with_name("more") if using else out
    label_photos(photos, out=folder, using=out / "model.npz" if using else None, jobs=1)
    with Review.open(folder) as review:
        if not using:
            review.choose(2)
        review.rename("bee", "fly")
        review.rename("fly", "wasp")
        with pytest.raises(InputError, match="none called"):
            review.rename("fly", "moth")
    with Review.open(folder) as review:
        assert review.classes == list(review.model.concepts) == ["wasp"] and review.unwritten
    result = label_photos(photos, out=folder, formats=["yolo"], jobs=1)
    assert result.classes == list(load(folder / "model.npz").concepts) == ["wasp"]
    assert (folder / "yolo/classes.txt").read_text().split() == ["wasp"]
    assert (tuple(result.boxes[0]) == OTHER) != using
