import logging

import pytest
from sqlalchemy import select

from autograms_sheet.server import notifying
from autograms_sheet.server.notifying import Notifier, Recipient
from autograms_sheet.store import schema, unanswered
from tests.llm.stand_in import Answer
from tests.server.conftest import until
from tests.server.sheets import SHOP
from tests.tools.conftest import free_port, inbox, place, shop  # noqa: F401

LINK = "https://chat.example/studio?screen=waiting"


@pytest.fixture(autouse=True)
def _hurried(monkeypatch):
    for name in ("SECONDS_BETWEEN_LOOKS", "SECONDS_BETWEEN_MESSAGES"):
        monkeypatch.setattr(notifying, name, 0.02)


def telling(address):
    return Notifier("https://chat.example", Recipient(address))


def hand_over(served):
    session = served.start()
    assert served.send(session, "A question").json()["with_person"]
    return session


def due(served):
    with served.store.database.reading() as connection:
        return connection.execute(select(schema.unanswered.c.tell_at)).scalars().all()


def test_the_terminal_says_so_with_no_options(serve, caplog):
    served = serve(SHOP)
    with caplog.at_level(logging.WARNING):
        served.send(hand_over(served), "Hello?")
        until(lambda: "A visitor is waiting for a person" in caplog.text)


def test_of_two_servers_one_sends_the_email(serve, place, inbox):  # noqa: F811
    one = serve(SHOP, store=place, notifier=telling("desk@example.org"))
    other = serve(one.source, store=place, notifier=telling("desk@example.org"))
    for number, served in enumerate((one, other, one), start=1):
        session = hand_over(served)
        served.send(session, "My secret")
        until(lambda: due(served) == [None] * number)  # noqa: B023
        assert len(inbox) == number
    to, email = inbox[-1]
    assert (to, email["Subject"]) == (["desk@example.org"], "A visitor is waiting for a person at agent")
    assert LINK in email.get_content() and not any(
        each in email.get_content() for each in ("secret", session)
    )


def test_a_chat_under_way_is_told_of_only_if_the_visitor_is_kept_waiting(serve, shop, monkeypatch):  # noqa: F811
    served = serve(SHOP, notifier=telling(shop.address), tabs={"settings": {"title": "<!channel>"}})
    session = hand_over(served)
    until(lambda: due(served) == [None])
    assert shop.requests[0].body["text"] == f"A visitor is waiting for a person at &lt;!channel&gt;. {LINK}"
    for patience, told in ((300, 1), (0, 2)):
        monkeypatch.setattr(unanswered, "PATIENCE_SECONDS", patience)
        served.operator.post(f"/api/sessions/{session}/replies", json={"message": "Yes?"})
        assert due(served) == []
        served.send(session, "One more thing")
        until(lambda: patience or due(served) == [None])  # noqa: B023
        assert len(shop.requests) == told
    served.operator.post(f"/api/sessions/{session}/give-back")
    assert due(served) == []


def test_a_failure_is_said_once_without_the_address_and_tried_again(serve, shop, caplog, monkeypatch):  # noqa: F811
    monkeypatch.setattr(notifying, "SECONDS_BEFORE_RETRY", 0)
    shop.reply = lambda request: Answer(b"", 500) if len(shop.requests) < 3 else "ok"
    served = serve(SHOP, notifier=telling(f"{shop.address}/hook-key"))
    hand_over(served)
    until(lambda: due(served) == [None])
    assert (len(shop.requests), caplog.text.count("It answered 500")) == (3, 1)
    assert "hook-key" not in caplog.text


@pytest.mark.parametrize(
    ("address", "complaint"),
    [("desk", "one email address"), ("a@b.org\nBcc: c@d.org", "one email"), ("a@example.org", "SMTP_HOST")],
)
def test_an_address_that_cannot_work_stops_the_start(command, sheet_file, monkeypatch, address, complaint):
    monkeypatch.delenv("SMTP_HOST", raising=False)
    ran = command("serve", sheet_file(SHOP), "--notify", address)
    assert ran.status and complaint in ran.err
