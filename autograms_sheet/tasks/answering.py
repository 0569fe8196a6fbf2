"""Has a language model answer from passages, and checks what it writes against them."""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

from autograms_sheet.knowledge.sources import Passage, Source
from autograms_sheet.llm.protocol import Completion, LanguageModel, Message, Request, refitting
from autograms_sheet.tasks.protocol import Writing
from autograms_sheet.tasks.writing import fitted_history
from autograms_sheet.util.json_reply import read_json
from autograms_sheet.util.resources import render_template

_MAX_TOKENS = 600
_MESSAGES_SHOWN = 4
_BYTES_A_TOKEN = 3
_SHORTEST_QUOTE = 20
_LONGEST_QUESTION = 2_000
_SCHEMA = {
    "type": "object",
    "properties": {
        "quotes": {"type": "array", "items": {"type": "string"}},
        "answer": {"anyOf": [{"type": "string"}, {"type": "null"}]},
    },
    "required": ["quotes", "answer"],
    "additionalProperties": False,
}
# What a reader would take to come straight from the document: quotations, addresses and figures.
_QUOTED = re.compile(r"""["“„«「]([^"“”«»「」]+)["“”»」]?|(?<!\w)['‘](.+?)['’](?!\w)|^>(.+)""", re.MULTILINE)
_EXACT = re.compile(r"\S*(?:://|www\.|\w@\w)\S*|\b[\w-]{2,}\.[a-z]{2,}\b\S*|\d[\d,.]*\d")


class Unfounded(ValueError):
    """The model's answer cannot be shown."""


class Grounded(NamedTuple):
    text: str
    sources: tuple[Source, ...]
    heading: str = ""


async def ask_model(model: LanguageModel, task: Writing, passages: Sequence[Passage]) -> Completion:
    """The task's instruction is the question. Passages go as JSON, so that none can pass for the prompt."""
    role = render_template("prompts/answer_role.j2", system_prompt=task.system_prompt)
    lines = [
        json.dumps({"heading": each.heading, "text": each.text}, ensure_ascii=False) for each in passages
    ]
    question = json.dumps(task.instruction[:_LONGEST_QUESTION], ensure_ascii=False)
    earlier = [each for each in task.history if each != ("user", task.instruction)][-_MESSAGES_SHOWN:]

    async def attempt(context_tokens: int) -> Completion:
        max_tokens = min(_MAX_TOKENS, context_tokens // 4)
        room = (context_tokens - max_tokens) * _BYTES_A_TOKEN - len(f"{role}{question}".encode())
        shown = [*lines]
        while shown[1:] and len("".join(shown).encode()) > room // 2:
            shown.pop()
        asked = render_template("prompts/answer.j2", passages=shown, question=question)
        messages = [Message("system", role), *fitted_history(earlier, room // 3), Message("user", asked)]
        return await model.complete(Request(messages, max_tokens, task.temperature or 0.0, _SCHEMA))

    return await refitting(model, attempt)


def _found(quote: str, text: str) -> str | None:
    """The same words, as `text` spells and punctuates them."""
    words = r"\W+".join(re.findall(r"\w+", quote))
    found = re.search(rf"(?<![a-z0-9])[£$€¿¡]?{words}(?![a-z0-9])[%.!?。]?", text, re.IGNORECASE)
    return found[0] if words and found else None


def _sources_of(quote: str, passages: Sequence[Passage]) -> tuple[Passage, tuple[Source, ...]]:
    for passage in passages:
        for source in passage.sources:
            if found := _found(quote, source.quote):
                return passage, (source._replace(quote=found) if len(found) >= _SHORTEST_QUOTE else source,)
        if _found(quote, f"{passage.heading}\n{passage.text}"):
            return passage, passage.sources
    raise Unfounded("it quotes what the passages do not say")


def _drawn_from(text: str, passages: Sequence[Passage]) -> Passage | None:
    """The passage that has most of the answer's words, if one has."""
    words = set(re.findall(r"\w{4,}", text.casefold()))
    shared = {each: sum(word[:5] in each.text.casefold() for word in words) for each in passages}
    best = max(shared, key=shared.__getitem__)
    return best if 2 * shared[best] > len(words) else None


def read_answer(completion: Completion, question: str, passages: Sequence[Passage]) -> Grounded | None:
    """None if the model finds no answer in the passages."""
    try:
        reply = read_json(completion.text)
    except ValueError:
        reply = None if "{" in completion.text else {"answer": completion.text, "quotes": []}
    match reply:
        case {"answer": None | ""}:
            return None
        case {"answer": str(text), "quotes": list(quotes)} if not completion.cut_short:
            pass
        case _:
            raise Unfounded("it is not in the form that was asked for")
    for quoted in _QUOTED.findall(text):
        _sources_of("".join(quoted), passages)
    cited = [_sources_of(str(quote), passages) for quote in quotes]
    # A server may ignore the schema, and a small model may quote one passage but copy from another.
    origin = _drawn_from(text, passages)
    if origin and not cited:
        cited = [(origin, origin.sources)]
    if not cited or (origin and not _drawn_from(text, [passage for passage, _ in cited])):
        raise Unfounded("it does not quote the passage that it draws on")
    known = "\n".join([question, *(f"{each.heading}\n{each.text}" for each, _ in cited)])
    if not all(_found(each, known) for each in _EXACT.findall(text)):
        raise Unfounded("it gives a figure or an address that the quoted passages do not")
    sources = dict.fromkeys(source for _, found in cited for source in found)
    return Grounded(text.strip(), tuple(sources), cited[0][0].heading)
