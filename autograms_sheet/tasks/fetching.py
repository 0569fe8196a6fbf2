"""Gets the models that a sheet needs onto this computer, and into memory, before anyone waits for them."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from autograms_sheet.embeddings.files import MeaningModel
from autograms_sheet.problems import ModelError, counted
from autograms_sheet.tasks.need import Need
from autograms_sheet.tasks.needs import Needs
from autograms_sheet.util.progress import announce, readable_size


def _summary(missing: Sequence[Need]) -> str:
    sizes = [need.model.size for need in missing if need.model.size]
    at_least = "" if len(sizes) == len(missing) else "at least "
    total = f", {at_least}{readable_size(sum(sizes))} in all" if sizes else ""
    lines = [line for need in missing for line in need.lines()]
    return "\n".join([f"Before it starts, this agent needs {counted(len(missing), 'model')}{total}:", *lines])


async def fetch(needs: Sequence[Need], *, is_optional: bool = False) -> None:
    """With `is_optional`, as for a script, a missing model fails only the row that comes to use it."""
    if missing := [need for need in needs if not need.is_here]:
        announce(_summary(missing))
    for need in missing:
        try:
            await need.model.obtain()
        except ModelError as error:
            why = f" The model is needed {'; '.join(need.reasons())}." if need.rows else ""
            if not is_optional:
                raise ModelError(error.message + why) from error
            announce(error.message + why)


def _load(needs: Needs) -> None:
    if needs.uses_reader:
        from autograms_sheet.understanding import reader

        reader.load()
    for need in needs.models:
        if isinstance(need.source, MeaningModel) and need.is_here:
            from autograms_sheet.embeddings.embedder import load

            load(need.source)


async def warm_up(needs: Needs) -> None:
    """Leaves out the language model, which takes gigabytes and is started when a row ahead will use it."""
    # Whatever goes wrong here is reported when the message comes.
    with suppress(ModelError):
        await asyncio.to_thread(_load, needs)
