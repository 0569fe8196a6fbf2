"""Has a model translate one text, and holds the result to what must not change."""

import re
from collections import Counter

from autograms_sheet.graph.parse.originals import KEPT
from autograms_sheet.llm.protocol import Message
from autograms_sheet.tasks.protocol import Model, Writing
from autograms_sheet.util.resources import render_template


class Untranslated(Exception):
    """Says why, for the author."""


def _numbers(text: str) -> Counter[str]:
    """In any script, and with any separators."""
    found = re.findall(r"\d+", re.sub(r"(?<=\d)[,.\u00a0\u202f ٬](?=\d{3}(?!\d))", "", text))
    return Counter("".join(str(int(digit)) for digit in each) for each in found)


def _masked(text: str) -> tuple[str, dict[str, str]]:
    """Each piece to keep becomes a word in braces, which tells the model what will stand there."""
    kept: dict[str, str] = {}

    def mask(piece: re.Match[str]) -> str:
        word = next(iter(re.findall(r"[^\W\d]\w*", piece[0])), "value")
        while kept.setdefault(f"{{{word}}}", piece[0]) != piece[0]:
            word += "_"
        return f"{{{word}}}"

    return KEPT.sub(mask, text), kept


def _shape(masked: str, kept: dict[str, str]) -> object:
    """Values may move in a sentence, but an `if` must stay before its `endif`."""
    pieces = KEPT.findall(masked)
    statements = [each for each in pieces if kept.get(each, "").startswith("{%")]
    return Counter(pieces), statements, re.findall(r"\?\{|[{}]", KEPT.sub("", masked))


async def translate_text(model: Model, text: str, language: str, note: str = "") -> str:
    """`language` is an English name, and `note` says what the text is. Raises Untranslated."""
    masked, kept = _masked(text)
    if not re.search(r"[^\W\d_]", KEPT.sub("", masked)):
        return text
    role = render_template("prompts/translate.j2", language=language, note=note).strip()
    instruction = f"Give the {language} translation of that text."
    written = await model.write(
        Writing("thought", role, [Message("user", masked)], instruction, 0, {"type": "string"})
    )
    draft = written.value.strip() if isinstance(written.value, str) and not written.cut_short else ""
    if not draft:
        raise Untranslated("the model gave no translation")
    if _shape(draft, kept) != _shape(masked, kept):
        raise Untranslated("the model changed a variable, a formula or a link")
    if _numbers(KEPT.sub(" ", masked)) - _numbers(draft):
        raise Untranslated("the model changed a number")
    return KEPT.sub(lambda piece: kept[piece[0]], draft)
