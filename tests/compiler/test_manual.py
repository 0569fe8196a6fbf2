"""docs/programmers/python.md runs as it is written, and leaves no public name out."""

import doctest
import inspect
import re
import runpy
import shlex
import sys
from pathlib import Path

import pytest

import autograms_sheet
from autograms_sheet import load

PAGE = (Path(__file__).parents[2] / "docs" / "programmers" / "python.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", PAGE)


@pytest.fixture(autouse=True)
def _files_of_the_page(_in_own_folder, tmp_path):
    """Each python block is the file that its first line names."""
    for block in blocks("python"):
        Path(re.match(r"# (\w+\.py)\n", block)[1]).write_text(block, encoding="utf-8")
    sys.path.insert(0, str(tmp_path))
    runpy.run_path("build.py")


def test_the_sessions_print_what_is_shown():
    examples = doctest.DocTestParser().get_doctest("".join(blocks("pycon")), {}, "python.md", None, 0)
    failed, attempted = doctest.DocTestRunner().run(examples)
    assert (failed, attempted) == (0, PAGE.count(">>> "))


def test_the_commands_work(command):
    lines = [*"".join(blocks("console")).splitlines(), "autograms-sheet test booking.xlsx"]
    assert [command(*shlex.split(line)[1:]).status for line in lines] == [0] * 4


@pytest.mark.parametrize(
    ("name", "argument"),
    [
        ("factorial", 0),
        ("factorial", 150),
        ("fibonacci", 14),
        ("merge_sort", []),
        ("merge_sort", [n * 37 % 23 for n in range(40)]),
    ],
)
def test_the_sums_agree_in_cpython_compiled_and_from_a_workbook(command, name, argument):
    command("compile", "sums.py", "-o", "sums.xlsx")
    expected = runpy.run_path("sums.py")[name](argument)
    assert [load(source).call(name, argument) for source in ("sums.py", "sums.xlsx")] == [expected] * 2


def test_every_public_name_is_explained():
    public = [getattr(autograms_sheet, name) for name in autograms_sheet.__all__]
    members = [
        name
        for each in public
        if inspect.isclass(each) and each.__module__ != "autograms_sheet.problems"
        for name in vars(each)
    ]
    names = [*autograms_sheet.__all__, *members, *inspect.signature(load).parameters]
    assert [name for name in names if name[0] != "_" and not re.search(rf"[`@ ]{name}[`(]", PAGE)] == []
