"""Compiled code does what CPython does."""

from textwrap import dedent, indent

import pytest

from tests.compiler.differential import three_ways
from tests.compiler.programs import HEAD, program

# What the generator does not write. Each is the body of the root, which then says `log`.
CORNERS = {
    "a list that grows while it is gone through": """
        xs = [1, 2]
        for x in xs:
            if noted(log, x) < 4:
                xs.append(x + 2)
    """,
    "a change before a failure in the same statement": """
        xs = [1, 2, 3]
        try:
            log.append(xs.pop() // (n := 0))
        except ZeroDivisionError:
            log += [xs, n]
    """,
    "the text of an error": """
        for bad in ["x", 5, None]:
            try:
                assert bad, 7
                raise ValueError(noted(log, bad))
            except (ValueError, AssertionError) as e:
                log.append(f"{e} " + str(e))
        try:
            assert len(log) == 0
        except AssertionError as e:
            log.append(str(e))
    """,
    "two names for one list, across turns": """
        a = b = []
        reply("one")
        a.append(noted(log, b is a))
        reply("two")
        log.append(b)
    """,
    "unpacking": """
        first, *rest = noted(log, [1, 2, 3])
        for key, (x, y) in {"a": (1, 2), "b": (3, 4)}.items():
            noted(log, (key, x, y, first, rest))
        log.append({**noted(log, {"a": 1}), "b": noted(log, 2)})
        log.append(max(*noted(log, [1, 5]), noted(log, 3)))
        log.append(dict(a=log.copy().pop(), b=noted(log, 4)))
    """,
    "an argument that is unpacked before a later one changes it": """
        options = {"a": 1}
        log.append({**options, "b": noted(log, options.pop("a"))})
    """,
    "text and sets in loops": """
        for letter in "ab":
            for n in {7}:
                for k in reversed(range(2)):
                    noted(log, letter * n + str(k))
    """,
    "lambdas and next": """
        n = noted(log, 2)
        log.append(sorted([1, 2, 3], key=lambda v: -v * n))
        log.append(next((v for v in [1, 5] if v > n), None))
    """,
    "conditions that a sheet would read as words": """
        otherwise = default = yes = noted(log, "")
        if otherwise or default:
            reply("no")
        if not yes:
            reply("yes")
        if (yes, yes):
            reply("a pair")
        if len(log) == 1 & 1 == 1:
            reply("bits")
        if "a" + yes + "b":
            reply("text")
        if len(log) | 2:
            reply("bar")
        if [1]:
            reply("list")
        if LIMIT:
            reply("constant")
        if clamp(0):
            reply("helper")
    """,
    "text that a sheet would read as more": r"""
        name = reply("total = {{ 1 + 1 }} {% if x %} $name ?{name} \\$ {#")
        reply(f"  {name}\n\t“{name!r}” {{{name}}} ${name} {name}$ ")
        reply("=SUM(A1)")
        reply("#REF!")
        reply("_x000D_ a\r\nb\u00a0\u200bc")
        reply(12)
        reply(None)
        log.append("“$name” ‘x’ \u00a0 $5 \\$a")
    """,
    "locals named like a sheet's own things": """
        Flow, Settings, Help, math, today, vote, true, none, loop, self, sum = range(11)
        reply(f"{Flow}{Settings}{Help}{math}{today}{vote}{true}{none}{loop}{self}{sum}")
        if Flow or noted(log, self):
            größe = _hidden = reply("x")
            reply(f"{größe}{_hidden}")
    """,
    "values that a template would show differently": """
        values = [None, True, 1.0, (1,), {"a": None}, 10**20]
        for value in values:
            reply(f"{value}|" + str(value))
    """,
    "finally after return, break and continue": """
        for n in range(3):
            try:
                if n == 0:
                    continue
                reply("in")
                break
            finally:
                noted(log, n)
        try:
            return
        finally:
            reply(f"last {log}")
    """,
    "two errors under one name": """
        try:
            noted(log, {}["a"])
        except KeyError as e:
            try:
                noted(log, 1 // 0)
            except ZeroDivisionError as e:
                log.append(type(e).__name__)
    """,
    "the first of two errors, raised by name": """
        try:
            noted(log, {}["a"])
        except KeyError as first:
            try:
                noted(log, 1 // 0)
            except ZeroDivisionError:
                raise first
    """,
    "an error raised while another is handled": """
        try:
            try:
                [][noted(log, 0)]
            except IndexError as e:
                try:
                    int(reply("number?"))
                except ValueError:
                    log.append("inner")
                raise
        except LookupError as e:
            log.append(type(e).__name__)
    """,
}


@pytest.mark.parametrize("seed", range(16))
def test_a_generated_program_does_the_same_in_cpython_compiled_and_from_a_workbook(seed, tmp_path):
    expected, compiled, from_workbook = three_ways(program(seed), tmp_path)
    assert compiled == expected
    assert from_workbook == expected


@pytest.mark.parametrize("corner", CORNERS)
def test_so_does(corner, tmp_path):
    body = indent(f"log = []{dedent(CORNERS[corner])}reply(f'{{log}}')\n", "    ")
    expected, compiled, from_workbook = three_ways(
        f"{HEAD}\n@autograms_function()\ndef chatbot():\n{body}", tmp_path
    )
    assert compiled == expected
    assert from_workbook == expected
