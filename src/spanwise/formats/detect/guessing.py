"""Proposing readings of records that each hold a document, by their fields' names and content."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.formats import vocabulary
from spanwise.formats.detect import dialects
from spanwise.formats.detect.paths import NOTHING, path_of, step_to
from spanwise.formats.detect.profile import (
    Field,
    are_entities,
    fields_of,
    is_syntax,
    labels_are_tags,
    share,
    share_in_text,
    words_in,
)
from spanwise.formats.detect.proposals import GOLD, PRED, SURE, Naming, Proposal, Sample
from spanwise.formats.detect.shapes import items_of, looks_like_span
from spanwise.formats.detect.span_items import Items, columns_of
from spanwise.formats.detect.span_layouts import (
    SPAN_PARTS,
    Fit,
    span_layouts,
)
from spanwise.formats.detect.token_offsets import Texts, with_unit
from spanwise.formats.vocabulary import ENTITY_KEYS, REPLY_KEYS, SURE_REPLY_KEYS, TAG_KEYS, leaning

_ENOUGH_ITEMS, _MOST_TEXTS = 200, 4
_ENOUGH_REPLIES = 20
_LEAST_REPLIES = 0.3
"""The share of a field's values that must read as replies. Many replies name no entity."""
_PROMPTS = ("prompt", "instruction", "template")
_RAW_REPLY = re.compile("```|</think>")
"""What models write, and nobody puts into gold."""
_SURE_REPLY = re.compile("```json|</think>")
_OFTEN_GOLD = ("label", "labels", "ner_tags", "ner_labels", "y")
"""Beside a second opinion that is called something else, these are gold."""
_NO_REPLIES = ("label", "labels", "spans", *TAG_KEYS, *vocabulary.WEAK_PRED_WORDS)
"""A string under one of these names is a class or a model's name."""


def guess(sample: Sample, known: Mapping[str, str]) -> list[Proposal]:
    """A proposal for each field that may hold entities. `known` paths are taken as they are."""
    documents = _Documents(sample, *_text_and_words(sample, known), sample.may_split)
    if documents.text is None and "text" not in known:
        choices = [documents, *documents.alternatives()]
        documents = max(choices, key=lambda each: each.support)
    sure = [each for each in documents.proposals if each.is_confirmed]
    if len({x.name for x in sure}) > 1 and any(x.layout and x.layout.condition for x in sure):
        documents = replace(documents, may_split=False)  # Each field is one side.
    found = _joined_outcomes(documents.proposals) if sample.has_both else documents.proposals
    taken = {key for each in found if each.is_confirmed for key in each.keys}
    found = [x for x in found if x.is_confirmed or x.is_stated or not x.keys & taken]
    completed = (documents.completed(each, found, known) for each in found)
    return list({frozenset(each.paths.items()): each for each in completed}.values())


def _joined_outcomes(found: list[Proposal]) -> list[Proposal]:
    """Lists of hits, false alarms and misses are no sides, but together they give both."""
    lists = {vocabulary.outcome_of(each.name): each for each in found if each.holds == "spans"}
    others = [each for each in found if each.is_stated or not vocabulary.outcome_of(each.name)]
    if len(others) > 1 or not {"tp", "fp", "fn"} <= {*lists}:
        return others
    hits, false_alarms, misses = (lists[each].paths["spans"] for each in ("tp", "fp", "fn"))
    sides = {f"[{hits}, {misses}][]": GOLD, f"[{hits}, {false_alarms}][]": PRED}
    return [replace(lists["tp"], name=x, leaning=sides[x]).with_paths(spans=x) for x in sides]


def usual_parts(sample: Sample, known: Mapping[str, str]) -> dict[str, str]:
    """The paths to the text and the tokens, where they are known or have usual names."""
    return _paths(*_text_and_words(sample, known))


def _paths(text: Field | None, words: Field | None) -> dict[str, str]:
    return {name: each.path for name, each in (("text", text), ("tokens", words)) if each}


def _text_and_words(sample: Sample, known: Mapping[str, str]) -> tuple[Field | None, Field | None]:
    """The fields that hold the text and the tokens: as stated, or else by their names."""
    named = (sample.named([name]) for name in vocabulary.TEXT_KEYS)
    text = next((x for x in named if x and not x.lists and str in map(type, x.stored)), None)
    words = sample.named(vocabulary.WORD_KEYS, list, str)
    words = words or sample.named(("sentence", "text", "token"), list)
    if words and not any(words.filled):
        words = sample.at(NOTHING)
    if path := sample.column("token_column"):
        column = sample.at(path)
        text, words = (text, column) if column.lists else (column, None)
    if "text" in known and sample.at(known["text"]).lists is None:
        text = sample.at(known["text"])
    return text, sample.at(known["tokens"]) if "tokens" in known else words


@dataclass(frozen=True, eq=False)
class _Documents:
    """The sample, with one choice of the text and of the tokens."""

    sample: Sample
    text: Field | None
    words: Field | None
    may_split: bool
    """Whether one list may hold the entities of both sides."""

    @cached_property
    def spelt(self) -> list[str | None]:
        """Each document's tokens, joined by spaces."""
        given = self.words.values if self.words else [None] * len(self.sample.records)
        lists = (each if isinstance(each := words_in(x), list) else [] for x in given)
        lists = ([x.get("text") if isinstance(x, dict) else x for x in each] for each in lists)
        return [" ".join(each) if {*map(type, each)} == {str} else None for each in lists]

    @cached_property
    def texts(self) -> list[str | None]:
        if self.text is None:
            return self.spelt
        return [each if isinstance(each, str) else None for each in self.text.stored]

    @cached_property
    def sizes(self) -> list[int | None]:
        """Each document's number of tokens, or else of words between spaces."""
        lists = self.words and self.words.lists
        pairs = zip(lists or [[]] * len(self.texts), self.texts, strict=True)
        return [len(tokens or text.split()) if text else None for tokens, text in pairs]

    @property
    def support(self) -> float:
        """How far the entities show that these are their texts. A prompt only contains them."""
        is_prompt = self.text is not None and self.text.hints(*_PROMPTS)
        support = sum(each.support for each in self.proposals) or self._support_of_replies()
        return support / (4 if is_prompt else 1)

    def _support_of_replies(self) -> float:
        """How far replies name strings of these texts, where no other side can lend its own."""
        sample, texts = self.sample, self.texts[:_ENOUGH_REPLIES]
        if (
            not (sample.has_both and self.text)
            or share(sample.is_reply(x, None) for x in texts) > 0.3
        ):
            return 0
        replies = (sample.at(x.paths["reply"]) for x in self.proposals if "reply" in x.paths)
        pairs = (pair for each in replies for pair in zip(each.stored, texts, strict=False))
        return share(sample.is_reply(reply, text) for reply, text in pairs if reply) / 2

    def alternatives(self) -> Iterator[_Documents]:
        """With each field that could be the text or the tokens, the shortest first."""
        needs_text = self.sample.has_both and any(x.holds == "reply" for x in self.proposals)
        are_settled = all(x.is_confirmed and not x.layout for x in self.proposals)
        if self.proposals and are_settled and not needs_text:
            return
        inside = tuple(f"{each.name}." for each in self.proposals)
        free = [x for x in self.sample.fields if not x.path.startswith(inside) and not x.tags]
        free = [x for x in free if x.lists or not vocabulary.names_entities(x.name)]
        free = [each for each in free if each.name not in REPLY_KEYS]
        if not self.sample.has_both:  # A prompt has the text in it, but is not the other side's.
            free = [each for each in free if not each.hints(*_PROMPTS)]
        texts = [x for x in free if x.strings and (not x.are_labels or x.variety > 0.5)]
        for text in sorted(texts, key=lambda each: each.length)[-_MOST_TEXTS:]:
            yield replace(self, text=text)
        for words in [] if self.words else [x for x in free if x.are_words][:_MOST_TEXTS]:
            yield replace(self, words=words)

    @cached_property
    def proposals(self) -> list[Proposal]:
        """The ways to read entities from the sample: the stated one, or all that fit."""
        sample = self.sample
        for holds in ("reply", "tags", "spans"):
            if holds in sample.stated:
                field = sample.at(sample.stated[holds])
                if holds == "spans" and field.filled:
                    return self._in_field(field, Naming.STATED)
                return [self._proposal(holds, field, Naming.STATED)] if field.filled else []
        if column := sample.column("tag_column"):
            return self._in_field(sample.at(column), Naming.STATED)
        found: list[Proposal] = []
        for field in reversed(sample.fields):  # What lies inside an object comes before it.
            inner = [each for each in found if each.name.startswith(f"{field.path}.")]
            if not any(self._stands_alone(x, field) for x in inner) or self._has_responses(field):
                own = self._in_field(field, self._naming(field))
                found = own + [each for each in found if not (own and each in inner)]
        if joined := [*self._joined_lists()]:
            taken = {key for each in joined for key in each.keys}
            return joined + [each for each in found if not each.keys & taken]
        return found if len(found) > 1 else [*self._label_columns()] or found

    def _joined_lists(self) -> Iterator[Proposal]:
        """Sides whose cells are parallel lists, such as `Ada|Orm` beside `PER|LOC`."""
        columns = [x for x in self.sample.fields if x.strings and x is not self.text and not x.tags]
        alike = defaultdict(list)
        for column, mark in product(columns, "|;,"):
            if any(counts := tuple((each or "").count(mark) for each in column.strings or ())):
                alike[leaning(column.path), counts].append(f"split({column.path}, '{mark}')")
        for lists in (each for each in alike.values() if len(each) > 1):
            found = self._spans(self.sample.at(f"zip({', '.join(lists)})"), Naming.NONE)
            yield from (x for x in found if x.is_confirmed and x.support)

    def _label_columns(self) -> Iterator[Proposal]:
        """Sides that each have a column for each label, such as `gold_PER` and `pred_PER`."""
        if all(vocabulary.span_keys(tuple(self.sample.keys))[:2]):
            return  # A row with offsets is a span.
        for side in (GOLD, PRED, GOLD // 2, PRED // 2):
            pairs = []
            for column in (x for x in self.sample.fields if leaning(x.path) == side):
                label = "_".join(x for x in re.findall(r"[^\W_]+", column.path) if not leaning(x))
                if label and not column.is_nested and column is not self.text:
                    pairs.append(f"{step_to(label)}: {column.path}")
            if len(pairs) > 1:
                found = self._spans(self.sample.at(f"{{{', '.join(pairs)}}}"), Naming.NONE)
                yield from (each for each in found if each.support)

    def _naming(self, field: Field) -> Naming:
        """By the usual names of entities, or by those of the tool that the user has named."""
        tools = dialects.named(self.sample.format) if self.sample.keys != ["spans"] else []
        if field.is_nested:
            return Naming.NONE
        if field.name in ((tools and tools[0].keys) or ENTITY_KEYS):
            return Naming.USUAL
        return Naming.FOR_A_SIDE if vocabulary.side_of(field.name) else Naming.NONE

    def _stands_alone(self, inner: Proposal, outer: Field) -> bool:
        """Whether entities inside an object are read as they are, and not as a part of it.

        The object may be a reply, or have the entities by label.
        """
        layout, key = inner.layout, inner.name.removeprefix(f"{outer.path}.")
        if not inner.is_confirmed:
            return False
        if layout is None or "label" not in layout.parts:
            return inner.holds != "spans" and outer.name not in SURE_REPLY_KEYS
        if outer.name in SURE_REPLY_KEYS or key in dialects.OWN.keys:  # These need no path.
            return self._naming(outer) == Naming.NONE or bool(layout.placed and layout.paths)
        labels = {str(each).casefold() for each in layout.parts["label"].filled}
        is_sure = layout.placed or layout.support or leaning(key) or not layout.paths
        return bool(is_sure) and key.casefold() not in labels

    def _has_responses(self, field: Field) -> bool:
        """Whether a field holds what an API answered."""
        objects = (
            x
            for x in field.stored[:_ENOUGH_REPLIES]
            if not isinstance(x, (str, int, float, type(None)))
        )
        return any(self.sample.is_reply(each, None) for each in objects)

    def _proposal(self, holds: str, field: Field, naming: Naming, is_sure: bool = True) -> Proposal:
        """The proposal that a field `holds` tags, spans or replies, for the side it suggests."""
        side = leaning(field.path) or (GOLD // 2 if field.name in _OFTEN_GOLD else 0)
        if field.hints("actual") and any(x.hints("expected") for x in self.sample.fields):
            side = PRED
        elif field.name == "output" and self.sample.has_both and "instruction" in self.sample.keys:
            side = 0  # In data to tune a model on, it is the wanted answer.
        elif naming != Naming.NONE and vocabulary.is_output(field.name):
            side = PRED
        elif holds == "reply" and self.sample.has_both and not side:
            side = PRED if any(_RAW_REPLY.search(str(each)) for each in field.stored) else 0
        name = field.path if field.is_nested else field.path.strip('"')
        found = Proposal(dialects.OWN, name, side, naming, is_sure)
        if naming == Naming.USUAL and field.name in ENTITY_KEYS:
            is_rare = 2 * len(field.filled) <= len(field.values)
            found = replace(found, rarity=(is_rare, ENTITY_KEYS.index(field.name)))
        return found.with_paths(**{holds: field.path})

    def _in_field(self, field: Field, naming: Naming) -> list[Proposal]:
        """The readings of one field: as tags, as spans, as replies, or else as its name says."""
        has_text = self.text is not None and f"{self.text.path}.".startswith(f"{field.path}.")
        is_verdict = field.name == "answer" and all(x in vocabulary.ANSWERS for x in field.filled)
        is_from_tool = not vocabulary.TOOL_KEYS.isdisjoint(path_of(field.path).roots)
        is_aside = is_verdict or is_from_tool or field.name in (*vocabulary.META_KEYS, *_PROMPTS)
        if has_text or (is_aside and naming != Naming.STATED):
            return []
        is_stated_reply = self.sample.format == dialects.LLM.name and naming != Naming.NONE
        if is_stated_reply or self._has_responses(field):
            return [self._proposal("reply", field, naming)]
        found = self._tags(field, naming)
        if field is self.words:
            return found
        if not (found or field.tags):
            found = list(self._spans(field, naming))
        if field.strings and any(0 < each.support < 0.95 for each in found):
            found = self._replies(field, naming, []) or found  # Its strings may list several each.
        return self._replies(field, naming, found) or found or self._by_name(field, naming)

    def _tags(self, field: Field, naming: Naming) -> list[Proposal]:
        """The field's own tags, or those in a list with an object or a tuple for each token."""
        if field.tags and field is not self.words:
            beside = (each.flat_tags for each in self.sample.fields)
            is_entities = naming != Naming.NONE or are_entities(field.flat_tags, beside)
            return [self._proposal("tags", field, naming)] if is_entities else []
        tagged = [x for x in field.across if share(tag == "O" for tag in x.flat_tags) > 0.2]
        if len(tagged) == 1 and field is not self.words and any(map(_has_offsets, field.flat[:1])):
            return []  # Spans that are labelled O or B-PER, as a pipeline gives them.
        naming = naming if len(tagged) == 1 or naming == Naming.STATED else Naming.NONE
        return [self._proposal("tags", x, naming) for x in tagged if not is_syntax(x.flat_tags)]

    def _replies(self, field: Field, naming: Naming, found: Sequence[Proposal]) -> list[Proposal]:
        """The field as a model's replies, if its name or its strings show that.

        `found` are its readings as tags or spans, which come first unless the name says otherwise.
        """
        is_expected = naming != Naming.NONE and self._expects_replies(field, found)
        is_other_data = found or field.tags or field.are_labels or not field.has_strings
        if is_other_data and not is_expected:
            return []
        pairs = zip(field.stored[:_ENOUGH_REPLIES], self.texts, strict=False)
        reply_share = share(
            bool(_SURE_REPLY.search(str(value))) or self.sample.is_reply(value, text)
            for value, text in pairs
            if value
        )
        if not is_expected and reply_share < _LEAST_REPLIES:
            return []
        return [self._proposal("reply", field, naming, is_sure=reply_share > 0)]

    def _expects_replies(self, field: Field, found: Sequence[Proposal]) -> bool:
        """Whether a field with a telling name holds replies, and no plain data."""
        layouts = [each.layout for each in found if each.layout and each.is_confirmed]
        if field.name in REPLY_KEYS:
            # The reader of replies knows only the usual offsets, which count characters.
            has_offsets = any(x.placed and not x.is_usual for x in layouts)
            has_tags = field.tags and field.name not in SURE_REPLY_KEYS
            has_lists = all(isinstance(each, list) for each in field.stored)
            return not (has_offsets or has_tags or has_lists or field.holds(int, float))
        if self.sample.side != "pred" or leaning(field.path) == GOLD or field.tags:
            return False
        if layouts and all(items_of(x) is not None for x in field.filled if isinstance(x, str)):
            spelt = [each for each in layouts if each.placed and "string" in each.parts]
            has_wrong_offsets = any(x.fit < Fit.AT_TOKENS and not x.support for x in spelt)
            return (field.has_strings and has_wrong_offsets) or self._keys_are_labels(field) is None
        is_data = found and field.holds(list, dict)
        return field.has_strings and field.name not in _NO_REPLIES and not is_data

    def _by_name(self, field: Field, naming: Naming) -> list[Proposal]:
        """A field whose content shows nothing is still read if its name says so."""
        kinds, has_tags_name = {*map(type, field.flat)}, field.name in TAG_KEYS
        is_named = naming != Naming.NONE or (leaning(field.path) != 0 and not field.is_nested)
        if kinds == {int} and not field.hints("mask", "input"):
            is_sure = max(field.flat) < len(self.sample.options.tag_names or ())
            may_be_tags = is_sure or is_named or field.hints("label", "labels", "tag")
            return [self._proposal("tags", field, naming, is_sure)] if may_be_tags else []
        is_empty = field.holds(list, dict) and not any(field.filled)
        has_brackets = any(str(each).lstrip()[:1] in "[{" for each in field.filled)
        has_tags_name = has_tags_name and (self.words is not None or self.text is None)
        if naming == Naming.NONE:  # Predictions that are not understood must not be overlooked.
            is_prose = field.strings and not field.are_labels and field.variety > 0.5
            is_full = has_brackets or is_prose
            is_predicted = leaning(field.path) > 0 and bool(is_full) and not self.sample.has_both
            is_read = is_named and (is_empty or is_predicted)
        elif field.name in TAG_KEYS and not has_tags_name:
            is_read = False  # Beside a text, these may be mere topics.
        else:
            is_expected = field.name in dialects.OWN.keys or (has_tags_name and self.words)
            is_read = bool(has_brackets or is_expected or not field.filled)
        if not (is_read or naming == Naming.STATED):
            return []
        may_be_tags = self.words or has_tags_name or self.sample.keys == ["spans"]
        is_flat = kinds.isdisjoint((list, dict)) if kinds else has_tags_name or field.strings
        holds = "tags" if may_be_tags and is_flat else "spans"
        return [self._proposal(holds, field, naming, is_empty)]

    def _keys_are_labels(self, field: Field) -> bool | None:
        """For objects of strings, whether the keys are the labels. None if nothing shows it."""
        rows = [(each, text) for each, text in zip(field.values, self.texts, strict=True) if each]
        objects = (type(x) is dict and {*map(type, x.values())} == {str} for x, _ in rows)
        if not rows or not all(objects) or looks_like_span(rows[0][0]):
            return True
        pairs = ((*pair, text) for each, text in rows for pair in each.items())
        keys, values, texts = zip(*pairs, strict=True)
        if not Field("", list(values)).are_labels:
            return True
        signs = (
            share_in_text(values, texts) - share_in_text(keys, texts),
            Field("", list(keys)).has_usual_labels - Field("", list(values)).has_usual_labels,
            (len({*values}) - len({*keys})) / len(keys),
        )
        return next((sign > 0 for sign in signs if abs(sign) > 0.4), None)

    def _spans(self, field: Field, naming: Naming) -> Iterator[Proposal]:
        """The field's values as lists of spans, or else the lists inside their items."""
        stated = {k: path for k, path in self.sample.options.paths.items() if k in SPAN_PARTS}
        path = field.path
        if not stated and self._keys_are_labels(field) is False:
            path, stated = f"items({path})", {"label": "value"}
        try:
            lists = [items_of(each) for each in self.sample.at(path).values]
        except InputError:
            return  # The reader says where.
        unread = (each for each, own in zip(field.values, lists, strict=True) if own is None)
        if field.strings and any(unread):
            return
        items, parallel = self._items([each or [] for each in lists], stated)
        layouts, has_values = span_layouts(items, self.may_split), any(items.values)
        for layout in layouts if items.values else ():
            is_sure, paths = layout.is_confirmed, layout.paths
            if naming == Naming.NONE or not has_values:
                # Any object has keys and values, and any list of pairs could be offsets.
                is_listed = has_values and field.lists and layout.has_label
                is_shown = layout.has_label and (layout.support or layout.placed)
                if not (is_listed or (is_sure and (is_shown or abs(leaning(path)) == SURE))):
                    continue
            beside = tuple(part for part in paths if paths[part] in parallel)
            spans = path if has_values else paths.get("start") or paths.get("string") or path
            spans += f"[?{layout.condition}]" if layout.condition and not beside else ""
            found = self._proposal("spans", field, naming, is_sure).with_paths(spans=spans, **paths)
            is_usual = naming != Naming.NONE and {*paths} <= {*stated}
            yield replace(
                found,
                dialect=replace(found.dialect, parallel=beside),
                name=spans.strip('"') if beside and not has_values else found.name,
                leaning=max(found.leaning, layout.leaning, key=abs),
                doubt="" if is_sure or is_usual else layout.doubt(found.name),
                layout=layout,
            )
        if "[]" not in path and not any(each.is_confirmed for each in layouts):
            yield from self._nested_spans(field)

    def _nested_spans(self, field: Field) -> Iterator[Proposal]:
        """Spans in the items of a list, such as pages, unless those have texts of their own."""
        inner = fields_of(field.flat) if all(isinstance(x, dict) for x in field.flat) else []
        if not any(each.name in (*vocabulary.TEXT_KEYS, *vocabulary.WORD_KEYS) for each in inner):
            for path in (f"{field.path}[].{each.path}[]" for each in inner if each.lists):
                yield from (x for x in self._spans(self.sample.at(path), Naming.NONE) if x.support)

    def _items(
        self, lists: Sequence[list[Any]], stated: Mapping[str, str]
    ) -> tuple[Items, set[str]]:
        """The items of these lists, and the paths of the parallel lists among their columns."""
        owners = [doc for doc, each in enumerate(lists) for _ in each][:_ENOUGH_ITEMS]
        values = [item for each in lists for item in each][:_ENOUGH_ITEMS]
        values = values if any(isinstance(x, (dict, list)) for x in values) else [{}] * len(values)
        columns, sizes, keys = columns_of(values), list(map(len, lists)), {*self.sample.keys}
        others = [self.sample.at(x) for x in stated.values() if keys & {*path_of(x).roots}]
        if not any(each.are_labels for each in columns):
            free = (x for x in self.sample.fields if x is not self.words and not x.tags)
            others += [x for x in free if x.lists and [*map(len, x.lists)] == sizes]
        parallel = {
            each.path: Field(each.path, (each.flat + [None] * len(values))[: len(values)])
            for each in others
            if each.lists and not any(isinstance(x, (list, dict)) for x in each.flat)
            if all(each.path != own.path for own in columns)
        }
        texts, counts = [self.texts[doc] for doc in owners], [self.sizes[doc] for doc in owners]
        return Items(values, [*columns, *parallel.values()], texts, counts, stated), {*parallel}

    def completed(
        self, found: Proposal, every: Sequence[Proposal], known: Mapping[str, str]
    ) -> Proposal:
        """The proposal with its text and tokens, the tool that wrote it and its way of counting."""
        layout, text, words = found.layout, self.text, self.words
        if found.holds == "tags" and words is None:
            text, words = self._beside_tags(found.paths["tags"])
        tool = self._tool(found, {key for each in every for key in each.keys} - found.keys)
        of_tool = {k: path for k, path in tool.paths.items() if k not in SPAN_PARTS or layout}
        settled = {*of_tool, *(SPAN_PARTS if "start" in of_tool else ())} - {*known}
        paths = {**_paths(text, words), **found.paths}
        paths = {name: path for name, path in paths.items() if name not in settled}
        dialect = replace(
            tool,
            paths={**of_tool, **known, **paths},
            parallel=found.dialect.parallel,
            joins_tags=_has_tagged_pieces(found, tool),
        )
        found = replace(found, dialect=dialect, paths=paths)
        if found.naming == Naming.NONE and abs(found.leaning) == SURE and found.is_confirmed:
            found = replace(found, naming=Naming.FOR_A_SIDE)
        is_open = layout and layout.placed and dialect.unit == "char" and not dialect.inclusive
        if not (layout and is_open):
            return found
        layouts = [each.layout for each in every if each.layout]
        has_words = self.words is not None and bool(self.words.filled)
        texts = Texts(self.texts if self.text else None, self.spelt if has_words else None)
        return with_unit(found, layout, layouts, texts, bool(self.sample.options.offsets))

    def _tool(self, found: Proposal, others: set[str]) -> dialects.Dialect:
        """The tool whose marks the records show, apart from the keys of other entities."""
        records = [{k: x[k] for k in x if k not in others} for x in self.sample.records]
        stated = self.sample.format
        for tool in (dialects.detect(records, stated), *dialects.named(stated)):
            if tool is not None and not tool.finds_spans and tool.rows == "documents":
                return tool
        if found.holds == "tags" and found.keys == {"spans"}:
            return dialects.HUGGING_FACE
        parts = found.layout.parts if found.layout else {}
        is_generated = found.holds == "reply" or ("string" in parts and "start" not in parts)
        return dialects.LLM if is_generated else dialects.OWN

    def _beside_tags(self, path: str) -> tuple[Field | None, Field | None]:
        """The text and the tokens of some tags, which have as many words as there are tags."""
        own = self.sample.at(path)
        fields = [each for each in self.sample.fields if each.name not in vocabulary.TOOL_KEYS]
        counts = list(map(len, own.tags or own.lists or [[]] * len(own.values)))
        outer = (each for each in fields if path_of(each.path).roots == path_of(path).roots)
        inner = [part for each in outer for part in each.across]

        def fits(field: Field) -> bool:
            sizes = (isinstance(x := words_in(each), list) and len(x) for each in field.values)
            agree = (size == count for size, count in zip(sizes, counts, strict=True))
            return field.path != path and not field.tags and share(agree) > 0.9

        if lists := [each for each in (*inner, *fields) if each.are_words and fits(each)]:
            return self.text, max(lists, key=lambda each: (each in inner, len({*each.flat})))
        texts = (each for each in fields if each.strings and max(counts) > 1 and fits(each))
        return self.text or next(texts, None), None


def _has_tagged_pieces(found: Proposal, tool: dialects.Dialect) -> bool:
    """Whether the spans are pieces with labels such as B-PER, which have to be joined."""
    if found.layout is None or (labels := found.layout.parts.get("label")) is None:
        return False
    are_tags = labels.path == "entity" or labels_are_tags({*map(str, labels.filled)})
    return are_tags and (tool.joins_tags or bool(found.layout.placed and "label" in found.paths))


def _has_offsets(item: Any) -> bool:
    if isinstance(item, dict):
        return vocabulary.span_keys(tuple(item)).start is not None
    return isinstance(item, list) and [*map(type, item)].count(int) > 1
