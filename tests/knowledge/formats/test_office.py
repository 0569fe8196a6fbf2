"""PDF and Word files as LibreOffice writes them. Poppler says which page each sentence is on."""

import io
import re
import shutil
import subprocess
import zipfile

import pypdfium2
import pytest

from autograms_sheet.knowledge.documents import read_shelf
from autograms_sheet.knowledge.passages import passage_at

pytestmark = pytest.mark.skipif(
    not (shutil.which("soffice") and shutil.which("pdftotext")), reason="needs LibreOffice and Poppler"
)

SPACES = {"office": "office", "text": "text", "style": "style", "table": "table", "fo": "xsl-fo-compatible"}
FRAME = """<?xml version="1.0"?><office:document {spaces} office:version="1.2" office:mimetype="application/vnd.oasis.opendocument.text">
<office:styles>
<style:style style:name="Body" style:family="paragraph"><style:paragraph-properties fo:margin-bottom="0.25cm" fo:text-align="justify"/></style:style>
<style:style style:name="Heading_20_1" style:display-name="Heading 1" style:family="paragraph" style:default-outline-level="1"><style:paragraph-properties fo:keep-with-next="always"/><style:text-properties fo:font-size="16pt" fo:font-weight="bold"/></style:style>
</office:styles><office:automatic-styles>
<style:style style:name="NewPage" style:family="paragraph"><style:paragraph-properties fo:break-before="page"/></style:style>
<style:style style:name="Cell" style:family="table-cell"><style:table-cell-properties fo:padding="0.1cm" fo:border="0.5pt solid #000000"/></style:style>
<style:style style:name="Two" style:family="section"><style:section-properties><style:columns fo:column-count="2" fo:column-gap="1cm"/></style:section-properties></style:style>
<style:page-layout style:name="A4"><style:page-layout-properties fo:page-width="21cm" fo:page-height="29.7cm" fo:margin="1.5cm"/>
<style:header-style><style:header-footer-properties fo:margin-bottom="0.5cm"/></style:header-style><style:footer-style><style:header-footer-properties fo:margin-top="0.5cm"/></style:footer-style></style:page-layout>
</office:automatic-styles><office:master-styles><style:master-page style:name="Standard" style:page-layout-name="A4">
<style:header><text:p>Harbourside confidential</text:p></style:header><style:footer><text:p>Sheet <text:page-number text:select-page="current">1</text:page-number></text:p></style:footer>
</style:master-page></office:master-styles><office:body><office:text>{body}</office:text></office:body></office:document>"""
ROWS = [
    ("Priority", "Examples", "Within"),
    ("Emergency", "A burst pipe, a total loss of power, or an outside door that will not lock", "4 hours"),
    ("Urgent", "No heating", "24 hours, or by the end of the next working day if reported at night"),
    ("Routine repairs that can safely wait for the next free appointment", "A dripping tap", "20 days"),
]


def rule(number):
    return f"Rule R{number}a says that the café’s well-kept garden is open to every tenant of the building, with their guests, until the gate marked R{number}z is locked."


def paragraphs(numbers):
    return "".join(f'<text:p text:style-name="Body">{rule(n)} {rule(n + 1)}</text:p>' for n in numbers[::2])


def heading(text):
    return f'<text:h text:style-name="Heading_20_1" text:outline-level="1">{text}</text:h>'


def table():
    cell = '<table:table-cell table:style-name="Cell"><text:p>{}</text:p></table:table-cell>'
    rows = "".join(f"<table:table-row>{''.join(map(cell.format, row))}</table:table-row>" for row in ROWS)
    return f'<table:table><table:table-column table:number-columns-repeated="3"/>{rows}</table:table>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("office")
    columns = f'<text:section text:style-name="Two" text:name="S">{paragraphs(range(40, 100))}</text:section>'
    new_page = '<text:p text:style-name="NewPage">{}</text:p>'
    bodies = {
        "long": heading("Gardens") + paragraphs(range(40)) + heading("Repairs") + table() + heading("Gates") + columns,
        "paged": paragraphs(range(2)) + new_page.format(rule(2)) + table() + new_page.format(rule(3)),
        "mixed": paragraphs(range(70)) + new_page.format(rule(70)),
    }  # fmt: skip
    spaces = " ".join(f'xmlns:{k}="urn:oasis:names:tc:opendocument:xmlns:{v}:1.0"' for k, v in SPACES.items())
    for name, body in bodies.items():
        (folder / f"{name}.fodt").write_text(FRAME.format(spaces=spaces, body=body), encoding="utf-8")
    profile = f"-env:UserInstallation={tmp_path_factory.mktemp('profile').as_uri()}"

    def convert(to, *files, out="."):
        command = ["soffice", "--headless", profile, "--convert-to", to, "--outdir", out, *files]
        subprocess.run(command, cwd=folder, check=True, capture_output=True, timeout=180)

    convert("pdf", *folder.glob("*.fodt"))
    convert("docx", *folder.glob("*.fodt"))
    password = '{"EncryptFile":{"type":"boolean","value":"true"},"DocumentOpenPassword":{"type":"string","value":"x"}}'
    convert(f"pdf:writer_pdf_Export:{password}", "paged.fodt", out="locked")
    return folder


def sentences(folder, name):
    shelf = read_shelf(folder, [name])
    assert not shelf.faults
    return shelf.documents[name].sentences


def true_pages(folder, name):
    text = subprocess.run(["pdftotext", folder / f"{name}.pdf", "-"], capture_output=True, text=True).stdout
    return {mark: n for n, page in enumerate(text.split("\f"), 1) for mark in re.findall(r"R\d+[az]", page)}


def pages_given(found):
    return {mark: each.page for each in found for mark in re.findall(r"R\d+[az]", each.text)}


@pytest.mark.parametrize("name", ["long", "paged", "mixed"])
def test_every_sentence_of_a_pdf_has_its_page(folder, name):
    assert pages_given(sentences(folder, f"{name}.pdf")) == true_pages(folder, name)


@pytest.mark.parametrize("name", ["long.pdf", "long.docx"])
def test_columns_are_read_in_order_without_headers_or_footers(folder, name):
    found = sentences(folder, name)
    text = " ".join(each.text.strip() for each in found if each.kind == "text")
    assert text == " ".join(map(rule, range(100)))
    assert {each.headings for each in found} == {("Gardens",), ("Repairs",), ("Gates",)}


@pytest.mark.parametrize("name", ["long.pdf", "long.docx", "paged.pdf"])
def test_a_table_keeps_its_rows_though_its_cells_wrap(folder, name):
    assert [tuple(each.text.split("\t")) for each in sentences(folder, name) if each.kind == "row"] == ROWS


def test_a_paragraph_over_two_pages_is_one_passage_with_a_quote_from_each(folder):
    found = sentences(folder, "long.pdf")
    passages = [passage_at("long.pdf", found, place) for place in range(len(found))]
    split = next(each for each in passages if len(each.sources) == 2)
    first, second = split.sources
    assert (second.page - first.page, f"{first.quote} {second.quote}") == (1, split.text)


def test_a_word_file_gives_only_the_pages_that_are_certain(folder):
    assert pages_given(sentences(folder, "paged.docx")) == true_pages(folder, "paged")
    assert {each.page for each in sentences(folder, "long.docx")} == {None}
    given, truth = pages_given(sentences(folder, "mixed.docx")), true_pages(folder, "mixed")
    # How many pages come before it depends on the fonts that are installed.
    assert (truth["R70a"], given["R70a"]) == (truth["R69z"] + 1, None)
    assert all(page in (None, truth[mark]) for mark, page in given.items())


def edited(folder, name, change, totals=""):
    with zipfile.ZipFile(folder / "paged.docx") as old, zipfile.ZipFile(folder / name, "w") as new:
        parts = {each: old.read(each).decode() for each in old.namelist()}
        parts["word/document.xml"] = change(parts["word/document.xml"])
        parts["docProps/app.xml"] = f"<Properties>{totals}</Properties>"
        for part, xml in parts.items():
            new.writestr(part, xml)
    return sentences(folder, name)


@pytest.mark.parametrize(
    ("pages", "words", "expected"), [(3, 160, [1, 2, 2, 3]), (4, 160, [None] * 4), (3, 0, [None] * 4)]
)
def test_the_breaks_that_word_notes_give_pages_if_its_totals_agree(folder, pages, words, expected):
    def as_word_notes_them(xml):
        for start in ("Rule R1a", "Rule R3a"):
            xml = xml.replace(start, f"</w:t><w:lastRenderedPageBreak/><w:t>{start}")
        return xml

    totals = f"<Pages>{pages}</Pages><Words>{words}</Words>"
    found = pages_given(edited(folder, f"noted{pages}{words}.docx", as_word_notes_them, totals))
    assert [found[f"R{number}a"] for number in range(4)] == expected


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("<w:body>", "<w:body><w:p><w:r><w:drawing/></w:r></w:p>"),
        ("<w:body>", "<w:body>" + "<w:p/>" * 60),
        ("<w:t>Rule R0a", '<w:rPr><w:sz w:val="144"/></w:rPr><w:t>Rule R0a'),
        ('w:h="16838"', 'w:h="4000"'),
    ],
)
def test_pictures_blank_lines_big_type_and_small_paper_leave_later_pages_unknown(folder, old, new):
    found = edited(folder, f"{len(new)}.docx", lambda xml: xml.replace(old, new))
    assert pages_given(found)["R3a"] is None


def test_deleted_and_hidden_words_are_not_read(folder):
    unseen = "<w:p><w:del><w:r><w:delText>Gone.</w:delText></w:r></w:del><w:r><w:rPr><w:vanish/></w:rPr><w:t>Hidden.</w:t></w:r><w:ins><w:r><w:t>Added.</w:t></w:r></w:ins></w:p>"
    found = edited(folder, "tracked.docx", lambda xml: xml.replace("<w:body>", f"<w:body>{unseen}"))
    assert found[0].text == "Added."


def scan(folder, name, keeps_text):
    with pypdfium2.PdfDocument.new() as new, pypdfium2.PdfDocument(folder / "paged.pdf") as old:
        if keeps_text:
            new.import_pages(old, [0])
        picture = pypdfium2.PdfImage.new(new)
        picture.set_bitmap(old[1].render(scale=0.5))
        picture.set_matrix(pypdfium2.PdfMatrix().scale(595, 842))
        page = new.new_page(595, 842)
        page.insert_obj(picture)
        page.gen_content()
        new.save(folder / name)


def test_each_file_that_cannot_be_read_is_named_with_its_cause(folder):
    scan(folder, "scan.pdf", keeps_text=False)
    scan(folder, "partly.pdf", keeps_text=True)
    for kind in ("pdf", "docx"):
        (folder / f"cut.{kind}").write_bytes((folder / f"long.{kind}").read_bytes()[:3000])
    (folder / "locked.docx").write_bytes(
        b"\xd0\xcf\x11\xe0" + bytes(1200) + "EncryptedPackage".encode("utf-16-le")
    )
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as bomb:
        bomb.writestr("word/document.xml", bytes(20_000_000))
    (folder / "bomb.docx").write_bytes(packed.getvalue())
    causes = {
        "scan.pdf": "is scanned",
        "partly.pdf": "has scanned pages, or pages with only pictures, which are not read: 2.",
        "locked/paged.pdf": "is encrypted",
        "locked.docx": "is encrypted",
        "cut.pdf": "is damaged",
        "cut.docx": "is damaged",
        "bomb.docx": "is too long",
    }
    shelf = read_shelf(folder, list(causes))
    assert list(shelf.documents) == ["partly.pdf"]
    for (name, cause), fault in zip(causes.items(), shelf.faults, strict=True):
        assert fault.message.startswith(f'"{name}" {cause}')
