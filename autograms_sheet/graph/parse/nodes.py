"""Makes a node from a step: everything that can be read without knowing the other rows."""

import re
from collections.abc import Collection

from autograms_sheet.graph.actions import ACTIONS, SPELLINGS, Action, Family, Takes, find_action
from autograms_sheet.graph.columns import CHOICE_COLUMNS
from autograms_sheet.graph.model import Interjection, Node
from autograms_sheet.graph.parse.rows import FlowRow
from autograms_sheet.graph.parse.timing import read_timeout, read_wait
from autograms_sheet.graph.parse.tools_tab import split_allowance
from autograms_sheet.graph.parse.types import read_type
from autograms_sheet.graph.settings import read_count, read_switch, read_temperature
from autograms_sheet.language.expressions.read import read_call, read_loop, read_python, read_set
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.normalize import split_outside_brackets
from autograms_sheet.language.python.code import is_variable_name
from autograms_sheet.language.types import TypeSpec
from autograms_sheet.problems import Problems, did_you_mean

# Stands in for an action that could not be read, so that the row's other cells are still checked.
UNKNOWN_ACTION = Action("unknown", Family.DECISION, "", waits=True, needs_instruction=False, assigns=False)

_ASSIGNMENT = re.compile(r"([^\W\d]\w*)\s*=(?!=)\s*(.*)", re.DOTALL)
_CALLABLE = re.compile(r"([^()]*?)(\s*)\(([^()]*)\)")


def split_callable(name: str) -> tuple[str, tuple[str, ...] | None]:
    """`price(a, b)` gives the id `price()` and its parameters. "Ask (again)" is an ordinary name."""
    match = _CALLABLE.fullmatch(name) if name.endswith(")") else None
    if not match or not match[1]:
        return name, None
    parameters = tuple(part.strip() for part in match[3].split(",") if part.strip())
    if match[2] and (len(parameters) == 1 or not all(map(is_variable_name, parameters))):
        return name, None
    return f"{match[1]}()", parameters


def lines_of(cell: str) -> tuple[str, ...]:
    return tuple(line.strip() for line in cell.splitlines() if line.strip())


def read_probability(text: str) -> float:
    match = re.fullmatch(r"(\d*\.?\d+)\s*(%?)", text)
    if not match or (value := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise ValueError(f'"{text}" is not a probability. Write a number from 0 to 1, such as 0.25.')
    return value


def _variable_name(text: str) -> str:
    name = text.strip("{} ").removeprefix("$")
    if not is_variable_name(name):
        fixed = re.sub(r"\W+", "_", name).strip("_")
        fixed = fixed if is_variable_name(fixed) else f"my_{fixed}"
        raise CellFault(
            f'"{text}" cannot name a variable. Use letters, digits and underscores, start with a letter, and '
            f"avoid Python's own words. Write: {fixed}",
            "bad-variable-name",
        )
    return name


def _reviewed_variables(source: str) -> tuple[str, ...]:
    names = [name.strip("{} $") for name in re.split(r"[,;\n]", source) if name.strip("{} $")]
    if wrong := next((name for name in names if not is_variable_name(name)), None):
        raise CellFault(
            f'A review row lists variables, such as "name, postcode", and "{wrong}" is not one. Leave the '
            "cell blank to read back every answer. Put any words of your own in a say row above.",
            "bad-variable-name",
        )
    return tuple(dict.fromkeys(names))


def _read_talk(node: Node, step: FlowRow, problems: Problems) -> None:
    """A sheet may have had columns of these names for its own ends, so a stray cell is no error."""
    if node.is_wait:
        node.help = step.read("help", step.text, problems)
        if "optional" in step.cells:
            problems.warning(
                "no-effect", step.address("optional"), "A wait cannot be skipped. Clear this cell."
            )
        return
    if not node.action.waits or node.action.name == "handoff":
        for column in step.cells.keys() & {"help", "optional"}:
            message = f'"{column}" has no effect on a {node.action.name} row. Move it to the row that asks.'
            problems.warning("no-effect", step.address(column), message)
        return
    node.help = step.read("help", step.text, problems)
    try:
        node.is_optional = read_switch(step.cells.get("optional", "no"))
    except ValueError as error:
        problems.warning("bad-value", step.address("optional"), f"{error} Until then, the answer is needed.")
    if node.is_optional and node.action.name == "review":
        node.is_optional = False
        problems.warning(
            "no-effect", step.address("optional"), "A review cannot be skipped. Clear this cell."
        )


def _action(step: FlowRow, problems: Problems) -> Action:
    written = step.cells.get("action", "")
    if action := find_action(written):
        return action
    if written:
        hint = did_you_mean(written, SPELLINGS) or f" The actions are: {', '.join(ACTIONS)}."
        problems.error("unknown-action", step.address("action"), f'There is no action "{written}".{hint}')
    elif not step.is_broken:
        problems.error(
            "missing-action",
            step.address("action"),
            f'The row "{step.cells["name"]}" has no action. Choose one, such as say or chat. If it is only a '
            "heading, start its name with #.",
        )
    return UNKNOWN_ACTION


def _may_choose(step: FlowRow) -> bool:
    """Otherwise a transition row's instruction is only a remark, as it was in AutoGRAMS 0.1."""
    return "conditions" in step.header.columns or not step.cells.keys().isdisjoint(CHOICE_COLUMNS)


def _read_instruction(node: Node, step: FlowRow, source: str) -> None:
    if node.action.takes is Takes.CODE:
        node.code = read_python(source, step.names)
        return
    if node.action.takes is Takes.TIME:
        read_wait(node, step, source)
        return
    if node.action.takes is Takes.FORMULAS:
        node.code = read_set(source, step.names, step.cells.get("save as"))
        return
    if node.action.assigns and (match := _ASSIGNMENT.fullmatch(source)):
        node.output_variable, source = match.groups()
    if node.action.takes is Takes.CALL:
        node.call = read_call(source, step.names)
    elif node.action.takes is Takes.CALLS:
        node.parallel_calls = tuple(
            read_call(line, step.names) for line in split_outside_brackets(source, "\n;,") if line
        )
    elif node.action.name == "review":
        node.reviewed = _reviewed_variables(source)
    elif node.action.name == "agent":
        goal, node.allowance = split_allowance(source)
        node.text = step.text(goal)
    elif node.action.family is not Family.DECISION:
        node.text = step.text(source)
    elif "question" not in step.cells and "transition question" not in step.cells and _may_choose(step):
        node.question = step.text(source)


def _read_interjection(step: FlowRow, problems: Problems) -> Interjection | None:
    cells = step.cells
    if "interjection" in cells and "condition interjection" in cells:
        message = 'This row has both "interjection" and "condition interjection". Keep one.'
        problems.error("conflicting-cells", step.address("interjection"), message)
    condition = cells.get("interjection") or cells.get("condition interjection")
    if not condition:
        return None
    # Beside a condition, the examples belong to that branch.
    examples = "" if "conditions" in cells else cells.get("examples", "")
    return Interjection(
        condition,
        lines_of(f"{examples}\n{cells.get('example interjection', '')}"),
        plain_jump="interjection" not in cells,
        user_instruction=cells.get("user interjection", ""),
        probability=step.read("probability interjection", read_probability, problems),
    )


def _check_cells_suit_action(node: Node, step: FlowRow, problems: Problems) -> None:
    action, cells = node.action, step.cells
    if action.needs_instruction and "instruction" not in cells and not step.is_broken:
        # AutoGRAMS 0.1 ran its own text actions with none, for instance to let the user speak first.
        could_run = action.takes is Takes.TEXT and action.name.startswith(("chat", "thought", "append"))
        report = problems.warning if could_run else problems.error
        report(
            "missing-instruction",
            step.address("instruction"),
            f"This {action.name} row needs an instruction. {action.summary}",
        )
    if action.name == "extract" and "save as" not in cells and not node.output_variable:
        message = 'An extract row needs a variable to put the value in. Name one in the "save as" column.'
        problems.error(
            "missing-save-as", step.address("save as" if "save as" in node.columns else "action"), message
        )
    if "for each" in cells and action.family is not Family.CALL and action is not UNKNOWN_ACTION:
        problems.error(
            "misplaced-cell",
            step.address("for each"),
            '"for each" repeats a call. Move this step to a callable row, such as step(item), and call that '
            "here.",
        )
    if "type" in cells and (node.is_wait or not (action.waits or action.family is Family.THOUGHT)):
        node.type = None if node.is_wait else node.type
        message = f'"type" has no effect on a {action.name} row. To read an answer, use the action ask.'
        problems.warning("no-effect", step.address("type"), message)
    if "save as" in cells and action.family in (Family.DECISION, Family.PROMPT) and not action.waits:
        message = (
            f"A {action.name} row has no result to save. Clear this cell, or use a thought or extract row."
        )
        problems.warning("no-effect", step.address("save as"), message)


def read_node(step: FlowRow, node_id: str, tab_names: Collection[str], problems: Problems) -> Node:
    cells = step.cells
    node = Node(
        node_id, _action(step, problems), step.header.tab.name, step.number, cells, step.header.columns
    )
    node.parameters = split_callable(cells.get("name", ""))[1]
    for parameter in node.parameters or ():
        if not is_variable_name(parameter) or (node.parameters or ()).count(parameter) > 1:
            problems.error(
                "bad-variable-name",
                step.address("name"),
                f'Brackets make this row callable, and "{parameter}" cannot be a parameter. List different '
                "variable names, such as price(nights, guests), or take the brackets out.",
            )
            break
    if node.action is not UNKNOWN_ACTION:
        step.read("instruction", lambda source: _read_instruction(node, step, source), problems)
    if not cells.keys() <= {"name", "action", "instruction", "transitions", "conditions"}:
        node.save_as = step.read("save as", _variable_name, problems)
        node.type = step.read(
            "type", lambda text: read_type(text, tab_names, step.names), problems, "bad-type"
        )
        node.for_each = step.read("for each", lambda text: read_loop(text, step.names), problems)
        node.temperature = step.read("temperature", read_temperature, problems)
        node.exchanges_shown = step.read("transition context", read_count, problems) or 1
        node.interjection = _read_interjection(step, problems)
        column = "question" if "question" in cells else "transition question"
        question = step.read(column, step.text, problems)
        node.question = question or node.question
        _read_talk(node, step, problems)
        read_timeout(node, step, problems)
    if node.action.name == "review":
        if node.type and node.type.kind != "yes/no":
            message = "A review row always asks for a yes or a no. Clear this cell."
            problems.warning("no-effect", step.address("type"), message)
        node.type = TypeSpec("yes/no")
    _check_cells_suit_action(node, step, problems)
    return node
