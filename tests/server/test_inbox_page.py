"""The inbox and teaching, in Chromium."""

import io
import shutil

import numpy as np
import openpyxl
import pytest

from autograms_sheet.embeddings.embedder import ENGLISH, Embedder
from tests.server.browsing import MARKUP, PHONE, browser, expect, photograph, press, visit  # noqa: F401
from tests.server.conftest import TOKEN
from tests.store.conftest import place  # noqa: F401
from tests.store.test_inbox import SUMS
from tests.teaching.help_desk import DESK, Guesser


@pytest.fixture(autouse=True)
def _alike_if_about_money(monkeypatch):
    async def embed(self, texts):
        assert self.model is ENGLISH
        return np.array([np.eye(200)[0 if "money" in text else len(text)] for text in texts])

    monkeypatch.setattr(Embedder, "embed", embed)


def talk(served, *messages):
    session = served.start()
    for message in messages:
        served.send(session, message)
    return session


def test_a_message_is_taught_in_one_click_and_changes_nothing_until_the_copy_is_saved(serve, visit, place):
    served = serve(DESK, store=place, public=True, model=Guesser())
    talk(served, MARKUP)
    talk(served, "my money, perhaps", "1")
    for _ in range(2):
        session = talk(served, "money back to Sam Lee")
    page = visit(f"{served.url}/studio?screen=drop_outs#{TOKEN}")
    page.locator("#drop_outs a[href*='screen=inbox']").click()
    texts = page.locator(".group > .wording textarea")
    expect(texts.first).to_have_value("money back to Sam Lee")
    expect(texts.last).to_have_value(MARKUP)
    expect(page.locator(".group > .pill")).to_have_text(["3×", "1×"])
    expect(page.locator(".group code").first).to_have_text("Flow!E2")
    page.get_by_text("1 more like it").click()
    photograph(page, "studio-inbox")

    page.locator(".group a").first.click()
    assert session in page.url
    expect(page.locator("#reading .bubble").nth(1)).to_have_text("money back to Sam Lee")
    press(page, "Back")

    page.locator(".group").last.get_by_role("button", name="Dismiss").click()
    expect(texts).to_have_count(1)
    press(page, "Undo")
    expect(texts).to_have_count(2)

    texts.first.fill("=money back")
    expect(page.locator("details .primary")).to_have_text("wants a refund (visitor’s choice)")
    press(page, "wants a refund (chosen for one like it)")
    expect(texts).to_have_count(1)
    assert served.texts(talk(served, "=money back"))[-1] == "Please phone us."
    page.get_by_role("link", name="Lessons 1").click()
    press(page, "Show cells to paste")
    expect(page.locator("#inbox-steps li").nth(1)).to_have_text("Paste into Flow!I2.Copy=money back")
    page.context.grant_permissions(["clipboard-read"])
    page.locator("#inbox-steps button").nth(1).click()
    assert page.evaluate("navigator.clipboard.readText()") == "'=money back"
    photograph(page, "studio-lessons")

    with page.expect_download() as download:
        press(page, "Download a copy")
    assert download.value.suggested_filename == "agent taught.xlsx"
    shutil.copy(download.value.path(), served.source)
    assert served.operator.post("/api/studio/reload").is_success
    assert served.texts(talk(served, "=money back"))[-1] == "Which order?"
    page.get_by_role("link", name="Lessons 1").click()
    press(page, "Clear those in the sheet")
    expect(page.locator("#inbox-list")).to_contain_text("No lessons yet")


def test_a_visitors_failed_turn_is_listed_with_its_cell_and_cause(serve, visit, place):
    served = serve(SUMS, store=place, public=True)
    talk(served, "0")
    page = visit(f"{served.url}/studio?screen=inbox#{TOKEN}", PHONE)
    expect(page.locator("#health")).to_have_text("Turns failed")
    expect(page.locator("#problems li")).to_contain_text(["Flow!B3A visitor’s turn failed."])
    page.get_by_role("link", name="See it in the inbox").click()
    expect(page.locator(".group .said")).to_contain_text("zero")
    expect(page.locator(".group .hint")).to_contain_text("After “0” · Flow!B3")
    photograph(page, "studio-failed-phone")
    press(page, "Dismiss")
    expect(page.locator("#health")).to_have_text("No problems")


def test_a_failure_names_its_cell_where_that_is_now(serve, sheet_file):
    served = serve(SUMS, public=True)
    talk(served, "0")
    sheet_file(SUMS.replace("| ask ", "| say | Hello. |\n| ask ", 1))
    served.operator.post("/api/studio/reload")
    assert [each["cell"] for each in served.operator.get("/api/studio/status").json()["failures"]] == [
        "Flow!B4"
    ]


def test_a_lesson_is_refused_in_plain_words_and_only_the_operator_may_give_one(serve):
    served = serve(DESK, public=True, model=Guesser())
    session = talk(served, "money back")
    lesson = {"ids": [1], "text": "money back", "condition": "is cross", "target": "nowhere"}
    assert served.visitor.post("/api/studio/inbox/teach", json=lesson).status_code == 401
    refused = served.operator.post("/api/studio/inbox/teach", json=lesson)
    assert (refused.status_code, "no longer has" in refused.text) == (422, True)
    assert served.operator.get("/api/studio/inbox").json()["rows"]
    served.operator.delete(f"/api/sessions/{session}")
    assert served.operator.get("/api/studio/inbox").json()["rows"] == []
    assert "no longer in the inbox" in served.operator.post("/api/studio/inbox/teach", json=lesson).text


def test_the_export_lists_what_was_misunderstood_as_text(serve):
    served = serve(DESK, public=True, model=Guesser())
    talk(served, "=a parcel, perhaps", "1")
    tab = openpyxl.load_workbook(io.BytesIO(served.operator.get("/api/studio/export").content))[
        "Misunderstood"
    ]
    row = {heading.value: cell for heading, cell in zip(*tab.rows, strict=True)}
    assert [row[name].value for name in ("row", "what happened", "message", "visitor chose")] == [
        *("start", "asked back", "=a parcel, perhaps", "asks about a parcel")
    ]
    assert row["message"].data_type == "s"
