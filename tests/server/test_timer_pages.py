"""What timers and the outbox show in the chat, the embed and the studio, in Chromium."""

import time

from autograms_sheet.store import outbox, timers
from autograms_sheet.store.outages import Outage, note_outage
from tests.channels.phones import contact_named, write
from tests.server import browsing
from tests.server.browsing import MARKUP, PHONE, Site, expect, messages, photograph, press, say
from tests.server.conftest import TOKEN, until
from tests.server.timing import NUDGE, REMINDER, make_due, quick_timers  # noqa: F401

browser, visit = browsing.browser, browsing.visit

SEVERAL = """
    | name  | action | instruction  | save as | type                  | transitions | conditions | timeout    |
    | rooms | ask    | Which rooms? | rooms   | several of: hall, loo | nudge       | no reply   | 10 minutes |
    |       |        |              |         |                       | thanks      | otherwise  |            |
    | nudge | say    | Still there? |         |                       | rooms       |            |            |
    | thanks | end   | Thanks.      |         |                       |             |            |            |
"""


def box(page):
    return page.locator(".composer textarea:visible")


def fire_unseen(served, page):
    """The page still expects the timer much later."""
    session = until(lambda: page.evaluate("JSON.parse(Object.values(localStorage)[0] ?? '{}').session"))
    make_due(served, session)
    until(lambda: len(served.texts(session)) == 2)


def test_a_reminder_arrives_in_an_embedded_chat(serve, visit):
    served = serve(REMINDER.replace("2 days", "1 second"), public=True)
    with Site() as site:
        site.page = f'<!doctype html><title>Clinic</title><script src="{served.url}/embed.js"></script>'
        page = visit(site.address)
        page.get_by_role("button").click()
        chat = page.frame_locator("iframe")
        expect(messages(chat)).to_have_text(["You are booked.", "It is tomorrow. Coming?"])
        press(chat, "Yes")
        expect(messages(chat).last).to_have_text("Noted.")


def test_a_nudge_leaves_what_is_half_typed_and_ticked(serve, visit):
    served = serve(SEVERAL, public=True)
    page = visit("data:text/html,", PHONE)
    page.clock.install()
    page.goto(served.url)
    page.get_by_label("hall").check()
    box(page).fill("and the at")
    fire_unseen(served, page)
    page.clock.fast_forward("10:00")
    expect(messages(page).last).to_contain_text("Still there?")
    expect(box(page)).to_have_value("and the at")
    expect(box(page)).to_be_focused()
    expect(page.get_by_label("hall")).to_be_checked()
    photograph(page, "nudged")


def test_an_answer_that_crossed_with_a_nudge_counts(serve, visit):
    served = serve(NUDGE, public=True)
    page = visit(served.url)
    fire_unseen(served, page)
    say(page, "41")
    expect(messages(page)).to_contain_text(["How old are you?", "Still there?", "41", "You are 41."])


def test_a_message_that_crossed_with_a_new_question_goes_back_into_the_box(serve, visit):
    served = serve(REMINDER, public=True)
    page = visit(served.url, PHONE)
    fire_unseen(served, page)
    say(page, "yes, thanks")
    expect(page.locator(".trouble")).to_contain_text("moved on just before your message")
    expect(messages(page)).to_have_text(["You are booked.", "It is tomorrow. Coming?"])
    expect(box(page)).to_have_value("yes, thanks")
    photograph(page, "crossed")


def test_a_try_goes_on_while_it_is_watched_and_can_skip_a_long_wait(serve, visit):
    served = serve("""
        | action | instruction |
        | wait   | 1 second    |
        | say    | Soon.       |
        | wait   | 2 days      |
        | end    | Later.      |
    """)
    page = visit(f"{served.url}/studio#{TOKEN}")
    expect(messages(page)).to_have_text(["Soon."])
    photograph(page, "try_waiting")
    press(page, "Skip the wait")
    expect(messages(page)).to_have_text(["Soon.", "Later."])
    expect(page.locator("#skip-wait")).to_be_hidden()


def test_the_studio_shows_what_was_not_delivered_and_tries_it_again(serve, visit):
    agent = (served := serve(REMINDER)).agent
    sam, ana = contact_named(agent, "+447700900123"), contact_named(agent, "+447700900456", "whatsapp")
    stored = served.store.sessions.load(served.start())
    claimed = timers.Claimed(stored.id, stored.name, stored.state.timer.due, 5)

    def fail(connection):
        for text in ("Your visit is tomorrow at 09:30.\n\nAre you coming?", MARKUP):
            key = outbox.queue(connection, sam, text, session_id=stored.id)
            outbox.give_up(connection, key, "The phone could not be reached.")
        outbox.queue(connection, ana, "Hello.")
        outage = Outage(time.time(), "WHATSAPP_TOKEN has expired. Make a new one.", 0)
        note_outage(agent.store.database, connection, agent.id, "whatsapp", outage)
        outbox.queue(connection, kim, "Hello.")
        connection.execute(outbox.outbox.update().filter_by(channel="telegram").values(due=time.time() - 600))
        timers.note_failure(connection, claimed, None, "Flow!B4: the model server cannot be reached.")

    kim = contact_named(agent, "5", "telegram")
    write(agent, fail)
    page = visit(f"{served.url}/studio?screen=undelivered#{TOKEN}")
    screen = page.locator("#undelivered")
    expect(screen.locator("#channels-down li")).to_contain_text(
        [
            "no server was started with --channel telegram. 1 message is waiting.",
            "WhatsApp has not worked since",
        ]
    )
    expect(screen.locator("blockquote").first).to_have_text(MARKUP)
    expect(screen.locator("#failed-timers")).to_contain_text("the model server cannot be reached")
    photograph(page, "undelivered")
    press(screen, "Try again")
    expect(screen.locator("#on-their-way")).to_have_text("3 messages waiting to be sent")
    press(screen.locator("#failed-messages"), "Dismiss")
    press(screen.locator("#failed-timers"), "Dismiss")
    expect(screen.locator("#all-delivered")).to_be_visible()
    assert served.visitor.get("/api/studio/undelivered").status_code == 401
