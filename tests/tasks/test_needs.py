"""Which models a sheet needs, and that they are fetched before the first line."""

import asyncio

import pytest
from huggingface_hub import constants

import autograms_sheet
from autograms_sheet.cli.terminal import refresh
from autograms_sheet.embeddings import embedder as embeddings
from autograms_sheet.embeddings.files import (
    ENGLISH,
    ENGLISH_RANKER,
    LARGE_ENGLISH,
    MULTILINGUAL,
    MeaningModel,
)
from autograms_sheet.graph.build import build_graph
from autograms_sheet.llm.local.files import ModelFile
from autograms_sheet.llm.names import DEFAULT_MODEL
from autograms_sheet.problems import ModelError
from autograms_sheet.runtime.reloader import Reloader
from autograms_sheet.server.service import Service
from autograms_sheet.tasks import fetching
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.needs import Needs
from autograms_sheet.understanding import reader
from tests.tables import book

HEAD = "| name | action | instruction | transitions | conditions | interjection | type | model |\n"
ENDS = "| a | end | Thank you. | | | | | |\n| b | end | Goodbye. | | | | | |\n"


def flow(*rows):
    return HEAD + "".join(f"| {row} {'| ' * (7 - row.count('|'))}|\n" for row in rows) + ENDS


PLAIN = flow("hi | chat_exact | Hello there. | a")
FORM = flow("hi | ask | How many guests? | a | | | integer")
YES_NO = flow("hi | chat_exact | Shall we go on? | a; b | yes; no")
WORDS = flow("hi | chat_exact | How can I help? | a; b | wants a refund; asks about delivery")
MARKED = flow("hi | chat_exact | What is two and two? | a; b | the answer is correct; the answer is wrong")
WRITES = flow("hi | chat_exact | Hello there. | more", "more | chat | Ask for more. | a")
SEARCHES = flow("hi | chat_exact | Hello there. | find", "find | search | FAQ(user_reply) | a")
CALLS = flow(
    "hi | chat | Greet the user. | a",
    "double(n) | python | n * 2 | return",
    "poem(n) | thought | Write. | return",
)
CHANGES = flow("hi | python | self.remove_node('b') | a")
FAQ = "| question | answer |\n| When do you open? | At nine. |"


def settings(name, value):
    return {"Settings": f"| setting | value |\n| {name} | {value} |"}


SPANISH = settings("language", "Spanish")


@pytest.fixture(autouse=True)
def no_fetching(tmp_path, monkeypatch):
    """In place of the usual stub: the caches are empty, and the transfers alone are stood in for."""

    class Hub(list):
        is_offline = False

        def get(self, source):
            if self.is_offline:
                raise ModelError(f"Could not download {getattr(source, 'repository', source)}.")
            self.append(source)

    async def obtain(file):
        hub.get(file.name)

    hub = Hub()
    monkeypatch.setenv("AUTOGRAMS_SHEET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(MeaningModel, "download", lambda model: hub.get(model))
    monkeypatch.setattr(ModelFile, "obtain", obtain)
    monkeypatch.setattr(reader, "load", lambda: None)
    return hub


@pytest.fixture
def hub(no_fetching):
    return no_fetching


def needs_of(rows, model="local", may_self_modify=False, **tabs):
    graph, problems = build_graph(book(rows, **tabs))
    assert not problems.errors, [str(each) for each in problems.errors]
    return Needs(graph, Models(graph, model, api_key="key").names, may_self_modify=may_self_modify)


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (PLAIN, {}, set()),
        (FORM, {}, set()),
        (YES_NO, {}, set()),
        (WORDS, {}, {LARGE_ENGLISH}),
        (flow("hi | chat_exact | Hello. | a", "out | end | Bye. | | | wants a person"), {}, {LARGE_ENGLISH}),
        (MARKED, {}, {DEFAULT_MODEL}),
        (WRITES, {}, {DEFAULT_MODEL}),
        (WRITES, {"model": "local:some/other"}, {"some/other"}),
        (flow("hi | thought_exact | A note. | a"), {}, set()),
        (SEARCHES, {"FAQ": FAQ}, {ENGLISH, ENGLISH_RANKER}),
        (SEARCHES, {"FAQ": FAQ, **SPANISH}, {MULTILINGUAL}),
        (PLAIN, SPANISH, set()),
        (FORM, SPANISH, set()),
        (YES_NO, SPANISH, {MULTILINGUAL}),
        (FORM, settings("language", "Polish"), {DEFAULT_MODEL}),
        (WORDS, settings("language", "Arabic"), {DEFAULT_MODEL, MULTILINGUAL}),
        (WORDS, settings("similarity shortcut", "no"), {DEFAULT_MODEL}),
        (PLAIN, settings("similarity shortcut", "no"), {DEFAULT_MODEL}),
        (CHANGES, {}, set()),
        (CHANGES, {"may_self_modify": True}, {DEFAULT_MODEL, LARGE_ENGLISH}),
        (WRITES, {"model": "hosted"}, set()),
        (WORDS, {"model": "hosted"}, set()),
        (WORDS, {"model": "hosted", **settings("similarity shortcut", "yes")}, {LARGE_ENGLISH}),
        (SEARCHES, {"model": "hosted", "FAQ": FAQ}, {ENGLISH, ENGLISH_RANKER}),
        (flow("hi | tell | Greet. | a | | | | local"), {"model": "hosted"}, {DEFAULT_MODEL}),
        (flow("hi | tell | Greet. | a | | | | hosted"), {}, {DEFAULT_MODEL}),
        (flow("hi | tell | Greet. | a | | | | hosted"), {"model": "other"}, set()),
        (
            flow("hi | chat_exact | Hello. | sort", "sort | decide | | a; b | the answer is correct; wrong"),
            {},
            {DEFAULT_MODEL, LARGE_ENGLISH},
        ),
        (flow("hi | handoff | One moment. | a; b | yes; no"), {}, {DEFAULT_MODEL}),
    ],
)
def test_what_a_sheet_needs(rows, options, expected):
    assert {need.source for need in needs_of(rows, **options).models} == expected


def test_validate_lists_the_models_with_their_rows(command, sheet_file, hub):
    assert "no download" in command("validate", sheet_file(FORM)).out
    assert (
        f"{DEFAULT_MODEL} (5.1 GB to download)\n    to write: more\n"
        in command("validate", sheet_file(WRITES)).out
    )
    (need,) = command("validate", sheet_file(WORDS), "--json").lines[0]["models"]
    assert (need["name"], need["bytes"], need["here"]) == (LARGE_ENGLISH.repository, 440_000_000, False)
    assert need["rows"] == [{"name": "hi", "tab": "Flow", "cell": "A2", "reason": "to choose a branch"}]
    assert hub == []


def test_the_total_is_announced_and_all_is_fetched_before_the_first_line(command, sheet_file, hub):
    rows = WORDS.replace("| a | end | Thank you. |", "| a | tell | Say sorry. |")
    ran = command("chat", sheet_file(rows))
    assert hub == [LARGE_ENGLISH, DEFAULT_MODEL]
    assert "needs 2 models, 5.5 GB in all" in ran.err
    assert "How can I help?" in ran.out


@pytest.mark.parametrize("name", ["chat", "serve"])
def test_offline_nothing_starts_and_the_rows_are_named(command, sheet_file, hub, tmp_path, name):
    hub.is_offline = True
    ran = command(name, sheet_file(WRITES), "--store", tmp_path / "s.db", *["--port", 0] * (name == "serve"))
    assert (ran.status, ran.out) == (1, "")
    assert f"{DEFAULT_MODEL}. The model is needed to write: more." in ran.err


def test_a_script_needs_only_search_and_starts_even_without_it(command, sheet_file, script_file, hub):
    path = sheet_file(SEARCHES.replace("| a | end |", "| a | tell |"), FAQ=FAQ)
    assert (command("chat", path, "--model", script_file()).status, hub) == (0, [ENGLISH, ENGLISH_RANKER])
    hub.is_offline = True
    assert "Hello there." in command("chat", path, "--model", script_file()).out


def test_a_call_fetches_only_what_it_leads_to(command, sheet_file, hub):
    assert (command("run", sheet_file(CALLS), "--call", "double", "--args", "[2]").status, hub) == (0, [])
    hub.is_offline = True
    with autograms_sheet.load(sheet_file(CALLS)) as agent:
        agent.call("double", 2)
        with pytest.raises(ModelError, match=r"to write: poem\(\)\.$"):
            agent.call("poem", 2)


def test_python_fetches_once_at_a_start_or_a_resume(sheet_file, hub):
    with autograms_sheet.load(sheet_file(WRITES)) as agent:
        assert hub == []
        saved = agent.start().to_json()
        agent.start()
    assert hub == [DEFAULT_MODEL]
    with autograms_sheet.load(sheet_file(WRITES)) as agent:
        agent.resume(saved)
    assert hub == [DEFAULT_MODEL] * 2


def test_a_chat_moves_to_an_edited_sheet_only_once_its_models_are_here(sheet_file, hub):
    path = sheet_file(PLAIN)
    agent = autograms_sheet.load(path)._agent
    first, reloader = agent.interpreter, Reloader(agent, str(path), [])
    sheet_file(WORDS, **SPANISH)
    hub.is_offline = True
    refresh(reloader, force=True)
    assert (agent.interpreter is first, first.models.is_english) == (True, True)
    hub.is_offline = False
    refresh(reloader, force=True)
    assert (agent.interpreter is first, first.models.is_english) == (False, False)
    assert set(hub) == {MULTILINGUAL}


def test_so_does_a_server(sheet_file, hub):
    path = sheet_file(PLAIN)
    agent = autograms_sheet.load(path, store=path.with_suffix(".db"))._agent
    service = Service(reloader := Reloader(agent, str(path), []))
    sheet_file(WRITES)
    hub.is_offline = True
    asyncio.run(service.reload())
    assert (reloader.problems[0].code, "more" in agent.graph.nodes) == ("missing-model", False)
    hub.is_offline = False
    asyncio.run(service.reload())
    assert (hub, "more" in agent.graph.nodes) == ([DEFAULT_MODEL], True)


def test_warming_loads_the_reader_and_the_meaning_model_but_not_for_a_script(monkeypatch, script_file):
    loaded = []
    monkeypatch.setattr(reader, "load", lambda: loaded.append("reader"))
    monkeypatch.setattr(embeddings, "load", loaded.append)
    monkeypatch.setattr(MeaningModel, "is_downloaded", lambda model: True)
    for model in (script_file(), "local"):
        asyncio.run(fetching.warm_up(needs_of(WORDS, model)))
    assert loaded == ["reader", LARGE_ENGLISH]


def test_a_key_alone_chooses_openais_default():
    assert Models(build_graph(book(PLAIN))[0], api_key="key").main_name == "gpt-6-luna"
