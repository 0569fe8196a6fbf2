"""The `run` command."""

import json
from functools import partial
from typing import Annotated, Any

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
from autograms_sheet.cli.output import open_graph, print_json, printable
from autograms_sheet.cli.running import note_unkept_rows, running


def _arguments(text: str) -> tuple[list[Any], dict[str, Any]]:
    try:
        given = json.loads(text)
    except (ValueError, RecursionError):
        given = None
    if not isinstance(given, list | dict):
        raise typer.BadParameter("It must be a JSON list, such as '[4, \"Loft\"]'.", param_hint="--args")
    return (given, {}) if isinstance(given, list) else ([], given)


def run(
    source: Source,
    call: Annotated[str, typer.Option(metavar="NAME", help="The row to call.")],
    args: Annotated[
        str, typer.Option(metavar="JSON_LIST", help="Its arguments, as a JSON list or object.")
    ] = "[]",
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    trace: Trace = False,
    as_json: AsJson = False,
    store: Annotated[
        str | None, typer.Option(metavar="PATH_OR_URL", help="Where rows written to tables are kept.")
    ] = None,
    allow_tools: AllowTools = False,
    secret: Secrets = None,
    allow_self_modify: AllowSelfModify = False,
    root: Root = None,
    encoding: Encoding = None,
) -> None:
    """Call one callable row, and print what it returns.

    Example: autograms-sheet run agent.xlsx --call price --args "[3, 2]"
    """
    from autograms_sheet.cli.display import Display
    from autograms_sheet.language.data import as_json as to_json
    from autograms_sheet.language.data import as_text

    positional, by_name = _arguments(args)
    graph = open_graph(source, encoding, root)
    note_unkept_rows(graph, store)
    with running(
        graph,
        model,
        base_url,
        store=store,
        allow_self_modify=allow_self_modify,
        allow_tools=allow_tools,
        secrets=secret,
        call=call,
    ) as agent:
        display = Display(shows_reply=not as_json, shows_trace=trace)
        outcome = display.show(partial(agent.interpreter.call, call, positional, by_name))
    if as_json:
        print_json({"result": to_json(outcome.result), "model_calls": outcome.usage.requests})
    else:
        print(printable(as_text(outcome.result)))
