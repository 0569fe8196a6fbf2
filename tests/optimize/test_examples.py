"""A router's messages become examples: where they are put, and what the reader's doubts do."""

from io import BytesIO
from urllib.parse import unquote
from zipfile import ZipFile

import openpyxl
import pytest
from openpyxl.comments import Comment
from openpyxl.formatting.rule import FormulaRule
from openpyxl.workbook.defined_name import DefinedName
from openpyxl.worksheet.datavalidation import DataValidation

from autograms_sheet.engine.interpreter import Interpreter
from autograms_sheet.graph.build import build_graph
from autograms_sheet.llm.cache import ResponseCache
from autograms_sheet.optimize import run, sources
from autograms_sheet.optimize.meter import Meter
from autograms_sheet.optimize.new_rows import NewRows, below
from autograms_sheet.optimize.parts import Editor, Kind, Part
from autograms_sheet.optimize.report import CHANGED
from autograms_sheet.problems import Address
from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.tasks.choose import Models
from autograms_sheet.tasks.classify import by_reader
from autograms_sheet.tasks.protocol import Understanding
from tests.llm.stand_in import Answer, Loopback
from tests.optimize.conftest import words
from tests.optimize.sheets import ROUTER, WORDS, routing_tests, table, texts
from tests.tables import book

SHARED = """
    | name    | action     | instruction | transitions         | conditions |
    | hello   | chat_exact | Hi!         | money, parcels, end | one; two   |
    | money   | end        | Refunded.   |                     |            |
    | parcels | end        | On its way. |                     |            |
"""
EVERY_MESSAGE = [sorted(f"{topic} {word}{topic[0]}" for word in WORDS[:4]) for topic in ("refund", "parcel")]


def examples(file):
    graph, problems = load_graph(file)
    assert not problems
    return [sorted(branch.examples) for branch in graph.nodes["hello"].branches if branch.kind == "words"]


def test_every_message_is_used_once_the_score_is_taken(optimize, sheet_file):
    result = optimize(sheet_file(ROUTER, Tests=routing_tests()))
    assert examples(result.out) == EVERY_MESSAGE
    assert result.examples_added_after_scoring == 4
    assert any("passes 8 of the 8 cases, but it has seen" in text for text in texts(result.book["Report"]))
    again = optimize(result.out, out="again.xlsx")
    assert again.changes == []
    assert any("In 4 held-out cases, a message is already" in note for note in again.notes)


def test_the_score_owes_nothing_to_the_held_out_messages(optimize, sheet_file, command, toy):
    unalike = table(["test", "user", "expect node"], [(word, word, "money") for word in WORDS])
    result = optimize(sheet_file(ROUTER, Tests=unalike))
    assert result.held_out["after"]["passed"] == 0
    assert command("test", result.out, "--model", "toy", "--base-url", toy.url).status == 0


def test_branches_that_share_a_row_get_a_row_each_and_the_authors_work_moves_down(optimize, sheet_file):
    source = sheet_file(SHARED, Tests=routing_tests())
    own = openpyxl.load_workbook(source)
    own["Flow"]["C3"].comment = Comment("Ask Sam", "Jo")
    own["Flow"].row_dimensions[3].height = 77
    own["Flow"].merge_cells("C4:C5")
    own.save(source)
    result = optimize(source)
    flow = result.book["Flow"]
    assert [[cell.value for cell in row] for row in flow["D2:E4"]] == [
        ["money", "one"],
        ["parcels", "two"],
        ["end", "otherwise"],
    ]
    assert examples(result.out) == EVERY_MESSAGE
    assert (flow["C5"].comment.text, flow.row_dimensions[5].height) == ("Ask Sam", 77)
    assert str(flow.merged_cells) == "C6:C7"
    assert {flow[change["cell"]].fill.fgColor.rgb for change in result.changes} == {CHANGED}
    assert any("2 more rows" in note for note in result.notes)


def test_a_formula_never_points_at_a_row_that_has_moved(optimize, sheet_file):
    source = sheet_file(SHARED, Tests=routing_tests())
    own = openpyxl.load_workbook(source)
    own.create_sheet("Sums")["A1"] = "=Flow!C3"
    own.save(source)
    result = optimize(source)
    assert examples(result.out) == EVERY_MESSAGE
    assert result.book["Sums"]["A1"].value == "=Flow!C5"
    assert result.book["Flow"]["C5"].value == "Refunded."


def test_results_of_formulas_names_and_rules_follow_their_rows(optimize, sheet_file):
    source = sheet_file(SHARED, Tests=routing_tests())
    own = openpyxl.load_workbook(source)
    own["Flow"]["C4"] = '=C3&"!"'
    own["Flow"].conditional_formatting.add("C3:C4", FormulaRule(['$B3="end"']))
    own["Flow"].add_data_validation(DataValidation("list", "$A$2:$A$4", sqref="D3:D1048576"))
    own.defined_names["refund"] = DefinedName("refund", attr_text="Flow!$C$3")
    own.save(saved := BytesIO())
    # openpyxl stores no result for a formula, where Excel would.
    with ZipFile(saved) as package, ZipFile(source, "w") as with_result:
        for part in package.namelist():
            xml = package.read(part).replace(b'<c r="C4"', b'<c r="C4" t="str"', b"<f>" in package.read(part))
            with_result.writestr(part, xml.replace(b"</f><v />", b"</f><v>Refunded.!</v>"))
    result = optimize(source)
    flow = result.book["Flow"]
    assert (flow["C6"].value, result.book.defined_names["refund"].value) == ('=C5&"!"', "Flow!$C$5")
    assert load_graph(result.out)[0].nodes["parcels"].text.source == "Refunded.!"
    assert [(str(each.sqref), each.rules[0].formula) for each in flow.conditional_formatting] == [
        ("C5:C6", ['$B5="end"'])
    ]
    [choices] = flow.data_validations.dataValidation
    assert (str(choices.sqref), choices.formula1) == ("D5:D1048576", "$A$2:$A$6")


@pytest.mark.parametrize(
    ("formula", "tab", "moved"),
    [
        ("=A2+$B$3+SUM(C1:C9)+SUM(3:4)+SUM(A:A)+3", "Jo's 3", "=A2+$B$4+SUM(C1:C10)+SUM(4:5)+SUM(A:A)+3"),
        ("=A3+'Jo''s 3'!A3:B4+'JO''S 3'!A3+Q3!A3", "Sums", "=A3+'Jo''s 3'!A4:B5+'JO''S 3'!A4+Q3!A3"),
        ('=LOG10(A3)&"A3"&Sales[Q3]&rate_A3&1E5&[1]Sums!A3', "Jo's 3", '=LOG10(A4)&"A3"&Sales[Q3]&rate_A3&1E5&[1]Sums!A3'),
        ("='Plan A3'!A:A+'Plan A3'!A3+A3", "Jo's 3", "='Plan A3'!A:A+'Plan A3'!A3+A4"),
    ],
)  # fmt: skip
def test_only_references_to_rows_that_moved_are_changed(formula, tab, moved):
    assert NewRows([Address("Jo's 3", below(2, 1), 1)]).moved(formula, tab) == moved


def test_a_search_acts_on_the_world_once_a_case_and_never_on_a_branch_that_it_only_tries(
    optimize, sheet_file
):
    flow = """
        | name    | action     | instruction                       | transitions | conditions  | save as |
        | hello   | chat_exact | Hi!                               | close       | queue zero  | said    |
        |         |            |                                   | money       | queue one   |         |
        |         |            |                                   | parcels     | queue two   |         |
        | close   | tool       | post(what="close", text=said)     | end         |             |         |
        | money   | tool       | post(what="money", text=said)     |             |             |         |
        | paid    | end        | Refunded.                         |             |             |         |
        | parcels | end        | On its way.                       |             |             |         |
    """

    class Bank(Loopback):
        def answer(self, method, path, headers, body):
            posts.append(unquote(path))
            return Answer(b"{}")

    posts = []
    with Bank() as bank:
        tools = table(
            ["name", "description", "kind", "target", "parameters"],
            [("post", "Acts", "http", f"POST {bank.address}/{{what}}/{{text}}", "what, text")],
        )
        tests = routing_tests().replace("| money |", "| paid |")
        result = optimize(sheet_file(flow, Tests=tests, Tools=tools), "--allow-tools", "--only", "examples")
    assert (result.held_out["before"]["passed"], result.held_out["after"]["passed"]) == (0, 4)
    assert sorted(posts) == [f"/money/{message}" for message in EVERY_MESSAGE[0]]


@pytest.mark.parametrize("name", ["agent", "agent.xlsx"])
def test_messages_stay_text_from_csv_files_and_workbooks(optimize, sheet_file, name):
    tests = routing_tests().replace("refund", "=refund(1); {{ 7 * 7 }} $x")
    result = optimize(sheet_file(SHARED, name, Tests=tests))
    assert examples(result.out)[0] == [f"=refund(1); {{{{ 7 * 7 }}}} $x {word}r" for word in WORDS[:4]]
    assert result.book["Flow"]["F2"].data_type == "s"


@pytest.mark.parametrize("branches", ["a, b | one; two | help me", "a | one |", "a, b, closest | one; two |"])
def test_an_interjection_and_the_branches_on_its_row_keep_their_own_examples(branches):
    flow = f"""
        | name  | action     | instruction | interjection | transitions | conditions | examples |
        | hello | chat_exact | Hi!         | is lost      | {branches} |
        | a     | end        | A.          |
        | b     | end        | B.          |
    """
    editor = Editor(build_graph(book(flow))[0])
    changes = {Part(Kind.EXAMPLES, "hello"): "where am I", Part(Kind.EXAMPLES, "hello", 0): "first"}
    assert all(map(editor.may_change, changes))
    old, new = editor.graph.nodes["hello"], editor.graph_with(changes).nodes["hello"]
    assert set(new.interjection.examples) == {*old.interjection.examples, "where am I"}
    assert [branch.examples for branch in new.branches] == [("first",), ()][: len(old.branches)]


def test_transition_choices_are_left_as_they_are_with_advice(optimize, sheet_file):
    flow = SHARED.replace("conditions", "transition choice a | transition choice b")
    flow = flow.replace(", end | one; two", " | one | two")
    result = optimize(sheet_file(flow, Tests=routing_tests()), "--only", "examples")
    assert result.changes == []
    assert any("The branches of hello have no cell for examples" in note for note in result.notes)


@pytest.fixture
def with_reader(monkeypatch, tmp_path):
    """Optimises under `local`, with a reader that leans to the first branch and is sure only of examples."""

    async def understand(_likeness, question, _same):
        said = words(question.exchange[-1].content)
        for index, option in enumerate(question.options):
            if said & words(" ".join(option.examples)):
                return Understanding(index, "reader", confidence=0.99, likely=[index])
        return Understanding(0, "reader", confidence=0.5, likely=[0, 1])

    async def complete(*_):
        pytest.fail("The language model was asked.")

    monkeypatch.setattr(by_reader, "understand", understand)
    monkeypatch.setattr("autograms_sheet.llm.local.EmbeddedModel.complete", complete)

    def optimized(flow, tests):
        graph, meter = build_graph(book(flow, Tests=tests))[0], Meter(ResponseCache(tmp_path))
        models, cases = Models(graph, "local", None, meter.wrap), sources.read_conversations(graph)[0]
        plan = run.Plan(spares_rewriter=True)
        return run.optimize(Interpreter(graph, models), cases, meter, models.main.language_model, plan)

    return optimized


def test_asking_back_is_a_miss_that_an_example_cures_even_when_the_guess_was_right(with_reader):
    result = with_reader(ROUTER, routing_tests())
    assert [trial.attempt.passed for trial in (*result.before, *result.after)] == [False] * 4 + [True] * 4
    added = [sorted(result.changes[Part(Kind.EXAMPLES, "hello", n)].splitlines()) for n in (0, 1)]
    assert added == EVERY_MESSAGE


def test_a_message_that_a_test_wants_asked_about_is_no_example(with_reader):
    tests = f"{routing_tests()}\n| vague | something vague | hello |"
    assert "vague" not in "".join(with_reader(ROUTER, tests).changes.values())


def test_no_language_model_is_loaded_to_reword_a_sheet_that_needs_none(with_reader):
    too_long = "".join(f"\n| {letter} | {letter * 600} | money |" for letter in "xy")
    result = with_reader(ROUTER, routing_tests() + too_long)
    assert result.verdicts[Kind.EXAMPLES].outcome == "kept"
    assert "need no language model" in result.verdicts[Kind.CONDITIONS].outcome
