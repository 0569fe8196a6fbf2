"""Links that fill in variables, and personal links."""

from io import BytesIO

import openpyxl
import pytest

from tests.postgres import postgres_url  # noqa: F401

SURVEY = """
    | action | instruction                  | save as | type    |
    | ask    | Your name?                   | student | text    |
    | ask    | Marks out of ten, $student?  | marks   | integer |
    | end    | Thanks.                      |         |         |
"""
TABS = {"Settings": "| setting | value |\n| from link | student |"}


@pytest.fixture
def invite(command, tmp_path):
    """Gives the rows of the file that is written."""

    def run(served, people, store=tmp_path / "store.db", out="links.xlsx"):
        if "\n" in people:
            (tmp_path / "people.csv").write_text(people, encoding="utf-8")
            people = tmp_path / "people.csv"
        ran = command(
            "invite", served.source, people, "-o", tmp_path / out, "--store", store, "--url", served.url
        )
        assert ran.status == 0, ran.err
        return list(openpyxl.load_workbook(tmp_path / out).active.values)

    return run


def open_link(served, link, **body):
    return served.visitor.post("/api/sessions", json={"invite": link.partition("invite=")[2], **body})


def test_the_api_fills_in_listed_variables(serve):
    served = serve(SURVEY, tabs=TABS, public=True)
    first = served.visitor.post("/api/sessions", json={"variables": {"student": "Sam", "marks": 10}})
    assert first.json()["reply"] == "Marks out of ten, Sam?"
    assert (
        served.visitor.post("/api/sessions", json={"variables": {"student": "x" * 40_000}}).status_code == 413
    )


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_personal_link_has_one_conversation_and_cannot_be_altered(serve, invite, tmp_path, request, kind):
    store = tmp_path / "store.db" if kind == "sqlite" else request.getfixturevalue("postgres_url")
    served = serve(SURVEY, tabs=TABS, public=True, store=store)
    header, sam, other = invite(served, "Student,marks,id\nSam,10,007\n=1+1,,008\n", store)
    assert (header, sam[:3], other[0]) == (
        ("Student", "marks", "id", "personal link"),
        ("Sam", 10, "007"),
        "=1+1",
    )
    assert sam[3].startswith(f"{served.url}/?invite=") and "Sam" not in sam[3]

    first = open_link(served, sam[3], variables={"student": "Mallory"}).json()
    assert first["reply"] == "Marks out of ten, Sam?"
    served.send(first["session"], "7")
    again = open_link(served, sam[3]).json()
    assert (again["session"], again["done"]) == (first["session"], True)
    assert open_link(served, other[3]).json()["reply"] == "Marks out of ten, =1+1?"
    assert open_link(served, sam[3][:-1]).json()["error"]["code"] == "no_such_invitation"

    elsewhere = serve("| action | instruction |\n| chat_exact | Hi |", name="other.xlsx", store=store)
    assert open_link(elsewhere, other[3]).status_code == 404
    elsewhere.start()
    book = openpyxl.load_workbook(BytesIO(served.operator.get("/api/studio/export").content))
    assert [row[1:3] for row in book["Conversations"].values][1:] == [("agent", "invite")] * 2
    assert "Hi" not in {row[-1] for row in book["Transcripts"].values}


def test_links_are_kept_for_the_same_rows_and_never_pass_to_others(serve, invite, tmp_path):
    served = serve(SURVEY, tabs=TABS)
    before = [row[1] for row in invite(served, "student\nAnn\nBo\nBo\n")[1:]]
    after = [row[1] for row in invite(served, "student\nCy\nBo\nBo\nAnn\n")[1:]]
    assert (len(set(after)), after[1:]) == (4, [*before[1:], before[0]])
    typed_over = invite(served, f"student,personal link\nDi,{before[0]}\nBo,{before[1]}\n", out="new.xlsx")
    assert [row[1] in after for row in typed_over[1:]] == [False, True]


@pytest.mark.parametrize("is_opened", [False, True])
@pytest.mark.parametrize("how", ["--session", "--older-than"])
def test_forgetting_takes_the_invitation_too(serve, invite, command, tmp_path, is_opened, how):
    served = serve(SURVEY, tabs=TABS | {"Class": "| student |\n| Zebedee |"})
    link = invite(served, "Class")[1][1]
    if is_opened:
        open_link(served, link)
    which = link.partition("invite=")[2] if how == "--session" else 0
    assert command("forget", "--store", tmp_path / "store.db", how, which).status == 0
    assert open_link(served, link).status_code == 404
    assert not any(b"Zebedee" in file.read_bytes() for file in tmp_path.glob("store.db*"))


def test_a_table_with_none_of_the_columns_is_refused(command, sheet_file, tmp_path):
    (tmp_path / "p.csv").write_text("pupil\nSam\n", encoding="utf-8")
    ran = command("invite", sheet_file(SURVEY, **TABS), tmp_path / "p.csv", "-o", tmp_path / "o.xlsx")
    assert ran.status == 1 and "names: student. Its columns are: pupil." in ran.err
