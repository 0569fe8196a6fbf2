"""Fetches a shared Google Sheet, with all its tabs, as a workbook."""

import re
import time
import urllib.request
from email.message import Message
from http.client import HTTPException, HTTPMessage, HTTPResponse
from typing import IO
from urllib.error import HTTPError
from urllib.parse import unquote, urlsplit

from autograms_sheet.problems import SheetError
from autograms_sheet.sheets import limits
from autograms_sheet.sheets.limits import refusal
from autograms_sheet.util.tls import tls_context

ORIGIN = "https://docs.google.com"
SILENCE_SECONDS = 30.0
TOTAL_SECONDS = 120.0

_ACCOUNT = r"(?:/u/\d+|/a/[^/]+)?"
# `Path(link)` leaves one slash after the scheme, so one is enough.
_SHEET_LINK = re.compile(
    rf"(?i:(?:https?:/+)?docs\.google\.com){_ACCOUNT}/spreadsheets{_ACCOUNT}"
    r"/d/(?P<published>e/)?(?P<id>[A-Za-z0-9_-]{2,})(?:[/?#].*)?"
)
_RESOURCE_KEY = re.compile(r"[?&](resourcekey=[A-Za-z0-9_-]+)", re.IGNORECASE)
_OR_DOWNLOAD = "Or choose File > Download > Microsoft Excel, and give that file."


def export_url(link: str) -> str:
    """Only the sheet's id is taken from the link, so no other address can be reached through it."""
    match = _SHEET_LINK.fullmatch(link.strip().replace("\\", "/"))
    if not match:
        raise refusal(
            "unsupported-link",
            "Only Google Sheets links can be opened, and they begin https://docs.google.com/spreadsheets/d/. "
            "In the sheet choose Share > Copy link. For a file kept anywhere else, download it first.",
        )
    if match["published"]:
        return f"{ORIGIN}/spreadsheets/d/e/{match['id']}/pub?output=xlsx"
    return f"{ORIGIN}/spreadsheets/d/{match['id']}/export?format=xlsx"


def serves_exports(url: str) -> bool:
    """An export is redirected to a download host. Any other redirect leads to a sign-in page."""
    parts = urlsplit(url)
    return url.startswith(f"{ORIGIN}/") or (
        parts.scheme == "https" and bool(re.fullmatch(r"[\w.-]+\.googleusercontent\.com", parts.netloc))
    )


class _ExportRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(
        self,
        req: urllib.request.Request,
        fp: IO[bytes],
        code: int,
        msg: str,
        headers: HTTPMessage,
        newurl: str,
    ) -> urllib.request.Request | None:
        return (
            super().redirect_request(req, fp, code, msg, headers, newurl) if serves_exports(newurl) else None
        )


def fetch_workbook(link: str) -> tuple[bytes, str]:
    """The .xlsx bytes and the sheet's title."""
    url = export_url(link)
    # Some sheets open only with this key. It is no part of `export_url`, by which a store knows the sheet.
    if key := _RESOURCE_KEY.search(link):
        url += f"&{key[1]}"
    deadline = time.monotonic() + TOTAL_SECONDS
    try:
        opener = urllib.request.build_opener(
            _ExportRedirects, urllib.request.HTTPSHandler(context=tls_context())
        )
        with opener.open(url, timeout=SILENCE_SECONDS) as response:
            data, title = _download(response, deadline), _title(response.headers)
    except HTTPError as error:
        error.close()
        raise _refused(error.code, url) from None
    except (OSError, HTTPException, ValueError) as error:
        raise refusal(
            "link-unreachable",
            f"The Google Sheet could not be downloaded ({getattr(error, 'reason', error)}). "
            f"Check your internet connection and try again. {_OR_DOWNLOAD}",
        ) from None
    if not data.startswith(b"PK"):
        raise _private(url)
    return data, title


def _download(response: HTTPResponse, deadline: float) -> bytes:
    data = bytearray()
    while chunk := response.read1(limits.MB):
        data += chunk
        if len(data) + (response.length or 0) > limits.MAX_FILE_BYTES:
            raise limits.too_big("The Google Sheet")
        if time.monotonic() > deadline:
            raise TimeoutError("timed out")
    if response.length or not data:
        raise ConnectionError("the download was cut short")
    return bytes(data)


def _title(headers: Message) -> str:
    """The plain file name has lost its spaces and accents; the encoded one has them."""
    encoded = re.search(
        r"filename\*=UTF-8''([^;]+)", str(headers.get("Content-Disposition", "")), re.IGNORECASE
    )
    name = unquote(encoded[1]) if encoded else headers.get_filename("")
    # Callers name output files after the title.
    return re.sub(r'[\\/:*?"<>|\x00-\x1f]', " ", name.removesuffix(".xlsx")).strip(" .") or "Google Sheet"


def _refused(status: int, url: str) -> SheetError:
    if status in (404, 410):
        return refusal(
            "link-not-found",
            "Google has no sheet at this link. It may have been deleted, or the link cut short. "
            "In the sheet choose Share > Copy link, and use the whole of it.",
        )
    if status in (401, 403) or status < 400:
        return _private(url)
    return refusal(
        "link-unreachable",
        f"Google did not hand over the sheet (status {status}). Try again in a minute. {_OR_DOWNLOAD}",
    )


def _private(url: str) -> SheetError:
    if "/pub?" in url:
        fix = 'Choose File > Share > Publish to web, and publish "Entire document" for everyone.'
    else:
        fix = (
            'Choose Share, set General access to "Anyone with the link", and leave viewers free to download.'
        )
    return refusal("private-sheet", f"This Google Sheet is private. {fix} {_OR_DOWNLOAD}")
