import asyncio
import time
from contextlib import ExitStack
from functools import partial

import pytest

from autograms_sheet.channels import delivery as delivery_module
from autograms_sheet.channels.protocol import Bounce, OptedOut, TryLater, Undeliverable, WrongKey
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.store import outbox
from autograms_sheet.store.contacts import set_stopped
from autograms_sheet.store.database import Unavailable
from autograms_sheet.store.deleting import forget
from autograms_sheet.store.outages import read_outages
from autograms_sheet.tasks.scripted import ScriptedModel
from tests.channels.phones import Phones, contact_named, conversation_with, delivering, soon, write
from tests.postgres import postgres_url  # noqa: F401

FLOW = """
    | action  | instruction  | save as | type   |
    | say     | Hello.       |         |        |
    | ask     | Coming?      | coming  | yes/no |
    | handoff | One moment.  |         |        |
"""
both_stores = pytest.mark.parametrize("place", ["sqlite", "postgres"], indirect=True)


@pytest.fixture(autouse=True)
def _quick(monkeypatch):
    monkeypatch.setattr(delivery_module, "SECONDS_BETWEEN_LOOKS", 0.01)
    monkeypatch.setattr(delivery_module, "BACKOFF_SECONDS", (0.01,) * 4)


@pytest.fixture
def place(request, tmp_path):
    is_postgres = getattr(request, "param", "") == "postgres"
    return request.getfixturevalue("postgres_url") if is_postgres else tmp_path / "store.db"


@pytest.fixture
def server(sheet_file, place):
    """Each call opens the store afresh, as another server would."""
    graph, _ = load_graph(sheet_file(FLOW))
    with ExitStack() as stack:
        yield lambda: stack.enter_context(open_agent(graph, ScriptedModel([]), store=place))


def say(agent, address, *texts, channel="sms", **options):
    contact = contact_named(agent, address, channel)
    for text in texts:
        write(agent, partial(outbox.queue, contact=contact, message=text, **options))


def failed(agent):
    return write(agent, lambda connection: outbox.undelivered(connection, agent.id, 100))


def outages(agent):
    return write(agent, partial(read_outages, agent=agent.id))


def in_a_loop(test):
    def run(server):
        asyncio.run(test(server))

    return run


@both_stores
@in_a_loop
async def test_what_the_agent_and_a_person_say_is_sent_with_its_buttons(server):
    agent, phones = server(), Phones()
    conversation = await conversation_with(agent, "+1")
    await conversation.send("yes")
    await conversation.person_says("This is the desk.")
    outcome = partial(outbox.outcome_of, session_id=conversation.stored.id)
    assert write(agent, outcome).status == "waiting"
    async with delivering(server(), phones):
        await soon(lambda: write(agent, outcome).status == "sent")
    assert phones.got == {"+1": ["Hello.", "Coming?", "One moment.", "This is the desk."]}
    assert [each.buttons for each in phones.outgoing] == [["Yes", "No"], [], []]


@in_a_loop
async def test_a_turn_that_is_not_saved_queues_nothing_and_forgetting_empties_the_queue(server):
    agent = server()
    conversation = await conversation_with(agent, "+1")
    await conversation.send("yes", save=False)
    with pytest.raises(ZeroDivisionError):
        await conversation.save(lambda connection, stored: 1 / 0)
    totals = partial(outbox.totals, agent=agent.id)
    assert write(agent, totals)["sms"]["waiting"] == 1
    forget(agent.store.database, conversation.name)
    assert write(agent, totals) == {}


@both_stores
@in_a_loop
async def test_two_servers_send_each_piece_once_and_in_order_through_failures(server):
    agent, phones = server(), Phones()
    for number in range(10):
        say(agent, f"+{number}", "a|b", "c", "d|e")
        phones.failures[f"+{number}"] = [None] * (number % 5) + [TryLater("Busy.")] * 2
    async with delivering(agent, phones), delivering(server(), phones):
        await soon(lambda: write(agent, partial(outbox.totals, agent=agent.id)) == {})
    assert phones.got == {f"+{number}": list("abcde") for number in range(10)}


@in_a_loop
async def test_two_servers_share_one_rate_limit(server):
    agent, phones = server(), Phones()
    phones.rate, phones.contact_rate = 50, 5
    for number in range(15):
        say(agent, f"+{number}", "hello")
    say(agent, "+99", "a|b|c|d|e")
    began = time.monotonic()
    async with delivering(agent, phones), delivering(server(), phones):
        await soon(lambda: len(phones.tries) == 20)
    assert all(when - began >= (count - 1) / 50 for count, (when, _) in enumerate(phones.tries))
    to_one = [when for when, contact in phones.tries if contact == "+99"]
    assert to_one[4] - began >= 2 / 5


@in_a_loop
async def test_a_pause_that_the_service_asks_for_is_kept_by_the_next_server_too(server):
    agent, phones = server(), Phones()
    say(agent, "+1", "first")
    phones.failures["+1"] = [TryLater("Too many.", 0.5)]
    async with delivering(agent, phones):
        await soon(lambda: outages(agent))
    say(agent, "+2", "second")
    async with delivering(server(), phones):
        await soon(lambda: len(phones.got) == 2 and not outages(agent))
    (refused, _), *later = phones.tries
    assert len(later) == 2 and all(when - refused >= 0.5 for when, _ in later)


@in_a_loop
async def test_one_contact_or_channel_that_fails_stops_no_other(server):
    agent, sms, whatsapp = server(), Phones(), Phones("whatsapp")
    say(agent, "+1", "held up", "behind it")
    say(agent, "+2", "refused", "next")
    say(agent, "+3", "kept", channel="whatsapp")
    sms.failures = sms.failures | {
        "+1": [TryLater("Slow down.", 600, True)],
        "+2": [Undeliverable("Too long.")],
    }
    whatsapp.failures["+3"] = [WrongKey("WHATSAPP_TOKEN is wrong.")]
    async with delivering(agent, sms), delivering(agent, whatsapp):
        await soon(lambda: outages(agent) and sms.got)
        say(agent, "+4", "later")
        await soon(lambda: "+4" in sms.got)
    assert sms.got == {"+2": ["next"], "+4": ["later"]}
    assert [(each["contact"], each["message"], each["reason"]) for each in failed(agent)] == [
        ("+2", "refused", "Too long.")
    ]
    assert {name: each.reason for name, each in outages(agent).items()} == {
        "whatsapp": "WHATSAPP_TOKEN is wrong."
    }


@both_stores
@in_a_loop
async def test_tries_are_bounded_and_trying_again_goes_on_from_the_piece_that_failed(server):
    agent, phones = server(), Phones()
    say(agent, "+1", "a|b")
    phones.failures["+1"] = [None] + [TryLater("It is down.")] * 5
    async with delivering(agent, phones):
        [message] = await soon(lambda: failed(agent))
        assert message["reason"] == "It is down. It was tried 5 times."
        assert outages(agent)["sms"].reason == "It is down."
        assert write(agent, lambda connection: outbox.try_again(connection, "another agent")) == 0
        assert write(agent, lambda connection: outbox.try_again(connection, agent.id, message["id"])) == 1
        await soon(lambda: not outages(agent))
    assert (phones.got, failed(agent)) == ({"+1": ["a", "b"]}, [])


def test_a_channel_that_works_again_sends_what_was_backing_off(server, monkeypatch):
    monkeypatch.setattr(delivery_module, "BACKOFF_SECONDS", (600,))

    async def test(agent, phones):
        for contact in ("+1", "+2", "+3"):
            say(agent, contact, "early")
            phones.failures[contact] = [TryLater("It is down.")]
        async with delivering(agent, phones):
            await soon(lambda: outages(agent))
            say(agent, "+4", "late")
            await soon(lambda: len(phones.got) == 4)

    asyncio.run(test(server(), Phones()))


@both_stores
@in_a_loop
async def test_after_a_stop_only_its_confirmation_is_sent(server):
    agent, phones = server(), Phones()
    say(agent, "+1", "queued before")
    contact = contact_named(agent, "+1")
    write(agent, lambda connection: set_stopped(agent.store.database, connection, contact, True))
    say(agent, "+1", "queued after")
    say(agent, "+1", "You will hear no more.", despite_stop=True)
    async with delivering(agent, phones):
        await soon(lambda: phones.got)
    assert phones.got == {"+1": ["You will hear no more."]}
    assert [each["reason"] for each in failed(agent)] == [outbox.STOPPED] * 2
    assert write(agent, lambda connection: outbox.try_again(connection, agent.id)) == 0


@in_a_loop
async def test_a_contact_who_has_blocked_the_agent_is_stopped(server):
    agent, phones = server(), Phones()
    say(agent, "+1", "one", "two")
    phones.failures["+1"] = [OptedOut("They have blocked the bot.")]
    async with delivering(agent, phones):
        await soon(lambda: len(failed(agent)) == 2)
    assert (len(phones.tries), contact_named(agent, "+1").is_stopped) == (1, True)


@in_a_loop
async def test_a_stale_reminder_is_sent_only_if_the_author_picks_it(server):
    agent, phones = server(), Phones()
    say(agent, "+1", "See you tomorrow.", expires=time.time() - 1)
    say(agent, "+1", "Still in time.", expires=time.time() + 600)
    async with delivering(agent, phones):
        await soon(lambda: phones.got)
        [stale] = failed(agent)
        assert (phones.got["+1"], "out of date" in stale["reason"]) == (["Still in time."], True)
        assert write(agent, lambda connection: outbox.try_again(connection, agent.id)) == 0
        write(agent, lambda connection: outbox.try_again(connection, agent.id, stale["id"]))
        await soon(lambda: "See you tomorrow." in phones.got["+1"])


@in_a_loop
async def test_a_reply_goes_ahead_of_other_peoples_reminders_but_not_of_its_own(server):
    agent, phones = server(), Phones()
    phones.rate = 50
    for number in range(100):
        say(agent, f"+{number}", "reminder", is_awaited=False)
    say(agent, "+99", "reply")
    async with delivering(agent, phones):
        await soon(lambda: len(phones.got.get("+99", ())) == 2)
    assert phones.tries[0][1] == "+99" and phones.got["+99"] == ["reminder", "reply"]


@both_stores
@in_a_loop
async def test_a_failure_that_is_reported_later_is_kept_even_if_it_overtakes_the_id(server):
    agent, phones = server(), Phones()
    say(agent, "+1", "a|b")
    say(agent, "+2", "a")
    async with delivering(agent, phones) as delivery:
        await delivery.bounce(Bounce("sms", "+1", "id of b", Undeliverable("The phone is off.")))
        assert [(each["contact"], each["reason"]) for each in failed(agent)] == [("+1", "The phone is off.")]
        await delivery.bounce(Bounce("sms", "+2", "id of a", OptedOut("They have opted out.")))
    assert contact_named(agent, "+2").is_stopped


def test_a_fault_in_an_adapter_shows_no_key(server, caplog):
    async def test(agent, phones):
        say(agent, "+1", "one", "two")
        phones.failures["+1"] = [ValueError("/bot123:SECRET/sendMessage")]
        async with delivering(agent, phones):
            await soon(lambda: phones.got)
        return failed(agent)

    [message] = asyncio.run(test(server(), Phones()))
    assert "ValueError" in message["reason"] and "ValueError" in caplog.text
    assert "SECRET" not in message["reason"] + caplog.text


def test_a_piece_that_cannot_be_noted_for_a_while_is_not_sent_again(server, monkeypatch):
    monkeypatch.setattr(delivery_module, "_SECONDS_TO_FINISH", 0.01)

    agent, phones, refused = server(), Phones(), []

    def fail_for_a_while(work):
        def fails(*given, **named):
            if phones.got and len(refused) < 20:
                refused.append(work)
                raise Unavailable("The database is down.")
            return work(*given, **named)

        return fails

    async def test():
        say(agent, "+1", "once", "next")
        async with delivering(agent, phones):
            await soon(lambda: "next" in phones.got.get("+1", ()))

    for name in ("note_sent", "next_to_send"):
        monkeypatch.setattr(outbox, name, fail_for_a_while(getattr(outbox, name)))
    asyncio.run(test())
    assert (phones.got, len(set(refused))) == ({"+1": ["once", "next"]}, 2)
