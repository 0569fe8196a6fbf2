import random

import pytest

from autograms_sheet.authoring.legacy import keep_braces_as_text
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.template.text import parse_text
from autograms_sheet.runtime.loading import check_source
from tests.authoring.books import cells, graph_of, write

HEADER = [
    "Name",
    "Action",
    "Instruction",
    "Transitions",
    "Transition Question",
    "Transition Choice A",
    "Transition Choice B",
    "Owner",
]


def choosing(choice, action="chat_exact", text="Tea?", last="bye"):
    return [
        HEADER,
        ["setup", "python_function", "ready = True", "ask"],
        ["ask", action, text, f"ask, {last}", "Which?", choice, "no", "sales"],
        [last, "chat_exact", "Bye", "quit"],
    ]


def test_choices_become_a_branch_a_row_and_still_take_the_closest(run):
    run("convert", write("old.csv", Flow=choosing("yes")), "-o", "new.csv")
    assert cells("new.csv")["new"] == [
        ["name", "action", "instruction", "transitions", "conditions", "question", "Owner", "python values"],
        ["setup", "python_function", "ready = True", "ask"],
        ["ask", "chat_exact", "Tea?", "ask", "yes", "Which?", "sales"],
        ["", "", "", "bye", "no"],
        ["", "", "", "closest", "otherwise"],
        ["bye", "chat_exact", "Bye", "quit"],
    ]
    graph, problems = check_source("new.csv")
    assert (graph.nodes["ask"].always_closest, len(graph.nodes["ask"].branches), problems) == (True, 2, [])


def test_a_row_that_does_not_wait_takes_the_closest_anyway(run):
    run("convert", write("old.csv", Flow=choosing("yes", "thought")), "-o", "new.csv")
    assert not any("closest" in row for row in cells("new.csv")["new"])


@pytest.mark.parametrize(
    "choice",
    [
        "otherwise",
        "Default",
        "age > 18",
        "ready",
        "not ready",
        "tea; coffee",
        "a | b",
        '"tea"',
        "it's = 'so'",
        "two\nlines",
        "=1",
    ],
)
def test_a_choice_stays_the_same_words(run, choice):
    run("convert", write("old.csv", Flow=choosing(choice)), "-o", "new.xlsx")
    graph, problems = check_source("new.xlsx")
    branch = graph.nodes["ask"].branches[0]
    assert (branch.kind, branch.condition, problems) == ("words", choice.replace("\n", " "), [])
    assert "transition choice a" not in cells("new.xlsx")["Flow"][0]


@pytest.mark.parametrize("flow", [choosing("says \"x\" = 'y'"), choosing("yes", last="closest")])
def test_choices_that_cannot_be_conditions_are_kept_and_reported(run, flow):
    assert 'Kept "transition choice a"' in run("convert", write("old.csv", Flow=flow), "-o", "new.csv").output
    assert graph_of("new.csv").nodes["ask"].branches[0].condition == flow[2][5]


def test_braces_stay_text(run):
    run(
        "convert",
        write("old.csv", Flow=choosing("yes", text="{{name}} {% x %} $ready?{#$ready}")),
        "-o",
        "new.csv",
    )
    assert graph_of("new.csv").nodes["ask"].text.render({"ready": 1}) == "{{name}} {% x %} 1#1"


def test_any_old_text_reads_the_same_with_jinja():
    rng, compared = random.Random(1), 0
    pieces = ["{", "{", "}", "}", "%", "#", "?", "?{", "\\", "$a", "$b", " ", "\n", '"', "x"]
    for _ in range(600):
        source = "".join(rng.choices(pieces, k=rng.randint(1, 9))).strip()
        try:
            expected = parse_text(source, jinja=False).render({"a": "{{1}}"})
        except CellFault:
            continue
        compared += 1
        assert parse_text(keep_braces_as_text(source)).render({"a": "{{1}}"}) == expected, source
    assert compared > 200


def test_columns_with_no_equal_are_kept_and_empty_ones_dropped(run):
    flow = """
        | Name | Action     | Instruction | Transitions | Boolean Condition | Conv Scope | Condition Interjection |
        | go   | python     | n = 1       | x.*         |                   |            |                        |
        | x.a  | chat_exact | One         | go          | n == 1            |            |                        |
        | x.b  | chat_exact | Other       | go          |                   |            | is lost                |
    """
    output = run("convert", write("old.csv", Flow=flow), "-o", "new.csv").output
    assert 'Kept "boolean condition"' in output
    assert 'Kept "condition interjection"' in output
    assert "conv scope" not in cells("new.csv")["new"][0]
    assert graph_of("new.csv").nodes["x.b"].interjection.plain_jump


@pytest.mark.parametrize(
    ("transitions", "conditions"),
    [("closest", ""), ("end, closest", "yes; no"), ("end, closest", "1 > 0; otherwise")],
)
def test_closest_needs_otherwise_and_words(transitions, conditions):
    write(
        "a.csv",
        Flow=[
            ["action", "instruction", "transitions", "conditions"],
            ["chat_exact", "Hi", transitions, conditions],
        ],
    )
    assert [(p.code, p.address.cell) for p in check_source("a.csv")[1].errors] == [("unknown-target", "C2")]


@pytest.mark.parametrize("out", ["new.xlsx", "folder"])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [(None, False), ([["value", "setting"], ["Old", "title"]], False), ([["built-in replies", "yes"]], True)],
)
def test_the_built_in_replies_stay_as_they_were(run, out, settings, expected):
    tabs = {"Settings": settings} if settings else {}
    run("convert", write("old.xlsx", Flow=choosing("yes"), **tabs), "-o", out)
    graph, problems = check_source(out)
    assert (graph.has_built_in_replies, problems) == (expected, [])


def test_a_lone_csv_file_cannot_keep_them_off_and_says_so(run):
    output = run("convert", write("old.csv", Flow=choosing("yes")), "-o", "new.csv").output
    assert "To keep them off, write a workbook or a folder" in output
