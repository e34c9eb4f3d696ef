"""Playwright drives only its own build of Firefox, so the system's is driven with Mozilla's Marionette."""

import socket

import pytest
from marionette_driver import By, Wait
from marionette_driver.marionette import Marionette

from tests.programs import require_program

pytestmark = pytest.mark.slow


@pytest.fixture
def firefox(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    browser = Marionette(
        bin=require_program("firefox-esr"), port=port, headless=True, gecko_log=str(tmp_path / "gecko.log")
    )
    try:
        browser.start_session()
        browser.set_window_rect(width=1280, height=720)
        yield browser
    finally:
        browser.cleanup()


def test_causes_links_and_the_theme_work_in_firefox(firefox, varied):
    def shows(selector, words):
        return Wait(firefox, timeout=20).until(
            lambda _: any(words in each.text for each in firefox.find_elements(By.CSS_SELECTOR, selector))
        )

    def background():
        return firefox.find_element(By.TAG_NAME, "body").value_of_css_property("background-color")

    firefox.navigate(varied.page.as_uri())
    assert shows("#decision", "The gate is blocked")
    firefox.find_element(By.CSS_SELECTOR, f"#cause-{varied.id_of('900')} h3 a").click()
    assert shows("tr.current ins.current", "900")
    top = firefox.execute_script(
        "return document.querySelector('ins.current').getBoundingClientRect().top / innerHeight"
    )
    assert 0 < top < 1
    firefox.find_element(By.TAG_NAME, "body").send_keys("k")
    assert shows("#walker", f"Cause {varied.ids.index(varied.id_of('900'))} of 4")
    firefox.go_back()
    assert shows("tr.current ins.current", "900")

    before = background()
    firefox.find_element(By.ID, "theme").click()
    chosen = background()
    firefox.refresh()
    assert background() == chosen != before

    firefox.navigate(varied.page.as_uri() + "#/echo%2Fb/1")
    assert shows("tr.current", "Result: the letter b")
    firefox.navigate(varied.page.as_uri() + "#/nothing")
    assert shows("#detail h2", "Not found")
