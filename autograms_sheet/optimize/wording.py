"""Makes text from a model or from a case fit for a cell, in which it must stay mere words."""

import re

_PLACEHOLDER = re.compile(
    r"\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|(?<!\\)\?\{(?!\{(?!\{)|[%#])(?:\{\{.*?\}\}|.)*?\}|(?<!\\)\$[^\W\d]\w*",
    re.DOTALL,
)
_LABEL = re.compile(
    r"^[^\w`]*(?:new|better|improved|revised) (?:instruction|condition|description)\W*?:\**\s*", re.I | re.M
)
_FENCED = re.compile(r"```[^\n`]*\n(.*?)```|<instruction>(.*?)(?:</instruction>|$)", re.DOTALL)
_QUOTED = re.compile(r'["“`]([^"“”`]*)["”`]')
_INVISIBLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
LONGEST_CONDITION = 200


def one_line(text: str) -> str:
    return " ".join(_INVISIBLE.sub(" ", text).split())


def clipped(text: str, longest: int) -> str:
    return text if len(text) <= longest else f"{text[:longest]}…"


def as_literal(text: str) -> str:
    """Text that an instruction can hold without any of it being filled in or run."""
    text = re.sub(r"\{(?=[{%#])|\?(?=\{)", r"\g<0> ", one_line(text))
    return re.sub(r"\$(?=[^\W\d])", r"\\$", text)


def _without_syntax(text: str) -> str:
    return one_line(re.sub(r'[<>=|"“”]', " ", text).replace(";", ","))


def as_condition(text: str, *, was_quoted: bool) -> str:
    return f'"{re.sub("[“”]", "", text).replace(chr(34), "")}"' if was_quoted else text


def placeholders(text: str) -> list[str]:
    return _PLACEHOLDER.findall(text)


def _unwrapped(reply: str) -> str:
    # A small model may repeat the old text before it labels the new.
    reply = _LABEL.split(_INVISIBLE.sub("", reply).strip())[-1]
    if fenced := _FENCED.search(reply):
        reply = fenced[1] or fenced[2] or ""
    reply = reply.strip().removesuffix("```").strip()
    return quoted[1].strip() if (quoted := _QUOTED.fullmatch(reply)) else reply


def read_condition(reply: str) -> str | None:
    text = _without_syntax(_unwrapped(reply).partition("\n")[0]).rstrip(".")
    return text if 0 < len(text) <= LONGEST_CONDITION else None


def read_instruction(reply: str, old: str) -> str | None:
    """None unless it has just the old placeholders. A plain one that the model left out is put at the end."""
    text, wanted = _unwrapped(reply), placeholders(old)
    spellings = {"".join(each.split()): each for each in wanted}
    text = _PLACEHOLDER.sub(lambda found: spellings.get("".join(found[0].split()), found[0]), text)
    found = placeholders(text)
    if not text or set(found) - set(wanted):
        return None
    if any(each.startswith("{%") for each in wanted):
        return text if found == wanted else None
    return "\n".join([text, *(each for each in dict.fromkeys(wanted) if each not in found)])
