"""Values on their way from a cell, through rows and the store, to a reply, the interfaces and an export."""

import json
import random
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import openpyxl
import pytest

from autograms_sheet import load
from autograms_sheet.engine.state_json import dump_value, load_value
from autograms_sheet.language.data import as_json, copy_data
from autograms_sheet.language.python.code import parse_statements
from autograms_sheet.language.python.sandbox import run_in_sandbox
from autograms_sheet.language.python.sheet_values import with_sheet_values
from autograms_sheet.language.showing import show
from autograms_sheet.language.values import Money, Shown
from autograms_sheet.store.schema import row_changes

ROOMS = """
    | id    | room  | price   | vat | size |
    | 00123 | Oak   | £12.50  | 15% | 1.10 |
    | 00124 | Elm   | £90.00  | 20% | 2.00 |
    | 00125 | Ash   | tbc     | 20% | 2.50 |
    |       | Total | £102.50 |     |      |
"""
BOOKING = """
    | action | instruction                                                            | save as | type               |
    | ask    | Room?                                                                  | room    | one of: Rooms.room |
    | python | r = [x for x in Rooms if x["room"] == room][0]<br>cost = r["price"] * 3 |         |                    |
    | python | vat = r["vat"]<br>extra = 3 * 4.35                                     |         |                    |
    | ask    | Sure?                                                                  | sure    | yes/no             |
    | end    | $cost, {{ r.price }}, $vat, {{ r.size }}, $extra, $sure                |         |                    |
"""


def any_value(chance, depth=0):
    number = round(chance.uniform(-1, 1) * 10 ** chance.randint(0, 9), chance.randint(0, 4))
    scalars = [
        *(None, True, chance.randint(-(10**20), 10**20), number + 0.5**20, "$", "£1", ""),
        *(date(2027, 3, 4), time(9, 30), datetime(2027, 3, 4, 9), timedelta(days=2)),
        *(Money(number, chance.choice(["GBP", "JPY", ""])), Money(number, "EUR", f"{number} €")),
        Shown(number, f"{number:,.2f}"),
    ]
    kind = chance.choice([None, list, tuple, dict] if depth < 3 else [None])
    if kind is None:
        return chance.choice(scalars)
    items = [any_value(chance, depth + 1) for _ in range(chance.randint(0, 4))]
    return (
        dict(zip(chance.sample(["a", "$", "value", "b"], 4), items, strict=False))
        if kind is dict
        else kind(items)
    )


def described(value):
    if isinstance(value, dict):
        return {key: described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(described, value))
    return type(value), value, getattr(value, "__dict__", None)


def test_any_value_survives_being_saved_copied_and_passed_through_the_sandbox():
    chance, code = random.Random(18), with_sheet_values(parse_statements("kept = given"))
    for count in range(500):
        value = any_value(chance)
        wanted, text = described(value), json.dumps(as_json(value))
        assert described(load_value(dump_value(value))) == described(copy_data(value)) == wanted
        assert text == json.dumps(as_json(json.loads(text)))
        assert show(load_value(dump_value(value)), "de-DE") == show(value, "de-DE")
        if count < 150:
            assert described(run_in_sandbox(code, {"given": value}, {})[1]["kept"]) == wanted


def test_sums_of_short_decimals_agree_with_decimal_arithmetic():
    chance = random.Random(18)
    numbers = [
        [Decimal(chance.randint(-99999, 99999)).scaleb(-chance.randint(0, 3)) for _ in "abc"]
        for _ in range(3000)
    ]
    code = with_sheet_values(parse_statements("[(a * b + c, a - b, a * b / (b or 1)) for a, b, c in rows]"))
    found, _ = run_in_sandbox(code, {"rows": [[*map(float, row)] for row in numbers]}, {})
    assert [[Decimal(repr(each)) for each in row] for row in found] == [
        [a * b + c, a - b, a if b else 0] for a, b, c in numbers
    ]


def test_values_reach_the_reply_json_and_the_export_after_a_restart(
    command, sheet_file, script_file, tmp_path
):
    sheet, store = sheet_file(BOOKING, Rooms=ROOMS), tmp_path / "store.db"
    options = ("--json", "--store", store, "--session", "s", "--model", script_file({}, {}, {}))
    assert command("chat", sheet, *options, say=["Oak"]).lines[0]["asks"]["options"] == ["Oak", "Elm", "Ash"]
    last = command("chat", sheet, *options, say=["yes"]).lines[-1]
    assert last["reply"] == "£37.50, £12.50, 15%, 1.10, 13.05, yes"
    assert [last["variables"][name] for name in ("cost", "vat", "extra")] == [37.5, 0.15, 13.05]

    command("export", "--store", store, "-o", tmp_path / "out.xlsx")
    heads, cells = openpyxl.load_workbook(tmp_path / "out.xlsx")["Conversations"].iter_rows()
    found = {head.value: (cell.value, cell.number_format) for head, cell in zip(heads, cells, strict=True)}
    assert (found["cost"], found["vat"]) == ((37.5, '"£"#,##0.00'), (0.15, "0%"))


def test_python_gets_an_exact_amount(sheet_file, script_file):
    talk = load(sheet_file(BOOKING, Rooms=ROOMS), model=script_file({}, {})).start()
    cost = talk.send("Oak").variables["cost"]
    assert (cost, cost.amount, cost.currency) == (37.5, Decimal("37.5"), "GBP")


@pytest.mark.parametrize(("prices", "code"), [("80,tbc,90", "General"), ("£80,tbc,£90", '"£"#,##0.00')])
def test_a_word_among_prices_spoils_only_its_own_row_of_a_batch(command, sheet_file, tmp_path, prices, code):
    sheet = sheet_file(
        "| name | action | instruction | transitions |\n| twice(price) | decide | | return price * 2 |"
    )
    (tmp_path / "in.csv").write_text("\n".join(["price", *prices.split(",")]), encoding="utf-8")
    for _again_from_the_store in range(2):
        command(
            "batch",
            sheet,
            tmp_path / "in.csv",
            "--call",
            "twice",
            "-o",
            tmp_path / "out.xlsx",
            "--store",
            tmp_path / "s.db",
        )
        _, *rows = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
        assert [(row[1].value, '"tbc" is text' in (row[2].value or "")) for row in rows] == [
            (160, False),
            (None, True),
            (180, False),
        ]
        assert rows[0][1].number_format == code


@pytest.mark.parametrize(
    ("where", "found"),
    [('"id": 123', "Oak"), ('"id": "00124"', "Elm"), ('"id": "124"', ""), ('"price": "12.5"', "Oak"),
     ('"price": "£90.00"', "Elm"), ('"price": "tbc"', "Ash"), ('"vat": "20%"', "Elm and Ash"), ('"size": "002"', "Elm")],
)  # fmt: skip
def test_find_rows_matches_text_with_numbers(chat, where, found):
    flow = f"""
        | action | instruction                          | save as |
        | tool   | find_rows("Rooms", {{{where}}})      | rows    |
        | end    | {{{{ rows \\| map(attribute="room") \\| list }}}}. | |
    """
    assert chat(flow, Rooms=ROOMS).reply == f"{found}."


def test_find_rows_refuses_a_date_that_it_cannot_read(chat):
    flow = '| action | instruction |\n| tool | find_rows("Days", {"day": "03/04/2027"}) |'
    with pytest.raises(Exception, match='text "03/04/2027" cannot be compared with a date'):
        chat(flow, Days="| day |\n| 2027-04-03 |")


@pytest.mark.parametrize(
    ("action", "column", "settings", "said"),
    [("python", "notes", "", "20 and yes"), ("python_function", "save as", "", "20 and yes"),
     ("python_function", "notes", "no", "20 and yes"), ("python_function", "notes", "", "[20.0, True]"),
     ("python", "state category", "", "[20.0, True]"), ("python", "notes", "yes", "[20.0, True]"),
     ("python", "python values", "", "[20.0, True]")],
)  # fmt: skip
def test_old_sheets_keep_pythons_ways(chat, action, column, settings, said):
    flow = f"""
        | name | action     | instruction        | transitions | {column} |
        | a    | {action}   | x = [60 / 3, True] | b           |          |
        | b    | chat_exact | $x                 | b           |          |
    """
    assert chat(flow, Settings=f"| setting | value |\n| python values | {settings} |").reply == said


def test_a_booking_from_when_one_stray_word_made_its_column_text_is_kept(sheet_file, tmp_path):
    flow = """
        | name   | action | instruction                                      | transitions  |
        | rows() | decide |                                                  | return Slots |
        | book() | tool   | update_row("Slots", {"day": "tbc"}, {"fee": ""}) | return       |
    """
    slots = "| day | fee |\n| 5 Jan 2027 | £80.00 |\n| 6 Jan 2027 | £80.00 |\n| tbc | tbc |"
    agent = load(sheet_file(flow, Slots=slots), store=tmp_path / "old.db")
    origin, values = {"day": "6 Jan 2027", "fee": "£80.00"}, {"fee": "sold"}
    change = {"table": "Slots", "values": values, "row": origin | values, "origin": origin, "keys": ["day"]}
    live = agent._agent
    with live.store.database.transaction() as connection:
        saved = dump_value(change | {"added_at": None, "nth": 0})
        connection.execute(row_changes.insert(), [{"agent": live.id, "position": 0, "change": saved}])
    assert [row["fee"] for row in agent.call("rows")] == [80, "sold", "tbc"]
