"""Headless Chromium, from PATH. Import both fixtures into a conftest, and ask for `page`."""

import contextlib
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
DESKTOP = {"viewport": {"width": 1366, "height": 850}}
_PATIENCE_MS = 30_000

expect.set_options(timeout=_PATIENCE_MS)


@contextlib.contextmanager
def chromium():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    assert program, "Chromium is missing: apt-get install chromium"
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
        with playwright.chromium.launch(executable_path=program, args=flags) as browser:
            yield browser


@contextlib.contextmanager
def open_page(browser, screen=DESKTOP):
    """A tab with its own cookies. A script's error or a breach of the page's CSP fails the test."""
    faults = []
    with browser.new_context(**screen) as context:
        context.set_default_timeout(_PATIENCE_MS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error.stack or error.message))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        yield page
    assert not faults, faults


# Not for the session: while Playwright runs, `asyncio.run` fails in the same thread.
@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page
