"""Sums up the answers to each question as an export's conversations pass, in steady memory."""

import math
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from autograms_sheet.export.themes import Theme, Themes, is_personal
from autograms_sheet.graph.versions import QUESTION, RowFacts
from autograms_sheet.language.data import as_text
from autograms_sheet.store.agents import labels
from autograms_sheet.store.database import Database
from autograms_sheet.store.reports import despite_bad_bytes
from autograms_sheet.store.totals import TRIES
from autograms_sheet.store.versions import latest_version

# Themes are found in a random sample of so many answers.
SAMPLED = 1000
_LONGEST_ANSWER = 300
_MOST_COUNTED = 1000
_MOST_BARS = 15
_FILLED_IN = re.compile(r"\{\{.*?\}\}|\{%.*?%\}", re.DOTALL)
_RATINGS = range(11)
_SUMMED = ("yes/no", "one of", "several of", "integer", "number", "money", "text", "")


class Section(NamedTuple):
    """One question's answers. `bars` are each a label and how many gave it; a scale's are in order."""

    question: str
    answers: int
    note: str = ""
    bars: Sequence[tuple[str, int]] = ()
    is_scale: bool = False
    themes: Sequence[Theme] = ()


@dataclass
class _Answers:
    number: int = 0
    counts: Counter[Any] = field(default_factory=Counter)
    uncounted: int = 0
    sample: list[str] = field(default_factory=list)
    total: float = 0
    lowest: float = math.inf
    highest: float = -math.inf
    chance: random.Random = field(default_factory=lambda: random.Random(0))

    def _count(self, value: Any) -> None:
        if value in self.counts or len(self.counts) < _MOST_COUNTED:
            self.counts[value] += 1
        else:
            self.uncounted += 1

    def add(self, kind: str, value: Any) -> None:
        """A value of another type, as from before the sheet was edited, is passed over."""
        if kind == "yes/no" and isinstance(value, bool):
            self._count("Yes" if value else "No")
        elif kind in ("one of", "several of"):
            for each in value if isinstance(value, list) else [value]:
                self._count(as_text(each)[:_LONGEST_ANSWER])
        elif kind in ("text", "") and isinstance(value, str) and value.strip():
            if self.number < SAMPLED:
                self.sample.append(value[:_LONGEST_ANSWER])
            elif (place := self.chance.randrange(self.number + 1)) < SAMPLED:
                self.sample[place] = value[:_LONGEST_ANSWER]
        elif kind in ("integer", "number", "money") and isinstance(value, int | float) and abs(value) < 1e15:
            self._count(float(value))
            self.total += float(value)
            self.lowest, self.highest = min(self.lowest, float(value)), max(self.highest, float(value))
        else:
            return
        self.number += 1


def _numbers(row: RowFacts, answers: _Answers) -> Section:
    mean = answers.total / answers.number
    note = f"average {mean:,.2f}, from {answers.lowest:,.15g} to {answers.highest:,.15g}"
    if row.type != "integer" or not all(each in _RATINGS for each in answers.counts):
        return Section(row.text, answers.number, note)
    scale = range(min(int(answers.lowest), 1), (5 if answers.highest <= 5 else 10) + 1)
    return Section(row.text, answers.number, note, [(str(n), answers.counts[n]) for n in scale], True)


def _choices(row: RowFacts, answers: _Answers) -> Section:
    if row.type == "yes/no":
        return Section(
            row.text, answers.number, bars=[(each, answers.counts[each]) for each in ("Yes", "No")]
        )
    bars = answers.counts.most_common(_MOST_BARS)
    if rest := answers.counts.total() + answers.uncounted - sum(number for _, number in bars):
        bars.append(("(all others)", rest))
    return Section(row.text, answers.number, "each could choose several" * (row.type == "several of"), bars)


@dataclass
class _Group:
    statuses: Counter[str] = field(default_factory=Counter)
    answers: dict[str, _Answers] = field(default_factory=lambda: defaultdict(_Answers))


class Summary:
    """The author's own tries count only while there is nothing else."""

    def __init__(self, database: Database, agent: str | None = None) -> None:
        # By the agent's label, and then by variable.
        self._questions: dict[str, dict[str, RowFacts]] = defaultdict(dict)
        self._groups: dict[str, dict[bool, _Group]] = defaultdict(lambda: defaultdict(_Group))
        self._themes = Themes()
        with database.reading() as connection, despite_bad_bytes(connection):
            for each, label in labels(connection).items():
                version = latest_version(connection, each) if agent in (None, each) else None
                for row in version.in_order if version else ():
                    if row.kind == QUESTION and row.save_as and row.type in _SUMMED:
                        self._questions[label].setdefault(row.save_as, row)

    def add(self, conversations: pd.DataFrame) -> None:
        """Takes some rows of the Conversations tab."""
        facts = conversations.loc[:, :"messages"].columns
        for (label, is_try), some in conversations.groupby(["agent", conversations["via"].isin(TRIES)]):
            group = self._groups[str(label)][bool(is_try)]
            group.statuses.update(some["status"].tolist())
            for variable, row in self._questions[str(label)].items():
                # A variable that is named like one of the tab's first columns has another heading.
                heading = f"{variable} (answer)" if variable in facts else variable
                for value in some[heading].tolist() if heading in some else ():
                    if value is not None:
                        group.answers[variable].add(row.type, value)

    def _texts(self, row: RowFacts, answers: _Answers) -> Section | None:
        if is_personal(row.save_as, row.text, answers.sample) or not (
            found := self._themes.of(answers.sample)
        ):
            return None
        notes = [f"themes among {SAMPLED:,} picked at random"] * (answers.number > SAMPLED)
        notes += ["grouped by the words that they share"] * self._themes.is_by_words
        return Section(row.text, answers.number, ", ".join(notes), themes=found)

    def _sections(self, label: str, group: _Group) -> Iterator[Section]:
        for variable, row in self._questions[label].items():
            if (answers := group.answers[variable]).number:
                sum_up = (
                    self._texts if answers.sample else _numbers if answers.highest > -math.inf else _choices
                )
                if section := sum_up(row._replace(text=_FILLED_IN.sub("…", row.text) or variable), answers):
                    yield section

    def __iter__(self) -> Iterator[tuple[str, str, Iterator[Section]]]:
        """Each agent's label, a line about its conversations, and its questions."""
        for label, groups in self._groups.items():
            group = groups[False not in groups]
            line = f"Conversations: {group.statuses.total():,}. Finished: {group.statuses['finished']:,}."
            if len(groups) > 1:
                line += f" Your own tries, which are left out: {groups[True].statuses.total():,}."
            yield label, line, self._sections(label, group)
