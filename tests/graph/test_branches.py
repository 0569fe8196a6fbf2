import pytest

HEAD = "| name | action | instruction | transitions | conditions |"
ROWS = "| b | end |\n| c | end |"


def branches(node):
    return [(each.target.label, each.kind.value, each.condition) for each in node.branches]


@pytest.mark.parametrize(
    "written",
    [
        "b | n > 1 |\n| | | | c | is cross |\n| | | | end | otherwise",
        "b | n > 1 |\n| | | | c | is cross |\n| | | | end | ",
        " | |\n| | | | b | n > 1 |\n| | | | c, end | is cross",
        "b, c, end | n > 1; is cross; otherwise",
        "b; c; end | n > 1 \\| is cross",
        "B \\| c \\| End | n > 1<br>is cross<br><br>otherwise",
        "b<br>c<br>end, | n > 1;is cross;",
    ],
)
def test_every_way_of_writing_branches_gives_the_same(graph, written):
    node = graph(f"{HEAD}\n| a | python | n = 1 | {written} |\n{ROWS}").nodes["a"]
    assert branches(node) == [
        ("b", "rule", "n > 1"),
        ("c", "words", "is cross"),
        ("end", "otherwise", "otherwise"),
    ]


@pytest.mark.parametrize(
    ("cell", "conditions"),
    [
        ("s == 'a;b'; s in ['\\|']", ["s == 'a;b'", "s in ['|']"]),
        ("doesn't know; won't say", ["doesn't know", "won't say"]),
        ("is cross; or sad<br>is calm (a; b)", ["is cross; or sad", "is calm (a; b)"]),
        ("s == “a;b”; is calm (a; b)", ["s == “a;b”", "is calm (a; b)"]),
    ],
)
def test_conditions_split_outside_quotes_and_brackets(graph, cell, conditions):
    node = graph(f"{HEAD}\n| a | python | s = 'a' | b, c | {cell} |\n{ROWS}").nodes["a"]
    assert [each.condition for each in node.branches] == conditions


KINDS = {
    "otherwise": ["otherwise", "Else", "DEFAULT"],
    "rule": [
        "age >= 18", "1 < 2", "vip", "not vip", "agreed", "name in ['Al']", "name.startswith('A')", "age is None",
        "vip and agreed", "len(Menu)", "$age > 1", "name == ‘Al’", "'a' in user_reply",
    ],
    "words": [
        "1", "18-25", "None", "True", "yes", "not sure", "user is angry", "name", "not name", "age", "Menu", "date",
        "age is unknown", "gives their age", "max", "“age > 18”", '"otherwise"', "'vip'", "$5", "50%", "...", "是",
    ],
}  # fmt: skip


@pytest.mark.parametrize(("kind", "condition"), [(kind, each) for kind in KINDS for each in KINDS[kind]])
def test_how_a_condition_is_read(graph, kind, condition):
    built = graph(
        f"""
        | name | action | instruction   | transitions | conditions  | save as | type    |
        |      | ask    | Age?          |             |             | age     | integer |
        |      | ask    | Name?         |             |             | name    |         |
        |      | ask    | Agreed?       |             |             | agreed  | yes/no  |
        | a    | python | vip = age > 9 | end         | {condition} |         |         |
        """,
        Menu="| dish |\n| Soup |",
    )
    assert built.nodes["a"].branches[0].kind.value == kind


def test_names_match_loosely_but_an_exact_one_wins(graph):
    built = graph(f"""
        {HEAD}
        | a         | chat | Hi | BIG_party, Menu, menu, Ask (again) | one; two; three |
        | Big Party | end  |
        | menu      | end  |
        | Menu      | end  |
        | Ask (again) | end |
    """)
    assert list(built.nodes["a"].successors()) == ["Big Party", "Menu", "menu", "Ask (again)"]
