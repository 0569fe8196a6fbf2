"""Formulas and set rows reach every command."""

from autograms_sheet import GraphBuilder, load

FLOW = """
    | name | action | instruction               | transitions | conditions                                | save as | type    |
    |      | ask    | Age?                      |             |                                           | age     | integer |
    |      | ask    | Code?                     |             |                                           | code    | text    |
    |      | set    | fee = IF(age > 64, 5, 10) | rare, known, other | AND(age > 471, age < 474, code = "zq9"); COUNTIF(Codes[code], code) | | |
    | rare | end    | {{ fee * 2 }}             |             |                                           |         |         |
    | known | python | fee = fee ** 2           | end         |                                           |         |         |
    | other | end   | {{ UPPER(code) }}         |             |                                           |         |         |
"""
CODES = "| code | note |\n| kx77 | a |\n| kx78 | b |"


def test_validate_shows_how_each_cell_was_read(command, sheet_file):
    nodes = command("validate", sheet_file(FLOW, Codes=CODES), "--json").lines[0]["nodes"]
    assert [(each["cell"], each["language"]) for node in nodes for each in node["expressions"]] == [
        ("C4", "formula"),
        ("E4", "formula"),
        ("E4", "formula"),
        ("C6", "Python"),
        ("C7", "formula"),
    ]


def test_simulate_takes_its_answers_from_the_formulas(command, sheet_file, monkeypatch):
    monkeypatch.setattr("autograms_sheet.simulation.walk._WORK", 2500)
    [found] = command("simulate", sheet_file(FLOW, Codes=CODES), "--json", "-n", 1).lines
    assert (found["branch_coverage"], found["problems"]) == (1, [])


def test_the_tests_tab_takes_formulas(command, sheet_file):
    tests = """
        | test | user | expect                                    |
        | good | 70   |                                           |
        |      | abc  | AND(fee = 5, SUM(Extra[amount]) = fee - 2) |
        | bad  | 70   | ISBLANK(age)                              |
    """
    ran = command(
        "test", sheet_file(FLOW, Codes=CODES, Tests=tests, Extra="| amount | x |\n| 1 | a |\n| 2 | b |")
    )
    assert "1 passed, 1 failed" in ran.out and "age is 70" in ran.out


def test_the_picture_shows_them(command, sheet_file, tmp_path):
    command("graph", sheet_file(FLOW, Codes=CODES), "-o", tmp_path / "flow.mmd")
    assert "COUNTIF" in (tmp_path / "flow.mmd").read_text(encoding="utf-8")


def test_a_builder_takes_them():
    builder = GraphBuilder()
    builder.add_node(action="set", instruction="SUM(Items[cost])", save_as="total")
    builder.add_node(action="end", instruction='{{ "#" & total }}')
    builder.add_table("Items", [{"name": "a", "cost": 2}, {"name": "b", "cost": 3}])
    assert load(builder).start().reply == "#5"


def test_an_agent_adds_a_set_row_to_itself(agent):
    flow = """
        | action | instruction | transitions |
        | python | self.add_node(name="a", action="set", instruction="n = POWER(2, 3)", transitions="b")<br>self.add_node(name="b", action="end", instruction="{{ n & '' }}".replace("'", '"'))<br>to = "a" | $to |
    """
    talk = agent(flow, options={"allow_self_modify": True})
    assert talk.take(talk.interpreter.start()).reply == "8"
