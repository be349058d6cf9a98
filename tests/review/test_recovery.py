"""Edits that the server never got, and a notebook's frame, in Chromium."""

import re

from playwright.sync_api import expect
from pointing import drag, open_photo

from loclearn_lib.review import serve


def test_two_tabs_that_draw_while_the_server_is_down_both_keep_their_boxes(browser, out):
    context = browser.new_context()
    with serve(out) as server:
        tabs = [context.new_page() for _ in range(2)]
        for tab in tabs:
            tab.goto(server.url)
            open_photo(tab, "a.png")
    for x, tab in zip((4, 20), tabs, strict=True):
        drag(tab, (x, 4), (x + 10, 14))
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
            expect(mine.locator(".card")).to_have_count(5)
        other.goto(address)
        expect(other.locator("body")).to_contain_text("opens only once")
