"""Label Studio's exports, whose tasks become records of span JSONL and are read as those."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from spanwise.core.account import Account
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import how_many, place, quote
from spanwise.core.notices import Notice
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.annotators import GROUND_TRUTH, one_opinion
from spanwise.formats.builder import one_or_all
from spanwise.formats.detect.paths import as_json, shows
from spanwise.formats.detect.reading import Reading
from spanwise.formats.records import values
from spanwise.formats.records.documents import read_records
from spanwise.formats.tables.cells import cell, structure
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import NEEDS_BOTH

Object = Mapping[str, Any]

_MARKUP_TYPES = ("hypertextlabels", "paragraphlabels")
_TYPES = ("labels", *_MARKUP_TYPES, "taxonomy", "choices", "rating", "number")
_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_GET_PREDICTIONS = "Give the tasks with their predictions in full, as they were imported."
_NOTICES = {
    "unannotated_tasks": f"Annotated by nobody, {how_many('task is', 'tasks are')} left out.",
    "annotations_replaced": f"An annotator's later work replaces {how_many('annotation')}.",
    "predictions_replaced": f"A model's later work replaces {how_many('prediction')}.",
    "results_not_spans": f"Only the entities are scored, and not {how_many('other result')}.",
}


class _Work(NamedTuple):
    """An annotation or a prediction. Of one author's, that with the greatest `merit` is read."""

    author: str | None
    results: list[Object]
    is_submitted: bool = True
    is_truth: bool = False
    time: str = ""

    @property
    def merit(self) -> tuple[bool, bool, str]:
        return self.is_submitted, self.is_truth, self.time


class _Task(NamedTuple):
    given: Object
    line: int | None
    where: str
    annotations: list[_Work]
    predictions: list[_Work]


def as_exported(names: list[Any]) -> list[str]:
    """A table's columns as strings, and Label Studio's own as it spells them."""
    spelt = list(map(vocabulary.canonical, names))
    is_export = {"annotation_id", "lead_time"} <= {*spelt}
    pairs = zip(names, spelt, strict=True)
    return [own if is_export and own in _BOOKKEEPING else str(name) for name, own in pairs]


def read_sides(table: Table, readings: Sequence[Reading]) -> list[Corpus]:
    """Read one side of an export, or both.

    Gold is the annotations, and the other side the predictions or a named annotator's work.
    """
    tasks = list(_tasks(table))
    with errors_at(place(table.file or "")):
        if len(readings) == 1:
            return [_Export(tasks, readings[0], table.file).read()]
        gold, pred = readings
        names_two = gold.options.annotator != pred.options.annotator
        if not names_two:
            pred = replace(pred, options=replace(pred.options, annotator=None))
        export = _Export(tasks, pred, table.file)
        if export.has_only_ids and not names_two:
            raise InputError("this export lists only the ids of its predictions", _GET_PREDICTIONS)
        if not export.is_annotated or not (export.models or names_two):
            raise InputError(
                f"{NEEDS_BOTH}, and this export has no "
                + ("predictions" if export.is_annotated else "annotations"),
                "Give the other side as a second file, or name two annotators with "
                "--gold-annotator and --pred-annotator.",
            )
        predicted = one_opinion(export.read(), pred.options.annotator, "pred")
        return [_Export(tasks, gold, table.file).read(), predicted]


def _tasks(table: Table) -> Iterator[_Task]:
    """Each task of an export, with its annotations and its predictions."""
    numbered = zip(table.lines, table.rows, strict=True)
    is_flat = "annotation_id" in table.names
    for index, (line, task) in enumerate(_tasks_of_rows(table) if is_flat else numbered):
        # An export is often one line, so the line alone would not find the task.
        where = f"{place(table.file, line)}, " if table.file else ""
        where += f"task index {index}"
        with errors_at(where):
            if not isinstance(task.get("data"), Mapping):
                raise InputError('this task has no "data"', "Export the project as JSON.")
            annotations = _objects(task, "annotations") or _objects(task, "completions")
            # An annotation keeps a copy of the prediction that was shown with it, or else {}.
            shown = [each["prediction"] for each in annotations if shows(each, "prediction/result")]
            predictions = _objects(task, "predictions") or shown
            works = [*map(_work, annotations)], [*map(_work, predictions)]
        yield _Task(task, line, where, *works)


def _objects(owner: Object, key: str) -> list[Object]:
    """The objects in a list. Some exports list only the ids of predictions."""
    items = owner.get(key) or []
    if not isinstance(items, list) or not all(isinstance(x, (Mapping, int)) for x in items):
        raise InputError(f'"{key}" is not a list of objects', "Export the project as JSON.")
    return [item for item in items if isinstance(item, Mapping)]


def _work(given: Object) -> _Work:
    """One annotation or prediction of a task, with its author and its time."""
    author = given.get("completed_by", given.get("model_version") or None)
    author = author.get("email") or author.get("id") if isinstance(author, Mapping) else author
    author = None if cell(author) is None else str(values.identifier(author))
    time = str(given.get("updated_at") or given.get("created_at") or "")
    if given.get("was_cancelled") or given.get("skipped"):
        return _Work(author, [], is_submitted=False, time=time)
    return _Work(author, _objects(given, "result"), True, given.get("ground_truth") is True, time)


def _tasks_of_rows(table: Table) -> list[tuple[int | None, Object]]:
    """JSON-MIN and CSV, which have a row for each annotation, as tasks with their lines."""
    regions = "[]/start []/end | []/labels"
    controls = {key for row in table.rows for key in row if shows(row[key], regions)}
    tasks: dict[object, tuple[int | None, Any]] = {}
    for index, (line, row) in enumerate(zip(table.lines, table.rows, strict=True)):
        data = {key: as_json(row[key]) for key in row if key not in (*_BOOKKEEPING, *controls)}
        name, results = cell(row.get("id")), []
        new = line, {"id": name, "data": data, "annotations": []}
        task = tasks.setdefault(index if name is None else str(name), new)[1]
        for control in (key for key in row if key in controls):
            marked = as_json(structure(cell(row[control]))) or []
            results += [_result(control, x) for x in (marked if type(marked) is list else [marked])]
        if results or cell(row.get("annotation_id")) is not None:
            times = {key: cell(row.get(key)) for key in ("created_at", "updated_at")}
            work = {"completed_by": row.get("annotator"), "result": results, **times}
            task["annotations"].append(work)
    return list(tasks.values())


def _result(control: str, value: Any) -> Object:
    """A row's value with its type and its region's id, which only the full export has."""
    if not isinstance(value, Mapping):
        return {"from_name": control}
    kind = next((kind for kind in _TYPES if kind in value), "textarea")
    region = f"{value.get('start')}-{value.get('end')}"
    return {"id": region, "from_name": control, "type": kind, "value": value}


class _Export:
    """One side of an export, as its records are collected."""

    def __init__(self, tasks: Sequence[_Task], reading: Reading, file: str | None) -> None:
        self.tasks, self.reading, self.file = tasks, reading, file
        self.models = [*dict.fromkeys(work.author for task in tasks for work in task.predictions)]
        self.is_annotated = any(task.annotations for task in tasks)
        self.has_only_ids = not self.models and any(x.given.get("predictions") for x in tasks)
        works = ((task, work) for task in tasks for work in (*task.annotations, *task.predictions))
        marks = [(task, each) for task, work in works for each in work.results if _is_span(each)]
        controls = [*dict.fromkeys(_control(each) for _, each in marks)]
        stated = (reading.options.tag_column or ()) if controls else ()
        self.chosen = {vocabulary.stated_key(controls, each, "--tag-column") for each in stated}
        self.targets = [*dict.fromkeys(_target(each) for _, each in marks)]
        self.text_key = self._text_key(marks)
        self.notices: list[Notice] = []
        self.account = Account()

    def _text_key(self, marks: Sequence[tuple[_Task, Object]]) -> Any:
        """The key of the data that the spans lie in. Results name it often, but not always."""
        data = [task.given["data"] for task in self.tasks]
        keys = [*dict.fromkeys(key for each in data for key in each if isinstance(each[key], str))]
        if stated := self.reading.options.token_column:
            return vocabulary.stated_key(keys, stated, "--token-column")
        fitting = [key for key in keys if any(_lies_in(*each, key) for each in marks[:100])]
        found = [key for key in keys if key in self.targets]
        if not found:
            usual = vocabulary.find_key(fitting or keys, vocabulary.TEXT_KEYS)
            found = (fitting or keys) if usual is None else [usual]
        if len(found) == 1 or not data:
            return found[0] if found else None
        raise InputError(
            f"it is unclear which of the tasks' data ({listing(map(quote, keys))}) is the text",
            choices=[choice(self.reading.side, token_column=key) for key in found],
        )

    def read(self) -> Corpus:
        """The side's own kind of work, or the other kind if the export has only that."""
        named, is_pred = self.reading.options.annotator, self.reading.side == "pred"
        is_wanted = named in (None, *self.models) if is_pred else not self.is_annotated
        kind = "predictions" if self.models and is_wanted else "annotations"
        records, lines = [], []
        for task in self.tasks:
            with errors_at(task.where):
                for work in self._works(task, kind):
                    records.append(self._record(task, work, kind))
                    lines.append(task.line)
        corpus = read_records(Table(records, lines, self.file), replace(self.reading, name=kind))
        keys = (key for x in self.tasks for key in x.given if key != "data" and x.given[key])
        data = (key for task in self.tasks for key in task.given["data"])
        models = [named] if named else [each for each in self.models if each]
        return replace(
            corpus.noting(*self.notices, *self._side_notices(kind)),
            account=Account.of(["id", kind, self.text_key], [*data, "meta"], keys) | self.account,
            idle=frozenset(["field", "span_group", "tag_names"]),
            provenance={"model": "+".join(models)} if models and kind == "predictions" else {},
        )

    def _side_notices(self, kind: str) -> Iterator[Notice]:
        """Say what is scored as the predictions, where the export leaves a choice."""
        if self.reading.side == "gold":
            return
        if self.has_only_ids and self.reading.options.annotator is None:
            summary = "The export lists only the ids of predictions, so its annotations are scored."
            yield Notice("side_chosen", 1, summary, _GET_PREDICTIONS)
        elif self.is_annotated and self.models:
            summary = f"The export has both annotations and predictions, and its {kind} are scored."
            advice = "--pred-annotator names a model version or an annotator."
            yield Notice("side_chosen", 1, summary, advice)

    def _note(self, code: str, task: _Task, count: int = 1) -> None:
        if count:
            self.notices.append(Notice(code, count, _NOTICES[code], "", task.where))

    def _works(self, task: _Task, kind: str) -> list[_Work]:
        """Each author's work on a task. Where a prediction is lacking, pairing reports that."""
        works, named = task.annotations, self.reading.options.annotator
        if kind == "predictions":
            works = [each for each in task.predictions if named in (None, each.author)]
        elif not works:
            self._note("unannotated_tasks", task, int(self.is_annotated))
            return [_Work(None, [], is_submitted=not self.is_annotated)]
        best = {each.author: each for each in sorted(works, key=lambda each: each.merit)}
        if kind == "predictions" and len(best) > 1:
            raise InputError(
                f"this task has predictions of several models ({listing(map(quote, best))})",
                choices=[choice("pred", annotator=name) for name in self.models if name],
            )
        self._note(f"{kind}_replaced", task, len(works) - len(best))
        return list(best.values())

    def _record(self, task: _Task, work: _Work, kind: str) -> Object:
        """One annotation or prediction of a task as a record of span JSONL."""
        data, more = task.given["data"], task.given.get("meta")
        meta = {key: data[key] for key in data if key != self.text_key}
        meta |= more if isinstance(more, Mapping) else {}
        relations = [_relation(each) for each in work.results if each.get("type") == "relation"]
        related = {argument["id"] for each in relations for argument in each["arguments"]}
        return {
            "id": task.given.get("id"),
            "text": data.get(self.text_key),
            "spans": self._spans(task, work.results, related),
            "meta": {**meta, GROUND_TRUTH: True} if work.is_truth else meta,
            "annotator": work.author if kind == "annotations" else None,
            "answer": "accept" if work.is_submitted else "ignore",
            "relations": relations,
        }

    def _spans(self, task: _Task, results: list[Object], related: set[str]) -> list[Object]:
        """The entities. Other results that share the id of one give it attributes."""
        entities = self._entities(results)
        regions: dict[str, dict[str, Any]] = {str(x["id"]): {} for x in entities if "id" in x}
        marking = set(map(id, entities))
        for result in results:
            kind, region = str(result.get("type")), str(result.get("id"))
            name = result.get("from_name", kind)
            if kind in _MARKUP_TYPES:
                raise InputError(
                    f"spans of type {quote(kind)} point into markup, not a plain text",
                    "Label the text with the <Text> and <Labels> tags.",
                )
            if id(result) in marking:
                self.account |= Account.of([name])
            elif region in regions and isinstance(value := result.get("value"), Mapping):
                answer = value.get("text" if kind == "textarea" else kind, value)
                regions[region][vocabulary.attribute_name(name)] = one_or_all(answer)
                self.account |= Account.of(carried=[name])
            else:
                self._note("results_not_spans", task)
                self.account |= Account.of(unread=[result.get("from_name")])
            if region in regions and region in related:
                regions[region]["id"] = region
            if region in regions and shows(result, "meta/text/[] | meta/text=.+"):
                regions[region]["note"] = one_or_all(result["meta"]["text"])
        text = str(task.given["data"].get(self.text_key))
        return [_span(each, text, regions.get(str(each.get("id")))) for each in entities]

    def _entities(self, results: list[Object]) -> list[Object]:
        """The results that mark entities: those of the chosen controls, or each place's first."""
        spans = [each for each in results if _is_span(each)]
        if self.text_key in self.targets and self.reading.options.token_column:
            spans = [each for each in spans if _target(each) == self.text_key]
        if self.chosen:
            return [each for each in spans if _control(each) in self.chosen]
        controls: dict[str, str] = {}
        for each in sorted(spans, key=lambda each: "labels" not in each["value"]):
            both = controls.setdefault(_place(each), _control(each)), _control(each)
            if both[0] != both[1] and "labels" in each["value"]:
                raise InputError(
                    f"two label sets, {quote(both[0])} and {quote(both[1])}, mark the same words",
                    "Name one with --tag-column. Joined by a comma, both are scored.",
                    choices=[choice(self.reading.side, tag_column=name) for name in both],
                )
        return [each for each in spans if controls[_place(each)] == _control(each)]


def _span(result: Object, text: str, attributes: Object | None) -> Object:
    """One of Label Studio's results as a span of span JSONL."""
    value = result["value"]
    string, labels = value.get("text"), value.get("labels", value.get("taxonomy"))
    if isinstance(string, str) and "\\n" in string and string not in text:
        string = string.replace("\\n", "\n")  # The editor escapes line breaks.
    if isinstance(labels, list):
        labels = ["/".join(map(str, each)) if isinstance(each, list) else each for each in labels]
    return {
        "start": value.get("start"),
        "end": value.get("end"),
        "text": string,
        "label": labels or None,
        "score": result.get("score", value.get("score")),
        vocabulary.NESTED_ATTRIBUTES: attributes or None,
    }


def _relation(result: Object) -> Object:
    arguments = [{"role": role, "id": str(result.get(f"{role}_id"))} for role in ("from", "to")]
    parts = {"type": one_or_all(result.get("labels")), "direction": result.get("direction")}
    return {key: value for key, value in parts.items() if value} | {"arguments": arguments}


def _is_span(result: Object) -> bool:
    value = result.get("value")
    if not isinstance(value, Mapping) or result.get("type") not in ("labels", "taxonomy", None):
        return False
    return "labels" in value or ("taxonomy" in value and "start" in value)


def _lies_in(task: _Task, result: Object, key: str) -> bool:
    """Whether a span's stored string stands at its start in this part of the task's data."""
    start, string = result["value"].get("start"), result["value"].get("text")
    text = str(task.given["data"].get(key))
    return type(start) is int and bool(string) and text.startswith(str(string), start)


def _control(result: Object) -> str:
    return str(result.get("from_name"))


def _target(result: Object) -> str:
    return str(result.get("to_name"))


def _place(result: Object) -> str:
    return f"{_target(result)} {result['value'].get('start')} {result['value'].get('end')}"
