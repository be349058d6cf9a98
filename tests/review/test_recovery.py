"""Edits that the server never got, and a notebook's frame, in Chromium."""

import re

import pytest
from playwright.sync_api import expect
from stand_in import install, paint

from loclearn_lib import label_photos
from loclearn_lib.review import serve


@pytest.fixture
def out(tmp_path, monkeypatch):
    install(monkeypatch)
    monkeypatch.setattr("loclearn_lib.review.learner.Learner._call", lambda _, f, *x: f(*x))
    paint(tmp_path / "photos/a.png", 0)
    label_photos(tmp_path / "photos", out=tmp_path / "out", jobs=1)
    return tmp_path / "out"


def test_two_tabs_that_draw_while_the_server_is_down_both_keep_their_boxes(browser, out):
    context = browser.new_context()
    with serve(out) as server:
        tabs = [context.new_page() for _ in range(2)]
        for tab in tabs:
            tab.goto(server.url)
            tab.locator(".card").click()
    for x, tab in zip((200, 400), tabs, strict=True):
        tab.mouse.move(x, 200)
        tab.mouse.down()
        tab.mouse.move(x + 100, 300, steps=3)
        tab.mouse.up()
        expect(tab.locator("#saved")).to_have_text("Not saved")
        tab.close()
    with serve(out) as server:
        (tab := context.new_page()).goto(server.url)
        expect(tab.locator("#saved")).to_have_text("Saved, not yet exported")
        assert [i.source for i in server.review.boxes("a.png")] == ["user", "user", "model"]
        assert tab.evaluate("localStorage.length") == 0


def test_a_notebooks_frame_opens_again_in_its_own_tab_alone(browser, out):
    with serve(out) as server:
        (address,) = re.findall(r'src="(.*?)"', server._repr_html_())
        mine, other = (browser.new_context().new_page() for _ in range(2))
        for _ in range(2):
            mine.goto(address)
            expect(mine.locator(".card")).to_have_count(1)
        other.goto(address)
        expect(other.locator("body")).to_contain_text("opens only once")
