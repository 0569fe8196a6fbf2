import json
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest

from autograms_sheet.store import reports
from autograms_sheet.tasks.scripted import ScriptedModel
from tests.server.conftest import TOKEN
from tests.server.sheets import COUNTER, SHOP, WRITER

INVISIBLE = "\u2060\u2061\u2062\u2063"
BOOKS = """
    | name  | action     | instruction                            | transitions | save as |
    | hello | chat_exact | Hello.                                 |             |         |
    | who   | chat_exact | Who is it for?                         |             | who     |
    | book  | tool       | append_row("Bookings", name=who)       |             |         |
    | done  | chat_exact | That makes {{ Bookings \\| length }}.  | who         |         |
"""
HIDDEN = """
    | name  | action     | instruction                      | transitions |
    | hello | chat_exact | Hello.                           |             |
    | pick  | python     | code = random.randint(1, 10**12) |             |
    | ready | chat_exact | Ready.                           |             |
    | tell  | chat_exact | {{ code }}                       | tell        |
"""


class FrontEnd:
    """Keeps the history and sends it whole, through the official client."""

    def __init__(self, served, messages=(), **options):
        key = TOKEN if served.caller is served.operator else "none"
        self.client = openai.OpenAI(base_url=f"{served.url}/v1", api_key=key, http_client=served.visitor)
        self.messages, self.options = list(messages), options

    def say(self, text):
        messages = [*self.messages, *([{"role": "user", "content": text}] if text else [])]
        answer = self.client.chat.completions.create(model="agent", messages=messages, **self.options)
        if self.options.get("stream"):
            reply = "".join(chunk.choices[0].delta.content or "" for chunk in answer)
        else:
            reply = answer.choices[0].message.content
        self.messages = [*messages, {"role": "assistant", "content": reply}]
        return reply.rstrip(INVISIBLE + "\n")


def conversations(served):
    with served.store.database.reading() as connection:
        return sum(reports.agents(connection)["agent"].values())


@pytest.mark.parametrize("public", [False, True])
@pytest.mark.parametrize("stream", [False, True])
def test_the_history_finds_the_conversation(serve, stream, public):
    served = serve(COUNTER, public=public)
    chat = FrontEnd(served, [{"role": "system", "content": "Be a pirate."}], stream=stream)
    assert [chat.say(text) for text in ("a", "b", "bye")] == ["1: a", "2: b", "Goodbye."]
    assert conversations(served) == 1
    with pytest.raises(openai.ConflictError, match="has ended"):
        chat.say("more")


def test_the_agent_is_listed_as_a_model_and_reports_its_usage(serve):
    client = FrontEnd(serve(WRITER, tabs={"settings": {"title": "Help / Hilfe"}})).client
    assert (
        [model.id for model in client.models.list()]
        == [client.models.retrieve("Help / Hilfe").id]
        == ["Help / Hilfe"]
    )
    request = {"model": "any", "messages": [{"role": "user", "content": [{"type": "text", "text": "hi"}]}]}
    assert client.chat.completions.create(**request).usage.total_tokens == 10
    with client.chat.completions.stream(**request, stream_options={"include_usage": True}) as stream:
        final = stream.get_final_completion()
    [choice] = final.choices
    assert (choice.message.role, choice.message.content.rstrip(INVISIBLE), choice.finish_reason) == (
        "assistant",
        "You said hi",
        "stop",
    )
    assert final.usage.total_tokens == 10


@pytest.mark.parametrize("first", [None, "Hello!"])
def test_a_greeting_gets_the_opening_question_and_is_not_its_answer(serve, first):
    chat = FrontEnd(serve(SHOP))
    assert chat.say(first).endswith("What can I help with?")
    assert chat.say("A table") == "For how many people?"


def test_a_first_message_with_something_in_it_is_heard(serve):
    assert FrontEnd(serve(SHOP)).say("A table") == "For how many people?"


def test_people_who_begin_alike_are_kept_apart(serve):
    served = serve(COUNTER)

    def talk(name):
        chat = FrontEnd(served)
        return [chat.say(text) for text in ("same", "same", name, name)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(talk, "abcdef")) == [
            ["1: same", "2: same", f"3: {n}", f"4: {n}"] for n in "abcdef"
        ]
    assert conversations(served) == 6


def test_the_same_words_over_different_hidden_values_are_kept_apart(serve):
    served = serve(HIDDEN)
    chats = [FrontEnd(served) for _ in range(3)]
    assert [chat.say("go") for chat in chats] == ["Ready."] * 3
    again = [FrontEnd(served, chat.messages) for chat in chats]
    codes = [chat.say("tell") for chat in chats]
    assert [chat.say("tell") for chat in again] == codes
    assert len(set(codes)) == 3


class Stripping(FrontEnd):
    def say(self, text):
        self.messages[-1:] = [{"role": "assistant", "content": self.last}] if self.messages else []
        self.last = super().say(text)
        return self.last


def test_a_stripped_history_that_could_be_either_of_two_is_refused(serve):
    served = serve(HIDDEN)
    alone = Stripping(served)
    assert (alone.say("alone"), alone.say("tell").isdigit()) == ("Ready.", True)
    careful, chats = FrontEnd(served), [Stripping(served), Stripping(served)]
    assert [chat.say("go") for chat in (careful, *chats)] == ["Ready."] * 3
    for chat in chats:
        with pytest.raises(openai.NotFoundError, match="invisible characters"):
            chat.say("tell")
    assert careful.say("tell").isdigit()


def test_stripped_histories_that_hide_nothing_go_on_for_operators_alone(serve):
    served = serve(COUNTER)
    chats = [Stripping(served), Stripping(served)]
    assert [chat.say(text) for text in "ab" for chat in chats] == ["1: a", "1: a", "2: b", "2: b"]
    served.caller = served.visitor
    FrontEnd(served).say("a")
    guessed = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "1: a"}]
    with pytest.raises(openai.NotFoundError, match="invisible characters"):
        FrontEnd(served, guessed).say("b")


def test_an_edited_message_goes_on_from_that_point(serve):
    chat = FrontEnd(served := serve(COUNTER))
    chat.say("a")
    edited = FrontEnd(served, chat.messages)
    assert [chat.say("b"), chat.say("c")] == ["2: b", "3: c"]
    assert [edited.say("B"), edited.say("C"), chat.say("d")] == ["2: B", "3: C", "4: d"]


def test_a_regenerated_reply_does_not_book_twice(serve):
    served = serve(BOOKS, tabs={"Bookings": "| name |"})
    chat = FrontEnd(served)
    chat.say("a booking")
    regenerating = FrontEnd(served, chat.messages)
    assert chat.say("Ann") == regenerating.say("Ann") == "That makes 1."
    assert [regenerating.say("again"), regenerating.say("Bo")] == ["Who is it for?", "That makes 2."]


def test_a_repeated_key_takes_one_turn(serve):
    served = serve(WRITER)
    assert [FrontEnd(served, extra_headers={"Idempotency-Key": "k"}).say("hi") for _ in "12"] == [
        "You said hi"
    ] * 2
    assert served.parrot.heard == ["hi"]


def test_a_person_s_reply_comes_with_the_next_message(serve):
    chat = FrontEnd(served := serve(SHOP))
    assert chat.say("A question") == "Let me get someone from the team."
    assert "A person has your message" in chat.say("Dogs?")
    [waiting] = served.operator.get("/api/studio/waiting").json()["conversations"]
    served.operator.post(f"/api/sessions/{waiting['session']}/replies", json={"message": "Yes, on a lead."})
    assert chat.say("Anyone?") == "Yes, on a lead."
    served.operator.post(f"/api/sessions/{waiting['session']}/give-back")
    assert chat.say("Thanks") == "That is all arranged. See you soon!"


@pytest.mark.parametrize("stream", [False, True])
def test_a_failure_is_raised_by_the_client_and_not_retried(serve, stream):
    served = serve(WRITER)
    with pytest.raises(openai.APIError, match="unwell"):
        FrontEnd(served, stream=stream).say("break")
    assert served.parrot.heard == ["break"]


def test_what_cannot_be_answered_is_refused(serve):
    served = serve(COUNTER)
    made_up = [{"role": "user", "content": "a"}, {"role": "assistant", "content": "never said"}]
    with pytest.raises(openai.NotFoundError, match="not a conversation"):
        FrontEnd(served, made_up).say("b")
    with pytest.raises(openai.BadRequestError, match="last message"):
        FrontEnd(served, made_up).say(None)
    with pytest.raises(openai.BadRequestError, match="only text"):
        FrontEnd(served).say([{"type": "image_url", "image_url": {"url": "data:,"}}])


def test_a_pick_at_a_review_is_found_by_its_history_and_can_be_edited(serve):
    flow = """
        | action | instruction | save as | type    |
        | ask    | How many?   | guests  | integer |
        | ask    | Nights?     | nights  | integer |
        | review |             |         |         |
    """
    served = serve(flow, model=ScriptedModel([]))
    chat = FrontEnd(served)
    assert [chat.say(text) for text in ("2", "3", "no")][-1].endswith("1. Guests\n2. Nights")
    edited = FrontEnd(served, chat.messages)
    assert (chat.say("1"), edited.say("2")) == ("How many?", "Nights?")
    assert "guests: 2\n- nights: 7" in edited.say("7")


@pytest.mark.parametrize("stream", [False, True])
def test_open_webui_s_request_for_a_title_is_no_conversation(serve, stream):
    served = serve(COUNTER)
    history = "USER: book it\n" * 5000
    reply = FrontEnd(served, stream=stream).say(
        f"### Task:\nA title.\n<chat_history>\n{history}</chat_history>"
    )
    assert json.loads(reply)["title"] == served.agent.graph.title
    assert FrontEnd(served).say("### Task: mend my tap") == "1: ### Task: mend my tap"
    assert conversations(served) == 1


@pytest.mark.parametrize("public", [False, True])
def test_a_front_end_in_a_container_is_let_in(serve, public):
    served = serve(COUNTER, public=public)
    names = ["host.docker.internal:8000", "host.containers.internal", "host.docker.internal.other.example"]
    assert [served.visitor.get("/v1/models", headers={"Host": name}).status_code for name in names] == [
        200,
        200,
        400,
    ]
