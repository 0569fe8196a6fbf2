"""Each kind of tool, against a real server or file."""

import subprocess
import sys
import time as clock
from datetime import date, time, timedelta
from pathlib import Path
from socket import create_connection
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from icalendar import Calendar

from autograms_sheet.problems import RunError
from autograms_sheet.tools.builtin.calendar_file import use_calendar
from autograms_sheet.tools.failures import ToolFailed
from tests.llm.stand_in import Answer
from tests.tools.conftest import Shop

AWKWARD = "a/../b?x=1&y={{ 7*7 }}#é ${KEY} \"'"
MCP_SERVER = Path(__file__).with_name("mcp_server.py")


def test_arguments_stay_data_in_a_path_and_a_query(caller, shop):
    call = caller(
        "t(order=x, note=x)",
        f"| t | http | GET {shop.address}/orders/{{order}}?v=1 | order: text<br>note: text | |",
    )
    assert call(AWKWARD) == {"status": "sent"}
    url = urlsplit(shop.requests[0].path)
    assert list(map(unquote, url.path.split("/"))) == ["", "orders", AWKWARD]
    assert parse_qs(url.query) == {"v": ["1"], "note": [AWKWARD]}
    with pytest.raises(RunError, match="another address"):
        call("..")
    assert len(shop.requests) == 1


def test_a_body_is_typed_json_and_a_wrong_type_sends_nothing(caller, shop):
    call = caller(
        "t(n=x, day='2027-03-01')",
        f"| t | http | POST {shop.address}/ | n: integer<br>day: date<br>note?: text | |",
    )
    call("4")
    with pytest.raises(RunError, match=r'Flow!C2: "t" failed. "n" must be .*but it is "lots"'):
        call("lots")
    assert [each.body for each in shop.requests] == [{"n": 4, "day": "2027-03-01"}]


def test_a_header_takes_no_second_line(caller, shop):
    call = caller("t(x)", f"| t | http | GET {shop.address}/<br>X-Name: {{who}} | who: text | |")
    call("Ann")
    with pytest.raises(RunError, match="line break"):
        call("Ann\r\nX-Admin: yes")
    assert [each.headers["X-Name"] for each in shop.requests] == ["Ann"]


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer(b"no such order", 404), "status 404. no such order"),
        (Answer(b"x" * 2_100_000), "larger than 2 MB"),
        (Answer(b"", then_stall=True), "within 1 second"),
    ],
    ids=["status", "size", "time"],
)
def test_a_failure_goes_to_on_error(allowed, shop, answer, words):
    shop.reply = lambda request: answer
    talk = allowed(
        """
        | name  | action | instruction | on error |
        | a     | tool   | t()         | sorry    |
        | fine  | end    | Fine.       |          |
        | sorry | end    | {{ error }} |          |
        """,
        Tools=f"| name | kind | target | timeout |\n| t | http | GET {shop.address}/ | 1 |",
    )
    assert words in talk.start().reply


def test_a_reply_that_is_not_json_is_text_and_is_never_filled_in(allowed, shop):
    shop.reply = lambda request: Answer(b"{{ 7 * 7 }} $got")
    flow = "| action | instruction | save as |\n| tool | t() | got |\n| end | {{ got }} | |"
    talk = allowed(flow, Tools=f"| name | kind | target |\n| t | http | {shop.address} |")
    assert talk.start().reply == "{{ 7 * 7 }} $got"


def test_a_redirect_is_followed_only_on_the_allowed_host(caller, shop):
    with Shop() as other:
        moves = {"/near": "/here", "/far": other.address}
        shop.reply = lambda request: (
            Answer(b"", 302, {"Location": moves[request.path]}) if request.path in moves else 1
        )
        call = caller("t(x)", f"| t | http | GET {shop.address}/{{to}} | to: text | |")
        assert call("near") == 1
        with pytest.raises(RunError, match="not allowed"):
            call("far")
    assert other.requests == []


def test_a_python_function_gives_data_fails_plainly_and_is_stopped_in_time(caller, tmp_path):
    (tmp_path / "mine.py").write_text(
        "import datetime, os, time\n"
        "def work(how):\n"
        "    print('noise')\n"
        "    if how == 'raise': raise KeyError('gone')\n"
        "    if how == 'hang': time.sleep(60)\n"
        "    if how == 'die': os._exit(1)\n"
        "    return {'day': datetime.date(2027, 1, 2), 'how': how}\n"
    )
    call = caller("t(x)", "| t | python | mine.py:work | | 2 |")
    for how, words in {"raise": "KeyError: 'gone'", "hang": "within 2 seconds", "die": "in doubt"}.items():
        with pytest.raises(RunError, match=words):
            call(how)
    assert call(AWKWARD) == {"day": date(2027, 1, 2), "how": AWKWARD}


def test_a_callable_row_is_a_tool_that_needs_no_leave(chat):
    talk = chat(
        """
        | name     | action | instruction   | transitions  | save as |
        | a        | tool   | double(n="4") |              | got     |
        | b        | end    | {{ got }}     |              |         |
        | twice(n) | python | m = n * 2     | return m     |         |
        """,
        Tools="| name | kind | target | parameters |\n| double | sheet | twice | n: integer |",
    )
    assert talk.reply == "8"


def test_an_email_goes_to_one_address_with_its_text_as_text(caller, inbox):
    call = caller("send_email(x[0], x[1], x[1])", "| send_email | builtin | | | |")
    text = "Héllo\r\nBcc: spy@else.example\r\n.\r\nbye"
    assert call(["ann@work.example", text]) == "Sent to ann@work.example"
    with pytest.raises(RunError, match="must be an email address"):
        call(["ann@work.example, spy@else.example", "hi"])
    [(recipients, mail)] = inbox
    assert (recipients, mail["Bcc"], mail["Subject"]) == (["ann@work.example"], None, " ".join(text.split()))
    assert mail.get_content().strip() == text


def test_email_that_is_not_set_up_says_how(caller):
    with pytest.raises(RunError, match="SMTP_HOST"):
        caller("send_email('a@b.example', 's', 'b')", "| send_email | builtin | | | |")()


def test_the_calendar_adds_lists_and_cancels_in_a_valid_file(caller, tmp_path):
    call = caller(
        "calendar(action=x[0], title=x[1], date='2027-03-01', time=x[2])", "| calendar | builtin | | | |"
    )
    title = "Tea; cake\r\nEND:VEVENT"
    call(["add", title, "4 pm"])
    call(["add", "Run", "07:00"])
    assert [each["time"] for each in call(["list", None, None])] == [time(7), time(16)]
    with pytest.raises(RunError, match=r"No such event.*Run on 2027-03-01"):
        call(["cancel", "Swim", None])
    call(["cancel", "run", None])
    [event] = Calendar.from_ical((tmp_path / "calendar.ics").read_bytes()).events
    assert event["SUMMARY"] == "Tea; cake\nEND:VEVENT"


def test_a_damaged_calendar_is_left_as_it_is(caller, tmp_path):
    (tmp_path / "calendar.ics").write_text("my notes")
    with pytest.raises(RunError, match="not valid for a calendar"):
        caller("t('Run', '2027-03-01', '07:00')", "| t | builtin | calendar add | | |")()
    assert (tmp_path / "calendar.ics").read_text() == "my notes"


def test_calculate_does_sums_and_runs_nothing(caller):
    call = caller("calculate(x)")
    sums = {"0.1 + 0.2": 0.3, "15% of $1,200": 180, "2^10": 1024, "round(2.5)": 3, "7 % 4": 3, 12: 12}
    assert {text: call(text) for text in sums} == sums
    for text, words in {"9**9**9": "too large", "1/0": "by zero", "len('a')": "not arithmetic"}.items():
        with pytest.raises(RunError, match=words):
            call(text)


MCP_FLOW = """
    | name      | action | instruction                      | transitions |
    | add(a, b) | tool   | add(a=a, b=b)                    | return      |
    | fail()    | tool   | shop.fail()                      | return      |
    | typo()    | tool   | shop.ad(1, 2)                    | return      |
    | key()     | tool   | shop.key()                       | return      |
    | goal()    | agent  | Add them.<br>tools: shop         | return      |
"""


def check_mcp(talk):
    assert talk.call("add", "2", 3) == 5
    for name, words in {"fail": "out of stock", "typo": 'Did you mean "shop.add"'}.items():
        with pytest.raises(RunError, match=words):
            talk.call(name)
    talk.call("goal", generations=[{"tool": "shop.add", "arguments": {"a": 20, "b": 22}}, "Done."])
    assert [event.result for event in talk.events if hasattr(event, "result")] == [42]


def test_an_mcp_server_by_command_gets_only_its_own_secret(allowed, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "sesame-123")
    monkeypatch.setenv("OTHER_KEY", "private")
    tools = f'| name | kind | target |\n| shop | mcp | "{sys.executable}" "{MCP_SERVER}"<br>${{SHOP_KEY}} |'
    talk = allowed(MCP_FLOW, Tools=tools, secrets={"SHOP_KEY": sys.executable})
    check_mcp(talk)
    assert talk.call("key") == "[secret] None"


def test_an_mcp_server_over_http(allowed, free_port):
    with subprocess.Popen([sys.executable, MCP_SERVER, str(free_port)], stderr=subprocess.DEVNULL) as server:
        try:
            while server.poll() is None:
                try:
                    create_connection(("127.0.0.1", free_port)).close()
                    break
                except OSError:
                    clock.sleep(0.1)
            check_mcp(
                allowed(
                    MCP_FLOW,
                    Tools=f"| name | kind | target |\n| shop | mcp | http://127.0.0.1:{free_port}/mcp |",
                )
            )
        finally:
            server.kill()


def test_an_mcp_server_that_cannot_start_is_blamed_on_its_cell(caller):
    with pytest.raises(RunError, match=r"Tools!C2: .*could not be started.*missing\.py"):
        caller("shop.add(1, 2)", f'| shop | mcp | "{sys.executable}" missing.py | | |')()


def test_an_event_of_no_length_names_the_argument(tmp_path):
    with pytest.raises(ToolFailed, match='"minutes" is how long'):
        use_calendar(tmp_path / "c.ics", "add", {"title": "Tea", "start": "2027-01-05 16:00", "minutes": 0})


def test_cancelling_on_the_wrong_day_tells_the_right_one(tmp_path):
    file, day = tmp_path / "c.ics", date.today() + timedelta(days=3)
    use_calendar(file, "add", {"title": "Vet", "start": f"{day} 16:00"})
    use_calendar(file, "add", {"title": "Gym", "date": date.today()})
    with pytest.raises(ToolFailed, match=f"The calendar has: Vet on {day} at 16:00"):
        use_calendar(file, "cancel", {"title": "vet", "date": date.today()})


def test_an_event_is_cancelled_by_a_longer_name_on_its_own_date(tmp_path):
    file, day = tmp_path / "c.ics", date.today() + timedelta(days=3)
    use_calendar(file, "add", {"title": "Vet", "date": day})
    for elsewhen in ({}, {"date": date.today()}):
        with pytest.raises(ToolFailed, match=f"No such event. The calendar has: Vet on {day}"):
            use_calendar(file, "cancel", {"title": "vet visit", **elsewhen})
    assert use_calendar(file, "cancel", {"title": "vet visit", "date": day})["title"] == "Vet"
