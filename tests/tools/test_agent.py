"""The agent action."""

import json
from datetime import date

import pytest

from autograms_sheet.cli.trace import trace_line
from autograms_sheet.engine.events import Noted, ToolUsed
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.llm.cache import ResponseCache
from autograms_sheet.llm.openai.model import ServerModel
from autograms_sheet.llm.protocol import Message
from autograms_sheet.problems import RunError
from autograms_sheet.tasks.acting import constrained_request
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Acting
from autograms_sheet.util.resources import SAMPLE_SHEETS
from tests.llm.stand_in import Answer, StandIn, fails, says

FLOW = """
    | name  | action     | instruction      | transitions | interjection |
    | hello | chat_exact | Yes?             |             |              |
    | work  | agent      | Help.<br>LIMITS  | hello       |              |
"""
PEOPLE = "| name | email |\n| Ann Lee | ann@work.example |"


def use(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def natively(*calls):
    listed = [
        {
            "id": f"id{number}",
            "type": "function",
            "function": {"name": name, "arguments": text},
            "signature": "s",
        }
        for number, (name, text) in enumerate(calls)
    ]
    return says(None, "tool_calls", tool_calls=listed)


def used(talk):
    return [(event.tool, event.error or event.result) for event in talk.events if isinstance(event, ToolUsed)]


@pytest.fixture
def helper(allowed, shop):
    def start(limits="", model=None, confirm="", more="", **tabs):
        limits += "" if "tables:" in limits else "<br>tables: People"
        tools = f"| name | kind | target | parameters | confirm | timeout |\n| send note | http | POST {shop.address} | to: email<br>text?: text | {confirm} | 2 |"
        return allowed(
            FLOW.replace("LIMITS", limits) + more, model, Tools=tools, People=PEOPLE, **tabs
        ).start()

    return start


@pytest.fixture
def server():
    with StandIn() as stand_in:
        stand_in.model = PromptedModel(ServerModel("m", base_url=stand_in.url))
        yield stand_in


FIND, SEND = use("find_rows", table="People", where={"name": "Ann"}), use("send note", to="ann@work.example")


def test_it_calls_tools_until_it_can_answer_and_traces_each_step(helper, shop):
    talk = helper().send("Tell Ann", generations=[FIND, SEND, "Told her."])
    assert (talk.reply, talk.model_calls, len(shop.requests)) == ("Told her.\n\nYes?", 3, 1)
    trace = "\n".join(filter(None, map(trace_line, talk.events)))
    assert "step 3" in trace and """send note(to="ann@work.example") gives {'status': 'sent'}""" in trace


def test_a_saved_answer_is_not_said(chat):
    talk = chat(
        "| action | instruction | save as |\n| agent | Add. | sum |",
        generations=[use("calculate", expression="1+1"), "2"],
    )
    assert (talk.reply, talk.variables) == (None, {"sum": "2"})


def test_it_is_told_what_is_wrong_with_a_call_and_goes_on(helper, shop):
    bad = [
        use("send_mote"),
        use("send note"),
        use("send note", to="Ann"),
        use("send note", to="ann@work.exam"),
        use("calculate", expression="1/0"),
    ]
    talk = helper().send("Tell Ann", generations=[FIND, *bad, SEND, "Told her."])
    reasons = [
        'Did you mean "send note"',
        'needs "to"',
        "not a known address",
        "not a known address",
        "by zero",
    ]
    assert all(words in error for words, (_, error) in zip(reasons, used(talk)[1:6], strict=True))
    assert [each.body for each in shop.requests] == [{"to": "ann@work.example"}]


def test_it_can_use_only_the_tools_and_tables_that_its_row_lists(helper, shop):
    talk = helper("tools: find_rows<br>tables: People", Pay="| name | pay |\n| Ann | 9 |")
    talk.send("tools: send note", generations=[FIND, SEND, use("find_rows", table="Pay"), "No."])
    assert ["There is no" in str(outcome) for _, outcome in used(talk)] == [False, True, True]
    assert shop.requests == []


@pytest.mark.parametrize("move", [SEND, use("nothing"), use("calculate", expression="1/0")])
def test_going_in_circles_is_noticed_and_acts_once(helper, shop, move):
    with pytest.raises(RunError, match="Flow!C3: The model is going in circles"):
        helper().send("Tell ann@work.example", generations=[move] * 4)
    assert len(shop.requests) == (move is SEND)


def test_looking_again_after_a_change_is_no_circle(helper):
    change = use("update_row", table="People", where={"name": "Ann"}, values={"email": "new@work.example"})
    talk = helper().send("Make it new@work.example", generations=[FIND, change, FIND, "Done."])
    assert used(talk)[-1][1][0]["email"] == "new@work.example"


def test_it_stops_at_its_budget_of_steps_and_says_what_was_done(helper):
    with pytest.raises(RunError, match=r"2 tool calls.*max steps: 4.*already done their work: send note"):
        helper("max steps: 2").send("Tell Ann", generations=[FIND, SEND, use("calculate", expression="1")])


def test_it_stops_at_its_budget_of_tokens(helper, server):
    server.rule = lambda body: natively(("calculate", json.dumps({"expression": len(server.requests)})))
    with pytest.raises(RunError, match="spent 30 tokens"):
        helper("max tokens: 25", server.model).send("Go")


def test_native_calls_are_offered_made_in_order_and_answered_by_id(helper, server, shop):
    find, send = ("find_rows", json.dumps(FIND["arguments"])), ("send_note", json.dumps(SEND["arguments"]))
    server.queue(natively(find, ("calculate", "{oops")), natively(send), "Told her.")
    assert helper(model=server.model).send("Tell Ann").reply.startswith("Told her.")
    offered = server.requests[0]["tools"][0]["function"]
    assert (offered["name"], offered["parameters"]["required"]) == ("send_note", ["to"])
    asked, found, refused = server.requests[1]["messages"][-3:]
    assert [(call["id"], call["signature"]) for call in asked["tool_calls"]] == [("id0", "s"), ("id1", "s")]
    assert (found["tool_call_id"], refused["tool_call_id"]) == ("id0", "id1")
    assert "ann@work.example" in found["content"] and "valid JSON" in refused["content"]
    assert len(shop.requests) == 1


@pytest.mark.parametrize(
    "refusal", [fails(400, "m does not support tools"), fails(500, "tools param requires --jinja flag")]
)
def test_a_server_without_native_calls_gets_constrained_output_with_a_stable_prefix(
    helper, server, shop, refusal
):
    server.rule = lambda body: refusal if "tools" in body else None
    server.queue(
        json.dumps({"plan": ["find_rows", "send note"], **FIND}),
        '{"tool": "send note", "argu',
        f"```json\n{json.dumps(SEND)}\n```",
        '{"answer": "Told her."}',
    )
    assert helper(model=server.model).send("Tell Ann").reply.startswith("Told her.")
    _, *steps = server.requests
    assert len(steps) == 4 and len(shop.requests) == 1
    assert steps[1]["messages"][-1]["content"].endswith("Still planned: send note")
    assert "planned" not in steps[3]["messages"][-1]["content"]
    assert "send note" in json.dumps(steps[0]["response_format"])
    assert all(steps[-1]["messages"][: len(step["messages"])] == step["messages"] for step in steps)


def test_native_calls_are_cached(helper, server, tmp_path):
    model = PromptedModel(ResponseCache(tmp_path).wrap(server.model.language_model))
    server.queue(natively(("calculate", '{"expression": "6*7"}')), "42")
    assert [used(helper(model=model).send("Go")) for _ in range(2)] == [[("calculate", 42)]] * 2


def test_a_huge_result_is_cut_to_fit(helper, server, shop):
    shop.reply = lambda request: "x" * 1_000_000
    server.queue(natively(("send_note", json.dumps(SEND["arguments"]))), "Done.")
    helper(model=server.model).send("Tell ann@work.example")
    assert len(json.dumps(server.requests[1])) < 30_000


def test_a_pause_keeps_the_steps_across_a_save_and_an_interjection(helper, shop):
    talk = helper(confirm="Send it?", more="| hours | say | At noon. | resume | asks when |")
    talk.send("Tell Ann", generations=[use("append_row", table="People", values={"name": "Bo"}), FIND, SEND])
    talk.state = load_state(dump_state(talk.state))
    talk.send("when do you open?", ["hours"])
    assert (talk.reply, shop.requests) == ("At noon.\n\nSend it?\n- to: ann@work.example", [])
    talk.state = load_state(dump_state(talk.state))
    assert talk.send("yes", generations=["Sent."]).reply == "Sent.\n\nYes?"
    assert (len(shop.requests), talk.interpreter.tools.rows_written) == (1, 1)


def test_a_yes_covers_one_call_and_a_no_is_not_asked_again(helper, shop):
    other = use("send note", to="ann@work.example", text="more")
    talk = (
        helper(confirm="yes")
        .send("Tell ann@work.example", generations=[SEND])
        .send("yes", generations=[other])
    )
    assert "- text: more" in talk.reply
    assert talk.send("no", generations=[other, "Only one went."]).reply.startswith("Only one went.")
    assert len(shop.requests) == 1


def test_a_retried_turn_tells_the_model_what_is_already_done(helper, server, shop):
    server.queue(natively(("send_note", json.dumps(SEND["arguments"]))), fails(401), "It has gone.")
    talk = helper(model=server.model)
    with pytest.raises(RunError, match="refused access"):
        talk.send("Tell ann@work.example")
    talk.send("Try again")
    assert server.requests[-1]["messages"][-1]["content"] == '{"status": "sent"}'
    assert len(shop.requests) == 1


def test_a_retried_turn_that_chooses_the_same_calls_makes_none_again(helper, shop):
    talk, sends = helper(), [use("send note", to="ann@work.example", text=text) for text in "abc"]
    with pytest.raises(RunError, match="run out"):
        talk.send("Tell ann@work.example", generations=sends)
    assert talk.send("Tell ann@work.example", generations=[*sends, "Done."]).reply.startswith("Done.")
    assert len(shop.requests) == 3


def test_a_call_in_doubt_stops_it(helper, shop):
    shop.reply = lambda request: Answer(b"", 504)
    talk = helper()
    for _ in range(2):
        with pytest.raises(RunError, match="not tried again"):
            talk.send(
                "Tell ann@work.example",
                generations=[SEND, use("send note", to="ann@work.example", text="again")],
            )
    assert len(shop.requests) == 1


def test_the_sample_assistant_books_and_writes(command, script_file, inbox, tmp_path):
    command("new", "mine.xlsx", "--template", "assistant")
    steps = [
        use("add_event", title="Lunch", date="2027-03-01", time="12:30"),
        use("find_contact", table="Contacts", where={"name": "Maria"}),
        use("send_email", to="mlopez@brightpath.example", subject="Lunch", body="Come!"),
    ]
    model = script_file({}, {"generations": steps}, {"generations": ["Done."]})
    ran = command(
        "chat", "mine.xlsx", "--allow-tools", "--json", "--model", model, say=["Lunch with Maria", "yes"]
    )
    assert (ran.status, ran.lines[-1]["reply"]) == (0, "Done.\n\nAnything else?")
    assert [recipients for recipients, _ in inbox] == [["mlopez@brightpath.example"]]
    assert (
        "Lunch" in (tmp_path / "calendar.ics").read_text() and not (SAMPLE_SHEETS / "calendar.ics").exists()
    )


def test_a_no_that_asks_for_a_change_reaches_the_model(helper, shop):
    talk = helper(confirm="yes").send("Tell ann@work.example", generations=[SEND])
    talk.send("no, she is at ann@home.example now", ["no"], [use("send note", to="ann@home.example")])
    assert talk.reply.endswith("- to: ann@home.example")
    talk.send("yes", generations=["Sent."])
    assert [each.body for each in shop.requests] == [{"to": "ann@home.example"}]


@pytest.mark.parametrize("answer", ["1.50", 'Use this:\n```json\n{"a": 1}\n```'])
def test_an_answer_that_holds_json_is_said_as_written(helper, server, answer):
    server.queue(natively(("calculate", '{"expression": ' + "[" * 600 + "]" * 600 + "}")), answer)
    assert helper(model=server.model).send("Go").reply == f"{answer}\n\nYes?"


@pytest.mark.parametrize(
    ("message", "limits", "is_given"),
    [
        ("What is Ann's address?", "", True),
        ("Tell Annette", "", False),
        ("Tell Ann", "tools: send note, append_row", False),
        ("Tell Ann", "tables: Staff", False),
        ("Tell Sam", "tables: People, Staff", False),
    ],
)
def test_the_few_rows_that_a_request_names_are_given_if_the_model_may_read_them(
    helper, server, message, limits, is_given
):
    staff = "| name | email |" + "".join(f"\n| Sam {n} | sam{n}@work.example |" for n in range(4))
    server.queue("Done.")
    talk = helper(limits, server.model, Staff=staff).send(message)
    notes = [event.text for event in talk.events if isinstance(event, Noted)]
    assert any("ann@work.example" in note for note in notes) == is_given
    goal = server.requests[0]["messages"][-1]["content"]
    assert ("ann@work.example" in goal, "sam0" in goal) == (is_given, False)


def test_an_address_in_a_named_row_needs_no_looking_up(helper, shop):
    helper().send("Tell Ann", generations=[SEND, "Told her."])
    assert [each.body for each in shop.requests] == [{"to": "ann@work.example"}]


def test_a_made_up_address_is_not_written_to_a_table(helper):
    change = use("update_row", table="People", where={"name": "Ann"}, values={"email": "ann@example.com"})
    talk = helper().send("Invite Ann", generations=[change, FIND, "Done."])
    (_, refusal), (_, rows) = used(talk)
    assert "not a known address" in refusal
    assert rows[0]["email"] == "ann@work.example"


@pytest.mark.parametrize(
    ("message", "told"),
    [
        ("Gym tomorrow, piano on Tuesday at 5", '"tomorrow" is 2026-12-31.\n"Tuesday" is 2027-01-05.'),
        ("Lunch the day after tomorrow", '"the day after tomorrow" is 2027-01-01.'),
        ("Remind me in two weeks", '"in two weeks" is 2027-01-13.'),
        ("What did I do last Monday?", '"last Monday" is 2026-12-28.'),
        ("Book Tuesday 2 March, Friday, April 9 and Monday the 18th", ""),
        ("Email Ann", ""),
    ],
)
def test_the_model_is_told_the_dates_of_the_days_that_the_user_names(message, told):
    task = Acting("", [Message("user", message)], "Help.", [], {}, date(2026, 12, 30))
    system, *_, goal = constrained_request(task, 8192).messages
    assert system.content.endswith("Today is Wednesday 2026-12-30.")
    assert goal.content == f"Goal: Help.\n{told}".strip()


DOORS = "| building | code |\n| Boathouse | 5512 |"
ANSWERING = (
    "| action | instruction |\n| chat_exact | How can I help? |\n| agent | Answer the question.LIMITS |"
)
OPENER = "| name | kind | target | parameters |\n| open | sheet | open() | code: one of: Doors.code |"


@pytest.mark.parametrize("elsewhere", ["", "\n| say | {{ Doors[0].building }} |"])
def test_with_no_tables_line_it_reaches_no_table(chat, server, elsewhere):
    change = {"table": "Doors", "where": {"building": "Boathouse"}, "values": {"code": "1"}}
    server.queue(
        natively(("find_rows", '{"table": "Doors"}'), ("update_row", json.dumps(change))), "No idea."
    )
    talk = chat(ANSWERING.replace("LIMITS", "") + elsewhere, model=server.model, Doors=DOORS)
    talk.send("Is the Boathouse open?")
    assert ["There is no tool" in outcome for _, outcome in used(talk)] == [True, True]
    assert "Doors" not in json.dumps(server.requests[0]) and "5512" not in json.dumps(server.requests)


@pytest.mark.parametrize(("limits", "is_shown"), [("", False), ("<br>tables: Doors", True)])
def test_a_parameters_choices_are_shown_only_from_a_table_that_the_row_names(chat, server, limits, is_shown):
    flow = f"""
        | name       | action     | instruction                  | transitions |
        |            | chat_exact | Yes?                         |             |
        |            | agent      | Help.<br>tools: open{limits} | end         |
        | open(code) | decide     |                              | return 1    |
    """
    doors = "| code |\n| blue heron |\n| red kite |\n| green gull |"
    calls = [("open", json.dumps({"code": code})) for code in ("owl", "heron", "green", "red kite")]
    server.queue(natively(*calls), "Done.")
    talk = chat(flow, model=server.model, Doors=doors, Tools=OPENER).send("Go")
    assert [outcome == 1 for _, outcome in used(talk)] == [False, False, is_shown, True]
    assert ("blue" in json.dumps(server.requests)) == is_shown


@pytest.mark.parametrize(
    ("limits", "tabs", "is_warned"),
    [
        ("", {"Doors": DOORS}, True),
        ("<br>tools: find_rows", {"Doors": DOORS}, True),
        ("", {}, False),
        ("<br>tools: calculate", {"Doors": DOORS}, False),
        ("<br>tables: none", {"Doors": DOORS}, False),
        ("<br>tables: Doors", {"Doors": DOORS}, False),
    ],
)
def test_validate_asks_for_a_tables_line_where_the_row_could_use_one(problems, limits, tabs, is_warned):
    found = problems(ANSWERING.replace("LIMITS", limits), **tabs)
    warnings = [(each.severity, each.code, each.cell, "from: Doors" in each.message) for each in found]
    assert warnings == [("warning", "no-tables", "B3", True)] * is_warned


@pytest.mark.parametrize(("answer", "calls"), [("yes", 2), ("no", 1)])
def test_a_call_made_again_in_other_words_after_a_failed_turn_is_asked_about(helper, shop, answer, calls):
    talk = helper()
    with pytest.raises(RunError, match='"send note" was already done'):
        talk.send("Tell ann@work.example", generations=[SEND])
    talk.send("Do tell ann@work.example", generations=[use("send note", to="ann@work.example", text="hi")])
    assert ("Shall I do it again?" in talk.reply, len(shop.requests)) == (True, 1)
    assert (talk.send(answer, generations=["Done."]).reply.split()[0], len(shop.requests)) == ("Done.", calls)


def test_a_no_after_a_confirmed_call_says_that_it_was_done(helper, shop):
    talk = helper(confirm="yes").send("Tell ann@work.example", generations=[SEND])
    with pytest.raises(RunError, match="run out"):
        talk.send("yes")
    assert talk.send("no", generations=["Sorry."]).reply.startswith('"send note" was already done.')
    assert len(shop.requests) == 1


@pytest.mark.parametrize("other_row", ["tool | refund()", "agent | Pay it back.<br>tools: refund"])
def test_with_no_tools_line_it_gets_no_tool_that_another_row_names(chat, problems, server, other_row):
    flow = f"""
        | name    | action     | instruction | transitions |
        |         | chat_exact | Yes?        |             |
        |         | agent      | Help.       |             |
        |         | chat_exact | Password?   |             |
        |         | {other_row}              | end         |
        | work()  | decide     |             | return 1    |
    """
    tools = "| name | kind | target |\n| refund | sheet | work() |\n| look | sheet | work() |"
    server.queue(natively(("refund", "{}"), ("look", "{}")), "Done.")
    talk = chat(flow, model=server.model, Tools=tools).send("Pay me back")
    assert [outcome == 1 for _, outcome in used(talk)] == [False, True]
    assert "refund" not in json.dumps(server.requests[0])
    assert [(each.code, each.cell) for each in problems(flow, Tools=tools)] == [("no-tools", "C3")]
