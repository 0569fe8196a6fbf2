"""The geometry of each shape, centred on the origin. A point is the complex x + yj, with y downwards."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from autograms_sheet.draw.styles import Shape

# How far along its tangents a cubic curve's control points lie, when it draws a quarter circle.
_ROUNDNESS = 0.5523
# The points of a cubic curve that arches from 0 to 1: nearly a quarter circle.
_BUMP = (0.279 - 0.269j, 0.721 - 0.269j, 1)
_SLANT = 14
_SIDE_ROOM = {Shape.ROUNDED: 13, Shape.BUBBLE: 14, Shape.SQUARE: 12, Shape.CLOUD: 20, Shape.NOTE: 18}


def xy(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def _line(start: complex, end: complex) -> str:
    return f"M{xy(start)}L{xy(end)}"


def size_around(shape: Shape, width: float, height: float) -> complex:
    """The size of the shape that holds text of this size."""
    is_mark = height < 32
    room = 12 if is_mark and shape is Shape.PILL else _SIDE_ROOM.get(shape, 20 if is_mark else 23)
    return complex(width + 2 * room, height + (10 if is_mark else 24 if shape is Shape.CLOUD else 18))


def rectangle(corner: complex, size: complex, radius: float) -> list[tuple[complex, float]]:
    return [(corner + step, radius) for step in (0, size.real, size, size.imag * 1j)]


def _turns(corners: list[tuple[complex, float]]) -> Iterator[tuple[complex, complex, complex]]:
    """Where the line leaves the straight, the corner, and where it is straight again."""
    for index, (corner, radius) in enumerate(corners):
        before, after = corners[index - 1][0] - corner, corners[(index + 1) % len(corners)][0] - corner
        yield corner + before / abs(before) * radius, corner, corner + after / abs(after) * radius


def rounded_path(corners: list[tuple[complex, float]]) -> str:
    """A polygon, given each corner with its radius."""
    turns = (
        f"{xy(a)}C{xy(a + (corner - a) * _ROUNDNESS)} {xy(b + (corner - b) * _ROUNDNESS)} {xy(b)}"
        for a, corner, b in _turns(corners)
    )
    return f"M{'L'.join(turns)}Z"


@dataclass(frozen=True)
class Outline:
    shape: Shape
    size: complex

    @property
    def _cut(self) -> float:
        """How far a slant, a point or a fold reaches in."""
        return min(_SLANT, self.size.imag / 2 * 0.7)

    def _corners(self) -> list[tuple[complex, float]]:
        """Clockwise, each with its radius."""
        x, y, s = self.size.real / 2, self.size.imag / 2, self._cut

        def box(radius: float) -> list[tuple[complex, float]]:
            return rectangle(-self.size / 2, self.size, radius)

        def sharp(*points: tuple[float, float]) -> list[tuple[complex, float]]:
            return [(complex(*point), 2) for point in points]

        match self.shape:
            case Shape.ROUNDED:
                return box(s / 2)
            case Shape.PILL:
                return box(min(x, y, 34))
            case Shape.BUBBLE:
                return [*box(s * 1.3)[:3], (complex(-x - s / 2, y), 0), (complex(-x, y - s * 0.8), 0)]
            case Shape.SLANTED:
                return sharp((-x + s, -y), (x, -y), (x - s, y), (-x, y))
            case Shape.HEXAGON:
                return sharp((-x + s, -y), (x - s, -y), (x, 0), (x - s, y), (-x + s, y), (-x, 0))
            case Shape.NOTE:
                return sharp((-x, -y), (x - s, -y), (x, -y + s), (x, y), (-x, y))
            case Shape.CHEVRON:
                return sharp((-x, -y), (x - s, -y), (x, 0), (x - s, y), (-x, y), (-x + s, 0))
            case Shape.TRAPEZIUM:
                return sharp((-x + s, -y), (x - s, -y), (x, y), (-x, y))
            case Shape.HOURGLASS:
                return sharp((-x, -y), (x, -y), (x - s, 0), (x, y), (-x, y), (-x + s, 0))
            case Shape.OCTAGON:
                right = [(x - s, -y), (x, -y + s), (x, y - s), (x - s, y)]
                return sharp(*right, *((-a, -b) for a, b in right))
            case Shape.CLOUD:
                return box(s)
            case Shape.SQUARE | Shape.BARRED:
                return box(0)

    def _cloud(self) -> str:
        bump = min(24, self.size.imag * 0.55)
        x, y = self.size.real / 2 - bump / 6, self.size.imag / 2 - bump / 6
        cut = bump / 2
        right = [complex(x - cut, -y), complex(x, cut - y), complex(x, y - cut), complex(x - cut, y)]
        path = f"M{xy(right[0])}"
        for start, end in pairwise([*right, *(-point for point in right), right[0]]):
            count = max(1, round(abs(end - start) / bump))
            chord = (end - start) / count
            for step in range(count):
                path += "C" + " ".join(xy(start + chord * (step + point)) for point in _BUMP)
        return f"{path}Z"

    @property
    def path(self) -> str:
        if self.shape is Shape.CLOUD:
            return self._cloud()
        path = rounded_path(self._corners())
        x, y, s = self.size.real / 2, self.size.imag / 2, self._cut
        if self.shape is Shape.BARRED:
            path += "".join(_line(complex(bar, -y), complex(bar, y)) for bar in (s * 0.6 - x, x - s * 0.6))
        if self.shape is Shape.NOTE:
            fold = complex(x - s, s - y)
            path += _line(fold - s * 1j, fold) + _line(fold, fold + s)
        return path

    @cached_property
    def _polygon(self) -> list[complex]:
        return [
            point
            for a, corner, b in _turns(self._corners())
            for point in (a, (a + b) * 0.293 + corner * 0.414, b)
        ]

    def holds(self, point: complex) -> bool:
        crossings = sum(
            point.real < a.real + (point.imag - a.imag) / (b.imag - a.imag) * (b.real - a.real)
            for a, b in pairwise([*self._polygon, self._polygon[0]])
            if (a.imag > point.imag) != (b.imag > point.imag)
        )
        return crossings % 2 == 1

    def reach(self, point: complex, heading: complex) -> complex:
        """Where a line from the bounding box meets the shape itself, if it does so soon."""
        steps = (point + heading * step for step in range(_SLANT + 6))
        return next((step for step in steps if self.holds(step + heading)), point)
