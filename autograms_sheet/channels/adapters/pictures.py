"""A sheet's pictures, as files that a messaging service takes."""

from pathlib import Path

from autograms_sheet.channels.protocol import Undeliverable
from autograms_sheet.graph.model import Graph
from autograms_sheet.graph.pictures import PICTURE_TYPES, picture_file


def can_send(graph: Graph, endings: tuple[str, ...], megabytes: int, name: str) -> bool:
    try:
        path = picture_file(graph, name)
        return name.lower().endswith(endings) and 0 < path.stat().st_size <= megabytes * 1_000_000
    except (ValueError, OSError):
        return False


def as_form_file(written: str) -> tuple[str, bytes, str]:
    path = Path(written)
    try:
        return path.name, path.read_bytes(), PICTURE_TYPES.get(path.suffix.lower(), "image/png")
    except OSError as error:
        raise Undeliverable(f'The picture "{path.name}" cannot be read: {error.strerror}.') from None
