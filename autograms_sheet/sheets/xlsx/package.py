"""The zip of XML parts that a workbook is, read a piece at a time and within limits."""

import io
import posixpath
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from autograms_sheet.problems import SheetError
from autograms_sheet.sheets.limits import MAX_UNPACKED_BYTES, MB, damaged, refusal

_CHUNK_BYTES = 32 * 1024
_MAX_HELD_BYTES = 30 * MB
# Real tabs pack 5 to 50 times smaller; deflate's ceiling, which bombs approach, is about 1,000.
_MAX_PACKING_RATIO = 200
_ALWAYS_SAFE_BYTES = 16 * MB
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OSError)


def local_name(element: Element) -> str:
    """The tag without its namespace, which differs between ordinary and Strict workbooks."""
    return element.tag.rpartition("}")[2]


def children(element: Element, *path: str) -> list[Element]:
    found = [element]
    for name in path:
        found = [child for parent in found for child in parent if local_name(child) == name]
    return found


class Package:
    def __init__(self, data: bytes, name: str) -> None:
        self.name = name
        try:
            self._zip = zipfile.ZipFile(io.BytesIO(data))
        except _ZIP_FAULTS:
            raise self.damaged() from None
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()}
        unpacked = sum(part.file_size for part in self._parts.values())
        swollen = sum(
            part.file_size
            for part in self._parts.values()
            if part.file_size > _MAX_PACKING_RATIO * part.compress_size
        )
        if unpacked > MAX_UNPACKED_BYTES or swollen > _ALWAYS_SAFE_BYTES:
            raise self._too_big()

    def __contains__(self, part: str) -> bool:
        return part.lower() in self._parts

    def parts(self) -> list[str]:
        return [part.filename for part in self._parts.values() if not part.is_dir()]

    def damaged(self) -> SheetError:
        return damaged(self.name)

    def _too_big(self) -> SheetError:
        return refusal(
            "file-too-big",
            f"{self.name} unpacks to far more data than an agent's workbook can hold, so it was not read. "
            "Copy the cells that you need into a new workbook.",
        )

    def chunks(self, part: str) -> Iterator[bytes]:
        info = self._parts.get(part.lower())
        # Workbooks use no other packing, and the others cannot be unpacked a bounded piece at a time.
        if info is None or info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise self.damaged()
        try:
            with self._zip.open(info) as stream:
                while chunk := stream.read(_CHUNK_BYTES):
                    yield chunk
        except (*_ZIP_FAULTS, RuntimeError):
            raise self.damaged() from None

    def tree(self, part: str) -> Element:
        return next(self._parse(part, None))

    def stream(self, part: str, *path: str) -> Iterator[Element]:
        """The children of the element at `path`, each forgotten once it is given."""
        return self._parse(part, path)

    def walk(self, part: str, whole: Collection[str]) -> Iterator[tuple[str, Element]]:
        """Each element as it opens, and as "/name" when it closes. Those in `whole` come once, complete."""
        found: list[tuple[str, Element]] = []
        builder, depth = TreeBuilder(), 0

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal builder, depth
            if not depth and (name := tag.rpartition("}")[2]) not in whole:
                found.append((name, Element(tag, attributes)))
                return
            builder, depth = builder if depth else TreeBuilder(), depth + 1
            builder.start(tag, attributes)

        def end(tag: str) -> None:
            nonlocal depth
            if not depth:
                found.append(("/" + tag.rpartition("}")[2], Element(tag)))
                return
            element, depth = builder.end(tag), depth - 1
            if not depth:
                found.append((local_name(element), element))

        parser = self._parser(start, end, lambda text: builder.data(text) if depth else None)
        held = 0
        try:
            for chunk in self.chunks(part):
                parser.Parse(chunk, False)
                if (held := 0 if found else held + len(chunk)) > _MAX_HELD_BYTES:
                    raise self._too_big()
                yield from found
                found.clear()
            parser.Parse(b"", True)
        except expat.ExpatError:
            raise self.damaged() from None
        yield from found

    def _parser(self, *handlers: Callable[..., object]) -> expat.XMLParserType:
        parser = expat.ParserCreate(namespace_separator="}")
        parser.buffer_text = True
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = handlers
        parser.StartDoctypeDeclHandler = self._refuse_doctype
        return parser

    def _parse(self, part: str, path: tuple[str, ...] | None) -> Iterator[Element]:
        builder = TreeBuilder()
        document = builder.start("document", {})
        parser = self._parser(builder.start, builder.end, builder.data)
        parents: list[Element] = []
        held = 0
        try:
            for chunk in self.chunks(part):
                parser.Parse(chunk, False)
                held += len(chunk)
                if held > _MAX_HELD_BYTES:
                    raise self._too_big()
                if path is not None and len(document):
                    parents = parents or children(document[0], *path)
                    if parents and len(parents[0]) > 1:
                        finished = parents[0][:-1]
                        del parents[0][:-1]
                        held = 0
                        yield from finished
            parser.Parse(b"", True)
        except (expat.ExpatError, LookupError, ValueError):
            raise self.damaged() from None
        for parent in [document] if path is None else children(document[0], *path):
            yield from parent

    def _refuse_doctype(self, *_: object) -> None:
        raise refusal(
            "unsafe-file",
            f"{self.name} holds XML definitions that no spreadsheet program writes and that can exhaust "
            "memory, so it was not read. Copy the cells that you need into a new workbook.",
        )

    def links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that `part` refers to, by id."""
        folder, file = posixpath.split(part)
        listing = posixpath.join(folder, "_rels", f"{file}.rels")
        if listing not in self:
            return {}
        return {
            link.get("Id", ""): (
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join(folder, link.get("Target", ""))).lstrip("/"),
            )
            for link in self.tree(listing)
        }

    def main_part(self) -> str:
        return next((path for kind, path in self.links("").values() if kind == "officeDocument"), "")

    def worksheets(self) -> Iterator[tuple[Element, str]]:
        """Each tab's entry in the workbook, and the part that holds its cells."""
        main = self.main_part()
        links = self.links(main)
        for sheet in children(self.tree(main), "sheets", "sheet"):
            link = next((value for key, value in sheet.items() if key.endswith("}id")), "")
            kind, part = links.get(link, ("", ""))
            if link and part not in self:
                raise self.damaged()
            if kind == "worksheet":
                yield sheet, part
