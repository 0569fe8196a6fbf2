"""A coloured emoji as an image. Each system keeps them in another format, and resvg reads them all."""

import struct
import zlib
from collections.abc import Callable
from html import escape
from math import ceil

from pydyf import PDF, Stream  # type: ignore[import-untyped]
from resvg_py import svg_to_bytes

from autograms_sheet.draw.shaping import Cluster, Font

_PIXELS = 96
# The image's edges, in pixels from the start of the baseline.
_SIDE, _ABOVE, _BELOW = 12, 108, 36
_CHANNELS = 4


def _paeth(left: int, above: int, corner: int) -> int:
    from_left, from_above, from_corner = (
        abs(above - corner),
        abs(left - corner),
        abs(left + above - 2 * corner),
    )
    if from_left <= from_above and from_left <= from_corner:
        return left
    return above if from_above <= from_corner else corner


# A PNG stores each byte as its difference from a guess. Each row names one of these ways to guess.
_FILTERS: tuple[Callable[[int, int, int], int], ...] = (
    lambda left, above, corner: 0,
    lambda left, above, corner: left,
    lambda left, above, corner: above,
    lambda left, above, corner: (left + above) // 2,
    _paeth,
)


def read_png(png: bytes, width: int) -> bytearray:
    """The pixels of an RGBA PNG, which PDF cannot hold as it is."""
    packed, at = b"", 8
    while at < len(png):
        length, kind = struct.unpack_from(">I4s", png, at)
        if kind == b"IDAT":
            packed += png[at + 8 : at + 8 + length]
        at += length + 12
    data, stride = zlib.decompress(packed), width * _CHANNELS
    pixels, previous = bytearray(), bytearray(_CHANNELS + stride)
    for start in range(0, len(data), stride + 1):
        guess, row = _FILTERS[data[start]], bytearray(_CHANNELS)
        differences = data[start + 1 : start + 1 + stride]
        for difference, above, corner in zip(differences, previous[_CHANNELS:], previous, strict=False):
            row.append((difference + guess(row[-_CHANNELS], above, corner)) % 256)
        pixels += row[_CHANNELS:]
        previous = row
    return pixels


def paint_emoji(pdf: PDF, font: Font, cluster: Cluster) -> tuple[bytes, complex, complex]:
    """Adds the image. Gives its reference, its lower left corner and its size, for a font of size 1."""
    width, height = ceil(cluster.advance * _PIXELS) + 2 * _SIDE, _ABOVE + _BELOW
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">'
        f'<text x="{_SIDE}" y="{_ABOVE}" font-size="{_PIXELS}" font-family="\'{escape(font.family)}\'">'
        f"{escape(cluster.text)}</text></svg>"
    )
    pixels = read_png(svg_to_bytes(svg, skip_system_fonts=True, font_files=[str(font.path)]), width)
    opacity = pixels[3::_CHANNELS]
    del pixels[3::_CHANNELS]
    shared = {
        "Type": "/XObject",
        "Subtype": "/Image",
        "Width": width,
        "Height": height,
        "BitsPerComponent": 8,
    }
    mask = Stream([bytes(opacity)], {**shared, "ColorSpace": "/DeviceGray"}, compress=True)
    pdf.add_object(mask)
    image = Stream(
        [bytes(pixels)], {**shared, "ColorSpace": "/DeviceRGB", "SMask": mask.reference}, compress=True
    )
    pdf.add_object(image)
    return image.reference, complex(-_SIDE, -_BELOW) / _PIXELS, complex(width, height) / _PIXELS
