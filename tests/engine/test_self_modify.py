import pytest

from autograms_sheet import RunError, load
from autograms_sheet.engine.events import Noted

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
    graph = load(tmp_path / "changed.xlsx")._interpreter.graph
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
