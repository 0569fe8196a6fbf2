"""The formulas of .xls and .xlsb files, which are stored as tokens in postfix order, to text.

The two formats ([MS-XLS] and [MS-XLSB], "Ptg") differ only in the widths of some fields.
"""

import re
import struct
from dataclasses import dataclass, field
from typing import Any

from xlrd.biffh import error_text_from_code
from xlrd.formula import func_defs

from autograms_sheet.problems import column_letters
from autograms_sheet.sheets.as_xlsx.writer import UNREADABLE, ErrorValue
from autograms_sheet.sheets.limits import LAST_COLUMN, LAST_ROW

SHARED = 0x01  # The only token of a cell whose formula is kept in a record that follows the first such cell.

_OPERATORS = dict(
    enumerate(("+", "-", "*", "/", "^", "&", "<", "<=", "=", ">=", ">", "<>", " ", ",", ":"), 3)
)
_AROUND = {0x12: "+{}", 0x13: "-{}", 0x14: "{}%", 0x15: "({})"}
_BY_NAME = 255
_XLS_ITEMS = {0: "blank", 1: "number", 2: "text", 4: "boolean", 16: "error"}
_XLSB_ITEMS = {0: "number", 1: "text", 2: "boolean", 4: "error"}
# Each function's name, and its number of arguments if that is fixed. xlrd stops at Excel 2003.
_FUNCTIONS: dict[int, tuple[str, int]] = {number: each[:2] for number, each in func_defs.items()} | {
    **{417: ("QUOTIENT", 2), 420: ("ISEVEN", 1), 421: ("ISODD", 1), 422: ("MROUND", 2), 429: ("XIRR", 0)},
    **{430: ("XNPV", 3), 445: ("NOMINAL", 2), 446: ("EFFECT", 2), 447: ("CUMPRINC", 6), 448: ("CUMIPMT", 6)},
    **{449: ("EDATE", 2), 450: ("EOMONTH", 2), 451: ("YEARFRAC", 0), 464: ("RANDBETWEEN", 2)},
    **{465: ("WEEKNUM", 0), 471: ("WORKDAY", 0), 472: ("NETWORKDAYS", 0), 473: ("GCD", 0), 475: ("LCM", 0)},
    **{480: ("IFERROR", 2), 481: ("COUNTIFS", 0), 482: ("SUMIFS", 0), 483: ("AVERAGEIF", 0)},
    484: ("AVERAGEIFS", 0),
}
_PLAIN_TAB = re.compile(r"(?![a-z]{1,3}\d+$|[rc]$|r\d*c\d*$)[a-z_]\w*", re.IGNORECASE)


class Fields:
    """Reads a record from start to end. Raises struct.error past its end."""

    def __init__(self, data: bytes, start: int = 0) -> None:
        self.data, self.at = data, start

    def take(self, layout: str) -> tuple[Any, ...]:
        values = struct.unpack_from(f"<{layout}", self.data, self.at)
        self.at += struct.calcsize(f"<{layout}")
        return values

    def one(self, layout: str) -> Any:
        return self.take(layout)[0]

    def block(self, length: str) -> bytes:
        """Bytes, after their length."""
        return bytes(self.one(f"{self.one(length)}s"))

    def text(self, length: str = "I", *, has_width: bool = False) -> str:
        """In an .xls, a byte after the length says whether each letter takes one byte or two."""
        count = self.one(length)
        if has_width and not self.one("B") & 1:
            return str(self.one(f"{count}s"), "latin-1")
        return str(self.one(f"{2 * count}s"), "utf-16-le", "replace")


def error_value(code: int) -> ErrorValue:
    return ErrorValue(error_text_from_code.get(code, "#N/A"))


def _constant(value: str | float) -> str:
    return (
        '"{}"'.format(value.replace('"', '""')) if isinstance(value, str) else repr(value).removesuffix(".0")
    )


@dataclass
class Formulas:
    """What a workbook's tokens refer to by number.

    `books` are the workbooks and add-ins that it links to, each as its names; None is the workbook itself.
    Each of `spans` is one of the books, with a first and a last tab.
    """

    is_xls: bool
    tabs: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    books: list[list[str] | None] = field(default_factory=list)
    spans: list[tuple[int, ...]] = field(default_factory=list)

    def text(self, tokens: bytes, arrays: bytes = b"", row: int = 0, column: int = 0) -> str:
        """Shared formulas count their references from the cell at `row` and `column`."""
        fields, extra = Fields(tokens), Fields(arrays)
        stack: list[str] = []
        try:
            while fields.at < len(tokens):
                self._step(fields, extra, stack, (row, column))
            (formula,) = stack
        except (LookupError, ValueError, struct.error):
            return UNREADABLE
        return formula

    def _step(self, fields: Fields, extra: Fields, stack: list[str], here: tuple[int, int]) -> None:
        token = fields.one("B")
        # From 0x20 on, two bits say only how the operand is passed.
        token = token & 0x1F | 0x20 if token >= 0x20 else token
        if token in _OPERATORS:
            right = stack.pop()
            stack[-1] += _OPERATORS[token] + right
        elif token in _AROUND:
            stack[-1] = _AROUND[token].format(stack[-1])
        elif token == 0x19:  # jumps and spaces, which the text does not need, and SUM of one range
            kind, count = fields.take("BH")
            fields.at += 2 * (count + 1) if kind & 0x04 else 0
            if kind & 0x10:
                stack[-1] = f"SUM({stack[-1]})"
        elif token in (0x21, 0x22):
            count, number = (None, fields.one("H")) if token == 0x21 else fields.take("BH")
            arguments = [stack.pop() for _ in range(_FUNCTIONS[number][1] if count is None else count)]
            name = arguments.pop() if number == _BY_NAME else _FUNCTIONS[number][0]
            stack.append(f"{name}({','.join(reversed(arguments))})")
        elif 0x26 <= token <= 0x29:  # what Excel has cached about the range that follows
            fields.at += 2 if token == 0x29 else 6
            if token == 0x26:
                extra.take(f"{8 * extra.one('H') if self.is_xls else 16 * extra.one('I')}x")
        else:
            stack.append(self._operand(token, fields, extra, here))

    def _operand(self, token: int, fields: Fields, extra: Fields, here: tuple[int, int]) -> str:
        match token:
            case 0x16:
                return ""
            case 0x17:
                return _constant(fields.text("B" if self.is_xls else "H", has_width=self.is_xls))
            case 0x1C:
                return error_value(fields.one("B"))
            case 0x1D:
                return "TRUE" if fields.one("B") else "FALSE"
            case 0x1E | 0x1F:
                return _constant(fields.one("H" if token == 0x1E else "d"))
            case 0x20:
                fields.at += 7 if self.is_xls else 14
                return self._array(extra)
            case 0x23:
                return self.names[int(fields.one("I")) - 1]
            case 0x39:
                span, number = fields.take("HI")
                names = self.books[self.spans[span][0]]
                return (self.names if names is None else names)[int(number) - 1]
            case 0x24 | 0x25 | 0x2C | 0x2D:
                return self._range(fields, token & 1, here if token >= 0x2C else (0, 0))
            case 0x3A | 0x3B:
                tab, cells = self._tab(fields.one("H")), self._range(fields, token & 1, (0, 0))
                return tab if tab == "#REF!" else tab + cells
            case 0x2A | 0x2B | 0x3C | 0x3D:
                fields.at += 2 if token >= 0x3C else 0
                self._range(fields, token & 1, (0, 0))
                return "#REF!"
        raise LookupError(token)

    def _tab(self, span: int) -> str:
        book, first, last = self.spans[span]
        if self.books[book] is not None:
            raise LookupError("a tab of another workbook")
        if min(first, last) < 0:
            return "#REF!"
        name = ":".join(dict.fromkeys((self.tabs[first], self.tabs[last])))
        return f"{name}!" if _PLAIN_TAB.fullmatch(name) else "'{}'!".format(name.replace("'", "''"))

    def _range(self, fields: Fields, is_area: int, start: tuple[int, int]) -> str:
        height, width = (65_536, 256) if self.is_xls else (LAST_ROW, LAST_COLUMN)
        count = 1 + is_area
        places = fields.take(f"{count}{'H' if self.is_xls else 'I'}{count}H")
        rows, columns = [], []
        for row, column in zip(places[:count], places[count:], strict=True):
            rows.append(f"{(row + start[0]) % height + 1}" if column & 0x8000 else f"${row + 1}")
            letters = column_letters((column + (start[1] if column & 0x4000 else 0)) % width + 1)
            columns.append(letters if column & 0x4000 else f"${letters}")
        if is_area and places[:2] == (0, height - 1):
            return ":".join(columns)
        return ":".join(column + row for column, row in zip(columns, rows, strict=True))

    def _array(self, extra: Fields) -> str:
        width, height = (each + 1 for each in extra.take("BH")) if self.is_xls else extra.take("II")[::-1]

        def item() -> str:
            kind = _XLS_ITEMS[extra.one("B")] if self.is_xls else _XLSB_ITEMS[extra.one("B")]
            if kind in ("number", "text"):
                return _constant(
                    extra.one("d") if kind == "number" else extra.text("H", has_width=self.is_xls)
                )
            code = extra.one("B7x" if self.is_xls else "B3x" if kind == "error" else "B")
            return {"blank": '""', "boolean": "TRUE" if code else "FALSE", "error": error_value(code)}[kind]

        return "{" + ";".join(",".join(item() for _ in range(width)) for _ in range(height)) + "}"
