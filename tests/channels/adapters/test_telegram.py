from types import SimpleNamespace

import pytest

from autograms_sheet.channels.adapters import telegram
from autograms_sheet.channels.protocol import OptedOut, TryLater, Undeliverable, WrongKey
from autograms_sheet.problems import StoreError
from tests.channels.adapters.harness import PNG
from tests.channels.stand_ins.telegram import error, too_many


def test_styles_are_placed_in_utf16_and_a_visitors_text_has_none(line):
    theirs = "**x** [a](https://evil.example)"
    own = "😀 **Hi**, see [the map](https://example.org/m) or [write](mailto:a@example.org): "
    [sent] = line.replies(own + theirs, markup=f"sheet {len(own)} {len(own + theirs)}")
    assert sent.text == f"😀 Hi, see the map or write (a@example.org): {theirs}"
    assert sent.request["entities"] == [
        {"type": "bold", "offset": 3, "length": 2},
        {"type": "text_link", "offset": 11, "length": 7, "url": "https://example.org/m"},
    ]
    assert "parse_mode" not in sent.request and sent.request["reply_markup"] == {"remove_keyboard": True}


def test_a_link_that_telegram_would_refuse_is_written_out(line):
    assert line.replies("[Book](http://intranet/book)")[0].text == "Book (http://intranet/book)"


def test_an_update_is_confirmed_only_once_it_is_stored(line, caplog):
    is_full = True

    async def receive(incoming):
        if is_full and incoming.text == "second":
            raise StoreError("The disk is full.")
        line.heard.append(incoming)

    line.receive = receive
    for contact, text in ((1, "first"), (1, "second"), (1, "third"), (2, "another's")):
        line.service.says(contact, text)
    line.until(lambda: line.service.polls >= 3)
    assert {each.text for each in line.heard} == {"first", "another's"}
    assert line.service.updates[0]["message"]["text"] == "second" and "The disk is full." in caplog.text
    is_full = False
    line.until(lambda: not line.service.updates)
    assert [each.text for each in line.heard if each.contact == "1"] == ["first", "second", "third"]


def test_a_lower_update_id_after_a_quiet_week_is_heard(line, monkeypatch):
    line.service.last_id = 5000
    first = line.hears(line.service.says(1, "hello"))
    line.until(lambda: not line.service.updates)
    monkeypatch.setattr(telegram, "time", SimpleNamespace(time=lambda: first.sent_at + 8 * 86400))
    line.service.last_id = 10
    later = line.hears(line.service.says(1, "again", date=first.sent_at + 8 * 86400))
    assert later.order > first.order


def test_an_update_and_an_answer_need_only_their_main_fields(line, monkeypatch):
    line.service.push(message={"chat": {"id": -5}, "text": "a group's"})
    heard = line.hears(line.service.push(message={"chat": {"id": 7}, "text": "hi"}))
    assert (heard.contact, heard.text) == ("7", "hi")
    monkeypatch.setattr(line.service, "_sendMessage", lambda fields: True)
    assert line.run(line.adapter.send("7", {"text": "Hello"})) == ""


def test_a_server_that_keeps_confirmed_updates_does_not_repeat_them(line, monkeypatch):
    kept, offsets = line.service.says(1, "once"), []

    def give(fields):
        offsets.append(fields.get("offset", 0))
        return [kept] if kept["update_id"] >= offsets[-1] else []

    monkeypatch.setattr(line.service, "_getUpdates", give)
    line.until(lambda: len(offsets) > 3)
    assert [each.text for each in line.heard] == ["once"]


def test_groups_edits_and_notices_are_passed_over(line):
    line.service.says(1, "all of you", chat={"id": -5, "type": "group"})
    line.service.push(edited_message={"chat": {"id": 1, "type": "private"}, "text": "edit"})
    line.service.says(1, location="a shape of next year's")
    line.service.says(1, pinned_message={})
    line.service.says(1, "/start", language="es")
    line.service.says(1, sticker={})
    line.service.says(1, location={"latitude": 51.5, "longitude": -0.1})
    line.service.says(1, "/stop")
    line.service.blocks(1)
    line.until(lambda: not line.service.updates)
    assert [(each.kind, each.text) for each in line.heard] == [
        ("start", "/start"),
        ("unreadable", ""),
        ("message", "51.5, -0.1"),
        ("message", "STOP"),
        ("stop", ""),
    ]
    assert line.heard[0].language == "es"


def test_a_second_poller_and_an_outage_are_outlasted(line, caplog):
    # The first poll is not held open.
    line.until(lambda: line.service.polls >= 2)
    line.service._getUpdates({})
    line.until(lambda: line.service.polls >= 5)
    assert "Another program is reading" in caplog.text
    line.service.is_down = True
    line.hears(line.service.says(1, "before"))
    line.until(lambda: "is down" in caplog.text)
    line.service.is_down = False
    assert line.hears(line.service.says(1, "after")).text == "after"


def test_a_bot_with_a_webhook_is_not_taken_over(line):
    line.service.has_webhook = True
    with pytest.raises(WrongKey, match="another service"):
        line.until(lambda: False)


def test_why_a_message_was_refused(line):
    line.service.failures.append(too_many(35))
    with pytest.raises(TryLater) as raised:
        line.replies("Hi")
    assert raised.value.seconds == 35
    line.service.blocked.add(line.contact)
    with pytest.raises(OptedOut):
        line.replies("Hi")
    line.contact = "77"
    with pytest.raises(Undeliverable, match="press Start"):
        line.replies("Hi")


def test_a_picture_that_cannot_be_a_photo_goes_as_a_file(line, tmp_path):
    line.with_pictures(tmp_path)
    line.service.failures.append(error(400, "Bad Request: PHOTO_INVALID_DIMENSIONS"))
    [sent] = line.replies("![map](the map.png)")
    assert sent.request["document"] == PNG and "photo" not in sent.request
