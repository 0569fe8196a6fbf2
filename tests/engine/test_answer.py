import json

import pytest
from openpyxl import load_workbook

from autograms_sheet import load
from autograms_sheet.embeddings.files import MULTILINGUAL_RANKER
from autograms_sheet.tasks.prompted import PromptedModel
from autograms_sheet.tasks.protocol import Understanding
from tests.documents import folder, word_models  # noqa: F401
from tests.llm.stand_in import StandIn
from tests.server.conftest import serve  # noqa: F401

pytestmark = pytest.mark.usefixtures("folder")

DESK = """
    | name  | action     | instruction | save as | transitions |
    | hello | chat_exact | Ask away.   |         |             |
    | reply | answer     |             | found   | hello       |
"""
SETTINGS = "| setting | value |\n| documents | docs |\n| built-in replies | no |"
PETS = "You may keep one cat. Dogs need written permission."
SOURCES = [{"document": "docs/policy.md", "page": None, "quote": PETS}]
QUESTION = "do dogs need permission"
stand_ins = pytest.mark.usefixtures("word_models")


@pytest.fixture
def desk(sheet_file):
    return sheet_file(DESK, Settings=SETTINGS + "\n| not found message | Ring us. |")


@stand_ins
def test_with_no_key_it_quotes_the_passage_or_says_that_there_is_none(desk, command):
    opening, found, missing = command("chat", desk, "--json", say=[QUESTION, "who won the cup"]).lines
    assert found["reply"] == f"{PETS}\n\nSource: docs/policy.md (Pets)\n\nAsk away."
    assert (found["sources"], found["variables"], found["model_calls"]) == (SOURCES, {"found": PETS}, 0)
    assert (missing["reply"], missing["variables"]) == ("Ring us.\n\nAsk away.", {"found": None})
    assert opening["sources"] == missing["sources"] == []


@stand_ins
def test_a_documents_text_is_never_a_template_or_a_formula(sheet_file, tmp_path):
    text = "=1+1 parking costs {{ 7 * 7 }} or $found {% raw %}."
    (tmp_path / "docs" / "odd.txt").write_text(text)
    flow = "| action | instruction | save as |\n| answer | parking {{ 'costs' }} | found |\n| end | {{ found }} |"
    turn = load(sheet_file(flow, Settings=SETTINGS)).start()
    assert turn.reply == f"{text}\n\nSource: docs/odd.txt\n\n{text}"
    assert (
        turn.sources
        == turn.messages[0]["sources"]
        == [{"document": "docs/odd.txt", "page": None, "quote": text}]
    )


@stand_ins
def test_sources_reach_a_visitor_a_resumed_page_the_studio_and_the_export(desk, serve, command, tmp_path):  # noqa: F811
    served = serve(desk, public=True, model="local")
    session = served.start()
    assert served.send(session, QUESTION, key="once").json()["sources"] == SOURCES
    assert served.send(session, QUESTION, key="once").json()["sources"] == SOURCES
    assert served.send(session, "who won the cup").json()["sources"] == []
    messages = served.visitor.get(f"/api/sessions/{session}").json()["messages"]
    assert [each.get("sources") for each in messages] == [None, None, SOURCES, None, None]
    steps = served.operator.get(f"/api/studio/sessions/{session}").json()["turns"][-1]["steps"]
    assert {"kind": "unanswered", "node": "reply", "detail": "who won the cup"} in steps
    assert command("export", "--store", tmp_path / "store.db", "-o", tmp_path / "out.xlsx").status == 0
    rows = list(load_workbook(tmp_path / "out.xlsx")["Sources"].values)
    assert rows == [
        ("session", "turn", "document", "page", "quote"),
        (session, 2, "docs/policy.md", None, PETS),
    ]


def written(desk, reply, question=f"{QUESTION} to rent each flat"):
    with StandIn(reply if isinstance(reply, str) else json.dumps(reply)) as server:
        with load(desk, model="any", base_url=server.url) as agent:
            turn = agent.start().send(question)
        return turn, server.requests


@stand_ins
def test_a_servers_model_writes_from_the_passages_and_is_quoted_in_the_documents_spelling(desk):
    turn, (request,) = written(
        desk, {"quotes": ["dogs need  written permission"], "answer": "Yes, in writing."}
    )
    assert turn.reply == "Yes, in writing.\n\nSource: docs/policy.md (Pets)\n\nAsk away."
    assert [each["quote"] for each in turn.sources] == ["Dogs need written permission."]
    assert json.dumps({"heading": "Pets", "text": PETS}) in request["messages"][-1]["content"]
    assert PETS not in request["messages"][0]["content"]
    assert "tools" not in request


@stand_ins
@pytest.mark.parametrize(
    "reply",
    [
        {"quotes": ["Dogs are always welcome."], "answer": "No."},
        {"quotes": [PETS], "answer": 'It says "dogs are always welcome".'},
        {"quotes": [PETS], "answer": "It says ‘dogs are always welcome’."},
        {"quotes": [PETS], "answer": "It says:\n> dogs are always welcome"},
        {"quotes": [PETS], "answer": "Yes, apply at https://dogs.example/apply"},
        {"quotes": [PETS], "answer": "Yes, and it costs £250."},
        {"quotes": [PETS], "answer": "Yes, so ring 0117 496 0123."},
        {"quotes": [PETS], "answer": "Rent is due on the first day of each month."},
        {"quotes": [], "answer": "Everybody loves puppies."},
        {"quotes": [""], "answer": "No."},
        {"answer": ["No."]},
        '{"quotes": ["Dogs',
        "Sorry, nobody knows.",
    ],
)
def test_an_unfounded_answer_gives_way_to_the_passage_itself(desk, reply):
    turn, _ = written(desk, reply)
    assert (turn.variables["found"], turn.sources) == (PETS, SOURCES)


@stand_ins
@pytest.mark.parametrize(
    ("reply", "found"),
    [
        ({"quotes": [], "answer": None}, None),
        ("Dogs do need permission, written down.", "Dogs do need permission, written down."),
        ({"quotes": [PETS], "answer": 'It\'s "one cat", or dogs with permission.'}, 'It\'s "one cat", or dogs with permission.'),
    ],
)  # fmt: skip
def test_the_model_may_decline_ignore_the_schema_or_quote_truly(desk, reply, found):
    turn, _ = written(desk, reply)
    assert (turn.variables["found"], turn.sources) == (found, SOURCES if found else [])


@stand_ins
def test_the_model_is_not_asked_when_no_passage_bears_on_the_question(desk):
    turn, requests = written(desk, {"quotes": [PETS], "answer": "Yes, there is a gym."}, "is there a gym")
    assert (turn.variables["found"], requests) == (None, [])


def test_validate_names_the_small_models_and_no_language_model(desk, command, tmp_path):
    assert [each["kind"] for each in command("validate", desk, "--json").lines[0]["models"]] == [
        "meaning model",
        "ranking model",
    ]
    (tmp_path / "docs" / "policy.md").write_text("Los inquilinos pueden tener un gato con permiso escrito.")
    assert command("validate", desk, "--json").lines[0]["models"][1]["name"] == MULTILINGUAL_RANKER.name


@pytest.mark.parametrize(
    ("setting", "expected"),
    [
        ("title | Desk", ("error", "no-documents", "B3")),
        ("documents | docs", ("warning", "bad-document", "B2")),
        ("documents | docs/torn.pdf", ("error", "bad-document", "B2")),
    ],
)
def test_validate_pins_a_fault_of_the_documents_to_its_cell(sheet_file, command, tmp_path, setting, expected):
    (tmp_path / "docs" / "torn.pdf").write_text("%PDF-1.7")
    sheet = sheet_file(DESK, Settings=f"| setting | value |\n| {setting} |")
    problems = command("validate", sheet, "--json").lines[0]["problems"]
    assert [(each["severity"], each["code"], each["cell"]) for each in problems] == [expected]


def test_simulate_tries_an_answer_and_none_with_no_model(sheet_file, command):
    flow = """
        | name | action | instruction          | save as |
        | ask  | ask    | What is it?          | what    |
        |      | answer |                      | found   |
        |      | python | size = len(found)    |         |
    """
    ran = command("simulate", sheet_file(flow, Settings=SETTINGS))
    assert "gives nothing" in ran.out
    assert "Flow!C4" in ran.out


@pytest.mark.real_model
def test_a_question_in_the_middle_of_a_form_is_answered_and_the_form_goes_on(sheet_file):
    flow = """
        | name  | action | instruction              | save as | type    | transitions | interjection                              |
        |       | ask    | What is your name?       | name    | text    |             |                                           |
        |       | ask    | What is your flat number? | flat   | integer |             |                                           |
        |       | end    | Thanks $name of $flat.   |         |         |             |                                           |
        | rules | answer |                          |         |         | resume      | asks a question about pets, rent or the tenancy |
    """
    with load(sheet_file(flow, Settings="| setting | value |\n| documents | docs |"), model="local") as agent:
        talk = agent.start()
        turn = talk.send("am I allowed a dog?")
        assert (turn.sources, turn.model_calls) == (SOURCES, 0)
        assert turn.reply.endswith("What is your name?")
        assert talk.send("can I keep a cat?").sources == SOURCES
        talk.send("Sam")
        assert "first day" in talk.send("when is the rent due?").reply
        assert talk.send("12").reply == "Thanks Sam of 12."


@stand_ins
@pytest.mark.parametrize(
    ("messages", "is_answered"),
    [
        (["do dogs need permission?"], True),
        (["my dogs need permission"], False),
        (["the boiler, I think?"], False),
        (["do dogs need permission?"] * 2, False),
    ],
)
def test_the_documents_claim_a_question_that_the_reader_would_have_saved(
    sheet_file, monkeypatch, messages, is_answered
):
    async def sees_no_interjection(self, question):
        return Understanding(None, "reader", confidence=0.9)

    monkeypatch.setattr(PromptedModel, "understand", sees_no_interjection)
    flow = """
        | action | instruction   | save as | transitions | interjection    |
        | ask    | What is wrong? | fault  | end         |                 |
        | answer |               |         | resume      | asks about rent |
    """
    talk = load(sheet_file(flow, Settings=SETTINGS), model="local").start()
    turn = [talk.send(each) for each in messages][-1]
    assert (turn.sources, turn.done) == ((SOURCES, False) if is_answered else ([], True))
