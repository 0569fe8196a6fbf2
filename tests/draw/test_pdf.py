import re
import shutil
import subprocess

import numpy as np
import pytest
from resvg_py import svg_to_bytes

from autograms_sheet.draw import Overlay, draw, fonts
from autograms_sheet.draw.pdf.emoji import read_png
from autograms_sheet.draw.runs import split_by_direction
from tests.draw.sheets import BOOKING, EVERYTHING, HEADER, graph_of

needs_poppler = pytest.mark.skipif(not shutil.which("pdftoppm"), reason="needs poppler")
SCRIPTS = {
    "Chinese and Korean": "退款 환불 요청",
    "Hebrew": "שלום Acme (Ltd), עולם! 12.5%",
    "Arabic": "مرحبا بك، السعر ١٢٣ ريال",
    "Hindi": "नमस्ते क्या हाल है किताब",
    "Thai": "สวัสดีครับ น้ำ",
    "accents": "office AVAVAV q\u0323\u0307",
}


def saying(*texts):
    for letter in set("".join(texts)):
        if not fonts.own_font(False, False).covers(letter) and not fonts.system_font_for(letter, False):
            pytest.skip(f"needs a font with {letter}")
    return graph_of({"Flow": [HEADER, *(["", "say", text] for text in texts)]})


def poppler(*command):
    result = subprocess.run(command, capture_output=True, check=True)
    assert result.stderr == b""
    return result.stdout


def pixels_of(pdf):
    """At the size of the PNG."""
    _, size, _, data = poppler("pdftoppm", "-r", "192", pdf).split(b"\n", 3)
    width, height = map(int, size.split())
    return np.frombuffer(data, np.uint8).reshape(height, width, 3).astype(int)


def most_unlike_the_png(graph, folder, overlay=None):
    """The largest difference in colour, out of 255, between squares of 12 pixels."""
    draw(graph, folder / "a.pdf", overlay)
    draw(graph, folder / "a.png", overlay)
    png = (folder / "a.png").read_bytes()
    width = int.from_bytes(png[16:20])
    wanted = np.array(read_png(png, width)).reshape(-1, width, 4)[:, :, :3]
    found = pixels_of(folder / "a.pdf")
    assert found.shape == wanted.shape
    rows, columns = len(found) // 12, width // 12
    difference = (found - wanted)[: rows * 12, : columns * 12]
    return abs(difference.reshape(rows, 12, columns, 12, 3).mean(axis=(1, 3))).max()


@needs_poppler
@pytest.mark.parametrize(
    ("tabs", "overlay"), [(EVERYTHING, None), (BOOKING, Overlay("path", {"hello": 2}, {("hello", 0): 1}))]
)
def test_a_pdf_looks_like_the_png(tabs, overlay, tmp_path):
    assert most_unlike_the_png(graph_of(tabs), tmp_path, overlay) < 45


@needs_poppler
@pytest.mark.parametrize("text", [*SCRIPTS.values(), "Good 👍🏽"], ids=[*SCRIPTS, "emoji"])
def test_other_scripts_look_as_they_do_in_the_png(text, tmp_path):
    assert most_unlike_the_png(saying(text), tmp_path) < 45


@needs_poppler
@pytest.mark.parametrize("script", SCRIPTS)
def test_other_scripts_can_be_searched(script, tmp_path):
    draw(saying(SCRIPTS[script]), tmp_path / "a.pdf")
    read = poppler("pdftotext", "-raw", tmp_path / "a.pdf", "-").decode()
    assert [word for word in re.findall(r"[^ ,،!]+", SCRIPTS[script]) if word not in read] == []


@needs_poppler
def test_more_letters_than_one_drawn_font_holds(tmp_path):
    lines = ["".join(chr(0x4E00 + row * 15 + place) for place in range(15)) for row in range(36)]
    draw(saying(*lines), tmp_path / "a.pdf")
    read = poppler("pdftotext", "-raw", tmp_path / "a.pdf", "-").decode()
    assert [line for line in lines if line not in read] == []


@needs_poppler
def test_a_pdf_has_its_title_and_no_images(tmp_path):
    draw(graph_of(BOOKING, "Café (1) \\"), tmp_path / "a.pdf")
    assert re.search(r"Title: +(.*)", poppler("pdfinfo", tmp_path / "a.pdf").decode())[1] == "Café (1) \\"
    assert poppler("pdfimages", "-list", tmp_path / "a.pdf").splitlines()[2:] == []


@pytest.mark.parametrize(
    ("text", "right_to_left", "parts"),
    [
        ("Hello, you.", False, ["Hello, you."]),
        (" Acme (Ltd), ", True, [", ", "Acme (Ltd)", " "]),
        ("(Ltd)", True, [")", "Ltd", "("]),
        ("! 12.5% (", True, [" (", "12.5%", "! "]),
        ("السعر ١٢٣ ريال", True, [" ريال", "١٢٣", "السعر "]),
        ("قیمت ۱۲٪", True, ["٪", "۱۲", "قیمت "]),
        ("éשלום!", False, ["é", "שלום", "!"]),
    ],
)
def test_words_and_numbers_keep_their_own_direction(text, right_to_left, parts):
    assert [part for part, _ in split_by_direction(text, right_to_left=right_to_left)] == parts


def test_a_png_is_read_exactly():
    colours = np.random.default_rng(1).integers(0, 16, (9, 7, 3)).cumsum(axis=0).cumsum(axis=1) % 256
    squares = "".join(
        f'<rect x="{x}" y="{y}" width="1" height="1" fill="#{bytes(colours[y, x].tolist()).hex()}"/>'
        for y, x in np.ndindex(9, 7)
    )
    png = svg_to_bytes(f'<svg xmlns="http://www.w3.org/2000/svg" width="8" height="9">{squares}</svg>')
    pixels = np.array(read_png(png, 8)).reshape(9, 8, 4)
    assert pixels[:, :7, :3].tolist() == colours.tolist()
    assert pixels[:, :, 3].tolist() == [[255] * 7 + [0]] * 9
