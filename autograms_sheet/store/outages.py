"""Which channels are down, for every server to see."""

import time
from typing import NamedTuple

from sqlalchemy import Connection, select

from autograms_sheet.store.database import Database, storable
from autograms_sheet.store.schema import outages


class Outage(NamedTuple):
    """`reason` is blank if the service has only asked for a pause."""

    since: float
    reason: str
    paused_until: float


def read_outages(connection: Connection, agent: str) -> dict[str, Outage]:
    query = select(outages.c.channel, *(outages.c[name] for name in Outage._fields)).filter_by(agent=agent)
    return {channel: Outage(*rest) for channel, *rest in connection.execute(query)}


def note_outage(database: Database, connection: Connection, agent: str, channel: str, outage: Outage) -> None:
    """One that goes on keeps its `since`, and any pause that is not over."""
    if (known := read_outages(connection, agent).get(channel)) is not None:
        since = known.since if known.reason else outage.since
        outage = Outage(since, outage.reason or known.reason, max(known.paused_until, outage.paused_until))
    outage = outage._replace(reason=storable(outage.reason))
    connection.execute(database.upsert(outages), {"agent": agent, "channel": channel, **outage._asdict()})


def end_outage(connection: Connection, agent: str, channel: str) -> None:
    """A pause that is not over stands."""
    is_ours = (outages.c.agent == agent) & (outages.c.channel == channel)
    connection.execute(outages.delete().where(is_ours, outages.c.paused_until <= time.time()))
    connection.execute(outages.update().where(is_ours).values(reason=""))
