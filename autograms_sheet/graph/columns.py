"""The columns of a flow tab. The loader and the header hints in new workbooks read this table."""

from collections.abc import Mapping, Sequence

from autograms_sheet.problems import fold

HINTS = {
    "name": "What other rows call this one. Leave it blank for a step that nothing jumps to.",
    "action": "What this row does. Leave it blank to add one more branch to the row above.",
    "instruction": "The text to say, or what the model should do. {{ name }} inserts a variable.",
    "transitions": "The name of the row to go to, or end. Blank goes on to the next row.",
    "conditions": "When to take that transition: plain words, a rule such as guests > 8, or otherwise.",
    "save as": "The name of a variable, which keeps the user's answer or this row's result.",
    "type": "What kind of answer to accept, such as integer, date or one of: tea, coffee.",
    "optional": "Write yes to let the user skip this question. Its variable is then blank.",
    "help": "What to say when the user asks why this is needed, or what is meant.",
    "only if": "A rule such as guests > 8. If it is false, the row is passed over and its variable is blank.",
    "valid if": "A rule on the answer, such as age >= 18. If it is false, the question is asked again.",
    "invalid message": "What to say first when the answer breaks the rule under valid if.",
    "timeout": "How long to wait for a reply, such as 10 minutes. Then the branch no reply is taken.",
    "question": "What the model should ask itself when it chooses between conditions in words.",
    "examples": "Things a user might say for this branch or interjection, one per line.",
    "interjection": "When to jump here from anywhere, in plain words. Go back with the transition resume.",
    "on error": "The row to go to if this one fails. The variable error then holds the message.",
    "for each": "Repeats a call for each item of a list or table: q in Questions",
    "inputs": "On a callable row: other callable rows whose results it gets, as the list inputs.",
    "model": "Another model, for this row alone.",
    "temperature": "From 0 (the same each time) to 2 (adventurous), for this row alone.",
    "notes": "Your own notes. The agent ignores them.",
}

FORM_COLUMNS = ("only if", "valid if", "invalid message")
CHOICE_COLUMNS = tuple(f"transition choice {letter}" for letter in "abcde")
USER_INSTRUCTION_COLUMNS = tuple(f"user instruction transition {letter}" for letter in "abcde")

_VISIT_HISTORY = "Keep a variable in a python row, and test it in a rule instead."
_PROMPT_LAYOUT = "Put what the reply should be like in the instruction instead."
_BOOKKEEPING = "It had none in AutoGRAMS 0.1 either, so the column can go."
# AutoGRAMS 0.1 columns that do nothing here, and what to do instead.
WITHOUT_EFFECT = {
    **dict.fromkeys(
        (
            "prerequisite states",
            "blocking states",
            "up weight states",
            "down weight states",
            "required revisit",
        ),
        _VISIT_HISTORY,
    ),
    **dict.fromkeys(("reply start", "instruction template"), _PROMPT_LAYOUT),
    **dict.fromkeys(("instruction short", "conv context", "lineno", "def type"), _BOOKKEEPING),
}

LEGACY_COLUMNS = (
    "transition question",
    *CHOICE_COLUMNS,
    "question prompt",
    "transition context",
    "boolean condition",
    "condition interjection",
    "example interjection",
    "state category",
    "conv scope",
    *USER_INSTRUCTION_COLUMNS,
    "user interjection",
    "probability interjection",
    "transition probs",
    *WITHOUT_EFFECT,
)

# These do not tell which kind of sheet this is: AutoGRAMS 0.1 has the first five too, and an author may
# have added the others to such a sheet for their own ends.
SHARED_WITH_LEGACY = frozenset(
    {"name", "action", "instruction", "transitions", "notes", "help", "optional", "timeout", *FORM_COLUMNS}
)

KNOWN_HEADERS = {name: name for name in (*HINTS, *LEGACY_COLUMNS)} | {
    # Its heading alone stands for the setting, in a single CSV file.
    "python values": "python values",
    "time out": "timeout",
    "node name": "name",
    "action type": "action",
    "transition": "transitions",
    "condition": "conditions",
}


def column_named(header: str) -> str | None:
    return KNOWN_HEADERS.get(fold(header))


def flow_grid(lines: Sequence[Mapping[str, str]]) -> list[list[str]]:
    """A header and these lines, with the first five columns and any others that are used."""
    used = dict.fromkeys([*list(HINTS)[:5], *(column for line in lines for column in line)])
    columns = [column for column in dict.fromkeys([*HINTS, *used]) if column in used]
    columns.sort(key=lambda column: column == "notes")
    return [columns, *([line.get(column, "") for column in columns] for line in lines)]
