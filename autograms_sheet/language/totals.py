"""Tells the rows of a table that only add up the others."""

import math
import re
from collections.abc import Sequence
from statistics import fmean
from typing import Any

_LABEL = re.compile(
    r"(?:(?:(?:grand|sub|overall)[ -]?)?totals?(?: (?:general|général|geral|cost|price|amount))?|sum"
    r"|sous-total|totale?s?|totaal|totalt|(?:zwischen|gesamt)?summe|gesamt|(?:gesamt)?ergebnis|summa|suma"
    r"|razem|celkem|yhteensä|i alt|összesen|toplam|итого|всего|σύνολο|合計|合计|総計|总计|小計|集計|합계"
    r"|รวม|कुल|المجموع)[ :：.]{0,3}",
    re.IGNORECASE,
)
_BLANKS = (None, "", "-")
# A note, or a second figure such as an average, may stand under the total.
_ROWS_BELOW = 2


def _numbers(cells: Sequence[object]) -> list[float]:
    return [cell for cell in cells if isinstance(cell, int | float) and not isinstance(cell, bool)]


def _sums_up(figure: float, above: list[float], *, or_more: bool) -> bool:
    """What is shown may be rounded. A typed total goes stale, but still tops its column."""
    if not above:
        return True
    figures = (math.fsum(above), fmean(above), len(above)) if or_more else (math.fsum(above),)
    is_stale = or_more and len(above) > 1 and figure >= max(above) + min(map(abs, above)) / 2
    return is_stale or any(math.isclose(figure, each, rel_tol=0.002, abs_tol=0.006) for each in figures)


def _sums_up_rows(figures: list[Any], position: int, rows: list[int]) -> bool:
    return bool(rows) and all(
        _sums_up(column[position], _numbers([column[at] for at in rows]), or_more=position == len(column) - 1)
        for column in figures
    )


def labelled_totals(columns: Sequence[Sequence[object]]) -> dict[int, int]:
    """By each such row's position, the column of its label.

    A row called Total is a real one if it has other words, or a number that sums up nothing.
    """
    labels = {
        position: index
        for index, column in enumerate(columns)
        if (found := {cell for cell in set(column) if type(cell) is str and _LABEL.fullmatch(cell)})
        for position, cell in enumerate(column)
        if cell in found
    }
    totals: dict[int, int] = {}
    start = 0
    for position, label in sorted(labels.items()):
        figures = [
            column for column in columns if column is not columns[label] and column[position] not in _BLANKS
        ]
        is_last = position >= len(columns[0]) - 1 - _ROWS_BELOW * bool(figures)
        if (figures or is_last) and all(_numbers([column[position]]) for column in figures):
            groups = [[*range(start, position)]]
            groups += [[at for at in range(position) if at not in totals]] if is_last else []
            if any(_sums_up_rows(figures, position, rows) for rows in groups):
                totals[position] = label
            start = position + 1
    return totals
