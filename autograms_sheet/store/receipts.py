"""The result of a request that must not be carried out twice, saved in the same transaction as its turn."""

import hashlib
import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from autograms_sheet.problems import AutogramsError
from autograms_sheet.store.schema import receipts
from autograms_sheet.store.sessions import Also, Stored

_FIND = select(receipts.c.request, receipts.c.result).where(receipts.c.key == bindparam("key"))
_ADD = receipts.insert()


class KeyReused(AutogramsError):
    pass


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode("ascii")).hexdigest()[:32]


class Receipt(NamedTuple):
    """Both are digests."""

    key: str
    request: str

    def result(self, connection: Connection) -> dict[str, Any] | None:
        row = connection.execute(_FIND, {"key": self.key}).one_or_none()
        if row and row.request != self.request:
            raise KeyReused("This Idempotency-Key was used for a different request. Give each its own key.")
        return json.loads(row.result) if row else None

    def keeping(self, result: dict[str, Any]) -> Also:
        def keep(connection: Connection, stored: Stored) -> None:
            connection.execute(
                _ADD, {**self._asdict(), "session_id": stored.id, "result": json.dumps(result)}
            )

        return keep
