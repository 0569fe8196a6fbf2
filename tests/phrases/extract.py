"""Finds every phrase in the source and the pages."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
IN_A_PAGE = re.compile(r"""\bphrase\(\s*(["'`])((?:\\.|(?!\1).)+)\1""")


def phrases_in_use():
    found = set()
    for path in (ROOT / "autograms_sheet").rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        for node in ast.walk(ast.parse(source)) if re.search(r"(?:phrase|marked)\(", source) else ():
            match node:
                case ast.Call(ast.Name("phrase" | "lazy_phrase" | "marked"), [ast.Constant(str(english))]):
                    found.add(english)
    for path in (ROOT / "templates" / "web").rglob("*"):
        source = path.read_text(encoding="utf-8") if path.suffix in (".js", ".html") else ""
        found |= {re.sub(r"\\(.)", r"\1", english) for _, english in IN_A_PAGE.findall(source)}
    return found
