"""The geometry of each shape, centred on the origin. A point is the complex x + yj, with y downwards."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from autograms_sheet.draw.looks import Shape

# How far along its tangents a cubic curve's control points lie, when it draws a quarter circle.
_ROUNDNESS = 0.5523
_SLANT = 14
_SIDE_ROOM = {Shape.ROUNDED: 13, Shape.BUBBLE: 14, Shape.SQUARE: 12, Shape.CLOUD: 20, Shape.NOTE: 18}


def xy(point: complex) -> str:
    return f"{point.real:.1f},{point.imag:.1f}"


def size_around(shape: Shape, width: float, height: float) -> complex:
    """The size of the shape that holds text of this size."""
    is_mark = height < 32
    room = 12 if is_mark and shape is Shape.PILL else _SIDE_ROOM.get(shape, 20 if is_mark else 23)
    return complex(width + 2 * room, height + (10 if is_mark else 24 if shape is Shape.CLOUD else 18))


@dataclass(frozen=True)
class Outline:
    shape: Shape
    size: complex

    def _corners(self) -> list[tuple[float, float, float]]:
        """Clockwise, each with its radius."""
        x, y = self.size.real / 2, self.size.imag / 2
        s = min(_SLANT, y * 0.7)

        def box(*radii: float) -> list[tuple[float, float, float]]:
            return [(a, b, r) for (a, b), r in zip(((-x, -y), (x, -y), (x, y), (-x, y)), radii, strict=True)]

        def sharp(*points: tuple[float, float]) -> list[tuple[float, float, float]]:
            return [(a, b, 2) for a, b in points]

        match self.shape:
            case Shape.ROUNDED:
                return box(*[s / 2] * 4)
            case Shape.PILL:
                return box(*[min(x, y, 34)] * 4)
            case Shape.BUBBLE:
                r = s * 1.3
                return [*box(r, r, r, 0)[:3], (-x - s / 2, y, 0), (-x, y - s * 0.8, 0)]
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
            case Shape.OCTAGON:
                right = [(x - s, -y), (x, -y + s), (x, y - s), (x - s, y)]
                return sharp(*right, *((-a, -b) for a, b in right))
            case Shape.CLOUD:
                return box(*[s] * 4)
            case Shape.SQUARE | Shape.BARRED:
                return box(0, 0, 0, 0)

    def _turns(self) -> Iterator[tuple[complex, complex, complex]]:
        """Where the line leaves the straight, the corner, and where it is straight again."""
        corners = [(complex(x, y), radius) for x, y, radius in self._corners()]
        for index, (corner, radius) in enumerate(corners):
            before, after = corners[index - 1][0] - corner, corners[(index + 1) % len(corners)][0] - corner
            yield corner + before / abs(before) * radius, corner, corner + after / abs(after) * radius

    def _cloud(self) -> str:
        bump = min(24, self.size.imag * 0.55)
        x, y = self.size.real / 2 - bump / 6, self.size.imag / 2 - bump / 6
        cut = bump / 2
        right = [complex(x - cut, -y), complex(x, cut - y), complex(x, y - cut), complex(x - cut, y)]
        path = f"M{xy(right[0])}"
        for start, end in pairwise([*right, *(-point for point in right), right[0]]):
            count = max(1, round(abs(end - start) / bump))
            radius = abs(end - start) / count * 0.72
            for step in range(1, count + 1):
                path += f"A{radius:.1f},{radius:.1f} 0 0 1 {xy(start + (end - start) * step / count)}"
        return f"{path}Z"

    @property
    def path(self) -> str:
        if self.shape is Shape.CLOUD:
            return self._cloud()
        turns = (
            f"{xy(a)}C{xy(a + (corner - a) * _ROUNDNESS)} {xy(b + (corner - b) * _ROUNDNESS)} {xy(b)}"
            for a, corner, b in self._turns()
        )
        path = f"M{'L'.join(turns)}Z"
        x, y = self.size.real / 2, self.size.imag / 2
        s = min(_SLANT, y * 0.7)
        if self.shape is Shape.BARRED:
            path += "".join(f"M{side * (x - s * 0.6):.1f},{-y:.1f}V{y:.1f}" for side in (-1, 1))
        if self.shape is Shape.NOTE:
            path += f"M{x - s:.1f},{-y:.1f}v{s:.1f}M{x - s:.1f},{s - y:.1f}h{s:.1f}"
        return path

    @cached_property
    def _polygon(self) -> list[complex]:
        return [point for a, corner, b in self._turns() for point in (a, (a + b) * 0.293 + corner * 0.414, b)]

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
