"""The `simulate` command."""

from typing import TYPE_CHECKING, Annotated

import typer

from autograms_sheet.cli.options import (
    AllowSelfModify,
    ApiKeyFile,
    AsJson,
    BaseUrl,
    Encoding,
    ModelName,
    Root,
    Source,
)
from autograms_sheet.cli.output import open_graph, print_json, print_problems, printable
from autograms_sheet.cli.running import running
from autograms_sheet.cli.test import CoveragePicture, NoCache, draw_coverage, print_coverage
from autograms_sheet.problems import counted

if TYPE_CHECKING:
    from autograms_sheet.engine.interpreter import Interpreter
    from autograms_sheet.simulation.findings import Finding, Simulation
    from autograms_sheet.tasks.choose import Models

_RANDOM_CONVERSATIONS, _PLAYED_CONVERSATIONS = 20, 5
_LINES_SHOWN = 30
_LABELS = {"user": "User: {}", "assistant": "Agent: {}", "note": "({})"}


def _play(interpreter: "Interpreter", users: "Models", conversations: int, seed: int) -> "Simulation":
    from autograms_sheet.llm.names import kind_of, language_model_of
    from autograms_sheet.simulation.simulated_user import play
    from autograms_sheet.tasks.fetching import fetch
    from autograms_sheet.tasks.need import Need
    from autograms_sheet.util.blocking import wait_for
    from autograms_sheet.util.progress import progress

    # One model in both parts is loaded once.
    user = interpreter.models.main if users.main_name == interpreter.models.main_name else users.main
    try:
        if kind_of(users.main_name) == "local":
            wait_for(fetch([Need(language_model_of(users.main_name))]))
        with progress("Holding conversations", conversations) as advance:
            return wait_for(
                play(
                    interpreter,
                    user,
                    conversations=conversations,
                    seed=seed,
                    on_conversation=lambda: advance(1),
                )
            )
    finally:
        wait_for(users.close())


def _print_finding(finding: "Finding") -> None:
    print_problems([finding.problem], to_stderr=False)
    if earlier := finding.conversation[:-_LINES_SHOWN]:
        print(f"    ({counted(len(earlier), 'earlier line')}, which --json shows)")
    for role, content in finding.conversation[-_LINES_SHOWN:]:
        print(printable("    " + _LABELS[role].format(" ".join(content.split()))))


def simulate(
    source: Source,
    conversations: Annotated[
        int | None,
        typer.Option(
            "-n",
            min=0,
            metavar="N",
            help=f"How many random conversations to add. [default: {_RANDOM_CONVERSATIONS}; "
            f"{_PLAYED_CONVERSATIONS} with --user-model]",
        ),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="S", help="Another number gives other conversations.")] = 0,
    user_model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Have this model play the user.")
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    picture: CoveragePicture = None,
    no_cache: NoCache = False,
    as_json: AsJson = False,
    allow_self_modify: AllowSelfModify = False,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Try every branch with made-up answers, and report crashes, dead ends and loops.

    Example: autograms-sheet simulate agent.xlsx
    """
    from autograms_sheet.llm.cache import ResponseCache
    from autograms_sheet.simulation.fakes import StandInTools
    from autograms_sheet.simulation.walk import walk
    from autograms_sheet.tasks.choose import Models
    from autograms_sheet.util.blocking import wait_for

    graph, cache = open_graph(source, encoding, root), ResponseCache()
    if conversations is None:
        conversations = _PLAYED_CONVERSATIONS if user_model else _RANDOM_CONVERSATIONS
    if user_model:
        wrap = None if no_cache else cache.wrap
        with running(
            graph, model, base_url, wrap=wrap, allow_self_modify=allow_self_modify, tools=StandInTools()
        ) as agent:
            found = _play(agent.interpreter, Models(graph, user_model, base_url, wrap), conversations, seed)
    else:
        if model:
            typer.echo("--model is used only with --user-model. This walk needs no model.", err=True)
        found = wait_for(
            walk(graph, conversations=conversations, seed=seed, allow_self_modify=allow_self_modify)
        )
    draw_coverage(found.coverage, picture)
    errors = sum(each.problem.severity == "error" for each in found.findings)
    if found.is_cut_short:
        typer.echo("Time ran out before everything was tried, so there may be more to find.", err=True)
    if as_json:
        listed = {"ok": not errors, "problems": [each.to_dict() for each in found.findings]}
        spent = {"turns": found.turns, "cut_short": found.is_cut_short, "cached_answers": cache.hits}
        print_json({**listed, **found.coverage.to_dict(), **spent})
    else:
        for finding in found.findings:
            _print_finding(finding)
        print_coverage(found.coverage)
        if cache.hits:
            print(f"{counted(cache.hits, 'answer')} came from the cache (--no-cache asks again).")
        counts = f"{counted(errors, 'error')} and {counted(len(found.findings) - errors, 'warning')}"
        print(f"{counts if found.findings else 'No problems'} in {counted(found.turns, 'turn')}.")
    raise typer.Exit(1 if errors else 0)
