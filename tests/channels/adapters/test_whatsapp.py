import time
from dataclasses import replace

import pytest

from autograms_sheet.channels.adapters import adapter_named
from autograms_sheet.channels.protocol import BadRequest, OptedOut, TryLater, Undeliverable, WrongKey
from tests.channels.stand_ins.whatsapp import error


def test_the_handshake_needs_the_verify_token(line):
    assert line.adapter.read(line.service.verifies()).body == "1158201444"
    with pytest.raises(BadRequest, match="WHATSAPP_VERIFY_TOKEN"):
        line.adapter.read(line.service.verifies("anöther"))


def test_only_the_very_bytes_that_were_signed_are_read(line):
    request = line.service.says(line.contact, "yes")
    for changed in (
        replace(request, body=request.body + b" "),
        replace(request, body=b"not JSON"),
        replace(request, headers={}),
        replace(request, headers={"x-hub-signature-256": "sha256=é"}),
    ):
        with pytest.raises(BadRequest, match="WHATSAPP_APP_SECRET") as raised:
            line.adapter.read(changed)
        assert raised.value.status == 403


def test_what_is_no_message_to_this_number_is_passed_over(line):
    [sent] = line.replies("Hi")
    for request in (
        line.service.says(line.contact, "hi", phone_id="999"),
        line.service.says(line.contact, reaction={"emoji": "👍"}),
        line.service.reports(sent, "delivered"),
    ):
        assert not line.adapter.read(request).updates
    assert line.hears(line.service.says(line.contact, sticker={"id": "1"})).kind == "unreadable"


def test_a_later_failure_names_its_message(line):
    [sent] = line.replies("Hi")
    bounce = line.hears(line.service.reports(sent, "failed", 131047))
    assert (bounce.contact, bounce.message_id) == (line.contact, sent.id)
    assert "WHATSAPP_TEMPLATE" in bounce.error.message


@pytest.mark.parametrize("hours_ago", [None, 24])
def test_outside_the_window_only_a_template_goes(line, monkeypatch, hours_ago):
    line.service.heard.clear()
    when = {"last_heard": hours_ago and time.time() - hours_ago * 3600}
    with pytest.raises(Undeliverable, match="WHATSAPP_TEMPLATE"):
        line.replies("See you tomorrow.", **when)
    monkeypatch.setenv("WHATSAPP_TEMPLATE", "reminder")
    line.adapter = adapter_named("whatsapp")
    [sent] = line.replies("See you\ttomorrow.\n\nComing?", ["Yes", "No"], **when)
    assert sent.text == "Hello from the clinic: See you tomorrow. Coming? (Yes / No) Reply to go on."
    assert len(line.replies("word " * 400, **when)) == 3 and not line.service.lost
    line.service.templates.clear()
    with pytest.raises(Undeliverable, match="WHATSAPP_TEMPLATE_LANGUAGE"):
        line.replies("Hi", **when)


def test_styles_take_whatsapps_marks_and_a_visitors_marks_do_nothing(line):
    own, theirs = "**Bold *both*\nnext** ~~old~~ `a_b` [map](https://example.org/_a_) ", "*x* a_b_c@d.org 2*3"
    [sent] = line.replies(own + theirs, markup=f"sheet {len(own)} {len(own + theirs)}")
    assert (
        sent.text
        == "*Bold _both_*\n*next* ~old~ `a_b` map (https://example.org/_a_) *\u200ax* a_b_c@d.org 2*3"
    )


def test_a_person_with_a_hidden_number_is_answered(line):
    line.contact = line.hears(line.service.says("US.13491208655302741918", "hi")).contact
    assert line.replies("Hello")[0].request["recipient"] == "US.13491208655302741918"


@pytest.mark.parametrize(
    ("written", "as_whatsapp_has_it"),
    [("+52 55 1234 5678", "+5215512345678"), ("0055 (31) 98765-4321", "+553187654321")],
)
def test_an_invited_person_is_known_by_their_older_number(line, written, as_whatsapp_has_it):
    assert line.hears(line.service.says(as_whatsapp_has_it, "hi")).contact == line.adapter.address(written)


@pytest.mark.parametrize(
    ("code", "kind"),
    [(130429, TryLater), (131056, TryLater), (131050, OptedOut), (131026, Undeliverable), (131031, WrongKey)],
)
def test_errors_are_told_apart_by_code_since_all_have_status_400(line, code, kind):
    line.service.failures.append(error(code, "No."))
    with pytest.raises(kind) as raised:
        line.replies("Hi")
    assert getattr(raised.value, "is_for_contact", False) == (code == 131056)


def test_the_number_in_place_of_its_id_is_explained(line, monkeypatch):
    monkeypatch.setenv("WHATSAPP_PHONE_ID", "15550783881")
    line.adapter = adapter_named("whatsapp")
    with pytest.raises(WrongKey, match="WHATSAPP_PHONE_ID"):
        line.run(line.adapter.check())
