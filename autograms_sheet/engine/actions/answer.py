"""The answer action: says what the documents say to a question, and where."""

import json
import time

from autograms_sheet.engine.context import entries_in_scope, writing_task
from autograms_sheet.engine.events import LookedUp, ModelUsed, Noted
from autograms_sheet.engine.recording import ANSWERING, recorded
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.graph.model import Node
from autograms_sheet.knowledge.sources import Hit
from autograms_sheet.phrases import marked, phrase
from autograms_sheet.tasks.answering import Grounded, Unfounded, ask_model, read_answer

_REPLY_WORDS = 110
_HEADING_WORDS = 12
# Shown a passage that has nothing to do with the question, a small model quotes it and makes up an answer.
_UNRELATED = -10.5


async def _written(turn: TurnContext, node: Node, question: str, hits: list[Hit]) -> Grounded | None:
    """A server's model writes the answer. Otherwise, or if that is unfounded, the best passage is quoted."""
    passages = [*dict.fromkeys(hit.passage for hit in hits if hit.relevance > _UNRELATED)]
    if passages and (model := turn.models.answer_writer(node.cells.get("model"))):
        started = time.perf_counter()
        completion = await ask_model(model, await writing_task(turn, node, "reply", question), passages)
        turn.emit(ModelUsed(node, "answer", completion.usage, time.perf_counter() - started))
        try:
            return read_answer(completion, question, passages)
        except Unfounded as fault:
            turn.emit(Noted(node, f"the model's answer is not shown, as {fault}"))
    if hits and hits[0].is_sure:
        return Grounded(hits[0].passage.text, hits[0].passage.sources, hits[0].passage.heading)
    return None


def with_source(found: Grounded) -> str:
    from autograms_sheet.knowledge.passages import count_words, shortened

    places = []
    for document in dict.fromkeys(source.document for source in found.sources):
        pages = sorted({each.page for each in found.sources if each.document == document and each.page})
        place = marked("{document}, pages {numbers}") if pages[1:] else marked("{document}, page {numbers}")
        places.append(
            phrase(place, document=document, numbers=", ".join(map(str, pages))) if pages else document
        )
    reply = f"{found.text}\n\n" + phrase("Source: {places}", places="; ".join(places))
    room = min(_REPLY_WORDS - count_words(reply), _HEADING_WORDS)
    return (
        f"{reply} ({shortened(found.heading, room)})"
        if found.heading and room > 0 and not places[1:]
        else reply
    )


async def answer_from_documents(turn: TurnContext, node: Node) -> str | None:
    question = (await turn.render(node, node.text) if node.text else turn.state.user_reply).strip()
    hits = await turn.models.search_documents(turn.graph, question)
    asked = [question, [hit.passage.text for hit in hits]]
    found = await recorded(ANSWERING, node, asked, lambda: _written(turn, node, question, hits))
    reply = with_source(found) if found else phrase(turn.graph.settings.not_found_message)
    # Going over old ground after a correction, only what has changed is news.
    if not (turn.is_correcting and any(entry.text == reply for entry in entries_in_scope(turn))):
        turn.emit(LookedUp(node, question, found.sources if found else ()))
        turn.say(node, reply)
        if found:
            sources = json.dumps([each._asdict() for each in found.sources])
            turn.entries[-1] = turn.entries[-1]._replace(sources=sources)
    return found.text if found else None
