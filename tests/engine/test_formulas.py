import pytest

from autograms_sheet.problems import RunError

SLOTS = """
    | day     | time | doctor |
    | Monday  | am   | Ann    |
    | Monday  | pm   | Bo     |
    | Tuesday | am   | Bo     |
"""


def test_an_error_fails_the_row_at_its_cell_and_saves_nothing(chat):
    flow = """
        | name | action | instruction                                              | on error |
        |      | set    | a = 1                                                    |          |
        |      | set    | a = 2<br>b = XLOOKUP("Friday", Slots[day], Slots[doctor]) | {}       |
        | oops | end    | {{{{ a }}}}                                              |          |
    """
    assert chat(flow.format("oops"), Slots=SLOTS).reply == "1"
    with pytest.raises(RunError, match="#N/A") as raised:
        chat(flow.format(""), Slots=SLOTS)
    assert raised.value.address.cell == "C3"


def test_options_come_from_a_formula_and_a_correction_makes_them_stale(chat):
    talk = chat(
        """
        | action | instruction                   | save as | type                                                    |
        | ask    | Day?                          | day     | one of: Slots[day]                                      |
        | ask    | Who?                          | doctor  | one of: UNIQUE(FILTER(Slots[doctor], Slots[day] = day)) |
        | set    | who = UPPER(doctor & " " & day) |       |                                                         |
        | ask    | How many?                     | n       | integer                                                 |
        | end    | {{ who }}                     |         |                                                         |
        """,
        Slots=SLOTS,
    )
    talk.send("Monday").send("Ann")
    assert talk.send("make that Tuesday", generations=[{"day": "Tuesday"}]).reply.endswith("Who?")
    assert talk.send("Bo").send("1").reply == "BO TUESDAY"


@pytest.mark.parametrize(("answer", "reply"), [("yes", "on"), ("no", "off"), ("skip", "skipped")])
def test_a_yes_or_no_equals_its_word(chat, answer, reply):
    flow = """
        | name    | action | instruction | transitions      | conditions             | save as | type   | optional |
        |         | ask    | Well?       | on, off, skipped | ok = "Yes"; ok = "no" | ok      | yes/no | yes      |
        | on      | end    | on          |                  |                        |         |        |          |
        | off     | end    | off         |                  |                        |         |        |          |
        | skipped | end    | skipped     |                  |                        |         |        |          |
    """
    assert chat(flow).send(answer).reply == reply


def test_a_skipped_number_is_not_a_small_one(chat):
    flow = """
        | name  | action | instruction | transitions | conditions              | save as | type    | optional |
        |       | ask    | Age?        | child, rest | AND(age >= 0, age < 16) | age     | integer | yes      |
        | child | end    | child       |             |                         |         |         |          |
        | rest  | end    | rest        |             |                         |         |         |          |
    """
    assert [chat(flow).send(answer).reply for answer in ("5", "skip")] == ["child", "rest"]


@pytest.mark.parametrize(
    ("formula", "said"), [("ISBLANK(pet)", "yes"), ('IF(FALSE, pet, "none")', "none"), ("UPPER(pet)", None)]
)
def test_a_variable_that_is_not_set_yet(chat, formula, said):
    flow = f"""
        | action     | instruction       | save as |
        | chat_exact | {{{{ {formula} }}}} | pet     |
    """
    if said:
        assert chat(flow).reply == said
    else:
        with pytest.raises(RunError, match='"pet" has no value yet'):
            chat(flow)


@pytest.mark.parametrize(("day", "said"), [("Monday", "Ann; some"), ("Friday", "nobody; none")])
def test_a_row_or_a_list_that_may_be_blank(chat, day, said):
    flow = """
        | name | action | instruction                                   | transitions | conditions |
        |      | set    | slot = XLOOKUP("DAY", Slots[day], Slots, "")  |             |            |
        |      | set    | who = IF(slot = "", "nobody", slot.doctor)    |             |            |
        |      | set    | all = FILTER(Slots[time], Slots[day] = "DAY", "") | some, none | all <> "" |
        | some | end    | {{ who }}; some                               |             |            |
        | none | end    | {{ who }}; none                               |             |            |
    """
    assert chat(flow.replace("DAY", day), Slots=SLOTS).reply == said


def test_what_a_user_types_is_never_a_formula(chat):
    flow = """
        | action     | instruction          | save as |
        | chat_exact | Well?                | said    |
        | set        | copy = said & ""     |         |
        | end        | {{ TRIM(copy) }}     |         |
    """
    assert chat(flow).send('=1+1&"{{ 2 }}"').reply == '=1+1&"{{ 2 }}"'


def test_the_message_can_name_the_next_row(chat):
    flow = """
        | name  | action     | instruction | transitions |
        |       | chat_exact | Where?      | $user_reply |
        | north | end        | Cold.       |             |
        | south | end        | Warm.       |             |
    """
    assert chat(flow).send("South").reply == "Warm."
