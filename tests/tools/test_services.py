"""Where mail servers, calendars and MCP servers have ways of their own."""

import asyncio
import json
import os
from datetime import date
from urllib.parse import parse_qsl

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult
from icalendar import Calendar

from autograms_sheet.problems import RunError
from autograms_sheet.tools.builtin import microsoft
from autograms_sheet.tools.builtin.calendar_file import use_calendar
from autograms_sheet.tools.builtin.mail import send_email
from autograms_sheet.tools.failures import ToolFailed
from autograms_sheet.tools.kinds.python_files import PythonCalls
from tests.llm.stand_in import Answer, Loopback
from tests.tools.conftest import Inbox

JSON = {"Content-Type": "application/json"}


class ForgetfulServer(Loopback):
    """An MCP server of 2025, which has sessions. It forgets each after `calls_a_session`."""

    def __init__(self, content, calls_a_session):
        self.content, self.calls_a_session = content, calls_a_session
        self.sessions, self.calls = {}, 0

    def answer(self, method, path, headers, body):
        if method != "POST":
            return Answer(b"", 405, {})
        message, session = json.loads(body), headers["Mcp-Session-Id"]
        if message["method"] == "initialize":
            self.sessions[session := str(len(self.sessions))] = self.calls_a_session
            about = {"name": "notes", "version": "1"}
            result = {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": about}
        elif session is None:
            return Answer(b"", 400, {})
        elif "id" not in message:
            return Answer(b"", 202, {})
        elif message["method"] == "tools/list":
            result = {"tools": [{"name": "read", "inputSchema": {"type": "object"}}]}
        elif not self.sessions[session]:
            return Answer(b"", 404, {})
        else:
            self.sessions[session] -= 1
            self.calls += 1
            result = {"content": self.content}
        reply = {"jsonrpc": "2.0", "id": message["id"], "result": result}
        return Answer(json.dumps(reply).encode(), headers=JSON | {"Mcp-Session-Id": session})


def reading(caller, server):
    return caller("notes.read()", f"| notes | mcp | {server.address}/mcp | | |")


def test_an_expired_session_is_renewed_and_each_call_runs_once(caller):
    with ForgetfulServer([{"type": "text", "text": "Hi"}], calls_a_session=1) as server:
        read = reading(caller, server)
        assert [read() for _ in range(3)] == ["Hi"] * 3
    assert (server.calls, len(server.sessions)) == (3, 3)


def test_a_server_that_keeps_no_session_is_given_up(caller):
    with ForgetfulServer([], calls_a_session=0) as server, pytest.raises(RunError, match="keeps forgetting"):
        reading(caller, server)()
    assert len(server.sessions) == 2


def test_text_inside_a_resource_is_kept(caller):
    content = [
        {"type": "resource", "resource": {"uri": "file:///a.txt", "text": "Open at six."}},
        {"type": "resource_link", "uri": "file:///menu.pdf", "name": "Menu"},
        {"type": "resource", "resource": {"uri": "file:///a.png", "blob": "AAAA"}},
    ]
    with ForgetfulServer(content, calls_a_session=1) as server:
        assert reading(caller, server)() == "Open at six.\nMenu: file:///menu.pdf\n[resource]"


@pytest.mark.filterwarnings("ignore:.*(AUTH|login_data)")
@pytest.mark.parametrize(
    ("reason", "advice"),
    [
        (
            "535 5.7.139 Authentication unsuccessful, SmtpClientAuthentication is disabled",
            "your administrator",
        ),
        ("550 5.7.30 Basic authentication is not supported for Client Submission.", "your administrator"),
        ("534 5.7.9 Application-specific password required", "Check SMTP_USER"),
    ],
)
def test_a_refused_login_gives_the_server_s_reason(monkeypatch, free_port, reason, advice):
    server = Controller(
        Inbox(),
        hostname="127.0.0.1",
        port=free_port,
        auth_require_tls=False,
        authenticator=lambda *arguments: AuthResult(success=False, handled=False, message=reason),
    )
    for name, value in {"HOST": "127.0.0.1", "PORT": free_port, "USER": "me@home.example"}.items():
        monkeypatch.setenv(f"SMTP_{name}", str(value))
    server.start()
    try:
        with pytest.raises(ToolFailed) as failure:
            send_email(30, "ann@work.example", "Hi", "Hi")
    finally:
        server.stop()
    assert advice in failure.value.message
    assert failure.value.message.endswith(reason)


class SignIn(Loopback):
    def answer(self, method, path, headers, body):
        is_right = path == "/school/oauth2/v2.0/token" and dict(parse_qsl(body.decode())) == {
            "grant_type": "client_credentials",
            "client_id": "app",
            "client_secret": "a+b&c",
            "scope": "https://outlook.office365.com/.default",
        }
        reply = (
            {"access_token": "token"} if is_right else {"error_description": "AADSTS7000215: Invalid secret"}
        )
        return Answer(json.dumps(reply).encode(), 200 if is_right else 401)


class Exchange(Inbox):
    async def auth_XOAUTH2(self, server, arguments):
        proof = await server.challenge_auth("")
        return AuthResult(success=proof == b"user=me@home.example\1auth=Bearer token\1\1", handled=False)


@pytest.mark.filterwarnings("ignore:.*(AUTH|login_data)")
def test_microsoft_365_is_signed_in_to_as_an_app(monkeypatch, free_port):
    def send(**settings):
        for name, value in settings.items():
            monkeypatch.setenv(f"SMTP_{name}", str(value))
        return send_email(30, "ann@work.example", "Hi", "Hi")

    server = Controller(
        Exchange(), hostname="127.0.0.1", port=free_port, auth_required=True, auth_require_tls=False
    )
    server.start()
    try:
        with SignIn() as sign_in:
            monkeypatch.setattr(microsoft, "ORIGIN", sign_in.address)
            with pytest.raises(ToolFailed, match="also set SMTP_CLIENT_ID and SMTP_CLIENT_SECRET"):
                send(HOST="127.0.0.1", PORT=free_port, USER="", FROM="other@home.example", TENANT_ID="school")
            with pytest.raises(ToolFailed, match="AADSTS7000215"):
                send(CLIENT_ID="app", CLIENT_SECRET="wrong")
            with pytest.raises(ToolFailed, match="let the app use this mailbox"):
                send(CLIENT_SECRET="a+b&c")
            send(FROM="Me <me@home.example>")
    finally:
        server.stop()
    assert [recipients for recipients, _ in server.handler] == [["ann@work.example"]]


def test_cancelled_events_and_occurrences_are_not_listed(tmp_path):
    events = [
        "UID:1 SUMMARY:Off DTSTART:20270301T090000 STATUS:CANCELLED",
        "UID:2 SUMMARY:Gym DTSTART:20270301T100000 RRULE:FREQ=DAILY;COUNT=3",
        "UID:2 SUMMARY:Gym DTSTART:20270302T100000 RECURRENCE-ID:20270302T100000 STATUS:CANCELLED",
    ]
    lines = ["BEGIN:VCALENDAR", *(f"BEGIN:VEVENT {each} END:VEVENT" for each in events), "END:VCALENDAR"]
    (file := tmp_path / "c.ics").write_bytes("\r\n".join(" ".join(lines).split()).encode())
    listed = [use_calendar(file, "list", {"date": date(2027, 3, day)}) for day in (1, 2, 3)]
    assert [[event["title"] for event in day] for day in listed] == [["Gym"], [], ["Gym"]]


def test_a_backslash_stays_one_through_later_changes(tmp_path):
    file, text = tmp_path / "c.ics", "C:\\Notes\\new, \\\\N;\nand\\"
    use_calendar(file, "add", {"title": text, "notes": text, "date": date(2027, 3, 1)})
    use_calendar(file, "add", {"title": "Gym", "date": date(2027, 3, 2)})
    event = Calendar.from_ical(file.read_bytes()).events[0]
    assert event["SUMMARY"] == event["DESCRIPTION"] == text


def test_a_python_tool_may_print_what_the_code_page_lacks(tmp_path):
    (file := tmp_path / "t.py").write_text("def f():\n    print('退款')\n    return 1", encoding="utf-8")

    async def call():
        calls = PythonCalls(lambda: os.environ | {"PYTHONIOENCODING": "cp1252"})
        try:
            return await calls.call(file, "f", {})
        finally:
            await calls.close()

    assert asyncio.run(call()) == 1
