"""The font that comes with the package, and the computer's own fonts for the scripts that it lacks."""

import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import platformdirs
import regex
import uharfbuzz as hb  # type: ignore[import-untyped]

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
_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
_EMOJI = regex.compile(r"\p{Emoji_Presentation}|\ufe0f")


class Glyph(NamedTuple):
    id: int
    offset: complex


class Cluster(NamedTuple):
    """Letters that are drawn as one, such as a ligature. Lengths are at size 1, with y downwards."""

    text: str
    glyphs: tuple[Glyph, ...]
    advance: float


@dataclass(frozen=True, order=True)
class Font:
    """`weight` is the one wanted of it, which only a variable font can heed."""

    path: Path
    index: int = 0
    weight: int = 400

    @cached_property
    def face(self) -> hb.Face:
        return hb.Face(hb.Blob.from_file_path(self.path), self.index)

    @cached_property
    def shaper(self) -> hb.Font:
        shaper = hb.Font(self.face)
        shaper.set_variations({"wght": self.weight})
        return shaper

    @cached_property
    def family(self) -> str:
        names = hb.OTNameIdPredefined
        return str(
            self.face.get_name(names.TYPOGRAPHIC_FAMILY) or self.face.get_name(names.FONT_FAMILY) or ""
        )

    @cached_property
    def is_own(self) -> bool:
        return self.path.parent == _OWN_FOLDER

    @property
    def slant(self) -> float:
        return float(self.shaper.get_style_value(hb.StyleTag.SLANT_ANGLE))

    def has_colour(self, glyph: int) -> bool:
        return bool(
            self.face.glyph_has_color_paint(glyph)
            or self.face.get_glyph_color_layers(glyph)
            or self.face.get_glyph_color_svg(glyph)
            or self.shaper.get_glyph_color_png(glyph)
        )

    @property
    def is_emoji(self) -> bool:
        return "Emoji" in self.family

    def covers(self, text: str) -> bool:
        return all(self.shaper.get_nominal_glyph(ord(letter)) for letter in _INVISIBLE.sub("", text))

    def _shape(self, text: str, direction: str | None = None) -> hb.Buffer:
        buffer = hb.Buffer()
        buffer.add_str(text)
        buffer.guess_segment_properties()
        buffer.direction = direction or buffer.direction
        hb.shape(self.shaper, buffer)
        return buffer

    def width(self, text: str) -> float:
        """At size 1."""
        return float(
            sum(position.x_advance for position in self._shape(text).glyph_positions) / self.face.upem
        )

    def advance_of(self, glyph: int) -> float:
        return float(self.shaper.get_glyph_h_advance(glyph) / self.face.upem)

    def clusters(self, text: str, right_to_left: bool = False) -> list[Cluster]:
        """From left to right."""
        buffer, em = self._shape(text, "rtl" if right_to_left else "ltr"), self.face.upem
        shaped = list(zip(buffer.glyph_infos, buffer.glyph_positions, strict=True))
        ends = dict(pairwise(sorted({info.cluster for info, _ in shaped} | {len(text)})))
        clusters = []
        for start, members in groupby(shaped, key=lambda pair: pair[0].cluster):
            glyphs, pen = [], 0
            for info, position in members:
                glyphs.append(
                    Glyph(info.codepoint, complex(pen + position.x_offset, -position.y_offset) / em)
                )
                pen += position.x_advance
            clusters.append(Cluster(text[start : ends[start]], tuple(glyphs), pen / em))
        return clusters

    def trace(self, clusters: list[Cluster], size: float) -> str:
        """Their outlines as an SVG path that starts on the baseline."""
        steps: list[str] = []

        def step(command: str) -> Callable[..., None]:
            def add(*values: Any) -> None:
                *numbers, origin = values
                pairs = zip(numbers[::2], numbers[1::2], strict=True)
                points = ((origin + complex(x, -y) / self.face.upem) * size for x, y in pairs)
                steps.append(command + " ".join(f"{point.real:.2f},{point.imag:.2f}" for point in points))

            return add

        # Given nothing for quadratic curves, HarfBuzz makes them cubic.
        tracer = hb.DrawFuncs()
        tracer.set_move_to_func(step("M"))
        tracer.set_line_to_func(step("L"))
        tracer.set_cubic_to_func(step("C"))
        tracer.set_close_path_func(step("Z"))
        pen = 0.0
        for cluster in clusters:
            for glyph in cluster.glyphs:
                self.shaper.draw_glyph(glyph.id, tracer, pen + glyph.offset)
            pen += cluster.advance
        return "".join(steps)

    def subset(self, text: str) -> bytes:
        """A font file with only the glyphs that `text` needs."""
        wanted = hb.SubsetInput()
        wanted.unicode_set.update({ord(letter) for letter in text})
        wanted.flags = hb.SubsetFlags.NO_HINTING
        return bytes(hb.subset(self.face, wanted).blob.data)

    def subset_of_glyphs(self, glyphs: Iterable[int]) -> bytes:
        """A font file with only these glyphs, which keep their numbers."""
        wanted = hb.SubsetInput()
        wanted.glyph_set.update(set(glyphs))
        wanted.layout_feature_tag_set.clear()
        wanted.flags = hb.SubsetFlags.NO_HINTING | hb.SubsetFlags.RETAIN_GIDS
        return bytes(hb.subset(self.face, wanted).blob.data)


def weight_of(bold: bool) -> int:
    return 700 if bold else 400


@cache
def own_font(bold: bool, italic: bool) -> Font:
    style = ("Bold" if bold else "") + ("Italic" if italic else "") or "Regular"
    return Font(_OWN_FOLDER / f"{FAMILY}-{style}.ttf", weight=weight_of(bold))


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
