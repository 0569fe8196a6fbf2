"""Where something is in a sheet, and what is wrong with it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple
from unicodedata import normalize


def column_letters(column: int) -> str:
    letters = ""
    while column:
        column, remainder = divmod(column - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return letters


def column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = number * 26 + ord(letter) - ord("A") + 1
    return number


class Address(NamedTuple):
    """A cell. Rows and columns count from 1, as in Excel."""

    tab: str
    row: int
    column: int

    @property
    def cell(self) -> str:
        return f"{column_letters(self.column)}{self.row}"

    def __str__(self) -> str:
        return f"{self.tab}!{self.cell}"


def _located(message: str, address: Address | None) -> dict[str, str | None]:
    return {
        "tab": address.tab if address else None,
        "cell": address.cell if address else None,
        "message": message,
    }


@dataclass(frozen=True, slots=True)
class Problem:
    """A mistake in a sheet. The message gives the cause and the fix; only a whole file has no address."""

    severity: Literal["error", "warning"]
    code: str
    message: str
    address: Address | None = None

    def __str__(self) -> str:
        return f"{self.address}: {self.message}" if self.address else self.message

    def to_dict(self) -> dict[str, str | None]:
        return {"severity": self.severity, "code": self.code, **_located(self.message, self.address)}


class Problems(list[Problem]):
    """Collects problems, so that an author sees all of them at once."""

    def error(self, code: str, address: Address | None, message: str) -> None:
        self.append(Problem("error", code, message, address))

    def warning(self, code: str, address: Address | None, message: str) -> None:
        self.append(Problem("warning", code, message, address))

    @property
    def errors(self) -> list[Problem]:
        return [problem for problem in self if problem.severity == "error"]


class AutogramsError(Exception):
    """A failure that a person can act on. It is shown as its message, never as a traceback."""

    def __init__(self, message: str, address: Address | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.address = address

    def __str__(self) -> str:
        return f"{self.address}: {self.message}" if self.address else self.message

    def to_dict(self) -> dict[str, str | None]:
        return _located(self.message, self.address)


class SheetError(AutogramsError):
    """The sheet cannot be read, or has errors. `problems` lists them all."""

    def __init__(self, problems: Sequence[Problem]) -> None:
        first = next(problem for problem in problems if problem.severity == "error")
        super().__init__(first.message, first.address)
        self.problems = list(problems)

    def __str__(self) -> str:
        return "\n".join(str(problem) for problem in self.problems if problem.severity == "error")


class RunError(AutogramsError):
    """A turn failed. The conversation is as it was before the turn."""


class ModelError(RunError):
    """A model could not be reached, or gave nothing usable."""


def fold(name: str) -> str:
    """The form in which names are compared: letter case, stray spaces and underscores do not count."""
    name = name if name.isascii() else normalize("NFKC", name)
    return " ".join(name.replace("_", " ").casefold().split())


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def closest(word: str, known: Iterable[str], cutoff: float = 0.7) -> str | None:
    """The known name that `word` is most likely a misspelling of."""
    from difflib import get_close_matches

    by_folded = {fold(name): name for name in known}
    word = fold(word)
    matches = get_close_matches(word, by_folded, n=1, cutoff=cutoff)
    if not matches and len(word) > 2:
        # Two letters swapped in a short word, as in "sya", score too low.
        swaps = (word[:at] + word[at + 1] + word[at] + word[at + 2 :] for at in range(min(len(word), 8) - 1))
        matches = [swapped for swapped in swaps if swapped in by_folded]
    return by_folded[matches[0]] if matches else None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message, or nothing when no name is close."""
    match = closest(word, known)
    return f' Did you mean "{match}"?' if match else ""


class StoreError(AutogramsError):
    """The store could not be opened, read or written. Nothing in it was changed."""


class Conflict(StoreError):
    """Someone else moved the conversation on first."""
