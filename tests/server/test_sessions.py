import json
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from autograms_sheet.store import schema
from autograms_sheet.store.leases import Leases
from autograms_sheet.store.receipts import digest
from tests.postgres import shared_cluster
from tests.server.conftest import until
from tests.server.sheets import COUNTER, SHOP, TWO_QUESTIONS, WRITER


def events(text):
    blocks = [block.split("\n") for block in text.strip().split("\n\n")]
    return [(name.removeprefix("event: "), json.loads(data.removeprefix("data: "))) for name, data in blocks]


def code(response):
    return response.status_code, response.json()["error"]["code"]


def test_a_conversation_from_start_to_end(serve):
    served = serve(COUNTER)
    opening = served.operator.post("/api/sessions").json()
    assert (opening["reply"], opening["visited"], opening["done"]) == ("Hello.", ["start", "hello"], False)
    session = opening["session"]
    turn = served.send(session, "你好 \0 {{ n }}").json()
    assert (turn["reply"], turn["variables"]["n"], turn["model_calls"]) == ("1: 你好 \0 {{ n }}", 1, 0)
    assert served.send(session, "bye").json()["done"]
    assert code(served.send(session, "more")) == (409, "ended")
    messages = served.visitor.get(f"/api/sessions/{session}").json()["messages"]
    assert messages[-2:] == [{"role": "user", "content": "bye"}, {"role": "assistant", "content": "Goodbye."}]


def test_a_reply_streams_before_the_model_has_finished(serve):
    served = serve(WRITER)
    path = f"/api/sessions/{served.start()}/messages"
    with served.visitor.stream("POST", path, json={"message": "slow", "stream": True}) as response:
        pieces = response.iter_text()
        first = next(pieces)
        assert events(first)[0][1]["text"].startswith("You")
        served.parrot.is_stalling = False
        *texts, (name, turn) = events(first + "".join(pieces))
    assert (name, turn["reply"]) == ("turn", "You said slow")
    assert "".join(data["text"] for _, data in texts) == "You said slow"


def test_a_turn_is_saved_though_its_caller_has_gone(serve):
    served = serve(WRITER)
    session = served.start()
    with served.visitor.stream(
        "POST", f"/api/sessions/{session}/messages", json={"message": "slow", "stream": True}
    ):
        pass
    served.parrot.is_stalling = False
    assert until(lambda: served.texts(session)[1:]) == ["slow", "You said slow"]


@pytest.mark.parametrize("stream", [False, True])
def test_a_failed_turn_changes_nothing_and_its_key_can_be_used_again(serve, stream):
    served = serve(WRITER)
    session = served.start()
    failed = served.send(session, "break", "k", stream=stream)
    error = (events(failed.text)[-1][1] if stream else failed.json())["error"]
    assert (error["code"], error["cell"], served.texts(session)) == ("model_failed", "C4", ["Hello."])
    served.parrot.is_broken = False
    assert served.send(session, "break", "k").json()["reply"] == "You said break"


def test_an_unforeseen_failure_is_json_too_and_frees_the_conversation(serve):
    served = serve(WRITER, public=True)
    session = served.start()
    served.parrot.heard = None
    assert code(served.send(session, "hi")) == (500, "turn_failed")
    served.parrot.heard = []
    assert served.operator.post(f"/api/sessions/{session}/messages", json={"message": "hi"}).is_success


def test_a_repeated_key_gives_the_first_result(serve):
    served = serve(COUNTER)
    starts = [served.operator.post("/api/sessions", headers={"Idempotency-Key": "s"}).json() for _ in "12"]
    assert starts[0] == starts[1]
    session, other = starts[0]["session"], served.start()
    first = served.send(session, "a", "k").json()
    last = served.send(session, "bye", "last").json()
    assert (served.send(session, "a", "k").json(), served.send(session, "bye", "last").json()) == (
        first,
        last,
    )
    assert events(served.send(session, "a", "k", stream=True).text) == [
        ("text", {"text": "1: a"}),
        ("turn", first),
    ]
    assert code(served.send(session, "b", "k")) == (422, "key_reused")
    assert served.send(other, "b", "k").json()["reply"] == "1: b"
    assert len(served.texts(session)) == 5


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
def test_two_servers_put_one_conversation_s_turns_in_order(serve, request, tmp_path, kind):
    store = request.getfixturevalue("postgres_url") if kind == "postgres" else tmp_path / "store.db"
    first = serve(COUNTER, store=store)
    servers = [first, serve(first.source, store=store)]
    session = first.start()
    # Each message is sent to both servers at once, under one key.
    with ThreadPoolExecutor(12) as pool:
        sent = pool.map(lambda n: servers[n % 2].send(session, f"m{n // 2}", f"k{n // 2}"), range(24))
        replies = [response.json()["reply"] for response in sent]
    assert replies[::2] == replies[1::2]
    texts = servers[1].texts(session)
    assert texts[2::2] == [f"{n}: {message}" for n, message in enumerate(texts[1::2], 1)]
    assert sorted(texts[2::2]) == sorted(replies[::2])


def test_a_dead_server_s_hold_on_a_conversation_lapses(serve, postgres_url):
    served = serve(COUNTER, store=postgres_url)
    session = served.start()
    with served.store.database.transaction() as connection:
        assert Leases(served.store.database, seconds=0.5).take(connection, digest(session))
    assert served.send(session, "a").json()["reply"] == "1: a"


def test_a_database_that_restarts_in_a_turn_loses_nothing(serve, postgres_url):
    served = serve(WRITER, store=postgres_url)
    session = served.start()
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(served.send, session, "slow", "k")
        until(lambda: served.parrot.heard)
        shared_cluster().stop()
        try:
            assert code(served.visitor.get("/healthz")) == (503, "unavailable")
            served.parrot.is_stalling = False
            assert (code(slow.result()), slow.result().headers["Retry-After"]) == ((503, "unavailable"), "1")
        finally:
            shared_cluster().start()
    assert served.send(session, "slow", "k").json()["reply"] == "You said slow"
    assert served.texts(session) == ["Hello.", "slow", "You said slow"]
    assert served.visitor.get("/healthz").json() == {"status": "ok"}


def test_a_turn_outlasts_a_database_that_is_back_before_it_ends(serve, postgres_url):
    served = serve(WRITER, store=postgres_url)
    with ThreadPoolExecutor() as pool:
        slow = pool.submit(served.send, served.start(), "slow")
        until(lambda: served.parrot.heard)
        shared_cluster().stop()
        shared_cluster().start()
        served.parrot.is_stalling = False
    assert (slow.result().json()["reply"], served.parrot.heard) == ("You said slow", ["slow"])


def test_a_stalled_model_and_a_runaway_cell_hold_up_nobody_else(serve):
    served = serve("""
        | name   | action     | instruction      | transitions  | conditions           |
        | hello  | chat_exact | Hello.           | spin, answer | user_reply == "spin" |
        | spin   | python     | while True: pass | answer       |                      |
        | answer | chat       | Answer.          | answer       |                      |
    """)
    stalled, spinning, other = (served.start() for _ in range(3))
    with ThreadPoolExecutor() as pool:
        waits = [pool.submit(served.send, stalled, "slow"), pool.submit(served.send, spinning, "spin")]
        until(lambda: served.parrot.heard)
        assert served.send(other, "hi").json()["reply"] == "You said hi"
        assert not any(each.done() for each in waits)
        served.parrot.is_stalling = False
    assert "ran for more than" in waits[1].result().json()["error"]["message"]


def test_buttons_are_offered_for_choices_and_for_yes_or_no(serve):
    served = serve(SHOP)
    opening = served.operator.post("/api/sessions").json()
    turns = [opening, *(served.send(opening["session"], text).json() for text in ("A table", "4"))]
    assert [turn["buttons"] for turn in turns] == [["A table", "A question"], [], ["Yes", "No"]]


def test_a_person_replies_and_gives_the_conversation_back(serve):
    served = serve(SHOP, public=True)
    session = served.start()
    path = f"/api/sessions/{session}"
    assert code(served.operator.post(f"{path}/replies", json={"message": "Hi"})) == (409, "with_agent")
    assert served.send(session, "A question").json()["with_person"]
    assert served.send(session, "Are dogs welcome?").json()["reply"] is None
    [waiting] = served.operator.get("/api/studio/waiting").json()["conversations"]
    assert (waiting["session"], waiting["preview"]) == (session, "A question · Are dogs welcome?")
    assert code(served.operator.post(f"{path}/replies", json={"message": " "})) == (422, "bad_request")
    served.operator.post(f"{path}/replies", json={"message": "They are."})
    assert served.operator.post(f"{path}/give-back").json()["done"]
    assert served.visitor.get(path).json()["messages"][-2:] == [
        {"role": "assistant", "content": "They are.", "name": "person"},
        {"role": "assistant", "content": "That is all arranged. See you soon!"},
    ]
    assert served.operator.get("/api/studio/waiting").json()["conversations"] == []


def test_conversations_can_be_deleted_and_old_ones_expire(serve):
    served = serve(COUNTER)
    unwanted, old, kept = (served.start() for _ in range(3))
    served.send(unwanted, "private", "k")
    assert served.operator.delete(f"/api/sessions/{unwanted}").status_code == 204
    assert code(served.send(unwanted, "private", "k")) == (404, "not_found")
    assert code(served.operator.delete(f"/api/sessions/{unwanted}")) == (404, "not_found")
    with served.store.database.transaction() as connection:
        aged = schema.sessions.update().where(schema.sessions.c.name == old)
        connection.execute(aged.values(updated=time.time() - 8 * 86_400))
    serve(served.source, keep_days=7)
    until(lambda: served.visitor.get(f"/api/sessions/{old}").status_code == 404)
    assert served.texts(kept) == ["Hello."]


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"not json", 422),
        (b"\xff\xfe\xfd", 400),
        (b"", 422),
        (b'{"message": 5}', 422),
        (b'{"text": "hi"}', 422),
        (b"[" * 100_000, 400),
        (json.dumps({"message": "x" * 32_001}).encode(), 413),
        (b" " * 3_000_000, 413),
        (json.dumps({"message": "🙂" * 32_000}).encode(), 200),
        (rb'{"message": "half a pair \ud83d"}', 200),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_input_is_explained(serve, body, status):
    served = serve(COUNTER)
    response = served.visitor.post(f"/api/sessions/{served.start()}/messages", content=body)
    assert response.status_code == status
    assert response.json()["reply"] if status == 200 else response.json()["error"]["message"]


def test_a_body_of_unstated_length_is_limited_too(serve):
    served = serve(COUNTER)
    response = served.visitor.post(
        f"/api/sessions/{served.start()}/messages", content=iter([b" " * 100_000] * 21)
    )
    assert response.status_code == 413


def test_unknown_addresses_and_sessions_are_not_found(serve):
    served = serve(COUNTER)
    paths = [
        "/api/sessions/nope",
        "/api/sessions/%00",
        "/api/sessions/%ff",
        "/nope",
        "/static/nope.js",
        "/static/",
    ]
    assert {served.visitor.get(path).status_code for path in paths} == {404}


def test_the_description_lists_the_promised_routes_and_fits_the_answers(serve):
    served = serve(COUNTER)
    described = served.visitor.get("/openapi.json").json()
    assert sorted(described["paths"]) == [
        "/api/sessions",
        "/api/sessions/{session}",
        *(
            f"/api/sessions/{{session}}/{rest}"
            for rest in ("cancel", "files", "files/{name}", "give-back", "messages", "replies")
        ),
        "/channels/sms",
        "/channels/whatsapp",
        "/healthz",
        "/v1/chat/completions",
        "/v1/models",
        "/v1/models/{model}",
    ]
    shapes = described["components"]["schemas"]
    opening = served.operator.post("/api/sessions").json()
    assert {*opening, "html", "back", "wakes_in"} == set(shapes["FirstTurn"]["properties"])
    assert {*served.visitor.get(f"/api/sessions/{opening['session']}").json(), "back", "wakes_in"} == set(
        shapes["Session"]["properties"]
    )
    assert set(httpx2.get(f"{served.url}/nope", trust_env=False).json()["error"]) == set(
        shapes["Error"]["properties"]
    )


def test_a_message_for_an_older_turn_changes_nothing(serve):
    served = serve(TWO_QUESTIONS, public=True)
    opening = served.visitor.post("/api/sessions").json()
    session, shown = opening["session"], opening["turn"]
    first = served.send(session, "Yes", "one", turn=shown).json()
    assert code(served.send(session, "Yes", "two", turn=shown)) == (409, "stale")
    assert served.send(session, "Yes", "one", turn=shown).json() == first
    assert served.visitor.get(f"/api/sessions/{session}").json()["turn"] == first["turn"]
    assert served.send(session, "No", turn=first["turn"]).json()["reply"] == "News yes, close no."


def test_a_message_that_crosses_a_person_s_reply_arrives_but_not_one_that_crosses_the_agent_s_return(serve):
    served = serve(SHOP, public=True)
    session = served.start()
    shown = served.send(session, "A question").json()["turn"]
    served.operator.post(f"/api/sessions/{session}/replies", json={"message": "Hello?"})
    assert served.send(session, "Dogs?", turn=shown).is_success
    served.operator.post(f"/api/sessions/{session}/give-back")
    assert served.send(session, "Cats?", turn=shown).status_code == 409
    assert ("Dogs?" in served.texts(session), "Cats?" in served.texts(session)) == (True, False)
