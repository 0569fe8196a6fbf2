"""New sheets, copied from the samples."""

import os
import shutil
from pathlib import Path

from autograms_sheet.problems import fold
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.read import CSV_SUFFIXES
from autograms_sheet.util.resources import SAMPLE_SHEETS

STARTER = "starter"


def templates() -> dict[str, Path]:
    return {path.stem: path for path in sorted(SAMPLE_SHEETS.glob("[!~.]*.xlsx"))}


def find_template(name: str) -> Path | None:
    wanted = fold(name.replace("-", " ")).removesuffix(".xlsx")
    return next((path for stem, path in templates().items() if fold(stem) == wanted), None)


def write_new(template: Path, out: Path) -> list[str]:
    """Gives notes for the author. Writing the tabs afresh keeps the drop-downs and Help up to date."""
    from autograms_sheet.authoring.convert import convert
    from autograms_sheet.authoring.grids import plain_tabs
    from autograms_sheet.runtime.loading import load_graph
    from autograms_sheet.sheets.write import write_tabs

    if os.path.lexists(out):
        raise refusal("file-exists", f'"{out}" already exists, and was left as it is. Choose another name.')
    if template.stem == STARTER and out.suffix.lower() in CSV_SUFFIXES:
        write_tabs({"Flow": plain_tabs(load_graph(template)[0])["Flow"]}, out)
        return ["A CSV file holds the flow alone. For Settings and Tests too, make an .xlsx or a folder."]
    graph, notes = load_graph(template)[0], []
    convert(template, out)
    if any(node.changes_rows for node in graph.nodes.values()):
        notes.append("This agent adds rows to itself, so give chat, test and simulate --allow-self-modify.")
    for name in graph.settings.documents:
        notes.append(f"It answers from {name}, beside it. Put your own documents in the setting documents.")
        if not os.path.lexists(copy := (out if out.is_dir() else out.parent) / name):
            shutil.copyfile(template.with_name(name), copy)
    return notes
