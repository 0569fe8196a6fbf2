"""Keeps vectors on disk by the content of their texts, so that no text is embedded twice."""

import hashlib
import sqlite3
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress

import numpy as np

from autograms_sheet.embeddings.embedder import MeaningModel, Vectors
from autograms_sheet.util.cache_folder import cache_folder, make_private
from autograms_sheet.util.progress import announce

_VERSION = 1
_DIGESTS_A_QUERY = 500
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class VectorCache:
    """Never fails: whatever is damaged or cannot be stored is simply embedded again."""

    def __init__(self, model: MeaningModel) -> None:
        name = model.repository.replace("/", "--")
        self._path = cache_folder() / "vectors" / f"{name}.v{_VERSION}.sqlite"
        self._has_warned = False

    def read(self, texts: Sequence[str]) -> dict[str, Vectors]:
        found: dict[str, Vectors] = {}
        with self._surviving_faults(), closing(self._connect()) as database:
            for start in range(0, len(texts), _DIGESTS_A_QUERY):
                wanted = {_digest(text): text for text in texts[start : start + _DIGESTS_A_QUERY]}
                marks = ",".join("?" * len(wanted))
                query = f"SELECT digest, vector, checksum FROM vectors WHERE digest IN ({marks})"
                for digest, vector, checksum in database.execute(query, list(wanted)):
                    if isinstance(vector, bytes) and zlib.crc32(digest + vector) == checksum:
                        found[wanted[digest]] = np.frombuffer(vector, dtype="<f4")
        return found

    def write(self, vectors: Mapping[str, Vectors]) -> None:
        pairs = [(_digest(text), vector.astype("<f4").tobytes()) for text, vector in vectors.items()]
        rows = [(digest, vector, zlib.crc32(digest + vector)) for digest, vector in pairs]
        with self._surviving_faults(), closing(self._connect()) as database, database:
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def _connect(self) -> sqlite3.Connection:
        make_private(self._path.parent)
        database = sqlite3.connect(self._path, timeout=30)
        try:
            # Waiting for the disk would slow a big table down, and the checksums catch what a crash spoils.
            database.execute("PRAGMA synchronous = OFF")
            database.execute("CREATE TABLE IF NOT EXISTS vectors (digest BLOB PRIMARY KEY, vector, checksum)")
        except sqlite3.Error:
            database.close()
            raise
        return database

    @contextmanager
    def _surviving_faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            if getattr(error, "sqlite_errorname", "").startswith(_DAMAGED):
                with suppress(OSError):
                    self._path.unlink()
            elif not self._has_warned:
                self._has_warned = True
                announce(f"Search cannot keep its index in {self._path}, so it will start slowly. ({error})")


def _digest(text: str) -> bytes:
    return hashlib.blake2b(text.encode("utf-8", "replace"), digest_size=16).digest()
