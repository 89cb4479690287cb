"""Label Studio's exports: tasks, each with annotations and predictions.

JSON-MIN and CSV have a row for each annotation. They are turned back into tasks.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cached_property
from typing import Any

from spanwise.core.account import Account
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import how_many, place, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.annotators import GROUND_TRUTH, one_opinion
from spanwise.formats.builder import CorpusBuilder, RawSpan, one_or_all
from spanwise.formats.detect.paths import as_json, shows
from spanwise.formats.records import values
from spanwise.formats.records.spans import read_span
from spanwise.formats.tables.cells import structure
from spanwise.formats.tables.table import Table
from spanwise.formats.vocabulary import NESTED_ATTRIBUTES, attribute_name

Task = Mapping[str, Any]
Numbered = Sequence[tuple[int | None, Any]]
"""Tasks, each with its line if that is known."""

_MARKUP_TYPES = ("hypertextlabels", "paragraphlabels")
_BOOKKEEPING = ("id", "annotator", "annotation_id", "created_at", "updated_at", "lead_time")
_GET_PREDICTIONS = "Give the tasks with their predictions in full, as they were imported."


def as_exported(names: list[Any]) -> list[str]:
    """A table's columns as strings, and Label Studio's own as it spells them."""
    spelt = list(map(vocabulary.canonical, names))
    is_export = {"annotation_id", "lead_time"} <= {*spelt}
    pairs = zip(names, spelt, strict=True)
    return [own if is_export and own in _BOOKKEEPING else str(name) for name, own in pairs]


def read_sides(table: Table, sides: Mapping[Side, ReadOptions]) -> Sequence[Corpus]:
    tasks = _as_tasks(list(zip(table.lines, table.rows, strict=True)))
    if len(sides) == 2:
        return _read_both(tasks, sides["gold"], sides["pred"], table.file)
    return [_read(tasks, options, side, table.file) for side, options in sides.items()]


def _as_tasks(records: Numbered) -> Numbered:
    if (
        not records
        or not isinstance(records[0][1], Mapping)
        or "annotation_id" not in records[0][1]
    ):
        return records
    tasks: dict[Any, tuple[int | None, Any]] = {}
    controls = {
        key
        for _, row in records
        if isinstance(row, Mapping)
        for key in row
        if _are_regions(row[key])
    }
    for index, (line, given) in enumerate(records):
        if not isinstance(given, Mapping):
            tasks[index, None] = line, given
            continue
        row = {k: as_json(structure(x) if k in controls else x) for k, x in given.items()}
        data = {key: row[key] for key in row if key not in (*_BOOKKEEPING, *controls)}
        name = None if row.get("id") == "" else row.get("id")
        task: Any = {"id": name, "data": data, "annotations": []}
        task = tasks.setdefault((index, None) if name is None else str(name), (line, task))[1]
        results = [
            _result(key, each) for key in row if key in controls for each in _listed(row[key])
        ]
        if results or row.get("annotation_id") not in (None, ""):
            who = row.get("annotator")
            times = {key: row.get(key) for key in ("created_at", "updated_at")}
            who = None if who == "" else who if isinstance(who, Mapping) else values.identifier(who)
            task["annotations"].append({"completed_by": who, "result": results, **times})
    return list(tasks.values())


def _are_regions(value: Any) -> bool:
    return shows(value, "[]/start []/end | []/labels")


def _listed(value: Any) -> list[Any]:
    return [] if value in (None, "") else value if isinstance(value, list) else [value]


def _result(control: str, value: Any) -> Any:
    """These exports drop a result's type and its region's id, which its value implies."""
    if not isinstance(value, Mapping):
        return {"from_name": control}
    kinds = ("labels", *_MARKUP_TYPES, "taxonomy", "choices", "rating", "number")
    kind = next((kind for kind in kinds if kind in value), "textarea")
    region = f"{value.get('start')}-{value.get('end')}"
    return {"id": region, "from_name": control, "type": kind, "value": value}


def _read(tasks: Numbered, options: ReadOptions, side: Side, file: str | None) -> Corpus:
    """Gold is the annotations and "pred" the predictions; a file with one kind gives that."""
    export = _Export(tasks, options, side, file)
    if side == "pred":
        wants_predictions = export.models and options.annotator in (None, *export.models)
    else:
        wants_predictions = export.models and not export.is_annotated
    corpus = export.predictions() if wants_predictions else export.annotations()
    kind = "predictions" if wants_predictions else "annotations"
    summary = f"The export has both annotations and predictions, and its {kind} are scored."
    advice = "--pred-annotator names a model version or an annotator."
    has_both = side == "pred" and export.is_annotated and bool(export.models)
    corpus = replace(corpus, details={"entities": kind})
    if side == "pred" and export.has_only_ids and options.annotator is None:
        summary = "The export lists only the ids of predictions, so its annotations are scored."
        return corpus.noting(Notice("side_chosen", 1, summary, _GET_PREDICTIONS))
    return corpus.noting(Notice("side_chosen", 1, summary, advice)) if has_both else corpus


def _read_both(
    tasks: Numbered, gold: ReadOptions, pred: ReadOptions, file: str | None
) -> tuple[Corpus, Corpus]:
    export = _Export(tasks, gold, "gold", file)
    if export.has_only_ids and pred.annotator == gold.annotator:
        raise InputError(
            "this export lists only the ids of its predictions", _GET_PREDICTIONS, place(file or "")
        )
    if not export.is_annotated or not (export.models or pred.annotator != gold.annotator):
        raise InputError(
            "a file given alone must hold both gold and predictions, and this export has no "
            + ("predictions" if export.is_annotated else "annotations"),
            "Give the other side as a second file, or name two annotators with --gold-annotator "
            "and --pred-annotator.",
            place(file or ""),
        )
    if pred.annotator == gold.annotator:
        pred = replace(pred, annotator=None)
    predicted = one_opinion(_read(tasks, pred, "pred", file), pred.annotator, "pred")
    return export.annotations(), predicted


class _Export:
    def __init__(self, tasks: Numbered, options: ReadOptions, side: Side, file: str | None) -> None:
        self._tasks, self._options, self._side, self._file = tasks, options, side, file
        self._controls: dict[str, None] = {}
        self._read: dict[str, dict[Any, None]] = {"used": {}, "carried": {}, "unread": {}}
        self._builder = CorpusBuilder("label-studio", options, file)
        self._where = ""
        self._targets: Counter[str] = Counter()
        self.models: dict[str, None] = {}
        self.is_annotated = False
        for index, (line, task) in enumerate(tasks):
            with self._at(index, line):
                if not isinstance(task, Mapping) or not isinstance(task.get("data"), Mapping):
                    raise InputError('this task has no "data"', "Export the project as JSON.")
                annotations, predictions = _annotations(task), _predictions(task)
                self.is_annotated |= bool(annotations)
                self.models |= dict.fromkeys(map(_model, predictions))
                for each in (*annotations, *predictions):
                    spans = list(filter(_is_span, _objects(each, "result")))
                    self._targets.update(map(_target, spans))
                    self._controls |= dict.fromkeys(map(_control, spans))
        with errors_at(place(file or "")):
            self._chosen = {
                vocabulary.stated_key(list(self._controls), column, "--tag-column")
                for column in (options.tag_column or () if self._controls else ())
            }
        self.has_only_ids = not self.models and any(task.get("predictions") for _, task in tasks)

    def _at(self, index: int, line: int | None) -> AbstractContextManager[None]:
        # An export is often one line, so the line alone would not find the task.
        parts = (
            self._file and place(self._file, line),
            f"task index {index}",
        )
        self._where = ", ".join(filter(None, parts))
        return errors_at(self._where)

    def annotations(self) -> Corpus:
        for index, (line, task) in enumerate(self._tasks):
            with self._at(index, line):
                annotations = _annotations(task)
                for annotation in self._latest(annotations):
                    self._add(task, annotation, line, _annotator(annotation))
                if not annotations and self.is_annotated:
                    summary = f"Annotated by nobody, {how_many('task is', 'tasks are')} left out."
                    self._note("unannotated_tasks", summary)
                if not annotations:
                    self._add(task, {"was_cancelled": self.is_annotated}, line)
        return self._built("annotations")

    def _built(self, kind: str) -> Corpus:
        keys = (key for _, task in self._tasks for key in task if key != "data" and task[key])
        used, carried, unread = self._read.values()
        self._builder.account = Account.of(
            ("id", kind, *used), (*carried, "meta"), (*unread, *keys)
        )
        return replace(self._builder.build(), idle=frozenset(["field", "span_group", "tag_names"]))

    def _latest(self, annotations: list[Task]) -> list[Task]:
        """One for each annotator: submitted before skipped, then ground truth, then the newest."""
        kept: dict[str | None, Task] = {}
        for each in sorted(
            annotations, key=lambda x: (not _is_cancelled(x), _is_truth(x), _updated(x))
        ):
            if kept.setdefault(_annotator(each), each) is not each:
                summary = f"An annotator's later work replaces {how_many('annotation')}."
                self._note("annotations_replaced", summary)
                kept[_annotator(each)] = each
        return list(kept.values())

    def predictions(self) -> Corpus:
        """A task without a prediction has no record, so that pairing reports it."""
        chosen = self._options.annotator
        for index, (line, task) in enumerate(self._tasks):
            with self._at(index, line):
                found = [each for each in _predictions(task) if chosen in (None, _model(each))]
                if len(set(map(_model, found))) > 1:
                    models = listing(map(quote, self.models))
                    raise InputError(
                        f"this task has predictions of several models ({models})",
                        choices=[choice("pred", annotator=name) for name in self.models],
                    )
                if any(each.get("result") != found[0].get("result") for each in found):
                    summary = (
                        f"Of one model's predictions, the newest is read in {how_many('task')}."
                    )
                    self._note("predictions_replaced", summary)
                if found:
                    self._add(task, sorted(found, key=_updated)[-1], line)
        names = [chosen] if chosen else list(filter(None, self.models))
        provenance = {"model": "+".join(names)} if names else {}
        return replace(self._built("predictions"), provenance=provenance)

    def _note(self, code: str, summary: str) -> None:
        self._builder.notices.append(Notice(code, 1, summary, "", self._where))

    def _add(self, task: Task, work: Task, line: int | None, annotator: str | None = None) -> None:
        data = task["data"]
        key = self._text_key(data)
        results = [] if _is_cancelled(work) else _objects(work, "result")
        self._read["used"][key] = None
        self._read["carried"] |= dict.fromkeys(data)
        relations = [_relation(each) for each in results if each.get("type") == "relation"]
        spans = self._spans(results, data[key], relations)
        more = task.get("meta") if isinstance(task.get("meta"), Mapping) else {}
        more = {**(more or {}), GROUND_TRUTH: True} if _is_truth(work) else more
        self._builder.add(
            data[key],
            spans,
            id=values.identifier(task.get("id")),
            meta={**{name: each for name, each in data.items() if name != key}, **(more or {})},
            line=line,
            annotator=annotator,
            excluded=_is_cancelled(work),
            unscored={"relations": relations} if relations else None,
        )

    def _text_key(self, data: Task) -> Any:
        """Results name the tag that shows the text, which is often but not always its key."""
        strings = [key for key, value in data.items() if isinstance(value, str)]
        if self._options.token_column:
            return vocabulary.stated_key(strings, self._options.token_column, "--token-column")
        if len(self._targets) > 1 and set(self._targets) <= set(strings):
            raise InputError(
                f"spans are marked in several texts ({listing(map(quote, self._targets))})",
                choices=[choice(self._side, token_column=name) for name in self._targets],
            )
        key = next((name for name, _ in self._targets.most_common() if name in strings), None)
        key = key or self._key_by_strings or vocabulary.find_key(strings, vocabulary.TEXT_KEYS)
        key = key if key in strings else None
        if key is None and len(strings) != 1:
            raise InputError(
                f"it is unclear which of its data ({listing(map(quote, data))}) is the text",
                choices=[choice(self._side, token_column=name) for name in strings],
            )
        return strings[0] if key is None else key

    @cached_property
    def _key_by_strings(self) -> Any:
        """The only key of the data that has the spans' stored strings at their offsets."""
        votes = Counter(
            key
            for _, task in self._tasks[:100]
            for work in _annotations(task)
            for value in (each["value"] for each in _objects(work, "result") if _is_span(each))
            for key, text in task["data"].items()
            if isinstance(text, str)
            and type(value.get("start")) is int
            and value.get("text")
            and text.startswith(str(value["text"]), value["start"])
        )
        best = [key for key in votes if votes[key] == max(votes.values())]
        return best[0] if len(best) == 1 else None

    def _entities(self, results: list[Task]) -> list[Task]:
        """The results that mark entities. Others on the same region only describe it."""
        spans = [each for each in results if _is_span(each)]
        if self._chosen:
            return [each for each in spans if _control(each) in self._chosen]
        labelled: dict[str, str] = {}
        for each in sorted(spans, key=lambda x: "labels" not in x["value"]):
            first = labelled.setdefault(_place(each), _control(each))
            if first != _control(each) and "labels" in each["value"]:
                raise InputError(
                    f"two label sets, {quote(first)} and {quote(_control(each))}, mark the same "
                    "words",
                    "Name one with --tag-column. Joined by a comma, both are scored.",
                    choices=[choice(self._side, tag_column=x) for x in (first, _control(each))],
                )
        return [each for each in spans if labelled[_place(each)] == _control(each)]

    def _spans(self, results: list[Task], text: str, relations: list[Task]) -> list[RawSpan]:
        spans, chosen = [], self._options.token_column
        entities = self._entities(results)
        marking = set(map(id, entities))
        regions = _regions(results, entities, relations)
        for result in results:
            attributes, is_entity = regions.get(_region(result)), id(result) in marking
            is_carried = attributes is not None or result.get("type") == "relation"
            fate = "used" if is_entity else "carried" if is_carried else "unread"
            self._read[fate][result.get("from_name") and _control(result)] = None
            if result.get("type") in _MARKUP_TYPES:
                raise InputError(
                    f"spans of type {quote(result['type'])} point into markup, not a plain text",
                    "Label the text with the <Text> and <Labels> tags.",
                )
            if attributes is not None and not is_entity:
                continue
            if _is_span(result) and not is_entity:
                summary = f"Other controls have {how_many('span')}, not scored."
                self._note("other_controls", summary)
                continue
            if not is_entity or (chosen in self._targets and _target(result) != chosen):
                summary = f"Only spans of the text are scored, and not {how_many('other result')}."
                self._note("results_not_spans", summary)
                continue
            value = result["value"]
            stored, labels = value.get("text"), value.get("labels", value.get("taxonomy"))
            if isinstance(stored, str) and "\\n" in stored and stored not in text:
                stored = stored.replace("\\n", "\n")  # The editor escapes line breaks.
            if isinstance(labels, list):
                labels = ["/".join(map(str, x)) if isinstance(x, list) else x for x in labels]
            score = result.get("score", value.get("score"))
            edges = {key: value.get(key) for key in ("start", "end")}
            parts = {"text": stored, "label": labels or None, "score": score}
            spans += read_span(
                edges | parts | ({NESTED_ATTRIBUTES: attributes} if attributes else {})
            )
        return spans


def _region(result: Task) -> str | None:
    return None if result.get("id") is None else str(result["id"])


def _regions(
    results: list[Task], entities: list[Task], relations: list[Task]
) -> dict[str | None, dict[str, Any]]:
    """Each span's attributes by its id, which the results of per-region controls share."""
    regions: dict[str | None, dict[str, Any]] = {_region(x): {} for x in entities}
    marking = set(map(id, entities))
    regions.pop(None, None)
    related = {argument["id"] for each in relations for argument in each["arguments"]}
    for result in results:
        if (found := regions.get(_region(result))) is None:
            continue
        if _region(result) in related:
            found["id"] = _region(result)
        if isinstance(meta := result.get("meta"), Mapping) and meta.get("text"):
            found["note"] = one_or_all(meta["text"])
        if id(result) not in marking and isinstance(value := result.get("value"), Mapping):
            kind = str(result.get("type"))
            answer = value.get("text" if kind == "textarea" else kind, value)
            found[attribute_name(result.get("from_name", kind))] = one_or_all(answer)
    return regions


def _relation(result: Task) -> Task:
    arguments = [{"role": role, "id": str(result.get(f"{role}_id"))} for role in ("from", "to")]
    parts = {"type": one_or_all(result.get("labels")), "direction": result.get("direction")}
    return {key: value for key, value in parts.items() if value} | {"arguments": arguments}


def _objects(owner: Task, key: str) -> list[Task]:
    """Some exports list only the ids of predictions."""
    items = owner.get(key) or []
    if not isinstance(items, list) or not all(isinstance(x, (Mapping, int)) for x in items):
        raise InputError(f'"{key}" is not a list of objects', "Export the project as JSON.")
    return [item for item in items if isinstance(item, Mapping)]


def _annotations(task: Task) -> list[Task]:
    return _objects(task, "annotations") or _objects(task, "completions")


def _predictions(task: Task) -> list[Task]:
    """An annotation keeps a copy of the prediction that was shown with it, or else {}."""
    inner = (annotation.get("prediction") for annotation in _annotations(task))
    return _objects(task, "predictions") or [
        each for each in inner if isinstance(each, Mapping) and "result" in each
    ]


def _is_span(result: Task) -> bool:
    value = result.get("value")
    if not isinstance(value, Mapping) or result.get("type") not in ("labels", "taxonomy", None):
        return False
    return "labels" in value or ("taxonomy" in value and "start" in value)


def _control(result: Task) -> str:
    return str(result.get("from_name"))


def _place(result: Task) -> str:
    return f"{_target(result)} {result['value'].get('start')} {result['value'].get('end')}"


def _is_truth(annotation: Task) -> bool:
    return annotation.get("ground_truth") is True and not _is_cancelled(annotation)


def _target(result: Task) -> str:
    return str(result.get("to_name"))


def _is_cancelled(annotation: Task) -> bool:
    return bool(annotation.get("was_cancelled") or annotation.get("skipped"))


def _annotator(annotation: Task) -> str | None:
    user = annotation.get("completed_by")
    if isinstance(user, Mapping):
        user = user.get("email") or user.get("id")
    return None if user is None else str(user)


def _model(prediction: Task) -> str:
    return str(prediction.get("model_version") or "")


def _updated(work: Task) -> str:
    return str(work.get("updated_at") or work.get("created_at") or "")
