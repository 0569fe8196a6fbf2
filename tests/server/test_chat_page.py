"""The chat's controls, links and ways of recovering, in Chromium."""

import re
import struct

from autograms_sheet.util.resources import TEMPLATES
from tests.documents import word_models  # noqa: F401
from tests.server.browsing import PHONE, Site, browser, expect, messages, photograph, press, say, visit  # noqa: F401
from tests.server.conftest import TOKEN, until
from tests.server.sheets import COUNTER, REPAIRS, TWO_QUESTIONS, WRITER
from tests.server.test_invitations import invite  # noqa: F401

NAMES = """
    | action | instruction                    | save as | type                 |
    | ask    | Which slot?                    | slot    | one of: 08:30, 16:00 |
    | ask    | Your name?                     | name    | text                 |
    | end    | {{ name }}, come at {{ slot }}. |         |                      |
"""
FAILED = {"status": 500, "json": {"error": {"code": "turn_failed", "message": "It failed."}}}


def box(page):
    return page.locator(".composer textarea:visible")


def camera_picture(page):
    """4000 by 3000 pixels, with Exif data that says to turn it upright, and where it was taken."""
    drawn = page.evaluate("""() => {
        const canvas = Object.assign(document.createElement("canvas"), {width: 4000, height: 3000});
        Object.assign(canvas.getContext("2d"), {fillStyle: "#7aa7c7"}).fillRect(0, 0, 4000, 2000);
        return atob(canvas.toDataURL("image/jpeg").split(",")[1]);
    }""").encode("latin-1")
    exif = b"Exif\0\0MM\0*" + struct.pack(">IHHHIHHI", 8, 1, 0x112, 3, 1, 6, 0, 0) + b"53.8N 1.5W"
    return drawn[:2] + b"\xff\xe1" + struct.pack(">H", len(exif) + 2) + exif + drawn[2:]


def test_a_form_on_a_phone_has_a_control_for_each_type(serve, visit, tmp_path):
    (tmp_path / "our logo.svg").write_bytes((TEMPLATES / "web/static/icon.svg").read_bytes())
    settings = {"title": "Oak Homes repairs", "logo": "our logo.svg", "colour": "#ffd400"}
    served = serve(REPAIRS, public=True, tabs={"settings": settings})
    page = visit(served.url, PHONE)
    page.get_by_label("A tap").check()
    page.get_by_label("A door or lock").check()
    expect(page.get_by_role("button", name="Go back")).to_have_count(0)
    expect(page.locator(".send")).to_have_css("background-color", "rgb(255, 212, 0)")
    assert page.locator(".logo").evaluate("logo => logo.naturalWidth && logo.src").endswith("our%20logo.svg")
    photograph(page, "several")
    press(page, "Done")
    press(page, "2")
    expect(page.get_by_label("Date")).to_be_visible()
    press(page, "Go back")
    expect(page.locator(".scale button")).to_have_text(["1", "2", "3", "4", "5"])
    expect(box(page)).to_have_attribute("inputmode", "numeric")
    photograph(page, "rating")
    press(page, "4")
    page.get_by_label("Date").fill("2031-03-04")
    photograph(page, "date")
    press(page, "Done")
    page.get_by_label("Time").fill("03:30")
    press(page, "Done")
    expect(box(page)).to_have_attribute("inputmode", "tel")
    press(page, "Type words")
    expect(box(page)).to_have_attribute("inputmode", "text")
    press(page, "Skip")
    with page.expect_file_chooser() as camera:
        expect(page.get_by_role("button", name="Take a photo")).to_be_visible()
        photograph(page, "photo")
        press(page, "Take a photo")
    assert camera.value.element.get_attribute("capture") == "environment"
    camera.value.set_files({"name": "IMG_1.JPEG", "mimeType": "image/jpeg", "buffer": camera_picture(page)})
    expect(messages(page).last).to_have_text(
        "Booked: A tap and A door or lock, urgency 4, on 2031-03-04 at 03.30."
    )
    thumbnail = page.get_by_alt_text("IMG_1.jpg")
    expect(thumbnail).to_have_js_property("naturalWidth", 1536)
    assert b"53.8N" not in served.visitor.get(thumbnail.get_attribute("src")).content
    photograph(page, "photo-sent")
    assert page.evaluate("document.documentElement.scrollWidth") == 375

    studio = visit(f"{served.url}/studio#{TOKEN}")
    press(studio, "Conversations")
    studio.locator(".conversations a:visible", has_text="finished").click()
    expect(studio.get_by_alt_text("IMG_1.jpg")).to_have_js_property("naturalHeight", 2048)
    expect(studio.locator("#reading strong")).to_have_text("Welcome.")
    photograph(studio, "studio-photo")
    with studio.expect_download() as download:
        studio.get_by_role("link", name="Export").click()
    assert download.value.suggested_filename == "results.zip"


def test_a_file_that_is_too_large_is_not_sent_and_another_is_a_link(serve, visit, tmp_path):
    page = visit(serve("| action | instruction | save as | type |\n| ask | Your CV? | cv | file |").url)
    (tmp_path / "large.txt").write_bytes(b"a" * 20_000_001)
    page.locator("[type=file]").set_input_files(tmp_path / "large.txt")
    expect(page.get_by_role("alert")).to_have_text("That is too large. The limit is 20 MB.")
    page.locator("[type=file]").set_input_files(
        {"name": "my#cv.txt", "mimeType": "text/plain", "buffer": b"Sam"}
    )
    with page.expect_download() as download:
        page.get_by_role("link", name="my cv.txt").click()
    assert download.value.path().read_bytes() == b"Sam"


def test_the_sheet_is_formatted_and_what_others_supply_is_not(serve, visit, tmp_path, word_models):
    (tmp_path / "map.svg").write_bytes((TEMPLATES / "web/static/icon.svg").read_bytes())
    (tmp_path / "rules.txt").write_text(
        "Dogs are welcome in the garden, if they are kept on a **lead** <b>outside</b>."
    )
    flow = """
        | action | instruction | save as |
        | chat_exact | **Hello.** ![A map](map.svg) See www.example.org | said |
        | say | You wrote *{{ said }}*, and we have {{ Stock[0].name }}. | |
        | answer | Are dogs welcome in the garden? | |
    """
    typed, cell = "**x** [a](http://127.0.0.1:1/)", "![a](map.svg) _y_"
    tabs = {"Stock": f"| name |\n| {cell} |", "settings": {"documents": "rules.txt"}}
    page = visit(serve(flow, tabs=tabs).url, PHONE, color_scheme="dark")
    say(page, typed)
    for _ in ("as it comes", "after a reload"):
        expect(messages(page).last).to_contain_text(f"You wrote {typed}, and we have {cell}.")
        expect(messages(page).nth(1)).to_have_text(typed)
        marked = page.locator(".message :is(strong, em, a, b, img)")
        expect(marked).to_have_text(["Hello.", "", "www.example.org", typed])
        expect(page.get_by_alt_text("A map")).not_to_have_js_property("naturalWidth", 0)
        expect(page.locator("blockquote")).to_be_hidden()
        page.locator("summary", has_text="rules.txt").click()
        expect(page.locator("blockquote:visible")).to_contain_text("on a **lead** <b>outside</b>")
        photograph(page, "sources")
        page.reload()


def test_a_model_that_hangs_gets_a_notice_and_can_be_cancelled(serve, visit):
    served = serve(WRITER, public=True)
    page = visit("about:blank", PHONE)
    page.clock.install()
    page.goto(served.url)
    say(page, "slow")
    expect(messages(page).last).to_have_text("You said")
    page.clock.fast_forward(5000)
    expect(page.get_by_role("status")).to_have_text("This is taking longer than usual.")
    photograph(page, "slow")
    too_late = {"status": 409, "json": {"error": {"code": "too_late", "message": "Too late."}}}
    page.route("**/cancel", lambda route: route.fulfill(**too_late), times=1)
    press(page, "Cancel")
    expect(page.get_by_role("alert")).to_have_text("Too late.")
    page.clock.fast_forward(5000)
    expect(messages(page).last).to_have_text("You said")
    press(page, "Cancel")
    expect(page.get_by_role("status")).to_have_text("Cancelled.")
    expect(box(page)).to_have_value("slow")
    say(page, "quick")
    expect(messages(page)).to_have_text(["Hello.", "quick", "You said quick"])
    assert served.parrot.is_stalling


def test_what_is_half_typed_or_has_failed_outlasts_a_reload_but_not_starting_over(serve, visit):
    page = visit(serve(WRITER, public=True).url)
    say(page, "break")
    expect(page.get_by_role("alert")).to_contain_text("did not go through")
    for kept in ("break", "break, and mo"):
        page.reload()
        expect(messages(page)).to_have_text(["Hello."])
        expect(box(page)).to_have_value(kept)
        box(page).fill("break, and mo")
    press(page, "Start over")
    expect(box(page)).to_have_value("")
    page.reload()
    expect(messages(page)).to_have_text(["Hello."])
    expect(box(page)).to_have_value("")


def test_a_message_that_only_seemed_to_fail_is_not_offered_again(serve, visit):
    page = visit(serve(COUNTER).url)
    lost = {"status": 500, "json": {"error": {"code": "unavailable", "message": "Lost."}}}
    page.clock.install()
    page.route("**/messages", lambda route: (route.fetch(), route.fulfill(**lost)))
    say(page, "one")
    until(lambda: page.clock.fast_forward(5000) or box(page).input_value() == "one")
    page.reload()
    expect(messages(page)).to_have_text(["Hello.", "one", "1: one"])
    expect(box(page)).to_have_value("")


def test_a_button_s_message_that_fails_is_kept_apart_from_what_is_typed(serve, visit):
    page = visit(serve(NAMES, tabs={"settings": {"locale": "en-GB"}}).url, PHONE)
    page.route("**/messages", lambda route: route.fulfill(**FAILED), times=1)
    press(page, "08:30")
    expect(page.get_by_role("alert")).to_have_text("It failed.")
    box(page).press_sequentially("Tom Lee")
    photograph(page, "unsent")
    page.reload()
    press(page, "Send again")
    expect(messages(page)).to_have_text(["Which slot?", "08:30", "Your name?"])
    expect(box(page)).to_have_value("Tom Lee")


def test_a_slow_double_tap_gives_one_answer(serve, visit):
    served, page = serve(TWO_QUESTIONS), visit("about:blank", PHONE)
    page.clock.install(time=0)
    page.goto(served.url)
    place = page.get_by_role("button", name="Yes").bounding_box()
    page.clock.pause_at(600)
    for _ in range(2):
        page.touchscreen.tap(place["x"] + 20, place["y"] + place["height"] / 2)
        expect(messages(page).last).to_have_text("Close your account?")
        page.clock.run_for(900)
    expect(messages(page)).to_have_text(["Send you the newsletter?", "Yes", "Close your account?"])
    press(page, "No")
    expect(messages(page).last).to_have_text("News yes, close no.")


def test_another_tab_follows_when_one_starts_over(serve, visit):
    served = serve(COUNTER)
    first = visit(served.url)
    say(first, "one")
    expect(messages(first)).to_have_count(3)
    second = first.context.new_page()
    second.goto(served.url)
    expect(messages(second)).to_have_count(3)
    press(first, "Start over")
    expect(messages(second)).to_have_text(["Hello."])
    say(second, "two")
    expect(messages(second).last).to_have_text("1: two")
    first.reload()
    expect(messages(first)).to_have_text(["Hello.", "two", "1: two"])


def test_an_arabic_sheet_is_right_to_left_and_all_in_arabic(serve, visit):
    flow = """
        | action | instruction | save as | type | optional |
        | ask | **مرحبًا.** ماذا تريد أن تشرب؟ | drinks | several of: شاي, قهوة, ماء | |
        | ask | كم شخصًا؟ | guests | integer | yes |
    """
    page = visit(
        serve(flow, public=True, tabs={"settings": {"language": "Arabic", "title": "مقهى النخيل"}}).url, PHONE
    )
    page.get_by_label("شاي").check()
    page.locator(".choices .primary").click()
    expect(messages(page)).to_have_count(3)
    say(page, "2.5")
    expect(messages(page).last).to_contain_text("كم شخصًا؟")
    expect(messages(page)).to_have_count(5)
    photograph(page, "arabic")
    expect(page.locator("html")).to_have_attribute("dir", "rtl")
    assert page.locator(".send").bounding_box()["x"] < box(page).bounding_box()["x"]
    assert re.findall(r'"[^"\n]*[A-Za-z][^"\n]*"|: .*[A-Za-z].*', page.locator("body").aria_snapshot()) == []


def test_the_page_turns_round_when_the_conversation_changes_language(serve, visit):
    flow = """
        | action     | instruction | instruction (ar) | save as  | type           |
        | ask        | Language?   |                  | language | one of: en, ar |
        | chat_exact | Hello.      | مرحبًا.           |          |                |
    """
    page = visit(serve(flow).url)
    say(page, "ar")
    for _ in ("as it comes", "after a reload"):
        expect(messages(page).last).to_have_text("مرحبًا.")
        expect(page.locator("html")).to_have_attribute("dir", "rtl")
        expect(box(page)).to_have_attribute("placeholder", "اكتب رسالة")
        page.reload()


def test_an_american_sheet_offers_times_on_its_own_clock(serve, visit):
    page = visit(serve(NAMES, tabs={"settings": {"locale": "en-US"}}).url)
    press(page, "4:00 PM")
    say(page, "Tom")
    expect(messages(page).last).to_have_text("Tom, come at 4:00 PM.")


GREETING = (
    "| action | instruction | save as |\n| chat_exact | Hello {{ student }}. | said |\n| end | Bye. | |"
)
FROM_LINK = {"settings": {"from link": "student"}}


def test_each_link_has_its_own_conversation(serve, visit):
    served = serve(GREETING, public=True, tabs=FROM_LINK)
    page = visit(f"{served.url}/?student=Sam")
    say(page, "Hi")
    expect(messages(page)).to_have_text(["Hello Sam.", "Hi", "Bye."])
    for query, said in [("Student=Kim", ["Hello Kim."]), ("", ["Hello ."]), ("utm_source=a&student=Sam", ["Hello Sam.", "Hi", "Bye."])]:  # fmt: skip
        page.goto(f"{served.url}/?{query}")
        expect(messages(page)).to_have_text(said)
    press(page, "Start a new conversation")
    expect(messages(page)).to_have_text(["Hello Sam."])


def test_a_personal_link_has_one_conversation_on_any_device(serve, visit, invite):
    served = serve(GREETING, public=True, tabs=FROM_LINK)
    link = invite(served, "student\nSam\n")[1][-1] + "&student=Kim"
    page = visit(link)
    say(page, "Hi")
    expect(messages(page)).to_have_count(3)
    page = visit(link, PHONE)
    expect(messages(page)).to_have_text(["Hello Sam.", "Hi", "Bye."])
    expect(page.get_by_role("button")).to_have_count(0)
    page.goto(f"{served.url}/?invite=mistyped")
    expect(page.get_by_role("alert")).to_contain_text("no longer in use")


def test_the_embedded_chat_takes_a_query_and_stays_open_on_the_site_s_next_page(serve, visit):
    served = serve(GREETING, public=True, tabs=FROM_LINK)
    with Site() as site:
        site.page = f'<!doctype html><a href="/next">Next</a><script src="{served.url}/embed.js" data-query="student=Sam" defer></script>'
        page = visit(site.address)
        chat = page.frame_locator("iframe")
        press(page, "Chat")
        expect(messages(chat)).to_have_text(["Hello Sam."])
        box(chat).fill("Half a thou")
        page.get_by_text("Next").click()
        page.wait_for_url("**/next")
        expect(box(chat)).to_have_value("Half a thou")
        press(page, "Close")
        page.reload()
        expect(page.get_by_role("button", name="Chat")).to_have_attribute("aria-expanded", "false")
