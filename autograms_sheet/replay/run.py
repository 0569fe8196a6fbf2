"""Replays an agent's conversations, and puts what is found in the sheet's terms."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from functools import cache
from typing import Any, cast

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.labels import row_label
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.versions import version_of
from autograms_sheet.replay.conversation import Finding, Rerun
from autograms_sheet.replay.past import Past
from autograms_sheet.replay.paths import END, Paths, name_before
from autograms_sheet.replay.stand_ins import ModelsAsRecorded, NoTools, PastRows
from autograms_sheet.tasks.choose import Models

_READ_AT_ONCE = 100


async def replay(past: Past, ids: list[int], graph: Graph, models: Models) -> AsyncIterator[Finding | None]:
    """One for each conversation: None if it goes the same way."""
    rows = PastRows(await asyncio.to_thread(past.table_writes) if graph.has_tables else [])
    await rows.open(graph)
    tools, now = NoTools(rows), version_of(graph)
    interpreters = {
        is_scripted: Interpreter(
            graph, cast(Models, ModelsAsRecorded(models, is_scripted=is_scripted)), True, tools
        )
        for is_scripted in (False, True)
    }
    paths_for = cache(lambda digest: Paths(past.flow(digest), now))
    for start in range(0, len(ids), _READ_AT_ONCE):
        for each in await asyncio.to_thread(past.conversations, ids[start : start + _READ_AT_ONCE]):
            yield await Rerun(each, interpreters, rows, paths_for).run()


def row_name(graph: Graph, row: str) -> str:
    return "end" if row == END else graph.nodes[row].name if row in graph.nodes else name_before(row)


def row_in_words(graph: Graph, row: str) -> str:
    if row == END:
        return "the end"
    if node := graph.nodes.get(row):
        return f"{row_label(node)} ({node.tab}, row {node.row})"
    return row if row == name_before(row) else f"{name_before(row)} (removed)"


def as_json(graph: Graph, conversations: int, findings: Iterable[Finding]) -> dict[str, Any]:
    changed, stopped = [], []
    for each in findings:
        which = {"session": each.session, "message": each.message}
        if each.change:
            before, after = (row_name(graph, row) for row in each.change)
            changed.append(which | {"before": before, "after": after})
        if each.reason:
            row, cell = row_name(graph, each.row) if each.row else None, each.cell and str(each.cell)
            stopped.append(
                which | {"row": row, "reason": each.reason, "fails": each.has_failed, "cell": cell}
            )
    return {"conversations": conversations, "changed": changed} | ({"stopped": stopped} if stopped else {})


def headline(conversations: int, findings: Iterable[Finding], *, is_all: bool) -> str:
    findings = list(findings)
    changed, failed = sum(bool(e.change) for e in findings), sum(e.has_failed for e in findings)
    stopped = sum(not (each.change or each.has_failed) for each in findings)
    if not conversations:
        return "There are no conversations to replay yet."
    if conversations == 1:
        sentences = [f"This edit {'sends' if changed else 'does not send'} the one conversation another way."]
    else:
        among = f"{'' if is_all else 'last '}{conversations:,} conversations"
        sentences = [f"This edit sends {f'{changed:,}' if changed else 'none'} of the {among} another way."]
    sentences += [f"{failed:,} would now fail."] if failed else []
    sentences += [f"{stopped:,} could not be followed to the end."] if stopped else []
    return " ".join(sentences)


def what_came(finding: Finding) -> str:
    """For a turn that has no message."""
    causes = {"start": "at the start", "back": "once a person gave it back", "person": "with a person"}
    return causes.get(finding.cause, "when the time was up")
