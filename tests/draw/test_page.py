import shutil

import pytest

from autograms_sheet.draw import draw
from tests.draw.sheets import AWKWARD, BOOKING, EVERYTHING, graph_of, large

FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def show(browser, tmp_path):
    page, path, trouble = browser.new_page(), tmp_path / "graph.html", []
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: trouble.append(message.text))
    page.on(
        "request",
        lambda request: request.url.startswith((path.as_uri(), "data:")) or trouble.append(request.url),
    )

    def show(tabs):
        draw(graph_of(tabs), path)
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


def test_a_click_shows_the_row_and_its_branches(show):
    page = show(BOOKING)
    page.click('[data-node="party"]')
    assert page.inner_text("#place") == "Flow, row 7"
    cells = dict(zip(page.locator("dt").all_inner_texts(), page.locator("dd").all_inner_texts(), strict=True))
    assert (cells["instruction · C7"], cells["type · G7"], len(cells)) == (
        "For how many people?",
        "integer",
        7,
    )
    page.click("#branches >> text=booked")
    assert page.inner_text("#name") == "booked"


def test_the_authors_own_columns_are_shown_too(show):
    page = show(
        {"Flow": [["My agent"], ["owner", "name", "action", "instruction"], ["Sales", "bye", "end", "Bye."]]}
    )
    page.click('[data-node="bye"]')
    assert (page.locator("dt").first.inner_text(), page.locator("dd").first.inner_text()) == (
        "owner · A3",
        "Sales",
    )


def test_zoom_and_pan(show):
    page = show(BOOKING)
    place = page.locator('[data-node="party"]').bounding_box
    before = place()
    page.mouse.move(before["x"] + 30, before["y"] + 30)
    page.mouse.down()
    page.mouse.move(before["x"] + 80, before["y"] + 30)
    page.mouse.up()
    assert place()["x"] == pytest.approx(before["x"] + 50, abs=1)
    assert page.is_hidden("#row")
    page.keyboard.press("+")
    assert place()["width"] == pytest.approx(before["width"] * 1.3, rel=0.02)
    page.click("#fit")
    assert place() == before
    page.mouse.move(300, 300)
    page.mouse.wheel(0, -400)
    page.locator('[data-node="party"]').hover()
    assert place()["width"] > before["width"] * 2


def test_search_brings_a_row_into_view_and_jumps_can_be_followed(show):
    page = show(large(200))
    page.keyboard.press("/")
    page.keyboard.type("STEP 149")
    page.keyboard.press("Enter")
    assert page.inner_text("#name") == "step 149"
    box = page.locator('[data-node="step 149"]').bounding_box()
    assert 0 < box["x"] < 900
    assert box["width"] > 100
    page.keyboard.press("Escape")
    page.locator('[data-jump="step 150"]').last.click()
    assert page.inner_text("#place") == "Part 4, row 2"


def test_the_keyboard_alone_opens_a_row(show):
    page = show(BOOKING)
    page.focus("#view")
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    assert page.inner_text("#name") == "menu"
    page.keyboard.press("Escape")
    assert page.is_hidden("#row")


def test_text_stays_text(show):
    page = show(AWKWARD)
    page.click('[data-node="</script>"]')
    assert page.locator("dd").all_inner_texts() == ["</script>", "say", "<img src=x onerror=alert(1)>"]
    assert page.locator("img").count() == 0


def test_the_browser_finds_that_text_fits(show):
    page = show(EVERYTHING)
    page.evaluate("document.fonts.ready")
    spilled = page.evaluate("""() => [...document.querySelectorAll(".node text, .mark text")].filter((text) => {
        const {x, y, width, height} = text.getBBox();
        const shape = text.parentNode.querySelector(".shape");
        return ![x, x + width].every((end) => shape.isPointInFill(new DOMPoint(end, y + height / 2)));
    }).map((text) => text.textContent)""")
    assert spilled == []
    assert page.evaluate("[...document.fonts].map((font) => font.status)") == ["loaded"] * 3
