"""No click or key saves a label that the user did not mean. In Chromium, with a slow segmenter."""

import pytest
from playwright.sync_api import expect
from pointing import LOOK, accept, add_class, click, drag, open_photo, press, selected
from stand_in import FOUND, StandIn

from loclearn_lib.review import serve


@pytest.fixture
def server(out, monkeypatch):
    monkeypatch.setattr(StandIn, "slowness", 1.0)
    with serve(out) as running:
        yield running


@pytest.fixture
def page(browser, server):
    context, errors = browser.new_context(), []
    context.on("weberror", errors.append)
    (tab := context.new_page()).goto(server.url)
    open_photo(tab, "a.png")
    yield tab
    context.close()
    assert not errors


@pytest.fixture
def said(page, server):
    """The user's boxes on disk, by photo, once the page has nothing left to do."""

    def read():
        expect(page.locator("#hint")).not_to_contain_text("Finding")
        expect(page.locator("#saved")).to_contain_text("Saved")
        kept = {name: server.review.correction(name).kept for name in server.review.job.photos}
        return {name: [(i.label, *i.box) for i in some] for name, some in kept.items() if some}

    return read


def test_the_class_for_the_next_object_leaves_the_selected_box_alone(page, said):
    drag(page, (10, 10), (20, 20))
    add_class(page, "wasp")
    click(page, 30, 20)
    assert said() == {"a.png": [("bee", 10, 10, 20, 20), ("wasp", 27, 17, 33, 23)]}


def test_the_class_outlasts_undo_and_the_next_photo(page, said):
    add_class(page, "wasp")
    drag(page, (10, 10), (20, 20))
    press(page, "z", "n")
    drag(page, (10, 10), (20, 20))
    assert list(said().values()) == [[("wasp", 10, 10, 20, 20)]]


def test_each_class_has_its_colour_and_a_box_can_change_its_class(page, said):
    drag(page, (10, 10), (20, 20))
    add_class(page, "wasp")
    page.select_option("#box-class", "wasp")
    assert said() == {"a.png": [("wasp", 10, 10, 20, 20)]}
    colours = [page.locator(f"#canvas rect.{x}").get_attribute("stroke") for x in ("user", "model")]
    assert len(set(colours)) == 2


def test_enter_while_the_segmenter_works_keeps_the_photo_and_what_is_drawn(page, server, said):
    page.wait_for_timeout(LOOK)
    click(page, 30, 20)
    press(page, "Enter")
    drag(page, (10, 10), (20, 20))
    expect(page.locator("#canvas rect.user")).to_have_count(2)
    assert list(said()) == ["a.png"] and len(server.review.unfinished()) == 5


@pytest.mark.parametrize("by_key", [True, False])
def test_a_second_accept_does_not_reach_the_next_photo(page, said, by_key):
    page.wait_for_timeout(2 * LOOK)
    if by_key:
        press(page, "Enter", "Enter")
    else:
        page.get_by_text("Accept, and next photo").dblclick()
    assert said() == {"a.png": [("bee", *FOUND)]}


def test_boxes_that_were_just_called_wrong_cannot_be_accepted(page, said):
    page.wait_for_timeout(2 * LOOK)
    press(page, "t", "Enter")
    expect(page.locator("#hint")).to_contain_text("First click the thing")
    assert not said()


def test_a_double_click_saves_one_box(page, said):
    click(page, 30, 20, count=2)
    assert said() == {"a.png": [("bee", 27, 17, 33, 23)]}


def test_a_click_on_the_background_saves_nothing(page, said):
    click(page, 2, 2)
    expect(page.locator("#hint")).to_contain_text("background")
    assert not said()


def test_the_edge_of_any_box_resizes_it_and_a_sliver_is_no_box(page, said):
    drag(page, (40, 36), (30, 36))
    drag(page, (5, 10), (25, 10.1))
    assert said() == {"a.png": [("bee", 30, 30, 60, 44)]}


def test_a_box_that_was_only_selected_steps_through_its_sizes(page, said):
    click(page, 50, 37)
    press(page, "w", "w")
    expect(page.locator("#hint")).to_have_text("Size 2 of 3.")
    assert said() == {"a.png": [("bee", 45, 32, 55, 42)]}


def test_a_second_wrong_thing_overrules_the_first_and_can_be_undone(page, server, said):
    for name, corner in (("a.png", 4), ("b.png", 14)):
        open_photo(page, name)
        press(page, "t")
        drag(page, (corner, 4), (corner + 8, 12))
    assert said() == {"b.png": [("bee", 14, 4, 22, 12)]}
    assert not server.review.correction("a.png").rejected
    press(page, "z")
    assert said() == {"a.png": [("bee", 4, 4, 12, 12)]}


@pytest.mark.parametrize(("answer", "left"), [("Remove them", 1), ("Keep them", 2)])
def test_finished_work_goes_only_if_the_user_says_so(page, said, answer, left):
    accept(page)
    press(page, "t")
    drag(page, (4, 4), (12, 12))
    page.get_by_text(answer).click()
    expect(page.locator("#hint")).to_contain_text("will follow")
    assert len(said()) == left


def test_the_zoom_button_keeps_the_selected_box_in_sight(page):
    drag(page, (2, 40), (8, 46))
    for _ in range(3):
        page.get_by_text("Zoom in").click()
    x, y, width, height = map(float, page.get_attribute("#canvas", "viewBox").split())
    x0, y0, x1, y1 = selected(page)
    assert width < 20 and x <= x0 < x1 <= x + width and y <= y0 < y1 <= y + height


def test_a_conflict_shows_both_versions(page, server, said):
    drag(page, (4, 4), (12, 12))
    said()
    (other := page.context.new_page()).goto(page.url)

    expect(other.locator("#canvas rect.user")).to_have_count(1)
    drag(other, (20, 4), (30, 12))
    versions = page.locator("#versions figure")
    expect(versions).to_have_count(2)
    assert [versions.nth(k).locator("rect.user").count() for k in (0, 1)] == [1, 2]
    page.get_by_text("Take the other tab's").click()
    expect(page.locator("#canvas rect.user")).to_have_count(2)
