"""Works out, from the sheet alone, which models must be on this computer, and which rows call for each.

It follows `classify/classifier.py`. `validate` uses it, so it imports nothing heavy.
"""

from collections.abc import Iterator
from copy import copy
from functools import cached_property

from autograms_sheet.embeddings.files import LARGE_ENGLISH, MULTILINGUAL, MeaningModel, for_tables
from autograms_sheet.graph.actions import Family
from autograms_sheet.graph.model import BranchKind, Graph, Node, TargetKind
from autograms_sheet.llm.names import kind_of, language_model_of
from autograms_sheet.phrases.catalogue import base_of
from autograms_sheet.tasks.classify.judged import is_judged_by_model
from autograms_sheet.tasks.classify.wording import can_do_alone, short_answer
from autograms_sheet.tasks.names import Names, reader_chooses
from autograms_sheet.tasks.need import Need, Source
from autograms_sheet.understanding.english import is_english_sheet

_WRITERS = {"chat", "chat_suffix", "tell", "thought", "thought_qa", "extract", "agent"}
_SELF_MODIFYING = "for rows that the agent may add"


def _sheets_words(graph: Graph) -> Iterator[str]:
    for node in graph.nodes.values():
        yield from _conditions(node)
        yield from [node.interjection.condition] if node.interjection else ()
        yield from [node.text.source] if node.text else ()


def is_english_graph(graph: Graph) -> bool:
    return is_english_sheet(graph.settings.language or graph.settings.locale, _sheets_words(graph))


def is_english_talk(graph: Graph, language: str, is_english_sheet: bool) -> bool:
    return base_of(language) == "en" if language in graph.languages.others else is_english_sheet


def is_all_english(graph: Graph) -> bool:
    """If not, one index serves questions in every language."""
    return is_english_graph(graph) and all(base_of(each) == "en" for each in graph.languages.others)


def _conditions(node: Node) -> list[str]:
    return [branch.condition for branch in node.branches if branch.kind is BranchKind.WORDS]


def _is_worded(condition: str) -> bool:
    """The reader tells a bare yes, no or maybe with no other model."""
    return not short_answer(condition)


def _rows_in_play(graph: Graph, callee: Node | None) -> list[Node]:
    """A call runs only what it leads to, and so does an imported sheet."""
    pending = [callee] if callee else [node for node in graph.nodes.values() if not node.namespace]
    found = {node.id for node in pending}
    while pending:
        node = pending.pop()
        calls_a_variable = node.action.family is Family.CALL and not any(node.callees())
        if calls_a_variable or any(target.kind is TargetKind.VARIABLE for target in node.targets()):
            return [*graph.nodes.values()]
        others = {*node.successors(), *node.callees(), *(each.source for each in node.inputs)} - found
        found |= others
        pending += (graph.nodes[other] for other in others)
    return [node for node in graph.nodes.values() if node.id in found]


class Needs:
    """`callee` is the row that is called from outside, with no user, if that is all that will run."""

    def __init__(
        self, graph: Graph, names: Names, *, may_self_modify: bool, callee: Node | None = None
    ) -> None:
        self._graph, self._names = graph, names.after_edit(graph)
        self._may_self_modify, self._callee = may_self_modify, callee
        self._rows = _rows_in_play(graph, callee)
        self._language = graph.languages.first

    @cached_property
    def _in_each_language(self) -> list["Needs"]:
        copies = [copy(self) for _ in self._graph.languages.offered]
        for own, language in zip(copies, self._graph.languages.offered, strict=True):
            own._language = language
        return copies

    @cached_property
    def models(self) -> list[Need]:
        found: dict[Source, dict[str, dict[str, Node]]] = {}
        for node in self._rows:
            for source, why, row in (each for own in self._in_each_language for each in own._of_row(node)):
                found.setdefault(source, {}).setdefault(why, {})[row.id] = row
        return [Need(source, rows, self._graph.host) for source, rows in found.items()]

    @cached_property
    def uses_reader(self) -> bool:
        """The reader ships in the package, so it only has to be loaded."""
        graph = self._graph
        for node in self._rows:
            if self._reads_message(node) and (name := self._model_of(node)):
                reads = reader_chooses(graph, name) and (graph.interjections or self._must_understand(node))
                if graph.has_built_in_replies or reads:
                    return any(own._is_english for own in self._in_each_language)
        return False

    @cached_property
    def _is_english(self) -> bool:
        return is_english_talk(self._graph, self._language, is_english_graph(self._graph))

    @cached_property
    def _out_of_earshot(self) -> set[str]:
        """Rows that may have no message to read, though others like them do."""
        graph = self._graph
        if self._callee:
            return {node.id for node in self._rows}
        entries = [node.callee for node in self._rows if node.action.name == "local_function"]
        # A conversation can be given back before the user has said a word.
        opening = graph.reached_without_waiting(filter(None, [graph.start]))
        first = {graph.start, *(row for each in opening for row in graph.nodes[each].successors())}
        handoffs = [graph.nodes[row] for row in first if row and graph.nodes[row].action.name == "handoff"]
        entries += [row for node in handoffs for row in node.successors()]
        return graph.reached_without_waiting(filter(None, entries)) | {node.id for node in handoffs}

    def _model_of(self, node: Node) -> str | None:
        name = self._names.for_row(node.cells.get("model"))
        return name if name and kind_of(name) != "script" else None

    def _reads_message(self, node: Node) -> bool:
        return not self._callee and (node.confirms or (node.action.waits and node.action.name != "handoff"))

    def _must_understand(self, node: Node) -> bool:
        """In a form, any reply may answer a later question or correct an earlier one."""
        wants_value = node.type or node.confirms or self._graph.has_questions
        return bool(_conditions(node) or (self._reads_message(node) and wants_value))

    def _of_row(self, node: Node) -> Iterator[tuple[Source, str, Node]]:
        name, adds_rows = self._model_of(node), node.changes_rows and self._may_self_modify
        if node.action.name == "search":
            yield from ((model, "to search", node) for model in self._for_search)
        if node.action.name == "answer":
            yield from ((model, "to answer from documents", node) for model in self._for_documents)
        if adds_rows and not self._names.is_scripted and self._graph.namespaces[""].tables:
            yield from ((model, _SELF_MODIFYING, node) for model in self._for_search)
        if name and kind_of(name) == "local":
            yield from ((language_model_of(name), why, node) for why in self._language_jobs(node, name))
        if name and reader_chooses(self._graph, name):
            yield from ((self._for_choosing, why, row) for why, row in self._meaning_jobs(node, name))
        # An added row has the main model, whichever row adds it.
        if adds_rows and (main := self._names.main) and not self._names.is_scripted:
            if kind_of(main) == "local":
                yield language_model_of(main), _SELF_MODIFYING, node
            if reader_chooses(self._graph, main):
                yield self._for_choosing, _SELF_MODIFYING, node

    @cached_property
    def _for_search(self) -> tuple[MeaningModel, ...]:
        return for_tables(is_english=is_all_english(self._graph))

    @cached_property
    def _for_documents(self) -> tuple[MeaningModel, MeaningModel]:
        from autograms_sheet.tasks.documents import models_for, shelf_of

        return models_for(shelf_of(self._graph), is_english=is_all_english(self._graph))

    @property
    def _for_choosing(self) -> MeaningModel:
        return LARGE_ENGLISH if self._is_english else MULTILINGUAL

    def _language_jobs(self, node: Node, name: str) -> Iterator[str]:
        graph = self._graph
        if node.action.name in _WRITERS:
            yield "to write"
        if is_judged_by_model(graph, node) or (_conditions(node) and node.id in self._out_of_earshot):
            yield "to judge conditions"
            return
        must_understand = self._must_understand(node) or (graph.interjections and self._reads_message(node))
        if not reader_chooses(graph, name):
            # The reader spots "stop" all the same, but the answer to "Do you want to stop?" is a choice.
            if must_understand or (
                self._reads_message(node) and graph.has_built_in_replies and self._is_english
            ):
                yield 'to understand messages, as "similarity shortcut" is no'
        elif must_understand and not self._is_english:
            asides = [row.interjection.condition for row in graph.interjections if row.interjection]
            # Going without depends on asking back.
            if not (
                graph.has_built_in_replies and can_do_alone(self._language, [*_conditions(node), *asides])
            ):
                yield "to understand messages, as the sheet is not in English"

    def _meaning_jobs(self, node: Node, name: str) -> Iterator[tuple[str, Node]]:
        graph, why = self._graph, "to choose a branch"
        if self._callee:
            return
        is_judged = is_judged_by_model(graph, node)
        if not is_judged and any(_is_worded(each) or not self._is_english for each in _conditions(node)):
            yield why, node
        if not self._reads_message(node):
            return
        # Even a judged row leaves these to the reader, when one of its rules holds.
        for row in graph.interjections:
            if row.interjection and (_is_worded(row.interjection.condition) or not self._is_english):
                yield "to notice an interjection", row
        asks_to_confirm = node.confirms or (graph.has_built_in_replies and kind_of(name) == "server")
        if asks_to_confirm and not self._is_english:
            yield "to tell a yes from a no", node
        # The reader weighs a message against the conditions of a following decide row too.
        for row in (graph.nodes[each] for each in node.successors()):
            is_weighed = node.action.waits and (_conditions(node) or graph.has_built_in_replies)
            is_worded = row.action.name == "transition" and any(map(_is_worded, _conditions(row)))
            if is_weighed and is_worded and self._is_english:
                yield why, row
