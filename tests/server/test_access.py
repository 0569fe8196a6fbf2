import re

import pytest
import typer

from autograms_sheet.cli.serve import access_for
from autograms_sheet.runtime.conversation import Conversation
from autograms_sheet.server.access import RateLimit
from autograms_sheet.util.blocking import wait_for
from tests.server.conftest import TOKEN
from tests.server.sheets import COUNTER, WRITER


def test_a_private_server_answers_only_its_own_names_and_pages(serve):
    served = serve(COUNTER)

    def status(**headers):
        return served.visitor.post(
            "/api/sessions", headers={k.replace("_", "-"): v for k, v in headers.items()}
        ).status_code

    assert [status(Host=name) for name in ("localhost:8000", "[::1]:8000", "127.0.0.1")] == [200] * 3
    assert [status(Host=name) for name in ("other.example", "localhost.other.example", "[")] == [400] * 3
    assert status(X_Forwarded_For="192.0.2.1") == 400
    assert status(Origin=served.url) == 200
    assert [status(Origin=page) for page in ("http://other.example", "null", "http://127.0.0.1:1")] == [
        403
    ] * 3


def test_a_public_server_answers_the_names_that_it_was_given(serve):
    served = serve(COUNTER, public=True, hosts=["chat.example"])
    assert served.visitor.get("/", headers={"Host": "other.example"}).status_code == 400
    own = {"Host": "chat.example", "Origin": "https://chat.example"}
    assert served.visitor.post("/api/sessions", headers=own).status_code == 200
    assert served.visitor.post("/api/sessions", headers=own | {"Host": "127.0.0.1:8000"}).status_code == 200
    other_port = {"Host": "chat.example:8000", "Origin": "http://chat.example:9000"}
    assert served.visitor.post("/api/sessions", headers=other_port).status_code == 403
    assert (
        served.visitor.post("/api/sessions", headers=own | {"Origin": "https://other.example"}).status_code
        == 403
    )


@pytest.mark.parametrize("public", [False, True])
def test_every_operator_s_route_needs_the_token(serve, public):
    from autograms_sheet.server.routes import studio

    served = serve(COUNTER, public=public)
    session = served.start()
    routers = [studio.frame.router, *(screen.router for screen in studio.SCREENS)]
    own = [route for router in routers for route in router.routes]
    routes = [(method, f"/api/studio{route.path}") for route in own for method in route.methods]
    routes += [("GET", "/studio"), ("DELETE", "/api/sessions/{session}")]
    routes += [("POST", f"/api/sessions/{{session}}/{name}") for name in ("replies", "give-back")]
    for headers in (
        {},
        {"Authorization": "Bearer wrong"},
        {"Authorization": "Bearer"},
        {"Cookie": f"autograms_operator_{served.url.rpartition(':')[2]}={TOKEN}"},
    ):
        for method, path in routes:
            response = served.visitor.request(
                method, re.sub("{.*?}", session, path), headers=headers, json={"message": "hi"}
            )
            assert response.status_code == 401, path
    assert served.operator.get("/studio").status_code == 200


def test_a_visitor_sees_replies_and_nothing_else(serve):
    served = serve(WRITER, public=True)
    opening = served.visitor.post("/api/sessions")
    session = opening.json()["session"]
    assert re.fullmatch("[0-9a-f]{32}", session)
    seen = [opening, served.visitor.get("/"), served.visitor.get("/openapi.json")]
    for message in ("hi", "break"):
        seen += [served.send(session, message, message, stream=stream) for stream in (False, True)]
        chat = {"messages": [{"role": "user", "content": message}]}
        seen += [
            served.visitor.post("/v1/chat/completions", json=chat | {"stream": each})
            for each in (False, True)
        ]
    seen.append(served.visitor.get(f"/api/sessions/{session}"))
    assert set(seen[3].json()) == {
        "turn",
        "reply",
        "done",
        "with_person",
        "buttons",
        "asks",
        "sources",
        "language",
        "direction",
    }
    assert not re.findall('PLUM|FIG|secret"|plan"|/private|C4', "".join(each.text for each in seen))
    assert "PLUM" in served.operator.get(f"/api/studio/sessions/{session}").text


def test_a_visitor_cannot_reach_a_conversation_by_a_name_or_key_that_could_be_guessed(serve):
    served = serve(COUNTER, public=True)
    wait_for(Conversation(served.agent, "ann").start())
    assert served.visitor.get("/api/sessions/ann").status_code == served.send("ann", "hi").status_code == 404
    assert served.operator.get("/api/sessions/ann").status_code == 200
    assert (
        served.visitor.post("/api/sessions", headers={"Idempotency-Key": "1"}).json()["error"]["code"]
        == "weak_key"
    )


def test_a_visitor_cannot_carry_a_conversation_to_another_agent_in_the_store(serve):
    session = serve(COUNTER, public=True).start()
    assert serve(COUNTER, public=True, name="other.xlsx").send(session, "hi").status_code == 404


def test_visitors_are_rate_limited_and_operators_are_not(serve):
    served = serve(COUNTER, public=True, rate=2)
    responses = [served.visitor.post("/api/sessions") for _ in range(3)]
    assert [each.status_code for each in responses] == [200, 200, 429]
    assert 0 < int(responses[-1].headers["Retry-After"]) <= 30
    assert served.operator.post("/api/sessions").status_code == served.visitor.get("/").status_code == 200


def test_an_allowance_comes_back_evenly_and_is_each_caller_s_own():
    limit = RateLimit(2)
    assert [limit.seconds_to_wait("192.0.2.1", now) for now in (0, 0, 0, 20, 30, 30)] == [0, 0, 30, 10, 0, 30]
    assert limit.seconds_to_wait("192.0.2.2", 30) == 0
    assert [limit.seconds_to_wait(f"2001:db8::{n}", 0) for n in "123"] == [0, 0, 30]


def test_only_the_chat_may_be_framed_and_no_page_runs_inline_script(serve):
    served = serve(COUNTER, public=True)
    chat, studio = (served.operator.get(path).headers["Content-Security-Policy"] for path in ("/", "/studio"))
    assert "frame-ancestors" not in chat
    assert "frame-ancestors 'none'" in studio
    assert all("script-src 'self';" in policy for policy in (chat, studio))


def test_there_is_always_a_token_and_any_sign_of_visitors_makes_a_server_public(monkeypatch):
    monkeypatch.delenv("AUTOGRAMS_TOKEN", raising=False)
    private = [access_for(host, [], None) for host in ("127.0.0.1", "localhost", "::1")]
    assert [(len(each.token), each.is_public) for each in private] == [(32, False)] * 3
    for host, names in [("0.0.0.0", []), ("::", []), ("", []), ("127.0.0.1", ["https://Chat.example/"])]:
        assert len((access := access_for(host, names, None)).token) >= 32
        assert access.is_public
    assert access.hosts == {"chat.example"}
    with pytest.raises(typer.BadParameter):
        access_for("127.0.0.1", ["*"], None)
    monkeypatch.setenv("AUTOGRAMS_TOKEN", "short")
    with pytest.raises(typer.BadParameter):
        access_for("127.0.0.1", [], None)
