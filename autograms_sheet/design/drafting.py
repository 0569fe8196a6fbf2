"""Turns an outline into the tabs of a workbook, and finds what is wrong with them."""

import re
from collections.abc import Collection
from pathlib import Path

from autograms_sheet.authoring.grids import Cells
from autograms_sheet.design.assemble import Assembler
from autograms_sheet.design.checking import Attempt, check
from autograms_sheet.design.outline import read_outline
from autograms_sheet.design.quiz import QUESTION_COLUMNS, QUESTIONS_TAB
from autograms_sheet.design.rehearsal import Rehearsal
from autograms_sheet.design.rows import Arrow, unused_name, written_out
from autograms_sheet.design.steps import Way
from autograms_sheet.design.to_cells import literal
from autograms_sheet.graph.model import Graph
from autograms_sheet.testing.cases import COLUMNS
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.resources import render_template

_COLUMNS = ["name", "action", "instruction", "transitions", "conditions", "examples", "save as", "type"]
_ADDRESS = (
    r"[\w.+-]+@[\w-]+(?:\.[\w-]+)+|(?:https?://)?(?:[\w-]+\.)+(?:com|org|net|edu|gov|io)\b[\w/.-]*(?<!\.)"
)
_PHONE = r"\d{3,}(?:[ -]\d{3,})+"
_NUMBER = r"\d+(?:,\d{3})*(?:\.\d+)?"
# These say how to build the agent, and need not appear in it.
_NOT_A_FACT = re.compile(
    r"\d+(?:[ -]\w+){0,2}[ -](?:questions?|olds?|steps?|tries|times)\b"
    r"|(?:year|grade|level|aged?) [\d-]+|\d+(?:st|nd|rd|th) grade",
    re.IGNORECASE,
)


def _numbers(text: str) -> set[float]:
    return {float(number.replace(",", "")) for number in re.findall(_NUMBER, text)}


def facts_left_out(description: str, text: str) -> list[str]:
    """The description's addresses and numbers that the text lacks. 15% may be 1.15, and over 17 be 18."""
    missing = [
        fact for fact in re.findall(f"{_ADDRESS}|{_PHONE}", description) if fact.lower() not in text.lower()
    ]
    used = _numbers(text)
    near = {round(each, 6) for n in used for each in (n, n + 1, n - 1, n * 100, abs(n - 1) * 100)}
    near |= {int(hour) % 12 for hour in re.findall(r"(\d\d):\d\d", text)}
    plain = _NOT_A_FACT.sub("", re.sub(f"{_ADDRESS}|{_PHONE}", "", description))
    return missing + [number for number in re.findall(_NUMBER, plain) if _numbers(number).isdisjoint(near)]


def facts_made_up(description: str, text: str) -> list[str]:
    found = re.findall(rf"{_ADDRESS}|{_PHONE}|[$£€]{_NUMBER}", text)
    numbers = _numbers(description)
    return [
        fact
        for fact in dict.fromkeys(found)
        if not (_numbers(fact) <= numbers if fact[0] in "$£€" else fact.lower() in description.lower())
    ]


def _tabs(title: str, description: str, made: Assembler, lines: list[dict[str, str]]) -> dict[str, Cells]:
    columns = list(dict.fromkeys([*_COLUMNS, *(c for cells in lines for c in cells if cells[c]), "notes"]))
    prompt = render_template("prompts/designed_agent.j2", description=description).strip()
    settings = [["setting", "value"], ["title", title], ["system prompt", literal(prompt)]]
    tabs = {"Flow": [columns, *([cells.get(column, "") for column in columns] for cells in lines)]}
    if made.questions:
        tabs[QUESTIONS_TAB] = [QUESTION_COLUMNS, *made.questions]
        settings += [["early answers", "no"], ["corrections", "no"]]
    return tabs | {"Settings": settings}


def make_draft(text: str, description: str, out: Path, leave_out: Collection[str] = ()) -> Attempt:
    """The draft has a graph only if neither the validator nor the simulator found an error."""
    outline, made = read_outline(text, leave_out=leave_out), Assembler()
    made.block(outline.steps, Way([Arrow()])).lead_to("end")
    made.add_side_rows()
    lines = written_out(made.rows)
    tabs = _tabs(outline.title or out.stem, description, made, [cells for _, cells in lines])
    if all(row.action in ("say", "end", "set", "python", "decide") for row in made.rows):
        deaf = "The outline never listens to the user. It needs an ask, menu, chat or quiz line."
        return Attempt(tabs, [deaf], outline=text)
    checked = check(tabs, out)
    # A closing remark is harmless, but "collect name: ..." was meant as a step.
    meant = [line for line in outline.unread if re.match(r"[a-z]", line)]
    findings = [*(f'In "{line}": This is not a kind of step.' for line in meant), *made.faults]
    behind, unsound = {("Flow", number): row.line for number, (row, _) in enumerate(lines, start=2)}, []
    for problem in checked.problems:
        line = behind.get(problem.address[:2]) if problem.address else ""
        findings.append(f'In "{line}": {problem.message}' if line else problem.message)
        unsound += [line] if problem.severity == "error" and line else []
    # A model that keeps talking has the whole description in its system prompt.
    if all(row.action != "chat" for row in made.rows):
        findings += [f"The description's {fact} is not used." for fact in facts_left_out(description, text)]
    graph = None if checked.errors else checked.graph
    return Attempt(tabs, list(dict.fromkeys(findings)), graph, text, unsound)


def without_unsound_steps(draft: Attempt, description: str, out: Path) -> Attempt:
    """The last resort, when the model has not put the errors right."""
    left_out: list[str] = []
    while draft.graph is None and (lines := [line for line in draft.unsound if line not in left_out]):
        left_out += lines[:1]
        draft = make_draft(draft.outline, description, out, left_out)
    draft.findings[:0] = [f'"{line}" could not be made to work, and is left out.' for line in left_out]
    return draft


def tests_tab(graph: Graph) -> Cells:
    grid = [list(COLUMNS)]
    for test in wait_for(Rehearsal(graph).tests()):
        test[0]["test"] = unused_name(test[0]["test"], [row[0] for row in grid])
        grid += [[turn.get(column, "") for column in COLUMNS] for turn in test]
    return grid
