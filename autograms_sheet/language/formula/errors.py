"""Excel's errors, and what each means."""

from autograms_sheet.language.faults import CellFault
from autograms_sheet.problems import Address

# By the engine's name for each.
ERRORS = {
    "Div": ("#DIV/0!", "it divides by zero or by a blank. Check that number first, with IF."),
    "Na": ("#N/A", "what it looks for is not there. Say what to give then, with IFERROR."),
    "Value": ("#VALUE!", "a value is of the wrong kind, such as text where a number is needed."),
    "Num": ("#NUM!", "a number is too large, too small or impossible for the function."),
    "Ref": ("#REF!", "it points at a cell, row or column that is not there."),
    "Name": ("#NAME?", "it uses a name or a function that is not known."),
    "Null": ("#NULL!", "two ranges that should cross do not."),
    "Calc": ("#CALC!", "its list is empty. Give FILTER a third argument, for when nothing matches."),
    "Spill": ("#SPILL!", "its list has no room. Clear the cells below and beside it."),
    "Circ": ("a circular reference", "it depends on its own result. Break the circle."),
}


def error_cell(text: str) -> dict[str, str]:
    """An error such as "#N/A", as the engine holds it."""
    return {
        "type": "Error",
        "kind": next((kind for kind, each in ERRORS.items() if each[0] == text), "Value"),
    }


class FormulaError(CellFault):
    """`error` is such as "#N/A". `origin` is the calculator's cell where it began, if it began in one."""

    def __init__(self, kind: str, origin: Address | None = None) -> None:
        self.error, meaning = ERRORS.get(kind, ERRORS["Value"])
        self.origin = origin
        where = f" in {origin}" if origin else ""
        super().__init__(f"The formula{where} gives {self.error}: {meaning}", "formula-error")
