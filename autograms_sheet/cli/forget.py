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
        typer.Option(metavar="DAYS", min=0, help="Delete those in which nothing was said for so many days."),
    ] = None,
) -> None:
    """Delete one saved conversation, or all the old ones. This cannot be undone.

    Example: autograms-sheet forget --store conversations.db --older-than 90
    """
    from contextlib import closing

    from autograms_sheet.store.sessions import SessionStore

    if (session is None) == (older_than is None):
        raise typer.BadParameter("Give either --session or --older-than.")
    with closing(SessionStore(store, must_exist=True)) as sessions:
        if older_than is not None:
            print(f"Deleted {counted(sessions.expire(older_than), 'conversation')}.")
        elif session and sessions.delete(session):
            print("Deleted 1 conversation.")
        else:
            raise AutogramsError(f'There is no conversation "{session}". The export command lists them all.')
