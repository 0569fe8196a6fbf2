"""Reads an outline: an agent's steps, one a line, as the designer's model writes them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from autograms_sheet.language.normalize import split_outside_brackets

CONDITIONAL = ("if", "elif", "when", "else")
_WITH_BODY = (*CONDITIONAL, "anytime", "timeout")
_WAITING = ("ask", "menu", "chat", "quiz", "handoff")
_SYNONYMS = {"otherwise": "else", "else if": "elif", "go to": "goto", "any time": "anytime"}
_PLAIN = ("title", "say", "write", "set", "goto", "end", "anytime", "help", "review", "wait", "timeout")
_KEYWORDS = (*_PLAIN, *_SYNONYMS, *_WAITING, *CONDITIONAL)
_LINE = re.compile(rf"({'|'.join(_KEYWORDS)})(?![\w'’])\s*(.*)", re.IGNORECASE)
_DECORATION = re.compile(r"^(?:[-*•#]+|\d+[.)])\s+|\*\*|[\x00-\x1f\x7f]")
_FRAME = re.compile(r"(?:```.*|-{3,}|outline:?|#.*)?", re.IGNORECASE)
_EXAMPLE = re.compile(r"""\(\s*["“](.*)["”]\s*\)""")
_QUOTED = re.compile(r'["“]([^"“”]*)["”]')
_LONGEST_LINE, _MOST_LINES, _DEEPEST = 2000, 500, 12


@dataclass(eq=False)
class OutlineStep:
    """`line` is as it was written. `head` comes between the keyword and the colon, and `text` after it."""

    keyword: str
    head: str = ""
    text: str = ""
    line: str = ""
    example: str = ""
    help: str = ""
    body: list["OutlineStep"] = field(default_factory=list)


@dataclass
class Outline:
    title: str
    steps: list[OutlineStep]
    unread: list[str]


def every(steps: list[OutlineStep]) -> Iterator[OutlineStep]:
    for step in steps:
        yield step
        yield from every(step.body)


def unquoted(text: str) -> str:
    return match[1] if (match := _QUOTED.fullmatch(text.strip())) else text.strip()


def _head_and_text(rest: str) -> tuple[str, str]:
    # The colon in 17:30 or in https:// does not end the head.
    masked = re.sub(r"(?<=\d):(?=\d\d)|:(?=//)", "\0", rest)
    head = split_outside_brackets(masked, ":")[0]
    return rest[: len(head)], rest[len(head) :].strip().removeprefix(":").strip()


def _read_line(line: str, depth: int = 0) -> OutlineStep | None:
    match = _LINE.fullmatch(line)
    if not match or depth > _DEEPEST:
        return None
    keyword = _SYNONYMS.get(match[1].lower(), match[1].lower())
    rest = match[2]
    if keyword in ("set", "goto"):
        return OutlineStep(keyword, rest.removeprefix(":").strip(), line=line)
    if keyword != "else" and keyword in _WITH_BODY:
        rest = rest.removeprefix(":").strip()
    head, text = _head_and_text(rest)
    if keyword in _WITH_BODY:
        example = _EXAMPLE.search(head)
        step = OutlineStep(keyword, _EXAMPLE.sub("", head).strip(), "", line, example[1] if example else "")
        if text:
            inner = _read_line(text, depth + 1)
            step.body = [
                inner if inner and inner.keyword != "help" else OutlineStep("say", "", unquoted(text), text)
            ]
        return step
    # "End of the outline" is a remark, and "end" alone is a step.
    stands_alone = keyword in ("end", "handoff", "review") and not head
    is_step = text or stands_alone or (keyword == "ask" and "(" in head)
    return OutlineStep(keyword, head, unquoted(text), line) if is_step else None


def _tidied(steps: list[OutlineStep]) -> list[OutlineStep]:
    """Puts right what small models get wrong in the order and the indentation."""
    kept: list[OutlineStep] = []
    for step in steps:
        step.body = _tidied(step.body)
        lacks_body = kept and kept[-1].keyword in _WITH_BODY and not kept[-1].body
        if lacks_body and step.keyword not in _WITH_BODY:
            kept[-1].body = [step]
        else:
            kept.append(step)
    ends = [step for step in kept if step.keyword == "end"]
    return [step for step in kept if step.keyword != "end"] + ends[-1:]


def _with_a_menu(steps: list[OutlineStep]) -> list[OutlineStep]:
    """Topics need a question before them."""
    topics = [step for step in steps if step.keyword in ("when", "anytime")]
    before = steps[: steps.index(topics[0])] if topics else steps
    asked = (before if any(step.keyword == "when" for step in topics) else steps) if topics else steps
    if not topics or any(step.keyword in _WAITING for step in asked):
        return steps
    for topic in topics:
        topic.keyword = "when"
    if before and before[-1].keyword == "say":
        before[-1].keyword = "menu"
        return steps
    return [*before, OutlineStep("menu", text="How can I help?"), *steps[len(before) :]]


def _without_repeats(steps: list[OutlineStep]) -> list[OutlineStep]:
    """A model that is stuck writes the same lines until it is cut off."""
    seen: dict[tuple[str, ...], OutlineStep] = {}
    for index, step in enumerate(steps):
        may_repeat = step.keyword in ("else", "set")
        seen.setdefault((str(index),) if may_repeat else tuple(each.line for each in every([step])), step)
    return list(seen.values())


def read_outline(text: str, *, whole: bool = True, leave_out: Collection[str] = ()) -> Outline:
    """Never fails. Unless it is the `whole` agent, the steps are to go into one that exists."""
    outline = Outline("", [], [])
    open_blocks: list[tuple[int, list[OutlineStep]]] = [(-1, outline.steps)]
    latest = OutlineStep("")
    for written in text.expandtabs(2).splitlines()[:_MOST_LINES]:
        line = _DECORATION.sub("", written.strip()[:_LONGEST_LINE]).strip()
        step = _read_line(line)
        if step is None:
            outline.unread += [] if _FRAME.fullmatch(written.strip()) else [line]
        elif step.keyword == "help":
            if latest.keyword in ("ask", "menu"):
                latest.help = step.text
            else:
                outline.unread.append(line)
        elif step.keyword == "title":
            if outline.title and outline.steps:
                break
            outline.title = step.text
        else:
            latest = step.body[-1] if step.body else step
            indent = len(written) - len(written.lstrip())
            while indent <= open_blocks[-1][0]:
                open_blocks.pop()
            if line not in leave_out:
                step.body = [each for each in step.body if each.line not in leave_out]
                open_blocks[-1][1].append(step)
            if step.keyword in _WITH_BODY and len(open_blocks) < _DEEPEST:
                open_blocks.append((indent, step.body))
    outline.steps = _tidied(_without_repeats(outline.steps))
    outline.steps = _with_a_menu(outline.steps) if whole else outline.steps
    return outline
