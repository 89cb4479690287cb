"""Annotators' spans on one set of documents, in one unit, with none of them taken as the truth."""

from __future__ import annotations

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from spanwise.align.label_advice import label_notices, respelling_notice
from spanwise.align.table import NONE, Alignment, align
from spanwise.align.tally import Cell, Tally
from spanwise.core.arrays import Bools, Ints
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, errors_about, errors_worded_for
from spanwise.core.labels import Spellings
from spanwise.core.messages import how_many, plural
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.prepare.conventions import within
from spanwise.prepare.matching import match_documents
from spanwise.prepare.pairing import Pairing, pair_documents, without_excluded
from spanwise.prepare.placeholders import without_markers
from spanwise.prepare.sides import Schemes, Sides
from spanwise.prepare.steps import Refinement, apply_conventions, pair_up
from spanwise.prepare.texts import may_differ
from spanwise.prepare.units import as_text
from spanwise.prepare.versions import without_versions
from spanwise.run.display import without_text_in_labels


@dataclass(frozen=True, eq=False)
class Member:
    """One annotator. `spans` and `unannotated` count documents as the study does."""

    name: str
    corpus: Corpus
    """As read, less the records that the annotator rejected."""
    numbers: Ints
    """The study's number for each document of `corpus`."""
    covers: Bools
    spans: Spans
    unannotated: Spans
    sides: Sides
    """The annotator's own documents as gold, with every convention applied."""

    def judged(self, spans: Spans) -> Bools:
        """Which of these spans lie where this annotator had a say."""
        covered: Bools = self.covers[spans.doc]
        return covered & ~within(spans, self.unannotated) if len(self.unannotated) else covered


@dataclass(frozen=True, eq=False)
class Study:
    """`members` are in an order that their work decides, so that naming them has no effect."""

    documents: Corpus
    members: list[Member]
    notices: list[Notice]

    @property
    def coverage(self) -> Ints:
        """How many annotators each document has."""
        counts: Ints = np.sum([member.covers for member in self.members], axis=0)
        return counts

    def alignment(self, a: Member, b: Member) -> Alignment:
        """Pair two annotators' spans where both had a say."""
        left = self.documents.with_spans(a.spans.take(b.judged(a.spans)))
        right = self.documents.with_spans(b.spans.take(a.judged(b.spans)))
        return align(Sides.of(left, right, Schemes(), ()))


def gather_study(annotators: Mapping[str, Corpus], options: Options) -> Study:
    """Match the annotators' documents, and bring their spans onto one text and one unit."""
    kept = {name: without_markers(without_excluded(each)) for name, each in annotators.items()}
    names = sorted(kept, key=lambda name: (*_precedence(kept[name]), name))
    corpora = [kept[name] for name in names]
    for at, name in enumerate(names[1:], 1):
        with errors_about(name), errors_worded_for("annotators"):
            corpora[at] = _on_texts_of(corpora[0], corpora[at], replace(options, pred=options.gold))
    with errors_worded_for("annotators"):
        numbers, notices = match_documents(corpora, among_annotators=True)
    documents = _all_documents(corpora, numbers)
    # What is stated for predictions, or for reading them, does not apply to the bare documents.
    own = replace(options, pred=Options().pred, rules=False, align_text=False)

    def placed(name: str, corpus: Corpus, docs: Ints) -> Sides:
        with errors_about(name), errors_worded_for("annotators"):
            return pair_up(corpus, documents.take(docs), own, None, Pairing.in_order(len(docs)))

    paired = list(map(placed, names, corpora, numbers))
    if any(each.gold.unit != documents.unit for each in paired if len(each.gold)):
        documents = as_text(documents)
        paired = list(map(placed, names, corpora, numbers))
    vouched = _knowing_peoples_labels(options, corpora)
    paired = [replace(x, gold=without_text_in_labels(vouched, x.gold)[0]) for x in paired]
    spelt = (options.renamed(label, "gold") for each in paired for label in each.gold.labels)
    own, prepared = replace(own, spellings=tuple(spelt)), []
    for name, each in zip(names, paired, strict=True):
        with errors_about(name), errors_worded_for("annotators"):
            # No annotator is gold to another, so none has a say in what else would be right.
            prepared.append(apply_conventions(replace(each, gold=without_versions(each.gold)), own))
    spellings = sum((each.spellings for each in prepared), Spellings())
    notices = [*notices, respelling_notice(spellings, own.spellings or ())]
    labels = tuple(sorted({label for each in prepared for label in each.gold.spans.labels}))
    members = [
        Member(
            name,
            corpus,
            docs,
            np.isin(np.arange(len(documents)), docs),
            renumbered(sides.gold.spans.with_labels(labels), docs),
            renumbered(sides.gold.unannotated or Spans.empty(), docs),
            sides,
        )
        for name, corpus, docs, sides in zip(names, corpora, numbers, prepared, strict=True)
    ]
    return Study(documents, members, [each.worded_for("annotators") for each in notices])


class Model(NamedTuple):
    """A model's predictions on the study's documents."""

    sides: Sides
    """On all the documents that they cover."""
    against: list[tuple[Alignment, Ints]]
    """For each member, the alignment with that one as gold, and its documents' numbers."""
    notices: list[Notice]


def align_model(study: Study, pred: Corpus, options: Options, refine: Refinement | None) -> Model:
    """Align the predictions with each annotator in turn as gold, just as `score` would."""
    pred = _on_texts_of(study.documents, pred, options)
    options = replace(options, align_text=False, spellings=study.members[0].spans.labels)
    vouched = _knowing_peoples_labels(options, [each.corpus for each in study.members])
    pairing = pair_documents(study.documents, pred, "skip")
    partner = np.full(len(study.documents), NONE)
    partner[pairing.gold] = pairing.pred
    notices = [each for each in pairing.notices if each.code != "only_in_gold"]
    notices.append(_missing_notice(study.documents, partner == NONE, options.unpaired))

    def sides_of(gold: Corpus, numbers: Ints, keeps_unpaired: bool) -> tuple[Sides, Ints]:
        is_paired = partner[numbers] != NONE
        paired, alone = np.flatnonzero(is_paired), np.flatnonzero(~is_paired & keeps_unpaired)
        docs, own = np.append(paired, alone), Pairing.in_order(len(paired))
        own = replace(own, gold_only=np.arange(len(paired), len(docs)))
        sides = pair_up(gold.take(docs), pred.take(partner[numbers[paired]]), options, None, own)
        shown_gold, shown_pred = without_text_in_labels(vouched, sides.gold, sides.pred)
        sides = replace(sides, gold=shown_gold, pred=shown_pred)
        return apply_conventions(sides, options, refine), numbers[docs]

    against, cells = [], Counter[Cell]()
    for member in study.members:
        sides, numbers = sides_of(member.corpus, member.numbers, options.unpaired == "empty")
        alignment = align(sides)
        against.append((alignment, numbers))
        cells.update(Tally.of(alignment, (), options.attribute).cells)
    sides, _ = sides_of(study.documents, np.arange(len(partner)), False)
    notices += [*sides.notices, *label_notices(Tally(cells=cells), options.labels)]
    notices.append(respelling_notice(sides.spellings, options.spellings or ()))
    return Model(sides, against, notices)


def _knowing_peoples_labels(options: Options, annotators: Sequence[Corpus]) -> Options:
    """The options under which masking leaves a model those labels that a person uses too."""
    labels = (label for each in annotators if not each.replies for label in each.labels)
    return replace(options, label_set=tuple(labels))


def _missing_notice(documents: Corpus, is_missing: Bools, unpaired: str) -> Notice:
    """Count the documents that have no predictions, or refuse them."""
    if is_missing.any() and unpaired == "error":
        raise InputError(
            f"the predictions lack this document, and {is_missing.sum():,} of the "
            f"{len(documents):,} annotated ones in all",
            "Use --unpaired skip, or --unpaired empty to count them as having no entities.",
            documents.where(int(is_missing.argmax())),
        )
    fate = "left out for the model" if unpaired == "skip" else "scored against no entities"
    lacking = f"{how_many('document has', 'documents have')} no predictions"
    summary = f"{lacking}, and {plural('is', 'are')} {fate}."
    return Notice.of_rows("only_in_gold", summary, documents.where, is_missing)


def _on_texts_of(reference: Corpus, corpus: Corpus, options: Options) -> Corpus:
    """Where texts are to be aligned, the corpus with the reference's version of what they share."""
    if not may_differ(reference, corpus, options.align_text):
        return corpus
    pairing = pair_documents(reference, corpus, "skip", align_text=options.align_text)
    waived = replace(
        options, unpaired="skip" if pairing.is_running else options.unpaired, rules=False
    )
    sides = pair_up(_bare(reference), corpus, waived, None, replace(pairing, notices=()))
    if sides.skipped is None:
        return replace(corpus, text_is_copy=None)
    shared = replace(sides.pred, ids=sides.gold.ids, text_is_copy=None)
    rest = replace(
        corpus.take(np.delete(np.arange(len(corpus)), pairing.pred)), notices=(), text_is_copy=None
    )
    return Corpus.concat([shared, as_text(rest)]) if len(rest) else shared


def renumbered(spans: Spans, numbers: Ints) -> Spans:
    """An annotator's spans, with their documents numbered as the study does."""
    return replace(spans.bare(), doc=numbers[spans.doc]).sorted()


def _precedence(corpus: Corpus) -> tuple[bool, bool, int, str]:
    """The key by which annotators are sorted to decide who supplies a shared document.

    The fullest text comes first, then the most documents. A digest breaks ties.
    """
    spans = corpus.spans.sorted()
    digest = hashlib.sha256(repr((corpus.ids, corpus.texts, spans.labels)).encode())
    for column in (spans.doc, spans.start, spans.end, spans.label):
        digest.update(column.astype("<i8").tobytes())
    return corpus.texts is None, not corpus.has_words, -len(corpus), digest.hexdigest()


def _all_documents(corpora: Sequence[Corpus], numbers: Sequence[Ints]) -> Corpus:
    """Gather each document once, from the first annotator who has it."""
    parts: list[Corpus] = []
    known = 0
    for corpus, docs in zip(corpora, numbers, strict=True):
        new = np.flatnonzero(docs >= known)
        if len(new) or not parts:
            parts.append(_bare(corpus.take(new)))
        known += len(new)
    if any(part.unit == "char" for part in parts):
        parts = list(map(as_text, parts))
    meta: list[dict[str, Any]] = [{} for _ in range(known)]
    for corpus, docs in zip(corpora, numbers, strict=True):
        for doc, own in zip(docs.tolist(), corpus.meta or (), strict=False):
            meta[doc] = {**(own or {}), **meta[doc]}
    return replace(Corpus.concat(parts), meta=meta if any(meta) else None)


def _bare(corpus: Corpus) -> Corpus:
    """The documents without all that one annotator made of them."""
    bare = corpus.without_spans()
    return bare.replaced(scheme=None, annotators=None, excluded=None, provenance={})
