"""The `translate` command."""

from pathlib import Path
from typing import Annotated

import typer

from autograms_sheet.cli.options import ApiKeyFile, BaseUrl, Encoding, ModelName, Source
from autograms_sheet.cli.output import printable
from autograms_sheet.problems import ModelError, counted
from autograms_sheet.util.progress import announce, progress


def translate(
    source: Source,
    to: Annotated[str, typer.Option(metavar="LANGUAGE", help="A code or a name: es, pt-BR or Spanish.")],
    out: Annotated[Path, typer.Option("--output", "-o", metavar="OUT.xlsx", help="A new file to write.")],
    model: ModelName = None,
    base_url: BaseUrl = None,
    api_key_file: ApiKeyFile = None,
    encoding: Encoding = None,
) -> None:
    """Have a model draft the missing translations, in a copy. It never overwrites a file.

    Example: autograms-sheet translate agent.xlsx --to es -o agent-es.xlsx
    """
    from autograms_sheet.authoring.translate import Draft
    from autograms_sheet.language.translations import language_code
    from autograms_sheet.runtime.loading import is_python, load_graph
    from autograms_sheet.tasks.choose import Models
    from autograms_sheet.util.blocking import wait_for

    if not (language := language_code(to)):
        raise typer.BadParameter(f'"{printable(to)}" is no known language. Try a code: es', param_hint="--to")
    if out.suffix.lower() != ".xlsx" or out.exists() or not out.absolute().parent.is_dir():
        message = "Name a workbook that does not exist yet, in a folder that does, such as agent-es.xlsx."
        raise typer.BadParameter(message, param_hint="--output")
    if is_python(source):
        raise typer.BadParameter(
            "A Python agent has no cells. Make a sheet with compile.", param_hint="SOURCE"
        )
    draft = Draft(load_graph(source, encoding=encoding)[0], language)
    if not draft.gaps:
        return print(f'Nothing is missing in "{language}", so no copy was written.')
    models, stop = Models(draft.graph, model, base_url), None
    if models.reason:
        announce(f"Model: {models.main_name}, {models.reason}.")
    writer = models.main.for_turn(0)
    try:
        with progress("Translating", len(draft.gaps)) as advance:
            for gap in draft.gaps:
                wait_for(draft.fill(gap, writer))
                advance(1)
    except (ModelError, KeyboardInterrupt) as error:
        if not draft.drafted:
            raise
        stop = error
    finally:
        wait_for(models.close())
    notes = draft.write(source, out)
    lines = [f"Wrote {out}, with {counted(len(draft.drafted), 'cell')} model-translated and marked in blue."]
    lines += [f"{address}: left blank, as {why}." for address, why in draft.faults.items()]
    last = (
        "It stopped early. To go on, translate the copy."
        if stop
        else "Have someone who speaks it check them."
    )
    print(printable("\n".join([*lines, *notes, last])))
    if stop:
        raise stop
    return None
