"""Spells a model's names, types, rules and text as cells that mean the same in a sheet."""

import ast
import re
from collections.abc import Collection, Mapping
from contextlib import suppress

from autograms_sheet.graph.vocabulary import ALWAYS_SET
from autograms_sheet.language.expressions.names import Names
from autograms_sheet.language.expressions.read import read_expression, read_formula
from autograms_sheet.language.expressions.translate import as_formula
from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.normalize import respell
from autograms_sheet.language.python.code import Code, is_variable_name, parse_expression
from autograms_sheet.language.python.helpers import HELPERS
from autograms_sheet.language.types import TypeSpec, parse_type
from autograms_sheet.problems import closest, fold

Known = Mapping[str, TypeSpec]
COMPUTED = TypeSpec("computed")

_RANGE = re.compile(r"(?:[a-z ]+[:,]?\s)?(\d+)\s*(?:-|–|to|\.\.)\s*(\d+)", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{\{?\s*([^{}]*?)\s*\}?\}")
_YES_NO = {"yes": True, "true": True, "no": False, "false": False}
_COMPARISONS = [
    (re.compile(rf"\s+(?:is\s+)?(?:{words})\s+", re.IGNORECASE), f" {sign} ")
    for words, sign in [
        ("at least", ">="),
        ("at most", "<="),
        ("(?:more|greater) than|over|above", ">"),
        ("(?:less|fewer) than|under|below", "<"),
        ("is not", "!="),
        ("is|equals", "=="),
    ]
]
_VALUE = r"""(?:"[^"]*"|'[^']*'|[^()]+?(?=\s+(?:and|or)\b|\)|$))"""
_SMALL_WORDS = re.compile(
    r"\b(?:a|an|the|to|of|for|in|on|at|is|are|we|our|you|your|i|it|has|have|about|asks?|wants?|please|user|"
    r"and|or|will|can|\w)\b"
)


def type_cell(spec: TypeSpec) -> str:
    if spec.limits:
        return "{} to {}".format(*spec.limits)
    separator = "; " if any("," in option for option in spec.options) else ", "
    return f"{spec.kind}: {separator.join(spec.options)}" if spec.options else spec.kind


def read_type(written: str) -> TypeSpec:
    """What cannot be made out is text."""
    if limits := _RANGE.fullmatch(written.strip()):
        low, high = sorted(map(int, limits.groups()))
        return TypeSpec("integer", limits=(low, high))
    listed, is_several = re.subn(r"(?i)^(?:several|any)(?: of)?\s*[:,]\s*", "", written.strip())
    listed = re.sub(r"(?i)^(?:one of|choices?|options?|list|text)\s*[:,]\s*", "", listed)
    parts = (part.strip(" \"'[]$") for part in re.split(r"[,;|]|(?<!\d)/|\bor\b", listed))
    options = tuple(dict.fromkeys(part for part in parts if fold(part) not in ("", "optional", "required")))
    if sorted(map(fold, options)) == ["no", "yes"]:
        return TypeSpec("yes/no")
    for spelling in (written, *options) if len(options) == 1 else (written,):
        with suppress(ValueError):
            if not (spec := parse_type(spelling, ())).options and not spec.variable:
                return spec
    return (
        TypeSpec("several of" if is_several else "one of", options) if len(options) > 1 else TypeSpec("text")
    )


def variable_name(written: str) -> str:
    """One that hides no helper, as `date` would."""
    name = "_".join(re.findall(r"[^\W_]+", written.lower())[:5])
    is_free = is_variable_name(name) and name not in (*HELPERS, *ALWAYS_SET, "self", "error", "reply")
    return name if is_free else f"the_{name}" if is_variable_name(f"the_{name}") and name else "answer"


def row_name(text: str) -> str:
    words = re.findall(r"[^\W_]+", _SMALL_WORDS.sub("", _PLACEHOLDER.sub("", text.lower())))
    return "_".join(words[:2])[:30] or "step"


def literal(text: str) -> str:
    """Text that a cell shows as it is."""
    text = re.sub(r"\$(?=[^\W\d])|\?\{|(?<=\\)[$}=]", lambda found: f"\\{found[0]}", text)
    text = re.sub(r"(?<!\?)\{(?=[{%#])|(?<=\?\{)\{", '{{ "{" }}', text)
    return re.sub(r"^(\w+\s*)=", r"\1\\=", text)


def as_words(condition: str) -> str:
    """Quotes keep it from being read as a rule, or as two conditions."""
    condition = condition.replace("==", " is ").replace("!=", " is not ")
    words = " ".join(re.sub(r"""["“”{}]""", "", condition).replace("_", " ").split()) or "anything"
    return words if re.fullmatch(r"[\w'’,-]+(?: [\w'’,-]+)+", words) and "not " not in words else f'"{words}"'


def _with_known_names(source: str, known: Known) -> str:
    def respelt(found: re.Match[str]) -> str:
        return variable_name(found[1]) if found[1] and variable_name(found[1]) in known else found[0]

    source = re.sub(r"(?<=\d),(?=\d{3}\b)", "", re.sub(r"[{}]|[$£€](?=[\w{])", "", source))
    source = re.sub(r"\b(\d+(?:\.\d+)?)%(?!\s*\w)", lambda found: f"{float(found[1]) / 100:g}", source)
    return re.sub(r""""[^"]*"|'[^']*'|(?<![.\w])([^\W\d]\w*)\b(?!\()""", respelt, source)


def _code(source: str, known: Known) -> Code | None:
    with suppress(CellFault):
        code = parse_expression(source)
        return code if code.reads <= {*known, *HELPERS} else None
    return None


def sum_of(source: str, known: Known) -> Code | None:
    """None unless it uses only what is known."""
    source = _with_known_names(source, known)
    with suppress(CellFault):
        code = read_expression(source, Names(dict.fromkeys(known)))
        if code.formula and code.reads <= known.keys():
            return code
    return _code(respell(source, is_rule=False), known)


def formula_of(code: Code) -> str | None:
    """The same sum or rule as an Excel user would write it, if a formula can say it."""
    if code.formula:
        return code.source.removeprefix("=").strip()
    with suppress(CellFault):
        return read_formula(as_formula(code.expression) or "", Names()).source
    return None


def _comparison(name: str, spec: TypeSpec, is_equal: bool, value: str) -> str | None:
    if spec.kind == "yes/no" and fold(value) in _YES_NO:
        return name if _YES_NO[fold(value)] == is_equal else f"not {name}"
    if option := closest(value, spec.options, 0.8):
        if spec.kind == "several of":
            return f"{ast.unparse(ast.Constant(option))} {'in' if is_equal else 'not in'} {name}"
        return f"{name} {'==' if is_equal else '!='} {ast.unparse(ast.Constant(option))}"
    return None


def rule_of(condition: str, known: Known, latest: str = "") -> Code | None:
    """None for a condition in words. A bare "yes" or choice is about the `latest` answer."""
    answer = {"not": "no", "so": "yes"}.get(fold(condition), condition.strip("\"'"))
    if latest and (bare := _comparison(latest, known[latest], True, answer)):
        return _code(bare, known)
    source = _with_known_names(condition, known)
    for words, sign in _COMPARISONS:
        source = words.sub(sign, source)
    is_about_words = False

    def compared(found: re.Match[str]) -> str:
        nonlocal is_about_words
        spec, value = known.get(found[1]), found[3].strip(" \"'")
        # Nobody types free text just as a rule spells it.
        is_about_words |= spec == TypeSpec("text") and not value.isdecimal() and value not in known
        return (spec and _comparison(found[1], spec, found[2] == "==", value)) or found[0]

    source = re.sub(rf"\b(\w+)\s*(==|!=)\s*({_VALUE})", compared, respell(source, is_rule=True))
    code = _code(source, known)
    if code is None or is_about_words or code.reads.isdisjoint(known):
        return None
    is_bare = re.fullmatch(r"(?:not )?(\w+)", source)
    return None if is_bare and known[is_bare[1]].kind not in ("yes/no", COMPUTED.kind) else code


def _shown(code: Code, known: Known, sure: Collection[str], is_money: bool) -> str:
    kind = known[code.source].kind if code.source in known else COMPUTED.kind
    value = formula_of(code) or code.source
    if is_money and kind in ("number", "money", COMPUTED.kind):
        value = f'TEXT({value}, "0.00")' if formula_of(code) else f'"%.2f" | format({value})'
    unsure = sorted(name for name in code.reads if name in known and name not in sure)
    tests = " and ".join(f"{name} is defined" for name in unsure)
    return f"{{% if {tests} %}}{{{{ {value} }}}}{{% endif %}}" if unsure else f"{{{{ {value} }}}}"


def text_of(text: str, known: Known, sure: Collection[str]) -> tuple[str, list[str]]:
    """The cell, and the placeholders that were left out as nothing sets them.

    Only the `sure` variables are set on every way to this step.
    """
    parts, unknown, position = [], [], 0
    for found in _PLACEHOLDER.finditer(text):
        before, position = text[position : found.start()], found.end()
        parts.append(literal(before))
        source = re.sub(r":,?\.\d+f$", "", found[1])
        code = sum_of(variable_name(source) if variable_name(source) in known else source, known)
        if code and not code.reads.isdisjoint(known):
            parts.append(_shown(code, known, sure, before.endswith(("$", "£", "€"))))
        else:
            unknown.append(found[1])
    return "".join([*parts, literal(text[position:])]).strip() or "…", unknown
