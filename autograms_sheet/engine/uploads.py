"""Keeps the files that users send, and finds the photos that a row names."""

from base64 import b64encode
from hashlib import sha256
from itertools import count

from autograms_sheet.engine.events import Received
from autograms_sheet.engine.history import Entry
from autograms_sheet.engine.state import KeptFile
from autograms_sheet.engine.turn import TurnContext, valid_text
from autograms_sheet.graph.model import Node
from autograms_sheet.language.uploads import ENDINGS, MAX_UPLOAD_BYTES, SHOWABLE, Upload
from autograms_sheet.problems import RunError

MAX_BYTES_A_CONVERSATION = 100_000_000
_PHOTOS_A_REQUEST = 8


def has_room_for(turn: TurnContext, upload: Upload) -> bool:
    return sum(each.size for each in turn.state.files.values()) + len(upload.data) <= MAX_BYTES_A_CONVERSATION


def receive_file(turn: TurnContext, upload: Upload) -> None:
    """During a handoff it is kept for the person, if it is one that a question could take."""
    state = turn.state
    if not state.with_person and (not turn.node.takes_file or state.pause):
        raise RunError("A file was sent, but none has been asked for.")
    if upload.caption:
        # It is for whoever reads the conversation, and answers nothing.
        turn.entries.append(Entry("user", valid_text(upload.caption)))
    turn.upload = upload
    turn.receive(_free_name(turn, upload).rstrip("."))
    if not state.with_person:
        turn.doubt = None
    elif (
        upload.ending in ENDINGS["file"]
        and len(upload.data) <= MAX_UPLOAD_BYTES
        and has_room_for(turn, upload)
    ):
        keep_file(turn, turn.node, upload)


def _free_name(turn: TurnContext, upload: Upload) -> str:
    """Phones call every photo "image.jpg", and some computers ignore letter case."""
    stem, taken = upload.partition(".")[0], {name.casefold() for name in turn.state.files}
    names = (f"{stem} ({n}).{upload.ending}" if n > 1 else f"{stem}.{upload.ending}" for n in count(1))
    return next(name for name in names if name.casefold() not in taken)


def keep_file(turn: TurnContext, node: Node, upload: Upload) -> None:
    name = turn.message
    kept = turn.state.files[name] = KeptFile(
        upload.media_type, len(upload.data), sha256(upload.data).hexdigest()
    )
    turn.files.hold(kept.digest, upload.data)
    turn.emit(Received(node, name, kept, upload.data))


async def photos_named(turn: TurnContext, node: Node) -> list[str]:
    """As data addresses. One that cannot be shown, such as a PDF, is blank."""
    if not (turn.state.files and node.text):
        return []
    values = [turn.variables.get(name) for name in sorted(node.text.required | node.text.optional)]
    items = (item for value in values for item in (value if isinstance(value, list) else [value]))
    named = [turn.state.files[item] for item in items if isinstance(item, str) and item in turn.state.files]
    fresh = {event.file.digest: event.data for event in turn.events if isinstance(event, Received)}
    photos = []
    for position, file in enumerate(named):
        is_shown = file.media_type in SHOWABLE and position < _PHOTOS_A_REQUEST
        data = (fresh.get(file.digest) or await turn.files.read(file.digest)) if is_shown else None
        photos.append(f"data:{file.media_type};base64,{b64encode(data).decode()}" if data else "")
    return photos
