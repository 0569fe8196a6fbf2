"""The `forget` command."""

from typing import Annotated

import typer

from autograms_sheet.cli.chat import DEFAULT_STORE
from autograms_sheet.cli.export import ExistingStore
from autograms_sheet.problems import AutogramsError, counted


def _forget_contact(store: str, address: str) -> None:
    from contextlib import closing

    from autograms_sheet.store.contacts import has_opted_out
    from autograms_sheet.store.database import Database
    from autograms_sheet.store.deleting import forget_contact

    with closing(Database(store, must_exist=True)) as database:
        deleted = forget_contact(database, address)
        with database.reading() as connection:
            is_stopped = has_opted_out(connection, address)
    if deleted is None:
        raise AutogramsError(
            f'There is no contact "{address}". Write it as the export does: a phone number has its country.'
        )
    print(f"Deleted the contact, and {counted(deleted, 'conversation')}.")
    if is_stopped:
        print("They had sent STOP. A digest of their address is kept, so that they are still not written to.")


def forget(
    store: ExistingStore = DEFAULT_STORE,
    session: Annotated[str | None, typer.Option(metavar="ID", help="Delete this conversation.")] = None,
    contact: Annotated[
        str | None,
        typer.Option(
            metavar="ADDRESS", help="Delete all that is kept of this person, such as +447700900123."
        ),
    ] = None,
    older_than: Annotated[
        float | None,
        typer.Option(metavar="DAYS", min=0, help="Delete conversations and batches idle for this many days."),
    ] = None,
) -> None:
    """Delete one saved conversation, one person's, or all the old ones. This cannot be undone.

    Example: autograms-sheet forget --store conversations.db --older-than 90
    """
    from contextlib import closing

    from autograms_sheet.store import deleting
    from autograms_sheet.store.database import Database

    if [session, contact, older_than].count(None) != 2:
        raise typer.BadParameter("Give either --session or --older-than, or else --contact.")
    if contact is not None:
        _forget_contact(store, contact)
        return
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
