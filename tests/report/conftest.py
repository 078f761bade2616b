"""Reports are opened from disk in real Chromium. Every page must make no request and log nothing."""

import shutil

import pytest


@pytest.fixture(scope="module")
def browser():
    pytest.importorskip("playwright")
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    from tests.support.report_browser import chromium

    with chromium() as browser:
        yield browser


@pytest.fixture
def visit(browser):
    context, troubles = browser.new_context(offline=True), []

    def opened(path, address="", width=1200):
        page = context.new_page()
        page.set_viewport_size({"width": width, "height": 800})
        page.on("console", lambda message: troubles.append(message.text))
        page.on("pageerror", lambda error: troubles.append(str(error)))
        page.on("request", lambda request: request.url.startswith(path.as_uri()) or troubles.append(request.url))
        page.goto(f"{path.as_uri()}#{address}")
        return page

    yield opened
    context.close()
    assert troubles == []
