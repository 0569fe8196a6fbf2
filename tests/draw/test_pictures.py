import random
import shutil
import struct
import subprocess
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from enum import StrEnum
from itertools import combinations
from xml.etree import ElementTree

import pytest

from autograms_sheet.draw import SUFFIXES, Overlay, draw, fonts, render_svg, styles
from autograms_sheet.draw.diagram import Phrase, build_diagram
from autograms_sheet.draw.layout import lay_out
from autograms_sheet.draw.panels import split_into_panels
from autograms_sheet.draw.typesetting import Typesetter
from autograms_sheet.graph.actions import Family
from autograms_sheet.problems import AutogramsError
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.sheets.write import write_tabs
from tests.draw.sheets import (
    AWKWARD,
    AWKWARD_NAMES,
    AWKWARD_RULE,
    BOOKING,
    EVERYTHING,
    HEADER,
    graph_of,
    large,
)

SVG = "{http://www.w3.org/2000/svg}"
COUNTS = ({"hello": 2, "party": 1, "booked": 1}, {("hello", 0): 1, ("hello", 2): 1, ("party", 1): 1})


def parts(graph, kind, overlay=None):
    root = ElementTree.fromstring(render_svg(graph, overlay))
    return [group for group in root.iter(f"{SVG}g") if kind in group.get("class", "").split()]


def texts(*groups):
    return [text.text for group in groups for text in group.iter(f"{SVG}text")]


def saying(text):
    return graph_of({"Flow": [HEADER, ["hello", "end", text]]})


def arrows(graph):
    return {
        (
            arrow.tail.phrases[0].text,
            arrow.kind.name,
            arrow.label and arrow.label.text,
            arrow.head.phrases[0].text,
        )
        for arrow in build_diagram(graph, None).arrows
    }


def test_a_row_shows_its_name_action_instruction_and_what_it_saves():
    rows = {row.get("data-node"): texts(row) for row in parts(graph_of(BOOKING), "node")}
    assert list(rows) == ["hello", "menu", "party", "too_big", "booked", "hours"]
    assert rows["party"] == ["party", "ask · waits", "For how many people?", "saves guests (integer)"]


def test_every_kind_of_transition_has_its_arrow():
    assert arrows(graph_of(BOOKING)) | arrows(graph_of(EVERYTHING)) >= {
        ("Start", "ALWAYS", None, "hello"),
        ("hello", "WORDS", "asks about the food", "menu"),
        ("party", "RULE", "guests > 8", "too_big"),
        ("menu", "OTHERWISE", "otherwise", "End"),
        ("At any time", "INTERJECTION", "asks about opening hours", "hours"),
        ("hours", "ALWAYS", None, "resume"),
        ("score", "ERROR", "on error", "sorry"),
        ("score", "CALL", "calls", "mark(n)"),
        ("mark(n)", "ALWAYS", None, "return total"),
        ("level.*", "RULE", "points > 5", "level.a"),
        ("level.*", "OTHERWISE", "otherwise", "level.b"),
        ("tip.n", "POSSIBLE", "2", "tip.2"),
        ("$then", "POSSIBLE", None, "tip.1"),
    }


def test_inputs_are_drawn_apart_from_transitions():
    graph = graph_of(
        {
            "Flow": [
                ["name", "action", "instruction", "transitions", "conditions", "inputs"],
                ["judge(q)", "python", "vote(inputs)", "return", "", "idle?off, plain, torn?"],
                ["plain(q)", "python", "1", "return 1"],
                ["torn(q)", "python", "2", "return 2, return 3", "q > 1"],
                ["idle(q)", "python", "4", "return 4"],
            ]
        }
    )
    assert {arrow for arrow in arrows(graph) if arrow[3] == "judge(q)" and arrow[0] != "Start"} == {
        ("return 1", "INPUT", "inputs[0]", "judge(q)"),
        ("torn(q)", "INPUT", "inputs[1]?", "judge(q)"),
        ("return 4", "INPUT_OFF", "off", "judge(q)"),
    }
    assert {"hands over its result", "input that is off"} <= set(texts(*parts(graph, "legend")))


def test_the_legend_has_only_what_is_used():
    assert texts(*parts(saying("Bye."), "legend")) == ["ends"]
    used = texts(*parts(graph_of(BOOKING), "legend"))
    assert {"asks for a value", "rule", "otherwise", "interjection"} <= set(used)
    assert "on error" not in used


def test_families_differ_in_both_shape_and_colour_and_a_new_one_has_a_look():
    new = StrEnum("Later", {"NEW": "does something new"}).NEW
    every = [styles.style_of(family) for family in (*Family, new)]
    assert len({style.shape for style in every}) == len({style.fill for style in every}) == len(every)
    assert every[-1].meaning == "does something new"


def test_tabs_functions_and_imports_are_framed(tmp_path):
    assert texts(*parts(graph_of(EVERYTHING), "heading")) == ["Flow", "Marking", "function mark(n)"]
    write_tabs({"Marking": EVERYTHING["Marking"]}, tmp_path / "marks.xlsx")
    settings = [["setting", "value"], ["import", "marks.xlsx"]]
    write_tabs({"Flow": EVERYTHING["Flow"], "Settings": settings}, tmp_path / "agent.xlsx")
    graph, _ = load_graph(tmp_path / "agent.xlsx")
    assert texts(*parts(graph, "heading")) == ["imported from marks", "function mark(n)"]


def test_svg_labels_are_exact():
    graph = graph_of(AWKWARD)
    assert [(row.get("data-node"), texts(row)[0]) for row in parts(graph, "node")[1:]] == [
        (name, name) for name in AWKWARD_NAMES
    ]
    assert AWKWARD_RULE in texts(*parts(graph, "label"))


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs pdftotext")
def test_a_pdf_holds_real_text(tmp_path):
    missing = draw(graph_of(AWKWARD), tmp_path / "a.pdf")
    read = subprocess.run(
        ["pdftotext", "-raw", tmp_path / "a.pdf", "-"], capture_output=True, encoding="utf-8", check=True
    )
    wanted = {AWKWARD_RULE, *(name for name in AWKWARD_NAMES if name.isascii() or not missing)}
    assert [label for label in wanted if label not in read.stdout] == []


def test_a_png_really_has_the_text(tmp_path):
    pictures = set()
    for text in ("I", "l", "é", "ж"):
        assert draw(saying(text), tmp_path / "a.png") == []
        pictures.add((tmp_path / "a.png").read_bytes())
    assert len(pictures) == 4


def test_a_png_is_twice_the_size_of_the_svg(tmp_path):
    draw(saying("Bye."), tmp_path / "a.PNG")
    root = ElementTree.fromstring(render_svg(saying("Bye.")))
    assert struct.unpack(">II", (tmp_path / "a.PNG").read_bytes()[16:24]) == (
        2 * int(root.get("width")),
        2 * int(root.get("height")),
    )


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf", ".html"])
def test_a_missing_font_is_reported_at_its_cell(suffix, tmp_path, monkeypatch):
    monkeypatch.setattr(fonts, "system_font_for", lambda letters, bold: None)
    [problem] = draw(saying("Refund: 退款"), tmp_path / f"a{suffix}")
    assert (problem.severity, problem.code, str(problem.address)) == ("warning", "missing-font", "Flow!C2")
    assert "退 (U+9000), 款 (U+6B3E)" in problem.message


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_mixed_scripts_and_control_characters_can_be_saved(suffix, tmp_path):
    text = "नमस्ते Acme क्या مرحبا Acme، สวัสดี 退款 👍🏽 \x07"
    problems = draw(saying(text), tmp_path / f"a{suffix}")
    assert {problem.code for problem in problems} <= {"missing-font"}
    assert b"\x07" not in (tmp_path / f"a{suffix}").read_bytes() or suffix in (".png", ".pdf")


def test_right_to_left_text_is_ordered_from_the_right():
    if not fonts.system_font_for("שלום", False):
        pytest.skip("needs a Hebrew font")
    [line] = Typesetter().block([Phrase("שלום Acme עולם", styles.BODY)], 500).lines
    assert [run.text.strip() for run in line.runs] == ["עולם", "Acme", "שלום"]


def test_long_text_wraps_and_is_shortened():
    _, _, *lines = texts(*parts(saying("Thank you, {{ user_reply }}. " * 500), "node"))
    assert len(lines) == 3
    assert lines[-1].endswith("…")
    assert all(line.count("{{") == line.count("}}") for line in lines)


def test_text_fits_every_shape():
    chance = random.Random(3)
    diagram = build_diagram(graph_of(large(3 * len(styles.Shape))), None)
    shapes = list(styles.Shape) * 3
    for box, shape in zip([box for box in diagram.boxes if box.node], shapes, strict=True):
        box.style = replace(box.style, shape=shape)
        box.phrases = [
            Phrase("W" * chance.randint(1, 80), styles.NAME),
            Phrase("m" * chance.randint(1, 99), styles.BODY),
        ]
    [panel], _ = lay_out(split_into_panels(diagram), Typesetter())
    for placed in panel.boxes:
        y = -placed.text.height / 2
        for line in placed.text.lines:
            corners = [
                complex(side * line.width / 2, y + line.style.size * depth)
                for side in (-1, 1)
                for depth in (0.25, 1.1)
            ]
            assert all(map(placed.outline.holds, corners)), placed.outline
            y += line.style.leading


def test_200_rows_have_nothing_overlapping_and_no_arrow_lost():
    diagram = build_diagram(graph_of(large(200)), None)
    panels, size = lay_out(split_into_panels(diagram), Typesetter())
    areas = [(panel.corner + box.centre, box.outline.size) for panel in panels for box in panel.boxes]
    placed = [(panel, arrow) for panel in panels for arrow in panel.arrows]
    areas += [
        (panel.corner + a.label_centre, complex(a.text.width, a.text.height))
        for panel, a in placed
        if a.text.lines
    ]
    for (one, one_size), (other, other_size) in combinations(areas, 2):
        apart, needed = one - other, (one_size + other_size) / 2
        assert abs(apart.real) >= needed.real or abs(apart.imag) >= needed.imag
    drawn = [(a.arrow.tail.home, a.arrow.head.jumps_to or a.arrow.head.home) for _, a in placed]
    assert sorted(drawn) == sorted((arrow.tail.home, arrow.head.home) for arrow in diagram.arrows)
    assert 1 < size.real / size.imag < 4


def test_rows_that_all_lead_to_each_other_are_drawn_with_jumps():
    names = [f"r{number}" for number in range(20)]
    rows = [
        [name, "chat", "Talk.", "\n".join(names), "\n".join(f"wants {each}" for each in names)]
        for name in names
    ]
    graph = graph_of({"Flow": [HEADER, *rows]})
    assert len(parts(graph, "label")) == 400


@pytest.mark.parametrize("seed", range(12))
def test_any_tangle_across_tabs_keeps_all_its_arrows(seed):
    chance = random.Random(seed)
    names = [f"r{number}" for number in range(chance.choice([8, 20, 40, 60]))]
    tabs = {}
    for name in names:
        branches = ["\n".join(chance.choices([*names, "end"], k=3)), "wants more\nwants less"]
        tabs.setdefault(chance.choice("ABC"), [HEADER]).append([name, "chat", "Talk.", *branches])
    assert len(parts(graph_of(tabs), "arrow")) == 3 * len(names) + 1


def test_too_large_a_picture_is_refused_but_its_source_is_not(tmp_path):
    graph = graph_of(large(2001))
    with pytest.raises(AutogramsError, match=r"holds 2,000 rows, and this sheet has 2,001.*\.dot"):
        draw(graph, tmp_path / "a.svg")
    assert [problem.code for problem in draw(graph, tmp_path / "a.mmd")] == ["large-picture"]
    with pytest.raises(AutogramsError, match="too large for a PNG"):
        draw(graph_of(large(1000)), tmp_path / "a.png")
    assert [path.name for path in tmp_path.iterdir()] == ["a.mmd"]


def test_too_many_arrows_from_one_row_are_refused_at_that_row():
    branches = ["\n".join(["end"] * 301), "\n".join(f"wants number {number}" for number in range(301))]
    with pytest.raises(AutogramsError, match="holds 300 arrows from one row, and this has 301") as refusal:
        render_svg(graph_of({"Flow": [HEADER, ["hub", "chat", "Talk.", *branches]]}))
    assert str(refusal.value.address) == "Flow!A2"


def test_coverage_marks_what_was_never_taken():
    missed = parts(graph_of(BOOKING), "missed", Overlay("coverage", *COUNTS))
    assert {part.get("data-node") for part in missed} == {"menu", "too_big", "hours", None}
    ends = {(part.get("data-from"), part.get("data-to")) for part in missed}
    assert ("party", "too_big") in ends
    assert ("party", "booked") not in ends


def test_a_path_marks_what_was_taken_with_counts():
    taken = parts(graph_of(BOOKING), "taken", Overlay("path", *COUNTS))
    counts = {part.get("data-node"): texts(part)[-1] for part in taken if part.get("data-node")}
    assert counts == {"hello": "×2", "party": "×1", "booked": "×1"}


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_every_format_takes_an_overlay(suffix, tmp_path):
    path, pictures = tmp_path / f"a{suffix}", []
    for overlay in (
        None,
        None,
        Overlay("path", *COUNTS),
        Overlay("coverage", *COUNTS),
        Overlay("coverage", *COUNTS, "3 of 8"),
    ):
        draw(graph_of(BOOKING), path, overlay)
        pictures.append(path.read_bytes())
    assert pictures[0] == pictures[1]
    assert len(set(pictures)) == 4


def test_threads_can_draw_at_once():
    graphs = [graph_of(BOOKING), graph_of(EVERYTHING)] * 4
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(render_svg, graphs)) == [render_svg(graph) for graph in graphs]
