"""The chat's ordinary use, and the studio, in Chromium."""

import re
from pathlib import Path

import openpyxl

from tests.server.browsing import (  # noqa: F401
    MARKUP,
    PHONE,
    Site,
    browser,
    expect,
    messages,
    photograph,
    press,
    say,
    visit,
)
from tests.server.conftest import TOKEN, until
from tests.server.sheets import COUNTER, SHOP, TWO_QUESTIONS, WRITER

TITLED = {"settings": {"title": "Fern & Fig bookings"}}


def test_a_booking_on_a_phone_with_buttons_and_a_reload(serve, visit):
    page = visit(serve(SHOP, public=True, tabs=TITLED).url, PHONE)
    press(page, "A table")
    expect(messages(page).last).to_have_text("For how many people?")
    say(page, "four")
    expect(page.locator(".choices button")).to_have_text(["Yes", "No", "Go back"])
    before = messages(page).all_inner_texts()
    page.reload()
    expect(messages(page)).to_have_text(before)
    photograph(page, "chat-phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    assert min(each.bounding_box()["height"] for each in page.locator(".dock button:visible").all()) >= 43
    press(page, "Yes")
    expect(page.get_by_role("status")).to_have_text("This conversation has ended.")
    press(page, "Start a new conversation")
    expect(messages(page)).to_have_text(before[:1])


def test_the_keyboard_is_enough_and_a_screen_reader_hears_each_reply(serve, visit):
    page = visit(serve(SHOP, tabs=TITLED).url, color_scheme="dark")
    spoken = page.locator("[aria-live=polite]")
    expect(spoken).to_contain_text("What can I help with?")
    for key in ("Shift+Tab", "Shift+Tab", "Enter"):
        page.keyboard.press(key)
    expect(spoken).to_have_text("For how many people?")
    page.keyboard.type("2\n")
    expect(spoken).to_contain_text("A table for 2.")
    photograph(page, "chat-dark")
    page.keyboard.type("no\n")
    expect(page.get_by_role("button", name="Start a new conversation")).to_be_focused()
    assert "You said:" in page.get_by_role("region", name="Messages").aria_snapshot()


def test_a_reply_streams_and_outlasts_a_reload_in_the_middle(serve, visit):
    served = serve(WRITER)
    page = visit(served.url)
    expect(messages(page)).to_have_text(["Hello."])
    say(page, "slow")
    expect(messages(page)).to_have_text(["Hello.", "slow", "You said"])
    page.reload()
    expect(messages(page)).to_have_text(["Hello.", "slow", ""])
    served.parrot.is_stalling = False
    expect(messages(page)).to_have_text(["Hello.", "slow", "You said slow"])
    assert served.parrot.heard == ["slow"]


def test_a_message_that_fails_is_handed_back_and_a_lost_answer_is_fetched_again(serve, visit):
    served = serve(WRITER, public=True)
    page = visit(served.url, PHONE)
    expect(messages(page)).to_have_text(["Hello."])
    say(page, "break")
    expect(page.get_by_role("alert")).to_contain_text("did not go through")
    expect(messages(page)).to_have_text(["Hello."])
    expect(page.get_by_role("textbox")).to_have_value("break")
    photograph(page, "chat-failed")
    served.parrot.is_broken = False
    page.route("**/messages", lambda route: (route.fetch(), route.abort()), times=1)
    press(page, "Send")
    expect(messages(page)).to_have_text(["Hello.", "break", "You said break"])
    assert served.parrot.heard == ["break"] * 2


def test_an_answer_from_a_stale_window_shows_the_current_question_instead(serve, visit):
    served = serve(TWO_QUESTIONS)
    first = visit(served.url)
    expect(messages(first)).to_have_text(["Send you the newsletter?"])
    second = first.context.new_page()
    # As for two windows side by side, which are never hidden.
    second.add_init_script("addEventListener('visibilitychange', (e) => e.stopPropagation(), true)")
    second.goto(served.url)
    expect(messages(second)).to_have_text(["Send you the newsletter?"])
    press(first, "Yes")
    expect(messages(first).last).to_have_text("Close your account?")
    press(second, "Yes")
    expect(second.get_by_role("alert")).to_contain_text("moved on in another window")
    expect(messages(second)).to_have_text(["Send you the newsletter?", "Yes", "Close your account?"])
    photograph(second, "chat-stale")
    press(second, "No")
    expect(messages(second).last).to_have_text("News yes, close no.")


def test_two_studios_on_one_computer_stay_signed_in(serve, visit):
    one, other = serve(COUNTER), serve(SHOP, name="shop.xlsx", token=TOKEN[::-1])
    page = visit(f"{one.url}/studio#{TOKEN}")
    expect(messages(page)).to_have_text(["Hello."])
    page.goto(f"{other.url}/studio#{TOKEN[::-1]}")
    expect(messages(page).last).to_contain_text("What can I help with?")
    page.goto(f"{one.url}/studio")
    expect(messages(page)).to_have_text(["Hello."])


def test_the_studio_s_snippet_embeds_the_chat_in_another_site(serve, visit):
    served = serve(SHOP, public=True, tabs=TITLED)
    studio = visit(f"{served.url}/studio#{TOKEN}")
    press(studio, "Share")
    photograph(studio, "studio-share")
    with Site() as site:
        site.page = f"<!doctype html><html lang=en><title>Menu</title><style>button {{ display: none }}</style><main><h1>Our menu</h1></main>{studio.input_value('#snippet')}"
        page = visit(site.address)
        assert [frame.url for frame in page.frames[1:]] in ([""], ["about:blank"])
        press(page, "Chat")
        chat = page.frame_locator("iframe")
        press(chat, "A table")
        expect(messages(chat).last).to_have_text("For how many people?")
        photograph(page, "embedded")
        page.keyboard.press("Escape")
        expect(page.locator("iframe")).to_be_hidden()


def test_the_studio_shows_the_row_the_reasons_and_the_sheet_as_it_is_saved(serve, visit, sheet_file):
    page = visit(f"{serve(SHOP, tabs=TITLED).url}/studio#{TOKEN}")
    current = page.locator(".node.current")
    expect(current).to_have_attribute("data-node", "topic")
    press(page, "A table")
    expect(current).to_have_attribute("data-node", "guests")
    say(page, "four")
    expect(current).to_have_attribute("data-node", "garden")
    expect(page.locator("#variables div")).to_have_text(['topic"A table"', "guests4"])
    expect(page.locator("#turns")).to_contain_text('the rule topic == "A table" holds → guests')
    photograph(page, "studio")

    sheet_file(SHOP.replace("guests > 8", "gests > 8"), **TITLED)
    expect(page.locator("#problems li")).to_contain_text(["Flow!E4"])
    expect(page.locator("#health")).to_have_text("1 error")
    photograph(page, "studio-problem")
    sheet_file(SHOP.replace("booked", "done").replace("See you soon", "Until then"), **TITLED)
    expect(page.locator('[data-node="done"]')).to_be_attached()
    expect(page.locator("#problems")).to_be_hidden()
    press(page, "Yes")
    expect(messages(page).last).to_contain_text("Until then")
    expect(current).to_have_attribute("data-node", "done")
    page.set_viewport_size(PHONE["viewport"])
    photograph(page, "studio-phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_person_signs_in_takes_over_and_gives_back(serve, visit):
    served = serve(SHOP, public=True, tabs=TITLED)
    studio, visitor = visit(f"{served.url}/studio"), visit(served.url, PHONE)
    studio.get_by_label("Token").fill("a wrong one")
    press(studio, "Sign in")
    expect(studio.get_by_role("alert")).to_have_text("That is not the token.")
    photograph(studio, "sign-in")
    studio.get_by_label("Token").fill(TOKEN)
    press(studio, "Sign in")

    press(visitor, "A question")
    expect(visitor.get_by_role("status")).to_contain_text("A person will reply")
    say(visitor, "Can I bring my dog?")
    expect(studio).to_have_title(re.compile(r"^\(1\)"))
    press(studio, "Waiting")
    studio.get_by_role("link", name="Can I bring my dog?").click()
    expect(messages(studio).last).to_have_text("Can I bring my dog?")
    say(studio, "Of course. We keep a water bowl by the door.")
    expect(visitor.locator(".message.person")).to_contain_text("water bowl")
    say(visitor, "Lovely, thanks!")
    expect(messages(studio).last).to_have_text("Lovely, thanks!")
    photograph(studio, "handoff-studio")
    photograph(visitor, "handoff-phone")
    press(studio, "Give back")
    expect(messages(visitor).last).to_have_text("That is all arranged. See you soon!")
    expect(messages(visitor)).to_have_count(7)
    expect(studio.locator("#waiting-count")).to_be_empty()


def test_the_studio_shows_past_conversations_and_where_people_drop_out(serve, visit):
    served = serve(SHOP, tabs=TITLED)
    for said in (
        ["A table"],
        ["A table", "2.5"],
        ["A table", "3", "yes"],
        ["A table", "2.5", "1.5", "6", "no"],
        ["A table", "12"],
        [],
    ):
        session = served.start()
        assert all(served.send(session, message).is_success for message in said)
    page = visit(f"{served.url}/studio#{TOKEN}")
    expect(page.locator(".node.current")).to_be_attached()
    press(page, "Drop-outs")
    expect(page.locator('[data-node="guests"] .badge')).to_have_text(["5", "3 misunderstood"])
    expect(page.locator("#totals dd")).to_have_text(["6", "2", "0", "4"])
    page.get_by_label("Count my own tries").check()
    expect(page.locator("#totals dd")).to_have_text(["7", "2", "0", "5"])
    photograph(page, "drop-outs")

    press(page, "Conversations")
    expect(page.locator("#conversations li")).to_have_count(7)
    photograph(page, "conversations")
    page.locator("#conversations a", has_text="A table · 2.5").last.click()
    expect(page.locator("#turns")).to_contain_text("asks again")
    press(page, "Delete")
    expect(page.locator("#conversations li:visible")).to_have_count(6)
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    with Path(download.value.path()).open("rb") as file:
        assert openpyxl.load_workbook(file)["Conversations"].max_row == 1 + 6


def test_what_anyone_writes_stays_text(serve, visit):
    served = serve(COUNTER.replace("Hello.", "<i>Hello</i>"), tabs={"settings": {"title": MARKUP}})
    for path in ("/", f"/studio#{TOKEN}"):
        page = visit(served.url + path)
        expect(messages(page)).to_have_text(["<i>Hello</i>"])
        say(page, MARKUP)
        expect(messages(page)).to_have_text(["<i>Hello</i>", MARKUP, f"1: {MARKUP}"])
        expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#variables")).to_contain_text(MARKUP)
    press(page, "Conversations")
    until(lambda: page.locator("#conversations b").all_inner_texts() == [MARKUP] * 2)
    assert page.locator("img:not(.logo), i, b b").count() == 0
