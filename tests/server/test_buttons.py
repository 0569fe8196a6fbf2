"""What the chat page's own buttons send."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from autograms_sheet.phrases import CATALOGUED, Phrases
from tests.llm.stand_in import Answer, Loopback
from tests.server.conftest import until

FORM = """
    | action | instruction | save as | type             | optional |
    | ask    | 1?          | drinks  | several of: A, B |          |
    | ask    | 2?          | guests  | integer          | yes      |
    | ask    | 3?          | day     | date             |          |
    | ask    | 4?          | hour    | time             |          |
"""


@pytest.mark.parametrize("language", CATALOGUED)
def test_they_need_no_model_in_any_language(serve, language):
    served, phrase = serve(FORM, tabs={"settings": {"language": language}}), Phrases(language)
    session = served.start()
    said = [*map(phrase, ("None", "Go back")), "A\nB", phrase("Skip"), "2031-03-04", "03:30"]
    turns = [served.send(session, message).json() for message in said]
    assert [turn["reply"] for turn in turns] == ["2?", "1?", "2?", "3?", "4?", None]
    assert [turn.get("back") for turn in turns] == [True, None, True, True, True, None]
    assert sum(turn["model_calls"] for turn in turns) == 0
    assert (turns[0]["variables"], turns[-1]["variables"]) == (
        {"drinks": []},
        {"drinks": ["A", "B"], "guests": None, "day": "2031-03-04", "hour": "03:30:00"},
    )


class Shop(Loopback):
    def __init__(self):
        self.orders, self.is_open = 0, threading.Event()

    def answer(self, method, path, headers, body):
        self.orders += 1
        self.is_open.wait(30)
        return Answer(b"{}")


def test_cancelling_an_outside_call_says_so_and_does_not_make_it_twice(serve):
    flow = "| action | instruction |\n| chat_exact | Order? |\n| tool | order() |\n| end | Done. |"
    with Shop() as shop, ThreadPoolExecutor() as threads:
        tools = f"| name | kind | target |\n| order | http | POST {shop.address}/orders |"
        served = serve(flow, tabs={"Tools": tools}, public=True, allow_tools=True)
        session = served.start()
        sending = threads.submit(served.send, session, "yes")
        until(lambda: shop.orders)
        served.visitor.post(f"/api/sessions/{session}/cancel")
        error = sending.result().json()["error"]
        assert (error["code"], "order" in error["message"]) == ("cancelled", True)
        assert served.texts(session) == ["Order?"]
        shop.is_open.set()
        assert shop.orders == 1
