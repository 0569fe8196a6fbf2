"""The `invite` command."""

from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.export import ExistingStore
from autograms_sheet.cli.options import (
    AllowTools,
    ApiKeyFile,
    BaseUrl,
    Encoding,
    ModelName,
    Root,
    Secrets,
    Source,
)
from autograms_sheet.cli.output import print_problems, printable
from autograms_sheet.cli.running import running
from autograms_sheet.problems import counted
from autograms_sheet.util.progress import announce

_THIS_COMPUTER = "http://127.0.0.1:8000/"


def _check_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment:
        raise typer.BadParameter("Give the chat page's address, such as https://survey.example.org")
    return f"{url.rstrip('/')}/"


def invite(
    source: Source,
    table: Annotated[
        str, typer.Argument(metavar="TABLE", help="A file with a row for each person, or a tab of the agent.")
    ],
    out: Annotated[
        Path, typer.Option("--output", "-o", metavar="OUT", help="An .xlsx or .csv file to write.")
    ],
    url: Annotated[
        str, typer.Option(metavar="ADDRESS", callback=_check_url, help="Where people reach the chat page.")
    ] = _THIS_COMPUTER,
    send: Annotated[
        str | None,
        typer.Option(metavar="CHANNEL", help="Start the conversations: on sms, whatsapp, slack or telegram."),
    ] = None,
    to: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of phone numbers or ids.")
    ] = None,
    country: Annotated[
        str | None,
        typer.Option(metavar="CODE", help="For phone numbers that lack their country, such as GB."),
    ] = None,
    round_name: Annotated[
        str, typer.Option("--round", metavar="NAME", help="A new name invites the same people again.")
    ] = "",
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Send without asking.")] = False,
    store: ExistingStore = DEFAULT_STORE,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    allow_tools: AllowTools = False,
    secret: Secrets = None,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Give each row of a table a personal link, which fills in its "from link" variables.

    With --send, it writes to each person instead, after a preview.

    Example: autograms-sheet invite survey.xlsx students.csv -o links.xlsx --url https://survey.example.org
    """
    from contextlib import closing
    from dataclasses import replace

    from autograms_sheet.batch import invitations
    from autograms_sheet.batch.results import check_destination
    from autograms_sheet.channels.adapters import adapter_named
    from autograms_sheet.runtime.loading import load_graph
    from autograms_sheet.sheets.read import read_book
    from autograms_sheet.store.database import Database
    from autograms_sheet.util.blocking import wait_for

    if send is None and (to or country or round_name):
        raise typer.BadParameter("--to, --country and --round go with --send CHANNEL.")
    graph, warnings = load_graph(source, encoding=encoding, root=root)
    print_problems(warnings)
    tab = None if Path(table).exists() else graph.book.tab(table)
    book = replace(graph.book, tabs=[tab], warnings=[]) if tab else read_book(table, encoding=encoding)
    check_destination(out, [source, table, *graph.imported_files])
    people = invitations.read_people(book, graph, needs_values=send is None)
    print_problems(people.warnings)
    if send is not None:
        from autograms_sheet.cli.invite_send import send_invitations

        adapter = adapter_named(send)
        with running(
            graph, model, base_url, store=store, allow_tools=allow_tools, secrets=secret, serves_many=True
        ) as agent:
            try:
                is_done = send_invitations(
                    agent, adapter, people, out, to=to, country=country, round_name=round_name, is_agreed=yes
                )
            finally:
                wait_for(adapter.close())
        raise typer.Exit(0 if is_done else 1)
    with closing(Database(store)) as database:
        invited = invitations.invite(graph, people, database, url, out)
    kept = f", and {invited.kept:,} as before" if invited.kept else ""
    print(printable(f"Wrote {out}: {counted(invited.new, 'new link')}{kept}."))
    filled = ", ".join(people.arguments[0]) or 'nothing: list variables in the setting "from link"'
    announce(f'They fill in {filled}. They work when this agent is served from the store "{database.name}".')
    if url == _THIS_COMPUTER:
        announce("They open only on this computer. For other people, run this again with --url.")
