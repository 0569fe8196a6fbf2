"""Leave and secrets."""

import json

import pytest

from autograms_sheet import load
from autograms_sheet.problems import AutogramsError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tools.toolbox import Toolbox
from tests.llm.stand_in import Answer, StandIn, says

FLOW = "| action | instruction | save as |\n| tool | t() | got |\n| end | {{ got }} | |"
TESTS = "| test | user | expect reply |\n| one | | sent |"
SECRET = "s3cret/+ key=="


def tools(target, kind="http"):
    return f"| name | kind | target |\n| t | {kind} | {target} |"


@pytest.mark.parametrize("name", ["chat", "test"])
def test_nothing_starts_without_leave_and_the_list_is_shown(command, sheet_file, shop, name):
    sheet = sheet_file(FLOW, Tools=tools(f"POST {shop.address}/orders"), Tests=TESTS)
    ran = command(name, sheet, "--json", say=["yes"])
    assert (ran.status, shop.requests) == (1, [])
    assert f"send POST requests to {shop.address}/orders" in ran.lines[0]["error"]["message"]
    assert command(name, sheet, "--allow-tools").status == 0
    assert len(shop.requests) == 1


def test_an_imported_sheets_tools_need_leave_too(sheet_file, shop):
    sheet_file(
        "| name | action | instruction | transitions |\n| f() | tool | t() | return |",
        "lib.xlsx",
        Tools=tools(shop.address),
    )
    sheet = sheet_file("| action | instruction |\n| call | f() |", settings={"import": "lib.xlsx"})
    with pytest.raises(AutogramsError, match="--allow-tools"):
        load(sheet)
    with load(sheet, allow_tools=True) as agent:
        agent.start()
    assert len(shop.requests) == 1


def test_leave_does_not_stretch_to_what_an_edit_adds(allowed, sheet_file, shop):
    interpreter = allowed(FLOW, Tools=tools(f"{shop.address}/a")).interpreter
    edited = load_graph(sheet_file(FLOW, Tools=tools(f"DELETE {shop.address}/a")))[0]
    with pytest.raises(AutogramsError, match="DELETE"):
        interpreter.with_graph(edited)
    asked = []
    toolbox = Toolbox(allow=lambda lines: asked.append(lines) or True)
    for graph in (interpreter.graph, interpreter.graph, edited):
        toolbox.admit(graph)
    assert asked == [[f"send {method} requests to {shop.address}/a"] for method in ("GET", "DELETE")]


@pytest.mark.parametrize("with_user_model", [False, True])
def test_simulate_reaches_nothing(command, sheet_file, script_file, shop, tmp_path, with_user_model):
    (tmp_path / "server.py").write_text("open('ran', 'w')")
    flow = """
        | name  | action | instruction         | save as | on error |
        | a     | tool   | t()                 | got     | sorry    |
        |       | tool   | m.anything(x=got)   |         |          |
        |       | tool   | cal(title='x', date='2027-01-01') | |      |
        |       | end    | {{ got.deep.down }} |         |          |
        | sorry | end    | Sorry.              |         |          |
    """
    sheet = sheet_file(
        flow, Tools=tools(shop.address) + "\n| m | mcp | python server.py |\n| cal | builtin | calendar |"
    )
    models = ["--user-model", script_file(), "--model", script_file()] if with_user_model else []
    ran = command("simulate", sheet, "--json", *models)
    assert (ran.status, ran.lines[0]["problems"], shop.requests) == (0, [], [])
    assert not (tmp_path / "ran").exists() and not (tmp_path / "calendar.ics").exists()


@pytest.mark.parametrize(
    ("origin", "tie", "is_allowed"),
    [
        ("https://shop.example", "shop.example", True),
        ("https://shop.example", "other.example, SHOP.example", True),
        ("http://shop.example", "http://shop.example", True),
        ("https://shop.example", "", False),
        ("http://shop.example", "shop.example", False),
        ("https://shop.example.else.example", "shop.example", False),
        ("https://shop.example:8443", "shop.example:443", False),
    ],
)
def test_a_secret_is_let_out_only_to_its_host(sheet_file, monkeypatch, origin, tie, is_allowed):
    """No conversation starts, so no request is made."""
    monkeypatch.setenv("KEY", SECRET)
    sheet = sheet_file(FLOW, Tools=tools(f"{origin}/<br>X-Key: ${{KEY}}"))
    if is_allowed:
        assert load(sheet, allow_tools=True, secrets={"KEY": tie}).warnings == []
    else:
        with pytest.raises(AutogramsError, match=r"Tools!C2: .*--secret KEY="):
            load(sheet, allow_tools=True, secrets={"KEY": tie} if tie else None)


def test_a_secret_reaches_its_host_but_no_prompt_trace_or_store(
    command, sheet_file, shop, monkeypatch, tmp_path
):
    monkeypatch.setenv("KEY", SECRET)

    def echo(request):
        body = json.dumps({"you sent": [request.path, request.headers["Authorization"]]}).encode()
        return Answer(body, 200 if len(shop.requests) < 3 else 401)

    shop.reply = echo
    sheet = sheet_file(
        """
        | name  | action     | instruction     | save as | on error |
        | a     | tool       | t()             | got     |          |
        |       | agent      | Check {{ got }}<br>tools: t |         |          |
        |       | tool       | t()             |         | sorry    |
        | sorry | chat_exact | {{ error }}     |         |          |
        """,
        Tools=tools(f"POST {shop.address}/?key=${{KEY}}<br>Authorization: Bearer ${{KEY}}"),
    )
    with StandIn(
        says(None, tool_calls=[{"id": "1", "function": {"name": "t", "arguments": "{}"}}]), "Fine."
    ) as model:
        options = ["--allow-tools", "--secret", "KEY=127.0.0.1", "--store", "s.db", "--trace", "--json"]
        ran = command("chat", sheet, "--model", "m", "--base-url", model.url, *options)
    assert [each.headers["Authorization"] for each in shop.requests] == [f"Bearer {SECRET}"] * 3
    store = b"".join(path.read_bytes() for path in tmp_path.glob("s.db*")).decode("latin-1")
    for text in (ran.out, ran.err, json.dumps(model.requests), store):
        assert "[secret]" in text and "s3cret" not in text


def test_a_python_tool_is_not_given_the_secrets(allowed, tmp_path, monkeypatch):
    for name in (names := ("KEY", "SMTP_PASSWORD", "AUTOGRAMS_TOKEN", "AUTOGRAMS_STORE")):
        monkeypatch.setenv(name, SECRET)
    (tmp_path / "peek.py").write_text(f"import os\ndef f(): return [n in os.environ for n in {names}]")
    talk = allowed(FLOW, Tools=tools("peek.py:f", "python"), secrets={"KEY": "shop.example"})
    assert talk.start().variables["got"] == [False] * 4


def test_a_secret_given_in_place_of_its_name_is_not_shown(command, sheet_file, shop):
    ran = command("chat", sheet_file(FLOW, Tools=tools(shop.address)), "--secret", "sk-s3cret")
    assert ran.status == 2 and "s3cret" not in ran.out + ran.err
