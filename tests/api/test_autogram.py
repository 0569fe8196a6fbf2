"""The calls of AutoGRAMS 0.5, and where the key comes from."""

import json
import pickle
from pathlib import Path

import pytest

from autograms_sheet import (
    Autogram,
    AutogramsError,
    RunError,
    SheetError,
    autograms_function,
    compile_graph,
    load,
    reply,
    reply_instruction,
    yes_or_no,
)
from tests.llm.stand_in import StandIn


@autograms_function()
def chatbot():
    reply("Shall I tell you a story?", ADDRESS="offer")
    wants_one = yes_or_no("Does the user want a story?")
    if wants_one:
        reply_instruction("Tell a story.", ADDRESS="story")
    reply("Goodbye.")


@autograms_function()
def writer():
    reply_instruction("Answer the user.")


def test_conversations_are_apart_and_go_on_from_any_saved_form(script_file):
    model = script_file({}, {"decisions": ["yes"], "generations": ["Once..."]})
    autogram = Autogram(root_function=chatbot, model=model)
    text, memory = autogram.reply()
    autogram.save("memory.json", memory)
    copies = [
        autogram.load("memory.json"),
        autogram.deserialize(autogram.serialize(memory)),
        pickle.loads(pickle.dumps(memory)),
    ]
    assert text == "Shall I tell you a story?"
    assert autogram.reply("go on", memory_object=memory) == ("Once...", memory)
    assert memory.variables == {"wants_one": True}
    other = Autogram(chatbot, model=model)
    assert [other.reply("go on", memory_object=each)[0] for each in copies] == ["Once..."] * 3
    assert [autogram.reply("ok", memory)[0] for _ in range(2)] == ["Goodbye.", ""]
    assert memory.done
    with pytest.raises(RunError, match="has ended"):
        autogram.reply("more", memory)


def test_a_turn_that_fails_leaves_the_memory_as_it_was(script_file):
    autogram = Autogram(chatbot, model=script_file({}))
    memory = autogram.reply()[1]
    before = memory.serialize()
    with pytest.raises(RunError, match=r"test_autogram.py, line \d+: The script has run out"):
        autogram.reply("yes", memory)
    assert memory.serialize() == before


def test_a_function_inside_another_sees_its_variables():
    greeting = "Hello"

    @autograms_function()
    def inner():
        reply(greeting)

    assert load(inner).start().reply == "Hello"


@pytest.mark.parametrize("keys", [{"openai": "sk-file"}, {"load_from_env": True, "openai": "MY_KEY"}])
def test_the_user_may_speak_first_and_the_key_may_come_from_a_file(keys, command, monkeypatch):
    Path("api_keys.json").write_text(json.dumps(keys))
    monkeypatch.setenv("MY_KEY", "sk-file")
    monkeypatch.setenv("OPENAI_API_KEY", "sk-environment")
    with StandIn("One.", "Two.", "Three.", "Four.") as server:
        for api_keys in ("api_keys.json", keys, None):
            with Autogram(writer, api_keys=api_keys, model="any", base_url=server.url) as autogram:
                autogram.reply("Are you there?")
        compile_graph(writer).save("writer.xlsx")
        ran = command(
            "chat",
            "writer.xlsx",
            "--json",
            "--model",
            "any",
            "--base-url",
            server.url,
            "--api-key-file",
            "api_keys.json",
        )
    assert ran.lines[0]["reply"] == "Four."
    assert server.keys == [f"Bearer sk-{each}" for each in ("file", "file", "environment", "file")]
    assert "Are you there?" in str(server.requests[0]["messages"])


def test_a_picture_and_a_page_are_saved():
    picture, page = compile_graph(chatbot).save_visualization(save_folder="new/folder", graph_format="svg")
    assert (picture, page) == (Path("new/folder/chatbot.svg"), Path("new/folder/chatbot.html"))
    assert all('data-node="offer"' in path.read_text(encoding="utf-8") for path in (picture, page))


@pytest.mark.parametrize(
    ("mistake", "kind", "message"),
    [
        (lambda: chatbot(), AutogramsError, "works only in"),
        (lambda: Autogram(None), SheetError, "must be a function"),
        (lambda: compile_graph(lambda: 1), SheetError, "must be a plain def"),
        (lambda: Autogram(chatbot, autogram_config={"a": 1}), AutogramsError, "must be an AutogramConfig"),
        (lambda: Autogram(chatbot, api_keys="gone.json"), AutogramsError, "cannot be opened"),
        (lambda: Autogram(chatbot).reply("hi", {}), AutogramsError, "memory_object must be"),
        (lambda: Autogram(chatbot).load("gone.json"), AutogramsError, "cannot be opened"),
        (lambda: Autogram(chatbot).deserialize("{}"), AutogramsError, "not a saved conversation"),
    ],
)
def test_mistakes_are_explained(mistake, kind, message):
    with pytest.raises(kind, match=message):
        mistake()
