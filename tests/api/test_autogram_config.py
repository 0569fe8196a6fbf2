"""AutogramConfig, test mode, and arguments for the root function."""

import random

import pytest

from autograms_sheet import (
    Autogram,
    AutogramConfig,
    AutogramsError,
    autograms_function,
    generate_fixed_list,
    multiple_choice,
    reply,
    reply_instruction,
)
from tests.llm.stand_in import StandIn


@autograms_function()
def shop():
    reply_instruction("Greet the user.")
    choice = multiple_choice("What is wanted?", ["wants to buy tea", "wants to buy cake"])
    reply(f"{choice} {len(generate_fixed_list('Name three.', 3, model='other'))}")


@autograms_function()
def greeter(name, seen, greeting="Hello"):
    while True:
        seen.append(reply(f"{greeting} {name} {seen}"))


def test_the_config_reaches_the_server():
    with StandIn("Hi", "B", '{"value": ["a", "b", "c"]}') as server:
        config = AutogramConfig(
            chatbot_type="proxy",
            chatbot_proxy_port=int(server.address.rpartition(":")[2]),
            chatbot_path="big",
            classifier_path="small",
            default_prompt="Sell {{ tea }} for $price.",
            max_response_len=3000,
            chatbot_generation_args={"temperature": 0.2},
            classifier_max_tries=9,
            agent_name="Agent",
        )
        autogram = Autogram(shop, config)
        assert autogram.reply("something sweet", autogram.reply()[1])[0] == "1 3"
    first = server.requests[0]
    assert [each["model"] for each in server.requests] == ["big", "small", "other"]
    assert (first["max_tokens"], first["temperature"]) == (3000, 0.2)
    assert first["messages"][0] == {"role": "system", "content": "Sell {{ tea }} for $price."}


@pytest.mark.parametrize(("tokens", "is_whole"), [(None, False), (40_000, True)])
def test_the_longest_input_can_be_raised(tokens, is_whole):
    with StandIn("Hi") as server:
        config = AutogramConfig(chatbot_path="big", chatbot_max_input_len=tokens)
        Autogram(shop, config, base_url=server.url).reply(message := "word " * 15_000 + "end")
    assert (message in str(server.requests[0]["messages"])) is is_whole


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"banned_phrases": ["sorry"]}, "cannot honour banned_phrases"),
        ({"instruction_template": "In French: <instruction>"}, "cannot honour instruction_template"),
        ({"chatbot_generation_args": {"top_p": 0.1}}, "cannot honour top_p"),
        ({"classifier_type": "proxy"}, "uses one server"),
        ({"chatbot_type": "proxy"}, "Give chatbot_path too"),
        ({"chatbot_type": "other"}, "must be one of"),
        ({"chatbot_pth": "big"}, 'Did you mean "chatbot_path"'),
        ({"max_tokens": 0}, "whole number"),
        ({"chatbot_generation_args": {"temperature": 7}}, "not a temperature"),
        ({"chatbot_path": "big"}, "Keep only one"),
    ],
)
def test_an_option_that_cannot_be_honoured_is_refused(options, message):
    with pytest.raises(AutogramsError, match=message):
        Autogram(shop, AutogramConfig(**options), model="local")


def test_test_mode_takes_every_branch_and_asks_no_model():
    random.seed(1)
    with StandIn() as server:
        autogram = Autogram(shop, AutogramConfig(chatbot_path="big"), test_mode=True, base_url=server.url)
        endings = {autogram.reply("hm", autogram.reply()[1])[0] for _ in range(12)}
    assert (endings, server.requests) == ({"0 3", "1 3"}, [])


def test_each_conversation_has_its_own_arguments():
    autogram, seen = Autogram(greeter), []
    first, memory = autogram.reply(name="{{ Ada }}", seen=seen)
    assert first == "Hello {{ Ada }} []"
    assert autogram.reply(name="Bo", seen=seen, greeting="Hi")[0] == "Hi Bo []"
    saved = Autogram.deserialize(memory.serialize())
    assert Autogram(greeter).reply("tea", saved, name="Cy")[0] == "Hello {{ Ada }} ['tea']"
    assert (autogram.reply("cake", memory)[0], seen) == ("Hello {{ Ada }} ['cake']", [])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seen": []}, r"Start with reply\(name=...\)"),
        ({"nam": "Ada"}, 'Did you mean "name"'),
        ({"test_mode": True}, r"Give it to Autogram\(\)"),
        ({"name": object(), "seen": []}, '"name" is needed after the user has answered'),
    ],
)
def test_wrong_arguments_are_explained(arguments, message):
    with pytest.raises(AutogramsError, match=message):
        Autogram(greeter).reply(**arguments)


def test_a_memory_tells_its_line_and_keeps_the_programs_notes():
    autogram = Autogram(greeter)
    _, memory = autogram.reply(name="Ada", seen=[])
    assert memory.memory_dict["stack"][-1] == {"line_number": greeter.__code__.co_firstlineno + 3}
    memory.memory_dict["next"] = "tea"
    assert autogram.deserialize(memory.serialize()).memory_dict == {"next": "tea"}
    memory.memory_dict["next"] = object()
    with pytest.raises(AutogramsError, match="memory_dict cannot be saved"):
        memory.serialize()
