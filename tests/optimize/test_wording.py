"""Examples, conditions, instructions and worked examples, through the command and a model server."""

import pytest

from tests.optimize.sheets import ROUTER, SHOUTER, SHOUTS, THROUGH_LOUD, WORDS, routing_tests, table


def scores(result):
    return result.held_out["before"]["passed"], result.held_out["after"]["passed"], result.held_out["cases"]


def better_condition(prompt):
    return (
        '"wants a refund."' if "Description: queue one" in prompt else "New description: asks about a parcel"
    )


def test_examples_mend_wrong_routing_and_the_copy_passes_its_tests(optimize, sheet_file, command, toy):
    result = optimize(sheet_file(ROUTER, Tests=routing_tests()))
    assert scores(result) == (0, 4, 4)
    assert [change["cell"] for change in result.changes] == ["G2", "G3"]
    assert result.kinds["conditions"] == "not tried: every search case passes"
    assert command("test", result.out, "--model", "toy", "--base-url", toy.url).status == 0


def test_the_search_never_sees_a_held_out_case(optimize, sheet_file, toy):
    toy.rewrites = better_condition
    result = optimize(sheet_file(ROUTER, Tests=routing_tests()), "--only", "conditions")
    learnt = "".join(prompt for prompt in toy.prompts if "only the new" in prompt)
    assert "refund" in learnt
    assert not [name for name in result.held_out["names"] if name in learnt]


def test_conditions_are_reworded_in_a_shared_cell_and_rules_are_left(optimize, sheet_file, toy):
    toy.rewrites = better_condition
    flow = """
        | name    | action     | instruction | transitions          | conditions                                  |
        | hello   | chat_exact | Hi!         | end, money, parcels  | user_reply == "bye"; queue one; "queue two" |
        | money   | end        | Refunded.   |                      |                                             |
        | parcels | end        | On its way. |                      |                                             |
    """
    result = optimize(sheet_file(flow, Tests=routing_tests()), "--only", "conditions")
    assert [c["new"] for c in result.changes] == [
        'user_reply == "bye"\nwants a refund\n"asks about a parcel"'
    ]
    assert scores(result) == (0, 4, 4)


def test_the_right_branch_is_found_from_a_reply_and_for_an_interjection(optimize, sheet_file):
    flow = """
        | name  | action     | instruction | transitions | conditions | interjection | examples |
        | hello | chat_exact | Hi!         | step        | queue one  |              | cash     |
        | step  | python     | x = 1       |             |            |              |          |
        |       | end        | Refunded.   |             |            |              |          |
        | track | say        | On its way. | resume      |            | queue two    |          |
    """
    tests = (
        routing_tests()
        .replace("node", "reply")
        .replace("| money", "| Refunded")
        .replace("| parcels", "| its way")
    )
    result = optimize(sheet_file(flow, Tests=tests))
    added = {
        change["cell"]: [line.split()[0] for line in change["new"].splitlines()] for change in result.changes
    }
    assert added == {"G2": ["cash", *["refund"] * 4], "G5": ["parcel"] * 4}


def test_an_instruction_is_rewritten_by_the_stronger_model(optimize, sheet_file, toy):
    toy.rewrites = lambda prompt: "```\nShout <{{word}}>\n```"
    source = sheet_file(SHOUTER.replace("Repeat", "said = Repeat"), Cases=SHOUTS)
    result = optimize(source, "--data", source, *THROUGH_LOUD, "--rewrite-model", "strong")
    assert [change["new"] for change in result.changes] == ["said = Shout <{{ word }}>"]
    assert scores(result) == (0, 4, 4)
    asked = {
        (request["model"], "Reply with only" in prompt)
        for request, prompt in zip(toy.requests, toy.prompts, strict=True)
    }
    assert asked == {("toy", False), ("strong", True)}
    rewriting = next(prompt for prompt in toy.prompts if "better instruction" in prompt)
    assert "of this kind: loud words\nThey are bare" in rewriting


@pytest.mark.parametrize(
    "reply", ["Shout <{{ word }}> {{ secret }}", "x = Shout <{{ word }}>", "Shout <{{ word }}> {% if"]
)
def test_a_rewrite_that_is_more_than_wording_is_refused(optimize, sheet_file, toy, reply):
    toy.rewrites = lambda prompt: reply
    source = sheet_file(SHOUTER, Cases=SHOUTS)
    result = optimize(source, "--data", source, *THROUGH_LOUD, "--only", "instructions", "--rounds", 2)
    assert result.changes == []
    assert result.summary.startswith("Nothing helped, so nothing was changed.")


def test_worked_examples_come_from_the_table_and_stay_text(optimize, sheet_file):
    flow = SHOUTER.replace("loud(word)", "loud(word, aside)")
    rows = [(word, "{{ 7 * 7 }} $word", f"{word.upper()}!!1") for word in WORDS]
    source = sheet_file(flow, Cases=table(["word", "aside", "right"], rows))
    result = optimize(source, "--data", source, *THROUGH_LOUD, "--only", "worked examples")
    (change,) = result.changes
    assert "aside: { { 7 * 7 }} \\$word → " in change["new"]
    assert change["new"].endswith("!!1\n\nRepeat <{{ word }}>")
    assert scores(result) == (0, 4, 4)


def test_a_change_that_is_worse_on_the_held_out_cases_is_dropped(optimize, sheet_file, toy):
    """The one failing case is searched on, and what mends it breaks the other."""
    toy.rewrites = lambda prompt: "Shout <{{ word }}>"
    source = sheet_file(SHOUTER, Cases=table(["word", "right"], [("drum", "drum"), ("apple", "APPLE!!1")]))
    result = optimize(source, "--data", source, *THROUGH_LOUD)
    assert result.kinds["instructions"] == "dropped: worse on the held-out cases"
    assert (result.changes, scores(result)) == ([], (1, 1, 1))
    assert result.book["Flow"]["C2"].value == "Repeat <{{ word }}>"


def test_locked_rows_and_branches_are_left_alone(optimize, sheet_file):
    branch = optimize(
        sheet_file(ROUTER.replace("queue two  |  ", "queue two | legal [Locked]"), Tests=routing_tests())
    )
    assert [change["cell"] for change in branch.changes] == ["G2"]
    row = optimize(
        sheet_file(ROUTER.replace("queue one  |  ", "queue one | [locked]"), Tests=routing_tests())
    )
    assert row.changes == []
    assert "Locked, and so left alone: hello." in row.notes
