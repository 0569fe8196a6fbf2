"""The arguments and options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.problems import AutogramsError

Source = Annotated[
    str,
    typer.Argument(
        metavar="SOURCE",
        help="A workbook, a CSV file, a folder of CSV files, a Google Sheets link or a .py agent.",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for other programs to read.")]
Encoding = Annotated[
    str | None, typer.Option(metavar="NAME", help="The encoding of CSV files, such as cp1251.")
]
ModelName = Annotated[
    str | None,
    typer.Option(
        "--model",
        metavar="NAME",
        help="The model: local, local:NAME_OR_PATH, script:FILE.json, or the name of one on a server.",
    ),
]
BaseUrl = Annotated[
    str | None, typer.Option(metavar="URL", help="The model server's address, in place of OPENAI_BASE_URL.")
]


def _use_key_file(path: Path | None) -> None:
    if path:
        from autograms_sheet.llm.openai.keys import openai_key

        try:
            os.environ["OPENAI_API_KEY"] = openai_key(path)
        except AutogramsError as error:
            raise typer.BadParameter(error.message) from None


ApiKeyFile = Annotated[
    Path | None,
    typer.Option(
        metavar="FILE", callback=_use_key_file, help="An api_keys.json, to use in place of OPENAI_API_KEY."
    ),
]
Trace = Annotated[bool, typer.Option("--trace", help="Show each row, each decision, and the time taken.")]
AllowSelfModify = Annotated[
    bool, typer.Option("--allow-self-modify", help="Let the agent add, change and remove its own rows.")
]
AllowTools = Annotated[
    bool, typer.Option("--allow-tools", help="Let the sheet's tools reach files, commands and the network.")
]
Secrets = Annotated[
    list[str] | None,
    typer.Option(
        "--secret", metavar="NAME=HOST", help="Let tools send this environment variable, to this host only."
    ),
]
Root = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="In a Python agent, the function to start at. [default: chatbot]"),
]
