"""The `chat` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.options import (
    AllowSelfModify,
    AllowTools,
    ApiKeyFile,
    AsJson,
    BaseUrl,
    Encoding,
    ModelName,
    Root,
    Secrets,
    Source,
    Trace,
)
from autograms_sheet.cli.output import print_failure, print_json, print_problems
from autograms_sheet.cli.running import note_unkept_rows, running
from autograms_sheet.problems import AutogramsError

if TYPE_CHECKING:
    from autograms_sheet.cli.display import Display, TakeTurn
    from autograms_sheet.engine.state import Link
    from autograms_sheet.graph.model import Graph
    from autograms_sheet.runtime.conversation import Conversation
    from autograms_sheet.runtime.reloader import Reloader

DEFAULT_STORE = "conversations.db"
_TURNS_REMEMBERED = 200


def _link(graph: "Graph", pairs: list[str], contact: str | None) -> "Link | None":
    from autograms_sheet.engine.dialogue.filled_in import can_pretend, pretend_link

    given = {}
    for pair in pairs:
        name, equals, given[name] = pair.partition("=")
        if not equals:
            raise typer.BadParameter(f'Write --set {name}=VALUE, with an "=" and no space around it.')
        if not can_pretend(graph, name, contact):
            needs_contact = name == "contact" or name in graph.settings.remember
            fix = "add --contact ADDRESS" if needs_contact else 'list it in the setting "from link"'
            typer.echo(f'"{name}" is ignored. To fill it in, {fix}.', err=True)
        elif (
            name == "language"
            and name not in graph.settings.from_link
            and not graph.languages.named(given[name])
        ):
            spoken = ", ".join(graph.languages.offered)
            raise typer.BadParameter(f'This sheet does not speak "{given[name]}". It speaks: {spoken}.')
    return pretend_link(graph, given, contact)


def _talk_in_json(
    conversation: "Conversation", reloader: "Reloader", display: "Display", restart: bool
) -> bool:
    """Prints a line a turn. A failed turn prints its error, and the next line is still read."""
    from autograms_sheet.cli.terminal import Alarm, refresh, turn_for
    from autograms_sheet.cli.typing_in import from_a_pipe
    from autograms_sheet.runtime.result import turn_of
    from autograms_sheet.util.blocking import in_background, wait_for

    def take(turn: "TakeTurn") -> bool:
        outcome = display.show(turn)
        print_json(turn_of(outcome, conversation.agent.interpreter).to_dict())
        return outcome.state.done

    is_resumed = conversation.state is not None and not restart
    if not is_resumed:
        if take(conversation.start):
            return True
    else:
        conversation.agent.interpreter.up_to_date(wait_for(conversation.current_state()))
    in_background(conversation.agent.interpreter.warm_up())
    all_went_well = True
    alarm, read_line = Alarm(conversation), from_a_pipe(has_timers=conversation.agent.graph.has_timers)
    is_overdue = is_resumed and alarm.is_due
    while True:
        try:
            line, is_overdue = None if is_overdue else read_line(alarm.due), False
        except EOFError:
            break
        refresh(reloader)
        try:
            if take(alarm.turn() if line is None else turn_for(conversation, line.removeprefix("\ufeff"))):
                break
        except AutogramsError as error:
            print_failure(error, as_json=True)
            all_went_well = False
    return all_went_well


def chat(
    source: Source,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    trace: Trace = False,
    as_json: AsJson = False,
    session: Annotated[
        str | None, typer.Option(metavar="ID", help="Save the conversation under this name, or resume it.")
    ] = None,
    store: Annotated[
        str | None,
        typer.Option(metavar="PATH_OR_URL", help=f"Where conversations are kept. [default: {DEFAULT_STORE}]"),
    ] = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Start --session over, and keep its history.")
    ] = False,
    filled: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help='Fill in a variable that "from link" lists.'),
    ] = None,
    contact: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Talk as this sender. --set then gives what is remembered too."),
    ] = None,
    allow_tools: AllowTools = False,
    secret: Secrets = None,
    allow_self_modify: AllowSelfModify = False,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Talk to an agent. Type /help in the conversation for more.

    Example: autograms-sheet chat agent.xlsx --trace
    """
    import secrets

    from autograms_sheet.cli.display import Display
    from autograms_sheet.cli.terminal import Terminal
    from autograms_sheet.runtime.conversation import Conversation
    from autograms_sheet.runtime.loading import load_graph
    from autograms_sheet.runtime.reloader import Reloader
    from autograms_sheet.util.blocking import wait_for

    graph, warnings = load_graph(source, encoding=encoding, root=root)
    print_problems(warnings)
    link = _link(graph, filled or [], contact)
    place = store or (DEFAULT_STORE if session else None)
    note_unkept_rows(graph, place)
    with running(
        graph,
        model,
        base_url,
        store=place,
        allow_self_modify=allow_self_modify,
        allow_tools=allow_tools,
        secrets=secret,
    ) as agent:
        name = session or secrets.token_hex(6)
        if place and not session:
            typer.echo(f"To go on with this conversation later, add --session {name}", err=True)
        first_id = f"session {session}" if session and not restart else None
        conversation = wait_for(
            Conversation(agent, name, first_id=first_id, remembered=_TURNS_REMEMBERED, link=link).read()
        )
        reloader = Reloader(agent, source, warnings, encoding, root)
        display = Display(shows_reply=not as_json, shows_trace=trace)
        if as_json:
            has_failed = not _talk_in_json(conversation, reloader, display, restart)
        else:
            terminal = Terminal(conversation, reloader, display)
            terminal.run(restart=restart)
            has_failed = terminal.has_failed
    raise typer.Exit(1 if has_failed else 0)
