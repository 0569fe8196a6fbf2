"""On a server, the reply is begun while the message is still being read."""

import asyncio

import pytest

from autograms_sheet.engine.events import Said
from autograms_sheet.llm.protocol import Completion, Usage
from autograms_sheet.problems import ModelError
from autograms_sheet.tasks.classify import by_model
from autograms_sheet.tasks.classify.setup import Setup
from autograms_sheet.tasks.prompted import PromptedModel

TALK = """
    | name  | action     | instruction        | transitions | save as | interjection                 |
    | hello | chat_exact | What is your hobby? | talk       | hobby   |                              |
    | talk  | chat       | Praise $hobby      | talk        |         |                              |
    | hours | end        | We open at nine.   |             |         | asks about the opening hours |
"""
BRANCHES = """
    | name   | action     | instruction     | transitions | conditions            |
    | hello  | chat_exact | How can I help? | book        | wants to book a table |
    |        |            |                 | refund      | wants a refund        |
    | book   | chat       | Take a booking  | hello       |                       |
    | refund | chat       | Give a refund   | hello       |                       |
"""


class SlowReader:
    """Gives its choice only when a reply has been begun, or else after `patience` seconds."""

    name, context_tokens = "slow", 8192

    def __init__(self, choice, patience=30, fails=False):
        self.choice, self.patience, self.fails = choice, patience, fails
        self.log, self._begun, self._chosen = [], asyncio.Event(), asyncio.Event()

    async def read_ahead(self, request):
        pass

    async def complete(self, request, on_text=None):
        if request.choices:
            await asyncio.wait([asyncio.create_task(self._begun.wait())], timeout=self.patience)
            self.log.append("chose")
            self._chosen.set()
            return Completion(request.choices[self.choice], Usage(1))
        topic = next(
            each for each in ("Praise chess", "booking", "refund") if each in request.messages[-1][1]
        )
        self.log.append(topic)
        self._begun.set()
        if self.fails:
            raise ModelError("It is down.")
        on_text = on_text or (lambda piece: None)
        on_text(f"{topic}: ")
        await self._chosen.wait()
        await asyncio.sleep(0.01)
        on_text("done.")
        return Completion(f"{topic}: done.", Usage(1))


@pytest.fixture
def send(agent, monkeypatch):
    monkeypatch.setattr(by_model, "SECONDS_BEFORE_GUESSING", 0)

    def take(flow, message, server, *, is_server=True, is_watched=True):
        talk, events = agent(flow, PromptedModel(server, Setup(is_server=is_server))), []
        talk.take(talk.interpreter.start())
        talk.take(talk.interpreter.send(talk.state, message, events.append if is_watched else None))
        return talk, "".join(event.text for event in events if isinstance(event, Said))

    return take


def test_the_reply_is_begun_before_the_interjections_are_ruled_out(send):
    talk, shown = send(TALK, "chess", server := SlowReader(-1))
    assert server.log == ["Praise chess", "chose"]
    assert (shown, talk.reply, talk.model_calls) == ("Praise chess: done.", "Praise chess: done.", 2)


@pytest.mark.parametrize("fails", [False, True])
def test_nothing_of_it_is_shown_or_kept_if_the_message_was_an_interjection(send, fails):
    talk, shown = send(TALK, "chess", server := SlowReader(0, fails=fails))
    assert server.log == ["Praise chess", "chose"]
    assert (shown, talk.reply, talk.model_calls) == ("We open at nine.", "We open at nine.", 2)


def test_its_failure_fails_the_row_that_wanted_it(send):
    with pytest.raises(ModelError, match="It is down"):
        send(TALK, "chess", SlowReader(-1, fails=True))


def test_among_conditions_the_reader_guesses(send):
    _, shown = send(BRANCHES, "I would like my money back", server := SlowReader(1))
    assert (server.log, shown) == (["refund", "chose"], "refund: done.")


def test_the_server_overrules_the_guess(send):
    talk, shown = send(BRANCHES, "I would like my money back", server := SlowReader(0))
    assert (server.log, shown, talk.model_calls) == (["refund", "chose", "booking"], "booking: done.", 3)


@pytest.mark.parametrize("setting", ["is_server", "is_watched"])
def test_no_request_is_risked_on_this_computer_or_when_nobody_watches(send, setting):
    send(TALK, "chess", server := SlowReader(-1, patience=0.05), **{setting: False})
    assert server.log == ["chose", "Praise chess"]
