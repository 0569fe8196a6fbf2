"""One font file: what it covers, how it shapes and measures text, and its outlines."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import regex
import uharfbuzz as hb  # type: ignore[import-untyped]

_INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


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
