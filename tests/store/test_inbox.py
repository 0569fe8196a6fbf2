import asyncio
from contextlib import suppress
from pathlib import Path

import pytest

from autograms_sheet.problems import RunError
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.runtime.open_agent import open_agent
from autograms_sheet.store import inbox
from autograms_sheet.store.deleting import expire, forget
from autograms_sheet.store.inbox import Tray
from tests.documents import folder, word_models  # noqa: F401
from tests.teaching.help_desk import DESK, Guesser

SUMS = """
    | action | instruction      | save as | type |
    | ask    | How many people? | people  | integer |
    | python | each = 60 / people |
    | end    | {{ each }} each. |
"""


class Desk:
    def __init__(self, agent):
        self.agent, self.database = agent, agent.store.database

    def talk(self, *messages, name=None, via="web"):
        conversation = Conversation(self.agent, name, via, remembered=5)
        with suppress(RunError):
            asyncio.run(conversation.start())
        for message in messages:
            with suppress(RunError):
                asyncio.run(conversation.send(message))
        return conversation

    def items(self, tray=Tray.MISUNDERSTOOD, **which):
        with self.database.reading() as connection:
            return inbox.latest(connection, self.agent.id, inbox.View(tray, **which), 50)[::-1]

    def seen(self, tray=Tray.MISUNDERSTOOD, **which):
        return [(*item.incident[:3], item.chosen) for item in self.items(tray, **which)]


@pytest.fixture
def desk(sheet_file, place):
    agents = []

    def opened(flow=DESK, model=None, **tabs):
        agents.append(open_agent(load_graph(sheet_file(flow, **tabs))[0], model or Guesser(), store=place))
        return Desk(agents[-1])

    yield opened
    for agent in agents:
        agent.close()


def test_each_way_of_misunderstanding_is_kept_and_what_was_understood_is_not(desk):
    desk = desk()
    desk.talk("a refund, surely", "12")
    desk.talk("the weather")
    desk.talk("a refund, probably", "a dozen or two")
    desk.talk("a refund, perhaps", "2")
    desk.talk("a parcel, perhaps", "Something else")
    desk.talk("a parcel, perhaps not")
    assert desk.seen() == [
        ("no match", "start", "the weather", None),
        ("doubtful", "start", "a refund, probably", None),
        ("asked again", "money", "a dozen or two", None),
        ("asked back", "start", "a refund, perhaps", "asks about a parcel"),
        ("asked back", "start", "a parcel, perhaps", ""),
        ("asked back", "start", "a parcel, perhaps not", None),
    ]
    assert desk.items()[3].incident.likely == ["wants a refund", "asks about a parcel"]


def test_the_authors_own_tries_are_kept_apart(desk):
    desk = desk()
    for via in ("web", "studio", "terminal"):
        desk.talk(f"from the {via}", via=via)
    assert [each[2] for each in desk.seen()] == ["from the web"]
    assert [each[2] for each in desk.seen(is_try=True)] == ["from the studio", "from the terminal"]


def test_a_failed_turn_is_kept_once_with_its_cell_though_the_turn_is_not(desk):
    desk = desk(SUMS)
    conversation = desk.talk("0", "0")
    [item] = desk.items(Tray.FAILED)
    assert (item.session, item.incident.message, item.incident.cell) == (conversation.name, "0", "Flow!B3")
    assert "zero" in item.incident.detail
    assert desk.agent.store.sessions.load(conversation.name).state.turns == 1


@pytest.mark.parametrize("remove", [lambda db: forget(db, "sam"), lambda db: expire(db, 0)])
def test_a_failed_opening_turn_is_kept_until_it_is_forgotten(desk, remove):
    desk = desk("| action | instruction |\n| python | x = 1 / 0 |\n| end | $x |")
    desk.talk(name="sam")
    assert [(item.incident.cell, item.has_conversation) for item in desk.items(Tray.FAILED)] == [
        ("Flow!B2", False)
    ]
    expire(desk.database, 1)
    assert desk.items(Tray.FAILED)
    remove(desk.database)
    assert not desk.items(Tray.FAILED)


@pytest.mark.parametrize("remove", [lambda db: forget(db, "sam"), lambda db: expire(db, 0)])
def test_a_forgotten_visitors_words_are_gone_even_from_a_lesson(desk, remove, place):
    desk = desk()
    desk.talk("I am Sam Quixote, perhaps", "I am Sam Quixote", name="sam")
    with desk.database.transaction() as connection:
        lesson = inbox.Lesson("Quixote here", "wants a refund", "money")
        assert inbox.teach(connection, desk.agent.id, 1, lesson)
    remove(desk.database)
    with desk.database.reading() as connection:
        assert inbox.after(connection, 0, 10) == []
    if not desk.database.is_postgres:
        assert not any(b"Quixote" in file.read_bytes() for file in Path(place).parent.glob("store.db*"))


def test_undo_takes_back_the_pick_and_then_the_message(desk):
    desk = desk()
    conversation = desk.talk("a refund, perhaps", "1")
    assert desk.seen() == [("asked back", "start", "a refund, perhaps", "wants a refund")]
    asyncio.run(conversation.undo())
    assert desk.seen() == [("asked back", "start", "a refund, perhaps", None)]
    asyncio.run(conversation.undo())
    assert desk.seen() == []


def test_items_follow_their_row_through_an_edit(desk):
    desk(SUMS).talk("lots")
    edited = desk(SUMS.replace("| ask ", "| ask | How old? | age | integer |\n| ask ", 1))
    edited.talk("ancient", "40", "many")
    assert [each[1:3] for each in edited.seen()] == [
        ("Flow+2", "lots"),
        ("Flow+1", "ancient"),
        ("Flow+2", "many"),
    ]
    assert [each[2] for each in edited.seen(node="Flow+2")] == ["lots", "many"]


def test_text_that_a_database_cannot_hold_does_not_fail_the_turn(desk):
    desk = desk()
    desk.talk("nul \x00 " + "long " * 400)
    [item] = desk.items()
    assert item.incident.message.startswith("nul \ufffd long") and item.incident.message.endswith("…")


def test_dismissing_a_failure_dismisses_the_older_ones_with_its_cause(desk):
    desk = desk(SUMS)
    for _ in range(3):
        desk.talk("0")
    _, second, third = desk.items(Tray.FAILED)
    with desk.database.transaction() as connection:
        inbox.dismiss(connection, desk.agent.id, [second.id])
        inbox.dismiss(connection, "another agent", [third.id])
    assert desk.items(Tray.FAILED) == [third]


def test_a_dismissal_from_a_stale_page_does_not_lose_a_lesson(desk):
    desk = desk()
    desk.talk("money back")
    with desk.database.transaction() as connection:
        inbox.teach(connection, desk.agent.id, 1, inbox.Lesson("money back", "wants a refund", "money"))
        inbox.dismiss(connection, desk.agent.id, [1])
    assert desk.items(Tray.TAUGHT)


@pytest.mark.usefixtures("folder", "word_models")
def test_a_question_for_the_documents_is_unanswered_or_nothing_but_not_misunderstood(desk):
    flow = """
        | name  | action     | instruction | transitions  | conditions   |
        | start | chat_exact | Ask away.   | end<br>reply | says goodbye |
        | reply | answer     |             | start        |
    """
    desk = desk(flow, "local", settings={"documents": "docs"})
    desk.talk("do dogs need written permission", "who won the cup")
    assert desk.seen(Tray.UNANSWERED) == [("unanswered", "reply", "who won the cup", None)]
    assert desk.seen() == []


def test_a_timers_failure_is_kept_too(desk):
    desk = desk("| action | instruction |\n| wait | 2 days |\n| python | x = 1 / 0 |\n| end | $x |")
    conversation = desk.talk()
    with pytest.raises(RunError):
        asyncio.run(conversation.fire())
    assert [(item.session, item.incident.cell) for item in desk.items(Tray.FAILED)] == [
        (conversation.name, "Flow!B3")
    ]
