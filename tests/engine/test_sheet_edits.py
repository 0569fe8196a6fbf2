import json

import pytest

from autograms_sheet import RunError, load
from autograms_sheet.engine.sheet_edits.catching_up import CHANGED, GO_ON
from autograms_sheet.engine.state_json import dump_state, load_state
from autograms_sheet.graph.build import build_graph
from tests.tables import book

HEADER = "name | action | instruction | save as | type | transitions | conditions | interjection"
WIDTH, HEIGHT = "| ask | Width? | width | integer", "| ask | Height? | height | integer"
SIZE, HELLO = "| end | {{ width }} by {{ height }}", "| say | Hello."
BOOK, COUNT = "| tool | append_row(Log, what=width)", "| end | {{ len(Log) }} booked"
LOG = "| what |\n| first |"


def sheet(*rows):
    return "\n".join(f"| {row} |" for row in (HEADER, *rows))


def in_format_1(state):
    saved = json.loads(dump_state(state))
    for name in ("version", "acted_at", "catch_up", "doubt"):
        saved["state"].pop(name, None)
    return load_state(json.dumps({"format": 1, "state": saved["state"], "history": saved["history"]}))


KEPT = {"in memory": lambda state: state, "as JSON": lambda state: load_state(dump_state(state))}


def edit(talk, *rows, **tabs):
    graph, problems = build_graph(book(sheet(*rows), **tabs))
    assert not problems.errors, problems.errors
    talk.interpreter = talk.interpreter.with_graph(graph)
    return talk


@pytest.fixture(params=KEPT)
def edited(request, chat):
    """A conversation that has said these things, and whose sheet has then been edited."""

    def hold(before, said, after, keep=KEPT[request.param], **tabs):
        talk = chat(sheet(*before), **tabs)
        for message in said:
            talk.send(message)
        talk.state = keep(talk.state)
        return edit(talk, *after, **tabs)

    return hold


ORDINARY = {
    "inserted": [HELLO, WIDTH, HELLO, HEIGHT, SIZE],
    "question inserted": [WIDTH, "| ask | Depth? | depth | integer", HEIGHT, SIZE],
    "named": [f"a {WIDTH}", f"b {HEIGHT}", SIZE],
    "swapped": [HEIGHT, WIDTH, SIZE],
    "earlier variable": [WIDTH.replace("width", "w"), HEIGHT, SIZE.replace("width", "w")],
    "own variable": [WIDTH, HEIGHT.replace("height", "h"), SIZE.replace("height", "h")],
    "variables swapped": [
        WIDTH.replace("width", "height"),
        HEIGHT.replace("height", "width"),
        "| end | {{ height }} by {{ width }}",
    ],
    "action": [WIDTH, HEIGHT.replace("ask", "chat_exact"), SIZE],
    "type": [WIDTH, HEIGHT.replace("integer", "text"), SIZE],
}
RESPELT = {
    "reworded": [WIDTH, HEIGHT.replace("Height?", "How tall is it?"), SIZE],
    "all at once": [HELLO, f"a {WIDTH}", "b | ask | Heigth? | h | integer", SIZE.replace("height", "h")],
}


@pytest.mark.parametrize("change", [*ORDINARY, *RESPELT])
def test_an_answer_goes_to_the_question_that_was_shown(edited, change):
    talk = edited([WIDTH, HEIGHT, SIZE], ["40"], (ORDINARY | RESPELT)[change])
    assert talk.send("90").reply == "40 by 90"


@pytest.mark.parametrize("change", ORDINARY)
def test_a_state_in_format_1_finds_its_rows_by_what_they_said(chat, change):
    talk = chat(sheet(WIDTH, HEIGHT, SIZE)).send("40")
    talk.state = in_format_1(talk.state)
    assert edit(talk, *ORDINARY[change]).send("90").reply == "40 by 90"


@pytest.mark.parametrize("names", [("wide", "high"), ("tall", "wide"), ("", ""), ("tall", "")], ids=str)
def test_a_name_counts_for_less_than_the_question(edited, names):
    talk = edited(
        [f"wide {WIDTH}", f"tall {HEIGHT}", SIZE], ["40"], [names[0] + WIDTH, names[1] + HEIGHT, SIZE]
    )
    assert talk.send("90").reply == "40 by 90"


@pytest.mark.parametrize("keep", [None, in_format_1])
@pytest.mark.parametrize("name", ["", "second"])
@pytest.mark.parametrize(("question", "variable"), [("Weight?", "weight"), ("Age?", "age")])
def test_a_question_that_takes_anothers_place_is_asked(edited, keep, name, question, variable):
    after = [WIDTH, f"{name} | ask | {question} | {variable} | integer", SIZE.replace("height", variable)]
    talk = edited([WIDTH, name + HEIGHT, SIZE], ["40"], after, **({"keep": keep} if keep else {})).send("90")
    assert (talk.reply, talk.variables) == (f"{CHANGED}\n\n{question}", {"width": 40})
    assert talk.state.user_reply == "40"
    assert talk.send("7").reply == "40 by 7"


def test_a_yes_is_not_given_to_another_question_with_the_same_variable(edited):
    before, after = (
        f"q | ask | {text} | ok | yes/no" for text in ("Send you the newsletter?", "Close your account?")
    )
    talk = edited([before, "| end | $ok"], [], [after, "| end | $ok"]).send("yes")
    assert (talk.reply, talk.variables) == (f"{CHANGED}\n\nClose your account?", {})


@pytest.mark.parametrize("last", [["| end | Only $width"], []])
def test_a_deleted_question_is_gone_past(edited, last):
    talk = edited([WIDTH, HEIGHT, *last], ["40"], [WIDTH, *last]).send("90")
    assert (talk.reply, talk.variables, talk.done) == (
        CHANGED + "\n\nOnly 40" * len(last),
        {"width": 40},
        True,
    )


def test_a_deleted_question_is_gone_past_on_the_branch_that_was_taken(edited):
    top = f"{WIDTH} | small, big | width < 10"
    small = "small | end | Too small"
    talk = edited([top, small, f"big {HEIGHT}", SIZE], ["40"], [top, small, "big | end | Just $width"])
    assert talk.send("90").reply == f"{CHANGED}\n\nJust 40"


@pytest.mark.parametrize(
    "rest",
    [
        [HEIGHT, "| end | $width $depth $height"],
        [HEIGHT + " | big, end | depth > 1", "big | end | $width $depth $height"],
        [HEIGHT, BOOK + " | | | big, end | depth > 1 and len(Log) == 2", "big | end | $width $depth $height"],
    ],
    ids=["text", "its own rule", "a rule after a tool"],
)
def test_a_question_put_in_behind_is_asked_when_its_answer_is_needed(edited, rest):
    after = [WIDTH, "| ask | Deep? | deep | integer", "| python | depth = deep * 2", *rest]
    talk = edited([WIDTH, HEIGHT, SIZE], ["40"], after, Log=LOG)
    assert talk.send("90").reply == "Deep?"
    talk.state = load_state(dump_state(talk.state))
    assert edit(talk, HELLO, *after, Log=LOG).send("3").reply == "40 6 90"


def test_an_earlier_answer_takes_its_rows_new_type(edited):
    after = [WIDTH, HEIGHT, "| end | {{ width * height }}"]
    assert edited([WIDTH.replace("integer", "text"), HEIGHT, SIZE], ["4"], after).send("3").reply == "12"


def test_two_questions_that_shared_a_variable_get_one_each(edited):
    last = "| ask | Sure? | sure | yes/no"
    before = [WIDTH, HEIGHT.replace("height", "width"), last, "| end | $width"]
    assert edited(before, ["40", "90"], [WIDTH, HEIGHT, last, SIZE]).send("yes").reply == "40 by 90"
    assert edited(before, ["40"], [WIDTH, HEIGHT, last, SIZE]).send("90").send("yes").reply == "40 by 90"


def test_rows_that_say_the_same_are_told_apart_by_their_neighbours(edited):
    def part(n):
        return [f"| say | Part {n}", "| ask | Your answer? | given | integer", f"| python | got{n} = given"]

    talk = edited([*part(1), *part(2)], ["1"], [*part(0), *part(1), *part(2)]).send("2")
    assert (talk.variables, talk.done) == ({"given": 2, "got1": 1, "got2": 2}, True)
    talk = edited([*part(1), *part(2)], [], [*part(2), *part(3)]).send("1")
    assert (talk.variables, talk.reply) == ({}, f"{CHANGED}\n\nPart 2\n\nYour answer?")


def test_a_row_is_followed_through_saves_that_leave_nothing_of_it(chat):
    talk = chat(sheet(WIDTH, HEIGHT, SIZE)).send("40")
    edit(talk, "| ask | How far across? | width | integer", HEIGHT, SIZE)
    edit(talk, "| ask | How far across? | w | integer", HEIGHT, SIZE.replace("width", "w"))
    assert talk.send("90").reply == "40 by 90"


def test_but_not_when_it_has_become_another_question(chat):
    talk = chat(sheet(WIDTH, HEIGHT, SIZE)).send("40")
    edit(talk, WIDTH, "| ask | Weight? | height | integer", SIZE)
    edit(talk, WIDTH, "| ask | Weight? | weight | integer", SIZE.replace("height", "weight"))
    assert talk.send("90").reply == f"{CHANGED}\n\nWeight?"


@pytest.mark.parametrize(
    ("after", "replies"),
    [
        ([WIDTH, HEIGHT, BOOK, COUNT], ["2 booked"]),
        ([WIDTH, BOOK, COUNT], [f"{CHANGED}\n\n2 booked"]),
        ([WIDTH, "| tool | append_row(Log, what='other')", COUNT], [f"{CHANGED}\n\n2 booked"]),
        ([WIDTH, BOOK, "| ask | Age? | age | integer", COUNT], [f"{CHANGED}\n\nAge?", "2 booked"]),
    ],
    ids=["moved below", "question deleted", "rewritten too", "question replaced"],
)
def test_a_tool_is_not_called_again(edited, after, replies):
    talk = edited([WIDTH, BOOK, HEIGHT, COUNT], ["40"], after, Log=LOG)
    assert [talk.send("90").reply for _ in replies] == replies


@pytest.mark.parametrize(("what", "reply"), [("first", "Yours."), ("other", "Gone.")])
def test_a_tool_that_is_passed_goes_the_way_that_it_went(chat, what, reply):
    header = "| name | action | instruction | save as | type | transitions | on error"
    take = f"| | tool | update_row(Log, dict(what='{what}'), what='taken') | | | | gone"
    told = ["| | say | Yours. | | | on", "| gone | say | Gone.", "| on | say | Next."]
    before, after = [take, *told, f"| {HEIGHT}"], [f"| {HEIGHT}", take, *told]
    old, new = (" |\n".join([header, *rows, "| | end | Bye. |"]) for rows in (before, after))
    talk, (graph, _) = chat(old, Log=LOG), build_graph(book(new, Log=LOG))
    talk.interpreter = talk.interpreter.with_graph(graph)
    assert talk.send("90").reply.split()[0] == reply


def test_where_a_tool_might_be_called_again_the_conversation_is_refused(chat):
    talk = chat(sheet(WIDTH, BOOK, HEIGHT, COUNT), Log=LOG).send("40")
    talk.state = in_format_1(talk.state)
    with pytest.raises(RunError, match=r"no longer has.*restart"):
        edit(talk, WIDTH, BOOK, COUNT, Log=LOG).send("90")
    assert talk.take(talk.interpreter.start(talk.state)).reply == "Width?"


@pytest.mark.parametrize(
    ("message", "reply"), [("yes", "2 booked"), ("no", "All right, I have not done that.")]
)
def test_a_no_to_a_deleted_question_is_not_overridden(edited, message, reply):
    sure = "| ask | Book it? | sure | yes/no | next, end | sure == True"
    talk = edited([WIDTH, sure, BOOK, COUNT], ["40"], [WIDTH, BOOK, COUNT], Log=LOG).send("no")
    assert (talk.reply, talk.buttons) == (f"{CHANGED}\n\n{GO_ON}", ["Yes", "No"])
    assert talk.send("hm").reply == GO_ON
    assert talk.send(message).reply == reply


def tools(target="keep(x)", confirm="May I?"):
    return f"| name | kind | target | confirm |\n| act | sheet | {target} | {confirm} |"


ACTS = ["keep(x) | python | x | | | return 'kept'", "drop(x) | python | x | | | return 'dropped'"]
ACT = ["| tool | act(x=width) | did", "| end | $did", *ACTS]


def test_a_yes_to_a_call_holds_through_other_edits(edited):
    after = [HELLO, *(row.replace("width", "w") for row in (WIDTH, *ACT))]
    assert edited([WIDTH, *ACT], ["40"], after, Tools=tools()).send("yes").reply == "kept"


def test_a_yes_to_a_call_is_no_yes_to_another(edited):
    other = [WIDTH, ACT[0].replace("width", "width + 1"), *ACT[1:]]
    assert (
        edited([WIDTH, *ACT], ["40"], other, Tools=tools()).send("yes").reply
        == f"{CHANGED}\n\nMay I?\n- x: 41"
    )
    for confirm, asked in (("May I?", "May I?\n- x: 40"), ("", GO_ON)):
        talk = edited([WIDTH, *ACT], ["40"], [WIDTH, *ACT], Tools=tools())
        edit(talk, WIDTH, *ACT, Tools=tools("drop(x)", confirm))
        assert talk.send("yes").reply == f"{CHANGED}\n\n{asked}"
        assert talk.send("yes").reply == "dropped"


CALLING = [WIDTH, "| local_function | size(width) | got", "| end | $got"]
SIZED = ["size(w) | say | Sizing", HEIGHT + " | return w * height"]


@pytest.mark.parametrize(
    "after",
    [
        [HELLO, *CALLING, SIZED[0], HELLO, SIZED[1]],
        [row.replace("size(", "area(") for row in (*CALLING, *SIZED)],
        [*CALLING, "size(wide) | say | Sizing", HEIGHT + " | return wide * height"],
        [WIDTH, HEIGHT, "| end | {{ width * height }}"],
    ],
    ids=["inserted", "renamed", "parameter", "inlined"],
)
def test_an_open_call_is_followed(edited, after):
    assert edited([*CALLING, *SIZED], ["4"], after).send("3").reply == "12"


def test_a_question_that_moves_into_a_function_is_asked_there(edited):
    talk = edited([WIDTH, HEIGHT, SIZE], ["4"], [*CALLING, *SIZED])
    assert [talk.send("3").reply for _ in range(2)] == [f"{CHANGED}\n\nSizing\n\nHeight?", "12"]


ASIDE = "aside | chat_exact | Aside? | note | | resume | | wants an aside"


@pytest.mark.parametrize(
    ("aside", "reply"), [([ASIDE.replace("aside |", "other |")], "Height?"), ([], f"{CHANGED}\n\nHeight?")]
)
def test_an_interruption_goes_back_to_its_question(chat, aside, reply):
    talk = chat(sheet(WIDTH, HEIGHT, SIZE, ASIDE)).send("40").send("a word", ["aside"])
    assert talk.reply == "Aside?"
    assert edit(talk, HELLO, WIDTH, HEIGHT, SIZE, *aside).send("fine", [None]).reply == reply
    assert talk.send("90").reply == "40 by 90"


def test_a_deleted_handoff_stays_with_the_person_until_it_is_given_back(edited):
    talk = edited([WIDTH, "| handoff | Wait.", HEIGHT, SIZE], ["40"], [WIDTH, HEIGHT, SIZE]).send("90")
    assert (talk.reply, talk.with_person) == (None, True)
    assert talk.take(talk.interpreter.give_back(talk.state)).reply == "Height?"
    assert talk.send("90").reply == "40 by 90"


def test_a_conversations_own_changes_follow_their_rows(chat):
    change = '| python | self.update_node("last", instruction="Changed", transitions="bye")'
    before = [change, WIDTH, "last | say | Plain", "bye | end | Bye"]
    talk = chat(sheet(*before), options={"allow_self_modify": True})
    edit(talk, WIDTH, "final | say | Plain", "adieu | end | Bye")
    assert talk.send("1").reply == "Changed\n\nBye"


def test_a_variable_that_names_a_row_follows_it(edited):
    before = ["| python | to = 'bye'", WIDTH + " | $to", "bye | end | Bye"]
    assert edited(before, [], [row.replace("bye", "adieu") for row in before]).send("1").reply == "Bye"


AGENT = """
from autograms_sheet import autograms_function, reply

@autograms_function()
def chatbot():
    total = 0
    width = reply("Width?")
    for n in range(2):
        total += int(reply("Next?"))
    reply(f"{width}: {total}")
"""


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("    total = 0", '    reply("Next?")\n    total = 0'),
        ("    total = 0", '    for m in range(3):\n        reply("Other?")\n    total = 0'),
        ("width", "wide"),
        ("total", "so_far"),
        ("Next?", "Next one?"),
    ],
)
def test_a_python_agent_goes_on_in_its_edited_file(tmp_path, old, new):
    (path := tmp_path / "agent.py").write_text(AGENT)
    session = load(path).start()
    session.send("40")
    session.send("1")
    (path := tmp_path / "edited.py").write_text(AGENT.replace(old, new))
    assert load(path).resume(session.to_json()).send("2").reply == "40: 3"


def test_saved_json_holds_little_of_a_big_sheet(chat):
    rows = [f"| ask | Question {n}? | v{n} | integer" for n in range(1000)]
    talk = chat(sheet(*rows)).send("0").send("1")
    saved = dump_state(talk.state)
    assert len(json.loads(saved)["rows"]) < 10
    talk.state = load_state(saved)
    assert edit(talk, HELLO, *rows).send("2").variables == {"v0": 0, "v1": 1, "v2": 2}
