import asyncio
import copy
import random
from datetime import date

import pytest

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.python import sandbox
from autograms_sheet.language.python.code import parse_expression, parse_statements
from autograms_sheet.language.python.evaluate import evaluate_in_sandbox, evaluate_quickly


def run(source, variables=None, tables=None):
    given = (parse_statements(source), {} if variables is None else variables, tables or {})
    return (evaluate_quickly(*given) or asyncio.run(evaluate_in_sandbox(*given)))[0]


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("x = sorted([round(2.6), abs(-1), pow(2, 3)])", [1, 3, 8]),
        ("t = 0\nfor i in range(4):\n    if i == 3: break\n    t += i\nt", 3),
        ("def twice(a):\n    return a * 2\ntwice(4)", 8),
        ("date(2026, 1, 31) + timedelta(days=1)", date(2026, 2, 1)),
        ("math.sqrt(9), statistics.mean([1, 2]), random.randint(4, 4)", (3.0, 1.5, 4)),
        ("re.findall(r'\\d+', 'a1 b22'), json.loads('[1]')", (["1", "22"], [1])),
        ("functools.reduce(operator.add, ast.literal_eval('[1, 2]'))", 3),
        ("list(map(str.upper, ['a']))", ["A"]),
        ("b = bytearray(b'a')\nb.append(98)\nbytes(b)", b"ab"),
        ("x = range(2)", [0, 1]),
        ("x = itertools.chain([1], [2])", [1, 2]),
        ("vote(['b', 'a', 'a'])", "a"),
        ("x = [1,500]", [1, 500]),
        ("x = 1, 500", (1, 500)),
        ('‘O’Neil’ + “ won’t” + "’"', "O’Neil won’t’"),
    ],
)
def test_the_usual_python_works(source, value):
    assert run(source) == value


@pytest.mark.parametrize("name", ["type", "list", "locals", "max", "iter", "date", "time", "items", "имя"])
def test_a_variable_may_have_any_name(name):
    assert run(f"vote(sorted([{name}]))", {name: 5}) == 5
    assert run(f"{name} = []\n{name}.append(1)\n{name}") == [1]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import os", "cannot import"),
        ("def f():\n    from os import path", "cannot import"),
        ("().__class__", "private"),
        ("f'{().__class__}'", "private"),
        ("return 1", "transitions cell"),
        ("if x:\n    return 1", "transitions cell"),
        ("continue", "inside a loop"),
        ("...", "Three dots"),
        ("x = 0x" + "f" * 5000, "too large"),
        ("total = 1,500", "Write: 1500"),
        ("total = 2 * 1,000,000", "Write: 1000000"),
        ("total = $5 × 2", "Write: total = 5 * 2"),
        ("agent = 007", "in quotes"),
        ("first name = 'Ada'", "no name has a space"),
        ("x = (1", "brackets are closed"),
        ("(" * 500 + ")" * 500, "nested"),
    ],
    ids=lambda text: text[:30],
)
def test_mistakes_are_found_without_running(source, words):
    with pytest.raises(CellFault) as fault:
        parse_statements(source)
    assert words in fault.value.message


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("1 / 0", "divides by zero"),
        ("{'a': 1}['b']", "looks up 'b'"),
        ("[][0]", "beyond the end"),
        ("'4' > 3", "mixes text with a number"),
        ("None + 1", "empty"),
        ("int('four')", "'four' is not one"),
        ("float('four')", "'four' is not one"),
        ("later + 1", '"later" has no value yet'),
        ("x = len", "cannot be kept"),
        ("'a' * 10**10", "memory"),
        ("'a' * 10**8", "too large to keep"),
        ("10**5000", "too large to keep"),
        ("def f(): return f()\nf()", "without end"),
        ("x = []\nfor i in range(150): x = [x]", "deep"),
    ],
)
def test_a_failure_is_explained(source, words):
    with pytest.raises(CellFault) as fault:
        run(source)
    assert words in fault.value.message


def test_code_that_never_ends_is_stopped_and_the_next_cell_runs(monkeypatch):
    assert run("sum([1])") == 1
    monkeypatch.setattr(sandbox, "SECONDS", 0.2)
    with pytest.raises(CellFault, match="loop that never ends"):
        run("while True:\n    try: pass\n    except Exception: pass")
    assert run("sum([1, 2])") == 3


def test_the_sandbox_itself_has_no_files(tmp_path):
    (tmp_path / "old.txt").write_text("private", encoding="utf-8")
    for source in ("open(folder + '/old.txt').read()", "open(folder + '/new.txt', 'w').write('x')"):
        with pytest.raises(CellFault):
            run(source, {"folder": str(tmp_path)})
    assert [path.name for path in tmp_path.iterdir()] == ["old.txt"]


@pytest.mark.parametrize(
    ("source", "held", "value"),
    [
        ("$v", "[3, 1]", [3, 1]),
        ("$v + 1", " 4 ", 5),
        ("v", "[3, 1]", "[3, 1]"),
        ("$v", "1 + 1", "1 + 1"),
        ("$v", "len('abc')", "len('abc')"),
        ("$v", "...", "..."),
        ("$v", date(2026, 1, 2), date(2026, 1, 2)),
        ("'Hi $v!'", "' + str(1) + '", "Hi ' + str(1) + '!"),
        ("'$v'", "{v} $v", "{v} $v"),
        ("f'{1} $v'", 2, "1 2"),
        (r"'$5 and \$v'", 2, "$5 and $v"),
    ],
)
def test_a_dollar_name_is_a_value_and_never_code(source, held, value):
    assert run(source, {"v": held}) == value


def test_lists_change_in_place_and_stay_shared():
    inner = [2, 1]
    variables = {"a": inner, "d": {"k": inner}}
    assert run("d['k'].sort()\ndel a[0]\nd['n'] = a\na", variables) is inner
    assert inner == [2] and variables["d"]["k"] is variables["d"]["n"] is inner


@pytest.mark.parametrize("source", ["T", "T[0]", "[row for row in T][0]", "$T"])
def test_no_value_points_into_a_table(source):
    table = [{"a": 1}]
    run(source, tables={"T": table}).clear()
    assert table == [{"a": 1}]


def test_a_rule_is_not_a_statement():
    with pytest.raises(CellFault, match="Write: age == 18"):
        parse_expression("age = 18")


VARIABLES = {
    "n": 7,
    "z": 0,
    "f": -2.5,
    "s": " Ab1",
    "xs": [3, 1],
    "d": {"a": 1},
    "no": None,
    "day": date(2026, 3, 1),
}
ATOMS = [*VARIABLES, "n", "f", "1", "-3", "0.1", "'a'", "'12'", "True", "[1, 2]", "(1,)"]
FORMS = [
    *(
        f"({{}} {op} {{}})"
        for op in ("+", "-", "*", "/", "//", "%", "<", "==", ">=", "!=", "in", "and", "or")
    ),
    *(f"{name}({{}})" for name in ("len", "abs", "int", "float", "bool", "min", "math.floor", "not ", "-")),
    *(f"({{}}).{name}" for name in ("lower()", "strip()", "isdigit()", "get('a')", "weekday()", "month")),
    *("max({}, {})", "({})[{}]", "({})[{}:]", "({} if {} else {})", "({} is None)"),
]


def expression(rng, depth):
    if not depth:
        return rng.choice(ATOMS)
    return rng.choice(FORMS).format(*(expression(rng, rng.randrange(depth)) for _ in range(3)))


def test_the_quick_path_and_the_sandbox_agree():
    rng, compared = random.Random(1), 0
    statements = ["({})", "x = ({})", "n += ({})", "xs.append({})", "x = ({})\nn = x"]
    while compared < 400:
        source = rng.choice(statements).format(expression(rng, 3))
        try:
            code = parse_statements(source)
        except CellFault:
            continue
        here, there = copy.deepcopy(VARIABLES), copy.deepcopy(VARIABLES)
        if outcome := evaluate_quickly(code, here, {}):
            compared += 1
            value, assigned = sandbox.run_in_sandbox(code, there, {})
            assert (repr(value), assigned, there) == (repr(outcome[0]), outcome[1], here), source
        else:
            assert here == VARIABLES, source
