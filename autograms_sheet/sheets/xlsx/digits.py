"""One section of a number format, such as `$#,##0.00`, applied to a number."""

import re
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

_PADDING = {"0": "0", "#": "", "?": " "}
# Wide enough for the largest float with the longest format, whatever the thread's own context is.
_EXACT = Context(prec=1200, rounding=ROUND_HALF_UP)


def general(value: float) -> str:
    """Excel keeps 15 significant digits, which hides binary noise such as 0.30000000000000004."""
    text = f"{value + 0.0:.15G}"
    return f"{Decimal(text):f}" if "E" in text and 1e-10 <= abs(value) < 1e21 else text


def literal(token: str) -> str:
    """What a token shows when it stands for no part of the value."""
    if len(token) == 1:
        return token
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "_": "", "*": "", "[": ""}.get(token[0], token)


def show_digits(value: Decimal, tokens: list[str], negative: bool) -> str:
    kinds = [token.lower() for token in tokens]
    value = value.scaleb(2 * tokens.count("%"))
    exponent_at = next((index for index, kind in enumerate(kinds) if kind in ("e+", "e-")), None)
    shape = "".join(token if len(token) == 1 else " " for token in tokens)
    if "general" in kinds:
        text = "".join(general(float(value)) if t.lower() == "general" else literal(t) for t in tokens)
    elif fraction := re.search(r"([0#?]+)/([1-9][0-9]*|[0#?]+)", shape):
        text = _fraction(value, tokens, fraction)
    elif exponent_at is not None:
        text = _scientific(value, tokens[:exponent_at], tokens[exponent_at], tokens[exponent_at + 1 :])
    else:
        text, value = _fixed(value, tokens)
    return f"-{text.strip()}" if negative and value and text else text


def _fixed(value: Decimal, tokens: list[str]) -> tuple[str, Decimal]:
    """The text, and the value as it was rounded."""
    slots = [index for index, token in enumerate(tokens) if token in _PADDING]
    if not slots:
        return "".join(map(literal, tokens)), value
    point = tokens.index(".") if "." in tokens[: slots[-1] + 2] else len(tokens)
    whole_slots = [slot for slot in slots if slot < point]
    decimal_slots = slots[len(whole_slots) :]
    shown = [literal(token) for token in tokens]
    grouped = False
    for index, token in enumerate(tokens):
        if token == "," and next((t for t in reversed(tokens[:index]) if t != ","), "") in _PADDING:
            shown[index] = ""
            if whole_slots and index < whole_slots[-1]:
                grouped = True
            else:
                value = value.scaleb(-3)
    value = value.quantize(Decimal(1).scaleb(-len(decimal_slots)), context=_EXACT)
    whole, _, decimals = f"{value:f}".partition(".")
    whole, decimals = whole.lstrip("0"), decimals.rstrip("0")
    for place, slot in enumerate(decimal_slots):
        shown[slot] = decimals[place : place + 1] or _PADDING[tokens[slot]]
    if not whole_slots:
        shown[point] = f"{whole}."
    for slot in whole_slots:
        shown[slot] = ""
    for place in range(max(len(whole), len(whole_slots)) if whole_slots else 0):
        slot = whole_slots[max(len(whole_slots) - 1 - place, 0)]
        digit = whole[-1 - place] if place < len(whole) else _PADDING[tokens[slot]]
        comma = "," if grouped and place and place % 3 == 0 and digit.isdigit() else ""
        shown[slot] = digit + comma + shown[slot]
    return "".join(shown), value


def _scientific(value: Decimal, mantissa: list[str], marker: str, power: list[str]) -> str:
    whole_part = mantissa[: mantissa.index(".")] if "." in mantissa else mantissa
    step = max(sum(token in _PADDING for token in whole_part), 1)
    exponent = value.adjusted() // step * step if value else 0
    text, rounded = _fixed(value.scaleb(-exponent), mantissa)
    if rounded >= 10**step:
        exponent += step
        text, _ = _fixed(value.scaleb(-exponent), mantissa)
    sign = "-" if exponent < 0 else marker[1].strip("-")
    return text + marker[0] + sign + _fixed(Decimal(abs(exponent)), power)[0]


def _fraction(value: Decimal, tokens: list[str], match: re.Match[str]) -> str:
    before, after = tokens[: match.start()], "".join(map(literal, tokens[match.end() :]))
    if match[2][0] in _PADDING:
        numerator, denominator = Fraction(value).limit_denominator(10 ** len(match[2]) - 1).as_integer_ratio()
    else:
        denominator = int(match[2])
        numerator = int((value * denominator).to_integral_value(ROUND_HALF_UP))
    if not any(token in _PADDING for token in before):
        return f"{''.join(map(literal, before))}{numerator}/{denominator}{after}"
    whole, numerator = divmod(numerator, denominator)
    text = _fixed(Decimal(whole), before)[0]
    return f"{text}{numerator}/{denominator}{after}" if numerator else (text.strip() or "0") + after
