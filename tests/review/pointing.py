"""The mouse and the keys on the review's page. Places are in the photo's pixels."""

from playwright.sync_api import expect

LOOK = 600  # milliseconds for which a photo must have been shown before it can be accepted


def on_screen(page, x, y):
    script = "p => (q => [q.x, q.y])(new DOMPoint(...p).matrixTransform(canvas.getScreenCTM()))"
    return page.evaluate(script, [float(x), float(y)])


def click(page, x, y, count=1):
    page.mouse.click(*on_screen(page, x, y), click_count=count)


def drag(page, start, end):
    page.mouse.move(*on_screen(page, *start))
    page.mouse.down()
    page.mouse.move(*on_screen(page, *end), steps=3)
    page.mouse.up()


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def accept(page, key="Enter"):
    """Presses until the page lets it count."""
    address = page.url
    for _ in range(100):
        page.wait_for_timeout(LOOK / 2)
        press(page, key)
        if page.evaluate("location.href") != address:
            return
    raise AssertionError("the photo was not accepted")


def selected(page):
    frame = page.locator("#canvas rect.selected")
    x, y, width, height = (int(frame.get_attribute(name)) for name in ("x", "y", "width", "height"))
    return [x, y, x + width, y + height]


def open_photo(page, name):
    page.click("#step-photos")
    page.fill("#search", name)
    page.locator(".card").click()
    expect(page.locator("#name")).to_contain_text(name)
    page.evaluate("search.value = ''")


def add_class(page, name):
    page.click("#add-class")
    page.keyboard.type(name)
    press(page, "Enter")
    expect(page.locator("#classes [aria-pressed=true]")).to_have_text(name)
