"""The Chromium on PATH, for tests of pages."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
PHONE, LAPTOP = {"width": 320, "height": 640}, {"width": 1280, "height": 720}

needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH; on Debian, apt-get install chromium")


@contextmanager
def chromium():
    # Playwright itself turns off Chromium's background networking, and the sandbox that root cannot use.
    with sync_playwright() as playwright:
        flags = ["--disable-gpu", "--disable-quic", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        yield browser
        browser.close()


def overflowing(page):
    """Whatever reaches past the screen, also where a parent hides it. Tables and code scroll on purpose."""
    return page.evaluate(
        """() => [document.documentElement, ...document.querySelectorAll("body *")]
            .filter(e => e.checkVisibility() && !e.closest(".scrolls, pre, input, textarea"))
            .filter(e => e.getBoundingClientRect().left + e.scrollWidth > innerWidth + 1)
            .map(e => e.tagName + "." + e.className)"""
    )
