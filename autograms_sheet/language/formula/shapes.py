"""What a result's numbers stand for. To the engine a date and a price are numbers like any other."""

from collections.abc import Mapping
from datetime import date, datetime, time, timedelta
from typing import Any, NamedTuple

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.formula.operands import Operand
from autograms_sheet.language.formula.translate import BRANCHES, LISTS
from autograms_sheet.language.formula.tree import Array, Call, Constant, Name, Tree
from autograms_sheet.language.values import Money, Shown

_DATE, _MOMENT, _TIME, _SPAN = date.min, datetime.min, time(), timedelta()
_MAKES: dict[str, Any] = {
    **dict.fromkeys(("DATE", "DATEVALUE", "EDATE", "EOMONTH", "WORKDAY", "WORKDAY.INTL"), _DATE),
    **dict.fromkeys(("TIME", "TIMEVALUE"), _TIME),
}
# The arguments whose kind the result has.
_KEEPS = {
    **BRANCHES,
    **dict.fromkeys(("MIN", "MAX", "MEDIAN", "AVERAGE", "SUM", "VSTACK"), slice(None)),
    **dict.fromkeys(
        """ABS AVERAGEIFS CEILING CEILING.MATH DROP FILTER FLOOR FLOOR.MATH INDEX INT LARGE MAXIFS MINIFS
        MROUND ROUND ROUNDDOWN ROUNDUP SMALL SORT SORTBY SUMIFS TAKE TRANSPOSE TRUNC UNIQUE""".split(),  # noqa: SIM905
        slice(1),
    ),
    **dict.fromkeys(("SUMIF", "AVERAGEIF"), slice(None, None, -2)),
    **dict.fromkeys(("PMT", "PV", "FV", "XLOOKUP", "SEQUENCE"), slice(2, 4)),
    **dict.fromkeys(("IPMT", "PPMT"), slice(3, 4)),
    "LOOKUP": slice(-1, None),
}


class Shape(NamedTuple):
    """`likes` has a value of each column's kind, and `headers` their names if they are a table's."""

    likes: tuple[Any, ...] = (None,)
    headers: tuple[Any, ...] = ()
    is_list: bool = False


def shape_of(tree: Tree, own: Mapping[str, Shape]) -> Shape:
    match tree:
        case Operand():
            is_row = len(tree.rows) == 1 and len(tree.columns) > 1 and not tree.table
            headers = () if tree.columns[:1] == (0,) or len(tree.columns) < 2 else tree.columns
            return Shape(tree.likes or (None,), headers, tree.is_many and not is_row)
        case Name(name):
            return own[name.casefold()]
        case Array():
            return Shape(is_list=True)
        case Call("LET", arguments):
            for given, value in zip(arguments[:-1:2], arguments[1::2], strict=True):
                assert isinstance(given, Name)
                own = {**own, given.name.casefold(): shape_of(value, own)}
            return shape_of(arguments[-1], own)
        case Call(name, arguments):
            shape = _of_call(tree, [shape_of(argument, own) for argument in arguments])
            return shape._replace(is_list=name in LISTS or (name in BRANCHES and shape.is_list))
    return Shape()


def _of_call(call: Call, shapes: list[Shape]) -> Shape:
    likes = [shape.likes[0] for shape in shapes]
    match call:
        case Call("+" | "-", (_,)):
            return Shape((_amount(likes[0]),))
        case Call("+" | "-" as sign):
            return Shape((_sum(sign, *likes),))
        case Call("*" | "/" | "SUMPRODUCT" | "PRODUCT" as name):
            amounts = [like for like in likes if isinstance(like, Money)]
            return (
                Shape((amounts[0],))
                if len(amounts) == 1 and (name != "/" or likes[0] is amounts[0])
                else Shape()
            )
        case Call("INDEX", (_, _, column)) if column not in (Constant(0.0), Constant(None)):
            return _column(shapes[0], column)
        case Call("VLOOKUP", (_, _, column, *_)):
            return _column(shapes[1], column)
        case Call("CHOOSECOLS", (_, column)):
            return _column(shapes[0], column)
        case Call("HSTACK"):
            return Shape(tuple(like for shape in shapes for like in shape.likes))
        case Call("INT" | "TRUNC") if isinstance(likes[0], date):
            return Shape((_DATE,))
        case Call("MOD", (_, Constant(1.0))) if isinstance(likes[0], date | time | timedelta):
            return Shape((_TIME,))
        case Call("SUM" | "SUMIFS") if isinstance(likes[0], time):
            return Shape((_SPAN,))
        case Call(name) if name in _KEEPS:
            kept = shapes[_KEEPS[name]][: 1 if name in ("SUMIF", "AVERAGEIF") else None]
            kept += shapes[-1:] if name == "SWITCH" else []
            return max(kept, key=_tells, default=Shape())
    return Shape((_MAKES.get(call.name),))


def _tells(shape: Shape) -> tuple[bool, bool, bool]:
    return bool(shape.headers), isinstance(shape.likes[0], Shown | date | time | timedelta), shape.is_list


def _column(shape: Shape, number: Tree) -> Shape:
    if isinstance(number, Constant) and isinstance(number.value, float):
        return Shape(shape.likes[int(number.value) - 1 :][:1] or (None,))
    # Whichever column it is, it is not the first, which has the labels.
    return Shape(shape.likes[-1:]) if len(set(map(_kind, shape.likes[1:]))) < 2 else Shape()


def _kind(like: Any) -> type | None:
    return next((kind for kind in (Money, date, time, timedelta) if isinstance(like, kind)), None)


def _amount(like: Any) -> Any:
    return like if isinstance(like, Money | timedelta) else None


def _sum(sign: str, left: Any, right: Any) -> Any:
    if isinstance(left, date) and isinstance(right, date):
        return None
    if isinstance(left, date) or (isinstance(right, date) and sign == "+"):
        has_time = isinstance(left, datetime | time) or isinstance(right, datetime | time)
        return _MOMENT if has_time else _DATE
    if isinstance(left, time) and isinstance(right, time) and sign == "-":
        return _SPAN
    if isinstance(left, time) or isinstance(right, time):
        return _TIME
    currencies = {like.currency for like in (left, right) if isinstance(like, Money) and like.currency}
    if len(currencies) > 1:
        amounts = " and one in ".join(sorted(currencies))
        raise CellFault(f"An amount in {amounts} cannot be combined. Convert one: N(price) * rate")
    return _amount(left) if _amount(left) is not None else _amount(right)
