"""Fixtures for a real Chromium. A test file takes both: `from browser import browser, page`."""

import shutil

import pytest


# One for each module: while Playwright runs, no other asyncio loop can start in this thread.
@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        chromium = driver.chromium.launch(executable_path=path)
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A new tab. It lists the URLs it asks for in `requests`, and its errors in `problems`."""
    tab = browser.new_page(viewport={"width": 1280, "height": 900})
    tab.requests, tab.problems = [], []
    tab.on("request", lambda request: tab.requests.append(request.url))
    tab.on("pageerror", lambda error: tab.problems.append(str(error)))
    tab.on("console", lambda line: line.type == "error" and tab.problems.append(line.text))
    yield tab
    tab.close()
