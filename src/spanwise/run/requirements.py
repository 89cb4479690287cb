"""Checks such as `PER.recall>=0.95`, for gating a build."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import eq, ge, gt, le, lt
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike
from spanwise.core.json_values import plain
from spanwise.core.text import printable
from spanwise.render.blocks import Block, Heading, Items, Link, Styled, Text
from spanwise.render.figures import counted
from spanwise.run.result import Result

EVERY = "*"
"""In place of a label or a slice, it stands for each of them."""
_PARTS = re.compile(r"(?:\.change)?(?:\.low|\.high)?$", re.IGNORECASE)
_MOST_PASSES_SHOWN = 30

_FORM = re.compile(
    r"\s*(?P<figure>.+?)\s*(?P<comparison>[<>=]=|[<>])\s*(?P<bound>[-+.\deE]+)(?P<percent>%?)\s*"
)
_COMPARISONS = {">=": ge, ">": gt, "<=": le, "<": lt, "==": eq}


@dataclass(frozen=True)
class Check:
    """A requirement, the `value` that was measured, and whether it `passed`. It is true if so."""

    requirement: str
    value: float
    passed: bool
    system: str | None = None
    """Whose figure it is, in a comparison."""
    _reason: str = ""
    _link: Link | None = field(default=None, compare=False, repr=False)
    """The examples that its figure opens on a page."""

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._reason or f"{self._name} (it is {self._found})"

    @property
    def _found(self) -> str:
        return "undefined" if math.isnan(self.value) else f"{self.value:.6g}"

    @property
    def _name(self) -> str:
        return self.requirement if self.system is None else f"{self.system}: {self.requirement}"

    def to_dict(self) -> dict[str, Any]:
        whose = {} if self.system is None else {"system": self.system}
        figures = {"value": plain(self.value), "passed": self.passed}
        return {"requirement": self.requirement, **figures, **whose}


@dataclass(frozen=True)
class Requirement:
    """One `--require`, parsed.

    `scope` is what stands before the figure, such as a label; it is empty for the total.

    `figure` is its `base` and any `parts`, as in "f1.change.low".
    """

    text: str
    scope: str
    figure: str
    comparison: str
    bound: float

    @classmethod
    def parse(cls, text: str) -> Requirement:
        """Read a requirement such as `PER.recall>=0.95` or `f1>=90%`."""
        match = _FORM.fullmatch(text)
        try:
            bound = float(match["bound"] if match else "")
        except ValueError:
            match = None
        if match is None:
            raise InputError(
                f"the requirement {text!r} cannot be read",
                "Write it like 'f1>=0.9' or 'PER.recall>=0.95', in quotes for the shell.",
            )
        stem = _PARTS.sub("", match["figure"], 1)
        scope, _, base = stem.rpartition(".")
        figure = base + match["figure"][len(stem) :]
        bound = bound / 100 if match["percent"] else bound
        return cls(text.strip(), scope, figure.lower(), match["comparison"], bound)

    @classmethod
    def all_of(cls, texts: str | Sequence[str] | None) -> tuple[Requirement, ...]:
        return tuple(map(cls.parse, [texts] if isinstance(texts, str) else texts or ()))

    @property
    def base(self) -> str:
        return self.figure.partition(".")[0]

    @property
    def parts(self) -> tuple[str, ...]:
        return tuple(self.figure.split(".")[1:])

    @property
    def needs_interval(self) -> bool:
        return self.parts[-1:] in (("low",), ("high",))

    def check(self, value: float, is_ratio: bool = True) -> Check:
        """Hold a figure against the requirement. An undefined figure fails."""
        is_in_range = abs(self.bound) < 1 if "change" in self.parts else 0 <= self.bound <= 1
        if is_ratio and not is_in_range:
            raise self.refusal(
                f"holds a ratio against {self.bound:g}",
                "Ratios run from 0 to 1: write 0.9 or 90%. For one point of F1, write 0.01 or 1%.",
            )
        passed = _COMPARISONS[self.comparison](round(value, 12), round(self.bound, 12))
        return Check(self.text, value, bool(passed))

    def naming(self, name: str) -> Requirement:
        """The requirement with this label or slice in the place of `*`."""
        text, scope = (each.replace(EVERY, name, 1) for each in (self.text, self.scope))
        return replace(self, text=text, scope=scope)

    def refusal(self, fault: str, remedy: str) -> InputError:
        return InputError(f"the requirement {self.text!r} {fault}", remedy)

    def unknown(self, what: str, known: str) -> InputError:
        return self.refusal(f"names an unknown {what}", f"Choose one of {known}.")


class Gated(Result):
    """A result that can be held against requirements. Subclasses give `_check` and set `checks`."""

    checks: list[Check]

    def _check(self, requirement: Requirement) -> list[Check]:
        raise NotImplementedError

    def _check_all(self, requirements: Sequence[Requirement]) -> list[Check]:
        return [check for each in requirements for check in self._check(each)]

    def assert_meets(self, *require: str) -> None:
        """Raise an `AssertionError` that lists every check that fails.

        The checks are those given here, such as "PER.recall>=0.95", and any in `checks`.
        """
        __tracebackhide__ = True  # Makes pytest point at the caller's line.
        checks = self._some([*self.checks, *self._check_all(Requirement.all_of(require))])
        if failed := [f"  {printable(str(check))}" for check in checks if not check]:
            warnings = [f"Warning: {each}" for each in self.warnings]
            count = f"{len(failed):,} of {counted(len(checks), 'check')} failed:"
            raise AssertionError("\n".join([count, *failed, *warnings, self.signature]))

    def to_junit(self, path: PathLike | None = None) -> str:
        """The checks as JUnit XML, a test for each, also written to `path` if that is given."""
        self._some(self.checks)
        return self._write_out(self._junit(None), path)

    def _junit(self, warnings: Sequence[str] | None) -> str:
        """Write the checks as JUnit XML.

        `warnings` are those that fail the run, or None if warnings are not checked.
        """
        from spanwise.render.junit import Case, to_junit

        cases = {each._name: Case(each._name, each.passed, str(each)) for each in self.checks}
        if warnings is not None:
            cases[""] = Case("no warnings", not warnings, " ".join(warnings) or "no warnings")
        return to_junit([*cases.values()], [*map(str, self.notices), self.signature])

    @staticmethod
    def _some(checks: list[Check]) -> list[Check]:
        """The checks, of which there must be at least one."""
        if not checks:
            raise InputError(
                "there is nothing to check", "Give a requirement, such as --require 'f1>=0.9'."
            )
        return checks


def check_text(check: Check) -> list[str | Styled]:
    """The check in words, where its figure opens its examples."""
    if (link := check._link) is None:
        return [str(check)]
    if check._reason or math.isnan(check.value):
        return link.within(str(check))
    return [f"{check._name} (it is ", link.on(check._found), ")"]


def check_blocks(checks: Sequence[Check]) -> list[Block]:
    """A line for each check. Where many passed, those share one."""
    passed, failed = Styled("passed", "good"), Styled("FAILED", "bad")
    passes = sum(map(bool, checks))
    shown = checks if passes <= _MOST_PASSES_SHOWN else [check for check in checks if not check]
    items: list[Text] = [[passed if check else failed, " ", *check_text(check)] for check in shown]
    if len(shown) < len(checks):
        items.append([passed, f" {passes:,} of the {len(checks):,} checks"])
    return [Heading("Requirements"), Items(items)] if checks else []
