import asyncio
from pathlib import Path

import pytest

from autograms_sheet.runtime.loading import load_graph
from autograms_sheet.simulation.frontier import Frontier
from autograms_sheet.simulation.walk import walk
from autograms_sheet.util.resources import SAMPLE_SHEETS

TRACES = Path(__file__).parents[1] / "fixtures" / "traces"


@pytest.fixture(autouse=True)
def _less_work(monkeypatch):
    """A tenth of the usual effort is enough for sheets this small."""
    monkeypatch.setattr("autograms_sheet.simulation.walk._WORK", 2500)


@pytest.mark.parametrize(
    "source",
    [*sorted(SAMPLE_SHEETS.glob("*.xlsx")), *sorted(TRACES.glob("*.csv"))],
    ids=lambda path: path.stem,
)
def test_sound_sheets_are_clean_and_covered_with_nothing_fetched(command, source, tmp_path, monkeypatch):
    if source.stem in ("self_consistency", "self_modifying"):
        # One needs three rare picks at once, and the other the sandbox in every turn: the usual effort.
        monkeypatch.setattr("autograms_sheet.simulation.walk._WORK", 25_000)
    ran = command("simulate", source, "--json", "-n", 1, "--allow-self-modify")
    assert (ran.status, ran.lines[0]["problems"]) == (0, [])
    assert ran.lines[0]["branch_coverage"] >= 0.85
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("kind", "rule"),
    [
        ("integer", "x == 4711"),
        ("integer", "x < -5"),
        ("integer", "x == Codes[1]['code']"),
        ("number", "0.25 < x < 0.5"),
        ("yes/no", "not x"),
        ("one of: a, b, c", "x == 'c'"),
        ("one of: Codes.code", "x == 73"),
        ("text", "x.lower() == 'open sesame'"),
        ("text", "len(x) > 30"),
        ("", "'refund' in user_reply and 'now' in user_reply"),
        ("date", "x == date(2031, 5, 4)"),
        ("date", "x > today() + timedelta(days=90)"),
        ("date", "x.weekday() == 6"),
        ("time", "x.hour < 9"),
        ("time", "x > time(17, 30)"),
        ("email", "x.endswith('@school.org')"),
        ("phone", "x.startswith('+44')"),
        ("list", "'nuts' in x"),
        ("list", "len(x) > 5"),
    ],
)
def test_answers_are_made_from_the_rules(simulate, kind, rule):
    result = simulate(
        f"""
        | name | action | instruction | transitions | conditions | save as | type   |
        | q    | ask    | Well?       | hit, miss   | {rule}     | x       | {kind} |
        | hit  | end    |             |             |            |         |        |
        | miss | end    |             |             |            |         |        |
        """,
        Codes="| code |\n| 41 |\n| 73 |",
    )
    assert (result.found, result.coverage.fraction) == ([], 1)


def test_decimals_are_written_as_the_locale_reads_them(simulate):
    flow = """
        | name | action | instruction | transitions | conditions | save as | type   |
        | q    | ask    | Wie viel?   | end, end    | x == 1.125 | x       | number |
    """
    assert simulate(flow, settings={"locale": "de-DE"}).coverage.fraction == 1


def test_a_crash_comes_with_its_cell_and_shortest_conversation(command, sheet_file):
    ran = command("simulate", sheet_file("""
        | name  | action     | instruction     | transitions  | conditions                  | save as | type    |
        | hi    | chat_exact | Hi              | small, split | just chats; wants to split  |         |         |
        | small | chat       | Chat.           | hi           |                             |         |         |
        | split | ask        | How many?       |              |                             | n       | integer |
        |       | python     | each = 60 / n   |              |                             |         |         |
        |       | end        | {{ each }} each |              |                             |         |         |
    """), "--json")  # fmt: skip
    [problem] = ran.lines[0]["problems"]
    assert (ran.status, problem["severity"], problem["code"], problem["cell"]) == (1, "error", "crash", "C5")
    assert [line["content"] for line in problem["conversation"]] == ["Hi", "wants to split", "How many?", "0"]


@pytest.mark.parametrize(
    ("action", "instruction", "kind", "use", "severity"),
    [
        ("extract", "the age", "integer", "x + 1", "error"),
        ("extract", "the name", "text", "x.upper()", "error"),
        ("search", "FAQ(user_reply)", "", "x[0]['answer']", "error"),
        ("thought", "Give only a number.", "", "int(x)", "warning"),
        ("thought", "Rate it from 1 to 5.", "integer", "10 / x", "warning"),
    ],
)
def test_a_crash_is_only_a_warning_if_a_guess_may_be_to_blame(
    simulate, action, instruction, kind, use, severity
):
    result = simulate(
        f"""
        | name | action     | instruction   | save as | type   |
        | hi   | chat_exact | Hi            |         |        |
        | get  | {action}   | {instruction} | x       | {kind} |
        | use  | python     | y = {use}     |         |        |
        """,
        FAQ="| question | answer |\n| Open? | Yes. |",
    )
    assert result.found == [(severity, "crash", "C4")]


def test_an_interjection_that_comes_too_early_is_found(simulate):
    result = simulate("""
        | name  | action | instruction      | transitions | save as | type    | interjection   |
        | party | ask    | How many?        |             | n       | integer |                |
        | sure  | ask    | Sure?            | end         | ok      | yes/no  |                |
        | recap | say    | You are {{ n }}. | resume      |         |         | asks for recap |
    """)
    assert (result.found, result.said) == ([("error", "crash", "C4")], [["asks for recap"]])


def test_on_error_is_walked_and_a_staged_failure_is_no_problem(simulate):
    result = simulate("""
        | name  | action  | instruction | transitions | save as | type    | on error |
        | party | ask     | How many?   |             | n       | integer | sorry    |
        |       | call    | f()         |             |         |         | sorry    |
        |       | call    | f()         | end         |         |         |          |
        | sorry | end     | {{ error }} |             |         |         |          |
        | f()   | thought | Think.      | return      |         |         |          |
    """)
    assert (result.found, result.coverage.fraction, len(result.coverage.ways)) == ([], 1, 2)


def test_a_counter_is_followed_to_a_distant_crash(simulate):
    result = simulate("""
        | name | action     | instruction   | transitions |
        | init | python     | left = 40     |             |
        | hi   | chat_exact | Again?        |             |
        |      | python     | left -= 1     |             |
        |      | python     | x = 1 / left  | hi          |
    """)
    assert (result.found, len(result.said[0])) == ([("error", "crash", "C5")], 40)


def test_a_loop_that_some_answer_never_leaves_is_an_error(simulate):
    result = simulate("""
        | name | action | instruction | transitions | conditions | save as | type    |
        | q    | ask    | From?       |             |            | n       | integer |
        | down | python | n -= 2      | end, down   | n == 0     |         |         |
    """, settings={"max steps": 300})  # fmt: skip
    assert (result.found, result.said) == ([("error", "endless-loop", "E3")], [["3"]])


def test_a_loop_that_a_model_can_leave_is_fine(simulate):
    result = simulate("""
        | name  | action  | instruction | transitions  | conditions              | save as |
        | draft | thought | Draft.      | draft, check | needs work; is good     |         |
        | check | thought | Say DONE.   | end, draft   | "DONE" in said          | said    |
    """)
    assert (result.found, result.coverage.fraction) == ([], 1)


@pytest.mark.parametrize(
    ("rule", "count", "found"),
    [
        ("tries >= 3", "tries += 1", []),
        ("tries >= 3", "other = tries + 1", [("error", "dead-end", "E4")]),
        ("n > 10 and n < 5", "other = 1", [("error", "dead-end", "E4")]),
        ("n * n == 144", "other = 1", [("warning", "dead-end", "E4")]),
        ("tries < 0", "tries += 1", [("warning", "dead-end", "E4")]),
    ],
)
def test_a_way_out_that_is_never_taken_is_a_dead_end(simulate, rule, count, found):
    result = simulate(f"""
        | name  | action | instruction | transitions | conditions | save as | type    |
        | init  | python | tries = 0   |             |            |         |         |
        | q     | ask    | Number?     |             |            | n       | integer |
        | count | python | {count}     | bye, q      | {rule}     |         |         |
        | bye   | end    | Bye         |             |            |         |         |
    """)
    assert result.found == found


@pytest.mark.parametrize(("action", "found"), [("chat_exact", [("warning", "dead-end", "D3")]), ("chat", [])])
def test_repeating_fixed_words_is_doubted_but_an_open_chat_is_not(simulate, action, found):
    result = simulate(f"""
        | name | action     | instruction | transitions | conditions    |
        | hi   | chat_exact | Hi          | stay, end   | wants to talk |
        | stay | {action}   | Go on.      | stay        |               |
    """)
    assert result.found == found


def test_a_long_sheet_is_covered_in_a_few_turns_a_branch(simulate):
    rows = [f"| q{i} | ask | Number? | end, next | n == {i + 10} | n | integer |" for i in range(200)]
    result = simulate(
        "\n".join(["| name | action | instruction | transitions | conditions | save as | type |", *rows])
    )
    assert (result.found, result.coverage.fraction) == ([], 1)
    assert result.turns < 20 * len(result.coverage.ways)


def test_the_seed_decides_the_run():
    graph = load_graph(SAMPLE_SHEETS / "support_triage.xlsx")[0]
    first, again, other = (asyncio.run(walk(graph, seed=seed)).coverage.taken for seed in (1, 1, 2))
    assert first == again != other


def form(after, conditions=""):
    return f"""
        | name  | action | instruction | transitions | conditions   | save as | type    | optional |
        | party | ask    | How many?   |             |              | guests  | integer |          |
        | age   | ask    | Age?        | {"end, next" if conditions else ""} | {conditions} | age | integer | yes |
        | check | review |             |             |              |         |         |          |
        | last  | python | {after}     |             |              |         |         |          |
    """


def test_a_skip_is_tried_and_a_review_is_no_dead_end(simulate):
    result = simulate(form("x = 1", "age is None"))
    assert (result.found, result.coverage.fraction) == ([], 1)


def test_a_sum_that_fails_on_a_skipped_answer_is_an_error(simulate):
    result = simulate(form("x = age + 1"))
    assert (result.found, result.said[0][1:]) == ([("error", "crash", "C5")], ["skip", "yes"])


def test_a_no_at_a_review_is_followed_into_each_answer(simulate):
    result = simulate(form("x = 1"), conversations=0)
    # Nothing else leads back to the first row.
    assert (result.found, result.coverage.taken["party", "member"] > 1) == ([], True)


def test_a_question_put_back_to_the_user_is_a_place_of_its_own(chat):
    talk = chat(form("x = 1")).send("2").send("skip")
    frontier, before = Frontier(talk.interpreter.graph, lambda name: True), talk.state
    assert frontier.key(before) != frontier.key(talk.send("no").state)
