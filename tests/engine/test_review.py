"""Review rows and optional rows, which both work with a scripted model."""

import pytest

from autograms_sheet import RunError
from autograms_sheet.engine.state_json import dump_state, load_state

WHICH = "Which would you like to change?"


def booking(listed=""):
    return f"""
        | name  | action | instruction                   | transitions | conditions | save as | type                  | optional |
        | party | ask    | How many?                     | big, price  | guests > 8 | guests  | integer               |          |
        | big   | end    | Phone us.                     |             |            |         |                       |          |
        | price | python | price = guests * 30           |             |            |         |                       |          |
        | room  | ask    | Which room?                   |             |            | room    | one of: Loft, Terrace |          |
        | note  | ask    | Any note?                     |             |            | note    | text                  | yes      |
        | check | review | {listed}                      |             |            |         |                       |          |
        | done  | end    | {{{{ room }}}}, {{{{ price }}}} |           |            |         |                       |          |
    """


def said(talk, *messages):
    for message in messages:
        talk.send(message)
    return talk


def read_back(*lines):
    return "\n".join(["Here is what I have:", *(f"- {line}" for line in lines), "", "Is that right?"])


@pytest.fixture
def at_review(chat):
    return lambda listed="", **tabs: said(chat(booking(listed), **tabs), "2", "Loft", "skip")


def test_a_blank_list_reads_back_every_answer_and_goes_on_at_a_yes(at_review):
    talk = at_review()
    assert talk.reply == read_back("guests: 2", "room: Loft", "note: (skipped)")
    assert (talk.send("yes").reply, talk.done, talk.model_calls) == ("Loft, 60", True, 0)


@pytest.mark.parametrize("listed", ["room, price", "room<br>price", "{{ room }}; $price, room"])
def test_a_list_is_read_back_in_its_own_order(at_review, listed):
    assert at_review(listed).reply == read_back("room: Loft", "price: 60")


def test_private_answers_and_those_of_a_branch_not_taken_are_left_out(chat):
    flow = """
        | name  | action | instruction | transitions | conditions | save as | type    |
        |       | ask    | Code?       |             |            | _code   | integer |
        |       | ask    | A pet?      | pet, check  | has_pet    | has_pet | yes/no  |
        | pet   | ask    | Its age?    |             |            | age     | integer |
        | check | review |             |             |            |         |         |
    """
    assert said(chat(flow), "1234", "no").reply == read_back("has pet: no")


def test_a_line_in_an_answer_cannot_pass_for_another_answer(chat):
    talk = said(chat(booking("note")), "2", "Loft", "Hi\n- guests: 99")
    assert talk.reply == read_back("note: Hi\n    - guests: 99")


def test_one_message_corrects_several_answers(at_review):
    talk = at_review().send("no, 5 of us on the Terrace", generations=[{"guests": 5, "room": "Terrace"}])
    assert talk.reply.endswith(read_back("guests: 5", "room: Terrace", "note: (skipped)"))
    assert talk.reply.count("I have changed") == 2
    assert talk.send("yes").reply == "Terrace, 150"


def test_a_skipped_answer_can_be_given_at_the_review(at_review):
    talk = at_review().send("add a note: a cake", generations=[{"note": "a cake"}])
    assert talk.reply.endswith(read_back("guests: 2", "room: Loft", "note: a cake"))


def test_a_correction_goes_through_its_rows_rules(at_review):
    talk = at_review().send("make it 12", generations=[{"guests": 12}])
    assert (talk.visited[-1], talk.done) == ("big", True)


def test_a_review_takes_corrections_even_where_they_are_off(at_review):
    talk = at_review(settings={"corrections": "no"}).send("make it 3", generations=[{"guests": 3}])
    assert talk.variables["price"] == 90


def test_only_what_a_correction_made_stale_is_asked_again(chat):
    flow = """
        | action | instruction                              | save as | type           |
        | ask    | Which day?                               | day     | one of: Mon, Tue |
        | python | rooms = ["A"] if day == "Mon" else ["B"] |         |                |
        | ask    | How many?                                | guests  | integer        |
        | ask    | Which room?                              | room    | one of: $rooms |
        | ask    | Parking?                                 | parking | yes/no         |
        | review |                                          |         |                |
    """
    talk = said(chat(flow), "Mon", "2", "A", "yes").send("make it Tue", generations=[{"day": "Tue"}])
    assert talk.reply == "I have changed day to Tue.\n\nWhich room?"
    assert talk.send("B").reply == read_back("day: Tue", "guests: 2", "room: B", "parking: yes")


@pytest.mark.parametrize("pick", ["2", "room", "Room", "the room", "the second one", "number 2"])
def test_a_no_offers_the_answers_to_pick_by_number_or_name(at_review, pick):
    talk = at_review().send("no")
    assert (talk.reply, talk.buttons) == (f"{WHICH}\n1. Guests\n2. Room\n3. Note", ["Guests", "Room", "Note"])
    assert (talk.send(pick).reply, talk.buttons) == ("Which room?", [])
    assert talk.send("Terrace").reply == read_back("guests: 2", "room: Terrace", "note: (skipped)")


def test_a_correction_may_come_in_place_of_a_pick(at_review):
    talk = at_review().send("no").send("we are 4 people", generations=[{"guests": 4}])
    assert (talk.variables["price"], talk.state.waiting_at, talk.buttons) == (120, "check", [])


@pytest.mark.parametrize(("listed", "offered"), [("room", ["Room"]), ("price", ["Guests", "Room", "Note"])])
def test_what_was_worked_out_is_changed_through_the_answers(at_review, listed, offered):
    assert at_review(listed).send("no").buttons == offered


def test_a_review_reaches_back_more_than_twelve_answers(chat):
    rows = [f"| ask | Number {n}? | q{n} | integer |" for n in range(1, 21)]
    talk = chat("\n".join(["| action | instruction | save as | type |", *rows, "| review | | | |"]))
    said(talk, *map(str, range(101, 121))).send("the first is 7", generations=[{"q1": 7}])
    assert (len(talk.send("no").buttons), talk.send("2").reply) == (20, "Number 2?")
    assert talk.send("8").reply == read_back("q1: 7", "q2: 8", *(f"q{n}: {100 + n}" for n in range(3, 21)))


def after_a_tool(chat, listed):
    flow = f"""
        | action | instruction                  | save as | type    |
        | ask    | How many?                    | guests  | integer |
        | tool   | append_row("List", n=guests) |         |         |
        | ask    | Parking?                     | parking | yes/no  |
        | review | {listed}                     |         |         |
        | end    | Bye.                         |         |         |
    """
    return said(chat(flow, List="| n |"), "2", "yes")


def test_it_is_too_late_to_change_what_a_tool_has_acted_on(chat):
    talk = after_a_tool(chat, "").send("make it 5", generations=[{"guests": 5}])
    assert talk.reply.startswith("Sorry, it is too late to change guests")
    assert (talk.variables["guests"], talk.send("no").buttons) == (2, ["Parking"])


def test_with_nothing_left_to_change_the_review_asks_again(chat):
    talk = after_a_tool(chat, "guests").send("no")
    assert talk.reply == f"Sorry, I cannot change those answers now.\n\n{read_back('guests: 2')}"
    assert talk.send("yes").reply == "Bye."


def test_a_review_with_its_own_branch_for_a_no_takes_it(chat):
    flow = """
        | name | action | instruction | transitions | conditions | save as | type    |
        |      | ask    | How many?   |             |            | guests  | integer |
        |      | review |             | end, sorry  | right      | right   |         |
        | sorry | end   | Phone us.   |             |            |         |         |
    """
    assert said(chat(flow), "2", "no").reply == "Phone us."


def test_it_can_be_saved_and_resumed_at_every_step(at_review):
    talk = at_review()
    for message in ("no", "1", "4", "yes"):
        talk.state = load_state(dump_state(talk.state))
        talk.send(message)
    assert (talk.reply, talk.variables["note"]) == ("Loft, 120", None)


def ages(conditions):
    return f"""
        | name  | action | instruction | transitions   | conditions   | save as | type    | optional |
        |       | ask    | Age?        | first, second | {conditions} | age     | integer | yes      |
        | first | end    | One.        |               |              |         |         |          |
        | second | end   | Two.        |               |              |         |         |          |
    """


@pytest.mark.parametrize(
    ("conditions", "row"),
    [
        ("age < 16", "second"),
        ("age is None", "first"),
        ("age < 16; age is None", "second"),
        ("is shy", "second"),
    ],
)
def test_a_rule_that_none_cannot_pass_does_not_hold(chat, conditions, row):
    talk = chat(ages(conditions)).send("Skip")
    assert (talk.visited, talk.variables, talk.model_calls) == ([row], {"age": None}, 0)


def test_skip_is_an_answer_where_it_is_one_of_the_choices(chat):
    flow = "| action | instruction | save as | type | optional |\n| ask | Hire? | item | one of: van, skip | yes |"
    assert chat(flow).send("skip").variables == {"item": "skip"}


def showing(text):
    return (
        f"| action | instruction | save as | optional |\n| ask | Note? | note | yes |\n| end | {text} | | |"
    )


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("[{{ note }}]", "[]"),
        ("[$note]", "[]"),
        ("[$note{{ 1 }}]", "[1]"),
        ("[{{ note \\| upper }}{{ note \\| join(', ') }}]", "[]"),
        ("{{ note \\| default('nothing') }}", "nothing"),
        ("{{ note or 'nothing' }}", "nothing"),
        ("Bye.?{ Noted: $note}", "Bye."),
        ("Bye.?{ Noted: {{ note }} }", "Bye."),
        ("{{ note is none }} {{ note == None }} {{ note != None }}", "yes yes no"),
    ],
)
def test_a_skipped_answer_shows_as_nothing(chat, text, shown):
    assert chat(showing(text)).send("skip").reply == shown


def test_an_optional_answer_that_is_given_shows_as_usual(chat):
    assert chat(showing("{{ note }}, $note")).send("cake").reply == "cake, cake"


def test_a_sum_with_a_skipped_answer_says_how_to_guard_it(chat):
    with pytest.raises(RunError, match=r'Flow!B3: "note" was skipped.*\{% if note %\}'):
        chat(showing("{{ note * 2 }}")).send("skip")


@pytest.mark.parametrize("pick", ["5", "five", "the fifth one", "the last one"])
def test_an_answer_far_down_the_list_is_picked_by_its_place(chat, pick):
    asks = "".join(f"| ask | {name}? | {name} | integer |\n" for name in "abcde")
    talk = chat(f"| action | instruction | save as | type |\n{asks}| review | | | |")
    assert said(talk, *"12345", "no", pick).reply == "e?"
