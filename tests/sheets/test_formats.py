import random
from datetime import date, datetime, time

import pytest

from autograms_sheet.sheets.cells import Mark, MarkKind
from autograms_sheet.sheets.xlsx.formats import show_number
from tests.sheets.books import grid, rows, save

MOMENT = datetime(2025, 3, 4, 15, 6, 7)
ACCOUNTING = '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)'
SHOWN = [
    (2, "0.00", "2.00"),
    (1, "General", "1"),
    (0.1 + 0.2, "General", "0.3"),
    (447700900123, "General", "447700900123"),
    (0.00001, "General", "0.00001"),
    (2.675, "0.00", "2.68"),
    (2.5, "0", "3"),
    (-2.5, "0.0", "-2.5"),
    (0.15, "0%", "15%"),
    (0.12345, "0.0%", "12.3%"),
    (1234567.8, "#,##0", "1,234,568"),
    (12, "#,##0", "12"),
    (7, "000", "007"),
    (0.5, "#.##", ".5"),
    (12.5, ".00", "12.50"),
    (1200, '"$"#,##0.00', "$1,200.00"),
    (-1200, '"$"#,##0.00', "-$1,200.00"),
    (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
    (9.5, "[$£-809]#,##0.00", "£9.50"),
    (-5, "0;[Red](0)", "(5)"),
    (0, '0;-0;"none"', "none"),
    (-1234.5, ACCOUNTING, "$(1,234.50)"),
    (0, ACCOUNTING, "$-"),
    (1500000, '0.0,,"M"', "1.5M"),
    (5551234, "[<=9999999]###-####;(###) ###-####", "555-1234"),
    (2125551234, "[<=9999999]###-####;(###) ###-####", "(212) 555-1234"),
    (12345, "0.00E+00", "1.23E+04"),
    (0.0009999, "0.00E+00", "1.00E-03"),
    (12345, "##0.0E+0", "12.3E+3"),
    (1.5, "# ?/?", "1 1/2"),
    (0.3, "?/8", "2/8"),
    (3, '0 "days"', "3 days"),
    (3, 'General" kg"', "3 kg"),
    (5, "@", "5"),
    ("12b", '"Room "@', "Room 12b"),
    (True, "General", "TRUE"),
    (MOMENT, "dd/mm/yyyy", "04/03/2025"),
    (MOMENT, "d-mmm", "4-Mar"),
    (MOMENT, "dddd, mmmm d, yy", "Tuesday, March 4, 25"),
    (MOMENT, "yyyy-mm-dd hh:mm:ss", "2025-03-04 15:06:07"),
    (MOMENT, "h:mm AM/PM", "3:06 PM"),
    (time(0, 30), "h:mm AM/PM", "12:30 AM"),
    (time(0, 1, 2, 500000), "mm:ss.0", "01:02.5"),
    (1.5, "[h]:mm", "36:00"),
]


def formatted(path, cases):
    def apply(sheet):
        for number, (_, code, *_) in enumerate(cases, start=1):
            sheet.cell(number, 1).number_format = code

    return save(path, [[value] for value, *_ in cases], apply)


@pytest.mark.parametrize(("value", "code", "shown"), SHOWN)
def test_a_cell_reads_as_it_is_shown(xlsx, value, code, shown):
    assert grid(formatted(xlsx, [(value, code)])) == [[shown]]


def test_libreoffice_shows_the_same_text(xlsx, libreoffice):
    exported = libreoffice(formatted(xlsx, SHOWN), "csv:Text - txt - csv (StarCalc):44,34,76,1,,1033")
    assert [cell.replace(" ", "") for [cell] in grid(exported)] == [
        shown.replace(" ", "") for *_, shown in SHOWN
    ]


@pytest.mark.parametrize(
    ("value", "code", "mark"),
    [
        (0.15, "0%", Mark(MarkKind.NUMBER, "0.15")),
        (7, "000", Mark(MarkKind.NUMBER, "7")),
        (7, "0", None),
        (date(2025, 1, 2), "d-mmm", Mark(MarkKind.DATE, "2025-01-02")),
        (time(9, 30), "h:mm", Mark(MarkKind.DATE, "09:30:00")),
        (MOMENT, "d/m/yy h:mm", Mark(MarkKind.DATE, "2025-03-04T15:06:07")),
        (1.5, "[h]:mm", Mark(MarkKind.DATE, "PT129600S")),
        (1e12, "yyyy", None),
    ],
)
def test_the_mark_holds_what_is_stored(xlsx, value, code, mark):
    assert rows(formatted(xlsx, [(value, code)]))[0].marks.get(0) == mark


def test_the_regional_short_date_reads_year_first(xlsx):
    assert grid(formatted(xlsx, [(date(2025, 1, 2), "mm-dd-yy")])) == [["2025-01-02"]]


def test_dates_counted_from_1904(xlsx):
    def from_1904(sheet):
        sheet.parent.epoch = datetime(1904, 1, 1)

    assert grid(save(xlsx, [[date(2025, 1, 2)]], from_1904)) == [["2025-01-02"]]


def test_no_format_code_crashes():
    chance = random.Random(1)
    pieces = [*'0#?.,%/;@ "\\_*-18ymdhs[]', "E+", "[h]", "[>5]", "AM/PM", "General", "[$€-1]"]
    for _ in range(5000):
        code = "".join(chance.choices(pieces, k=chance.randint(0, 9)))
        stored = chance.choice(["0", "-1.5", "1e308", "1e-300", "45000.75", "2958465.9999999", "0.999999"])
        text, mark = show_number(stored, code, chance.random() < 0.5)
        assert mark is not None or float(text) == float(stored), code


@pytest.mark.parametrize(
    ("code", "shown"),
    [
        ('[$-411]ggge"年"m"月"d"日"', "令和7年3月4日"), ("[$-411]ge.m.d", "R7.3.4"), ("[$-ja-JP]gee-mm-dd", "R07-03-04"),
        ('[$-ja-JP-x-gannen]ggge"年"m"月"d"日"(aaa);@', "令和7年3月4日(火)"), ("[$-1030411]ggg yy/m/d", "令和 7/3/4"),
        ("[$-107041E]d mmmm yyyy;@", "4 มีนาคม 2568"), ("[$-th-TH,107]d/m/yy", "4/3/68"), ("d/m/bbbb", "4/3/2568"),
        ("วว/ดด/ปปปป", "04/03/2568"), ("[$-404]e/m/d", "114/3/4"), ("e-mm-dd", "2025-03-04"),
        ("[$-407]dddd, d. mmmm yyyy", "Dienstag, 4. März 2025"), ("[$-fr-FR]d mmm yy", "4 mars 25"),
        ("[$-F800]dddd, mmmm dd, yyyy", "Tuesday, March 04, 2025"), ("[$-zz-ZZ]d mmm", "4 Mar"),
        ("B2dd/mm/yyyy", "2025-03-04"), ("[$-1060401]yyyy/mm/dd", "2025-03-04"), ("B1dd/mm/yyyy", "04/03/2025"),
        ('[DBNum1][$-804]yyyy"年"m"月"d"日"', "2025年3月4日"),
    ],
)  # fmt: skip
def test_a_date_is_shown_in_the_language_and_calendar_of_its_format(code, shown):
    assert show_number("45720", code) == (shown, Mark(MarkKind.DATE, "2025-03-04"))
