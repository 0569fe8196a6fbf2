"""LibreOffice reads .xlsb but cannot write it, so the file is made here, and LibreOffice is the judge."""

import zipfile
from struct import pack

import pytest

from autograms_sheet.sheets.read import read_book
from tests.sheets.books import problem

LINK = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
RELATIVE = 0xC000


def text(words):
    units = words.encode("utf-16-le")
    return pack("<I", len(units) // 2) + units


def record(kind, *fields):
    def number(value):
        return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + number(value >> 7)

    body = b"".join(text(f) if isinstance(f, str) else f for f in fields)
    return number(kind) + number(len(body)) + body


def tokens(main, extra=b""):
    return pack("<I", len(main)) + main + pack("<I", len(extra)) + extra


def cell(kind, column, *value, style=0):
    return record(kind, pack("<II", column, style), *value)


def formula(column, result, main, extra=b""):
    return cell(9, column, pack("<dH", result, 0), tokens(main, extra))


def sheet(*rows, merges=b""):
    body = b"".join(record(0, pack("<I13x", row)) + b"".join(cells) for row, cells in enumerate(rows))
    return (
        record(129)
        + record(145)
        + body
        + record(146)
        + record(177, pack("<I", 1))
        + merges
        + record(178)
        + record(130)
    )


def links(*targets):
    each = (
        f'<Relationship Id="r{n}" Type="{LINK}/{kind}" Target="{to}"/>'
        for n, (kind, to) in enumerate(targets)
    )
    return f'<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">{"".join(each)}</Relationships>'


def write(path, main_tab):
    def styles(*formats):
        return b"".join(record(47, pack("<HH12x", 0, each)) for each in formats)

    parts = {
        "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types"><Default Extension="bin" ContentType="application/vnd.ms-excel.sheet.binary.macroEnabled.main"/></Types>',
        "_rels/.rels": links(("officeDocument", "xl/workbook.bin")),
        "xl/_rels/workbook.bin.rels": links(("worksheet", "a.bin"), ("worksheet", "b.bin"), ("styles", "styles.bin"), ("sharedStrings", "strings.bin")),
        "xl/workbook.bin": record(131) + record(143)
        + record(156, pack("<II", 0, 1), "r0", "Main") + record(156, pack("<II", 1, 2), "r1", "My rates") + record(144)
        + record(353) + record(357) + record(362, pack("<IIii", 1, 0, 1, 1)) + record(354)
        + record(39, pack("<IxI", 0, 0xFFFFFFFF), "rate", tokens(pack("<BHIH", 0x3A, 0, 0, 0)), pack("<i", -1)) + record(132),
        "xl/styles.bin": record(278) + record(615, pack("<I", 1)) + record(44, pack("<H", 164), "dd/mm/yyyy") + record(616)
        + record(626, pack("<I", 1)) + styles(0) + record(627) + record(617, pack("<I", 3)) + styles(0, 9, 164) + record(618) + record(279),
        "xl/strings.bin": record(159, pack("<II", 1, 1)) + record(19, b"\0", "007") + record(160),
        "xl/a.bin": main_tab,
        "xl/b.bin": sheet([cell(5, 0, pack("<d", 2.5))]),
    }  # fmt: skip
    with zipfile.ZipFile(path, "w") as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    return path


@pytest.fixture
def xlsb(tmp_path):
    follows = pack("<BI", 1, 1), pack("<I", 1)
    above_times_rate = pack("<BiH", 0x4C, -1, RELATIVE) + pack("<BIB", 0x43, 1, 5)
    main_tab = sheet(
        [cell(7, 0, pack("<I", 0)), cell(2, 1, pack("<i", 15 << 2 | 3), style=1), cell(5, 2, pack("<d", 46450), style=2), cell(6, 3, "é😀"), cell(3, 4, b"\x07")],
        [formula(1, 0.375, *follows), record(427, pack("<4I", 1, 2, 1, 1), tokens(above_times_rate))],
        [formula(1, 0.9375, *follows), formula(2, 3, b"\x60" + bytes(14) + pack("<BBH", 0x42, 1, 4), pack("<IIBdBd", 1, 2, 0, 1, 0, 2))],
        merges=record(176, pack("<4I", 0, 1, 0, 0)),
    )  # fmt: skip
    return write(tmp_path / "a.xlsb", main_tab)


def test_values_formats_formulas_and_names(xlsb, contents, formulas):
    found = contents(xlsb)
    assert list(found) == [("Main", False), ("My rates", True)]
    assert found["Main", False][0][1] == ["007", "15%", "04/03/2027", "é😀", "#DIV/0!"]
    assert formulas(xlsb) == {
        "rate": "'My rates'!$A$1",
        ("Main", "B2"): "=B1*rate",
        ("Main", "B3"): "=B2*rate",
        ("Main", "C3"): "=SUM({1,2})",
    }


def test_libreoffice_reads_it_the_same(xlsb, libreoffice, contents, formulas):
    theirs = libreoffice(xlsb, "xlsx")
    assert contents(xlsb)["Main", False][0] == contents(theirs)["Main", False][0]
    # LibreOffice 7.4 loses what an .xlsb's names stand for.
    found = {place: text.replace("#NAME?", "rate") for place, text in formulas(theirs).items() if text}
    assert all(found[place] == text for place, text in formulas(xlsb).items() if place != "rate")


def test_a_formula_that_cannot_be_read_is_named(tmp_path):
    (warning,) = read_book(
        write(tmp_path / "a.xlsb", sheet([formula(2, 1, b"\x18\x19" + bytes(12))]))
    ).warnings
    assert (warning.code, str(warning.address)) == ("unreadable-formula", "Main!C1")


def test_a_part_that_stops_short_is_damaged(tmp_path):
    assert (
        problem(write(tmp_path / "a.xlsb", sheet([cell(6, 0, "a long text")])[:-25])).code == "damaged-file"
    )
