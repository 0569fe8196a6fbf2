"""The manual's examples run, and its reference pages leave nothing out."""

import ast
import asyncio
import json
import re
from pathlib import Path

import pytest

from autograms_sheet.cli.terminal import COMMANDS
from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.actions import SPELLINGS
from autograms_sheet.graph.build import build_graph
from autograms_sheet.graph.columns import HINTS, LEGACY_COLUMNS
from autograms_sheet.graph.settings import SETTINGS
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.scripted import ScriptedModel
from autograms_sheet.testing.cases import read_cases
from autograms_sheet.testing.runner import run_case
from autograms_sheet.testing.turns import take_turn
from docs.scripts import write_commands
from tests.tables import book

ROOT = Path(__file__).parents[1]
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
}
TABLE = r"(?:^\|.*\n)+"
# A flow table, any tabs that go with it, and a conversation, with a script if it needs a model.
EXAMPLE = re.compile(
    rf"(?P<flow>^(?:\| name )?\| action \| instruction \|.*\n{TABLE})(?P<tabs>(?:\nThe \*\*\w+\*\* tab:\n\n{TABLE})*)"
    r"(?:\n<img .*\n)?(?:\n(?:<!-- script: (?P<script>.*) -->\n)?```text\n(?P<talk>Agent: (?s:.*?))```)?",
    re.MULTILINE,
)
EXAMPLES = {
    f"{name}:{text.count(chr(10), 0, found.start()) + 1}": found
    for name, text in PAGES.items()
    for found in EXAMPLE.finditer(text)
}


def without_rule(table):
    return re.sub(r"(?m)^[|\-: ]+\n", "", table).replace("`", "")


async def conversation(interpreter, messages):
    state = (await interpreter.start()).state
    talk = f"Agent: {state.reply}\n"
    for message in messages:
        state = (await take_turn(interpreter, state, message)).state
        talk += f"You: {message}\nAgent: {state.reply}\n"
    return talk


@pytest.mark.parametrize("place", EXAMPLES)
def test_an_example_sheet_is_valid_and_says_what_is_shown(place):
    example = EXAMPLES[place]
    tabs = {
        name: without_rule(table)
        for name, table in re.findall(rf"The \*\*(\w+)\*\* tab:\n\n({TABLE})", example["tabs"], re.MULTILINE)
    }
    graph, problems = build_graph(book(without_rule(example["flow"]), **tabs))
    assert [str(problem) for problem in problems] == []
    if "Tests" in tabs:
        cases, faults = read_cases(graph)
        interpreter = Interpreter(graph, Models(graph, ScriptedModel([])))
        results = [asyncio.run(run_case(interpreter, case)) for case in cases]
        assert (list(faults), [result.failures for result in results]) == ([], [[]] * max(1, len(cases)))
    if example["talk"]:
        models = Models(graph, ScriptedModel(json.loads(example["script"] or "[]")))
        messages = re.findall(r"(?m)^You: (.*)", example["talk"])
        assert (
            asyncio.run(conversation(Interpreter(graph, models, allow_self_modify=True), messages))
            == example["talk"]
        )


def test_every_conversation_shown_is_run():
    shown = sum(text.count("```text\nAgent: ") for text in PAGES.values())
    assert shown == sum(bool(example["talk"]) for example in EXAMPLES.values()) > 0


@pytest.mark.parametrize(
    ("page", "names"),
    [
        ("docs/sheets.md", [*HINTS, *SPELLINGS, *SETTINGS]),
        (
            "docs/programmers/autograms-0.1.md",
            [name for name in LEGACY_COLUMNS if not re.search(" [b-e]$", name)],
        ),
        ("docs/chat.md", list(COMMANDS)),
    ],
)
def test_the_reference_is_complete(page, names):
    assert [name for name in names if not re.search(rf"`{re.escape(name)}[` ]", PAGES[page])] == []


def test_the_page_of_commands_is_up_to_date():
    assert PAGES["docs/commands.md"] == write_commands.page(), "Run: python docs/scripts/write_commands.py"


def problem_codes():
    """The hyphenated words passed to whatever reports a problem."""
    reporters = {
        "error",
        "warning",
        "report",
        "refusal",
        "partial",
        "Problem",
        "CellFault",
        "__init__",
        "_refuse",
        "_warn",
    }
    for path in (ROOT / "autograms_sheet").rglob("*.py"):
        for call in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if (
                isinstance(call, ast.Call)
                and getattr(call.func, "attr", getattr(call.func, "id", "")) in reporters
            ):
                for part in (
                    part
                    for argument in call.args
                    for part in ast.walk(argument)
                    if not isinstance(argument, ast.JoinedStr)
                ):
                    if isinstance(part, ast.Constant) and re.fullmatch(
                        r"[a-z]+(-[a-z0-9]+)+|unreachable", str(part.value)
                    ):
                        yield part.value


def test_every_problem_code_is_explained():
    codes = set(problem_codes())
    assert "unknown-target" in codes
    assert sorted(code for code in codes if f"`{code}`" not in PAGES["docs/problems.md"]) == []


def anchors(text):
    return {
        re.sub(r"[^\w\- ]", "", heading).strip().lower().replace(" ", "-")
        for heading in re.findall(r"(?m)^#+ (.*)", text)
    }


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    # Markdown that is shown as code is no link.
    broken, text = [], re.sub(r"`[^`\n]+`", "", PAGES[page])
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)|<img src=\"([^\"]+)", text):
        path, _, anchor = "".join(link).partition("#")
        target = ((ROOT / page).parent / path) if path else ROOT / page
        if not target.exists() or (anchor and anchor not in anchors(target.read_text(encoding="utf-8"))):
            broken.append("".join(link))
    assert broken == []


def test_the_index_lists_every_page():
    listed = {f"docs/{path}" for path in re.findall(r"\]\(([^)#]+)\)", PAGES["docs/README.md"])}
    assert {page for page in PAGES if page.startswith("docs/")} - listed == {"docs/README.md"}
