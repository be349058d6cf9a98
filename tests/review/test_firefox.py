"""Edits that the server never got, in Firefox. Playwright drives only its own build, so this is Selenium."""

import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.support.wait import WebDriverWait

from loclearn_lib.review import serve

FIREFOX, DRIVER = shutil.which("firefox"), shutil.which("geckodriver")
pytestmark = pytest.mark.skipif(not (FIREFOX and DRIVER), reason="needs firefox and geckodriver")


@pytest.fixture
def firefox():
    options = webdriver.FirefoxOptions()
    options.add_argument("--headless")
    options.binary_location = FIREFOX
    with webdriver.Firefox(options, webdriver.FirefoxService(DRIVER)) as driver:
        yield driver


def wait_for(firefox, name, text):
    WebDriverWait(firefox, 30).until(lambda _: firefox.find_element("id", name).text == text)


def test_a_box_that_was_drawn_while_the_server_was_down_is_saved_later(firefox, out):
    with serve(out) as server:
        firefox.get(f"{server.url}#photo-0")
        wait_for(firefox, "name", "a.png")
    mouse = webdriver.ActionChains(firefox).move_to_element(firefox.find_element("id", "canvas"))
    mouse.click_and_hold().move_by_offset(-90, -70).release().perform()
    wait_for(firefox, "saved", "Not saved")
    with serve(out) as server:
        firefox.get(server.url)
        wait_for(firefox, "saved", "Saved, not yet exported")
        assert [i.source for i in server.review.boxes("a.png")] == ["user", "model"]
        assert firefox.execute_script("return localStorage.length") == 0
