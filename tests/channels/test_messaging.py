"""From a phone to a turn and back, through the real adapters."""

import threading
import time
from dataclasses import asdict

import pytest

from autograms_sheet.channels import connection, delivery
from autograms_sheet.channels.protocol import Incoming
from autograms_sheet.store import schema, updates
from autograms_sheet.store.contacts import add_contact
from autograms_sheet.store.database import Database, Unavailable
from tests.channels.adapters.harness import PNG, STAND_INS
from tests.channels.serving import FORM, PARROT, Phone
from tests.channels.stand_ins.telegram import error
from tests.server.conftest import until

OPENING = "Welcome.\n\nHow many?"


def whatsapp_says(line, key, text, seconds):
    message = {"id": key, "timestamp": str(1_900_000_000 + seconds), "from": line.phone.address[1:]}
    return line.service.notifies(messages=[message | {"type": "text", "text": {"body": text}}])


@pytest.mark.parametrize("name", STAND_INS)
def test_a_whole_conversation_and_then_another(on, name):
    phone = on(name).phone
    assert phone.send("Hi!") == OPENING
    assert phone.send("4").startswith("Where?")
    if name == "sms":
        phone.says("2")
    else:
        phone.service.presses(phone.address, "Bar")
    assert phone.next().text == f"4 at the Bar for {phone.address}."
    assert phone.send("hello") == OPENING


def test_an_update_that_reaches_two_servers_at_once_takes_one_turn(on, place):
    line = on("whatsapp", PARROT, place)
    line.serve(line.served.source, place)
    line.phone.send("hi")
    for number in range(5):
        whatsapp_says(line, f"m{number}", f"word{number}", number)
        last = line.service.last
        repeats = [
            threading.Thread(
                target=each.visitor.post,
                args=["/channels/whatsapp"],
                kwargs={"headers": last.headers, "content": last.body},
            )
            for each in line.servers * 2
        ]
        [each.start() for each in repeats]
        [each.join() for each in repeats]
        line.call(line.servers[number % 2])
    line.settle(6)
    assert line.phone.unread == [f"You said word{number}" for number in range(5)]
    assert sum(len(each.parrot.heard) for each in line.servers) == 5


def test_what_waits_goes_in_order_and_what_comes_too_late_takes_no_turn(on):
    line = on("whatsapp", PARROT)
    line.phone.send("hi")
    whatsapp_says(line, "a", "slow", 1)
    until(lambda: line.served.parrot.heard)
    for key, seconds in (("d", 4), ("c", 3), ("early", 0)):
        whatsapp_says(line, key, key, seconds)
    assert Phone(line.service, "+447700900999").send("hi") == "Speak."
    line.served.parrot.is_stalling = False
    line.settle(6)
    late = 'Your message "early" arrived after a later one, so it was not used.\n\nYou said slow'
    assert line.phone.unread == ["You said slow", late, "You said c", "You said d"]
    assert "early" not in line.served.parrot.heard


def test_a_stored_update_is_taken_up_after_a_crash_but_not_for_ever(on, place):
    line = on("sms", store=place)
    database = Database(place)
    for address, tries in ((line.phone.address, 1), ("+14155550199", 5)):
        incoming = Incoming("sms", address, "SM1", None, "hi")
        with database.transaction() as left:
            contact = add_contact(database, left, line.served.agent.id, "sms", address)
            content = {"incoming": asdict(incoming), "resumes": False, "length": 2}
            updates.add_update(left, contact, "SM1", None, "message", content)
            for _ in range(tries):
                updates.begin_next(left, contact.id)
    database.close()
    assert line.phone.next().text == OPENING
    assert "did not count" in Phone(line.service, "+14155550199").next().text


def test_an_update_that_cannot_be_stored_is_not_acknowledged(on, monkeypatch):
    line = on("sms")

    def fail(*_):
        raise Unavailable("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(updates, "add_update", fail)
        assert line.phone.says("hi").status_code == 503
    assert line.service.repeats().status_code == 200
    assert line.phone.next().text == OPENING


def test_an_old_button_answers_nothing_not_even_in_the_next_conversation(on):
    line = on("whatsapp")
    phone, press = line.phone, line.service.presses
    phone.send("hi")
    phone.says("4")
    old = phone.next()
    press(phone.address, "Bar", old)
    phone.next()
    press(phone.address, "Garden", old)
    assert phone.next().text == "That button was for an earlier question."
    phone.send("hi")
    phone.send("6")
    press(phone.address, "Garden", old)
    again = phone.next()
    assert again.text == "That button was for an earlier question.\n\nWhere?"
    press(phone.address, "Window", again)
    assert phone.next().text.startswith("6 at the Window")


def test_a_number_among_numbers_is_itself(on):
    flow = "| action | instruction | save as | type |\n| ask | Size? | size | one of: 4, 2, 6 |\n| end | {{ size }}! |||"
    phone = on("sms", flow).phone
    phone.send("hi")
    assert phone.send("2") == "2!"


def test_a_first_message_that_answers_is_used_and_start_begins_again(on):
    phone = on("telegram").phone
    assert phone.send("4") == "Welcome.\n\nWhere?"
    assert phone.send("/start") == OPENING


def test_photos_answer_their_row_and_no_other(on):
    flow = """
        | action | instruction | save as | type    |
        | ask    | Flat?       | flat    | integer |
        | ask    | A photo?    | snap    | photo   |
        | end    | {{ snap }}  |         |         |
    """
    line = on("telegram", flow)
    phone = line.phone
    phone.send("/start")
    line.service.sends_photo(phone.address, PNG)
    assert phone.next().text == "A file was sent, but none has been asked for.\n\nFlat?"
    assert phone.send(None, sticker={}) == "Sorry, I cannot read that kind of message.\n\nFlat?"
    phone.send("3")
    line.service.sends_photo(phone.address, PNG)
    assert phone.next().text == "photo.png"
    assert line.served.operator.get(f"/api/sessions/{line.session()}/files/photo.png").content == PNG


def test_a_caption_is_kept_and_answers_nothing_else(on):
    flow = """
        | action | instruction            | save as | type  |
        | ask    | A photo?               | snap    | photo |
        | ask    | Where?                 | place   |       |
        | end    | {{ snap }} {{ place }} |         |       |
    """
    line = on("telegram", flow)
    line.service.sends_photo(line.phone.address, PNG, caption="It drips at night")
    assert line.phone.next().text == "Where?"
    assert line.phone.send("Kitchen") == "photo.png Kitchen"
    assert line.served.texts(line.session())[1:3] == ["It drips at night", "photo.png"]


def test_a_person_gets_files_captions_and_late_messages(on):
    line = on("telegram", "| action | instruction |\n| handoff | Wait. |\n| end | Bye. |")
    phone, sends = line.phone, line.service.sends_photo
    sends(phone.address, PNG, caption="My tap")
    assert phone.next().text == "Wait."
    phone.says("held up", date=int(time.time()) - 60)
    sends(phone.address, b"MZ" + bytes(100), caption="And this")
    assert phone.next().text.startswith("Sorry, I cannot pass on that file.")
    assert line.served.texts(line.session())[1:5] == ["My tap", "photo.png", "held up", "And this"]
    assert line.served.operator.get(f"/api/sessions/{line.session()}/files/photo.png").content == PNG
    assert line.count(schema.uploads) == 1


def test_a_question_that_was_refused_is_asked_again_until_it_arrives(on):
    line = on("telegram")
    line.phone.send("/start")
    line.service.failures += [error(400, "Bad Request: no")] * 2
    for number, text in enumerate(("4", "Bar"), start=2):
        line.phone.says(text)
        line.settle(number)
    assert line.phone.send("Bar").endswith("so I have not taken yours as an answer.\n\nWhere?")
    assert line.phone.send("Garden").startswith("4 at the Garden")


def test_a_reply_does_not_wait_for_the_next_look_at_the_outbox(on, monkeypatch):
    monkeypatch.setattr(delivery, "SECONDS_BETWEEN_LOOKS", 3600)
    phone = on("telegram").phone
    assert (phone.send("/start"), phone.send("4")) == (OPENING, "Where?")


def test_the_language_comes_from_the_channel(on):
    flow = "| action | instruction | instruction (es) | save as |\n| ask | Name? | ¿Nombre? | name |"
    phone = on("telegram", flow).phone
    assert phone.send("/start", language="es-MX") == "¿Nombre?"
    assert phone.send("stop").startswith("No recibirá más")


def test_a_failed_turn_says_so_and_changes_nothing(on, caplog):
    phone = on("telegram", PARROT).phone
    phone.send("hi")
    assert phone.send("break") == "Sorry, that did not go through. Please try again in a moment.\n\nSpeak."
    assert "/private/path" in caplog.text
    assert phone.send("again") == "You said again"


def test_a_flood_and_a_huge_message_are_refused_but_stop_is_not(on):
    line = on("whatsapp", PARROT, rate=3)
    line.phone.send("hi")
    assert line.phone.send("x" * 40_000).startswith("That message has 40,000 characters")
    line.phone.send("one")
    for text in ("two", "three", "four"):
        line.phone.says(text)
    line.settle(6)
    assert [text[:25] for text in line.phone.unread] == ["That is too many messages"]
    line.phone.says("STOP")
    assert (line.count(schema.opt_outs), line.served.parrot.heard) == (1, ["one"])


def test_a_person_answers_from_the_studio_and_visitors_cannot_look(on):
    line = on("telegram", "| action | instruction |\n| handoff | Wait. |\n| end | Bye. |")
    assert line.phone.send("my tap leaks") == "Wait."
    path, served = f"/api/sessions/{line.session()}", line.served
    assert "my tap leaks" in served.texts(line.session())
    served.operator.post(f"{path}/replies", json={"message": "On my way."})
    assert line.phone.next().text == "On my way."
    refused = (served.visitor.get(path), served.visitor.post(f"{path}/messages", json={"message": "x"}))
    assert [each.status_code for each in refused] == [404, 404]
    served.operator.post(f"{path}/give-back")
    assert line.phone.next().text == "Bye."


def test_stop_silences_a_turn_under_way_and_all_else_until_start(on, place):
    line = on("whatsapp", PARROT, place)
    phone = line.phone
    phone.send("hi")
    phone.says("slow")
    until(lambda: line.served.parrot.heard)
    assert phone.send(" Stop! ").startswith("You will get no more")
    line.served.parrot.is_stalling = False
    phone.says("are you there")
    phone.says("stop")
    whatsapp_says(line, "sent before the stop", "START", -(10**9))
    line.settle(6)
    assert (phone.unread, line.served.parrot.heard) == ([], ["slow"])
    assert phone.send("start").startswith("You will get my messages again.")
    assert phone.send("cancel") == "You said cancel"


def test_a_carriers_words_stop_texts_and_no_timer_speaks(on):
    flow = """
        | name | action     | instruction | transitions | conditions          | timeout  |
        | ask  | chat_exact | There?      | ask, bye    | no reply<br>otherwise | 1 second |
        | bye  | end        | Bye.        |             |                     |          |
    """
    line = on("sms", flow)
    stopped, other = line.phone, Phone(line.service, "+14155550199")
    stopped.send("hi")
    stopped.says("Cancel")
    line.service.blocked.clear()
    heard = len(line.service.sent_to(stopped.address))
    other.send("hi")
    assert other.next().text == "There?"
    assert len(line.service.sent_to(stopped.address)) == heard


def test_what_is_remembered_passes_its_row_until_the_person_is_forgotten(on, place, command):
    line = on("sms", store=place, tabs={"Settings": "| setting | value |\n| remember | guests |"})
    phone, other = line.phone, Phone(line.service, "+14155550199")
    for text in ("hi", "4", "Bar"):
        phone.send(text)
    assert phone.send("hi").startswith("Welcome.\n\nWhere?")
    assert other.send("hi") == OPENING
    phone.says("STOP")
    ran = command("forget", "--store", place, "--contact", "+1 (415) 555-0123")
    assert "2 conversations" in ran.out and "STOP" in ran.out
    with line.served.store.database.reading() as left:
        everything = str([left.execute(table.select()).all() for table in schema.metadata.sorted_tables])
    assert "4155550123" not in everything and "4155550199" in everything
    phone.says("hi")
    line.settle(2)
    assert phone.unread == []
    assert phone.send("START") == OPENING
    assert command("forget", "--store", place, "--older-than", "0").status == 0
    assert line.count(schema.contacts) == line.count(schema.updates) == 0
    assert "no contact" in command("forget", "--store", place, "--contact", "+14155550123").err


@pytest.mark.parametrize("name", ["whatsapp", "sms"])
def test_a_webhook_comes_through_a_tunnel_but_only_with_its_signature(on, name, caplog):
    line = on(name)
    visitor, tunnel = line.served.visitor, {"Host": "abc.tunnel.example", "X-Forwarded-For": "203.0.113.9"}

    def forward(method, url, headers, content):
        return visitor.request(method, f"/channels/{name}", headers=headers | tunnel, content=content)

    line.service.connect("https://abc.tunnel.example", forward)
    assert line.phone.send("hi") == OPENING
    last = line.service.last
    altered = last.body.replace(b"hi", b"44")
    assert [forward("POST", "", last.headers, altered).status_code for _ in range(2)] == [403, 403]
    assert (line.count(schema.updates), caplog.text.count("was refused")) == (1, 1)
    assert visitor.get("/", headers=tunnel).status_code == 400
    off = "sms" if name == "whatsapp" else "whatsapp"
    assert visitor.post(f"/channels/{off}").status_code == 404


def test_a_wrong_token_is_named_never_shown_and_stops_no_other_channel(
    channel, sheet_file, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.01)
    channel("telegram")
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "99:wrong-secret")
    line = channel("whatsapp")
    line.service.is_down = True
    line.serve(sheet_file(FORM), tmp_path / "store.db", also=["telegram"])
    until(lambda: "TELEGRAM_BOT_TOKEN" in caplog.text and "whatsapp is not working" in caplog.text)
    line.service.is_down = False
    assert line.service.verifies().text == "1158201444"
    assert line.phone.send("hi") == OPENING
    assert "wrong-secret" not in caplog.text


@pytest.mark.parametrize(
    ("name", "words"), [("telegram", "TELEGRAM_BOT_TOKEN"), ("telegramm", "Did you mean")]
)
def test_serve_says_what_a_channel_lacks(command, sheet_file, monkeypatch, name, words):
    monkeypatch.delenv("TELEGRAM_BOT_TOKEN", raising=False)
    ran = command("serve", sheet_file(FORM), "--channel", name)
    assert ran.status == 1 and words in ran.err
