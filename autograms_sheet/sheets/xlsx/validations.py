"""What a cell's Data Validation allows to be typed in it."""

from typing import NamedTuple

from autograms_sheet.sheets.stored import Box
from autograms_sheet.sheets.text import tidy, unescape_xml
from autograms_sheet.sheets.xlsx.package import Package, children, local_name
from autograms_sheet.sheets.xlsx.stored import box_of, title_of


class Validation(NamedTuple):
    """`kind` and `operator` are as the file has them, such as "whole" and "between"."""

    boxes: list[Box]
    kind: str
    operator: str
    formulas: list[str]
    prompt: str
    error: str


def read_validations(package: Package, tab: str) -> list[Validation]:
    """Excel keeps a list that is on another tab in an extension, with its parts one level deeper."""
    part = next(part for sheet, part in package.worksheets() if title_of(sheet) == tab)
    found = []
    for each in (each for each in package.tree(part).iter() if local_name(each) == "dataValidation"):
        places = each.get("sqref") or " ".join(inner.text or "" for inner in children(each, "sqref"))
        formulas = [
            "".join(inner.itertext()).strip()
            for name in ("formula1", "formula2")
            for inner in children(each, name)
        ]
        texts = (tidy(unescape_xml(each.get(name, ""))) for name in ("prompt", "error"))
        boxes = [box_of(place) for place in places.split() if place[0].isalpha() and place[-1].isdigit()]
        found.append(
            Validation(boxes, each.get("type", ""), each.get("operator", "between"), formulas, *texts)
        )
    return found
