"""Writes docs/commands.md from the commands' own help. Run it after changing a command or an option."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import typer

from autograms_sheet.cli import make_app

PAGE = Path(__file__).parents[1] / "commands.md"
# An option that this many commands have, in the same words, is described once.
SHARED_FROM = 3
INTRODUCTION = """\
<!-- Written by docs/scripts/write_commands.py. Change the help in autograms_sheet/cli, and run that. -->
# Commands

Type `autograms-sheet`, a command, and any options. Replace each word in capitals with your own, and put \
quotes around anything that has a space. `autograms-sheet COMMAND --help` shows the same help as this page.

A command exits with the status 0 when it is done, 1 if a sheet, test or turn failed, and 2 if it was typed \
wrongly."""

Entry = tuple[str, str]


def entry(parameter: Any) -> Entry:
    """What to type for an argument or option, and what it does."""
    if parameter.param_type_name == "argument":
        return parameter.metavar, parameter.help
    name = min(parameter.opts, key=lambda each: (each != "-o", -len(each)))
    if parameter.is_flag:
        return name, parameter.help
    words = [
        parameter.help,
        "Required." if parameter.required else "",
        f"[default: {parameter.default}]" if parameter.default not in (None, "") else "",
    ]
    return f"{name} {parameter.metavar or parameter.name.upper()}", " ".join(filter(None, words))


def table(entries: Iterable[Entry]) -> str:
    rows = [f"| `{typed}` | {does} |" for typed, does in entries]
    return "\n".join(["| option | meaning |", "|---|---|", *rows]) if rows else ""


def section(name: str, command: Any, shared: list[Entry]) -> list[str]:
    description, *examples = (" ".join(each.split()) for each in command.help.split("Example: "))
    entries = [entry(each) for each in command.params]
    common = ", ".join(f"`{each[0].split()[0]}`" for each in entries if each in shared)
    return [
        f"## `{name}`",
        description,
        "\n".join(["```sh", *examples, "```"]),
        table(each for each in entries if each not in shared),
        common and f"[Shared options](#shared-options): {common}",
    ]


def page() -> str:
    commands = typer.main.get_command(make_app()).commands
    uses = Counter(entry(each) for command in commands.values() for each in command.params)
    shared = [each for each, count in uses.items() if count >= SHARED_FROM]
    parts = [
        INTRODUCTION,
        " · ".join(f"[{name}](#{name})" for name in commands),
        *(part for name, command in commands.items() for part in section(name, command, shared)),
        "## Shared options",
        table(shared),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8", newline="\n")
