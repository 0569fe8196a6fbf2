"""Drives the pages in Chromium. With SCREENSHOTS set to a folder, pictures of them are saved there."""

import os
from pathlib import Path

import pytest

from tests.draw.test_page import browser  # noqa: F401
from tests.llm.stand_in import Answer, Loopback

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=30_000)

PHONE = {
    "viewport": {"width": 375, "height": 667},
    "is_mobile": True,
    "has_touch": True,
    "device_scale_factor": 2,
}
DESKTOP = {"viewport": {"width": 1360, "height": 800}}
AXE = Path(pytest.importorskip("axe_playwright_python").__file__).with_name("axe.min.js").read_text("utf-8")
FIND_BARRIERS = """axe.run({iframes: false, preload: false, resultTypes: ["violations"]})
    .then(({violations}) =>
    violations.flatMap(({id, nodes}) => nodes.map((node) => `${id}: ${node.html}`)))"""
MARKUP = "<img src=x onerror=alert(1)><b>{{ 7*7 }}</b></textarea></title>"
_photographed = set()


@pytest.fixture
def visit(browser):  # noqa: F811
    """Opens a page as a new person. Any script error, breach of policy or outside request fails the test."""
    contexts, trouble = [], []

    def open_page(url, device=DESKTOP, **options):
        contexts.append(browser.new_context(**device, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: trouble.append(error))
        page.on(
            "console",
            lambda said: said.text.startswith("Failed to load resource") or trouble.append(said.text),
        )
        page.on(
            "dialog",
            lambda dialog: (
                dialog.accept()
                if dialog.type == "confirm"
                else (trouble.append(dialog.message), dialog.dismiss())
            ),
        )
        page.on(
            "request",
            lambda request: (
                request.url.startswith(("http://127.0.0.1:", "data:", "file:")) or trouble.append(request.url)
            ),
        )
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert trouble == []


def photograph(page, name):
    """Every screen that is worth a picture must also pass axe-core's checks.

    It looks the same on either kind of store, so each name is done once.
    """
    if name in _photographed:
        return
    page.evaluate(AXE)
    barriers = page.evaluate(f"() => {FIND_BARRIERS}")
    assert not barriers, barriers
    _photographed.add(name)
    if folder := os.environ.get("SCREENSHOTS"):
        page.wait_for_timeout(700)
        page.screenshot(path=Path(folder, f"{name}.png"), full_page=True)


def messages(page):
    return page.locator(".message:visible .bubble")


def say(page, text):
    expect(page.locator(".send:visible")).not_to_have_attribute("aria-disabled", "true")
    box = page.locator(".composer textarea:visible")
    box.fill(text)
    box.press("Enter")


def press(page, name):
    page.get_by_role("button", name=name).first.click()


class Site(Loopback):
    def answer(self, method, path, headers, body):
        return Answer(self.page.encode(), headers={"Content-Type": "text/html"})
