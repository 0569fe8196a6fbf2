"""A quiz is a table of questions, which a teacher can edit, and one function that asks and marks each."""

import re
from collections.abc import Callable

from autograms_sheet.design.outline import unquoted
from autograms_sheet.design.rows import Arrow, Row

QUESTIONS_TAB = "Questions"
QUESTION_COLUMNS = ["question", "answer", "hint"]


def read_question(text: str) -> list[str] | None:
    parts = [re.sub(r"(?i)^(?:answer|hint):\s*", "", unquoted(part)) for part in text.split("|")]
    question, answer, hint = [*parts, "", ""][:3]
    return [question, answer.rstrip("."), hint] if question and answer else None


def each_question(skipped: int, count: int) -> str:
    """For the "for each" cell of a quiz that takes some of the tab's questions."""
    rows = f"DROP({QUESTIONS_TAB}, {skipped})" if skipped else QUESTIONS_TAB
    return f"q in TAKE({rows}, {count})"


def question_rows(questions: list[list[str]], name_for: Callable[[str], str]) -> list[Row]:
    """Numbers are marked by a rule. Words are too if they match, and else by the model."""
    ask, missed, hint, right, wrong = map(name_for, ("question", "missed", "hint", "right", "wrong"))
    if all(re.fullmatch(r"-?(?:0|[1-9]\d{0,8})(?:\.\d+)?", answer) for _, answer, _ in questions):
        asking = Row(ask, "ask", "{{ q.question }}", "", {"save as": "given", "type": "number"})
        asking.arrows = [Arrow(right, "given = q.answer"), Arrow(missed)]
    else:
        judge = "The right answer is: {{ q.answer }}. Is the user's answer the same?"
        asking = Row(ask, "chat_exact", "{{ q.question }}", "", {"save as": "given", "question": judge})
        matches = Arrow(right, 'OR(TRIM(given) = q.answer & {"", ".", "!"})')
        asking.arrows = [matches, Arrow(right, "the answer is right"), Arrow(missed)]
    return [
        Row("ask_one(q)", "set", "misses = 0", "", {}, [Arrow(ask)]),
        asking,
        Row(
            missed,
            "set",
            "misses = misses + 1",
            "",
            {},
            [Arrow(hint, 'AND(q.hint <> "", misses = 1)'), Arrow(wrong)],
        ),
        Row(hint, "say", "Not quite. {{ q.hint }}", "", {}, [Arrow(ask)]),
        Row(right, "say", "Correct!", "", {}, [Arrow("return 1")]),
        Row(wrong, "say", "No, the answer is {{ q.answer }}.", "", {}, [Arrow("return 0")]),
    ]
