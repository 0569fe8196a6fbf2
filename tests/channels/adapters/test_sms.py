from dataclasses import replace

import pytest
from twilio.rest import Client

from autograms_sheet.channels.adapters import adapter_named
from autograms_sheet.channels.adapters.sms import signature
from autograms_sheet.channels.protocol import BadRequest, OptedOut, Undeliverable
from tests.channels.stand_ins.twilio import ACCOUNT, NUMBER, TOKEN, error

LOCAL = "http://127.0.0.1:8000/channels/sms"


def test_twilios_published_signatures():
    url = "https://mycompany.com/myapp.php?foo=1&bar=2"
    form = {"CallSid": "CA1234567890ABCDE", "Digits": "1234", "From": "+14158675309", "To": "+18005551212"}
    assert (
        signature("12345", url, [*form.items(), ("Caller", "+14158675309")]) == "RSOYDt4T1cUTdK1PDd93/VVr8B8="
    )
    repeated = [("Sid", "CA123"), ("SidAccount", "AC123"), ("Digits", "5678"), *[("Digits", "1234")] * 2]
    assert signature("12345", url, repeated) == "IK+Dwps556ElfBT0I3Rgjkr1wJU="


def test_we_send_what_twilios_own_sdk_sends(line):
    client = Client(ACCOUNT, TOKEN)
    client.api.base_url = line.service.address
    client.messages.create(to=line.contact, from_=NUMBER, body="Ça va? 1+1")
    assert line.replies("Ça va? 1+1")[0].request == line.service.sent[0].request


@pytest.mark.parametrize(
    ("public", "arrives", "headers"),
    [
        (LOCAL, LOCAL, {}),
        ("https://a.example/channels/sms?x=1", "http://a.example/channels/sms?x=1", {}),
        ("https://a.example:443/channels/sms", "http://a.example/channels/sms", {}),
        ("https://a.example/channels/sms", "https://a.example:8443/channels/sms", {}),
        ("https://a.example/channels/sms", LOCAL, {"x-forwarded-host": "a.example, inner"}),
    ],
)
def test_the_signature_is_of_the_public_address(line, public, arrives, headers):
    line.service.webhook = public
    request = line.service.says(line.contact, "a+b & ü=", FromCity="")
    assert line.hears(replace(request, url=arrives, headers=request.headers | headers)).text == "a+b & ü="


def test_behind_a_proxy_that_hides_it_the_public_address_is_given(line, monkeypatch):
    line.service.webhook = "https://a.example/bot/channels/sms"
    request = replace(line.service.says(line.contact, "hi"), url=LOCAL)
    with pytest.raises(BadRequest, match="TWILIO_WEBHOOK_URL"):
        line.adapter.read(request)
    monkeypatch.setenv("TWILIO_WEBHOOK_URL", line.service.webhook)
    line.adapter = adapter_named("sms")
    assert line.replies("Hello")[0].request["StatusCallback"] == line.service.webhook
    assert line.hears(request).text == "hi"


def test_a_changed_or_unsigned_request_is_refused_and_teaches_nothing(line):
    request = line.service.says(line.contact, "yes")
    for changed in (
        replace(request, body=request.body.replace(b"yes", b"no")),
        replace(request, body=b"\xff\x00"),
        replace(request, headers={}),
        replace(request, url="http://[b/channels/sms"),
        replace(request, headers={"x-twilio-signature": "é", "x-forwarded-host": "[b:/\n"}),
    ):
        with pytest.raises(BadRequest, match="not signed"):
            line.adapter.read(changed)
    assert "StatusCallback" not in line.replies("Hello")[0].request


def test_a_later_failure_names_its_message(line):
    [sent] = line.replies("Hi")
    assert not line.adapter.read(line.service.reports(sent, "delivered")).updates
    bounce = line.hears(line.service.reports(sent, "undelivered", 30006))
    assert (bounce.contact, bounce.message_id) == (
        line.contact,
        sent.id,
    ) and "landline" in bounce.error.message


def test_an_opt_out_is_told_from_other_refusals(line):
    line.service.failures.append(error(400, 21608, "The number is unverified."))
    with pytest.raises(Undeliverable, match="trial") as raised:
        line.replies("Hi")
    assert not isinstance(raised.value, OptedOut)
    assert line.hears(line.service.says(line.contact, "STOP", OptOutType="STOP")).kind == "stop"
    with pytest.raises(OptedOut):
        line.replies("Hi")


def test_a_picture_is_a_link_abroad_and_words_with_no_public_address(line, tmp_path):
    line.with_pictures(tmp_path)
    assert line.replies("**See** ![the map](the map.png)")[0].text == "See the map"
    line.contact = line.hears(line.service.says("+447700900123", "hi")).contact
    [sent] = line.replies("![Map](the map.png)")
    assert (sent.text, sent.picture) == ("Map https://agent.example.org/pictures/the%20map.png", None)
