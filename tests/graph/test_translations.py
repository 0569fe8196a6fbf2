import pytest

from autograms_sheet.graph.build import build_graph
from autograms_sheet.tasks.names import Names
from autograms_sheet.tasks.needs import Needs
from tests.tables import book

SHEET = """
    | action | instruction | instruction (es) | save as | type          | type (es) | transitions | conditions      | conditions (es) |
    | ask    | Which?      | ¿Cuál?           | pick    | one of: A, B  | X, Y      | next, next  | is glad; is sad | feliz; triste   |
    | end    | Got $pick.  | Tengo $pick.     |         |               |           |             |                 |                 |
"""


def test_a_whole_translation_has_no_problems(problems):
    assert problems(SHEET) == []


@pytest.mark.parametrize("options", ["one of: X, Y", "uno de: X, Y", "X، Y", "X、Y", "X<br>Y"])
def test_ways_to_write_options(options):
    graph, found = build_graph(book(SHEET.replace("X, Y", options)))
    assert (found, graph.translations["es"].terms) == ([], {"A": "X", "B": "Y"})


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("Tengo $pick.", "Tengo $pick $elegido.", [("error", "unknown-variable", "C3")]),
        ("Tengo $pick.", "Tengo {{ pick.", [("error", "bad-syntax", "C3")]),
        ("Tengo $pick.", "Lo tengo.", [("warning", "bad-translation", "C3")]),
        ("Tengo $pick.", "", [("warning", "missing-translation", "C3")]),
        ("X, Y", "X, Y, Z", [("error", "bad-translation", "F2")]),
        ("X, Y", "X, X", [("error", "bad-translation", "F2")]),
        ("feliz; triste", "feliz; triste; otro", [("error", "bad-translation", "I2")]),
        ("type (es)", "notes", [("warning", "missing-translation", "E1")]),
        ("conditions (es)", "transitions (es)", [("warning", "no-effect", "I1")]),
        ("conditions (es)", "conditions (en)", [("warning", "no-effect", "I1")]),
    ],
)
def test_a_fault_is_pinned_to_the_translated_cell(problems, before, after, expected):
    assert [each[:3] for each in problems(SHEET.replace(before, after))] == expected


def test_tables_and_settings_are_missed_too(problems):
    flow = "| action | instruction | instruction (es) | save as | type |\n| ask | Which? | ¿Cuál? | x | one of: Rooms.room |"
    rooms = "| room | room (es) |\n| Loft | Ático |\n| Shed | |\n| 12 | |"
    found = problems(flow, Rooms=rooms, settings={"retry message": "Again?"})
    assert [(each.code, each.cell) for each in found] == [
        ("missing-translation", "B3"),
        ("missing-translation", "B1"),
    ]


def test_the_phrases_tab_is_checked(problems):
    phrases = """
        | phrase                   | wording          |
        | Please give a nunber.    | A number?        |
        | Please choose {options}. | Pick {choices}.  |
        | Sorry, I didn’t catch that. | Eh?           |
    """
    found = problems(SHEET, Phrases=phrases)
    assert [each[:3] for each in found] == [
        ("warning", "unknown-phrase", "A2"),
        ("error", "bad-phrase", "B3"),
    ]
    assert 'mean "Please give a number."' in found[0].message
    assert problems(SHEET, Phrases="| phrase | meaning |\n| hola | hello |") == []
    assert "Phrases tab" in problems(SHEET.replace("(es)", "(it)"))[0].message


@pytest.mark.parametrize(
    ("language", "is_needed"), [("es", False), ("pt-BR", False), ("ar", True), ("it", True)]
)
def test_only_some_languages_need_a_language_model_to_choose(language, is_needed):
    graph = build_graph(book(SHEET.replace("(es)", f"({language})")))[0]
    names = " ".join(
        each.to_dict()["name"]
        for each in Needs(graph, Names("local", False, False), may_self_modify=False).models
    )
    assert "multilingual" in names and ("granite" in names) == is_needed
