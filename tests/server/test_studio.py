"""Finding conversations and answering visitors in the studio, in Chromium."""
# ruff: noqa: F811

import re
import time

from autograms_sheet.server.routes.studio import conversations
from autograms_sheet.store import schema
from tests.server.browsing import MARKUP, PHONE, browser, expect, messages, photograph, press, say, visit  # noqa: F401
from tests.server.conftest import TOKEN
from tests.server.sheets import SHOP, TWO_QUESTIONS
from tests.store.conftest import place  # noqa: F401

REPAIR = """
    | action     | instruction     | save as | type    |
    | chat_exact | What is broken? | what    |         |
    | ask        | How many?       | n       | integer |
    | end        | Thanks.         |         |         |
"""
# Headless Chromium shows no notifications, so this stands in for the system that would.
NOTIFICATIONS = """window.shown = [];
    window.Notification = class {
        static permission = "default";
        static requestPermission = async () => (Notification.permission = "granted");
        constructor(title, { body }) { shown.push(Object.assign(this, { body })); }
    }"""


def talk(served, *said, days_ago=0):
    session = served.start()
    assert all(served.send(session, message).is_success for message in said)
    if days_ago:
        then, own = time.time() - days_ago * 86_400, schema.sessions.c.name == session
        with served.store.database.transaction() as connection:
            connection.execute(schema.sessions.update().where(own).values(started=then, updated=then))
    return session


def listed(page):
    return page.locator(".conversations b:visible")


def test_conversations_are_searched_filtered_and_paged(serve, visit, place, monkeypatch):
    monkeypatch.setattr(conversations, "_PAGE", 3)
    served = serve(REPAIR, store=place)
    talk(served, "old taps", days_ago=9)
    talk(served, "a tap", "2")
    talk(served, f"{MARKUP} door", "2.5")
    talk(served, "the kitchen sink is fine but the Tap drips", "3")
    page = visit(f"{served.url}/studio?screen=conversations#{TOKEN}")
    expect(listed(page)).to_have_count(3)
    page.get_by_role("link", name="Older").click()
    expect(listed(page)).to_have_text(["old taps"])

    page.get_by_role("searchbox").fill("tap")
    expect(listed(page)).to_have_text(["… fine but the Tap drips", "a tap", "old taps"])
    photograph(page, "search")
    page.get_by_label("Status").select_option("Finished")
    expect(listed(page)).to_have_count(2)
    page.get_by_label("Channel").select_option("Telegram")
    expect(page.locator("#conversations")).to_contain_text("No conversation matches")
    press(page, "Clear")
    page.locator("[name=to]").fill(time.strftime("%Y-%m-%d", time.localtime(time.time() - 5 * 86_400)))
    expect(listed(page)).to_have_text(["old taps"])
    press(page, "Clear")
    page.get_by_label("Status").select_option("Misunderstood")
    page.locator("[name=row]").select_option("How many?")
    expect(listed(page)).to_have_text([f"{MARKUP[:80]} door · 2.5"])
    assert page.locator("img:not(.logo), b b").count() == 0
    page.set_viewport_size(PHONE["viewport"])
    photograph(page, "search-phone")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_drop_outs_keep_apart_who_left_who_is_there_and_the_author(serve, visit, place):
    served = serve(REPAIR, store=place)
    talk(served, "gone", days_ago=1)
    talk(served, "here")
    talk(served, "done", "1")
    assert served.operator.post("/api/studio/sessions").is_success
    page = visit(f"{served.url}/studio?screen=drop_outs#{TOKEN}")
    expect(page.locator("#totals div")).to_have_text(["conversations3", "finished1", "left1", "still there1"])
    expect(page.locator("#row-counts tr").first.locator("button, td")).to_have_text(["How many?", *"3110"])
    expect(page.get_by_label("Count my own tries (1)")).not_to_be_checked()
    page.get_by_role("link", name="1 left at How many?").click()
    expect(listed(page)).to_have_text(["gone"])


def test_those_who_wait_are_marked_oldest_first_and_drafts_are_kept(serve, visit, place):
    served = serve(SHOP, store=place)
    first, second = talk(served, "A question", "Dogs?"), talk(served, "A question", "Cats?")
    page = visit(f"{served.url}/studio?screen=waiting#{TOKEN}")
    lines = page.locator("#waiting li")
    expect(lines).to_have_text([re.compile(f"{each}.*needs an answer") for each in ("Dogs", "Cats")])
    expect(page).to_have_title(re.compile(r"^\(2\)"))
    box = page.locator("#reading textarea")
    for visitor, draft in (("Dogs", "Dogs are"), ("Cats", "Cats are")):
        page.get_by_role("link", name=visitor).click()
        expect(box).to_have_value("")
        box.fill(draft)
        press(page, "← Back")
    page.reload()
    expect(lines).to_contain_text(["you have a draft"] * 2)
    page.get_by_role("link", name="Dogs").click()
    expect(box).to_have_value("Dogs are")
    say(page, "Dogs are welcome.")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    press(page, "← Back")
    expect(lines).to_have_text([re.compile("Cats.*needs an answer.*draft"), re.compile("Dogs.*answered")])
    photograph(page, "waiting")
    for session in (first, second):
        served.send(session, "Hello?")
    expect(lines).to_have_text([re.compile(f"{each}.*needs an answer") for each in ("Cats", "Dogs")])


def test_the_browser_tells_of_a_visitor_who_waits(serve, visit):
    served = serve(SHOP)
    page = visit(f"{served.url}/studio#{TOKEN}")
    expect(messages(page)).to_have_count(1)
    page.add_init_script(NOTIFICATIONS)
    page.reload()
    expect(page.locator("#health")).to_have_text("No problems")
    press(page, "Drop-outs")
    talk(served, "A question")
    expect(page).to_have_title(re.compile(r"^\(1\)"))
    assert page.evaluate("shown.map(({body}) => body)") == ["A visitor is waiting for a person."]
    page.evaluate("shown[0].onclick()")
    expect(listed(page)).to_have_text(["A question"])


def test_the_address_holds_the_place_through_signing_in_and_out(serve, visit):
    served = serve(REPAIR)
    talk(served, "a tap")
    page = visit(f"{served.url}/studio#{TOKEN}")
    press(page, "Conversations")
    page.get_by_role("searchbox").fill("tap")
    expect(listed(page)).to_have_text(["a tap"])
    page.get_by_role("link", name="a tap").click()
    page.locator("#turns button").first.click()
    page.reload()
    expect(messages(page)).to_have_count(3)
    expect(page.locator(".node.pointed")).to_contain_text("How many?")
    assert TOKEN not in page.url

    colleague = visit(page.url)
    colleague.get_by_label("Token").fill(TOKEN)
    press(colleague, "Sign in")
    expect(messages(colleague).nth(1)).to_have_text("a tap")
    press(colleague, "← Back")
    expect(colleague.get_by_role("searchbox")).to_have_value("tap")
    expect(colleague.locator("[name=row]")).to_have_value("")
    colleague.go_back()
    expect(messages(colleague)).to_have_count(3)
    press(colleague, "Sign out")
    expect(colleague.get_by_label("Token")).to_be_visible()
    assert colleague.request.get(f"{served.url}/api/studio/status").status == 401


def test_an_unnamed_row_goes_by_its_question_and_a_private_link_says_so(serve, visit):
    page = visit(f"{serve(TWO_QUESTIONS).url}/studio#{TOKEN}")
    press(page, "Yes")
    expect(page.locator("#turns button")).to_have_text(["Close your account?", "Send you the newsletter?"])
    assert "Flow+" not in page.locator("body").inner_text()
    press(page, "Share")
    expect(page.get_by_role("dialog")).to_contain_text(
        re.compile("Nobody else can open.*--host 0.0.0.0", re.S)
    )
    photograph(page, "share-private")
