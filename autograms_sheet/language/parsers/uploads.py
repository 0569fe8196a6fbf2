"""The types file and photo, which no words can answer."""

from datetime import datetime
from typing import Any

from autograms_sheet.language.parsers.locales import Conventions
from autograms_sheet.language.parsers.reader import NOT_PLAIN, NotPlain, Reader, Unreadable
from autograms_sheet.language.uploads import ENDINGS, MAX_UPLOAD_BYTES, MAX_UPLOAD_MEGABYTES, Upload
from autograms_sheet.phrases import phrase


class UploadReader(Reader):
    def __init__(self, conventions: Conventions, now: datetime, kind: str) -> None:
        super().__init__(conventions, now)
        self._kind, self.description = kind, f"a {kind}"
        self.hint = phrase("Please send a photo.") if kind == "photo" else phrase("Please send a file.")

    @property
    def details(self) -> dict[str, Any]:
        return {"endings": list(ENDINGS[self._kind]), "max_bytes": MAX_UPLOAD_BYTES}

    def check_upload(self, upload: Upload) -> None:
        if len(upload.data) > MAX_UPLOAD_BYTES:
            raise Unreadable(
                phrase("That file is too large. The limit is {size} MB.", size=MAX_UPLOAD_MEGABYTES)
            )
        if upload.ending not in ENDINGS[self._kind]:
            kinds = ", ".join(ENDINGS[self._kind]).upper()
            raise Unreadable(
                phrase("I cannot take that kind of file. Please send one of these: {kinds}.", kinds=kinds)
            )

    def is_grounded(self, value: object, message: str) -> bool:
        return False

    def _read(self, message: str) -> NotPlain:
        return NOT_PLAIN
