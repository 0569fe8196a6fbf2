"""Puts our tabs into a copy of the author's workbook, whose own tabs are carried over byte for byte.

Saving it through openpyxl would lose its charts, newer drop-downs, spilling formulas and stored results.
"""

import io
import posixpath
import re
from collections.abc import Collection, Iterable
from html import escape
from itertools import count
from typing import Any
from xml.dom import minidom
from zipfile import ZIP_DEFLATED, ZipFile

from autograms_sheet.sheets.limits import refusal
from autograms_sheet.sheets.stored import DefinedName
from autograms_sheet.sheets.xlsx.package import Package, children

_MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_WORKSHEET = "application/vnd.openxmlformats-officedocument.spreadsheetml.worksheet+xml"
_TYPES = "[Content_Types].xml"


def _all(part: Any, *path: str) -> list[Any]:
    found = [part]
    for name in path:
        found = [child for parent in found for child in parent.childNodes if child.localName == name]
    return found


def _add(parent: Any, xml: str, before: Any = None) -> Any:
    """The new element is in its parent's namespace, whatever prefix the file has for that."""
    added = minidom.parseString(xml).documentElement
    assert added
    added.setAttribute("xmlns", parent.namespaceURI or parent.getAttribute("xmlns"))
    return parent.insertBefore(parent.ownerDocument.importNode(added, True), before)


class _Copy:
    """The parts that change are kept as documents, which keep the prefixes that Excel insists on."""

    def __init__(self, package: Package) -> None:
        self.package = package
        self.documents: dict[str, Any] = {}

    def root(self, part: str) -> Any:
        if part not in self.documents:
            self.package.tree(part)  # Refuses what is unsafe or too big to be held.
            self.documents[part] = minidom.parseString(b"".join(self.package.chunks(part)))
        return self.documents[part].documentElement

    def styles(self) -> Any:
        return self.root(dict(self.package.links(self.package.main_part()).values()).get("styles", ""))


def _merge_styles(theirs: Any, ours: Any) -> int:
    """Gives the number of our first cell style there. Ours have only Excel's built-in number formats."""
    firsts = {}
    for group, item in (("fonts", "font"), ("fills", "fill"), ("borders", "border"), ("cellXfs", "xf")):
        if not (holder := next(iter(_all(theirs, group)), None)):
            raise refusal(
                "cannot-write", "The workbook lacks its styles. Open it in Excel and save it again."
            )
        firsts[item] = len(_all(holder, item))
        for element in _all(ours, group, item):
            for kind in ("font", "fill", "border") if item == "xf" else ():
                element.setAttribute(f"{kind}Id", str(int(element.getAttribute(f"{kind}Id")) + firsts[kind]))
                element.setAttribute(f"apply{kind.title()}", "1")
            _add(holder, element.toxml())
        holder.setAttribute("count", str(firsts[item] + len(_all(ours, group, item))))
    return firsts["xf"]


def _set_names(workbook: Any, names: Iterable[DefinedName]) -> None:
    for name in names:
        if not _all(workbook, "definedNames"):
            earlier = [*_all(workbook, "sheets"), *_all(workbook, "functionGroups")]
            last = [*earlier, *_all(workbook, "externalReferences")][-1]
            _add(workbook, "<definedNames/>", last.nextSibling)
        holder = _all(workbook, "definedNames")[0]
        for old in _all(holder, "definedName"):
            if old.getAttribute("name").casefold() == name.name.casefold():
                holder.removeChild(old)
        _add(holder, f'<definedName name="{escape(name.name)}">{escape(name.formula)}</definedName>')


def _links_of(part: str) -> str:
    return posixpath.join(posixpath.dirname(part), "_rels", f"{posixpath.basename(part)}.rels")


def _drop_chain(copy: _Copy, links: Any) -> set[str]:
    """The chain lists the cells with formulas, which a replaced tab may have had. Excel makes it again."""
    for entry in (*_all(links, "Relationship"), *_all(copy.root(_TYPES), "Override")):
        if "calcChain" in entry.getAttribute("Type") + entry.getAttribute("ContentType"):
            entry.parentNode.removeChild(entry)
    return {part.lower() for part in copy.package.parts() if part.lower().endswith("calcchain.xml")}


def graft(
    original: Package, made: bytes, titles: Collection[str], names: Iterable[DefinedName] = ()
) -> bytes:
    """Takes these tabs from `made`, which openpyxl wrote. Each replaces its namesake, or else comes last."""
    copy, ours = _Copy(original), _Copy(Package(made, "the new tabs"))
    folder = posixpath.dirname(main := original.main_part())
    workbook, links = copy.root(main), copy.root(_links_of(main))
    if workbook.namespaceURI != _MAIN:
        raise refusal(
            "cannot-write", f'Save {original.name} as "Excel Workbook (.xlsx)", not as a Strict one.'
        )
    first_style = _merge_styles(copy.styles(), ours.styles())
    existing = {sheet.get("name", "").casefold(): part for sheet, part in original.worksheets()}
    numbers = count(
        max(int(sheet.getAttribute("sheetId")) for sheet in _all(workbook, "sheets", "sheet")) + 1
    )
    parts: dict[str, bytes] = {}
    dropped = _drop_chain(copy, links)
    for sheet, source in ours.package.worksheets():
        if (title := sheet.get("name", "")) not in titles:
            continue
        if not (part := existing.get(title.casefold())):
            own = f"agent{(number := next(numbers))}"
            part = posixpath.join(folder, "worksheets", f"{own}.xml")
            attributes = f'name="{escape(title)}" sheetId="{number}" xmlns:r="{_LINKS}" r:id="{own}"'
            _add(_all(workbook, "sheets")[0], f"<sheet {attributes}/>")
            _add(links, f'<Relationship Id="{own}" Type="{_LINKS}/worksheet" Target="worksheets/{own}.xml"/>')
            _add(copy.root(_TYPES), f'<Override PartName="/{part}" ContentType="{_WORKSHEET}"/>')
        dropped.add(_links_of(part).lower())
        xml = b"".join(ours.package.chunks(source))
        xml = re.sub(
            rb'(<(?:c|row|col) [^>]*?\b(?:s|style)=")(\d+)',
            lambda m: b"%s%d" % (m[1], int(m[2]) + first_style),
            xml,
        )
        # With two tabs selected, Excel would type every edit into both.
        parts[part.lower()] = xml.replace(b' tabSelected="1"', b"")
    lists = children(ours.package.tree(ours.package.main_part()), "definedNames", "definedName")
    own_names = [
        DefinedName(each.get("name", ""), each.text or "") for each in lists if not each.get("localSheetId")
    ]
    _set_names(workbook, [*names, *own_names])
    parts |= {part.lower(): document.toxml("UTF-8") for part, document in copy.documents.items()}

    buffer = io.BytesIO()
    with ZipFile(buffer, "w", ZIP_DEFLATED) as archive:
        for part in original.parts():
            if part.lower() not in dropped:
                archive.writestr(part, parts.pop(part.lower(), b"") or b"".join(original.chunks(part)))
        for part, data in parts.items():
            archive.writestr(part, data)
    return buffer.getvalue()
