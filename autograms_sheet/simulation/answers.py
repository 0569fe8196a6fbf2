"""Makes up the messages that a user might send at a row that waits."""

from collections import ChainMap
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

from autograms_sheet.engine.dialogue.fields import kind_of
from autograms_sheet.engine.dialogue.form_rules import objection_to
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import BranchKind, Node
from autograms_sheet.language.clock import telling_time
from autograms_sheet.language.parsers.reader import NOT_PLAIN, Reader, Unreadable
from autograms_sheet.problems import RunError
from autograms_sheet.simulation.fakes import NONE_OF_THESE, Answer
from autograms_sheet.simulation.sample_values import (
    as_a_model_gives,
    as_message,
    further_values,
    guess_values,
    options_of,
)
from autograms_sheet.simulation.value_uses import ClueFinder
from autograms_sheet.testing.turns import SOME_FILE, UNTIL_TIMER

_BESIDE_THE_POINT = "Hmm, let me think about that"


def _typed_answers(reader: Reader, node: Node, values: Iterable[Any]) -> Iterator[Answer]:
    for value in values:
        raw = as_a_model_gives(value)
        # Some locales write 2,5. A guess that the row would refuse is left out.
        text = "\n".join(value) or "none" if kind_of(node) == "several of" else as_message(value)
        for message in dict.fromkeys((text, text.replace(".", ","))):
            with suppress(Unreadable):
                if reader.read_plain(message) in (reader.check(raw), NOT_PLAIN):
                    yield Answer(message, value=raw)
                    break


def answers_at(turn: TurnContext, clues: ClueFinder, *, tries_harder: bool = False) -> list[Answer]:
    """For the row that the turn's state waits at, leaving interjections aside."""
    silence = [Answer(UNTIL_TIMER)] if turn.state.timer else []
    if turn.node.is_wait and silence and not turn.doubt:
        return silence
    with telling_time(turn.clock):
        return [*_messages_at(turn, clues, tries_harder), *silence]


def _messages_at(turn: TurnContext, clues: ClueFinder, tries_harder: bool) -> list[Answer]:
    node = turn.node
    if turn.doubt and turn.doubt.labels:
        return list(map(Answer, turn.doubt.labels))
    if not node.action.waits:  # A tool asks for permission.
        return [Answer("yes", value=True), Answer("no", value=False)]
    words = [branch for branch in node.branches if branch.kind is BranchKind.WORDS]
    answers = [Answer((*branch.examples, branch.condition)[0], branch.condition) for branch in words]
    known, uses = ChainMap(turn.variables, dict(turn.tables(node))), clues.about(node)
    if node.takes_file:
        answers.insert(0, Answer(SOME_FILE))
    elif node.type:
        # Its choices may have gone since the row asked. Any message then shows that failure.
        with suppress(RunError):
            reader = turn.reader(node)
            values = guess_values(node.type, uses, known, options_of(node, reader.schema, known))
            values = further_values(node.type.kind, uses.values(known)) if tries_harder else values
            answers = [*_typed_answers(reader, node, values), *answers]
    elif not words or uses.is_used:
        texts = (
            further_values("text", uses.values(known)) if tries_harder else guess_values(None, uses, known)
        )
        answers += map(Answer, texts)
    if words or not answers or (node.type and node.on_error):
        answers.append(Answer(_BESIDE_THE_POINT, NONE_OF_THESE))
    return [*answers, Answer("skip")] if node.is_optional else answers


async def sorted_by_validity(turn: TurnContext, answers: list[Answer]) -> tuple[list[Answer], list[Answer]]:
    """Those that meet the row's `valid if`, and a few of the rest: a skip, one refusal and one failure."""
    valid, rest = [], {}
    for answer in answers:
        if (turn.node.type and answer.value is None) or answer.message == UNTIL_TIMER:
            rest[answer.message] = answer
            continue
        try:
            value = turn.reader(turn.node).check(answer.value) if turn.node.type else answer.message
            with telling_time(turn.clock):
                objection = await objection_to(turn, turn.node, value, answer.message)
            if objection:
                rest.setdefault("refused", answer)
            else:
                valid.append(answer)
        except RunError:
            rest.setdefault("failed", answer)
    return valid, list(rest.values())


def interjecting(node: Node) -> Answer:
    assert node.interjection
    return Answer((*node.interjection.examples, node.interjection.condition)[0], interjection=node.id)
