"""The `replay` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.export import ExistingStore
from autograms_sheet.cli.options import ApiKeyFile, AsJson, BaseUrl, Encoding, ModelName, Root, Source
from autograms_sheet.cli.output import print_json, printable
from autograms_sheet.util.progress import announce, progress

if TYPE_CHECKING:
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.replay.conversation import Finding

_LISTED = 50
_LONGEST_MESSAGE = 200


def _lines(graph: "Graph", finding: "Finding") -> list[str]:
    from autograms_sheet.replay.run import row_in_words, what_came

    said = " ".join((finding.message or "").split())[:_LONGEST_MESSAGE]
    lines = ["", f"{finding.session}: " + (what_came(finding) if finding.message is None else f'"{said}"')]
    if finding.change:
        before, after = (row_in_words(graph, row) for row in finding.change)
        lines += [f"  before: {before}", f"  after:  {after}"]
    if finding.reason:
        place = finding.cell or (finding.row and row_in_words(graph, finding.row))
        verb = "fails" if finding.has_failed else "stopped"
        lines.append(f"  {verb}{f' at {place}' if place else ''}: {finding.reason}")
    return lines


def replay(
    source: Source,
    store: ExistingStore = DEFAULT_STORE,
    last: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=10**9, help="Replay only the newest N.")
    ] = None,
    as_json: AsJson = False,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Try an edit on the saved conversations, and list those that would go another way.

    It writes nothing and calls no tool. Example: autograms-sheet replay agent.xlsx --store conversations.db
    """
    from contextlib import closing

    from autograms_sheet.replay import run
    from autograms_sheet.replay.past import Past
    from autograms_sheet.runtime.identity import likeliest_agent
    from autograms_sheet.runtime.loading import load_graph
    from autograms_sheet.store.database import Database
    from autograms_sheet.tasks.choose import Models
    from autograms_sheet.util.blocking import wait_for

    async def find(past: Past, ids: list[int]) -> "list[Finding]":
        found, models = [], Models(graph, model, base_url)
        try:
            with progress("Replaying", len(ids)) as advance:
                async for finding in run.replay(past, ids, graph, models):
                    found += [finding] if finding else []
                    advance(1)
        finally:
            await models.close()
        return found

    graph, _ = load_graph(source, encoding=encoding, root=root)
    with closing(Database(store, must_exist=True, is_read_only=True)) as database:
        past = Past(database, graph)
        if agent := likeliest_agent(graph, str(database.name), known := past.agents(), past.rows_of):
            past.agent = agent.id
        if others := [each.name for each in known if each.has_conversations and each.id != past.agent]:
            which = f'This is the agent "{agent.name}"' if agent else "This is no agent that the store knows"
            announce(
                printable(f'{which}. For {" or ".join(others)}, put that name in the setting "agent id".')
            )
        ids = past.newest(last)
        findings = wait_for(find(past, ids)) if ids else []
    if as_json:
        print_json(run.as_json(graph, len(ids), findings))
        return
    print(run.headline(len(ids), findings, is_all=len(ids) != last))
    findings.sort(key=lambda each: (not each.has_failed, not each.change))
    for finding in findings[:_LISTED]:
        print(*map(printable, _lines(graph, finding)), sep="\n")
    if more := findings[_LISTED:]:
        print(f"\nAnd {len(more):,} more. --json lists them all.")
