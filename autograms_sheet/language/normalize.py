"""Code as spreadsheet authors type it: curly quotes, `$name`, and Excel's own spellings."""

import re
from collections.abc import Callable, Iterator

from autograms_sheet.language.faults import CellFault

# `$name` outside quotes becomes this prefix and the name, so that Python can parse it.
DOLLAR_PREFIX = "_dollar_"

_STRAIGHT = "|".join(
    [rf"{quote * 3}(?:\\.|[^\\])*?{quote * 3}|{quote}(?:\\.|[^{quote}\\\n])*{quote}" for quote in "'\""]
)
# A closing curly quote is also the apostrophe in ‘O’Neil’, so it closes only at the end of a word.
_CURLY = r"""[‘’']([^\n]*?)[‘’'](?!\w)|[“”„"]([^\n]*?)[“”"]"""
_QUOTED = re.compile(rf"{_STRAIGHT}|#[^\n]*|(?P<curly>{_CURLY})", re.DOTALL)
_DOLLAR = re.compile(r"\$([^\W\d]\w*)")
_LOOKALIKES = str.maketrans({"\u00a0": " ", "−": "-", "–": "-"})

_RESPELLINGS = [
    (re.compile(pattern, re.IGNORECASE), right)
    for pattern, right in [
        (r"^\s*=|^\s*if\s+|:\s*$", ""),
        (r"<>|≠|=/=|!==", "!="),
        (r"=>|≥", ">="),
        (r"=<|≤", "<="),
        (r"===", "=="),
        (r"\s*&&?\s*", " and "),
        (r"\s*\|\|\s*", " or "),
        (r"\band\b", "and"),
        (r"\bor\b", "or"),
        (r"\bnot\b", "not"),
        (r"\bin\b", "in"),
        (r"\btrue\b", "True"),
        (r"\bfalse\b", "False"),
        (r"[$£€]\s*(?=\d)", ""),
        (r"×", "*"),
        (r"÷", "/"),
    ]
]
_DATE = re.compile(r"\b(\d{4})-(\d\d?)-(\d\d?)\b")
_TIME = re.compile(r"(?<=[<>= ])(\d\d?):(\d\d)\b")
_SINGLE_EQUALS = re.compile(r"(?<![=!<>])=(?!=)")


def _pieces(source: str) -> Iterator[tuple[bool, str]]:
    """Splits code into pieces, saying of each whether it is in quotes. Curly quotes come out straight."""
    position = 0
    for match in _QUOTED.finditer(source):
        yield False, source[position : match.start()]
        yield True, repr(match[0][1:-1]) if match["curly"] else match[0]
        position = match.end()
    yield False, source[position:]


def _outside_quotes(source: str, change: Callable[[str], str]) -> str:
    return "".join(piece if quoted else change(piece) for quoted, piece in _pieces(source))


def to_jinja(tag: str) -> str:
    """Straightens quotes, and reads `{{ $name }}` as `{{ name }}`."""
    return _outside_quotes(tag, lambda piece: _DOLLAR.sub(r"\1", piece))


def to_python(source: str) -> str:
    if source.isascii() and "$" not in source:
        return source
    return _outside_quotes(
        source, lambda piece: _DOLLAR.sub(rf"{DOLLAR_PREFIX}\1", piece.translate(_LOOKALIKES))
    )


def respell(source: str, *, is_rule: bool) -> str:
    """What the author probably meant by `age = 18 AND plan <> "gold"`."""
    quoted: list[str] = []
    masked = ""
    for is_quoted, piece in _pieces(source):
        masked += "\0" if is_quoted else piece
        quoted += [piece] if is_quoted else []
    for pattern, right in _RESPELLINGS[0 if is_rule else 1 :]:
        masked = pattern.sub(right, masked)
    if is_rule:
        masked = _SINGLE_EQUALS.sub("==", masked)
        masked = _DATE.sub(lambda day: f"date({int(day[1])}, {int(day[2])}, {int(day[3])})", masked)
        masked = _TIME.sub(lambda at: f"time({int(at[1])}, {int(at[2])})", masked)
    return re.sub("\0", lambda _: quoted.pop(0) if quoted else "", masked).strip()


def split_outside_brackets(cell: str, separators: str) -> list[str]:
    """Splits at any separator that is outside quotes and brackets. An apostrophe is not a quote.

    A line ends inside brackets too, unless they are a function's and a later line closes them.
    """
    if not any(separator in cell for separator in separators):
        return [cell]
    parts, start, depth = [], 0, 0
    tokens = rf"""(?<!\w)[fr]?(?:['‘][^\n]*?['’](?!\w)|["“][^\n]*?["”])|[()\[\]{{}}{re.escape(separators)}]"""
    goes_on, last_bracket = False, cell.rfind(")")
    for match in re.finditer(tokens, cell):
        if match[0] in ("(", "[", "{"):
            goes_on = (
                goes_on if depth else match[0] == "(" and cell[match.start() - 1 : match.start()].isalnum()
            )
            depth += 1
        elif match[0] in (")", "]", "}"):
            depth = max(0, depth - 1)
        elif len(match[0]) == 1 and (
            depth == 0 or (match[0] == "\n" and not (goes_on and match.start() < last_bracket))
        ):
            parts.append(cell[start : match.start()].strip())
            start, depth = match.end(), 0
    return [*parts, cell[start:].strip()]


def syntax_fault(source: str, error: SyntaxError, fixed: str | None) -> CellFault:
    if fixed:
        return CellFault(f"Python spells this differently. Write: {fixed}")
    lines = source.splitlines()
    where = f" on line {error.lineno}" if len(lines) > 1 and error.lineno else ""
    if "leading zeros" in error.msg:
        return CellFault(f'A number cannot start with 0{where}. If it is text, put it in quotes: "007".')
    cause = error.msg.split(" (detected")[0].split(". Perhaps")[0]
    return CellFault(
        f"This cannot be read as Python{where} ({cause}). "
        "Check that quotes and brackets are closed, that text is in quotes, and that no name has a space."
    )
