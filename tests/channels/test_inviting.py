"""`invite --send`, through the real adapters."""

import pytest
from openpyxl import load_workbook

from autograms_sheet.batch import sending
from autograms_sheet.batch.addresses import read_address
from autograms_sheet.channels.adapters import adapter_named
from autograms_sheet.channels.protocol import Undeliverable
from tests.channels.serving import Phone

SURVEY = """
    | action | instruction                      | save as | type    |
    | ask    | Hello {{ pupil }}. Your score?   | score   | integer |
    | end    | {{ score }} from {{ contact }}.  |         |         |
"""
SAM, ANA, LEE = "+447700900123", "+447700900456", "+447700900789"


def records(path, tab=None):
    book = load_workbook(path)
    headings, *rows = (book[tab] if tab else book.active).values
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.fixture
def survey(sheet_file):
    return sheet_file(SURVEY, settings={"from link": "pupil"})


@pytest.fixture
def invite(command, survey, script_file, tmp_path):
    """Gives how it ran, and the rows that it wrote."""

    def run(name, table, *options, store=tmp_path / "store.db", say=()):
        (people := tmp_path / "people.csv").write_text(table, encoding="utf-8")
        out, usual = tmp_path / "sent.xlsx", ("--store", store, "--model", script_file())
        ran = command("invite", survey, people, "-o", out, "--send", name, *usual, *options, say=say)
        return ran, records(out) if out.exists() else None

    return run


def test_it_asks_first_and_then_writes_to_each_person_once(channel, invite, place):
    service = channel("sms").service
    table = "pupil,Mobile\nSam,7700900123\nAna,447700900456\nSam again,+44 7700 900123\nBo,4.47701E+11\nCy,\n"
    for say in (["n"], []):
        ran, rows = invite("sms", table, "--country", "gb", store=place, say=say)
        assert (ran.status, rows, service.sent) == (1, None, [])
    assert f"row 2: {SAM}" in ran.err and "> Hello Sam. Your score?" in ran.err

    ran, rows = invite("sms", table, "--country", "gb", store=place, say=["y"])
    assert [row["invitation"] for row in rows] == ["sent", "sent", *["not sent"] * 3]
    assert "Row 2" in rows[2]["invitation note"] and "rounded" in rows[3]["invitation note"]
    assert {each.contact: each.text[:9] for each in service.sent} == {SAM: "Hello Sam", ANA: "Hello Ana"}

    ran, rows = invite("sms", f"pupil,phone\nSamuel,{SAM}\nLee,{LEE}\n", "--yes", store=place)
    assert (ran.status, [row["invitation"] for row in rows]) == (0, ["sent earlier", "sent"])
    assert len(service.sent) == 3


def test_those_whom_the_store_has_forgotten_are_not_invited_again(channel, invite, command, tmp_path):
    service, table = channel("sms").service, f"pupil,phone\nSam,{SAM}\n"
    invite("sms", table, "-y")
    assert "1 conversation" in command("forget", "--store", tmp_path / "store.db", "--older-than", "0").out
    table += f"Ana,{ANA}\n"
    for second in ("sent", "sent earlier"):
        assert [row["invitation"] for row in invite("sms", table, "-y")[1]] == ["sent earlier", second]
    assert [each.contact for each in service.sent] == [SAM, ANA]
    assert invite("sms", table, "-y", "--round", "spring")[1][0]["invitation"] == "sent"


def test_replies_are_heard_and_a_new_round_spares_the_busy_and_the_opted_out(
    channel, invite, survey, command, tmp_path
):
    line = channel("sms").serve(survey, tmp_path / "store.db")
    table = f"pupil,contact\nSam,{SAM}\nAna,{ANA}\nLee,{LEE}\n"
    invite("sms", table, "-y")
    sam = Phone(line.service, SAM)
    sam.next()
    assert sam.send("7") == f"7 from {SAM}."
    line.service.says(ANA, "STOP")
    command("export", "--store", tmp_path / "store.db", "-o", tmp_path / "all.xlsx")
    exported = {row["contact"]: row for row in records(tmp_path / "all.xlsx", "Conversations")}
    assert (exported.keys(), exported[SAM]["score"]) == ({SAM, ANA, LEE}, 7)
    assert "contact (answer)" not in exported[SAM]
    command("forget", "--store", tmp_path / "store.db", "--contact", ANA)

    _, rows = invite("sms", table, "-y", "--round", "spring")
    assert [row["invitation"] for row in rows] == ["sent", "not sent", "not sent"]
    assert "no more" in rows[1]["invitation note"] and "in a conversation" in rows[2]["invitation note"]


def test_what_could_not_go_goes_on_the_next_run_and_a_refusal_is_in_its_row(channel, invite, monkeypatch):
    service, table = channel("sms").service, f"pupil,phone\nSam,{SAM}\nAna,{ANA}\n"
    with monkeypatch.context() as patch:
        patch.setattr(sending, "SECONDS_WITH_NO_PROGRESS", 0)
        patch.setattr(sending.Delivery, "run", lambda _: sending.asyncio.Event().wait())
        ran, rows = invite("sms", table, "-y")
    assert (ran.status, [row["invitation"] for row in rows], service.sent) == (1, ["waiting"] * 2, [])
    service.blocked.add(ANA)
    ran, rows = invite("sms", table)
    assert (ran.status, [row["invitation"] for row in rows]) == (1, ["sent", "failed"])
    assert [each.contact for each in service.sent] == [SAM] and rows[1]["invitation note"]


def test_on_telegram_people_get_a_link_that_only_they_can_use(channel, invite, survey, tmp_path):
    line = channel("telegram").serve(survey, tmp_path / "store.db")
    line.service.chats.add("11")
    table = "pupil,contact\nSam,\nAna,11\nLee,12\n"
    _, rows = invite("telegram", table, "-y")
    assert [row["invitation"] for row in rows] == ["needs link", "sent", "failed"]
    links = [row["personal link"] for row in rows]
    assert [row["personal link"] for row in invite("telegram", table)[1]] == links
    sam, _, lee = (link.removeprefix("https://t.me/clinic_bot?start=") for link in links)
    assert line.phone.send(f"/start {sam}") == "Hello Sam. Your score?"
    assert Phone(line.service, "12").send(f"/start {lee}") == "Hello Lee. Your score?"
    assert "no longer in use" in Phone(line.service, "13").send(f"/start {sam}")
    assert line.served.visitor.post("/api/sessions", json={"invite": sam}).status_code == 404


@pytest.mark.parametrize(
    ("table", "words"),
    [("pupil,email\nSam,a@b.c\n", "--to"), ("home phone,mobile\n1,2\n", '--to "mobile"')],
)
def test_it_never_guesses_the_column(channel, invite, table, words):
    channel("sms")
    ran, rows = invite("sms", table, "-y")
    assert (ran.status, rows) == (1, None) and words in ran.err


def test_phone_numbers_as_excel_leaves_them(channel):
    channel("sms")
    adapter = adapter_named("sms")
    for shown, country in [
        *(
            (each, None)
            for each in ("447700900123", "447700900123.0", "'+44 (0)7700 900123", "0044 7700 900123")
        ),
        *((each, "GB") for each in ("7700900123", "07700-900123", '="07700900123"', "447700900123")),
        ("\u202a+44 7700 900123\u202c", "US"),
        ("447700900123", "US"),
    ]:
        assert read_address(adapter, shown, shown, country) == SAM, shown
    assert read_address(adapter, "4.48E+11", 447700900123, None) == SAM
    assert read_address(adapter, "(202) 555-0123", "", "US") == "+12025550123"
    for shown, country in [
        *((each, None) for each in ("2025550123", "07700900123", "4.47701E+11", "447701000000", "n/a")),
        ("900123", "GB"),
        ("07700900123 / 07700900456", "GB"),
        ("-7700900079", "GB"),
    ]:
        with pytest.raises(Undeliverable):
            read_address(adapter, shown, shown, country)
