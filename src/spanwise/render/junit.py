"""Checks as JUnit XML, which CI services show as tests."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from spanwise.core.files import write_text
from spanwise.core.text import printable

_SUITE = "spanwise"
# XML has no way to write these two, beside the control codes that `printable` spells out.
_NOT_XML = dict.fromkeys((0xFFFE, 0xFFFF), "\ufffd")


class Case(NamedTuple):
    name: str
    passed: bool
    outcome: str


def to_junit(cases: Sequence[Case], log: Sequence[str]) -> str:
    """One test suite with a test for each check, and with `log` as its output."""
    failures = sum(not case.passed for case in cases)
    totals = {"tests": str(len(cases)), "failures": str(failures), "errors": "0", "time": "0"}
    root = Element("testsuites", totals)
    suite = SubElement(root, "testsuite", {"name": _SUITE, **totals, "skipped": "0"})
    for case in cases:
        names = {"classname": _SUITE, "name": _safe(case.name), "time": "0"}
        element, outcome = SubElement(suite, "testcase", names), _safe(case.outcome)
        # Some services show a failure's message, and others only its text.
        detail = {} if case.passed else {"message": outcome, "type": "requirement"}
        SubElement(element, "system-out" if case.passed else "failure", detail).text = outcome
    SubElement(suite, "system-out").text = "\n".join(map(_safe, log))
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def mark_unfinished(path: str) -> None:
    """If an earlier run wrote its checks to this file, put an error in their place."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    with open(path, "rb") as file:
        is_ours = f'<testsuite name="{_SUITE}"'.encode() in file.read(256)
    if is_ours:
        outcome = "spanwise stopped before the checks. Its standard error says why."
        write_text(path, to_junit([Case("the run finished", False, outcome)], []))


def _safe(text: str) -> str:
    return printable(text).translate(_NOT_XML)
