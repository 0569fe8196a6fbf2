"""The fonts of a PDF. Each code stands for one cluster of letters, so text can be searched and copied.

Lato is embedded. The computer's fonts come in many formats, so their clusters are drawn, as Type 3 fonts.
"""

import zlib
from abc import ABC, abstractmethod
from itertools import groupby
from typing import Any

from pydyf import PDF, Array, Dictionary, Stream  # type: ignore[import-untyped]

from autograms_sheet.draw.fonts import is_own
from autograms_sheet.draw.pdf.emoji import paint_emoji
from autograms_sheet.draw.pdf.paths import numbers, pdf_path
from autograms_sheet.draw.shaping import Cluster, Font

# PDF measures glyphs in thousandths of the font's size.
_EM = 1000
_MOST_IN_A_CMAP_SECTION = 100


def _add(pdf: PDF, item: Any) -> bytes:
    pdf.add_object(item)
    return bytes(item.reference)


def _add_stream(pdf: PDF, *lines: str | bytes, **entries: object) -> bytes:
    return _add(pdf, Stream(list(lines), entries, compress=True))


class _PdfFont(ABC):
    code_digits: int

    def __init__(self, font: Font, name: str) -> None:
        self.font = font
        self.name = name
        self.codes: dict[Cluster, int] = {}

    @property
    def is_full(self) -> bool:
        return bool(len(self.codes) + 1 == 16**self.code_digits)

    def _hex(self, code: int) -> str:
        return f"<{code:0{self.code_digits}x}>"

    def encode(self, cluster: Cluster) -> str:
        return self._hex(self.codes.setdefault(cluster, len(self.codes) + 1))

    def _to_unicode(self, pdf: PDF) -> bytes:
        pairs = [
            f"{self._hex(code)} <{each.text.encode('utf-16-be').hex()}>" for each, code in self.codes.items()
        ]
        step = _MOST_IN_A_CMAP_SECTION
        sections = [pairs[at : at + step] for at in range(0, len(pairs), step)]
        return _add_stream(
            pdf,
            "/CIDInit /ProcSet findresource begin 12 dict begin begincmap",
            "/CIDSystemInfo <</Registry (Adobe) /Ordering (UCS) /Supplement 0>> def",
            "/CMapName /Adobe-Identity-UCS def /CMapType 2 def",
            f"1 begincodespacerange {self._hex(0)} <{'f' * self.code_digits}> endcodespacerange",
            *(f"{len(section)} beginbfchar {' '.join(section)} endbfchar" for section in sections),
            "endcmap CMapName currentdict /CMap defineresource pop end end",
        )

    @abstractmethod
    def _entries(self, pdf: PDF, widths: Array) -> dict[str, object]: ...

    def add_to(self, pdf: PDF) -> bytes:
        entries = self._entries(pdf, Array(cluster.advance * _EM for cluster in self.codes))
        return _add(pdf, Dictionary({"Type": "/Font", **entries, "ToUnicode": self._to_unicode(pdf)}))


class _EmbeddedFont(_PdfFont):
    code_digits = 4

    def _entries(self, pdf: PDF, widths: Array) -> dict[str, object]:
        glyphs = [0, *(cluster.glyphs[0].id for cluster in self.codes)]
        file = self.font.subset_of_glyphs(glyphs)
        # A subset's name begins with six capitals that tell it from other subsets.
        tag = "".join(chr(ord("A") + int(digit, 16)) for digit in f"{zlib.crc32(file):08x}"[:6])
        name = f"/{tag}+{self.font.path.stem}"
        slant = self.font.slant
        descriptor = {
            "Type": "/FontDescriptor",
            "FontName": name,
            "Flags": 4 + 64 * bool(slant),
            # Lato's measures, which a viewer uses to highlight text.
            "FontBBox": "[-603 -285 1344 1100]",
            "ItalicAngle": slant,
            "Ascent": 987,
            "Descent": -213,
            "CapHeight": 720,
            "StemV": 95,
            "FontFile2": _add_stream(pdf, file, Length1=len(file)),
        }
        descendant = {
            "Type": "/Font",
            "Subtype": "/CIDFontType2",
            "BaseFont": name,
            "CIDSystemInfo": "<</Registry (Adobe) /Ordering (Identity) /Supplement 0>>",
            "FontDescriptor": _add(pdf, Dictionary(descriptor)),
            "W": Array([1, widths]),
            "CIDToGIDMap": _add_stream(pdf, b"".join(glyph.to_bytes(2) for glyph in glyphs)),
        }
        return {
            "Subtype": "/Type0",
            "BaseFont": name,
            "Encoding": "/Identity-H",
            "DescendantFonts": Array([_add(pdf, Dictionary(descendant))]),
        }


class _DrawnFont(_PdfFont):
    code_digits = 2

    def _entries(self, pdf: PDF, widths: Array) -> dict[str, object]:
        drawings, images, xs, ys = Dictionary(), Dictionary(), [0.0], [0.0]
        # Some viewers judge a drawn font's size by its first glyph, which they take to be half as wide.
        drawings[".notdef"] = _add_stream(pdf, f"{_EM // 2} 0 0 0 0 0 d1")
        for cluster, code in self.codes.items():
            name, advance = f"g{code}", f"{cluster.advance * _EM:.2f} 0"
            if any(self.font.has_colour(glyph.id) for glyph in cluster.glyphs):
                images[name], corner, size = paint_emoji(pdf, self.font, cluster)
                corner, size = corner * _EM, size * _EM
                x, y = [corner.real, (corner + size).real], [corner.imag, (corner + size).imag]
                drawing = (
                    f"{advance} d0 {size.real:.2f} 0 0 {size.imag:.2f} {x[0]:.2f} {y[0]:.2f} cm /{name} Do"
                )
            else:
                path = self.font.trace([cluster], _EM)
                points = numbers(path) or [0, 0]
                x, y = points[::2], [-value for value in points[1::2]]
                fill = f"1 0 0 -1 0 0 cm {pdf_path(path)} f" if path else ""
                drawing = f"{advance} {min(x)} {min(y)} {max(x)} {max(y)} d1 {fill}"
            drawings[name] = _add_stream(pdf, drawing)
            xs += x
            ys += y
        return {
            "Subtype": "/Type3",
            "FontBBox": Array([min(xs), min(ys), max(xs), max(ys)]),
            "FontMatrix": Array([1 / _EM, 0, 0, 1 / _EM, 0, 0]),
            "CharProcs": drawings,
            "Encoding": Dictionary({"Differences": Array([0, *(f"/{name}" for name in drawings)])}),
            "FirstChar": 0,
            "LastChar": len(self.codes),
            "Widths": Array([_EM // 2, *widths]),
            "Resources": Dictionary({"XObject": images}),
        }


class PageFonts:
    def __init__(self) -> None:
        self._fonts: list[_PdfFont] = []
        self._filling: dict[tuple[Font, type[_PdfFont]], _PdfFont] = {}
        self._encoded: dict[tuple[Font, Cluster], tuple[str, str]] = {}

    def _with_room(self, font: Font, kind: type[_PdfFont]) -> _PdfFont:
        if (font, kind) not in self._filling or self._filling[font, kind].is_full:
            self._fonts.append(kind(font, f"F{len(self._fonts)}"))
            self._filling[font, kind] = self._fonts[-1]
        return self._filling[font, kind]

    def _encode(self, font: Font, cluster: Cluster) -> tuple[str, str]:
        """The PDF font that shows a cluster, and its code there, followed by any kerning."""
        if (font, cluster) not in self._encoded:
            first, *others = cluster.glyphs
            is_plain = is_own(font) and first.id and not first.offset and not others
            holder = self._with_room(font, _EmbeddedFont if is_plain else _DrawnFont)
            unkerned = font.advance_of(first.id) if is_plain else cluster.advance
            kerning = (unkerned - cluster.advance) * _EM
            code = holder.encode(cluster._replace(advance=unkerned))
            self._encoded[font, cluster] = holder.name, f"{code}{kerning:.2f}" if kerning else code
        return self._encoded[font, cluster]

    def show(self, font: Font, clusters: list[Cluster], size: float) -> str:
        """The operators that show these clusters."""
        encoded = (self._encode(font, cluster) for cluster in clusters)
        return " ".join(
            f"/{name} {size} Tf [{''.join(code for _, code in codes)}] TJ"
            for name, codes in groupby(encoded, key=lambda each: each[0])
        )

    def add_to(self, pdf: PDF) -> Dictionary:
        return Dictionary({font.name: font.add_to(pdf) for font in self._fonts})
