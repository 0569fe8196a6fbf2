"""A picture as a PNG."""

from resvg_py import svg_to_bytes

from autograms_sheet.draw.picture import Picture
from autograms_sheet.problems import AutogramsError

_MOST_PIXELS = 50_000_000
_LONGEST_SIDE = 16_000


def write_png(picture: Picture) -> bytes:
    width, height = picture.size.real, picture.size.imag
    zoom = min(2, _LONGEST_SIDE / max(width, height), (_MOST_PIXELS / (width * height)) ** 0.5)
    if zoom < 0.8:
        raise AutogramsError(
            f"This picture is {width:,.0f} by {height:,.0f} pixels, too large for a PNG that can be read. "
            "Save it as .html, .svg or .pdf."
        )
    font_files = sorted({str(font.path) for font in picture.fonts})
    return svg_to_bytes(picture.svg, zoom=zoom, skip_system_fonts=True, font_files=font_files)
