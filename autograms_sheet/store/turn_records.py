"""What replay needs of each turn beyond its messages: where it went, and what it was told from outside."""

import json
import zlib
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple, get_args

from sqlalchemy import Connection, literal, select

from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.recording import Note
from autograms_sheet.store.database import Database
from autograms_sheet.store.schema import turn_records
from autograms_sheet.store.statements import queue_sql

Cause = Literal["start", "send", "fire", "skip", "back", "person"]
# Stored by position, so add to the end.
_CAUSES: tuple[Cause, ...] = get_args(Cause)
FLOW_CHARACTERS = 8
_WORTH_COMPRESSING = 80
# Part of the stored format: a record cannot be read with any other.
_USUAL_PARTS = rb"""\"exact match\"\"model\",0,[["w","",0,[["r",",0,"[null,\"reader\"]",""]]]"""


class TurnRecord(NamedTuple):
    """`path` and `end` are ids in the version whose digest begins with `flow`. No `end` is the end.

    `rows` is the length of the log of table writes. `link` is JSON. `upload` is a file's name, ending, media
    type, size and caption. `is_scripted` says that the model was a script. A timer, if any, was `overdue` by
    so many seconds. `skipped` is the length of time by which the author moved the clock.
    """

    cause: Cause
    time: float
    flow: str
    path: Sequence[str]
    end: str | None
    rows: int = 0
    notes: Sequence[Note] = ()
    is_scripted: bool = False
    seed: str = ""
    link: str = ""
    upload: Sequence[Any] = ()
    overdue: float = 0.0
    skipped: str = ""


_REQUIRED = len(TurnRecord._fields) - len(TurnRecord._field_defaults)


def _said(entries: Iterable[Entry]) -> bytes:
    """A model's texts are in the history already. Compressed against that, they take next to no room."""
    return json.dumps(json.dumps([each.text for each in entries])).encode("ascii") + _USUAL_PARTS


def pack(record: TurnRecord, entries: Iterable[Entry]) -> bytes:
    # Every turn has a record, so what usually goes without saying is left out.
    ends_on_path = bool(record.path) and record.end == record.path[-1]
    fields = [_CAUSES.index(record.cause), *record[1:4], 0 if ends_on_path else record.end, *record[5:]]
    while len(fields) > _REQUIRED and not fields[-1]:
        fields.pop()
    data = json.dumps(fields, separators=(",", ":")).encode("ascii")
    if len(data) < _WORTH_COMPRESSING:
        return data
    compressor = zlib.compressobj(memLevel=4, zdict=_said(entries))
    return compressor.compress(data) + compressor.flush()


def unpack(data: bytes, entries: Iterable[Entry]) -> TurnRecord:
    """Raises ValueError if the record, or that turn's history, is damaged."""
    try:
        plain = data if data.startswith(b"[") else zlib.decompressobj(zdict=_said(entries)).decompress(data)
        cause, time, flow, path, end, *rest = json.loads(plain.decode("ascii"))
        record = TurnRecord(_CAUSES[cause], time, flow, path, path[-1] if end == 0 else end, *rest)
        return record._replace(notes=[Note(*each) for each in record.notes]) if record.notes else record
    except (zlib.error, TypeError, LookupError) as error:
        raise ValueError(error) from None


class TurnRecords:
    def __init__(self, database: Database) -> None:
        self._add = database.upsert(turn_records)

    def add(self, connection: Connection, session_id: int, turns: Iterable[tuple[int, int, bytes]]) -> None:
        """Each turn has its number, the position of its first entry in the history, and its packed record."""
        names = turn_records.c.keys()
        queue_sql(
            connection, self._add, [dict(zip(names, (session_id, *each), strict=True)) for each in turns]
        )


def copy_records(connection: Connection, source_id: int, session_id: int, turns: int) -> None:
    earlier = select(literal(session_id), *list(turn_records.c)[1:]).where(
        turn_records.c.session_id == source_id, turn_records.c.turn <= turns
    )
    connection.execute(turn_records.insert().from_select(list(turn_records.c), earlier))
