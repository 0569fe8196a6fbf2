"""The font that comes with the package, and the computer's own fonts for the scripts that it lacks."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import platformdirs
import regex
import uharfbuzz as hb  # type: ignore[import-untyped]

FAMILY = "Lato"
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
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_EMOJI = regex.compile(r"\p{Emoji_Presentation}|\ufe0f")


@dataclass(frozen=True)
class Font:
    path: Path
    index: int = 0

    @cached_property
    def face(self) -> hb.Face:
        return hb.Face(hb.Blob.from_file_path(self.path), self.index)

    @cached_property
    def shaper(self) -> hb.Font:
        return hb.Font(self.face)

    @cached_property
    def family(self) -> str:
        names = hb.OTNameIdPredefined
        return str(
            self.face.get_name(names.TYPOGRAPHIC_FAMILY) or self.face.get_name(names.FONT_FAMILY) or ""
        )

    @property
    def is_emoji(self) -> bool:
        return "Emoji" in self.family

    def covers(self, text: str) -> bool:
        return all(self.shaper.get_nominal_glyph(ord(letter)) for letter in _INVISIBLE.sub("", text))

    def _shape(self, text: str) -> hb.Buffer:
        buffer = hb.Buffer()
        buffer.add_str(text)
        buffer.guess_segment_properties()
        hb.shape(self.shaper, buffer)
        return buffer

    def width(self, text: str) -> float:
        """At size 1."""
        return float(
            sum(position.x_advance for position in self._shape(text).glyph_positions) / self.face.upem
        )

    def trace(self, text: str, size: float) -> str:
        """The text's outlines as an SVG path that starts on the baseline."""
        steps: list[str] = []
        scale, x, y, pen = size / self.face.upem, 0, 0, 0

        def step(command: str) -> Callable[..., None]:
            def add(*values: Any) -> None:
                points = zip(values[:-1:2], values[1::2], strict=True)
                steps.append(
                    command + " ".join(f"{(x + a) * scale:.2f},{-(y + b) * scale:.2f}" for a, b in points)
                )

            return add

        tracer = hb.DrawFuncs()
        tracer.set_move_to_func(step("M"))
        tracer.set_line_to_func(step("L"))
        tracer.set_quadratic_to_func(step("Q"))
        tracer.set_cubic_to_func(step("C"))
        tracer.set_close_path_func(step("Z"))
        buffer = self._shape(text)
        for glyph, position in zip(buffer.glyph_infos, buffer.glyph_positions, strict=True):
            x, y = pen + position.x_offset, position.y_offset
            self.shaper.draw_glyph(glyph.codepoint, tracer)
            pen += position.x_advance
        return "".join(steps)

    def subset(self, text: str) -> bytes:
        """A font file with only the glyphs that `text` needs."""
        wanted = hb.SubsetInput()
        wanted.unicode_set.update({ord(letter) for letter in text})
        wanted.flags = hb.SubsetFlags.NO_HINTING
        return bytes(hb.subset(self.face, wanted).blob.data)


@cache
def own_font(bold: bool, italic: bool) -> Font:
    style = ("Bold" if bold else "") + ("Italic" if italic else "") or "Regular"
    return Font(Path(str(files("fontpkg_lato") / "files" / f"Lato-{style}.ttf")))


def _installed() -> Iterator[Font]:
    for folder in _FOLDERS:
        for path in sorted(folder.rglob("*")):
            if (
                path.suffix.lower() in (".ttf", ".otf", ".ttc")
                and path.is_file()
                and os.access(path, os.R_OK)
            ):
                yield from (Font(path, index) for index in range(Font(path).face.count))


def _rank(font: Font, weight: int) -> tuple[bool, int, int, str, float]:
    style = font.shaper.get_style_value
    preference = next((i for i, name in enumerate(_PREFERRED) if name in font.family), len(_PREFERRED))
    off_weight = abs(style(hb.StyleTag.WEIGHT) - weight) + abs(style(hb.StyleTag.WIDTH) - 100)
    return bool(style(hb.StyleTag.ITALIC)), preference, len(font.family), font.family, off_weight


@cache
def system_fonts(bold: bool) -> list[Font]:
    # macOS hides fonts behind a dot, and its LastResort claims every letter but draws a box.
    usable = (
        font for font in _installed() if font.family and not font.family.startswith((".", "LastResort"))
    )
    return sorted(usable, key=lambda font: _rank(font, 700 if bold else 400))


@lru_cache(maxsize=20_000)
def system_font_for(letters: str, bold: bool) -> Font | None:
    fonts = system_fonts(bold)
    if _EMOJI.search(letters):
        fonts = [font for font in fonts if font.is_emoji] + fonts
    return next((font for font in fonts if font.covers(letters)), None)
