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
        # The parrot passes over a note with this word, and says back the user's message.
        return Answer(b"PLUM")


def test_an_outside_call_is_left_to_end_and_is_not_made_again_after_a_cancel(serve):
    flow = "| action | instruction |\n| chat_exact | Order? |\n| tool | order() |\n| chat | Confirm FIG. |"
    with Shop() as shop, ThreadPoolExecutor() as threads:
        tools = f"| name | kind | target |\n| order | http | POST {shop.address}/orders |"
        served = serve(flow, tabs={"Tools": tools}, public=True, allow_tools=True)
        session = served.start()
        sending = threads.submit(served.send, session, "slow")
        until(lambda: shop.orders)
        too_soon = served.visitor.post(f"/api/sessions/{session}/cancel")
        shop.is_open.set()
        assert too_soon.json()["error"]["code"] == "too_late"
        assert until(lambda: served.parrot.heard) == ["slow"]
        assert served.visitor.post(f"/api/sessions/{session}/cancel").status_code == 204
        error = sending.result().json()["error"]
        assert (error["code"], error["message"]) == ("cancelled", 'Cancelled. "order" was already done.')
        assert served.texts(session) == ["Order?"]
        served.parrot.is_stalling = False
        assert (served.send(session, "slow").json()["reply"], shop.orders) == ("You said slow", 1)
