"""What holds on all four channels, each against its stand-in."""

import asyncio
import json
import logging
import random
import traceback
from dataclasses import asdict

import pytest

from autograms_sheet.channels.adapters import adapter_named, calls
from autograms_sheet.channels.adapters.calls import Api
from autograms_sheet.channels.protocol import TryLater, Undeliverable, WrongKey
from autograms_sheet.problems import AutogramsError
from autograms_sheet.tools.secrets import Secrets
from tests.channels.adapters.harness import PNG
from tests.llm.stand_in import Answer, Loopback

KEYS = {"telegram": "TELEGRAM_BOT_TOKEN", "slack": "SLACK_BOT_TOKEN", "whatsapp": "WHATSAPP_TOKEN"}
KEYS |= {"sms": "TWILIO_AUTH_TOKEN"}


def test_a_message_comes_in_and_a_reply_goes_out(each, caplog):
    caplog.set_level(logging.DEBUG)
    assert each.run(each.adapter.check())
    first = each.hears(each.service.says(each.contact, "héllo 👋"))
    second = each.hears(each.service.says(each.contact, "héllo 👋"))
    assert (first.channel, first.contact, first.text) == (each.adapter.name, each.contact, "héllo 👋")
    assert first.update_id != second.update_id and (first.order or 0) <= (second.order or 0)
    assert each.adapter.address(f" {each.contact}") == first.contact
    assert [sent.text for sent in each.replies("Tom & Jerry <3", markup="")] == ["Tom & Jerry <3"]
    ours = "\n".join(record.getMessage() for record in caplog.records if "server" not in record.name)
    assert "HTTP Request" in ours and "ticket=" not in ours
    for name, value in each.service.environment.items():
        assert "TOKEN" not in name or value.rpartition(":")[2] not in ours


def test_an_option_can_be_chosen_however_many_and_long_they_are(each):
    words = [a + b for a in ("red", "blue", "green") for b in ("", *"abcdefghijk")]
    for labels in (words[:3], words[:4], words[:11], words[:26], ["😀" * 11, "b", "c"], ["x" * 80, "y", "z"]):
        [sent] = each.replies("Which?", labels)
        if sent.buttons:
            assert sent.buttons == labels
            heard = each.hears(each.service.presses(each.contact, labels[1]))
            assert heard.answers == (None if each.adapter.name == "telegram" else 7)
            assert each.adapter.meant("2", labels) == "2"
        else:
            assert f"\n2. {labels[1]}\n" in sent.text
            heard = each.hears(each.service.says(each.contact, "2"))
        assert each.adapter.meant(heard.text, labels) == labels[1]


def test_options_that_the_reply_has_numbered_are_not_listed_again(each):
    labels = ["I want to book " * 6 + "2 rooms", "Something else"]
    asked = f"Which do you mean?\n1. {labels[0]}\n2. {labels[1]}"
    assert [sent.text for sent in each.replies(asked, labels, markup="")] == [asked]


@pytest.mark.parametrize("seed", range(2))
def test_a_long_reply_arrives_whole_with_its_buttons_last(each, seed):
    draw = random.Random(seed)
    words = ["clinic", "**bold words**", "👩‍👩‍👧", "漢字", "a&b", "end.", "end.\n\n", "*it*", "𝒳" * 40]
    text = " ".join(draw.choices(words, k=1500))
    sent = each.replies(text, ["Yes", "No"])
    arrived = " ".join(one.text for one in sent).removesuffix("(Yes / No)")
    assert arrived.replace("*", "").replace("_", "").split() == text.replace("*", "").split()
    assert len(sent) > 3 and not any(one.buttons for one in sent[:-1])
    assert sent[-1].buttons == ["Yes", "No"] or sent[-1].text.endswith("(Yes / No)")


def test_a_turn_that_says_nothing_sends_nothing(each):
    assert each.replies(" \n", ["Yes", "No"], markup="") == []


def test_a_photo_comes_in_and_one_past_the_limit_is_cut(each, monkeypatch):
    heard = each.hears(each.service.sends_photo(each.contact, PNG))
    file = json.loads(json.dumps(asdict(heard)))["file"]
    upload = each.run(each.adapter.download(file))
    assert (upload, upload.data) == ("photo.png", PNG)
    monkeypatch.setattr(calls, "MAX_UPLOAD_BYTES", 30)
    assert len(each.run(each.adapter.download(file)).data) == 31


def test_pictures_go_out_in_their_place_or_as_their_description(each, tmp_path):
    each.with_pictures(tmp_path)
    each.hears(each.service.says(each.contact, "hi"))
    sent = each.replies("Here ![our logo](logo.svg):\n\n![The map](the map.png)", ["Yes", "No"])
    picture = "https://agent.example.org/pictures/the%20map.png" if each.adapter.name == "sms" else PNG
    assert [one.picture for one in sent] == [None, picture, None]
    assert sent[0].text == "Here our logo:" and "Yes / No" in sent[2].text
    (tmp_path / "the map.png").unlink()
    assert [one.text for one in each.replies("![The map](the map.png)")] == ["The map"]


def test_a_wrong_key_is_named_and_never_shown(each, monkeypatch):
    name = KEYS[each.adapter.name]
    monkeypatch.setenv(name, "99:mistyped")
    each.adapter = adapter_named(each.adapter.name)
    for attempt in (lambda: each.run(each.adapter.check()), lambda: each.replies("Hello")):
        with pytest.raises(WrongKey, match=name) as raised:
            attempt()
        assert "mistyped" not in "".join(traceback.format_exception(raised.value))


def test_a_sheets_tools_are_kept_from_the_keys(each):
    secrets = Secrets({})
    keys = {
        name: value for name, value in each.service.environment.items() if name.endswith(("TOKEN", "SECRET"))
    }
    assert keys.keys().isdisjoint(secrets.environment_without_secrets())
    assert set(secrets.scrubbed(keys).values()) == {"[secret]"}


def test_each_missing_variable_is_named(each, monkeypatch):
    for name, value in each.service.environment.items():
        monkeypatch.setenv(name, "ftp://x" if name.endswith("_URL") else " ")
        with pytest.raises(WrongKey, match=name):
            adapter_named(each.adapter.name)
        # As Windows keeps it after: set NAME="value"
        monkeypatch.setenv(name, f'"{value}" ')
    each.adapter = adapter_named(each.adapter.name.upper())
    assert each.run(each.adapter.check())


def test_a_service_that_is_down_is_tried_later(each):
    each.service.is_down = True
    with pytest.raises(TryLater, match="down just now"):
        each.replies("Hello")
    each.service.is_down = False
    each.service.failures.append(Answer(b"slow down", 429, {"Retry-After": "17"}))
    with pytest.raises(TryLater) as raised:
        each.replies("Hello")
    assert raised.value.seconds == 17
    each.service.failures.append(Answer(b"{", 200, {"Content-Length": "99"}))
    with pytest.raises(TryLater, match="cannot be reached"):
        each.replies("Hello")


@pytest.mark.parametrize("written", ["", "sam@example.org", "07700 900123"])
def test_what_is_no_address_is_refused(each, written):
    with pytest.raises(Undeliverable, match="is not a"):
        each.adapter.address(written)


def test_a_misspelt_channel_gets_a_suggestion():
    with pytest.raises(AutogramsError, match='Did you mean "telegram"'):
        adapter_named("telgram")


class Elsewhere(Loopback):
    def __init__(self, answer):
        self.asked, self._answer = [], answer

    def answer(self, method, path, headers, body):
        self.asked.append(headers.get("Authorization"))
        return self._answer


def test_a_key_goes_to_no_other_server():
    with (
        asyncio.Runner() as runner,
        Elsewhere(Answer(PNG)) as other,
        Elsewhere(Answer(b"", 302, {"Location": other.address})) as own,
    ):
        api = Api("It", own.address, ["key"], {"Authorization": "key"})
        for address in (other.address, own.address):
            with pytest.raises(Undeliverable):
                runner.run(api.download(address, "photo"))
        runner.run(api.close())
    assert (own.asked, other.asked) == (["key"], [])


def test_only_the_makers_hosts_over_https_count_as_its_own():
    api = Api("It", "https://api.maker.example", ["key"], media_hosts=["maker.example"])
    assert api.own_address("https://files.maker.example/a").host == "files.maker.example"
    for address in (
        "http://files.maker.example/",
        "https://notmaker.example/",
        "https://maker.example@b.example/",
    ):
        with pytest.raises(Undeliverable):
            api.own_address(address)
