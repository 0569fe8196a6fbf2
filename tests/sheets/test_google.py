"""Every request here goes to a stand-in on loopback."""

import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from autograms_sheet.sheets import google, limits
from autograms_sheet.sheets.read import read_book, workbook_bytes
from tests.sheets.books import problem, save

SHEETS = "https://docs.google.com/spreadsheets"
LINK = f"{SHEETS}/d/1aB-c_9/edit?usp=sharing"
EXPORT = "/spreadsheets/d/1aB-c_9/export?format=xlsx"


class StandIn(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        status, headers, body = self.server.replies.get(self.path, (404, {}, b""))
        time.sleep(self.server.delay)
        with suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.asked, server.replies, server.delay = [], {}, 0
        monkeypatch.setattr(google, "ORIGIN", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("no_proxy", "*")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def workbook(xlsx):
    return save(xlsx, change=lambda sheet: sheet.parent.create_sheet("Settings")).read_bytes()


@pytest.mark.parametrize(
    ("link", "path"),
    [
        (LINK, EXPORT),
        (Path(LINK), EXPORT),
        (f"{LINK}&resourcekey=0-aB_c#gid=0", f"{EXPORT}&resourcekey=0-aB_c"),
        (f" {SHEETS}/u/0/d/1aB-c_9/edit?gid=5#gid=5 ", EXPORT),
        ("docs.google.com/a/school.example/spreadsheets/d/1aB-c_9", EXPORT),
        (f"{SHEETS}/d/e/2PACX-1v/pubhtml", "/spreadsheets/d/e/2PACX-1v/pub?output=xlsx"),
    ],
)
def test_a_link_gives_all_tabs(server, workbook, link, path):
    name = "attachment; filename=\"Caf.xlsx\"; filename*=UTF-8''Caf%C3%A9%20bot.xlsx"
    server.replies = {
        path: (307, {"Location": "/download"}, b""),
        "/download": (200, {"Content-Disposition": name}, workbook),
    }
    book = read_book(link)
    assert (book.name, [tab.name for tab in book.tabs], book.folder) == (
        "Café bot",
        ["Flow", "Settings"],
        None,
    )
    assert workbook_bytes(link) == workbook


@pytest.mark.parametrize(
    ("status", "code"),
    [
        (401, "private-sheet"),
        (403, "private-sheet"),
        (200, "private-sheet"),
        (404, "link-not-found"),
        (429, "link-unreachable"),
        (500, "link-unreachable"),
    ],
)
def test_a_page_instead_of_a_workbook(server, status, code):
    server.replies = {EXPORT: (status, {}, b"<!DOCTYPE html><title>Sign in</title>")}
    assert problem(LINK).code == code


def test_a_redirect_to_sign_in_is_not_followed(server):
    server.replies = {EXPORT: (302, {"Location": f"http://localhost:{server.server_port}/ServiceLogin"}, b"")}
    assert "Anyone with the link" in problem(LINK).message
    assert server.asked == [EXPORT]


def test_which_addresses_count_as_downloads():
    assert google.serves_exports("https://doc-04-bg-sheets.googleusercontent.com/export/a")
    assert not google.serves_exports("https://accounts.google.com/ServiceLogin")
    assert not google.serves_exports("https://googleusercontent.com.example/export/a")


def test_other_links_are_not_fetched(server):
    assert problem(f"{google.ORIGIN}{EXPORT}").code == "unsupported-link"
    assert server.asked == []


def test_a_download_that_is_cut_short(server, workbook):
    server.replies = {EXPORT: (200, {"Content-Length": str(len(workbook))}, workbook[:99])}
    assert "cut short" in problem(LINK).message


def test_a_download_that_is_too_big(server, workbook, monkeypatch):
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    server.replies = {EXPORT: (200, {}, workbook)}
    assert problem(LINK).code == "file-too-big"


@pytest.mark.parametrize("limit", ["SILENCE_SECONDS", "TOTAL_SECONDS"])
def test_a_download_that_is_too_slow(server, workbook, monkeypatch, limit):
    monkeypatch.setattr(google, limit, 0.02)
    server.replies, server.delay = {EXPORT: (200, {}, workbook)}, 0.3
    assert "timed out" in problem(LINK).message


def test_a_sheet_is_the_same_with_or_without_its_resource_key():
    assert google.export_url(f"{LINK}&resourcekey=0-aB_c") == google.export_url(LINK)
