"""CSV and TSV files to rows."""

import csv
import io
import math
import re
from collections.abc import Iterator

from charset_normalizer import from_bytes

from autograms_sheet.problems import Address, Problem, SheetError
from autograms_sheet.sheets.cells import Mark, MarkKind, Row, Tab
from autograms_sheet.sheets.limits import refusal, within_limits
from autograms_sheet.sheets.text import BLANKS, ERROR_TEXTS, tidy, unguard_formula

SEPARATORS = ",;\t|"
SAVE_AS_UTF8 = 'Save it as "CSV UTF-8", or name its encoding, as in --encoding cp1251.'

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATOR_LINE = re.compile(r'sep=([^\r\n" ])[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_QUOTED_CELL = r'(?<![^{0}\r\n]) *+("(?:[^"]++|"")*+") *+(?![^{0}\r\n])'
_HEADING = re.compile(r"[^,;\t|]{1,60}")
_SAMPLE_CHARACTERS = 200_000
_SAMPLE_LINES = 60
_SIGNATURE_CHARACTERS = 16


def read_delimited(data: bytes, file_name: str, tab: str, encoding: str | None) -> tuple[Tab, list[Problem]]:
    text, warnings = _decode(data, file_name, encoding)
    if "\0" in text[:_SIGNATURE_CHARACTERS]:
        raise _not_text(file_name)
    if declared := _SEPARATOR_LINE.match(text):
        # Excel does not show this line, so it takes no row number.
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _find_separator(text, "\t" if file_name.lower().endswith(".tsv") else ",")
    if f'" {separator}' in text or re.search('"  |" (?![^\r\n])', text):
        # Spaces typed after a closing quote are harmless, but the strict reader refuses them.
        text = re.sub(_QUOTED_CELL.format(re.escape(separator)), r"\1", text)
    return Tab(tab, lambda: within_limits(tab, _rows(text, separator, tab))), warnings


def _decode(data: bytes, file_name: str, encoding: str | None) -> tuple[str, list[Problem]]:
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff"), []
        except LookupError:
            message = f'There is no encoding called "{encoding}". Try utf-8, cp1252, cp1251 or shift_jis.'
            raise refusal("unknown-encoding", message) from None
        except UnicodeError:
            raise refusal("wrong-encoding", f"{file_name} is not {encoding} text. {SAVE_AS_UTF8}") from None

    # A file need only decode. Left to judge its looks, the library reads "5€" in UTF-8 as "5â‚¬".
    match = from_bytes(
        data, steps=1, chunk_size=1, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise _not_text(file_name)
    text = str(match).removeprefix("\ufeff")
    if match.encoding == "utf_8":
        return text, []
    label = "UTF-16" if match.encoding == "utf_16" else "Western European text (cp1252)"
    message = f"{file_name} is not UTF-8, so it was read as {label}. Do letters look wrong? {SAVE_AS_UTF8}"
    return text, [Problem("warning", "not-utf8", message)]


def _not_text(file_name: str) -> SheetError:
    return refusal("wrong-encoding", f"{file_name} is not text in UTF-8, UTF-16 or cp1252. {SAVE_AS_UTF8}")


def _find_separator(text: str, usual: str) -> str:
    """The separator that gives the best row of headings with rows of the same shape below it.

    `csv.Sniffer` is misled by title rows, and by the commas, semicolons and bars that flow cells hold.
    """
    sample = re.sub(_QUOTED_CELL.format(SEPARATORS), "quoted", text[:_SAMPLE_CHARACTERS])
    lines = [line for line in re.split(r"[\r\n]+", sample) if line.strip(SEPARATORS + " ")][:_SAMPLE_LINES]

    def fit(separator: str) -> float:
        rows = [line.split(separator) for line in lines]
        best = 0.0
        for index, header in enumerate(rows):
            headings = sum(1 for cell in header[:100] if _HEADING.fullmatch(cell.strip()))
            below = sum(1 if len(row) == len(header) else 0.5 * (len(row) > 1) for row in rows[index:])
            best = max(best, headings * below)
        return best

    return max([usual, *(each for each in SEPARATORS if each in sample and each != usual)], key=fit)


def _rows(text: str, separator: str, tab: str) -> Iterator[Row]:
    records = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    number = 0
    try:
        for number, record in enumerate(records, start=1):
            joined = "".join(record)
            if "\0" in joined:
                column = next(index for index, cell in enumerate(record, start=1) if "\0" in cell)
                message = (
                    "this cell holds a null character, so the file is damaged or is not text. Retype it."
                )
                raise refusal("damaged-file", message, Address(tab, number, column))
            if "\n" in joined or "\r" in joined:
                cells = [tidy(cell) for cell in record]
            else:
                cells = [cell.strip(BLANKS) for cell in record]
            while cells and not cells[-1]:
                cells.pop()
            if "'" in joined:
                cells = [unguard_formula(cell) if cell[:1] == "'" else cell for cell in cells]
            if "#" in joined:
                errors = {
                    i: Mark(MarkKind.ERROR, cell) for i, cell in enumerate(cells) if cell in ERROR_TEXTS
                }
                yield Row(number, cells, errors)
            elif cells:
                yield Row(number, cells)
    except csv.Error as error:
        raise _bad_record(error, Address(tab, number + 1, 1)) from None


def _bad_record(error: csv.Error, address: Address) -> SheetError:
    if "field limit" in str(error):
        return refusal(
            "cell-too-long",
            f"a cell in row {address.row} runs on for more than {csv.field_size_limit():,} characters. "
            'If it opens with a quote (") that is never closed, close it. Otherwise shorten the cell.',
            address,
        )
    return refusal(
        "unclosed-quote",
        f'a cell in row {address.row} opens with a quote (") but does not end with one, so there is no '
        "telling where it stops. Put quotes around the whole cell, and double any quote inside it: "
        '"She said ""yes"" at once".',
        address,
    )
