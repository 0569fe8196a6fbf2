"""A coloured emoji as an image. Each system keeps them in another format, and resvg reads them all."""

import struct
import zlib
from html import escape
from math import ceil

from pydyf import PDF, Stream  # type: ignore[import-untyped]
from resvg_py import svg_to_bytes

from autograms_sheet.draw.fonts import Cluster, Font

_PIXELS = 96
# The image's edges, in pixels from the start of the baseline.
_SIDE, _ABOVE, _BELOW = 12, 108, 36
_CHANNELS = 4


def _paeth(left: int, above: int, corner: int) -> int:
    estimate = left + above - corner
    return min((left, above, corner), key=lambda value: abs(estimate - value))


def _read_png(png: bytes, width: int) -> bytearray:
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
        method, row = data[start], bytearray(_CHANNELS) + data[start + 1 : start + 1 + stride]
        for index in range(_CHANNELS, len(row)):
            left, above, corner = row[index - _CHANNELS], previous[index], previous[index - _CHANNELS]
            guess = (
                _paeth(left, above, corner) if method == 4 else (0, left, above, (left + above) // 2)[method]
            )
            row[index] = (row[index] + guess) % 256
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
    pixels = _read_png(svg_to_bytes(svg, skip_system_fonts=True, font_files=[str(font.path)]), width)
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
