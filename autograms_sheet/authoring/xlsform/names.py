"""Names for a form's variables and tabs, which formulas can use and tell apart."""

import re
from itertools import count

from autograms_sheet.language.python.code import is_variable_name
from autograms_sheet.problems import fold

# What the agent sets by itself, what a formula or a pattern's rule needs, and transitions' keywords.
_TAKEN = (
    *("user_reply", "error", "language", "contact", "self", "true", "false", "re", "str"),
    *("next", "quit", "resume", "closest", "start1", "otherwise", "default"),
)


class Names:
    def __init__(self) -> None:
        self._taken = set(map(fold, _TAKEN))

    def new(self, wanted: str, longest: int = 100) -> str:
        name = re.sub(r"\W+", "_", wanted).strip("_")[:longest] or "answer"
        name = name if is_variable_name(name) else f"my_{re.sub(r'[^A-Za-z0-9]', '_', name)}"[:longest]
        options = (name if number == 1 else f"{name}_{number}" for number in count(1))
        name = next(each for each in options if fold(each) not in self._taken)
        self._taken.add(fold(name))
        return name
