"""The one door through which users' text reaches any output, so that masking cannot be missed."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import numpy as np

from spanwise.core.arrays import Ints, bounds_of
from spanwise.core.corpus import Corpus
from spanwise.core.documents import Span
from spanwise.core.exceptions import InputError
from spanwise.core.labels import hidden_name, label_key
from spanwise.core.messages import FileInFolder, Message, Part, Place, Quote
from spanwise.core.options import Options
from spanwise.core.span_texts import span_texts, spans_at
from spanwise.core.spans import NO_LABEL, UNLOCATED, Spans
from spanwise.core.text import mask, may_be_text
from spanwise.prepare.labels import respelt
from spanwise.prepare.sides import Sides

if TYPE_CHECKING:
    from spanwise.run.mentions import Mentions

_SUFFIX = re.compile(r"\.(ann|txt|[ct]sv|conllu?|jsonl?|xm[il]|parquet|spacy)(\.gz)?\Z")
_LABEL = re.compile(r"[A-Z][A-Z_-]+")
_WORD = re.compile(r"\w+|\S")
_SHORT_NUMBER = re.compile(r"[0-9]{1,4}")
"""Such a number names a document or a shard, whatever entity happens to be spelt like it."""
_ADDRESS_OR_FULL_NAME = re.compile(r"[^\s/]+@[^\s/]+|[^\W\d_]{2,}(?:,?[ _][^\W\d_]{2,})+")
_LONG_NUMBER = re.compile(r"\d(?:[ ()./-]{0,2}\d){6,}")


class Display:
    """Text as it may be shown: whole, with entities masked, or not at all (None).

    Masking covers every span that any side had before a convention dropped it, every other
    occurrence of such a span's text, and each word that may be a name or a number that nobody
    marked. `marked` gives the spans' texts, and is called only if needed.
    Without it, nothing is known to be harmless, and names are hidden whole.
    """

    def __init__(self, options: Options, marked: Callable[[], Iterable[str]] | None = None) -> None:
        self.options = options
        self._marked = marked
        self._texts: dict[tuple[Sides, int], str | None] = {}
        self._unmarked: dict[str, list[tuple[int, int]]] = {}

    @classmethod
    def of(cls, options: Options, *inputs: Sides | Corpus) -> Display:
        return cls(options, partial(marked_strings, inputs))

    @classmethod
    def shared(cls, displays: Iterable[Display]) -> dict[Display, Display]:
        """For each display that masks entities, one that masks those of them all."""
        marked = {
            x: x._marked for x in displays if x._marked and x.options.mask and not x.options.no_text
        }
        if not marked:
            return {}
        options = next(iter(marked)).options
        display = cls(options, lambda: [text for texts in marked.values() for text in texts()])
        return dict.fromkeys(marked, display)

    def text(self, sides: Sides, doc: int) -> str | None:
        """A document's text; tokens are joined by spaces. Masking keeps every offset."""
        key = (sides, doc)
        if key not in self._texts:
            text = None if self.options.no_text else plain_text(sides.gold, doc)
            if text is not None and self.options.mask:
                pieces = [
                    (start, end)
                    for spans in _marked(sides)
                    for row in spans.rows_of(doc)
                    for start, end in spans.pieces(row)
                    if start >= 0
                ]
                text = self.masked(text, self.in_characters(sides, doc, pieces))
            self._texts[key] = text
        return self._texts[key]

    def forget_texts(self) -> None:
        """Let go of the documents shown so far, so that their batches can be freed."""
        self._texts.clear()
        self._unmarked.clear()

    def masked(self, text: str | None, marked: Iterable[tuple[int, int]]) -> str | None:
        """Some of a document's text, given the stretches of it that lie in any span."""
        if text is None or self.options.no_text:
            return None
        if not self.options.mask:
            return text
        if text not in self._unmarked:  # A page shows a text once for each system.
            self._unmarked[text] = self._mentions.within(text) + self._mentions.may_identify(text)
        return _masked(text, [*marked, *self._unmarked[text]])

    def masked_further(self, shown: str, marked: Iterable[tuple[int, int]]) -> str:
        """Text that may be shown already, with the spans of another system masked too."""
        return _masked(shown, marked) if self.options.mask else shown

    def own_text(self, sides: Sides, doc: int) -> str | None:
        """The predictions' version of a document's text, where that is not gold's.

        A misspelt name is no known mention, so masking also hides each word that gold's text does
        not show.
        """
        rewrite = sides.pred.value("rewrites", doc)
        text: str | None = None if self.options.no_text or rewrite is None else rewrite.text
        if text is None or not self.options.mask:
            return text
        shown = set(_WORD.findall(self.text(sides, doc) or ""))
        new_words = (word.span() for word in _WORD.finditer(text) if word[0] not in shown)
        marked = (spans.own_place(row) for spans in _marked(sides) for row in spans.rows_of(doc))
        return self.masked(text, [*filter(None, marked), *new_words])

    @staticmethod
    def in_characters(
        sides: Sides, doc: int, pieces: Sequence[tuple[int, int]]
    ) -> list[tuple[int, int]]:
        """Where stretches in the sides' unit lie in `text`."""
        words = sides.gold.words(doc) if sides.gold.unit == "token" else None
        if words is None:
            return list(pieces)
        starts = [0, *accumulate(len(word) + 1 for word in words)]
        return [(starts[start], starts[end] - 1) for start, end in pieces]

    def texts(self, sides: Sides, docs: Ints) -> Sequence[str | None]:
        """`text` of many documents."""
        gold = sides.gold
        is_made_of_words = gold.unit == "token" and gold.has_words
        if self.options.hides_text or not is_made_of_words or not gold.tokens:
            return [self.text(sides, doc) for doc in docs.tolist()]
        whole = Spans.of(docs, np.zeros_like(docs), gold.tokens.counts[docs], [""] * len(docs))
        return span_texts(gold, whole)

    @staticmethod
    def all_in_characters(sides: Sides, pieces: Spans) -> list[tuple[int, int]]:
        """`in_characters` of spans that are each in one piece."""
        tokens, start, end = sides.gold.tokens, pieces.start, pieces.end
        if sides.gold.unit == "token" and tokens and tokens.words is not None and len(pieces):
            distinct, index = np.unique(pieces.doc, return_inverse=True)
            own = tokens.take(distinct)
            starts, first = bounds_of(own.word_lengths() + 1), own.bounds[index]
            start, end = (
                starts[first + start] - starts[first],
                starts[first + end] - starts[first] - 1,
            )
        return list(zip(start.tolist(), end.tolist(), strict=True))

    def span(self, corpus: Corpus, row: int) -> Span:
        """A span of either side, with its text as it may be shown."""
        return self._shown(corpus.span(row))

    def spans(self, corpus: Corpus, rows: Ints) -> list[Span]:
        spans = spans_at(corpus, rows)
        return list(map(self._shown, spans)) if self.options.hides_text else spans

    def _shown(self, span: Span) -> Span:
        """A span as output may show it, with its text and attributes hidden if that was asked."""
        if not self.options.hides_text:
            return span
        attributes = {key: self.attribute(value) for key, value in span.attributes.items()}
        return replace(span, text=self.entity(span.text), attributes=attributes)

    def entity(self, text: str | None) -> str | None:
        """A string that is, or may be, the text of an entity."""
        if text is None or self.options.no_text:
            return None
        return mask(text) if self.options.mask else text

    def attribute(self, value: Any) -> Any:
        """An attribute's value, which may give the entity away as its id or its normal form."""
        is_plain = value is None or isinstance(value, bool) or not self.options.hides_text
        return value if is_plain else self.entity(str(value))

    def attribute_values(self, values: Iterable[str]) -> dict[str, str]:
        """A name for each value of an attribute."""
        return _kept_apart({value: self.attribute(value) or "value" for value in values})

    def without_mentions(self, text: str) -> str:
        """A name that the user chose, such as an annotator's, with entities masked in it."""
        if not (text and self.options.hides_text) or _SHORT_NUMBER.fullmatch(text):
            return text
        found = self._mentions.within(text)
        return _masked(
            text,
            ((start, end) for start, end in found if not _SHORT_NUMBER.fullmatch(text[start:end])),
        )

    def name(self, text: str) -> str:
        """An id, a metadata value or a file's name, any of which may be that of a person."""
        knows_no_entities = self.options.mask and self._marked is None
        if self.options.no_text or knows_no_entities:  # Then only short numbers stay.
            runs = (
                run for run in re.finditer(r"\d+|\D+", text) if not _SHORT_NUMBER.fullmatch(run[0])
            )
            return _masked(text, (run.span() for run in (*runs, *_LONG_NUMBER.finditer(text))))
        matches = _ADDRESS_OR_FULL_NAME.finditer(text) if self.options.mask else ()
        personal = (x.span() for x in matches if "@" in x[0] or _has_two_capitals(x[0]))
        return _masked(self.without_mentions(text), personal)

    def names(self, values: Iterable[str]) -> dict[str, str]:
        """A name for each value of a document's field. Unlike in an id, a long number is hidden."""

        def hidden(value: str) -> str:
            numbers = _LONG_NUMBER.finditer(value) if self.options.mask else ()
            return _masked(self.name(value), (each.span() for each in numbers))

        return _kept_apart({value: hidden(value) for value in sorted(values)})

    def field(self, name: str) -> str:
        """The name of a field or a column, or a flag's value that holds one."""
        return mask(name) if self.options.hides_text and may_be_text(name) else name

    def document(self, corpus: Corpus, doc: int) -> str | int:
        """A document's id or its label in a data frame. Its position stands in if it has neither,
        or if no text may be shown."""
        name, label = corpus.name_of(doc), corpus.value("index", doc)
        if corpus.value("ids", doc) is None:
            if label is None:
                return name
            name = label if isinstance(label, int) else str(label)
        if (shown := self.name(str(name))) == str(name):
            return name
        return int(corpus.positions[doc]) if self.options.no_text else shown

    def file(self, corpus: Corpus, doc: int) -> str | None:
        """A document's file. What the user typed stays, unless the document is named after it."""
        file, name = corpus.value("files", doc), corpus.value("ids", doc)
        if file is None or not self.options.hides_text:
            return None if file is None else str(file)
        if isinstance(file, FileInFolder):
            return file.folder + self._found_path(file[len(file.folder) :])
        folder, base = os.path.split(file)
        is_named_after = isinstance(name, str) and base.startswith(f"{name}.")
        return os.path.join(folder, self._found_path(base)) if is_named_after else str(file)

    def message(self, message: str, shapes: bool = False) -> Message:
        """A message less users' text. With `shapes`, --mask leaves the shape of what it quotes."""

        def hidden(part: Part) -> Part:
            if isinstance(part, Quote):
                return Quote((shapes and self.entity(part.text)) or "…")
            if isinstance(part, Place):
                return part._replace(found=self._found_path(part.found))
            return part

        whole = Message(message)
        return whole.with_parts(hidden) if self.options.hides_text else whole

    def _found_path(self, path: str) -> str:
        """A path that was found in a folder, hidden as a name is, but for a known suffix."""
        suffix = _SUFFIX.search(path)
        cut = suffix.start() if suffix else len(path)
        return self.name(path[:cut]) + path[cut:]

    @cached_property
    def _mentions(self) -> Mentions:
        from spanwise.run.mentions import Mentions  # Its patterns are slow to compile.

        return Mentions(self._marked() if self._marked else ())


@contextmanager
def private_errors(options: Options) -> Iterator[None]:
    """Take users' text out of any error, where the options ask to hide it."""
    try:
        yield
    except InputError as error:
        if not options.hides_text:
            raise
        hidden = error._with_messages(Display(options).message)
        hidden.choices = [
            choice
            for choice in hidden.choices
            if not any(may_be_text(value) for *_, value in choice)
        ]
        raise hidden from None


def refuse_to_hide(options: Options, what: str) -> None:
    """Stop if the options ask to hide text that `what`, a file to be written, has to hold."""
    if options.hides_text:
        flag = "--no-text" if options.no_text else "--mask"
        raise InputError(
            f"{what} holds the text, so it cannot be masked",
            f"Write it without {flag}, and keep it as private as the input.",
        )


def without_text_in_labels(options: Options, gold: Corpus, *others: Corpus) -> list[Corpus]:
    """Give a neutral name to each label of paired corpora that is really text, if text is hidden.

    A label is text if every document that uses it mentions it, as when a string and its label have
    changed places. So may be one that only a model's reply supplies, however it is written.
    With no second side, a label is also text if only what it marks is written like a label.
    """
    corpora = [gold, *others]
    if not options.hides_text:
        return corpora
    labels = {label for corpus in corpora for label in corpus.labels}
    labels -= _labels_in_options(labels, options)
    of_gold = {label_key(label) for label in gold.labels if _marks_other_words(gold, label)}
    outside_replies = [label for each in corpora if not each.replies for label in each.labels]
    not_invented = set(map(label_key, [*outside_replies, *(options.label_set or ())]))
    texts = {
        label
        for label in labels
        if label_key(label) not in of_gold
        and (label_key(label) not in not_invented or _is_always_mentioned(label, corpora))
    }
    if not others:
        texts.update(label for label in labels if _is_swapped(gold, label))
    # The spellings of one label are hidden together or not at all.
    shown = set(map(label_key, labels - texts))
    texts = {label for label in texts if label_key(label) not in shown}
    if not texts:
        return corpora
    for key in sorted(map(label_key, texts)):
        options.hidden_labels.setdefault(key, hidden_name(len(options.hidden_labels) + 1))
    names = {label: options.hidden_labels[label_key(label)] for label in texts}
    return [respelt(corpus, names).replaced(tagging=None) for corpus in corpora]


def _labels_in_options(labels: set[str], options: Options) -> set[str]:
    """Those of the labels that an option bears on. Hiding one of them could change a count."""
    maps = [options.label_map, options.gold_label_map, options.pred_label_map, options.hierarchy]
    named = [NO_LABEL, *(options.labels or ()), *(options.spellings or ())]
    named += [*(options.validator or ()), *(options.normalize or ())]
    named += (options.protect or {}).get("label", ())
    named += options.threshold.least if options.threshold else ()
    for pairs in filter(None, maps):
        named += [*pairs, *pairs.values()]
        # A pattern that fits every label, as * does, also fits the name of a hidden one.
        named += [x for x in labels if pairs.find(x) not in (None, pairs.find(hidden_name(1)))]
    if options.validate or options.rules:
        from spanwise.prepare.filters.validators import default_for

        named += [label for label in labels if label.isascii() and default_for(label)]
    keys = set(map(label_key, named))
    return {label for label in labels if label_key(label) in keys}


def _spans_with(corpus: Corpus, label: str) -> Iterator[Span]:
    return map(corpus.span, np.flatnonzero(corpus.spans.has_label([label])).tolist())


def _marks_other_words(gold: Corpus, label: str) -> bool:
    """Whether gold has the label on words that do not spell it, which shows it to be a label."""

    def spells_label(text: str | None) -> bool:
        return text == label or (len(label) > 2 and label in (text or "").split())

    spans = _spans_with(gold, label) if gold.replies is None else ()
    return any(span.start != UNLOCATED and not spells_label(span.text) for span in spans)


def _is_always_mentioned(label: str, corpora: Sequence[Corpus]) -> bool:
    """Whether the label occurs in the text of every document that uses it. Gold comes first."""
    from spanwise.run.mentions import Mentions

    gold, mentions = corpora[0], Mentions([label])
    for corpus in corpora:
        for doc in corpus.spans.doc[corpus.spans.has_label([label])].tolist():
            strings = [plain_text(gold, doc), *map(gold.span_text, gold.spans.rows_of(doc))]
            if not mentions.within("\n".join(filter(None, strings))):
                return False
    return True


def _is_swapped(corpus: Corpus, label: str) -> bool:
    """Whether the label looks like text, and all that it marks looks like a label."""
    if _LABEL.fullmatch(label) or (label.islower() and "@" not in label):
        return False
    return all(_LABEL.fullmatch(span.text or "") for span in _spans_with(corpus, label))


def marked_strings(inputs: Iterable[Sides | Corpus]) -> set[str]:
    """The text of every span in the inputs, and of every fragment."""
    tables: list[tuple[Corpus, Spans]] = []
    for each in inputs:
        if isinstance(each, Corpus):
            tables.append((each, each.spans))
        else:
            tables += zip((each.gold, each.pred, each.pred), _marked(each), strict=True)
            tables += [(corpus, corpus.spans) for corpus in each.left_out]
    texts: set[str] = set()
    for corpus, spans in tables:
        texts.update(span_texts(corpus, spans))
        if len(broken := spans.discontinuous()):
            texts.update(span_texts(corpus, spans.take(broken).split_fragments()[0]))
        for strings in (spans.stated_text, spans.own_text):
            texts.update(() if strings is None else filter(None, strings))
    return texts


def _marked(sides: Sides) -> tuple[Spans, ...]:
    """The tables of all spans that masking has to hide."""
    return (*sides.marked, sides.redactions)


def plain_text(corpus: Corpus, doc: int) -> str | None:
    """The text that `in_characters` counts in."""
    if corpus.unit == "char":
        return corpus.text(doc)
    words = corpus.words(doc)
    return None if words is None else " ".join(words)


def _has_two_capitals(words: str) -> bool:
    return sum(word.istitle() for word in re.split("[ _]", words)) > 1


def _kept_apart(names: dict[str, str]) -> dict[str, str]:
    """The same names, numbered where hiding has made several alike."""
    shown, uses = {}, Counter[str]()
    for value, name in names.items():
        uses[name] += 1
        shown[value] = name if uses[name] == 1 else f"{name} ({uses[name]})"
    return shown


def _masked(text: str, stretches: Iterable[tuple[int, int]]) -> str:
    """The text with these stretches masked. They may overlap and come in any order."""
    parts, done = [], 0
    for start, end in sorted(stretches):
        if end > done:
            parts += [text[done:start], mask(text[max(start, done) : end])]
            done = end
    return "".join([*parts, text[done:]])
