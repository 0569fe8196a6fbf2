"""Questions of the types file and photo."""

import json
from base64 import b64encode
from io import BytesIO
from zipfile import ZipFile

import openpyxl
import pytest

from autograms_sheet import load
from autograms_sheet.language.uploads import MAX_UPLOAD_BYTES, Upload
from tests.llm.stand_in import Answer, Loopback
from tests.postgres import postgres_url  # noqa: F401

JPEG = b"\xff\xd8\xff\xe0" + b"damp-on-the-wall" * 40
PDF = b"%PDF-1.7 a lease"
REPORT = """
    | action | instruction             | save as | type    | optional |
    | ask    | A photo?                | leak    | photo   | yes      |
    | ask    | Any paper?              | paper   | file    |          |
    | ask    | Rooms?                  | rooms   | integer |          |
    | end    | {{ leak }}, {{ paper }} |         |         |          |
"""


def post(served, session, name, data, key=None, **query):
    headers = {"Idempotency-Key": key} if key else {}
    return served.caller.post(
        f"/api/sessions/{session}/files", params={"name": name, **query}, content=data, headers=headers
    )


@pytest.mark.parametrize(
    ("name", "data", "kept"),
    [
        ("IMG_1.JPEG", JPEG, "IMG_1.jpg"),
        ("../../run.exe", JPEG, "run.jpg"),
        ("C:\\me\\<b>:\u202e.pdf", PDF, "b.pdf"),
        ("con.txt", b"MZ is my name", "_con.txt"),
        ("फ़ोटो", JPEG, "फ़ोटो.jpg"),
        ("page.jpg", b"<script>", "page"),
        ("empty.txt", b"", "empty"),
    ],
)
def test_a_name_is_made_safe_and_its_ending_comes_from_the_content(name, data, kept):
    assert Upload(name, data) == kept


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_a_file_is_kept_with_its_turn_for_its_sender_and_operators(serve, command, tmp_path, request, kind):
    store = tmp_path / "store.db" if kind == "sqlite" else request.getfixturevalue("postgres_url")
    served = serve(REPORT, public=True, store=store)
    session, other = served.start(), served.start()
    assert "cannot take that kind" in post(served, session, "lease.jpg", PDF).json()["reply"]
    assert [post(served, session, "image.jpg", JPEG, "k").json()["reply"] for _ in range(2)] == [
        "Any paper?"
    ] * 2
    assert post(served, session, "image.jpg", JPEG, turn=1).json()["error"]["code"] == "stale"
    post(served, session, "Image.jpg", JPEG + b"2")
    assert post(served, session, "more.jpg", JPEG).json()["error"]["code"] == "no_file_wanted"
    assert served.send(session, "2").json()["reply"] == "image.jpg, Image (2).jpg"

    messages = served.visitor.get(f"/api/sessions/{session}").json()["messages"]
    assert [each["file"] for each in messages if "file" in each] == ["image.jpg", "Image (2).jpg"]
    fetched = served.visitor.get(f"/api/sessions/{session}/files/image.jpg")
    assert (fetched.content, fetched.headers["content-type"]) == (JPEG, "image/jpeg")
    assert served.visitor.get(f"/api/sessions/{other}/files/image.jpg").status_code == 404
    assert served.visitor.get(f"/api/sessions/{session}/files/lease.pdf").status_code == 404

    assert command("export", "--store", store, "-o", tmp_path / "out.xlsx").status == 0
    _, first, second = openpyxl.load_workbook(tmp_path / "out.xlsx")["Files"].values
    assert (first[0], first[2], (tmp_path / second[3]).read_bytes()) == (session, "image.jpg", JPEG + b"2")
    archive = ZipFile(BytesIO(served.operator.get("/api/studio/export").content))
    assert archive.read([*openpyxl.load_workbook(archive.open("results.xlsx"))["Files"].values][1][3]) == JPEG

    assert command("forget", "--store", store, "--session", session).status == 0
    assert served.operator.get(f"/api/sessions/{session}/files/image.jpg").status_code == 404
    assert not any(b"damp-on-the-wall" in file.read_bytes() for file in tmp_path.glob("store.db*"))


def test_size_is_limited_and_only_a_picture_is_shown_in_place(serve, monkeypatch):
    served = serve(REPORT, public=True)
    session = served.start()
    assert (
        post(served, session, "big.jpg", JPEG + bytes(MAX_UPLOAD_BYTES)).json()["error"]["code"]
        == "too_large"
    )
    assert post(served, session, "big.jpg", JPEG + bytes(3_000_000)).json()["asks"]["type"] == "file"
    monkeypatch.setattr("autograms_sheet.engine.uploads.MAX_BYTES_A_CONVERSATION", 3_001_000)
    assert "any more files" in post(served, session, "two.jpg", JPEG).json()["reply"]
    post(served, session, "x.txt", b"<script>alert(1)</script>")
    headers = served.visitor.get(f"/api/sessions/{session}/files/x.txt").headers
    assert headers["content-disposition"].startswith("attachment")


def test_the_terminal_takes_a_path_and_words_are_no_file(command, sheet_file, script_file, tmp_path):
    (file := tmp_path / "my lease.pdf").write_bytes(PDF)
    store = ["--store", tmp_path / "s.db", "--model", script_file()]
    said = ["nothing.jpg", "skip", str(file).replace(" ", "\\ "), "/undo", f"'{file}'", "2"]
    ran = command("chat", sheet_file(REPORT), *store, say=said)
    assert "Please send a photo." in ran.out and ran.out.rstrip().endswith(", my lease.pdf")


def test_tests_and_simulations_can_send_files(command, sheet_file, script_file, tmp_path, problems):
    (tmp_path / "lease.pdf").write_bytes(PDF)
    tests = "| test | user | expect reply |\n| t | (photo) | |\n| | (file lease.pdf) | |\n| | 2 | photo.png, lease.pdf |"
    sheet = sheet_file(REPORT, Tests=tests)
    assert command("test", sheet, "--model", script_file()).status == 0
    assert command("simulate", sheet, "--json").lines[0]["problems"] == []
    assert [
        each.cell
        for each in problems("| instruction | type | action |\n| The leak | photo | extract |")
        if each.code == "bad-type"
    ] == ["B2"]


@pytest.mark.parametrize("can_see", [True, False])
@pytest.mark.parametrize("store", [None, "s.db"])
def test_a_model_is_shown_the_photo_only_by_a_row_that_names_it(sheet_file, tmp_path, can_see, store):
    flow = """
        | action | instruction          | save as | type    |
        | ask    | A photo?             | leak    | photo   |
        | tell   | Thank them.          |         |         |
        | ask    | Rooms?               | rooms   | integer |
        | tell   | Describe {{ leak }}. |         |         |
    """

    class Server(Loopback):
        def answer(self, method, path, headers, body):
            asked.append(content := json.loads(body)["messages"][-1]["content"])
            if isinstance(content, list) and not can_see:
                return Answer(b'{"error": {"message": "content must be a string"}}', status=400)
            return Answer(
                json.dumps({"choices": [{"message": {"content": "Damp."}, "finish_reason": "stop"}]}).encode()
            )

    asked = []
    (tmp_path / "leak.jpg").write_bytes(JPEG)
    with (
        Server() as server,
        load(sheet_file(flow), "m", base_url=server.address, store=store and tmp_path / store) as agent,
    ):
        session = agent.start()
        session.send_file(tmp_path / "leak.jpg")
        assert session.send("2").reply == "Damp."
    assert isinstance(asked[0], str)
    assert asked[1][0]["image_url"]["url"] == f"data:image/jpeg;base64,{b64encode(JPEG).decode()}"
    assert ["You cannot see the file" in each for each in asked[2:]] == ([] if can_see else [True])
