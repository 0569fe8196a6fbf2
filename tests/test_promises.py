"""What users' programs and files rely on. Add to these lists; never take from them."""

import inspect
import shutil
from datetime import date
from functools import reduce
from pathlib import Path

import pytest
import typer
from openpyxl import load_workbook

import autograms_sheet
from autograms_sheet.cli import make_app
from autograms_sheet.server.app import create_app

SIGNATURES = """
EXIT: data
GOTO: destination
RETURNTO: destination
TRANSITION: transition_question transitions max_turns ADDRESS model
Agent.start: variables
Agent.resume: saved
Agent.session: name
Agent.call: name arguments keywords
Agent.close:
Autogram: root_function autogram_config api_keys test_mode options
Autogram.reply: user_reply memory_object arguments
Autogram.serialize: memory_object
Autogram.deserialize: data
Autogram.save: file memory_object
Autogram.load: file_path
Autogram.close:
AutogramConfig: chatbot_path classifier_path chatbot_type chatbot_proxy_port default_prompt max_tokens chatbot_max_input_len chatbot_generation_args others
GraphBuilder: settings
GraphBuilder.add_node: name action instruction transitions conditions columns
GraphBuilder.add_table: name rows
GraphBuilder.validate:
GraphBuilder.save: path
GraphBuilder.save_visualization: save_folder graph_format
Memory.serialize:
Memory.save: file
Problem: severity code message address
Session.send: message on_text
Session.restart:
Session.save_sheet: path
Session.to_json:
Turn: reply visited variables done model_calls with_person buttons asks sources
append_system_prompt: text ADDRESS
autograms_function: conv_scope
autograms_node: function
compile_graph: function
extract_code: input_string code_type merge_blocks
extract_last_user_reply:
generate_fixed_dict: instruction keys ADDRESS model temperature
generate_fixed_list: instruction num_items ADDRESS model temperature
generate_list: instruction ADDRESS model temperature
generate_list_of_dicts: instruction keys ADDRESS model temperature
generate_object: instruction obj_structure ADDRESS model temperature
load: source model base_url api_keys encoding root store allow_self_modify allow_tools secrets
location: ADDRESS
multiple_choice: question choices max_turns ADDRESS model
reply: text ADDRESS
reply_instruction: instruction ADDRESS model temperature
reply_suffix: instruction ADDRESS model temperature
set_system_prompt: text ADDRESS
silent_thought: instruction
thought: instruction ADDRESS model temperature
yes_or_no: question max_turns ADDRESS model
"""
OTHER_NAMES = """
Agent AutogramsError AutogramsError.to_dict Memory Memory.done Memory.variables ModelError RunError SheetError
Session Session.reply Session.done Session.variables Session.messages Problem.to_dict Turn.to_dict
"""
COMMANDS = """
new: file --template --from
validate: source --json --annotate --root --encoding
chat: source --model --base-url --api-key-file --trace --json --session --store --restart --set --contact --allow-tools --secret --allow-self-modify --root --encoding
graph: source --output -o --root --encoding
run: source --call --args --model --base-url --api-key-file --trace --json --store --allow-tools --secret --allow-self-modify --root --encoding
batch: source table --call --output -o --spread --parallel --restart --store --model --base-url --api-key-file --allow-tools --secret --allow-self-modify --root --encoding
test: source --model --base-url --api-key-file --only --junit --graph --no-cache --json --allow-tools --secret --allow-self-modify --root --encoding
replay: source --store --last --json --model --base-url --api-key-file --root --encoding
simulate: source -n --seed --user-model --model --base-url --api-key-file --graph --no-cache --json --allow-self-modify --root --encoding
serve: source --port --host --allow-host --channel --store --keep-days --rate-limit --notify --results --model --base-url --api-key-file --allow-tools --secret --allow-self-modify --root --encoding
invite: source table --output -o --url --send --to --country --round --yes -y --model --base-url --api-key-file --allow-tools --secret --store --root --encoding
export: --output -o --store
forget: --store --session --contact --older-than
convert: source --output -o --encoding
translate: source --to --output -o --model --base-url --api-key-file --encoding
design: request --output -o --from --model --base-url --api-key-file --trace --json --encoding
optimize: source --output -o --data --call --expect --score --rule --only --connect --call-cost --max-calls --max-minutes --max-cases --rounds --seed --model --rewrite-model --base-url --api-key-file --no-cache --json --allow-tools --secret --allow-self-modify --encoding
compile: file --output -o --root
"""
ROUTES = """
/api/sessions: post
/api/sessions/{session}/messages: post
/api/sessions/{session}/cancel: post
/api/sessions/{session}: get delete
/api/sessions/{session}/files: post
/api/sessions/{session}/files/{name}: get
/api/sessions/{session}/replies: post
/api/sessions/{session}/give-back: post
/v1/chat/completions: post
/v1/models: get
/v1/models/{model}: get
/channels/whatsapp: get post
/channels/sms: post
/healthz: get
"""
FORMAT_1 = Path(__file__).parent / "fixtures" / "format_1"
LAST_REPLY = "Zoë comes on 2030-05-06. Visits: {}.\n\nWritten while talking."


def entries(text):
    return {
        name: rest.split() for name, _, rest in (line.partition(":") for line in text.strip().splitlines())
    }


def public(name):
    return reduce(getattr, name.split("."), autograms_sheet)


def test_the_public_names():
    names = [*entries(SIGNATURES), *OTHER_NAMES.split()]
    assert {name.split(".")[0] for name in names} == set(autograms_sheet.__all__)
    assert all(public(name) is not None for name in names)


@pytest.mark.parametrize(("name", "parameters"), entries(SIGNATURES).items())
def test_the_parameters(name, parameters):
    assert [each for each in inspect.signature(public(name)).parameters if each != "self"] == parameters


def test_the_commands_and_their_options():
    commands = typer.main.get_command(make_app()).commands
    found = {name: {each for p in command.params for each in p.opts} for name, command in commands.items()}
    assert found == {name: set(options) for name, options in entries(COMMANDS).items()}


def test_the_routes():
    paths = create_app(None, None).openapi()["paths"]
    assert {path: list(methods) for path, methods in paths.items()} == entries(ROUTES)


@pytest.fixture
def format_1(tmp_path):
    """One conversation is finished. The other waits inside a call, holds a date, and has added a row."""
    return shutil.copytree(FORMAT_1, tmp_path / "format_1")


def test_a_session_saved_in_format_1_goes_on(format_1):
    with autograms_sheet.load(format_1 / "agent", allow_self_modify=True) as agent:
        session = agent.resume((format_1 / "session.json").read_text(encoding="utf-8"))
        assert session.variables == {"person": "Zoë", "chosen": date(2030, 5, 6)}
        assert [each["content"] for each in session.messages[1::2]] == ["Zoë", "2030-05-06"]
        assert session.send("yes").reply == LAST_REPLY.format(2)


def test_a_store_in_format_1_goes_on(format_1, command):
    options = ["--store", format_1 / "store.db", "--session", "halfway", "--allow-self-modify", "--json"]
    ran = command("chat", format_1 / "agent", *options, say=["yes"])
    assert [line["reply"] for line in ran.lines] == [LAST_REPLY.format(3)]


def test_a_store_in_format_1_exports_whole(format_1, command):
    assert command("export", "--store", format_1 / "store.db", "-o", format_1 / "out.xlsx").status == 0
    cells = {cell for tab in load_workbook(format_1 / "out.xlsx") for row in tab.values for cell in row}
    assert {"finished", "halfway", "Bo", "Which day, Zoë?", "Is 2030-03-04 right?"} <= cells
