import pytest

from autograms_sheet import RunError, load
from autograms_sheet.engine.events import Noted
from autograms_sheet.runtime.loading import load_graph

ALLOWED = {"allow_self_modify": True}


def changing(code):
    return f"""
        | name   | action     | instruction | transitions |
        | hello  | chat_exact | Hi.         |             |
        | change | python     | {code}      |             |
        | spare  | say        | Spare.      |             |
        | last   | chat_exact | Last.       | last        |
    """


ADD = 'self.add_node(name="new", action="chat_exact", instruction=user_reply, transitions="new"); self.update_node("change", transitions="new")'


def test_it_is_off_unless_allowed(chat):
    with pytest.raises(RunError, match=r"Flow!C3: .*--allow-self-modify"):
        chat(changing(ADD)).send("x")


def test_a_change_belongs_to_its_conversation_and_is_saved_with_it(sheet_file, tmp_path):
    path = sheet_file(changing(ADD))
    agent = load(path, allow_self_modify=True)
    one, other = agent.start(), agent.start()
    assert one.send("First").visited == ["change", "new"]
    assert other.send("Second").reply == "Second"
    assert load(path, allow_self_modify=True).resume(one.to_json()).send("and?").reply == "First"
    with pytest.raises(RunError, match="--allow-self-modify"):
        load(path).resume(one.to_json()).send("and?")
    one.save_sheet(tmp_path / "changed.xlsx")
    graph = load(tmp_path / "changed.xlsx")._agent.graph
    assert (graph.nodes["new"].cells["instruction"], graph.nodes["change"].cells["transitions"]) == (
        "First",
        "new",
    )


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        ('self.update_node(name="last", instruction="Changed.", save_as="x")', "Spare.\n\nChanged."),
        ('self.remove_node("spare")', "Last."),
        ('self.add_node(name="a", action="say", instruction="A"); self.remove_node("a")', "Spare.\n\nLast."),
        ('self.update_node("spare", transitions=["end", "last"], conditions=["1 < 2"])', "Spare."),
    ],
)
def test_rows_can_be_changed_and_removed_and_the_trace_says_so(chat, code, reply):
    talk = chat(changing(code), options=ALLOWED).send("x")
    assert talk.reply == reply
    assert any(isinstance(event, Noted) and " the row " in event.text for event in talk.events)


@pytest.mark.parametrize(
    ("code", "why"),
    [
        (
            'self.add_node(name="a", action="say", instruction="A", transitions="nowhere")',
            'no row named "nowhere"',
        ),
        ('self.add_node(name="last", action="say", instruction="A")', "already has"),
        ('self.add_node(name="a", action="python", instruction="import os")', "cannot import"),
        ('self.add_node(name="a", action="tool", instruction="calculate(expression=1)")', "tool"),
        ('self.add_node(**{"name": "a", "action": "chat", "model": "script:x"})', 'cannot set "model"'),
        ('self.add_node(name="a", action="agent", instruction="Do anything")', "tool"),
        ('self.update_node("spare", action="TOOL", instruction="calculate(expression=1)")', "tool"),
        ('self.add_node(name="a", action="action")', "would not be read as a row"),
        ('self.add_node(name="a", action="say", instruction="x" * 100_001)', "at most"),
        ('self.remove_node("change")', "in use"),
        ('self.update_node("lost", instruction="A")', 'no row named "lost"'),
        ('[self.add_node(name=str(n), action="end") for n in range(101)]', "at most"),
    ],
)
def test_a_faulty_change_is_not_made(chat, code, why):
    talk = chat(changing(code), options=ALLOWED)
    with pytest.raises(RunError, match=f"Flow!C3: .*{why}"):
        talk.send("x")
    assert not talk.state.edits


@pytest.mark.parametrize("code", ["x = self", "self.add_row(name='a')", "self.add_node(nmae='a')"])
def test_a_misuse_of_self_is_found_by_validation(problems, code):
    assert [(found.severity, found.cell) for found in problems(changing(code))] == [("error", "C3")]


def test_a_tool_row_cannot_be_changed_even_in_its_arguments(chat):
    flow = changing('self.update_node("sum", instruction="calculate(expression=2)")').rstrip()
    flow += "\n| sum | tool | calculate(expression=1) | end |"
    with pytest.raises(RunError, match="uses a tool"):
        chat(flow, options=ALLOWED).send("x")


@pytest.mark.parametrize(
    ("old", "new"),
    [('"action":', '"model":"script:x","action":'), ("First", "x" * 100_001)],
    ids=["model", "size"],
)
def test_a_saved_conversation_cannot_bring_a_change_that_would_be_refused(sheet_file, old, new):
    agent = load(sheet_file(changing(ADD)), allow_self_modify=True)
    session = agent.start()
    session.send("First")
    with pytest.raises(RunError, match="no longer fit"):
        agent.resume(session.to_json().replace(old, new)).send("x")


def test_new_conditions_keep_the_branches_and_a_function_is_found_by_its_bare_name(chat):
    flow = """
        | name   | action     | instruction | transitions | conditions |
        | hello  | chat_exact | Hi.         |             |            |
        |        | python     | self.update_node("fork", conditions=["1 > 2", "2 > 1"]); self.update_node("f", instruction="New.") | | |
        | fork   | call       | f()         | one         | 1 < 2      |
        |        |            |             | two         | 1 > 3      |
        |        |            |             | end         | otherwise  |
        | one    | end        | One.        |             |            |
        | two    | end        | Two.        |             |            |
        | f()    | say        | Old.        | return      |            |
    """
    assert chat(flow, options=ALLOWED).send("x").reply == "New.\n\nTwo."


def test_an_answer_to_a_row_that_was_removed_does_not_upset_later_questions(chat):
    flow = """
        | name  | action | instruction               | save as | type    |
        | first | ask    | How many?                 | guests  | integer |
        | drop  | python | self.remove_node("first") |         |         |
        | next  | ask    | How long?                 | nights  | integer |
        |       | end    | {{ nights }} nights       |         |         |
    """
    talk = chat(flow, options=ALLOWED).send("2")
    assert (
        talk.send("we will stay for 3 nights, as 4 people", generations=[{"nights": 3}]).reply == "3 nights"
    )


def test_a_stored_conversation_keeps_its_rows_and_can_be_written_out(command, sheet_file, tmp_path):
    options = ["chat", sheet_file(changing(ADD)), "--store", tmp_path / "c.db", "--allow-self-modify"]
    first = command(*options, "--session", "a", "--trace", say=["Mine"])
    assert "added the row \"new\": action = 'chat_exact', instruction = 'Mine'" in first.out + first.err
    for name in "ab":
        assert command(*options, "--session", name, say=[f"/save {tmp_path / name}.xlsx"]).status == 0
    assert load_graph(tmp_path / "a.xlsx")[0].nodes["new"].cells["instruction"] == "Mine"
    assert "new" not in load_graph(tmp_path / "b.xlsx")[0].nodes


def test_simulate_walks_into_new_rows_or_asks_for_leave(command, sheet_file):
    typed = 'self.add_node(name="new", action="ask", instruction="N?", type="integer", save_as="n", transitions=["new", "too"], conditions="n > 3"); self.add_node(name="too", action="end")'
    path = sheet_file(changing(f'{typed}; self.update_node("change", transitions="new")'))
    [problem] = command("simulate", path, "--json").lines[0]["problems"]
    assert (problem["cell"], problem["code"]) == ("C3", "crash")
    assert problem["message"].endswith("--allow-self-modify.")
    assert command("simulate", path, "--json", "--allow-self-modify").lines[0]["ok"]


def test_the_sample_writes_a_row_when_none_fits_and_then_uses_it(command, script_file, tmp_path):
    path = tmp_path / "plants.xlsx"
    assert "--allow-self-modify" in command("new", path, "--template", "self_modifying").out
    learns = {"decisions": ["topic"], "generations": ["Repotting!", "In spring, {{ 7 * 7 }}."]}
    model = script_file({}, learns, {"decisions": ["about_repotting"]}, learns)
    say = ["When do I repot?", "Does it need a bigger pot?", "Tell me of pots"]
    _, new, known, taken = command(
        "chat", path, "--json", "--allow-self-modify", "--model", model, say=say
    ).lines
    assert new["visited"] == ["topic", "answer", "learn", "about_repotting", "more"]
    assert known["visited"] == ["about_repotting", "more"]
    assert taken["visited"][-2:] == ["just_say", "more"]
    assert known["reply"].startswith("In spring,  7 * 7 .")


def test_an_agent_can_add_an_optional_question_and_a_review(chat):
    code = (
        'self.add_node("age", action="ask", instruction="Age?", save_as="age", optional=True, help="For the price.", transitions="check"); '
        'self.add_node("check", action="review"); self.update_node("change", transitions="age")'
    )
    talk = chat(changing(code), options=ALLOWED).send("x")
    assert talk.interpreter.graph_of(talk.state).nodes["age"].help.source == "For the price."
    assert "- age: (skipped)" in talk.send("skip").reply


@pytest.mark.parametrize(("message", "is_allowed"), [("{{ Doors }}", False), ("{{ Hours }}", True)])
def test_a_new_row_reads_only_the_tabs_that_the_author_names(chat, message, is_allowed):
    flow = """
        | name  | action     | instruction | transitions |
        |       | chat_exact | Say what?   |             |
        | learn | python     | self.add_node(name="echo", action="say", instruction=user_reply or "{{ Hours }}")<br>self.update_node("learn", transitions="echo") | |
    """
    tabs = {"Doors": "| code |\n| 5512 |", "Hours": "| opens |\n| noon |"}
    talk = chat(flow, options={"allow_self_modify": True}, **tabs)
    if is_allowed:
        assert "noon" in talk.send(message).reply
    else:
        with pytest.raises(RunError, match='cannot use the tab "Doors"'):
            talk.send(message)
