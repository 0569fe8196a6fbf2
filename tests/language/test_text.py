from datetime import date, time

import pytest

from autograms_sheet.language.faults import CellFault
from autograms_sheet.language.template import jinja_sandbox
from autograms_sheet.language.template.text import parse_text

NAMES = {
    "n": 2, "name": "Ada", "blank": "", "none": None, "nothing": None, "xs": [1, 2], "row": {"items": 3},
    "day": date(2026, 1, 2), "at": time(9, 30), "typed": "{{ n }} $n ?{ {% if",
}  # fmt: skip


@pytest.mark.parametrize("jinja", [True, False])
@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("$name, $n. $xs[0] $name.x", "Ada, 2. [1, 2][0] Ada.x"),
        ("$5, $.50, $ 5, 5$, $", "$5, $.50, $ 5, 5$, $"),
        ("a?{ $name}?{ $unset}?{ $nothing}?{ [$blank]}", "a Ada []"),
        (r"\$name \?{ \} ?{a\}$n}", "$name ?{ } a}2"),
        ('{"a": {"b": $n}}', '{"a": {"b": 2}}'),
        ("$day at $at", "2026-01-02 at 09:30"),
        (r"C:\new", r"C:\new"),
        ("$typed", NAMES["typed"]),
    ],
)
def test_dollars_and_blocks(source, text, jinja):
    assert parse_text(source, jinja=jinja).render(NAMES) == text
    if jinja:
        assert parse_text("{{ n }} " + source).render(NAMES) == "2 " + text


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("Ready?{{ name }}", "Ready?Ada"),
        ("${{ n * 5 }}", "$10"),
        ("{{ $name }} {{ '$name' }}", "Ada $name"),
        ("{% if name == “Ada” %}“Yes”{% else %}No{% endif %}", "“Yes”"),
        ("{% for x in xs %}{{ loop.index }}:$x {% endfor %}", "1:1 2:2 "),
        ("{% set n = n + 1 %}{{ n }}", "3"),
        ("{{ unset | default('friend') }}?{ {{ unset }}}", "friend"),
        ("{{ row.items }} {{ xs | join(', ') }} {{ sum(xs) }} {{ '%.2f' | format(n) }}", "3 1, 2 3 2.00"),
        ("{{ day.strftime('%d/%m') }}", "02/01"),
        ("{% raw %}{{ n }}{% endraw %}{# it's a note #}", "{{ n }}"),
        ("{{ typed }} <b>{{ '<' }}", NAMES["typed"] + " <b><"),
    ],
)
def test_jinja(source, text):
    assert parse_text(source).render(NAMES) == text


def test_without_jinja_braces_are_text():
    assert parse_text("{{ n }} {% if $n", jinja=False).render(NAMES) == "{{ n }} {% if 2"


def test_only_names_outside_blocks_and_defaults_are_required():
    text = parse_text("$a {{ b }} ?{$c} {{ d | default(e) }} {% for f in g %}{{ f }}{% endfor %}")
    assert text.required == {"a", "b", "e", "g"}


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("?{ open", "never closed"),
        ("?{ a ?{ b } }", "inside another"),
        ("{{ name", "needs its }}"),
        ("{{ first name }}", "no spaces"),
        ("{{ name | uper }}", 'Did you mean "upper"'),
        ("{% include 'other.txt' %}", "includes"),
        ("{{ name.__class__ }}", "private"),
    ],
)
def test_mistakes_are_found_without_rendering(source, words):
    with pytest.raises(CellFault) as fault:
        parse_text(source)
    assert words in fault.value.message


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("$unset", "no value yet"),
        ("{{ unset }}", "no value yet"),
        ("$nothing", "is empty"),
        ("{{ row.nme }}", "looks up 'nme'"),
        ("{{ name.upper }}", "upper()"),
        ("{{ today }}", "today()"),
        ("{{ name['__class__'] }}", "look inside"),
        ("{{ xs.append(3) }}", "cannot change"),
        ("{{ 'a' * 10**10 }}", "too large"),
        ("{{ 9**(9**9) }}", "too large"),
        ("{{ name | center(10**10) }}", "too large"),
        ("{{ '%9999999999d' % n }}", "too large"),
        ("{{ '{:9999999999}'.format(n) }}", "too large"),
        (
            "{% set s = namespace(t='ab') %}{% for i in range(99) %}{% set s.t = s.t ~ s.t %}{% endfor %}",
            "too large",
        ),
        ("{{ 'a' * 2000000 }}", "1,000,000 characters"),
    ],
)
def test_a_failure_is_explained_and_changes_nothing(source, words):
    with pytest.raises(CellFault) as fault:
        parse_text(source).render(NAMES)
    assert words in fault.value.message
    assert NAMES["xs"] == [1, 2]


def test_text_that_takes_too_long_is_stopped(monkeypatch):
    monkeypatch.setattr(jinja_sandbox, "_SECONDS", 0.05)
    loops = "{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"
    with pytest.raises(CellFault, match="too long"):
        parse_text(loops).render({})


@pytest.mark.parametrize(
    "shown", ["at", "[at] | join(', ')", "[{'t': at}] | join(attribute='t')", "at | string", "at ~ ''"]
)
def test_a_time_looks_the_same_however_it_is_shown(chat, shown):
    talk = chat(
        "| action | instruction | save as | type |\n| ask | When? | at | time |\n"
        f"| end | {{{{ {shown.replace('|', chr(92) + '|')} }}}} | | |"
    )
    assert talk.send("9 am").reply == "09:00"
