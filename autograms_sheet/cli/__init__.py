"""The command line: parse, call, print. Each command imports what it needs only when it runs."""

from importlib import import_module

import typer

from autograms_sheet.cli.output import reporting_failures

# Each is a function in the module of its name.
COMMANDS = (
    "new", "validate", "chat", "graph", "run", "batch", "test", "simulate", "replay", "serve", "invite",
    "export", "forget", "convert", "translate", "design", "optimize", "compile",
)  # fmt: skip


def make_app(wanted: str = "") -> typer.Typer:
    """If `wanted` is a command, the others are left out, since each takes a moment to set up."""
    app = typer.Typer(
        help="Write a controllable LLM agent as rows in a spreadsheet. "
        "Start with: autograms-sheet new agent.xlsx",
        callback=_options,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name in [wanted] if wanted in COMMANDS else COMMANDS:
        command = getattr(import_module(f"{__name__}.{name}"), name)
        app.command(no_args_is_help=True)(reporting_failures(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("autograms-sheet"))
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    pass
