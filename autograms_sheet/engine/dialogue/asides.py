"""Lets the documents claim a question in the middle of a form, as no condition lists all they cover."""

from dataclasses import replace

from autograms_sheet.engine.context import entries_in_scope
from autograms_sheet.engine.events import Noted
from autograms_sheet.engine.turn import TurnContext
from autograms_sheet.tasks.protocol import SURE, Question, Understanding


def _answers_and_resumes(turn: TurnContext, row: str) -> bool:
    node = turn.graph.nodes[row]
    return node.action.name == "answer" and not node.text and row in turn.graph.can_resume


async def with_documents_heard(turn: TurnContext, question: Question, found: Understanding) -> Understanding:
    """Chooses an `answer` interjection if the documents surely answer a message that nothing else claims."""
    if found.method != "reader" or question.later or not turn.graph.settings.documents:
        return found
    options = enumerate(question.options)
    own = next(
        (n for n, each in options if each.is_interjection and _answers_and_resumes(turn, each.row)), None
    )
    is_claimed = not {found.choice, *found.likely} <= {None, own} or any(
        each.name in found.values and not each.is_free_text for each in question.fields
    )
    if own is None or is_claimed or (found.choice == own and (found.confidence or 0) >= SURE):
        return found
    # "My tap drips" is in the documents too, but it is an answer. So is a question that the user insists on.
    is_question = found.choice == own or found.act == "other" or turn.message.rstrip().endswith("?")
    last = next((each.text for each in reversed(entries_in_scope(turn)) if each.role == "user"), None)
    if is_question and turn.message != last:
        hits = await turn.models.search_documents(turn.graph, turn.message.strip())
        if hits and hits[0].is_sure:
            turn.emit(Noted(turn.node, "the reader was not sure, but the documents answer the message"))
            return replace(found, choice=own, confidence=None, likely=(), values={})
    return found
