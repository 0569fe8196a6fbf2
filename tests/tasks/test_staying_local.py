"""With `local`, no server hears of the conversation, though the environment names one."""

import asyncio

import pytest

import autograms_sheet
from autograms_sheet.llm.local import EmbeddedModel
from autograms_sheet.llm.protocol import Completion, Usage
from autograms_sheet.runtime.reloader import Reloader
from tests.llm.stand_in import StandIn

FLOW = """
    | name     | action     | instruction            | model     |
    | ask      | chat_exact | What is your question? |           |
    | answer   | thought    | Answer it.             | big-model |
    | tell     | chat       | Tell the user.         | big-model |
"""
PLAIN = "| action | instruction |\n| chat | Greet. |"
HOSTED = "| name | action | instruction | transitions | model |\n| hi | chat | Greet. | hi | big-model |"


def model_setting(name):
    return f"| setting | value |\n| model | {name} |"


@pytest.fixture(autouse=True)
def server(monkeypatch, _no_hosted_model):
    async def complete(self, request, on_text=None):
        if on_text:
            on_text("From here.")
        return Completion("From here.", Usage(1))

    monkeypatch.setattr(EmbeddedModel, "complete", complete)
    with StandIn() as stand_in:
        stand_in.rule = lambda body: "From afar."
        monkeypatch.setenv("OPENAI_BASE_URL", stand_in.url)
        monkeypatch.setenv("OPENAI_API_KEY", "key")
        yield stand_in


def opening(path, model=None, **options):
    with autograms_sheet.load(path, model, **options) as agent:
        return agent.start().reply


@pytest.mark.parametrize("name", ["local", "local:some/other", "LOCAL", " local "])
def test_a_rows_hosted_model_gives_way(server, sheet_file, name):
    assert opening(sheet_file(HOSTED), name) == "From here."
    assert opening(sheet_file(HOSTED, Settings=model_setting(name))) == "From here."
    assert server.requests == []


def test_a_hosted_run_still_uses_a_rows_own_model(server, sheet_file):
    assert opening(sheet_file(HOSTED), "small-model") == "From afar."
    assert [body["model"] for body in server.requests] == ["big-model"]
    assert opening(sheet_file(HOSTED.replace("big-model", "local")), "small-model") == "From here."


def test_the_cell_is_named_once(server, command, sheet_file):
    ran = command("chat", sheet_file(FLOW), "--model", "local", say=["Why is the sky blue?"])
    note = 'Flow!D3: local takes the place of "big-model", as this run keeps to this computer.'
    assert ran.err.count(f"{note} The same goes for 1 other row.") == 1
    assert ("From here." in ran.out, server.requests) == (True, [])


def test_an_imported_sheet_keeps_to_it(server, sheet_file):
    library = "| name | action | instruction | transitions | model |\n| poem() | tell | Write. | return | big-model |"
    sheet_file(library, "library.xlsx", Settings=model_setting("big-model"))
    flow = "| action | instruction |\n| function | poem() |\n| end | Bye. |"
    path = sheet_file(flow, Settings="| setting | value |\n| import | library.xlsx |")
    assert ("From here." in opening(path, "local"), server.requests) == (True, [])


def test_a_row_that_the_agent_has_changed_keeps_to_it(server, sheet_file):
    flow = """
        | name | action     | instruction                           | model     |
        | edit | python     | self.update_node("hi", action="chat") |           |
        | hi   | chat_exact | Greet.                                | big-model |
    """
    assert (opening(sheet_file(flow), "local", allow_self_modify=True), server.requests) == ("From here.", [])


def test_simulated_users_and_tests_keep_to_it(server, command, sheet_file):
    path = sheet_file(HOSTED, Tests="| test | expect reply |\n| a | From here |")
    assert command("test", path, "--model", "local", "--no-cache").status == 0
    ran = command("simulate", path, "--model", "local", "--user-model", "local", "-n", 1, "--no-cache")
    assert ("turn" in ran.out, server.requests) == (True, [])


def test_a_sheet_that_asks_for_local_is_revised_here(server, command, sheet_file, tmp_path):
    path = sheet_file(PLAIN, Settings=model_setting("local"))
    ran = command("design", "--from", path, "Be brief", "-o", tmp_path / "new.xlsx")
    assert ("Designing" in ran.err, server.requests) == (True, [])


@pytest.mark.parametrize(
    ("option", "before", "after", "reply"),
    [
        (None, "big-model", "local", "From here."),
        (None, "local", "big-model", "From here."),
        ("big-model", "big-model", "local", "From afar."),
    ],
)
def test_saving_the_settings_can_only_bring_a_run_here(sheet_file, option, before, after, reply):
    with autograms_sheet.load(path := sheet_file(PLAIN, Settings=model_setting(before)), option) as agent:
        reloader = Reloader(agent._agent, str(path), [])
        sheet_file(PLAIN, Settings=model_setting(after))
        assert asyncio.run(reloader.switch_to(reloader.read()))
        assert agent.start().reply == reply
