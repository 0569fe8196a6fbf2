"""Redraws the elements of a picture's SVG on one PDF page."""

from collections.abc import Iterator
from io import BytesIO
from xml.etree.ElementTree import Element, fromstring

import pydyf  # type: ignore[import-untyped]

from autograms_sheet.draw.fonts import own_font, weight_of
from autograms_sheet.draw.outlines import rectangle, rounded_path
from autograms_sheet.draw.pdf.paths import numbers, pdf_path
from autograms_sheet.draw.pdf.text import PageFonts
from autograms_sheet.draw.picture import Picture
from autograms_sheet.draw.runs import split_by_direction
from autograms_sheet.draw.shaping import Font

_LONGEST_SIDE = 14_400
_POINTS_A_PIXEL = 0.75
_RIGHT_TO_LEFT = ("\u202b", "\u200f\u202c")


def _colour(code: str) -> str:
    return " ".join(f"{channel / 255:.4f}" for channel in bytes.fromhex(code.removeprefix("#")))


def _shape(element: Element, svg_path: str) -> str:
    fill, stroke = element.attrib["fill"], element.get("stroke")
    style = [] if fill == "none" else [f"{_colour(fill)} rg"]
    if stroke:
        join = int(element.get("stroke-linejoin") == "round")
        width, dashes = element.get("stroke-width", "1"), element.get("stroke-dasharray", "")
        style.append(f"{_colour(stroke)} RG {width} w {join} j [{dashes}] 0 d")
    paint = "S" if fill == "none" else "B" if stroke else "f"
    return " ".join([*style, pdf_path(svg_path), paint])


def _rectangle(element: Element) -> str:
    x, y, width, height, radius = (
        float(element.get(name, 0)) for name in ("x", "y", "width", "height", "rx")
    )
    return rounded_path(rectangle(complex(x, y), complex(width, height), radius))


class _Page:
    def __init__(self, picture: Picture) -> None:
        self.picture = picture
        self.fonts = PageFonts()

    def _font(self, element: Element, text: str) -> Font:
        bold, families = element.get("font-weight") == "bold", element.get("font-family")
        if not families:
            return own_font(bold, element.get("font-style") == "italic")
        return next(
            font
            for font in self.picture.fonts
            if families.startswith(f"'{font.family}',")
            and font.weight == weight_of(bold)
            and font.covers(text)
        )

    def _text(self, element: Element, marked: str) -> str:
        opening, closing = _RIGHT_TO_LEFT
        text = marked.removeprefix(opening).removesuffix(closing)
        font, size = self._font(element, text), float(element.attrib["font-size"])
        pieces = split_by_direction(text, right_to_left=marked.startswith(opening))
        clusters = [cluster for piece in pieces for cluster in font.clusters(*piece)]
        x, y = float(element.get("x", 0)), float(element.attrib["y"])
        if element.get("text-anchor") == "middle":
            x -= sum(cluster.advance for cluster in clusters) * size / 2
        shown = self.fonts.show(font, clusters, size)
        return f"{_colour(element.attrib['fill'])} rg BT 1 0 0 -1 {x:.2f} {y:.2f} Tm {shown} ET"

    def draw(self, parent: Element) -> Iterator[str]:
        for element in parent:
            match element.tag.rpartition("}")[2]:
                case "g":
                    # Groups are only ever translated.
                    moves = numbers(element.get("transform", ""))
                    yield f"q 1 0 0 1 {sum(moves[::2]):.2f} {sum(moves[1::2]):.2f} cm"
                    yield from self.draw(element)
                    yield "Q"
                case "path":
                    yield _shape(element, element.attrib["d"])
                case "rect":
                    yield _shape(element, _rectangle(element))
                case "text" if element.text:
                    yield self._text(element, element.text)


def write_pdf(picture: Picture, title: str) -> bytes:
    scale = min(_POINTS_A_PIXEL, _LONGEST_SIDE / max(picture.size.real, picture.size.imag))
    size = picture.size * scale
    page = _Page(picture)
    # PDF measures upwards from the bottom, and SVG downwards from the top.
    flip = f"{scale:.6f} 0 0 {-scale:.6f} 0 {size.imag:.2f} cm"
    contents = pydyf.Stream([flip, *page.draw(fromstring(picture.svg))], compress=True)
    pdf = pydyf.PDF()
    pdf.info["Title"] = pydyf.String(title)
    pdf.add_object(contents)
    entries = {
        "Type": "/Page",
        "Parent": pdf.pages.reference,
        "MediaBox": pydyf.Array([0, 0, size.real, size.imag]),
        "Contents": contents.reference,
        "Resources": pydyf.Dictionary({"Font": page.fonts.add_to(pdf)}),
    }
    pdf.add_page(pydyf.Dictionary(entries))
    output = BytesIO()
    pdf.write(output, compress=True)
    return output.getvalue()
