"""Buttons, written out for a channel that cannot show them."""

import re
from collections.abc import Sequence
from string import ascii_uppercase
from unicodedata import normalize

from autograms_sheet.channels.rich_text import Picture, RichText, followed_by
from autograms_sheet.problems import fold

_SHORT = 5
# A phone company takes these for an opt-out, so nobody should have to type them.
_EASY = re.compile(r"(?i)(?!stop|end|quit).{1,4}")


def _keys(buttons: Sequence[str]) -> list[str]:
    """What to type for each. None where a key could be taken for an answer: "2" among 2, 4 and 6 guests."""
    is_yes_or_no = len(buttons) == 2 and all(_EASY.fullmatch(label) for label in buttons)
    if len(buttons) < 2 or is_yes_or_no:
        return []
    if not any(re.search(r"\d", label) for label in buttons):
        return [str(number) for number in range(1, len(buttons) + 1)]
    letters = list(ascii_uppercase[: len(buttons)])
    words = {word for label in buttons for word in re.findall(r"[^\W\d]+", label.upper())}
    is_worth_it = len(buttons) == len(letters) and max(map(len, buttons)) > _SHORT
    return letters if is_worth_it and words.isdisjoint(letters) else []


def in_one_line(buttons: Sequence[str]) -> str:
    return f"({' / '.join(buttons)})" if buttons else ""


def written_out(buttons: Sequence[str]) -> str:
    keys = _keys(buttons)
    return "\n".join(map("{}. {}".format, keys, buttons)) if keys else in_one_line(buttons)


def with_options(items: list[RichText | Picture], buttons: Sequence[str]) -> list[RichText | Picture]:
    """The agent's "Which do you mean?" has numbered them already."""
    numbered = "\n".join(f"{number}. {label}" for number, label in enumerate(buttons, 1))
    if not items or any(isinstance(each, RichText) and numbered in each.text for each in items):
        return items
    return followed_by(items, written_out(buttons))


def picked(text: str, buttons: Sequence[str]) -> str:
    """The labels of the keys, if the text is nothing but keys. Otherwise the text."""
    labels = dict(zip(map(fold, _keys(buttons)), buttons, strict=False))
    # A full stop between digits makes a decimal.
    typed = re.split(r"[.)]?[\s,;&+、]+", normalize("NFKC", text).strip().rstrip(".)"))
    keys = [str(int(each)) if each.isdecimal() and len(each) < _SHORT else fold(each) for each in typed]
    return ", ".join(labels[key] for key in keys) if all(key in labels for key in keys) else text


def button_value(turn: int, label: str) -> str:
    return f"{turn}:{label}"


def pressed(value: str, title: str) -> tuple[str, int | None]:
    """The label, and the turn that offered it. A button that is not ours gives its title."""
    found = re.fullmatch(r"([0-9]{1,18}):(.+)", value, re.DOTALL)
    return (found[2], int(found[1])) if found else (title, None)
