"""The result of a request that must not be carried out twice, saved in the same transaction as its turn."""

import hashlib
import json
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from autograms_sheet.engine.state_json import load_state
from autograms_sheet.language.data import as_json
from autograms_sheet.problems import AutogramsError
from autograms_sheet.store.earlier_states import earlier_state, keep_state
from autograms_sheet.store.schema import receipts
from autograms_sheet.store.sessions import Also, Stored
from autograms_sheet.store.statements import fetch, queue_sql

_FIND = select(receipts.c.session_id, receipts.c.request, receipts.c.result).where(
    receipts.c.key == bindparam("key")
)
_ADD = receipts.insert()
# Enough to catch a key that is used twice by mistake.
_REQUEST_DIGITS = 8


class KeyReused(AutogramsError):
    pass


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode("ascii")).hexdigest()[:32]


class Receipt(NamedTuple):
    """Both are digests."""

    key: str
    request: str

    def result(self, connection: Connection) -> dict[str, Any] | None:
        if not (rows := fetch(connection, _FIND, {"key": self.key})):
            return None
        session_id, request, kept = rows[0]
        if not self.request.startswith(request):
            raise KeyReused("This Idempotency-Key was used for a different request. Give each its own key.")
        result: dict[str, Any] = json.loads(kept)
        if isinstance(revision := result.get("variables"), int):
            state = load_state(earlier_state(connection, session_id, revision))
            result["variables"] = as_json(state.public_variables())
        return result

    def keeping(self, result: dict[str, Any]) -> Also:
        """`variables` can be as long as the whole conversation, so their revision is kept in their place."""

        def keep(connection: Connection, stored: Stored) -> None:
            kept = result
            if "variables" in result:
                keep_state(connection, stored)
                kept = result | {"variables": stored.revision}
            values = {"key": self.key, "request": self.request[:_REQUEST_DIGITS], "session_id": stored.id}
            values["result"] = json.dumps(kept, separators=(",", ":"))
            queue_sql(connection, _ADD, [values])

        return keep
