"""The only if, valid if and invalid message columns, in a conversation."""

import random

import pytest

from autograms_sheet import RunError

PETS = """
    | name  | action | instruction               | save as | type    | only if | valid if  | invalid message          |
    | has   | ask    | A pet?                    | has_pet | yes/no  |         |           |                          |
    | old   | ask    | How old is it?            | age     | integer | has_pet | age <= 40 | No pet lives to {{age}}. |
    | vet   | say    | Ask about our senior plan.|         |         | age > 9 |           |                          |
    | stay  | ask    | How many nights?          | nights  | integer |         |           |                          |
    | check | review |                           |         |         |         |           |                          |
    | done  | end    | Age: {{ age }}.           |         |         |         |           |                          |
"""


def said(talk, *messages):
    for message in messages:
        talk.send(message)
    return talk


def test_a_row_is_passed_unless_its_rule_holds(chat):
    talk = chat(PETS).send("no")
    assert (talk.reply, talk.visited) == ("How many nights?", ["stay"])
    assert talk.variables == {"has_pet": False, "age": None}
    assert "age" not in talk.send("2").reply
    assert talk.send("yes").reply == "Age: ."
    assert said(chat(PETS), "yes", "12").reply == "Ask about our senior plan.\n\nHow many nights?"


def test_an_answer_that_breaks_its_rule_is_asked_for_again(chat):
    talk = said(chat(PETS), "yes", "99")
    assert (talk.reply, "age" in talk.variables) == ("No pet lives to 99.\n\nHow old is it?", False)
    assert talk.send("it is ninety, I think", generations=[90]).reply.startswith("No pet lives to 90.")
    assert talk.send("4").variables["age"] == 4


def test_an_early_answer_is_checked_and_is_dropped_if_its_row_is_passed(chat):
    talk = chat(PETS).send("I do, aged 99", generations=[{"has_pet": True, "age": 99}])
    assert (talk.reply, "age" in talk.variables) == ("No pet lives to 99.\n\nHow old is it?", False)
    talk = chat(PETS).send("It died at 9", generations=[{"has_pet": False, "age": 9}])
    assert (talk.variables["age"], talk.state.early_answers) == (None, {})


def test_a_correction_that_flips_the_rule_clears_the_row_or_asks_it(chat):
    talk = said(chat(PETS), "yes", "4", "2").send("actually no pet", generations=[{"has_pet": False}])
    assert talk.variables == {"has_pet": False, "age": None, "nights": 2}
    talk.send("sorry, I do have a pet", generations=[{"has_pet": True}])
    assert talk.reply.endswith("How old is it?")
    assert talk.send("5").reply.endswith("- age: 5\n- nights: 2\n\nIs that right?")


def test_a_correction_that_breaks_its_rule_changes_nothing(chat):
    talk = said(chat(PETS), "yes", "4").send("actually it is 99", generations=[{"age": 99}])
    assert talk.reply == "No pet lives to 99. I have not changed age.\n\nHow many nights?"
    assert talk.variables["age"] == 4
    talk.send("2").send("99 years, 3 nights", generations=[{"age": 99, "nights": 3}])
    assert (talk.variables["age"], talk.variables["nights"]) == (4, 3)
    assert talk.reply.startswith("No pet lives to 99. I have not changed age.\n\nI have changed nights to 3.")


def test_an_answer_that_a_correction_makes_invalid_is_asked_again(chat):
    flow = """
        | action | instruction | save as | type    | valid if   | invalid message     |
        | ask    | From?       | low     | integer |            |                     |
        | ask    | To?         | high    | integer | high > low | Go above {{ low }}. |
        | review |             |         |         |            |                     |
    """
    talk = said(chat(flow), "1", "5").send("make low 7", generations=[{"low": 7}])
    assert (talk.reply, talk.variables) == ("I have changed low to 7.\n\nGo above 7.\n\nTo?", {"low": 7})
    talk = said(chat(flow), "1", "5").send("from -5 to 0", generations=[{"low": -5, "high": 0}])
    assert talk.variables == {"low": -5, "high": 0}


def test_invalid_answers_count_as_tries_and_a_skip_is_not_checked(chat):
    flow = """
        | name | action | instruction  | save as | type    | optional | valid if | on error |
        |      | ask    | Age?         | age     | integer | yes      | age > 17 | out      |
        |      | end    | In.          |         |         |          |          |          |
        | out  | end    | {{ error }}  |         |         |          |          |          |
    """
    assert chat(flow).send("skip").reply == "In."
    assert chat(flow).send("3").reply == "Sorry, I cannot accept that answer.\n\nAge?"
    assert chat(flow, settings={"retry message": "Eh?"}).send("3").reply == "Eh?\n\nAge?"
    assert said(chat(flow), "3", "4.5", "5").reply.startswith("No answer could be read in 3 tries.")


def test_the_answer_is_checked_before_the_branches_see_it(chat):
    flow = """
        | name | action | instruction | transitions | conditions  | save as | type    | valid if |
        |      | ask    | How many?   | end, end    | 10 / n > 1  | n       | integer | n != 0   |
    """
    assert not chat(flow).send("0").done


def test_a_rule_on_the_last_message_is_not_tested_again_when_the_row_asks_again(chat):
    flow = """
        | name | action     | instruction | transitions | save as | only if                | valid if            | interjection |
        |      | chat_exact | Hello       |             |         |                        |                     |              |
        |      | chat_exact | Order?      |             | order   | "refund" in user_reply | len(user_reply) > 3 |              |
        |      | end        | Bye         |             |         |                        |                     |              |
        | time | say        | Nine.       | resume      |         |                        |                     | asks hours   |
    """
    talk = said(chat(flow), "a refund", "x")
    assert talk.reply.endswith("Order?")
    assert talk.send("hours?", decisions=["time"]).reply == "Nine.\n\nOrder?"


def test_each_round_of_a_loop_tests_the_rule_afresh(chat):
    flow = """
        | name | action | instruction      | transitions | save as | type    | only if |
        | top  | ask    | Count?           |             | n       | integer |         |
        |      | ask    | Size?            |             | size    | integer | n > 0   |
        |      | say    | Got {{ size }}.  | top         |         |         |         |
    """
    talk = chat(flow)
    replies = [talk.send(each).reply.split("\n")[0] for each in ("1", "7", "0", "2")]
    assert replies == ["Size?", "Got 7.", "Got .", "Size?"]


@pytest.mark.parametrize(("age", "reply", "visited"), [(3, "Too young.", ["no"]), (30, "None", ["out"])])
def test_any_action_can_be_passed(chat, age, reply, visited):
    flow = """
        | name | action | instruction        | transitions | conditions | save as | type    | only if  |
        |      | ask    | Age?               |             |            | age     | integer |          |
        | no   | end    | Too young.         |             |            |         |         | age < 18 |
        |      | tool   | calculate("1 / 0") |             |            | sum     |         | age > 99 |
        |      | python | extra = 1          |             |            |         |         | FALSE    |
        |      | decide |                    | no, on      | age > 0    |         |         | age > 99 |
        | on   | ask    | Since?             | no, out     | years < 2  | years   | integer | age > 99 |
        | out  | end    | {{ "None" if sum is none and extra is none }} | | | |   |          |
    """
    talk = chat(flow).send(str(age))
    assert (talk.reply, talk.visited, talk.done) == (reply, visited, True)


@pytest.mark.parametrize(
    ("rule", "holds"), [("a > 1", False), ("a > 1 or b == 2", True), ("not a > 1", False)]
)
def test_a_rule_about_a_row_that_was_passed(chat, rule, holds):
    flow = f"""
        | action | instruction | save as | type    | only if | valid if |
        | ask    | A?          | a       | integer | FALSE   |          |
        | ask    | B?          | b       | integer |         | b > a    |
        | say    | Yes         |         |         | {rule}  |          |
    """
    talk = chat(flow).send("2")
    assert (talk.done, talk.reply == "Yes") == (True, holds)


@pytest.mark.parametrize(("only_if", "valid_if", "cell"), [("1 / n > 0", "", "E3"), ("", "m / n > 0", "F3")])
def test_a_rule_that_fails_names_its_cell(chat, only_if, valid_if, cell):
    flow = f"""
        | action | instruction | save as | type    | only if   | valid if   |
        | ask    | N?          | n       | integer |           |            |
        | ask    | M?          | m       | integer | {only_if} | {valid_if} |
    """
    with pytest.raises(RunError) as failure:
        said(chat(flow), "0", "1")
    assert failure.value.address.cell == cell


def test_a_first_row_and_a_call_in_a_loop_can_be_passed(chat):
    flow = """
        | name    | action | instruction | transitions | save as | for each       | only if |
        |         | say    | Never.      |             |         |                | FALSE   |
        |         | call   | half(n)     | end         | halves  | n in [2, 3, 4] |         |
        | half(n) | python | n // 2      | return h    | h       |                | n != 3  |
    """
    talk = chat(flow)
    assert (talk.reply, talk.variables["halves"]) == (None, [1, None, 2])


def test_rules_that_are_added_under_a_waiting_conversation_hold_from_then_on(chat, agent):
    def flow(only_if="", valid_if=""):
        return f"""
            | action | instruction | save as | type    | only if   | valid if   |
            | ask    | A?          | a       | integer |           |            |
            | ask    | B?          | b       | integer |           | {valid_if} |
            | ask    | C?          | c       | integer | {only_if} |            |
            | end    | Bye.        |         |         |           |            |
        """

    edited = agent(flow("a > 5", "b > a"))
    edited.state = chat(flow()).send("3").state
    assert edited.send("1").reply.endswith("B?")
    assert (edited.send("4").reply, edited.variables) == ("Bye.", {"a": 3, "b": 4, "c": None})


@pytest.mark.parametrize("seed", range(3))
def test_the_rules_hold_at_the_review_whatever_was_said_early_or_corrected(chat, seed):
    flow = """
        | name  | action | instruction | save as | type    | only if | valid if   |
        |       | ask    | A?          | a       | 0 to 5  |         | a != 1     |
        |       | ask    | B?          | b       | integer | a > 2   | b > a      |
        |       | python | a * 2       | top     |         |         |            |
        |       | ask    | C?          | c       | integer | b > 5   | c <= top   |
        |       | ask    | D?          | d       | integer |         | d != a     |
        | check | review |             |         |         |         |            |
    """
    chance, talk, reviews = random.Random(seed), chat(flow), 0
    for _ in range(150):
        values = {name: chance.randrange(9) for name in chance.sample("abcd", chance.randint(1, 3))}
        talk.send(f"make it {values}", generations=[values])
        if talk.state.waiting_at == "check":
            reviews += 1
            a, b, c, d = map(talk.variables.get, "abcd")
            assert a in (0, 2, 3, 4, 5) and d != a
            assert b > a if a > 2 else b is None
            assert c <= a * 2 if b and b > 5 else c is None
    assert reviews > 20


def test_the_rules_may_be_formulas(chat):
    flow = """
        | action | instruction | save as | type             | only if                | valid if             |
        | ask    | Which?      | picks   | several of: a, b |                        | =COUNTA(picks) < 2   |
        | ask    | Age?        | age     | integer          | COUNTIF(picks, "A") > 0 | AND(age > 0, age < 9) |
        | end    | No age.     |         |                  | ISBLANK(age)           |                      |
        | end    | {{ age }}.  |         |                  |                        |                      |
    """
    assert said(chat(flow), "all", "b").reply == "No age."
    assert said(chat(flow), "a", "9", "8").reply == "8."
    assert chat(flow).send("none").reply == "No age."
