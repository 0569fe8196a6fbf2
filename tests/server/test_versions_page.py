from autograms_sheet.sheets.write import write_tabs
from tests.server.browsing import MARKUP, PHONE, browser, expect, photograph, visit  # noqa: F401
from tests.server.conftest import TOKEN
from tests.server.test_versions import opening, store  # noqa: F401
from tests.tables import grids

CLUB = """
    | name  | action | instruction                     | transitions  | conditions     | save as | type |
    | words | ask    | Welcome. What brings you here?  | long, short  | LEN(why) > 100 | why     | text |
    | long  | end    | Thank you for all that.         |              |                |         |      |
    | short | end    | Thank you.                      |              |                |         |      |
"""


def test_an_author_tries_a_draft_publishes_it_and_goes_back(serve, visit, store):
    served = serve(CLUB, store=store)
    for message in (MARKUP, "Swimming"):
        served.send(served.start(), message)
    page = visit(f"{served.url}/studio?screen=versions#{TOKEN}")
    expect(page.locator("#version-1 dl")).to_contain_text("finished2 (100%)")
    with page.expect_response("**/drafts"):
        page.get_by_label("Keep my saves as drafts").click()
    write_tabs(grids(CLUB.replace("100", "20").replace("Welcome.", "<i>Hello.</i>")), served.source)
    expect(page.locator("#version-notice")).to_contain_text("Visitors get version 1 until you publish it.")
    # The list would otherwise wait for its next turn to be read.
    page.evaluate("dispatchEvent(new Event('refresh'))")
    expect(page.locator("#version-2 ins")).to_have_text(
        ["<i>Hello.</i> What brings you here?", "LEN(why) > 20"]
    )

    page.get_by_role("button", name="Replay: version 2").click()
    expect(page.locator("#replay-headline")).to_have_text(
        "This edit sends 1 of the 2 conversations another way."
    )
    expect(page.locator("#replay-findings a")).to_have_text(f"“{MARKUP}”")
    expect(page.locator("#replay-findings dd")).to_have_text(["short (Flow, row 4)", "long (Flow, row 3)"])
    photograph(page, "versions-replay")

    page.get_by_role("button", name="Try it: version 2").click()
    expect(page.locator("#trial .from-agent")).to_contain_text("<i>Hello.</i>")
    page.get_by_label("Your message to this version").fill("I would like to learn to swim")
    page.keyboard.press("Enter")
    expect(page.locator("#trial .from-agent").last).to_have_text("Thank you for all that.")
    photograph(page, "versions-trial")
    assert opening(served).startswith("Welcome.")

    page.get_by_role("button", name="Publish: version 2").click()
    expect(page.locator("#version-2 .good.pill")).to_have_text("Live")
    assert opening(served).startswith("<i>Hello.")
    page.get_by_role("button", name="Go back to this: version 1").click()
    expect(page.locator("#version-1 .good.pill")).to_have_text("Live")
    assert opening(served).startswith("Welcome.")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download: version 1").click()
    assert download.value.suggested_filename == "version 1.xlsx"
    page.set_viewport_size(PHONE["viewport"])
    photograph(page, "versions-phone")
