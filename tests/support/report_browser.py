"""Real Chromium, for opening reports from disk."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


def apart(work):
    """Playwright's own event loop occupies this thread."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(work).result()


def unfold(page):
    page.evaluate("document.querySelectorAll('.view:not([hidden]) details').forEach(one => one.open = true)")
    page.wait_for_function("() => [...document.querySelectorAll('#forecast details')].every(one => one.children[1])")


def column(page, number):
    return page.locator(f"#rows tr > :nth-child({number})").all_inner_texts()
