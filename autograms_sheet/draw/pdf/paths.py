"""SVG paths as PDF paths. Pictures use only absolute moves, lines and cubic curves."""

import re

_OPERATORS = {"M": (2, "m"), "L": (2, "l"), "C": (6, "c")}
_NUMBER = re.compile(r"-?[\d.]+")


def numbers(text: str) -> list[float]:
    return [float(number) for number in _NUMBER.findall(text)]


def pdf_path(svg_path: str) -> str:
    steps = []
    for command, arguments in re.findall(r"([A-Za-z])([^A-Za-z]*)", svg_path):
        if command == "Z":
            steps.append("h")
            continue
        count, operator = _OPERATORS[command]
        values = _NUMBER.findall(arguments)
        steps += (" ".join([*values[at : at + count], operator]) for at in range(0, len(values), count))
    return " ".join(steps)
