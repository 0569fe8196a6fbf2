from datetime import datetime, time

import openpyxl
import pytest

from autograms_sheet.language.clock import read_zone
from autograms_sheet.language.lengths import Length, read_length
from autograms_sheet.runtime.loading import check_source


def asking(timeout="10 minutes", conditions="no reply", transitions="end, end", action="chat_exact"):
    return f"""
        | action   | instruction | transitions   | conditions   | timeout   |
        | {action} | There?      | {transitions} | {conditions} | {timeout} |
    """


@pytest.mark.parametrize(
    ("text", "length"),
    [
        ("2 seconds", Length(seconds=2)),
        ("10 Min", Length(seconds=600)),
        ("1h30min", Length(seconds=5400)),
        ("1,5 hours", Length(seconds=5400)),
        ("half an hour", Length(seconds=1800)),
        ("1 day, 6 hours and 1 second", Length(days=1, seconds=21601)),
        ("1.5 days", Length(days=1, seconds=43200)),
        ("two weeks", Length(days=14)),
        ("after a year", Length(months=12)),
    ],
)
def test_lengths_of_time(text, length):
    assert read_length(text) == length


@pytest.mark.parametrize(
    ("flow", "severity", "code", "cell", "words"),
    [
        (asking("10"), "error", "bad-time", "E2", "10 minutes"),
        (asking("0:10"), "error", "bad-time", "E2", "such as 10 minutes"),
        (asking("10m"), "error", "bad-time", "E2", '"10 minutes"'),
        (asking("3 dyas"), "error", "bad-time", "E2", '"3 days"'),
        (asking("1,500 seconds"), "error", "bad-time", "E2", "not a length"),
        (asking("2 working days"), "error", "bad-time", "E2", "not a length"),
        (asking("-5 minutes"), "error", "bad-time", "E2", "not a length"),
        (asking("0 minutes"), "error", "bad-time", "E2", "from 1 second"),
        (asking("99 years"), "error", "bad-time", "E2", "10 years"),
        (asking(""), "warning", "no-reply", "D2", "read as words"),
        (asking(conditions="", transitions="end"), "error", "no-reply", "E2", "nowhere to go"),
        (asking(conditions="no response"), "error", "no-reply", "D2", "exactly: no reply"),
        (asking(transitions="end"), "error", "no-otherwise", "D2", "does reply"),
        (asking(conditions="", transitions="", action="say"), "warning", "no-effect", "E2", "row that asks"),
        ("| action | instruction |\n| wait | 3 |", "error", "bad-time", "B2", "3 days"),
        ("| action | instruction |\n| wait | 18:00 |", "error", "bad-time", "B2", "until a moment"),
        ("| action | instruction |\n| wait | 6 pm |", "error", "bad-time", "B2", "until a moment"),
        ("| action | instruction |\n| wait | TIME(0, 10, 0) |", "error", "bad-time", "B2", "no day"),
        ("| action | instruction |\n| wait | Please hold on. |", "error", "bad-time", "B2", "says nothing"),
        ("| action | instruction |\n| wait | {{ n }} days |", "error", "bad-time", "B2", 'n & " days"'),
        ("| action | instruction |\n| wait | vist + 0.5 |", "error", "unknown-variable", "B2", "vist"),
        ("| action | instruction |\n| wait | TODAY() + 1 |", "warning", "at-midnight", "B2", "+ TIME(9"),
        ("| action | instruction |\n| wait | |", "error", "missing-instruction", "B2", "3 days"),
        (
            "| action | instruction | transitions | conditions |\n| wait | 1 day | end, end | is cross |",
            *("error", "misplaced-cell", "D2", "interjection"),
        ),
    ],
)
def test_a_mistake_is_pinned_to_its_cell(problems, flow, severity, code, cell, words):
    [found] = problems(flow)
    assert found[:3] == (severity, code, cell) and words in found.message


def test_a_wait_cannot_run_in_parallel(problems):
    flow = "| name | action | instruction | transitions |\n| | parallel | f() | end |\n| f() | wait | 1 day | return |"
    assert [each.code for each in problems(flow)] == ["waits-in-parallel"]


def test_cells_that_excel_stores_as_times_and_dates(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["action", "instruction", "transitions", "conditions", "timeout"])
    workbook.active.append(["wait", datetime(2030, 3, 4, 9, 30)])
    workbook.active.append(["chat_exact", "There?", "end, end", "no reply", time(0, 10)])
    workbook.active["B2"].number_format = "d/m/yy h:mm"
    workbook.save(tmp_path / "agent.xlsx")
    graph, [problem] = check_source(tmp_path / "agent.xlsx")
    assert (problem.address.cell, "such as 10 minutes" in problem.message) == ("E3", True)
    assert graph.nodes[graph.start].code.source == "DATE(2030, 3, 4) + TIME(9, 30, 0)"


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Europe/Londn", "Europe/London"),
        ("new york", "America/New_York"),
        ("EST", "America/New_York"),
        ("GMT", "Europe/London"),
        ("Pacific Time", "America/Los_Angeles"),
        ("UTC+2", "a large city"),
    ],
)
def test_an_unknown_zone_gets_a_suggestion(problems, written, meant):
    [found] = problems(asking(), Settings=f"| setting | value |\n| time zone | {written} |")
    assert (found.code, found.cell, meant in found.message) == ("bad-setting", "B2", True)


def test_a_zone_is_read_whatever_its_case():
    assert [read_zone("america/new york"), read_zone("utc")] == ["America/New_York", "UTC"]
