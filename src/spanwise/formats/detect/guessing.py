"""Proposing readings of records that each hold a document, by their fields' names and content."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.text import squeezed
from spanwise.formats import vocabulary
from spanwise.formats.detect import checks, dialects
from spanwise.formats.detect.checks import Fit
from spanwise.formats.detect.paths import NOTHING, path_of, step_to
from spanwise.formats.detect.profile import Field, fields_of, is_syntax, labels_are_tags, words_in
from spanwise.formats.detect.proposals import BY_SIDE, STATED, UNNAMED, Proposal, Sample
from spanwise.formats.detect.shapes import items_of, looks_like_span
from spanwise.formats.detect.span_layouts import SPAN_PARTS, Items, columns_of, span_layouts
from spanwise.formats.detect.token_offsets import counted_in_tokens
from spanwise.formats.vocabulary import REPLY_KEYS, TAG_KEYS, leaning

_ENOUGH_ITEMS, _MOST_TEXTS = 200, 4
_PROMPTS = ("prompt", "instruction", "template")
_ALWAYS_SPANS = ("spans", "entities")
_OFTEN_GOLD = ("label", "labels", "ner_tags", "ner_labels", "y")
"""Beside a second opinion that is called something else, these are gold."""
_NO_REPLIES = ("label", "labels", "spans", *TAG_KEYS, *vocabulary.WEAK_PRED_WORDS)
"""A string under one of these names is a class or a model's name."""


def guess(sample: Sample, known: Mapping[str, str]) -> list[Proposal]:
    """A proposal for each field that may hold entities. `known` paths are taken as they are."""
    documents = _Documents(sample, _text(sample, known), _words(sample, known))
    if documents.text is None and "text" not in known:
        documents = max([documents, *documents.alternatives()], key=lambda each: each.support)
    if sample.has_both and len({x.name for x in documents.proposals if x.is_confirmed}) > 1:
        documents = documents.unsplit()
    found = documents.proposals
    found = _by_outcome(found) if sample.has_both else found
    used = {root for each in found if each.is_confirmed for root in each.roots}
    found = [x for x in found if x.is_confirmed or x.rank == STATED or not x.roots & used]
    completed = (documents.completed(each, found, known) for each in found)
    return list({frozenset(each.paths.items()): each for each in completed}.values())


def _by_outcome(found: list[Proposal]) -> list[Proposal]:
    """Lists of hits, false alarms and misses are no sides, but together they give both."""
    fields = {vocabulary.outcome_of(each.name): each for each in found if each.source == "spans"}
    others = [x for x in found if x.rank == STATED or vocabulary.outcome_of(x.name) is None]
    if len(others) > 1 or not {"tp", "fp", "fn"} <= {*fields}:
        return others
    hits = fields["tp"]
    own = {outcome: each.paths["spans"] for outcome, each in fields.items()}
    sides = {-2: f"[{own['tp']}, {own['fn']}][]", 2: f"[{own['tp']}, {own['fp']}][]"}
    return [replace(hits, name=x, lean=lean).with_paths(spans=x) for lean, x in sides.items()]


def usual_parts(sample: Sample, known: Mapping[str, str]) -> dict[str, str]:
    """The paths to the text and the tokens, where they are known or have usual names."""
    return _paths(_text(sample, known), _words(sample, known))


def _paths(text: Field | None, words: Field | None) -> dict[str, str]:
    return {name: each.path for name, each in (("text", text), ("tokens", words)) if each}


def _text(sample: Sample, known: Mapping[str, str]) -> Field | None:
    stated = known.get("text") or sample.column("token_column")
    if stated and sample.at(stated).lists is None:
        return sample.at(stated)
    named = (sample.named([name]) for name in vocabulary.TEXT_KEYS)
    return next((x for x in named if x and not x.lists and str in map(type, x.stored)), None)


def _words(sample: Sample, known: Mapping[str, str]) -> Field | None:
    if column := known.get("tokens") or sample.column("token_column"):
        return sample.at(column) if "tokens" in known or sample.at(column).lists else None
    rarer = ("sentence", "text", "token")
    return sample.named(vocabulary.WORD_KEYS, list, str) or sample.named(rarer, list)


@dataclass(frozen=True, eq=False)
class _Documents:
    """The sample, with one choice of the text and of the tokens."""

    sample: Sample
    text: Field | None
    words: Field | None
    is_split: bool = True
    """Whether one list may hold the entities of both sides."""

    def unsplit(self) -> _Documents:
        has_filter = any("[?" in each.paths.get("spans", "") for each in self.proposals)
        return replace(self, is_split=False) if has_filter else self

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

    @cached_property
    def support(self) -> float:
        return sum(each.layout.support for each in self.proposals if each.layout)

    def alternatives(self) -> Iterator[_Documents]:
        """With each field that could be the text or the tokens, the shortest first."""
        if self.proposals and all(x.is_confirmed and not x.layout for x in self.proposals):
            return
        inside = tuple(f"{each.name}." for each in self.proposals)
        free = [x for x in self.sample.fields if not x.path.startswith(inside) and not x.tags]
        free = [x for x in free if x.name not in REPLY_KEYS]
        # A prompt has the text in it, which does for two sides that need no other.
        free = [x for x in free if self.sample.has_both or not x.hints(*_PROMPTS)]
        texts = [x for x in free if x.strings and (not x.are_labels or x.variety > 0.5)]
        texts.sort(key=lambda each: each.length)
        for text in texts[-_MOST_TEXTS:]:
            yield replace(self, text=text)
        for words in [] if self.words else [x for x in free if x.are_words][:_MOST_TEXTS]:
            yield replace(self, words=words)

    @cached_property
    def proposals(self) -> list[Proposal]:
        sample = self.sample
        for source in ("reply", "tags", "spans"):
            if source in sample.stated:
                field = sample.at(sample.stated[source])
                if source == "spans" and field.filled:
                    return self._in_field(field, STATED)
                return [self._proposal(source, field, STATED)] if field.filled else []
        if column := sample.column("tag_column"):
            return self._in_field(sample.at(column), STATED)
        found: list[Proposal] = []
        for field in reversed(sample.fields):  # What lies inside an object comes before it.
            inner = [each for each in found if each.name.startswith(f"{field.path}.")]
            if not self._is_container(field, inner):
                own = self._in_field(field, self._rank(field))
                found = own + [each for each in found if not (own and each in inner)]
        return found if len(found) > 1 else [*self._by_label_columns()] or found

    def _by_label_columns(self) -> Iterator[Proposal]:
        """Sides that each have a column for each label, such as `gold_PER` and `pred_PER`."""
        for lean in (-2, 2):
            columns = [x for x in self.sample.fields if leaning(x.path) == lean and not x.is_nested]
            labels = {each.path: _without_side(each.path) for each in columns}
            pairs = [f"{step_to(label)}: {path}" for path, label in labels.items() if label]
            if len(pairs) > 1:
                found = self._spans(self.sample.at(f"{{{', '.join(pairs)}}}"), UNNAMED)
                yield from (each for each in found if each.layout and each.layout.support)

    def _rank(self, field: Field) -> int:
        """By the usual names, or by those of the tool that the user has named."""
        tools = dialects.named(self.sample.format)
        names = (tools and tools[0].keys) or vocabulary.ENTITY_KEYS
        if self.sample.keys == ["spans"] and field.path == "spans":  # Each record is a bare list.
            return 0
        if field.is_nested:
            return UNNAMED
        if field.name in names:
            is_rare = 2 * len(field.filled) <= len(field.values)
            return names.index(field.name) + is_rare * len(names)
        return BY_SIDE if vocabulary.side_of(field.name) else UNNAMED

    def _is_container(self, field: Field, inner: Sequence[Proposal]) -> bool:
        """Whether an object holds fields with entities, and is not itself entities by label."""
        is_reply = field.name in vocabulary.SURE_REPLY_KEYS

        def stands_alone(proposal: Proposal) -> bool:
            layout, key = proposal.layout, proposal.name.removeprefix(f"{field.path}.")
            if layout is None or "label" not in layout.parts:
                return layout is None and proposal.source != "spans" and not is_reply
            if is_reply or key in _ALWAYS_SPANS:  # These are found without a path.
                is_read = self._rank(field) != UNNAMED
                return not is_read or bool(layout.places and layout.paths)
            labels = {str(each).casefold() for each in layout.parts["label"].filled}
            is_sure = layout.places or layout.support or leaning(key) or not layout.paths
            return bool(is_sure) and key.casefold() not in labels

        return any(x.is_confirmed and stands_alone(x) for x in inner) and not self._answers(field)

    def _answers(self, field: Field) -> bool:
        """Whether a field holds what an API answered."""
        objects = (x for x in field.stored[:20] if not isinstance(x, (str, int, float, type(None))))
        return any(self.sample.is_reply(each, None) for each in objects)

    def _proposal(self, source: str, field: Field, rank: int, is_sure: bool = True) -> Proposal:
        lean = leaning(field.path) or -(field.name in _OFTEN_GOLD)
        if field.hints("actual") and any(x.hints("expected") for x in self.sample.fields):
            lean = 2
        elif field.name == "output" and self.sample.has_both and "instruction" in self.sample.keys:
            lean = 0  # In data to tune a model on, it is the wanted answer.
        elif rank != UNNAMED and vocabulary.is_output(field.name):
            lean = 2
        name = field.path if field.is_nested else field.path.strip('"')
        return Proposal(dialects.OWN, name, lean, rank, is_sure).with_paths(**{source: field.path})

    def _in_field(self, field: Field, rank: int) -> list[Proposal]:
        """The readings of one field: as tags, as spans, as replies, or else as its name says."""
        has_text = self.text is not None and f"{self.text.path}.".startswith(f"{field.path}.")
        is_verdict = field.name == "answer" and all(x in vocabulary.ANSWERS for x in field.filled)
        is_aside = is_verdict or field.name in vocabulary.META_KEYS
        is_aside |= not vocabulary.TOOL_KEYS.isdisjoint(path_of(field.path).roots)
        if has_text or (is_aside and rank != STATED):
            return []
        if (self.sample.format == dialects.LLM.name and rank != UNNAMED) or self._answers(field):
            return [self._proposal("reply", field, rank)]
        found = self._tags(field, rank)
        if field is self.words:
            return found
        found = found if found or field.tags else list(self._spans(field, rank))
        if field.strings and any(x.layout and 0 < x.layout.support < 0.95 for x in found):
            found = self._replies(field, rank, []) or found  # Its strings may list several each.
        return self._replies(field, rank, found) or found or self._by_name(field, rank)

    def _tags(self, field: Field, rank: int) -> list[Proposal]:
        """The field's own tags, or those in a list with an object or a tuple for each token."""
        if field.tags and field is not self.words:
            is_entities = rank != UNNAMED or not is_syntax(field.flat_tags)
            return [self._proposal("tags", field, rank)] if is_entities else []
        tagged = [x for x in field.across if checks.share(t == "O" for t in x.flat_tags) > 0.2]
        if len(tagged) == 1 and field is not self.words and _has_offsets(field.flat[0]):
            return []  # Spans that are labelled O or B-PER, as a pipeline gives them.
        rank = rank if len(tagged) == 1 or rank == STATED else UNNAMED
        return [self._proposal("tags", x, rank) for x in tagged if not is_syntax(x.flat_tags)]

    def _replies(self, field: Field, rank: int, found: Sequence[Proposal]) -> list[Proposal]:
        """The field as a model's replies, unless it is plain data."""
        layouts = [each.layout for each in found if each.layout and each.is_confirmed]
        has_strings = any(isinstance(each, str) and each.strip() for each in field.stored)
        is_predicted = self.sample.side == "pred" and rank != UNNAMED and leaning(field.path) > -2
        if field.name in REPLY_KEYS and rank != UNNAMED:
            # A model's offsets into the characters are checked against its strings, and no others.
            is_data = any(x.places and (x.paths or x.placed.in_tokens) for x in layouts)
            is_data |= bool(field.tags) and field.name not in vocabulary.SURE_REPLY_KEYS
            is_data |= all(isinstance(each, list) for each in field.stored)
            is_reply = not (is_data or field.holds(int, float))
        elif field.tags:
            return []
        elif layouts and all(items_of(x) is not None for x in field.filled if isinstance(x, str)):
            placed = [x for x in layouts if x.places and "string" in x.parts]
            is_guessed = any(x.placed.fit < Fit.AT_STRINGS and not x.support for x in placed)
            is_unclear = (has_strings and is_guessed) or self._way_round(field) is None
            is_reply = is_predicted and is_unclear
        else:
            is_reply = is_predicted and has_strings and field.name not in _NO_REPLIES
            is_reply &= not field.holds(list, dict) or not found
        if not (is_reply or (has_strings and not found and not field.are_labels)):
            return []
        pairs = zip(field.stored[:20], self.texts, strict=False)
        naming = checks.share(self.sample.is_reply(value, text) for value, text in pairs if value)
        return [self._proposal("reply", field, rank, naming > 0)] * (is_reply or naming >= 0.3)

    def _by_name(self, field: Field, rank: int) -> list[Proposal]:
        """A field whose content shows nothing is still read if its name says so."""
        kinds, names = {*map(type, field.flat)}, self.sample.options.tag_names or ()
        is_named = rank != UNNAMED or (leaning(field.path) != 0 and not field.is_nested)
        if kinds == {int} and not field.hints("mask", "input"):
            is_sure = max(field.flat) < len(names)
            proposal = replace(self._proposal("tags", field, rank, is_sure), has_numbers=True)
            return [proposal] * (is_sure or is_named or field.hints("label", "labels", "tag"))
        is_empty = field.holds(list, dict) and not any(field.filled)
        is_listed = not field.filled or field.holds(list, dict) or field.name in _ALWAYS_SPANS
        is_listed |= any(str(each).lstrip()[:1] in "[{" for each in field.filled)
        has_tags_name = field.name in TAG_KEYS
        is_read = rank != UNNAMED and (is_listed or (has_tags_name and self.words))
        if not (rank == STATED or is_read or (is_empty and is_named)):
            return []
        is_beside_text = bool(self.text and not self.words)
        if kinds:
            is_expected = bool(self.words or has_tags_name or self.sample.keys == ["spans"])
            is_tags = is_expected and kinds.isdisjoint((list, dict))
        else:
            is_tags = bool(self.words and field.strings) or (has_tags_name and not is_beside_text)
        if has_tags_name and is_beside_text and rank != STATED:
            rank += len(vocabulary.ENTITY_KEYS)  # Beside a text, tags may be mere topics.
        return [self._proposal("tags" if is_tags else "spans", field, rank, is_empty)]

    def _way_round(self, field: Field) -> bool | None:
        """For objects of strings, whether the keys are the labels. None if nothing shows it."""
        rows = [(each, text) for each, text in zip(field.values, self.texts, strict=True) if each]
        objects = (type(x) is dict and {*map(type, x.values())} == {str} for x, _ in rows)
        if not rows or not all(objects) or looks_like_span(rows[0][0]):
            return True
        pairs = ((*pair, text) for each, text in rows for pair in each.items())
        keys, values, texts = zip(*pairs, strict=True)
        if not Field("", list(values)).are_labels:
            return True
        leads = (
            checks.stand_in(values, texts) - checks.stand_in(keys, texts),
            _share_of_usual_labels(keys) - _share_of_usual_labels(values),
            (len({*values}) - len({*keys})) / len(keys),
        )
        return next((lead > 0 for lead in leads if abs(lead) > 0.4), None)

    def _spans(self, field: Field, rank: int) -> Iterator[Proposal]:
        stated = {k: path for k, path in self.sample.options.paths.items() if k in SPAN_PARTS}
        path, fixed = field.path, stated
        if not stated and self._way_round(field) is False:
            path, fixed = f"items({path})", {"label": "value"}
        try:
            lists = [items_of(each) for each in self.sample.at(path).values]
        except InputError:
            return  # The reader says where.
        unread = (own for each, own in zip(lists, field.values, strict=True) if each is None)
        if field.strings and any(unread):
            return
        items, parallel = self._items([each or [] for each in lists], stated)
        layouts = span_layouts(items, fixed) if items.values else []
        for layout in layouts:
            is_sure, paths = layout.is_confirmed, dict(layout.paths)
            beside = tuple(part for part, own in paths.items() if own in parallel)
            is_listed = field.lists is not None and any(items.values)
            if rank == UNNAMED or not any(items.values):
                # Any object has keys and values, and any list of pairs could be offsets.
                is_sided = abs(leaning(path)) == 2
                is_shown = is_listed or bool(layout.support or layout.places)
                is_sure &= is_sided or (is_shown and "label" in layout.parts)
                if not is_sure and not (is_listed and "label" in layout.parts):
                    continue
            own = path if any(items.values) else paths.get("start") or paths.get("string") or path
            own = f"{own}[?{layout.condition}]" if layout.condition and not beside else own
            named = field if any(items.values) else self.sample.at(own)
            proposal = self._proposal("spans", field, rank, is_sure).with_paths(spans=own, **paths)
            proposal = replace(proposal, name=named.path.strip('"')) if beside else proposal
            lean = layout.lean if abs(layout.lean) > abs(leaning(path)) else proposal.lean
            is_usual = rank != UNNAMED and {*paths} <= {*fixed}
            doubt = "" if is_sure or is_usual else layout.doubt(proposal.name)
            dialect = replace(proposal.dialect, parallel=beside)
            yield replace(proposal, dialect=dialect, lean=lean, doubt=doubt, layout=layout)
        if field.lists and not any(each.is_confirmed for each in layouts) and "[]" not in path:
            yield from self._nested_spans(field)

    def _nested_spans(self, field: Field) -> Iterator[Proposal]:
        """Spans in the items of a list, such as pages, unless those have texts of their own."""
        inner = fields_of(field.flat) if all(isinstance(x, dict) for x in field.flat) else []
        own = (*vocabulary.TEXT_KEYS, *vocabulary.WORD_KEYS)
        for each in inner if not any(x.name in own for x in inner) else ():
            if each.lists:
                found = self._spans(self.sample.at(f"{field.path}[].{each.path}[]"), UNNAMED)
                yield from (x for x in found if x.layout and x.layout.support)

    def _items(
        self, lists: Sequence[list[Any]], stated: Mapping[str, str]
    ) -> tuple[Items, set[str]]:
        """The items of these lists, with the lists that run parallel to them as further columns."""
        owners = [doc for doc, each in enumerate(lists) for _ in each][:_ENOUGH_ITEMS]
        values = [item for each in lists for item in each][:_ENOUGH_ITEMS]
        values = values if any(isinstance(x, (dict, list)) for x in values) else [{}] * len(values)
        columns, sizes = columns_of(values), list(map(len, lists))
        keys = {*self.sample.keys}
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
        has_both = self.sample.may_split and self.is_split
        return Items(values, [*columns, *parallel.values()], texts, counts, has_both), {*parallel}

    def completed(
        self, found: Proposal, every: Sequence[Proposal], known: Mapping[str, str]
    ) -> Proposal:
        """The proposal with its text and tokens, the tool that wrote it and its way of counting."""
        layout, text, words = found.layout, self.text, self.words
        if found.source != "tags" and words and not any(words.filled) and "tokens" not in known:
            without = replace(self, words=None).completed(found, every, known)
            return without.with_paths(tokens=NOTHING)
        if found.source == "tags" and words is None:
            text, words = self._beside_tags(found.paths["tags"])
        tool = self._tool(found, {root for each in every for root in each.roots} - found.roots)
        fixed = {k: path for k, path in tool.paths.items() if k not in SPAN_PARTS or layout}
        settled = {*fixed, *(SPAN_PARTS if "start" in fixed else ())} - {*known}
        paths = {**_paths(text, words), **found.paths}
        paths = {name: path for name, path in paths.items() if name not in settled}
        dialect = replace(
            tool,
            paths={**fixed, **known, **paths},
            parallel=found.dialect.parallel,
            joins_tags=_has_tagged_pieces(found, tool),
        )
        is_sided = found.rank == UNNAMED and abs(found.lean) == 2 and found.is_confirmed
        rank = BY_SIDE if is_sided else found.rank
        proposal = replace(found, dialect=dialect, paths=paths, rank=rank)
        if not (layout and layout.places) or dialect.unit != "char" or dialect.inclusive:
            return proposal
        return self._counted(proposal, every)

    def _tool(self, found: Proposal, others: set[str]) -> dialects.Dialect:
        """The tool whose marks the records show, apart from the keys of other entities."""
        records = [{k: x[k] for k in x if k not in others} for x in self.sample.records]
        stated = self.sample.format
        for tool in (dialects.detect(records, stated), *dialects.named(stated)):
            if tool is not None and not tool.finds_spans and tool.rows == "documents":
                return tool
        if found.source == "tags" and found.roots == {"spans"}:
            return dialects.HUGGING_FACE
        parts = found.layout.parts if found.layout else {}
        is_generated = found.source == "reply" or ("string" in parts and "start" not in parts)
        return dialects.LLM if is_generated else dialects.OWN

    def _beside_tags(self, path: str) -> tuple[Field | None, Field | None]:
        """The text and the tokens of some tags, which have as many words as there are tags."""
        own, fields = self.sample.at(path), self.sample.fields
        counts = list(map(len, own.tags or own.lists or [[]] * len(own.values)))
        inner = [x for each in fields if path.startswith(f"{each.path}[*]") for x in each.across]

        def fits(field: Field) -> bool:
            sizes = (isinstance(x := words_in(each), list) and len(x) for each in field.values)
            agree = (size == count for size, count in zip(sizes, counts, strict=True))
            return field.path != path and not field.tags and checks.share(agree) > 0.9

        if lists := [each for each in (*inner, *fields) if each.are_words and fits(each)]:
            return self.text, max(lists, key=lambda each: (each in inner, len({*each.flat})))
        texts = (each for each in fields if each.strings and max(counts) > 1 and fits(each))
        return self.text or next(texts, None), None

    def _counted(self, proposal: Proposal, every: Sequence[Proposal]) -> Proposal:
        """Settle whether offsets count tokens. `offsets.py` finds how characters were counted."""
        layout = proposal.layout
        assert layout is not None
        has_words = self.words is not None and bool(self.words.filled)
        only_words = has_words and self.text is None
        if only_words and layout.exceeds_tokens and not layout.placed.in_tokens:
            joined = f"join(' ', {proposal.dialect.paths['tokens']})"
            return proposal.with_paths(text=joined) if layout.placed.fit else proposal
        if self.sample.options.offsets or not (only_words or layout.placed.in_tokens):
            return proposal
        pairs = zip(self.spelt, self.texts, strict=True)
        if any(words and text and squeezed(words) != squeezed(text) for words, text in pairs):
            proposal, only_words = proposal.with_paths(text=NOTHING), True
        is_shown = has_words or layout.placed.fit == Fit.AT_STRINGS
        if not only_words and is_shown and not (layout.paths or layout.names_tokens):
            return proposal  # They are converted with a warning, like any other usual offsets.
        alike = [x.layout for x in every if x.layout and x.layout.placed.in_tokens]
        is_sure = is_shown or self.text is None or checks.is_tokenised(self.texts)
        return counted_in_tokens(proposal, alike, only_words, is_sure)


def _has_tagged_pieces(found: Proposal, tool: dialects.Dialect) -> bool:
    """Whether the spans are pieces with labels such as B-PER, which have to be joined."""
    if found.layout is None or (labels := found.layout.parts.get("label")) is None:
        return False
    are_tags = labels.path == "entity" or labels_are_tags({*map(str, labels.filled)})
    return are_tags and (tool.joins_tags or bool(found.layout.places and "label" in found.paths))


def _without_side(name: str) -> str:
    return "_".join(word for word in re.findall(r"[^\W_]+", name) if not leaning(word))


def _has_offsets(item: Any) -> bool:
    if isinstance(item, dict):
        return vocabulary.span_keys(tuple(item)).start is not None
    return [*map(type, item)].count(int) > 1


def _share_of_usual_labels(strings: Sequence[str]) -> float:
    return checks.share(str(each).upper() in vocabulary.USUAL_LABELS for each in strings)
