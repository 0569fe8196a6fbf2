"""The command line: parse, call, print. Each command imports what it needs only when it runs."""

import typer

from autograms_sheet.cli import (
    batch,
    chat,
    compile,
    convert,
    design,
    export,
    forget,
    graph,
    invite,
    new,
    optimize,
    replay,
    run,
    serve,
    simulate,
    test,
    translate,
    validate,
)
from autograms_sheet.cli.output import reporting_failures

app = typer.Typer(
    help="Write a controllable LLM agent as rows in a spreadsheet. "
    "Start with: autograms-sheet new agent.xlsx",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    new.new,
    validate.validate,
    chat.chat,
    graph.graph,
    run.run,
    batch.batch,
    test.test,
    simulate.simulate,
    replay.replay,
    serve.serve,
    invite.invite,
    export.export,
    forget.forget,
    convert.convert,
    translate.translate,
    design.design,
    optimize.optimize,
    compile.compile,
):  # fmt: skip
    app.command(no_args_is_help=True)(reporting_failures(command))


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("autograms-sheet"))
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass
