"""A real Chromium for tests of pages."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    """Playwright keeps an event loop running in its thread, so it is stopped after each module."""
    api = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    found = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not found:
        pytest.skip("Chromium is not on PATH")
    with api.sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=found)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """An offline page. A console error, a dialog or a request for the network fails the test."""
    context = browser.new_context(
        offline=True, timezone_id="Asia/Tokyo", viewport={"width": 1280, "height": 900}
    )
    opened = context.new_page()
    faults = []
    opened.on("console", lambda message: message.type == "error" and faults.append(message.text))
    opened.on("pageerror", lambda error: faults.append(str(error)))
    opened.on("dialog", lambda dialog: (faults.append(f"dialog: {dialog.message}"), dialog.dismiss()))
    opened.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    yield opened
    context.close()
    assert faults == []
