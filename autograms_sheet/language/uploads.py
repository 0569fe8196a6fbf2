"""A file that a user sends in place of a message."""

import re
import unicodedata
from pathlib import Path
from typing import Self

from autograms_sheet.problems import AutogramsError

UPLOAD_TYPES = ("file", "photo")
MAX_UPLOAD_MEGABYTES = 20
MAX_UPLOAD_BYTES = MAX_UPLOAD_MEGABYTES * 1_000_000
# Browsers and models can show these. HEIC, from an iPhone, is a photo that they cannot.
SHOWABLE = frozenset({"image/jpeg", "image/png", "image/webp", "image/gif"})
PHOTOS = ("jpg", "png", "webp", "gif", "heic")
_TEXTS = ("txt", "csv")
_DOCUMENTS = (
    "pdf",
    "docx",
    "xlsx",
    "pptx",
    "doc",
    "xls",
    "odt",
    "ods",
    "rtf",
    "mp3",
    "m4a",
    "ogg",
    "mp4",
    "mov",
)
ENDINGS = {"photo": PHOTOS, "file": (*PHOTOS, *_DOCUMENTS, *_TEXTS)}
_LONGEST_STEM = 60
_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)")


def safe_name(text: str) -> str:
    """Fit to be part of a file's name on any computer."""
    kept = (each if unicodedata.category(each)[0] in "LMN" or each in "-_()" else " " for each in text)
    name = " ".join("".join(kept).split())[:_LONGEST_STEM].strip()
    return f"_{name}" if not name or _DEVICE.fullmatch(name) else name


class Upload(str):
    """As text it is the file's name. Its ending is taken from the content, and is blank if unknown."""

    data: bytes
    ending: str
    media_type: str
    # What a phone sent with it.
    caption = ""

    def __new__(cls, name: str, data: bytes) -> Self:
        import filetype  # type: ignore[import-untyped]

        stem, dot, claimed = re.split(r"[/\\]", name)[-1].rpartition(".")
        is_text = claimed.lower() in _TEXTS and (
            b"\0" not in data or data.startswith((b"\xff\xfe", b"\xfe\xff"))
        )
        found = None if is_text or not data else filetype.guess(data)
        ending = found.extension if found else claimed.lower() if is_text and data else ""
        upload = super().__new__(cls, f"{safe_name(stem if dot else claimed)}.{ending}".rstrip("."))
        upload.data, upload.ending, upload.media_type = data, ending, found.mime if found else "text/plain"
        return upload


def read_upload(path: Path) -> Upload:
    try:
        with path.open("rb") as file:
            # One byte more than the limit is enough to have it refused.
            return Upload(path.name, file.read(MAX_UPLOAD_BYTES + 1))
    except OSError as error:
        raise AutogramsError(f'"{path}" cannot be read: {error.strerror}.') from None
