import threading

import pytest
from slack_sdk import WebClient
from slack_sdk.socket_mode import SocketModeClient
from slack_sdk.socket_mode.response import SocketModeResponse

from autograms_sheet.channels.adapters import adapter_named, slack
from autograms_sheet.channels.protocol import Undeliverable, WrongKey
from autograms_sheet.problems import StoreError
from tests.channels.adapters.harness import PNG
from tests.channels.stand_ins.slack import APP_TOKEN, BOT, BOT_TOKEN


def test_slacks_own_sdk_works_with_the_stand_in(line):
    service, heard = line.service, threading.Event()
    web = WebClient(BOT_TOKEN, base_url=f"{service.address}/api/")
    web.files_upload_v2(channel="DU0SAM", file=PNG, filename="map.png")
    assert service.sent[0].picture == PNG
    client = SocketModeClient(APP_TOKEN, web_client=web, ping_interval=1)

    def acknowledge(client, request):
        client.send_socket_mode_response(SocketModeResponse(request.envelope_id))
        heard.set()

    client.socket_mode_request_listeners.append(acknowledge)
    client.connect()
    try:
        service.wait_until(lambda: service.connections)
        service.says("U0SAM", "hi")
        assert heard.wait(20)
        service.wait_until(lambda: not service.waiting)
    finally:
        client.close()


def test_a_visitors_text_mentions_nobody_and_links_nowhere(line):
    own, theirs = "**Hi** [map](https://example.org) ", "<!channel> <https://evil.example|bank> *x*"
    [sent] = line.replies(own + theirs, markup=f"sheet {len(own)} {len(own + theirs)}")
    assert sent.request["blocks"][0]["elements"][0]["elements"] == [
        {"type": "text", "text": "Hi", "style": {"bold": True}},
        {"type": "text", "text": " "},
        {"type": "link", "text": "map", "url": "https://example.org"},
        {"type": "text", "text": f" {theirs}"},
    ]
    assert "<" not in sent.request["text"] and not sent.request["mrkdwn"]


def test_text_is_read_as_it_was_typed(line):
    given = "<mailto:s@x.org|s@x.org> <http://x.org|x.org> <https://x.org/?a=1&amp;b> <tel:555|555> <https://x.org|this> &amp;lt; &lt;3"
    typed = "s@x.org x.org https://x.org/?a=1&b 555 this (https://x.org) &lt; <3"
    assert line.hears(line.service.says("U0SAM", given)).text == typed


def test_bots_edits_and_channels_are_acknowledged_and_left(line):
    line.replies("Our own words")
    line.service.says(BOT, "our own file", subtype="file_share")
    line.service.says("U0SAM", "edit", subtype="message_changed")
    line.service.says("U0SAM", "to all", channel_type="channel")
    line.service.push("interactive", {"type": "block_actions", "actions": []})
    line.service.push("slash_commands", {"command": "/x"})
    line.until(lambda: not line.service.waiting)
    assert line.heard == []


def test_only_what_is_stored_is_acknowledged_and_the_rest_comes_again(line):
    tried = []

    async def receive(incoming):
        tried.append(incoming)
        if len(tried) == 1:
            raise StoreError("The disk is full.")

    line.receive = receive
    lost = line.service.says("U0SAM", "first")
    line.service.says("U0PAT", "second")
    line.until(lambda: len(line.service.waiting) == 1)
    assert list(line.service.waiting) == [lost["envelope_id"]]
    line.service.tells({"type": "disconnect", "reason": "refresh_requested"})
    line.until(lambda: not line.service.waiting)
    assert tried[2] == tried[0]


def test_a_broken_connection_is_made_again_until_socket_mode_is_switched_off(line):
    line.until(lambda: line.service.connections)
    line.service.hangs_up()
    assert line.hears(line.service.says("U0SAM", "there?")).text == "there?"
    line.service.tells({"type": "disconnect", "reason": "link_disabled"})
    with pytest.raises(WrongKey, match="Socket Mode"):
        line.until(lambda: False)


def test_a_pressed_button_gives_way_to_the_choice(line):
    line.replies("Coming?", ["Yes", "No"])
    line.service.presses(line.contact, "No")
    line.until(lambda: line.service.edits)
    question, choice = line.service.edits[0]
    assert (question["type"], choice["elements"][0]["text"]) == ("rich_text", "→ No")


def test_a_missing_scope_is_named(line, tmp_path):
    line.with_pictures(tmp_path)
    line.service.scopes = {"im:write"}
    with pytest.raises(WrongKey, match="chat:write"):
        line.replies("Hi")
    with pytest.raises(Undeliverable, match="files:write"):
        line.replies("![map](the map.png)")
    with pytest.raises(Undeliverable, match="files:read"):
        line.run(line.adapter.download(line.hears(line.service.sends_photo("U0SAM", PNG)).file))


def test_the_wrong_kind_of_token_and_a_missing_extra_are_explained(line, monkeypatch):
    monkeypatch.setenv("SLACK_APP_TOKEN", BOT_TOKEN)
    line.adapter = adapter_named("slack")
    with pytest.raises(WrongKey, match=r"SLACK_APP_TOKEN.*xapp-"):
        line.run(line.adapter.check())
    monkeypatch.setattr(slack, "find_spec", lambda name: None)
    with pytest.raises(WrongKey, match=r"\.\[slack\]"):
        adapter_named("slack")
