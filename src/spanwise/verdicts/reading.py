"""Reading verdicts: the page's JSON, a sheet as spreadsheets save it, and Label Studio's export."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import Context
from dataclasses import replace
from typing import Any

from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.files import PathLike
from spanwise.core.messages import place, quote
from spanwise.formats.source import Source
from spanwise.formats.tables.containers import open_sheet
from spanwise.formats.tables.table import Table
from spanwise.verdicts.sites import ORIGINS, VERSION, VERSION_KEY, Mark, Marks, Site, Stamp, extent
from spanwise.verdicts.verdicts import CHOICES, Verdict, Verdicts

VerdictFiles = PathLike | Sequence[PathLike]
Stamped = Iterator[tuple[Stamp, Verdict]]

_NEEDED = ("id", "verdict", "review", "place")
_TYPED = ("corrected_label", "corrected_text")
_SPELLINGS = {
    **{spelling: each for each in CHOICES for spelling in (each, each[0])},
    "pred": "predicted",
    "prediction": "predicted",
    "either": "both",
    "?": "unsure",
}
_NOTE_SEPARATOR = " | "
_GIVE = "Give the file that the review page saved, or the CSV that spanwise review wrote."
_RESTORE = "Restore it from the file that spanwise review wrote."


def read_verdicts(files: VerdictFiles, encoding: str | None = None) -> Verdicts:
    """One review's verdicts, from one file or from several that share the work."""
    paths = list(files) if isinstance(files, (list, tuple)) else [files]
    if not paths or not all(isinstance(each, (str, os.PathLike)) for each in paths):
        raise InputError("verdicts must be a file's path, or a list of paths", _GIVE)
    # The page saves its JSON as UTF-8, whatever the other files are.
    sources = [Source(x, None if str(x).endswith(".json") else encoding) for x in paths]  # type: ignore[arg-type]
    found: list[tuple[Stamp, Verdict]] = []
    for source in sources:
        if not (own := list(_read(source))):
            raise InputError("this file has no items", _GIVE, source.where())
        found += own
    items: dict[str, Verdict] = {}
    for stamp, verdict in found:
        if stamp != found[0][0]:
            cause = "this item is from another review than the first one read"
            raise InputError(cause, "Give the verdicts of one review at a time.", verdict.where)
        items[verdict.id] = _merged(items[verdict.id], verdict) if verdict.id in items else verdict
    return Verdicts(found[0][0], list(items.values()), sources[0].where())


def _merged(earlier: Verdict, later: Verdict) -> Verdict:
    """Join two answers on one item: the verdict that decides more, and both notes."""

    def answer(each: Verdict) -> object:
        is_open = each.choice in (None, "unsure") and not any(each.typed)
        return None if is_open else (each.choice, each.correction, each.typed)

    if answer(earlier) and answer(later) and answer(earlier) != answer(later):
        cause = f"this item has another verdict at {earlier.where}"
        raise InputError(cause, "Keep one of them.", later.where)
    decisive = max(earlier, later, key=lambda each: (bool(answer(each)), bool(each.choice)))
    notes = (part for each in (earlier, later) for part in each.note.split(_NOTE_SEPARATOR) if part)
    return replace(decisive, note=_NOTE_SEPARATOR.join(dict.fromkeys(notes)))


def _read(source: Source) -> Stamped:
    """Read one file, whichever form it has."""
    if source.head.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError("this is an old workbook", "Save it as .xlsx or CSV.", source.where())
    opening = source.head_text.lstrip()
    if opening[:15].lower() == "<!doctype html>":
        raise InputError(
            "this is the page, which holds no verdicts",
            "Press Save on it, and give the file that it downloads.",
            source.where(),
        )
    if not re.match(r'\{\s*"|\[\s*[{\]]', opening):
        return _sheet(source)
    try:
        content = json.loads(source.text())
    except (ValueError, RecursionError) as error:
        where = source.where(getattr(error, "lineno", None))
        raise InputError("this is not one valid JSON value", _GIVE, where) from None
    return _tasks(content, source) if isinstance(content, list) else _saved(content, source)


def _saved(content: Mapping[str, Any], source: Source) -> Stamped:
    """Read the JSON that the page saves."""
    with errors_at(source.where()):
        if VERSION_KEY not in content:
            raise InputError("this is no file of verdicts", _GIVE)
        stamp = _stamp(content)
        with _undamaged("list of verdicts"):
            entries = list(content["verdicts"])
    for index, entry in enumerate(entries):
        where = f"{source.where()}, verdict index {index}"
        with errors_at(where), _undamaged("verdict"):
            correction = frozenset(map(Mark.of_list, entry.get("correction") or ()))
            site, note = _site(entry["place"]), str(entry.get("note") or "")
            verdict = Verdict(str(entry["id"]), site, None, correction, note, where)
            yield stamp, _answered(verdict, str(entry["verdict"] or ""), stamp)


def _sheet(source: Source) -> Stamped:
    """Read a spreadsheet's rows."""
    table = _table(source)
    for line, cells in zip(table.lines, table.rows, strict=True):
        row = {_column(name): cell.strip() for name, cell in cells.items()}
        identifier, answer, review, site = (row.get(name, "") for name in _NEEDED)
        is_header = (identifier.lower(), answer.lower()) == ("id", "verdict")
        # Blank rows, totals and remarks belong to no item.
        if is_header or not (review or site or re.fullmatch("k[0-9a-f]{16}", identifier)):
            if _SPELLINGS.get(answer.lower()):
                raise InputError("this verdict has no id", _RESTORE, source.where(line))
            continue
        with errors_at(source.where(line)):
            stamp, where = _stamp(review), place(source.name, line)
            note, typed = row.get("note", ""), (row.get(_TYPED[0], ""), row.get(_TYPED[1], ""))
            verdict = Verdict(
                identifier.lower(), _site(site), None, frozenset(), note, where, typed
            )
            yield stamp, _answered(verdict, answer, stamp)


def _column(name: str) -> str:
    return re.sub(r"[\s-]+", "_", name.strip().lower())


def _table(source: Source) -> Table:
    """Find the sheet's header, and refuse one that lacks or repeats a column that is read."""

    def needed_in(names: list[str]) -> list[str]:
        return [name for name in _NEEDED if name in map(_column, names)]

    def is_header(names: list[str]) -> bool:
        return len(needed_in(names)) > 1

    sheet = open_sheet(source, is_header)
    if not any(is_header(cells) for _, cells in sheet.opening()):
        raise InputError("this is no file of verdicts", _GIVE, source.where())
    line, names = sheet.header(is_header)
    if lacking := " and ".join(name for name in _NEEDED if name not in needed_in(names)):
        raise InputError(f"there is no column {lacking}", _RESTORE, source.where())
    if twice := [name for name in (*_NEEDED, *_TYPED) if [*map(_column, names)].count(name) > 1]:
        cause = f"there are two columns named {twice[0]}"
        raise InputError(cause, "Rename or remove one.", source.where(line))
    return sheet.table(is_header, has_short_rows=True)


def _answered(verdict: Verdict, written: str, stamp: Stamp) -> Verdict:
    """Give a verdict the answer that was written.

    Among annotators' versions, a verdict may also be the number of one.
    """
    answer, versions = written.strip().lower(), verdict.site.versions
    is_numbered = stamp.source == "disagreements"
    number = re.fullmatch(r"(\d{1,3})([.,]0+)?", answer)
    if is_numbered and number and 0 < int(number[1]) <= len(versions):
        return verdict.accepting(versions[int(number[1]) - 1])
    if answer and answer not in _SPELLINGS:
        numbers = f", or a version's number from 1 to {len(versions)}" if is_numbered else ""
        raise InputError(
            f"there is no verdict {quote(written)}",
            f"Write one of {', '.join(CHOICES)}{numbers}, or leave it empty.",
        )
    choice = _SPELLINGS.get(answer)
    if choice in ("both", "unsure") and (verdict.correction or any(verdict.typed)):
        cause = f"the verdict {choice} does not go with a correction"
        raise InputError(cause, "Remove one of them.")
    return replace(verdict, choice=choice)


def _stamp(written: str | Mapping[str, Any]) -> Stamp:
    """Read which review a verdict is from, and refuse a later version."""
    with _undamaged("description of the review"):
        parts = written
        if isinstance(parts, str):
            parts = dict(part.split(":") for part in parts.lower().split())
        if int(parts[VERSION_KEY]) > VERSION:
            raise InputError(
                f"these verdicts have version {int(parts[VERSION_KEY])}, and this release reads "
                f"up to {VERSION}",
                "Upgrade spanwise.",
            )
        source = ORIGINS[ORIGINS.index(parts["source"])]
        return Stamp(source, *(str(parts[name]) for name in ("unit", "gold", "text", "items")))


def _site(written: Any) -> Site:
    with _undamaged("place"):
        return Site.of_dict(json.loads(written) if isinstance(written, str) else written)


@contextmanager
def _undamaged(what: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading a part of the file into a refusal that names it."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError):
        raise InputError(f"the {what} here is missing or damaged", _RESTORE) from None


def has_answers(path: PathLike) -> bool:
    """Whether someone has worked in this file, even if it has faults. It counts as no input."""
    with open(path, "rb") as file:
        start = file.read(2**16).replace(b"\0", b"")
    if VERSION_KEY.encode() not in start or start.startswith(b"<!DOCTYPE"):
        return False
    try:
        items = Context().run(read_verdicts, path).items
    except InputError:
        return True
    return any(each.choice or each.note or any(each.typed) for each in items)


def _tasks(tasks: list[Any], source: Source) -> Stamped:
    """Read Label Studio's export."""
    for index, task in enumerate(tasks):
        where = f"{source.where()}, task index {index}"
        with errors_at(where), _undamaged("task"):
            data = task["data"]
            blank = Verdict(str(data["item"]), _site(data["place"]), None, where=where)
            yield _stamp(data["review"]), _answer_of_task(task, blank)


def _answer_of_task(task: Mapping[str, Any], blank: Verdict) -> Verdict:
    """The spans that the annotator left standing are the answer.

    A skipped task is unsure, and one that nobody opened is not judged.
    """
    annotations = task.get("annotations") or []
    done = [each for each in annotations if not each.get("was_cancelled")]
    answers = {_standing(each, task["data"], blank) for each in done}
    if len(answers) > 1:
        cause = "this task has several annotations that differ"
        raise InputError(cause, "Delete all but one in Label Studio.")
    if not answers:
        return replace(blank, choice="unsure" if annotations else None)
    marks, versions = answers.pop(), blank.site.versions
    if marks == blank.site.marks and marks not in versions:
        return replace(blank, choice="both")
    if marks == versions[1] != versions[0]:
        return replace(blank, choice="predicted")
    return blank.accepting(marks)


def _standing(annotation: Mapping[str, Any], data: Mapping[str, Any], blank: Verdict) -> Marks:
    """The annotation's spans, in gold's offsets."""
    first, tokens = data["offsets"]["first"], data["offsets"].get("tokens")
    found = set()
    for value in (each["value"] for each in annotation["result"] if each.get("type") == "labels"):
        start, end = int(value["start"]), int(value["end"])
        if tokens is not None:
            start, end = sum(b <= start for _, b in tokens), sum(a < end for a, _ in tokens)
        found |= {Mark(label, ((first + start, first + end),)) for label in value["labels"]}
    # A discontinuous span is shown as its fragments.
    for whole in [mark for mark in blank.site.marks if len(mark.pieces) > 1]:
        if (parts := {Mark(whole.label, (piece,)) for piece in whole.pieces}) <= found:
            found = found - (parts - blank.site.marks) | {whole}
    item = Mark("", (extent(blank.site.marks),))
    if any(not mark.overlaps(item) for mark in found):
        raise InputError(
            "a span here lies away from the one that this task asks about",
            "Delete it in Label Studio: a task judges one place.",
        )
    return frozenset(found)
