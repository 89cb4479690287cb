"""Reading records that each hold one document, as an object or as a list."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any, Literal

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side, Unit
from spanwise.core.exceptions import InputError, errors_at
from spanwise.core.messages import IN_SIDE, place, quote
from spanwise.core.notices import Notice, unused_option
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats import vocabulary
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.offsets import INCLUSIVE_ENDS, USUAL_OFFSETS, settle_offsets
from spanwise.formats.records import dialects, spacy_json, values
from spanwise.formats.records.dialects import Dialect
from spanwise.formats.records.entities import EntityReader
from spanwise.formats.records.fields import (
    Fields,
    fields_of,
    holds_tags,
    span_account,
)
from spanwise.formats.records.pipeline import groups_in
from spanwise.formats.records.repeats import merge_repeats
from spanwise.formats.records.replies.envelopes import as_reply_record
from spanwise.formats.records.replies.reading import read_replies
from spanwise.formats.records.shapes import as_record
from spanwise.formats.records.spelt_lists import keys_that_spell_entities, with_lists
from spanwise.formats.records.translation import Translator, for_side
from spanwise.formats.records.unread import NAME_THE_KEY, Unread
from spanwise.formats.records.values import ShapeError, read_tokens
from spanwise.formats.records.version import check_version
from spanwise.formats.vocabulary import (
    ANSWERS,
    REPLIES_PASSED_OVER,
    VERSION_KEY,
    side_flag,
)

Numbered = Sequence[tuple[int | None, Any]]
"""Records, each with its line if that is known."""

_RECORDS_TO_DETECT = 100
_SHAPES_TO_KEEP = 1000


class RecordReader:
    """Takes records in batches, and gives them up as consecutive chunks."""

    def __init__(
        self, options: ReadOptions, side: Side, file: str | None = None, position: int = 0
    ) -> None:
        self.options, self.side, self.file, self.position = options, side, file, position
        self._stated = next(iter(dialects.named(options.input_format)), None)
        self._dialect: Dialect | None = None
        self._translator: Translator | None = None
        self._entities = EntityReader(options, self._note)
        self._builder = CorpusBuilder("", options, file)
        self._sample: list[Any] = []
        self._fields: dict[tuple[Any, ...], Fields] = {}
        self._accounts: dict[tuple[int, Any], Account] = {}
        self._given_keys: dict[Any, Any] = {}
        self._provenance: dict[str, dict[str, None]] = {}
        self._keys_read: dict[Any, None] = {}
        self._spelt_keys: set[Any] = set()
        self._same: dict[int, Any] = {}
        self._unit: Unit | None = None
        self._line: int | None = None
        self._shares_line = self._has_spans = self._has_numbered_tags = False
        self._group, self._groups = options.span_group, dict[str, None]()
        self._unread = Unread(side, self._note, self._where)
        self.suggests_paths = True

    def extend(self, batch: Numbered) -> None:
        value = None
        self._spelt_keys |= keys_that_spell_entities(x for _, x in batch[:_RECORDS_TO_DETECT])
        if self._spelt_keys:
            batch = [(line, with_lists(each, self._spelt_keys)) for line, each in batch]
        if not self.options.field:
            batch = [(line, as_reply_record(v) if type(v) is dict else v) for line, v in batch]
        try:
            if batch and (self._dialect is None or self._translator is None):
                before, self._line, self._shares_line = self._line, batch[0][0], False
                self._look_at([value for _, value in batch])
                self._line = before
            for line, value in batch:
                self._shares_line, self._line = line == self._line, line
                self._add_value(value)
        except InputError as error:
            remedy = self._paths_for(value, error) if isinstance(error, ShapeError) else None
            where = error.where or self._where()
            raise InputError(error.cause, remedy or error.remedy, where) from None

    @property
    def must_see_all(self) -> bool:
        """Whether a later record may belong to a document that has been read."""
        return bool(self._same)

    def finish(self) -> Corpus:
        """The last chunk, once what only the whole input shows has been checked."""
        with errors_at(place(self.file or "")):
            idle = self._translator.idle() if self._translator else []
            if self._is("spacy-json") and self._group not in (None, *self._groups):
                raise spacy_json.no_such_group(self._group, self._groups, "")
        corpus = self.build()
        if not self._has_spans:
            self._unread.refuse_no_entities(has_replies=bool(corpus.replies))
        # Where no path at all had an effect, that is said once both sides are known.
        idle = [] if "field" in corpus.idle else idle
        whats = (f"--field {name}, whose path finds nothing{IN_SIDE[self.side]}" for name in idle)
        return corpus.noting(*map(unused_option, whats))

    def build(self) -> Corpus:
        """The records added since the last call."""
        self._unread.refuse_rivals()
        builder, self._builder = self._builder, CorpusBuilder("", self.options, self.file)
        builder.unit = self._unit or "char"
        corpus = builder.build(self.position)
        # Predictions are read later, with gold's labels and texts.
        corpus = read_replies(corpus) if self.side == "gold" else corpus
        if self._same:
            corpus = merge_repeats(corpus, self._same, self._is("prodigy"))
        self.position += len(corpus)
        self._has_spans |= len(corpus.spans) > 0
        dialect, read = self._dialect or self._stated, listing(self._keys_read)
        if dialect is None:
            is_reply = vocabulary.find_key(self._keys_read, vocabulary.REPLY_KEYS) is not None
            dialect = dialects.LLM if is_reply or not corpus.spans.located.all() else dialects.OWN
        if self._translator and self._translator.finds_spans and read:
            read = self._translator.source
        if self._is("spacy-json") and self._group is not None:
            read = f"span group {listing([self._group])}"
        details = {
            "entities": read,
            REPLIES_PASSED_OVER: self._unread.reply_key,
            USUAL_OFFSETS: "" if dialect.unit == "char" else dialect.unit,
            INCLUSIVE_ENDS: "inclusive" * dialect.inclusive,
        }
        return replace(
            corpus,
            format=dialect.name,
            account=self._account(),
            idle=corpus.idle | self._idle_options(),
            provenance={key: "+".join(found) for key, found in self._provenance.items()},
            details={name: fact for name, fact in details.items() if fact},
        )

    def follow(self, chunk: Corpus) -> Corpus:
        """Take into the sequence a chunk that the fast path read."""
        self._line, self._shares_line = chunk.value("lines", 0), False
        with errors_at(self._where()):
            self._settle_unit("char")
            self._settle_key(chunk.details["entities"])
        self._has_spans |= len(chunk.spans) > 0
        chunk = replace(chunk, positions=chunk.positions + self.position)
        self.position += len(chunk)
        return chunk

    def _where(self) -> str:
        index = f"document index {self.position + len(self._builder)}"
        if self.file is None:
            return index
        where = place(self.file, self._line)
        return where if self._line and not self._shares_line else f"{where}, {index}"

    def _note(
        self,
        code: str,
        summary: str,
        advice: str = "",
        count: int = 1,
        level: Literal["note", "warning"] = "note",
    ) -> None:
        notice = Notice(code, count, summary, advice, self._where(), level=level)
        self._builder.notices.append(notice)

    def _is(self, name: str) -> bool:
        dialect = self._dialect or self._stated
        return dialect is not None and dialect.name == name

    def _look_at(self, batch: list[Any]) -> None:
        """Settle the dialect. Records without entities may show nothing, and do not count."""
        if len(self._sample) >= _RECORDS_TO_DETECT:
            return
        telling = (value for value in batch if _has_nested_items(value))
        sample = [each for each, _ in zip(telling, range(_RECORDS_TO_DETECT), strict=False)]
        self._sample += sample
        sample += batch[:3]
        if self._dialect is None:
            if "documents" in self.options.paths:
                outer = Translator(dialects.OWN, self.options, self.side, self._note)
                sample = [each for value in sample for each in outer.documents(value)]
            records = [_for_detection(each) for each in sample[: 2 * _RECORDS_TO_DETECT]]
            self._dialect = dialects.detect(records, self.options.input_format)
            self._dialect = self._dialect and for_side(
                self._dialect, records, self.options, self.side
            )
            lists = (x for each in records if isinstance(each, Mapping) for x in each.values())
            if self._is("transformers"):
                self._entities.groups.update(*(groups_in(x) for x in lists if type(x) is list))
            if self._is("spacy-json") and self._group is None and not self.options.tag_column:
                self._choose_group(batch)
        dialect = self._dialect or self._stated or dialects.OWN
        is_new = self._translator is None or self._translator.dialect is not dialect
        if is_new and (dialect.paths or dialect.checks or self.options.field):
            self._translator = Translator(dialect, self.options, self.side, self._note)
            self._translator.look_at([self._outer(each) for each in self._sample + batch[:1000]])
            self._entities.translate = self._translator.spans
            self._fields.clear()

    def _outer(self, value: Any) -> Any:
        """A list is left as it is only for paths of the user's, which may count its items."""
        is_left = type(value) is dict or {"documents", "spans"} & {*self.options.paths}
        return value if is_left else as_record(value)

    def _choose_group(self, records: list[Any]) -> None:
        groups = (item for each in records for item in spacy_json.groups_of(each).items())
        filled = list(dict.fromkeys(name for name, spans in groups if spans))
        has_entities = any(isinstance(each, Mapping) and each.get("ents") for each in records)
        self._group = spacy_json.only_group(filled, has_entities, self.side)

    def _paths_for(self, value: Any, error: ShapeError) -> str | None:
        """A remedy with paths under which the records at hand can be read, if there are any."""
        if error.paths:
            flags = (side_flag(self.side, "field", path) for path in error.paths)
            return " ".join([error.remedy, *flags])
        if not self.suggests_paths or (self._dialect and self._dialect.name == ""):
            return None
        from spanwise.formats.records.suggestions import advice

        sample = [*self._sample, *([] if value is None else [value])]
        return advice(sample, self.options, self.side, lambda given: self._reads(sample, given))

    def _reads(self, sample: list[Any], options: ReadOptions) -> bool:
        trial = RecordReader(options, self.side)
        trial.suggests_paths = False
        with suppress(InputError):
            trial.extend([(None, each) for each in sample])
            return len(settle_offsets(trial.finish(), options.offsets).spans) > 0
        return False

    def _add_value(self, value: Any) -> None:
        translator = self._translator
        if translator is None:
            self._add(value if type(value) is dict else as_record(value))
            return
        for given in translator.documents(self._outer(value)):
            given = given if type(given) is dict or translator.finds_spans else as_record(given)
            if type(given) is dict or isinstance(given, Mapping):
                self._given_keys.update(given)
            if (same := translator.same(given)) is not None:
                self._same[len(self._builder)] = same
            for record in translator.records(given):
                self._add(record)
            if not (self._has_spans or self._unread.doubt) and translator.passes_over(given):
                self._unread.doubt = InputError(
                    f"there is no entity in {quote(translator.source)}, though this record marks "
                    "some in another way",
                    "Have the tool write its entities there, or say where they are with --field.",
                    self._where(),
                )

    def _idle_options(self) -> frozenset[str]:
        has_use = {
            "field": self._translator and self._translator.found & {*self.options.paths},
            "span_group": self._is("spacy-json"),
            "tag_names": self._has_numbered_tags or self._entities.has_numbered_labels,
        }
        return frozenset(name for name in has_use if not has_use[name])

    def _account(self) -> Account:
        account = reduce(or_, self._accounts.values(), Account())
        translator, owner = self._translator, next(iter(self._keys_read), "spans")
        if translator is None:
            return account | span_account(owner, self._entities.keys_seen)
        owner = translator.source if translator.finds_spans else owner
        inner = span_account(owner, self._entities.keys_seen)
        names = [f"{owner}.{key}" for key in translator.span_keys]
        given = {*map(str, self._given_keys), *names} - translator.displaced(owner)
        return Account.of(
            [
                *translator.used,
                *(f"{owner}.{key}" for key in translator.used_in_spans),
                *(name for name in (*account.used, *inner.used) if name in given),
            ],
            [
                *(name for name in (*account.carried, *inner.carried) if name in given),
                *(f"{owner}.{key}" for key in translator.carried_in_spans),
            ],
            [*self._given_keys, *names],
        )

    def _add(self, record: Mapping[str, Any]) -> None:
        if record.get(VERSION_KEY) is not None:
            check_version(record[VERSION_KEY])
            self._add_provenance(record.get("provenance") or {})
        dialect = self._dialect or self._stated
        if dialect and dialect.name == "spacy-json" and not self._key_is_stated:
            record = self._from_spacy(record)
        fields = self._fields_of(record)
        text = values.string(record.get(fields.text), "the text")
        words, token_offsets = read_tokens(record.get(fields.words), text)
        key = self._entity_key(record, fields)
        if (id(fields), key) not in self._accounts and len(self._accounts) < _SHAPES_TO_KEEP:
            self._accounts[id(fields), key] = fields.account(record, key)
        found = None if key is None else values.plain(record[key])
        spans: list[RawSpan] = []
        reply = None
        tags = found if holds_tags(key, found, words) else None
        if tags is not None:
            self._has_numbered_tags |= bool(tags) and values.whole_number(tags[0]) is not None
            if words is None and text is not None and len(text.split()) == len(tags):
                words = text.split()
            text = None if words is None else text
        else:
            # GLiNER's training data counts in tokens, even where it also has the text.
            text = None if "tokenized_text" in record and key in ("ner", None) else text
            reply = None if key is None else self._entities.reply(key, found, self.side)
            spans = [] if key is None or reply else self._entities.spans(found, text, token_offsets)
            if dialect and dialect.inclusive:
                spans = _one_longer(spans)
            elif text is None and words is not None and key == "ner" and spans:
                spans = self._with_exclusive_ends(spans, "tokenized_text" in record)
        if tags is not None or (text is None and words is not None):
            self._settle_unit("token")
        elif text is not None or spans:
            self._settle_unit("char")
        self._has_spans = self._has_spans or bool(spans)
        regions, answer = record.get("unannotated"), record.get("answer")
        annotator = values.identifier(record.get(fields.annotator))
        self._builder.add(
            text,
            spans,
            words=words,
            token_offsets=token_offsets,
            tags=tags,
            unannotated=() if regions is None else values.stretches(regions, "an unannotated part"),
            id=values.identifier(record.get(fields.id)),
            meta=fields.meta_of(record),
            line=self._line,
            annotator=None if annotator is None else str(annotator),
            excluded=isinstance(answer, str) and answer in ANSWERS[1:],
            unscored=fields.unscored_of(record, key) if fields.unscored else None,
            reply=reply,
        )

    def _fields_of(self, record: Mapping[str, Any]) -> Fields:
        shape = (*record, *map(type, record.values()))
        fields = self._fields.get(shape)
        if fields is None:
            names = self._stated.keys if self._stated else ()
            is_translated = self._translator is not None and self._translator.finds_spans
            fields = fields_of(record, self.options, self.side, names, is_translated)
            if len(self._fields) < _SHAPES_TO_KEEP:
                self._fields[shape] = fields
        return fields

    @property
    def _key_is_stated(self) -> bool:
        return bool(self.options.tag_column or (self._translator and self._translator.finds_spans))

    def _from_spacy(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        groups, group = spacy_json.groups_of(given), self._group
        self._groups |= dict.fromkeys(groups)
        if group is None and (filled := [name for name in groups if groups[name]]):
            self._unread.pass_over(
                "ents", f"the span group {quote(filled[0])}", "span-group", filled[0]
            )
        elif group is not None and self.options.span_group is None:
            if given.get("ents"):
                raise InputError(
                    "this document has entities, but earlier ones only the span group "
                    f"{quote(group)}",
                    f"Choose with {side_flag(self.side, 'span-group', group)}, or name ents "
                    "with --tag-column.",
                )
            self._builder.notices.append(spacy_json.only_group_notice(group, 1, self._where()))
        record = spacy_json.with_group(given, group)
        if record.get("ents", []) is not None or "tokens" not in record:
            return record
        if self.side == "pred":  # Leaving out what a model never marked would hide its misses.
            self._note("entities_absent", spacy_json.NEVER_ANNOTATED, level="warning")
            return record | {"ents": []}
        size = len(values.string(record.get("text"), "the text") or "")
        return record | {"ents": [], "unannotated": [[0, size]] if size else None}

    def _settle_unit(self, unit: Unit) -> None:
        if unit != (self._unit or unit):
            has = {"token": "tokens or tags", "char": "text or character offsets"}
            raise InputError(
                f"this record has {has[unit]}, but earlier ones have {has[self._unit or unit]}",
                "Give all records one shape.",
            )
        self._unit = unit

    def _settle_key(self, key: Any) -> None:
        """A record that lacks its predictions must not be read from its copy of gold."""
        if key not in self._keys_read:
            for earlier in self._keys_read:
                if vocabulary.side_of(earlier) != vocabulary.side_of(key):
                    raise InputError(
                        f"this record has its entities under {quote(key)}, but earlier ones "
                        f"under {quote(earlier)}",
                        f"Give all records the same keys. {NAME_THE_KEY}",
                    )
            self._keys_read[key] = None

    def _add_provenance(self, provenance: Any) -> None:
        if not isinstance(provenance, Mapping):
            raise InputError(f"the provenance is {values.describe(provenance)}", "Give an object.")
        for key, value in provenance.items():
            self._provenance.setdefault(str(key), {})[str(value)] = None

    def _entity_key(self, record: Mapping[str, Any], fields: Fields) -> Any:
        """The key to read. Whatever else looks like entities is refused or reported."""
        key = fields.entity_key(record)
        if key is not None:
            self._settle_key(key)
        if key is None or record[key] is None:
            self._unread.without_entities(record, fields, key, self._is("prodigy"))
        elif not self._key_is_stated:
            self._unread.beside_entities(record, fields, key)
        return key

    def _with_exclusive_ends(self, spans: list[RawSpan], is_gliner: bool) -> list[RawSpan]:
        """Convert GLiNER's inclusive ends, unless `--offsets inclusive` will do that later."""
        if self.options.offsets == "inclusive" or (self.options.offsets and not is_gliner):
            return spans
        if not is_gliner:
            summary = "Records whose token spans under “ner” were read with inclusive ends"
            self._note(
                "ends_inclusive", summary, "--offsets char reads them as they are.", level="warning"
            )
        return _one_longer(spans)


def _one_longer(spans: list[RawSpan]) -> list[RawSpan]:
    return [span._replace(end=span.end + 1) if span.end >= 0 else span for span in spans]


def _has_nested_items(value: Any) -> bool:
    parts: Iterable[Any] = value.values() if isinstance(value, Mapping) else [value]
    return any(
        any(part.values()) if type(part) is dict else hasattr(part, "__len__") and len(part)
        for part in parts
        if not isinstance(part, str) and getattr(part, "ndim", None) != 0
    )


def _for_detection(value: Any) -> Any:
    with suppress(InputError):  # Reading it will say what is wrong, and where.
        return as_record(value)
    return None
