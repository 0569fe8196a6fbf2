"""Finds a sheet's languages, reads and checks each one's cells, and lists those that are missing."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from autograms_sheet.graph.checks.names import check_text
from autograms_sheet.graph.columns import column_named
from autograms_sheet.graph.model import BranchKind, Namespace
from autograms_sheet.graph.parse import originals
from autograms_sheet.graph.parse.originals import FLOW_COLUMNS, KEPT, Columns, Need, Original
from autograms_sheet.graph.parse.phrases_tab import read_phrases
from autograms_sheet.graph.parse.sheet import Sheet
from autograms_sheet.graph.parse.translations import Reading, options_from_tables
from autograms_sheet.graph.translations import LANGUAGE, Translation
from autograms_sheet.graph.vocabulary import Variables, Vocabulary
from autograms_sheet.language.template.text import Text
from autograms_sheet.language.translations import join_header, language_code
from autograms_sheet.phrases.catalogue import CATALOGUED, babel_locale, base_of, english_phrases
from autograms_sheet.phrases.guess import guess_language
from autograms_sheet.phrases.languages import Languages
from autograms_sheet.problems import Address, Problems, counted

_MOST_LISTED = 25
_CELLS_SAMPLED = 200


def _first_language(sheet: Sheet, others: Iterable[str]) -> str:
    """`locale` may only say how numbers are written, so the sheet's own words come before it."""
    if named := sheet.settings.language:
        return language_code(named) or named
    nodes = sheet.nodes[:_CELLS_SAMPLED]
    texts = [node.cells.get("instruction", "") for node in nodes if node.action.waits or node.text]
    texts += [each.condition for node in nodes for each in node.branches if each.kind is BranchKind.WORDS]
    guesses = (guess_language(KEPT.sub(" ", "\n".join(texts))), base_of(sheet.settings.locale))
    return next((each for each in guesses if each and each not in others), "en")


def _locale_of(language: str, home: str, *, is_first: bool) -> str:
    """Spanish on a sheet for the United States is written as it is there."""
    if is_first and (home or language == "en"):
        return home
    region = place.territory if home and (place := babel_locale(home)) else None
    if region and (near := babel_locale(f"{language}-{region}")) and near.territory == region:
        return f"{language}-{region}"
    return language if babel_locale(language) else home


def _report_missing(
    missing: Sequence[tuple[Original, Address | None]], language: str, problems: Problems
) -> None:
    def column_of(each: tuple[Original, Address | None]) -> tuple[str, int]:
        return each[0].address.tab, each[0].address.column

    fix = f"or draft it with: translate --to {language}"
    for (tab, column), group in groupby(sorted(missing, key=column_of), column_of):
        cells = list(group)
        columns = cells[0][0].columns
        if cells[0][1] is None:
            header = join_header(columns.headers[column - 1], language)
            message = (
                f'There is no column "{header}", so {counted(len(cells), "cell")} will not be translated.'
            )
            address = Address(tab, columns.header_row, column)
            problems.warning("missing-translation", address, f"{message} Add it, {fix}")
            continue
        for count, (original, blank) in enumerate(cells[:_MOST_LISTED], 1):
            rest = len(cells) - count if count == _MOST_LISTED else 0
            more = f" So are {rest:,} more below it." if rest else ""
            message = f"The translation of {original.address.cell} is missing.{more} Write it here, {fix}"
            problems.warning("missing-translation", blank, message)


class TranslationReader:
    """For the agent's own sheet and those that it imports. Texts come first, since they may name tables."""

    def __init__(self, sheets: Sequence[Sheet], variables: Variables, problems: Problems) -> None:
        self._own, self._problems = sheets[0], problems
        own = sheets[0]
        flows = [Columns(flow[0][1].header.tab, flow[0][1].header.row) for flow in own.flows]
        settings = [each.columns for each in originals.in_settings(own.book, own.settings)][:1]
        self._headers: dict[str, Address] = {}
        for columns in (*flows, *settings):
            for (first, language), column in columns.found.items():
                address = Address(columns.tab.name, columns.header_row, column)
                self._add_column(columns, first, language, address, is_flow=columns in flows)
        self._has_own_variable = LANGUAGE in variables.names
        variables.names |= {LANGUAGE} if self._headers else set()
        self._has_review = any(node.action.name == "review" for node in own.nodes)
        self._readings: dict[str, tuple[Translation, dict[str, str]]] = {
            language: (Translation(), {}) for language in self._headers
        }
        self._missing: dict[str, list[tuple[Original, Address | None]]] = {each: [] for each in self._headers}

    def _add_column(self, columns: Columns, first: int, language: str, at: Address, *, is_flow: bool) -> None:
        """A language is offered once one of its cells is filled."""
        name = column_named(columns.headers[first - 1])
        if is_flow and name and name not in FLOW_COLUMNS:
            message = f'"{name}" is the same in every language, so this column is ignored. Remove it.'
            self._problems.warning("no-effect", at, message)
        elif (name in FLOW_COLUMNS[:-1] or not is_flow) and any(
            row.number > at.row and any(row.cells[at.column - 1 : at.column]) for row in columns.tab.rows()
        ):
            self._headers.setdefault(language, at)

    @property
    def has_others(self) -> bool:
        return bool(self._headers)

    def _read(
        self, found: Sequence[Original], language: str, vocabulary: Vocabulary
    ) -> list[tuple[Original, str]]:
        reading, read = Reading(*self._readings[language], vocabulary.names, self._problems), []
        for original in found:
            text, address = original.columns.cell(original.address, language, self._problems) or ("", None)
            if text and address:
                reading.add(original, text, address)
                read.append((original, text))
            elif original.need is Need.NEEDED or (address and original.need is Need.USEFUL):
                self._missing[language].append((original, address))
        return read

    def read_texts(self, sheet: Sheet, vocabulary: Vocabulary) -> None:
        if not self.has_others:
            return
        found = [each for flow in sheet.flows for each in originals.in_flow(flow, self._has_review)]
        found += originals.in_settings(sheet.book, sheet.settings) if sheet is self._own else ()
        for language, (translation, _) in self._readings.items():
            for original, _ in self._read(found, language, vocabulary):
                if translated := translation.texts.get(original.address):
                    check_text(*translated, vocabulary, self._problems)
                    self._check_complete(original, *translated)

    def _check_complete(self, original: Original, text: Text, address: Address) -> None:
        node = original.node
        first = node and {"instruction": node.text, "help": node.help}.get(
            original.kind, node.invalid_message
        )
        if first and (lost := sorted(first.required - text.required - text.optional - {LANGUAGE})):
            message = f'{original.address.cell} uses "{lost[0]}", and its translation does not. Put it in.'
            self._problems.warning("bad-translation", address, message)

    def read_tables(self, sheet: Sheet, namespace: Namespace, vocabulary: Vocabulary) -> None:
        if not self.has_others:
            return
        tools = list(originals.in_tools(sheet.book, namespace.tools.values()))
        cells = list(originals.in_tables(sheet.book, namespace.tables, sheet.nodes))
        for language, (translation, _) in self._readings.items():
            self._read(tools, language, vocabulary)
            read = self._read(cells, language, vocabulary)
            translation.options |= options_from_tables(sheet.nodes, namespace.tables, read)

    def finish(self) -> tuple[Languages, Mapping[str, Translation]]:
        """A sheet in one language keeps to it, unless it has left `language` free for a link to set."""
        settings, problems = self._own.settings, self._problems
        first = _first_language(self._own, self._headers)
        if address := self._headers.pop(first, None):
            message = (
                f'The plain columns are already in "{first}", so this one is ignored. If they are in another '
                'language, name it in the setting "language".'
            )
            problems.warning("no-effect", address, message)
        tab = read_phrases(self._own.book, problems)
        reworded = {
            language or first: wordings for language, wordings in (tab.wordings if tab else {}).items()
        }
        translations = {first: Translation(_locale_of(first, settings.locale, is_first=True), is_first=True)}
        for language, address in self._headers.items():
            translations[language], messages = self._readings[language]
            own = translations[language]
            own.locale = own.locale or _locale_of(language, settings.locale, is_first=False)
            reworded[language] = reworded.get(language, {}) | messages
            _report_missing(self._missing[language], language, problems)
            worded = {*reworded[language], *reworded.get(base_of(language), ())}
            if base_of(language) not in CATALOGUED and (lacking := set(english_phrases()) - worded):
                message = (
                    f"{len(lacking)} of the agent's own phrases, such as its buttons, will be in "
                    f"English. Give them on a Phrases tab, or draft them with: translate --to {language}"
                )
                problems.warning("missing-translation", address, message)
        is_free = not (self._headers or self._has_own_variable or settings.language)
        spare = tuple(each for each in dict.fromkeys((*CATALOGUED, *reworded)) if is_free and each != first)
        translations |= {each: Translation(each if each in CATALOGUED else settings.locale) for each in spare}
        return Languages(first, tuple(self._headers), reworded, spare), translations
