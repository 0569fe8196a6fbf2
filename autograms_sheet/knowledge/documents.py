"""Finds the documents that a sheet lists, and reads each again only when it has changed."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from autograms_sheet.knowledge.formats.faults import MAX_TEXT_BYTES, Unreadable, too_long
from autograms_sheet.knowledge.passages import Block, Sentence, sentences_of
from autograms_sheet.problems import did_you_mean
from autograms_sheet.sheets.limits import MAX_FILE_BYTES, MB
from autograms_sheet.util.progress import progress

MAX_FILES = 2_000
MAX_CHARACTERS = 25_000_000
_MANY_FILES = 50
_PAGES_NAMED = 8
_KINDS = {".pdf": "pdf", ".docx": "word", ".md": "markdown", ".markdown": "markdown", ".txt": "text"}
_KINDS |= {".html": "html", ".htm": "html"}
_OTHER_DOCUMENTS = {
    ".doc",
    ".docm",
    ".odt",
    ".rtf",
    ".pages",
    ".gdoc",
    ".ppt",
    ".pptx",
    ".odp",
    ".epub",
    ".mht",
}
# Hidden files, Word's locks, and what a Mac adds to a zip file.
_HIDDEN = (".", "~$", "__MACOSX")
_OUTSIDE = "is not beside the sheet. Copy it into the sheet's folder, and name it from there."
_RUN_OCR = "Run text recognition (OCR) on it, or use the file that it was printed from."


@dataclass(frozen=True, eq=False)
class Document:
    """`fault` says why it has no sentences, or what is missing from them."""

    sentences: Sequence[Sentence] = ()
    fault: str = ""
    size: int = 0


class Fault(NamedTuple):
    """It is fatal if the sheet names the very thing, and nothing of that can be read."""

    message: str
    is_fatal: bool


@dataclass
class Shelf:
    """What a sheet lists, as it is now. Documents go by their paths from the sheet's folder."""

    documents: dict[str, Document] = field(default_factory=dict)
    faults: list[Fault] = field(default_factory=list)

    def sample(self, count: int = 200) -> list[str]:
        """Sentences from all over, to tell the language by."""
        texts = [each.text for document in self.documents.values() for each in document.sentences]
        return texts[:: len(texts) // count + 1]


_known: dict[str, tuple[tuple[int, ...], Document]] = {}
_reading = threading.Lock()


def _blocks(kind: str, data: bytes) -> tuple[list[Block], list[int]]:
    """With the pages that are only pictures."""
    from autograms_sheet.knowledge.formats import markup, plain, word

    if kind == "pdf":
        from autograms_sheet.knowledge.formats.pdf import read_pdf

        return read_pdf(data)
    readers = {"word": word.read_word, "markdown": markup.read_markdown, "html": markup.read_html}
    return [*(readers[kind](data) if kind in readers else plain.read_text(data))], []


def _read(path: Path, size: int) -> Document:
    if not (kind := _KINDS.get(path.suffix.lower())):
        raise Unreadable("is not PDF, Word (.docx), Markdown, text or HTML. Save it as one of these.")
    if size > MAX_FILE_BYTES:
        raise Unreadable(f"is over the limit of {MAX_FILE_BYTES // MB} MB. Save a copy without its pictures.")
    if size > MAX_TEXT_BYTES and kind not in ("pdf", "word"):
        raise too_long()
    blocks, pictured = _blocks(kind, path.read_bytes()) if size else ([], [])
    sentences = sentences_of(blocks)
    if pictured and {each.page for each in sentences} <= {*pictured}:
        raise Unreadable(f"is scanned: its pages are pictures, with no text. {_RUN_OCR}")
    if not sentences:
        raise Unreadable("has no text in it. If it is scanned, run text recognition (OCR) on it.")
    pages = ", ".join(map(str, pictured[:_PAGES_NAMED])) + ("…" if pictured[_PAGES_NAMED:] else "")
    fault = f"has scanned pages, or pages with only pictures, which are not read: {pages}. {_RUN_OCR}"
    return Document(sentences, fault if pictured else "", sum(len(each.text) for each in sentences))


def _document(path: str) -> Document:
    try:
        status = os.stat(path)  # noqa: PTH116 - this runs for each file at each question
        stamp = status.st_mtime_ns, status.st_ctime_ns, status.st_size
        if path not in _known or _known[path][0] != stamp:
            try:
                _known[path] = stamp, _read(Path(path), status.st_size)
            except Unreadable as fault:
                _known[path] = stamp, Document(fault=str(fault))
    except OSError as error:
        return Document(fault=f"cannot be opened: {error.strerror}.")
    return _known[path][1]


def _is_within(root: Path, path: str | Path) -> bool:
    real = Path(os.path.realpath(path))
    return real.is_relative_to(root) and not any(
        each.startswith(_HIDDEN) for each in real.parts[len(root.parts) :]
    )


def _in_folder(root: Path, folder: str | Path, faults: list[Fault]) -> Iterator[str]:
    def note(path: str | Path, fault: str) -> None:
        faults.append(Fault(f'"{Path(path).relative_to(root).as_posix()}" {fault}', False))

    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        note(folder, f"cannot be opened: {error.strerror}.")
        return
    for entry in entries:
        suffix = "." + entry.name.rpartition(".")[2].lower()
        is_document = suffix in _KINDS or suffix in _OTHER_DOCUMENTS
        if entry.name.startswith(_HIDDEN) or not (is_document or entry.is_dir()):
            continue
        # On Windows, a folder can lead elsewhere without being a symbolic link.
        if (entry.is_symlink() or entry.is_dir()) and not _is_within(root, entry.path):
            note(entry.path, f"is a link to something that {_OUTSIDE}")
        elif entry.is_dir(follow_symlinks=False):
            yield from _in_folder(root, entry.path, faults)
        elif entry.is_file():
            yield entry.path


def _listed(root: Path, written: str, faults: list[Fault]) -> Iterator[str]:
    path = Path(os.path.normpath(root / written.replace("\\", "/")))
    if "://" in written:
        raise Unreadable("is a link. Download the document into the sheet's folder, and name that file.")
    if PureWindowsPath(written).anchor or "\0" in written or not path.is_relative_to(root):
        raise Unreadable(_OUTSIDE)
    if not _is_within(root, path):
        raise Unreadable(f"is hidden, or is a link to something that {_OUTSIDE}")
    if path.is_file():
        yield str(path)
    elif path.is_dir():
        yield from _in_folder(root, path, faults)
    else:
        beside = [each.relative_to(root).as_posix() for each in path.parent.glob("[!.]*")]
        hint = (
            did_you_mean(written, beside) or " Put it in the sheet's folder. List each on a line of its own."
        )
        raise Unreadable(f"is not there.{hint}")


def _files(root: Path, listed: Sequence[str], faults: list[Fault]) -> dict[str, bool]:
    """Each with whether the sheet names it, and not just its folder."""
    files: dict[str, bool] = {}
    for written in listed:
        try:
            path = ""
            for path in _listed(root, written, faults):
                files.setdefault(path, False)
                if len(files) > MAX_FILES:
                    faults.append(
                        Fault(f'"{written}" brings the documents past {MAX_FILES:,} files. List fewer.', True)
                    )
                    return {}
            if not path:
                faults.append(Fault(f'"{written}" holds no PDF, Word, Markdown, text or HTML file.', False))
            elif Path(path) == Path(os.path.normpath(root / written.replace("\\", "/"))):
                files[path] = True
        except Unreadable as fault:
            faults.append(Fault(f'"{written}" {fault}', True))
        except OSError as error:
            faults.append(Fault(f'"{written}" cannot be opened: {error.strerror}.', True))
    return files


def read_shelf(folder: Path | None, listed: Sequence[str]) -> Shelf:
    """Never raises. Nothing outside the sheet's folder is opened, wherever a path or a link may lead."""
    shelf, size = Shelf(), 0
    if folder is None:
        message = "A sheet at a link has no documents beside it. Download it into the folder that has them."
        return Shelf(faults=[Fault(message, True)])
    root = folder.resolve()
    files = _files(root, listed, shelf.faults)
    is_slow = len(files.keys() - _known.keys()) > _MANY_FILES
    with _reading, progress("Reading documents", len(files)) if is_slow else nullcontext() as advance:
        for path, is_named in files.items():
            name, document = path[len(str(root)) :].replace(os.sep, "/").lstrip("/"), _document(path)
            name = name.encode("utf-8", "replace").decode()
            if (size := size + document.size) > MAX_CHARACTERS:
                message = f'"{name}" brings the documents past {MAX_CHARACTERS:,} characters. List fewer.'
                shelf.faults.append(Fault(message, True))
                break
            if document.sentences:
                shelf.documents[name] = document
            if document.fault:
                shelf.faults.append(Fault(f'"{name}" {document.fault}', is_named and not document.sentences))
            if advance:
                advance(1)
    return shelf
