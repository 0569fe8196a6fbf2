import zipfile

import openpyxl
import pytest

from autograms_sheet import load
from autograms_sheet.embeddings.files import MeaningModel
from autograms_sheet.export import summary, themes
from autograms_sheet.export.themes import Themes, is_personal
from autograms_sheet.store import schema
from autograms_sheet.store.database import Database
from tests.postgres import postgres_url  # noqa: F401
from tests.store.conftest import place  # noqa: F401

SURVEY = """
    | action     | instruction           | save as | type                         |
    | chat_exact | Hello. Who is this?   | pupil   |                              |
    | ask        | Best part, {{ pupil }}? | status | one of: Clay, =1+1, Ink     |
    | ask        | Which days?           | days    | several of: Monday, Saturday |
    | ask        | From 1 to 5?          | rating  | 1 to 5                       |
    | ask        | Again?                | again   | yes/no                       |
    | chat_exact | What should improve?  | improve |                              |
"""
ODD = '=HYPERLINK("x") </t><b>&_x0041_'
PUPILS = [
    ["ann lee", "Clay", "Monday", "5", "yes", "the parking is awful, ring 07700 900123"],
    ["bo lee", "Clay", "all", "4", "yes", "more parking"],
    ["cy lee", "=1+1", "Monday", "5", "yes", ODD],
    ["di lee", "Clay"],
]


@pytest.fixture
def no_model(monkeypatch):
    monkeypatch.setattr(MeaningModel, "is_downloaded", lambda model: False)
    monkeypatch.setattr(themes, "_can_be_fetched", lambda model: False)


@pytest.fixture
def summed_up(sheet_file, command, tmp_path, no_model):
    def export(pupils, store=tmp_path / "store.db", tries=()):
        with load(sheet_file(SURVEY), store=store) as agent:
            for number, said in enumerate(pupils):
                session = agent.session(f"s{number}")
                for message in said:
                    session.send(message)
        with Database(store).transaction() as connection:
            own = schema.sessions.c.name.in_(tries)
            connection.execute(schema.sessions.update().where(own).values(via="studio"))
        assert command("export", "--store", store, "-o", tmp_path / "out.xlsx").status == 0
        return openpyxl.load_workbook(tmp_path / "out.xlsx")["Summary"]

    return export


def lines(tab):
    return [
        found for row in tab.values if (found := [each for each in row[:2] + row[4:] if each is not None])
    ]


def test_each_question_is_summed_up_and_charted(summed_up, place, tmp_path):  # noqa: F811
    tab = summed_up(PUPILS, place)
    assert lines(tab) == [
        *(["agent"], ["Conversations: 4. Finished: 3."]),
        *(["Best part, …?"], ["4 answers"], ["Clay", 3], ["=1+1", 1]),
        *(["Which days?"], ["3 answers, each could choose several"], ["Monday", 3], ["Saturday", 1]),
        *(["From 1 to 5?"], ["3 answers, average 4.67, from 4 to 5"]),
        *(["1", 0], ["2", 0], ["3", 0], ["4", 1], ["5", 2]),
        *(["Again?"], ["3 answers"], ["Yes", 3], ["No", 0]),
        *(["What should improve?"], ["3 answers, grouped by the words that they share"]),
        ["the parking is awful, ring …", 2, "“more parking”"],
        ["(other answers)", 1, f"“{ODD}”".replace("_x", "_x005F_x")],
    ]
    assert not [cell for row in tab for cell in row if cell.data_type == "f"]
    plotted = [tab[chart.series[0].val.numRef.f.partition("!")[2]] for chart in tab._charts]
    assert [[cell.value for [cell] in each] for each in plotted] == [[3, 1], [3, 1], [0, 0, 0, 1, 2], [3, 0]]
    with zipfile.ZipFile(tmp_path / "out.xlsx") as package:
        assert b"<v>=1+1</v>" in package.read("xl/charts/chart1.xml")


def test_the_author_s_tries_count_only_until_someone_else_has_come(summed_up, tmp_path):
    assert ["Clay", 1] in lines(summed_up(PUPILS[:1], tmp_path / "alone.db", ["s0"]))
    found = lines(summed_up(PUPILS, tries=["s0", "s1"]))
    assert found[1] == ["Conversations: 2. Finished: 1. Your own tries, which are left out: 2."]
    assert found[4:6] == [["=1+1", 1], ["Clay", 1]]


def test_many_answers_are_sampled_and_the_tab_says_so(summed_up, monkeypatch):
    monkeypatch.setattr(summary, "SAMPLED", 2)
    *_, note, theme = lines(summed_up([PUPILS[1]] * 4))
    assert note[0].startswith("4 answers, themes among 2 picked at random") and theme == ["more parking", 2]


@pytest.mark.parametrize(
    ("variable", "question", "answers", "expected"),
    [
        ("parentName", "And a parent?", ["ann lee", "bo"], True),
        ("q1", "Thanks. What is your child's name?", ["ann", "bo"], True),
        ("q2", "¿Cómo te llamas?", ["Ana Ruiz", "José", "luis"], True),
        ("q3", "How can we reach you?", ["write to a@b.org", "ring 07700 900123", "do not"], True),
        ("q4", "Where do you live?", ["12 High Street", "Flat 3, Mill Lane"], True),
        ("food", "Favourite food?", ["Pizza", "Pizza", "Curry", "Pizza"], False),
        ("why", "I have your name. Why did you leave?", ["Too far away", "It was dull"], False),
        ("name_ideas", "What could the club be called?", ["the clay pigeons", "mud larks"], False),
    ],
)
def test_who_someone_is_makes_no_theme(variable, question, answers, expected):
    assert is_personal(variable, question, answers) == expected


@pytest.mark.real_model
def test_themes_go_by_meaning():
    topics = [
        ["The bus was late again", "Buses never come on time", "I waited ages for the bus"],
        ["Lunch was tasteless", "The canteen food is bad", "Better meals at lunchtime"],
        ["Too much homework", "We get so many assignments", "Less homework please"],
        ["The wifi keeps dropping", "Slow internet connection", "I cannot get on the wireless network"],
    ]
    found = (finder := Themes()).of([answer for topic in topics for answer in topic])
    assert not finder.is_by_words
    assert sorted(sorted([each.typical, *each.quotes]) for each in found) == sorted(map(sorted, topics))
