"""Test results in the JUnit XML that build servers read."""

import re
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from autograms_sheet.problems import AutogramsError
from autograms_sheet.testing.runner import CaseResult

_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def write_junit(title: str, results: Sequence[CaseResult], path: Path) -> None:
    totals = {
        "name": title,
        "tests": str(len(results)),
        "failures": str(sum(not result.passed for result in results)),
        "errors": "0",
        "time": f"{sum(result.seconds for result in results):.3f}",
    }
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals)
    for result in results:
        case = ElementTree.SubElement(
            suite, "testcase", name=result.case.name, classname=title, time=f"{result.seconds:.3f}"
        )
        for first in result.failures[:1]:
            summary = f"{first.address}: expected {first.expected}; actual: {first.actual}"
            failure = ElementTree.SubElement(case, "failure", message=summary)
            failure.text = "\n".join(line for each in result.failures for line in each.lines())
    ElementTree.indent(root)
    text = _NOT_IN_XML.sub("\ufffd", ElementTree.tostring(root, encoding="unicode"))
    try:
        path.write_text(f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n', encoding="utf-8")
    except OSError as error:
        raise AutogramsError(f'"{path}" cannot be saved: {error.strerror}. Choose another place.') from None
