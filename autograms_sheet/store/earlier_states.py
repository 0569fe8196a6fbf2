"""States that a conversation has had and that may be wanted again, in room that grows with what changed.

The newest is kept whole, and each of the others as a patch on the one after it.
"""

import sys

from sqlalchemy import Connection, select

from autograms_sheet.engine.state_json import dump_state
from autograms_sheet.store.schema import earlier_states
from autograms_sheet.store.sessions import Stored

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

# The furthest back that zstd reads without being told to, as a power of two.
_LARGEST_WINDOW = 27


def _patch(state: bytes, later: bytes) -> bytes:
    option = zstd.CompressionParameter
    window = min(max((len(state) + len(later)).bit_length(), 10), _LARGEST_WINDOW)
    options: dict[int, int] = {option.window_log: window, option.enable_long_distance_matching: 1}
    return zstd.compress(state, options=options, zstd_dict=zstd.ZstdDict(later, is_raw=True).as_prefix)


def _patched(patch: bytes, later: bytes | None) -> bytes:
    return zstd.decompress(patch, zstd.ZstdDict(later, is_raw=True).as_prefix if later else None)


def keep_state(connection: Connection, stored: Stored) -> None:
    state, own = (
        dump_state(stored.state, with_history=False).encode(),
        earlier_states.c.session_id == stored.id,
    )
    newest = select(earlier_states).where(own).order_by(earlier_states.c.revision.desc()).limit(1)
    if before := connection.execute(newest).first():
        # Taking the row out, rather than shortening it, leaves no half-empty page behind.
        connection.execute(earlier_states.delete().where(own, earlier_states.c.revision == before.revision))
        patch = _patch(_patched(before.patch, None), state)
        connection.execute(earlier_states.insert(), before._asdict() | {"patch": patch})
    values = {"session_id": stored.id, "revision": stored.revision, "patch": zstd.compress(state, level=1)}
    connection.execute(earlier_states.insert(), values)


def earlier_state(connection: Connection, session_id: int, revision: int) -> str:
    """As JSON. It must have been kept."""
    since = select(earlier_states.c.patch).where(
        earlier_states.c.session_id == session_id, earlier_states.c.revision >= revision
    )
    state = None
    for patch in connection.execute(since.order_by(earlier_states.c.revision.desc())).scalars():
        state = _patched(patch, state)
    return (state or b"").decode()
