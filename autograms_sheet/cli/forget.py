"""The `forget` command."""

from typing import Annotated

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.export import ExistingStore
from autograms_sheet.problems import AutogramsError, counted


def forget(
    store: ExistingStore = DEFAULT_STORE,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Delete this conversation.")] = None,
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", min=0, help="Delete those quiet for so many days, and batches as old."),
    ] = None,
) -> None:
    """Delete one saved conversation, or all the old ones. This cannot be undone.

    Example: autograms-sheet forget --store conversations.db --older-than 90
    """
    from contextlib import closing

    from autograms_sheet.store import deleting
    from autograms_sheet.store.database import Database

    if (session is None) == (older_than is None):
        raise typer.BadParameter("Give either --session or --older-than.")
    with closing(Database(store, must_exist=True)) as database:
        deleted = (
            deleting.forget(database, session or "")
            if older_than is None
            else deleting.expire(database, older_than)
        )
    if older_than is None and not deleted:
        raise AutogramsError(f'There is no conversation "{session}". The export command lists them all.')
    copies = ", which were copies of each other" if session and deleted > 1 else ""
    print(f"Deleted {counted(deleted, 'conversation')}{copies}.")
