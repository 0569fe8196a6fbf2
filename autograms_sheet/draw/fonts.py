"""The font that comes with the package, and the computer's own fonts for the scripts that it lacks."""

import os
from collections.abc import Iterator
from functools import cache, lru_cache
from pathlib import Path

import platformdirs
import regex
import uharfbuzz as hb  # type: ignore[import-untyped]

from autograms_sheet.draw.shaping import Font
from autograms_sheet.util.resources import TEMPLATES

FAMILY = "Lato"
_OWN_FOLDER = TEMPLATES / "graph" / "fonts"
_FOLDERS = (
    Path(os.environ.get("WINDIR", "C:/Windows"), "Fonts"),
    Path("/System/Library/Fonts"),
    Path("/Library/Fonts"),
    Path("/usr/share/fonts"),
    Path("/usr/local/share/fonts"),
    Path.home() / ".fonts",
    platformdirs.user_fonts_path(),
)
# Plain faces that sit well beside Lato, best first.
_PREFERRED = (
    "Segoe UI",
    "Microsoft YaHei",
    "Nirmala",
    "Leelawadee",
    "PingFang",
    "Sans CJK SC",
    "Noto Sans",
    "Arial",
    "Sans",
)
_EMOJI = regex.compile(r"\p{Emoji_Presentation}|\ufe0f")


def weight_of(bold: bool) -> int:
    return 700 if bold else 400


@cache
def own_font(bold: bool, italic: bool) -> Font:
    style = ("Bold" if bold else "") + ("Italic" if italic else "") or "Regular"
    return Font(_OWN_FOLDER / f"{FAMILY}-{style}.ttf", weight=weight_of(bold))


def is_own(font: Font) -> bool:
    return font.path.parent == _OWN_FOLDER


def _installed(weight: int) -> Iterator[Font]:
    for folder in _FOLDERS:
        for path in sorted(folder.rglob("*")):
            if (
                path.suffix.lower() in (".ttf", ".otf", ".ttc")
                and path.is_file()
                and os.access(path, os.R_OK)
            ):
                yield from (Font(path, index, weight) for index in range(Font(path).face.count))


def _rank(font: Font) -> tuple[bool, int, int, str, float]:
    style = font.shaper.get_style_value
    preference = next((i for i, name in enumerate(_PREFERRED) if name in font.family), len(_PREFERRED))
    off_weight = abs(style(hb.StyleTag.WEIGHT) - font.weight) + abs(style(hb.StyleTag.WIDTH) - 100)
    return bool(style(hb.StyleTag.ITALIC)), preference, len(font.family), font.family, off_weight


@cache
def system_fonts(bold: bool) -> list[Font]:
    # macOS hides fonts behind a dot, and its LastResort claims every letter but draws a box.
    usable = (
        font
        for font in _installed(weight_of(bold))
        if font.family and not font.family.startswith((".", "LastResort"))
    )
    return sorted(usable, key=_rank)


@lru_cache(maxsize=20_000)
def system_font_for(letters: str, bold: bool) -> Font | None:
    fonts = system_fonts(bold)
    if _EMOJI.search(letters):
        fonts = [font for font in fonts if font.is_emoji] + fonts
    return next((font for font in fonts if font.covers(letters)), None)
