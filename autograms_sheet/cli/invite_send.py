"""`invite --send`: the preview, the question and the report."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

import typer

from autograms_sheet.batch import invitations
from autograms_sheet.batch.addresses import address_column, country_named
from autograms_sheet.batch.sending import Invitee, Sending, read_invitees
from autograms_sheet.batch.table import Inputs
from autograms_sheet.channels.protocol import Adapter
from autograms_sheet.cli.output import printable
from autograms_sheet.problems import AutogramsError, counted
from autograms_sheet.runtime.open_agent import LiveAgent
from autograms_sheet.util.blocking import wait_for
from autograms_sheet.util.progress import announce, progress

_SHOWN = 5


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def _some(lines: Sequence[str]) -> str:
    more = [f"and {len(lines) - _SHOWN:,} more"] if len(lines) > _SHOWN else []
    return indent("\n".join([*lines[:_SHOWN], *more]), "  ")


def _preview(sending: Sending, invitees: Sequence[Invitee], sender: str) -> str:
    new = [each for each in invitees if each.status == "to send"]
    lines = [f"To be written to {sender}: {_people(len(new))}."]
    if new:
        lines.append(_some([f"row {each.row}: {each.address}" for each in new]))
        if words := wait_for(sending.first_words(new[0])):
            lines += [f"Row {new[0].row} would read:", indent(words, "  > ", lambda _: True)]
    if earlier := sum(each.status in ("sent earlier", "waiting", "failed") for each in invitees):
        lines.append(f"Invited already: {earlier:,}. To invite them anew, name a new round: --round spring")
    if left_out := [f"row {each.row}: {each.reason}" for each in invitees if each.status == "not sent"]:
        lines += [f"Left out: {counted(len(left_out), 'row')}.", _some(left_out)]
    return printable("\n".join(lines))


def _agrees(count: int) -> bool:
    try:
        return typer.confirm(f"Send to {_people(count)}? It cannot be taken back.", err=True)
    except typer.Abort:
        return False


def _write(
    agent: LiveAgent,
    sending: Sending,
    people: Inputs,
    invitees: Sequence[Invitee],
    bot: str | None,
    out: Path,
) -> None:
    """`bot` is its name, on a channel where people must open it themselves."""
    assert agent.store
    added: dict[str, Sequence[str]] = {
        "sent to": [each.address for each in invitees],
        "invitation": ["not sent" if each.status == "to send" else each.status for each in invitees],
        "invitation note": [
            "The command stopped first." if e.status == "to send" else e.reason for e in invitees
        ],
        invitations.CODE_HEADING: [sending.code_of(each) for each in invitees],
    }
    if bot:
        needs_link = [each.status == "needs link" for each in invitees]
        names, _ = invitations.link_names(agent.graph, people, agent.store.database, out, needs_link)
        named = (name or each.session for name, each in zip(names, invitees, strict=True))
        added[invitations.HEADING] = [
            name and f"https://t.me/{bot.lstrip('@')}?start={name}" for name in named
        ]
    invitations.write_people(people, added, out)


def send_invitations(
    agent: LiveAgent,
    adapter: Adapter,
    people: Inputs,
    out: Path,
    *,
    to: str | None,
    country: str | None,
    round_name: str,
    is_agreed: bool,
) -> bool:
    """Whether nothing failed, or was left to do."""
    assert agent.store
    if (column := address_column(people, adapter.name, to)) is None and adapter.can_write_first:
        raise AutogramsError(
            f'{people.name} has no column of people to write to. Head one "contact", or name it with --to. '
            f"Its columns are: {', '.join(people.shown.columns)}."
        )
    own_country = agent.graph.settings.locale.replace("-", "_").partition("_")[2]
    region = country_named(country) if country else own_country.upper() or None
    invitees, name = read_invitees(people, column, adapter, region), wait_for(adapter.check())
    agent.store.share()
    sending = Sending(agent, adapter, round_name, invitations.earlier_codes(agent.graph, people, out))
    wait_for(sending.plan(invitees))
    if any(each.status != "needs link" for each in invitees):
        announce(_preview(sending, invitees, f"on {adapter.name} by {name}"))
    new = sum(each.status == "to send" for each in invitees)
    if new and not (is_agreed or _agrees(new)):
        raise AutogramsError("Nothing was sent. Answer y to send. In a script, add --yes.")
    try:
        if total := sum(each.status in ("to send", "waiting") for each in invitees):
            with progress("Sending", total) as advance:
                wait_for(sending.send(invitees, advance))
    finally:
        _write(agent, sending, people, invitees, None if adapter.can_write_first else name, out)
    counts = Counter(each.status for each in invitees)
    print(printable(f"Wrote {out}: {', '.join(f'{count:,} {status}' for status, count in counts.items())}."))
    if troubled := [
        f"row {e.row}: {e.reason}" for e in invitees if e.reason and e.status in ("failed", "waiting")
    ]:
        announce(printable(_some(troubled)))
    if counts["needs link"]:
        announce("A Telegram bot cannot write first. Send each person their personal link, which opens it.")
    rest = ", and what is waiting is sent," if counts["waiting"] else ""
    announce(
        f"Replies are heard{rest} while this agent is served with --channel {adapter.name}, from the store "
        f'"{agent.store.database.name}".'
    )
    return not (counts["failed"] or counts["waiting"])
