"""The least score that a prediction needs, in all the forms that users give it."""

from __future__ import annotations

import json
import math
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from spanwise.core.arrays import Floats
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.labels import LabelMap, label_key, of_any_spelling
from spanwise.core.messages import IS, how_many, place
from spanwise.core.notices import Notice
from spanwise.core.signature import escaped
from spanwise.core.spans import Spans
from spanwise.core.text import listing, printable
from spanwise.formats.source import Source
from spanwise.prepare.conventions import drop

OTHERS = "*"
"""Stands for every label that has no threshold of its own."""

FILE_FORMAT = "spanwise-thresholds"
FILE_VERSION = 1

_FORMS = "Give a number, LABEL=NUMBER, or a file written by spanwise threshold -o."


@dataclass(frozen=True)
class Thresholds:
    """The least score for each label, or under `OTHERS` for the rest."""

    least: Mapping[str, float]
    hierarchy: LabelMap | None = None
    """A label without a threshold of its own has that of its nearest ancestor."""

    def _with_ancestors(self, label: str) -> list[str]:
        return self.hierarchy.ancestors(label) if self.hierarchy else [label]

    @property
    def signature(self) -> str:
        parts = (
            f"{value!r}" if label == OTHERS else f"{label}={value!r}"
            for label, value in sorted(self.least.items())
        )
        return ",".join(map(escaped, parts)) or "none"

    def of_label(self, label: str) -> float:
        """The least score for a label: its own, its nearest ancestor's, or that for all others."""
        least = self.least.get(OTHERS, -math.inf)
        for each in reversed(self._with_ancestors(label)):
            least = of_any_spelling(self.least, each, least)
        return least

    def of_spans(self, spans: Spans) -> Floats:
        return np.array([self.of_label(label) for label in spans.labels], float)[spans.label]

    def apply(self, pred: Corpus) -> Corpus:
        """Drop the predictions that score less. One without a score stays, with a notice."""
        spans = pred.spans
        least, scores = self.of_spans(spans), spans.column("score")
        present = spans.label_counts()
        reached = {label_key(each) for label in present for each in self._with_ancestors(label)}
        advice, notices = f"The predictions have {listing(present) or 'no spans'}.", []
        for label in (x for x in self.least if x != OTHERS and label_key(x) not in reached):
            name = printable(label)
            summary = f"There is a threshold for {name}, a label that no prediction has."
            notices.append(unused_warning("threshold_unused", summary, advice))
        summary = f"{how_many('prediction')} without a score {IS} kept, whatever the threshold."
        unscored = np.isnan(scores) & (least > -math.inf)
        notices.append(
            Notice.of_rows(
                "unscored_predictions", summary, pred.where_span, unscored, level="warning"
            )
        )
        summary = f"--threshold leaves out {how_many('prediction')}."
        return drop(pred.noting(*notices), scores < least, "below_threshold", summary)


def unused_warning(code: str, summary: str, advice: str) -> Notice:
    """A warning that an option names something which no batch has."""
    return Notice(code, 1, summary, advice, of_absence=True, level="warning")


def parse_thresholds(given: Any, encoding: str | None = None) -> Thresholds:
    """Read thresholds from a number, LABEL=NUMBER, a path, a mapping, a result, or a list of those.

    Values given directly override those in files.
    """
    if isinstance(given, Thresholds):
        return given
    direct: dict[str, float] = {}
    stored: dict[str, float] = {}
    for item in given if isinstance(given, (list, tuple)) else [given]:
        pairs = _pairs(item)
        if pairs is None:
            path = os.fspath(item)
            _add(stored, _read_file(path, encoding).items(), path)
        else:
            _add(direct, pairs)
    return Thresholds(stored | direct)


def file_text(least: Mapping[str, float], about: Mapping[str, Any]) -> str:
    """A thresholds file. `about` is for people; reading ignores it."""
    content = {"format": FILE_FORMAT, "version": FILE_VERSION, "thresholds": dict(least), **about}
    return json.dumps(content, indent=2, allow_nan=False) + "\n"


def _pairs(item: Any) -> Iterable[tuple[Any, Any]] | None:
    """Labels with their values, or None for the path of a file."""
    item = getattr(item, "thresholds", item)
    if isinstance(item, Mapping):
        return item.items()
    if isinstance(item, os.PathLike):
        return None
    if not isinstance(item, str):
        return [(OTHERS, item)]
    if os.path.exists(item) and not is_number(item):
        return None
    parts = [part.rpartition("=") for part in item.split(",")]
    if not all(is_number(value) for _, _, value in parts):
        if "=" not in item:
            raise InputError(f"--threshold {item!r} is neither a number nor a file", _FORMS)
        parts = [item.rpartition("=")]  # The commas are part of a label.
    return [(label.strip() if sign else OTHERS, value) for label, sign, value in parts]


def is_number(value: Any) -> bool:
    """Whether a value is a finite number, or spells one."""
    if isinstance(value, bool) or not isinstance(value, (str, Real)):
        return False
    try:
        return math.isfinite(float(value))
    except (ValueError, OverflowError):
        return False


def _add(least: dict[str, float], pairs: Iterable[tuple[Any, Any]], where: str = "") -> None:
    """Check each label and its value, and put them into `least`."""
    for label, value in pairs:
        if not isinstance(label, str) or not label:
            raise InputError(f"a threshold cannot be for the label {label!r}", _FORMS, where)
        whose = "the threshold" if label == OTHERS else f"the threshold for {printable(label)}"
        if not is_number(value):
            is_typed = isinstance(value, (str, Real)) and not where
            shown = f", which {value!r} is not" if is_typed else ""
            raise InputError(f"{whose} must be a finite number{shown}", _FORMS, where)
        if least.setdefault(label, float(value)) != float(value):
            cause = f"{whose} is given twice, as {least[label]!r} and {float(value)!r}"
            raise InputError(cause, "Give one.", where)


def _read_file(path: str, encoding: str | None) -> Mapping[str, Any]:
    """A file of any version so far, the JSON of `spanwise threshold`, or a bare JSON mapping."""
    try:
        content = json.loads(Source(path, encoding).text())
    except json.JSONDecodeError as error:
        cause = f"this is not a thresholds file, as it is not one JSON object ({error.msg})"
        raise InputError(cause, _FORMS, place(path, error.lineno)) from None
    except RecursionError:
        content = None
    if not isinstance(content, dict):
        raise InputError("this is not a thresholds file", _FORMS, path)
    if content.get("format") == FILE_FORMAT and content.get("version") != FILE_VERSION:
        raise InputError(
            f"this thresholds file has version {content.get('version')!r}, and this spanwise reads "
            f"version {FILE_VERSION}",
            "Upgrade spanwise, or choose the thresholds again.",
            path,
        )
    least = content.get("thresholds", content)
    if not isinstance(least, dict):
        raise InputError("'thresholds' must map labels to numbers", _FORMS, path)
    return least
