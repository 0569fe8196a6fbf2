"""The chat's colours, worked out from the author's one so that every text stays readable."""

from functools import lru_cache
from typing import NamedTuple

# WCAG's ratios for text, with room for rounding, and for the outline of a control.
_TEXT, _OUTLINE = 4.6, 3
_WHITE, _BLACK = "#ffffff", "#000000"
# Those of base.css: --paper, --wash, and the way to move a colour off them.
_SCHEMES = {"light": (_WHITE, "#f3f5f7", _BLACK), "dark": ("#161b22", "#232a34", _WHITE)}


class Palette(NamedTuple):
    accent: str
    on_accent: str
    accent_ink: str
    accent_wash: str
    accent_edge: str


def _mixed(one: str, other: str, share: float) -> str:
    pairs = zip(bytes.fromhex(one[1:]), bytes.fromhex(other[1:]), strict=True)
    return "#" + bytes(round(a + (b - a) * share) for a, b in pairs).hex()


def _luminance(colour: str) -> float:
    shares = (each / 255 for each in bytes.fromhex(colour[1:]))
    red, green, blue = (x / 12.92 if x <= 0.04045 else float(((x + 0.055) / 1.055) ** 2.4) for x in shares)
    return 0.2126 * red + 0.7152 * green + 0.0722 * blue


def contrast(one: str, other: str) -> float:
    darker, lighter = sorted((_luminance(one), _luminance(other)))
    return (lighter + 0.05) / (darker + 0.05)


def text_on(colour: str) -> str:
    return _WHITE if contrast(colour, _WHITE) >= 4.5 else _BLACK


@lru_cache(maxsize=16)
def palettes(colour: str) -> dict[str, Palette]:
    found = {}
    for scheme, (paper, wash, away) in _SCHEMES.items():
        tint = _mixed(paper, colour, 0.12)
        shades = (_mixed(colour, away, step / 25) for step in range(26))
        ink = next(each for each in shades if min(contrast(each, on) for on in (paper, wash, tint)) >= _TEXT)
        edge = colour if contrast(colour, paper) >= _OUTLINE else ink
        found[scheme] = Palette(colour, text_on(colour), ink, tint, edge)
    return found


def style_sheet(colour: str) -> str:
    def rule(scheme: str, palette: Palette) -> str:
        values = (f"--{name.replace('_', '-')}: {value};" for name, value in palette._asdict().items())
        return f"@media (prefers-color-scheme: {scheme}) {{ :root {{ {' '.join(values)} }} }}\n"

    return "".join(rule(*each) for each in palettes(colour).items())
