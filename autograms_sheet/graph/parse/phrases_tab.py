"""The Phrases tab, where an author rewords the product's own phrases, or gives them in another language."""

import re
from typing import NamedTuple

from autograms_sheet.graph.headers import first_rows, read_header
from autograms_sheet.language.translations import split_header
from autograms_sheet.phrases.catalogue import PLACEHOLDER, english_phrases
from autograms_sheet.problems import Address, Problems, did_you_mean, fold
from autograms_sheet.sheets.cells import Book, Row, Tab

TAB, PHRASE, WORDING = "Phrases", "phrase", "wording"


class PhrasesTab(NamedTuple):
    """`rows` are by phrase. `wordings` are by language, which is blank for the sheet's first."""

    tab: Tab
    header: Row
    rows: dict[str, int]
    wordings: dict[str, dict[str, str]]


def check_placeholders(original: str, wording: str, address: Address, problems: Problems) -> None:
    known = PLACEHOLDER.findall(original)
    if stranger := next((name for name in PLACEHOLDER.findall(wording) if name not in known), None):
        fix = "It can use " + ", ".join(f"{{{name}}}" for name in known) if known else "Take it out"
        problems.error("bad-phrase", address, f"Nothing fills in {{{stranger}}} here. {fix}.")
    elif re.search(r"\{\{|\{%", wording) and not re.search(r"\{\{|\{%", original):
        problems.error(
            "bad-phrase", address, "A phrase cannot use variables or double braces. Take them out."
        )


def _plain(text: str) -> str:
    """As a spreadsheet's autocorrect may have left it."""
    return " ".join(re.sub("[“”]", '"', text).replace("’", "'").replace("...", "…").split())


def read_phrases(book: Book, problems: Problems) -> PhrasesTab | None:
    """A tab of this name with other columns is an ordinary table."""
    if not (tab := book.tab(TAB)):
        return None
    for top in first_rows(tab):
        split = {fold(text): split_header(text) for text in top.cells}
        languages = {name: language for name, (column, language) in split.items() if fold(column) == WORDING}
        if languages and PHRASE in split:
            break
    else:
        return None
    found = PhrasesTab(tab, top, {}, {language: {} for language in languages.values()})
    known = {spell(_plain(each)): each for spell in (str.lower, str) for each in english_phrases()}
    header = read_header(tab, top, {name: name for name in (PHRASE, *languages)}, problems)
    for row in header.records(PHRASE, problems):
        written = _plain(row.cells.get(PHRASE, ""))
        if not (english := known.get(written) or known.get(written.lower())):
            hint = did_you_mean(written, english_phrases()) or " Copy it as the agent says it in English."
            message = f'The agent has no phrase "{written}", so this row is ignored.{hint}'
            if row.cells:
                problems.warning("unknown-phrase", row.address(PHRASE), message)
            continue
        if found.rows.setdefault(english, row.number) != row.number:
            message = f"This phrase is already in row {found.rows[english]}. Keep one of the two."
            problems.error("bad-phrase", row.address(PHRASE), message)
        for column in languages.keys() & row.cells.keys():
            check_placeholders(english, row.cells[column], row.address(column), problems)
            found.wordings[languages[column]][english] = row.cells[column]
    return found
