"""The order of the steps from two corpora as read to `Sides`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.corpus import Corpus, Side
from spanwise.core.edition import with_edition
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote, wording
from spanwise.core.notices import Notice, unused_option
from spanwise.core.options import Options, flag
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.formats.detect.entities import Entities
from spanwise.prepare import conventions, labels
from spanwise.prepare.pairing import Pairing, pair_documents, without_excluded
from spanwise.prepare.placeholders import settle_placeholders, without_markers
from spanwise.prepare.sides import Schemes, Sides
from spanwise.prepare.texts import may_differ, unchanged
from spanwise.prepare.token_tags import token_tags
from spanwise.prepare.trim import trim_spans
from spanwise.prepare.units import as_text, in_one_unit, with_own_texts, with_shared_spacing
from spanwise.prepare.versions import Headline, choose_versions, with_versions
from spanwise.tags.detect import SchemeUse, choose_scheme
from spanwise.tags.repair import repair

_NO_DOCUMENTS = Corpus(np.arange(0), Spans.empty())
Refinement = Callable[[Corpus, Corpus], Corpus]
"""Applies `threshold`, `validate` and `rules` to (predictions, gold)."""

_WITHOUT_USE = {
    **dict.fromkeys(("tag_column", "token_column", "kb_column"), "input that has no such column"),
    "sheet": "input that is no workbook",
    "outside": "input that has no tags",
    "offsets": "input that has no offsets to convert",
    "tag_names": "tags that are no integers",
    "span_group": "input that is not spaCy's",
    "field": "input in which its paths find nothing",
}
"""What a reading option is idle on."""


def pair_up(
    gold: Corpus,
    pred: Corpus,
    options: Options,
    earlier: Schemes | None = None,
    pairing: Pairing | None = None,
) -> Sides:
    """Bring two corpora to the same documents and unit.

    `earlier` holds the schemes that past batches fixed. Give `pairing` if it is known already.
    """
    earlier, edition = earlier or Schemes(), with_edition(gold).edition
    gold, pred = with_shared_spacing(_if_nothing_found(gold, pred), _if_nothing_found(pred, gold))
    pairing = pairing or pair_documents(gold, pred, options.unpaired, align_text=options.align_text)
    gold_rest, pred_rest = _rest(gold, pairing.gold), _rest(pred, pairing.pred)
    gold_only = without_markers(_lone(gold, pairing.gold_only))
    pred_only = _lone(pred, pairing.pred_only)
    gold = gold.take(pairing.gold).noting(*pairing.notices)
    gold, pred = settle_placeholders(gold, pred.take(pairing.pred))
    _refuse_copy_of_gold(gold, pred)
    if any(side.replies for side in (pred, pred_only, *pred_rest)):
        known = _label_set(options, gold, *gold_rest)
        pred = _with_replies_read(pred, None if pairing.is_running else gold, known)
        pred_only, *pred_rest = (
            _with_replies_read(x, None, known) for x in (pred_only, *pred_rest)
        )
    left_out = (*gold_rest, *pred_rest)
    pred = pred.noting(*idle_reading_options(options, gold, pred))

    gold, gold_only, gold_use = _repaired(gold, gold_only, "gold", options, None, earlier.gold)
    preferred = next((use.settled for use in (earlier.gold, gold_use) if use and use.settled), None)
    pred, pred_only, pred_use = _repaired(pred, pred_only, "pred", options, preferred, earlier.pred)
    schemes = Schemes(gold_use, pred_use)
    as_written = pred.provenance.get("model_repair", options.repair)
    if not pred_use and options.repair not in ("conlleval", as_written):
        summary = "--repair does not change predictions that were repaired when they were written."
        advice = "Give --repair to spanwise predict, or score with --model."
        pred = pred.noting(Notice("already_repaired", 1, summary, advice, level="warning"))

    is_aligned, differing = may_differ(gold, pred, options.align_text), None
    counts_spaces = gold.unit == pred.unit == "char"
    if pairing.is_running:
        differing = as_text(gold), as_text(pred)
    elif is_aligned:
        differing = with_own_texts(gold, pred, options)
    elif options.align_text:
        pred = pred.noting(unused_option("--align-text, as a side has no text of its own"))
    gold, pred = differing or in_one_unit(gold, pred, options)
    if len(gold_only) or len(pred_only):
        gold, pred = _with_lone_documents(gold, pred, gold_only, pred_only, pairing)
    has_strings = gold.spans.has_unlocated or pred.spans.has_unlocated
    pred = pred.noting(*_idle_options(options, schemes, pred, has_strings))
    if (has_strings or options.rules) and len(gold):
        gold = as_text(gold)
        pred = pred if pred.unit == "char" else in_one_unit(gold, pred, options)[1]
    if has_strings:
        from spanwise.prepare.grounding import locate_strings

        gold = locate_strings(gold, options.occurrences, "gold", options.gold.as_values)
        pred = locate_strings(
            pred, options.occurrences, "pred", options.pred.as_values, options.locate
        )
    skipped = None
    if differing:
        from spanwise.prepare.changed.step import carry_onto_gold

        gold, pred, is_skipped = carry_onto_gold(
            gold, pred, options.unpaired, pairing.is_running, counts_spaces
        )
        skipped, kept = np.flatnonzero(is_skipped), np.flatnonzero(~is_skipped)
        left_out += (*_rest(gold, kept), *_rest(pred, kept))
        gold, pred = gold.take(kept), pred.take(kept)
    elif is_aligned:
        pred = pred.replaced(rewrites=unchanged(gold, counts_spaces))
    return Sides.of(gold.replaced(edition=edition), pred, schemes, left_out, skipped)


def _repaired(
    paired: Corpus, lone: Corpus, side: Side, options: Options, *hints: Any
) -> tuple[Corpus, Corpus, SchemeUse | None]:
    """A side with its tags repaired, and its scheme. `hints` go to `choose_scheme`."""
    whole = Corpus.concat([paired, lone]) if len(lone) else paired
    if use := choose_scheme(whole, side, options.reading(side).scheme, *hints):
        paired = repair(paired, use.scheme, options.repair, side)
        lone = repair(lone, use.scheme, options.repair, side) if len(lone) else lone
    return paired, lone, use


def _with_lone_documents(
    gold: Corpus, pred: Corpus, gold_only: Corpus, pred_only: Corpus, pairing: Pairing
) -> tuple[Corpus, Corpus]:
    """Append the documents of one side only, each against a copy without entities."""
    if gold.unit == "char" or any(len(x) and x.unit == "char" for x in (gold_only, pred_only)):
        gold, pred, gold_only, pred_only = map(as_text, (gold, pred, gold_only, pred_only))
    unanswered = gold_only.without_spans()
    if pairing.failed:
        unanswered = unanswered.replaced(replies=[*map(pairing.failed.get, pairing.gold_only)])
    gold = Corpus.concat([gold, gold_only, pred_only.without_spans()])
    return gold, Corpus.concat([pred, unanswered, pred_only])


def apply_conventions(
    paired: Sides,
    options: Options,
    refine: Refinement | None = None,
    mode: Headline | None = None,
    is_whole: bool = False,
) -> Sides:
    """Rename, filter and tidy both sides' spans, so that they can be aligned.

    `mode` is the headline mode. `is_whole` says that these are all the documents, and no batch.
    """
    marked = with_versions(paired.gold, options.gold.as_values)
    gold = labels.map_labels(marked, options, "gold")
    pred = labels.map_labels(paired.pred, options, "pred")
    pred = pred.noting(*labels.unused_renames(options, marked, paired.pred))
    if refine is not None:
        spans, pred = pred.spans, refine(pred, gold)
        # Tags as written no longer describe predictions that were dropped or added.
        pred = pred if pred.spans is spans else pred.replaced(tagging=None)
    spellings, names = labels.spellings_in(gold.spans, pred.spans, options)
    if options.hidden_labels:
        present = {*marked.spans.labels, *paired.pred.spans.labels}
        hidden = ((key, name) for key, name in options.hidden_labels.items() if name in present)
        spellings = replace(spellings, hidden=frozenset(hidden))
    gold, pred = labels.respelt(gold, names), labels.respelt(pred, names)
    if options.protect:
        from spanwise.prepare.filters.secrets import only_secrets

        gold = replace(only_secrets(gold, options), tagging=None)
    regions = conventions.unannotated_regions(gold, pred)
    if regions is not None:
        gold = conventions.leave_out(gold, regions, "gold")
        pred = conventions.leave_out(pred, regions, "pred")
    redactions = pred.spans
    if options.hierarchy or gold.spans.version is not None:
        gold, pred = with_same_labels(gold, pred)
        pred = labels.credit_finer_labels(gold, pred, options.hierarchy)
        gold, pred = choose_versions(gold, pred, options, mode)
    gold = labels.keep_labels(gold, options, "gold")
    pred = labels.keep_labels(pred, options, "pred")
    if options.hierarchy and not options.label_set_may_grow:
        of_gold = (*(options.label_set or ()), *paired.gold.labels)
        spelt = (*(options.spellings or ()), *spellings.gold)
        coarser = labels.coarser_names(pred.spans.labels, of_gold, spelt, options)
        notice = labels.coarser_notice(int(pred.spans.has_label(coarser).sum()))
        pred = labels.respelt(pred, coarser).noting(notice)
    make_tags = partial(token_tags, gold, pred, paired.schemes, options, regions, names)
    gold, pred = _tidied(gold, gold, options, "gold"), _tidied(pred, gold, options, "pred")
    return Sides(
        *with_same_labels(gold, pred),
        paired.schemes,
        (marked.spans, paired.pred.spans),
        redactions,
        make_tags,
        paired.left_out,
        spellings=spellings,
        is_whole=is_whole,
        other_gold_labels=tuple(options.renamed(x, "gold") for x in options.label_set or ()),
    )


def with_same_labels(gold: Corpus, pred: Corpus) -> tuple[Corpus, Corpus]:
    """Both sides, coded against one list of labels."""
    if gold.spans.labels == pred.spans.labels:
        return gold, pred
    names = tuple(sorted({*gold.spans.labels, *pred.spans.labels}))
    gold, pred = (side.with_spans(side.spans.with_labels(names)) for side in (gold, pred))
    return gold, pred


def alone(corpus: Corpus, options: Options) -> Corpus:
    """A corpus with no counterpart, such as training data, with labels mapped and edges trimmed."""
    corpus = without_excluded(corpus)
    corpus = corpus.with_spans(corpus.spans.renamed(lambda label: options.renamed(label, "gold")))
    if options.trim:
        corpus = corpus.with_spans(trim_spans(corpus, options.trim, "gold").spans)
    return corpus


def idle_reading_options(options: Options, gold: Corpus, pred: Corpus) -> Iterator[Notice]:
    """Notices of reading options that had no effect on any side that they were given for."""
    for name, why in _WITHOUT_USE.items():
        for_gold, for_pred = getattr(options.gold, name), getattr(options.pred, name)
        if for_gold == for_pred:
            if for_gold and name in gold.idle and name in pred.idle:
                yield unused_option(f"{flag(name)}, on {why}")
            continue
        for side, value, corpus in (("gold", for_gold, gold), ("pred", for_pred, pred)):
            if value and name in corpus.idle:
                typed = wording(flag(f"{side}_{name}"), annotators=flag(name))
                yield unused_option(f"{typed}, on {why}")


def _refuse_copy_of_gold(gold: Corpus, pred: Corpus) -> None:
    """Stop if the predictions were saved in gold's records, and gold's spans were read for them."""
    if not pred.passed_over or not len(pred.spans):
        return
    stated = tuple(x for x in pred.reading if x.name in ("field", "tag_column"))
    has_levels = pred.tagging is not None and not any(x.name == "field" for x in stated)
    if not has_levels and pred.spans.label_counts() != gold.spans.label_counts():
        return
    if not pred.has_text and pred.unit == gold.unit == "char":
        pred = replace(pred, texts=gold.texts)  # Entities are compared by their strings.
    if pred.unit == gold.unit == "token" and gold.has_words != pred.has_words:
        gold, pred = (replace(side, tokens=None) for side in (gold, pred))  # Or by their places.
    own, golds = Entities.of(pred), Entities.of(gold)
    if has_levels:  # Gold's column was read as one of them, unless gold has such levels too.
        is_copy = own.found >= golds.found and pred.account.used != gold.account.used
    else:
        is_copy = own.found == golds.found
    if is_copy:
        read = pred.details.get("entities") or pred.details.get("tags in")
        raise InputError(
            f"the predictions in {quote(read)} hold gold's own entities, and the file seems to "
            "have others",
            where=pred.where(0),
            choices=[*pred.passed_over, stated],
        )


def _label_set(options: Options, *gold: Corpus) -> list[str]:
    """The labels that replies are read with: those of all gold, and those that options name."""
    at_hand = (label for corpus in gold for label in corpus.labels)
    gold_map = options.gold_label_map
    named = at_hand if options.label_set is None else options.label_set
    known = {(gold_map and gold_map.find(label)) or label for label in named}
    if options.label_map and len(known) > 1:  # A lone label stays so, as bare strings take it.
        known.update(options.label_map.values())
    known.update(options.labels or ())
    for renames in (options.label_map, options.pred_label_map, options.hierarchy):
        known.update(label for label in renames or () if "*" not in label)
    return sorted(known - {NO_LABEL})


def _with_replies_read(pred: Corpus, gold: Corpus | None, label_set: list[str]) -> Corpus:
    """The predictions with their replies' spans. `gold` lends its texts, if it is paired."""
    from spanwise.formats.records.replies.reading import read_replies

    if pred.replies is None:
        return pred
    pred = as_text(pred)
    if gold is None:
        return read_replies(pred, None, label_set)
    texts = pred.texts or [None] * len(pred)
    if gold.has_text:
        pairs = zip(texts, as_text(gold).texts or (), strict=True)
        texts = [lent if own is None else own for own, lent in pairs]
    return read_replies(pred, texts, label_set)


def _idle_options(
    options: Options, schemes: Schemes, pred: Corpus, has_strings: bool
) -> Iterator[Notice]:
    """Notices of options that these inputs give nothing to work on."""
    if (options.gold.scheme or options.pred.scheme) and not (schemes.gold or schemes.pred):
        yield unused_option("--scheme, as neither side is tags")
    were_tags = schemes.pred or {"model", "file_schemes"} & {*pred.provenance}
    if options.repair not in ("conlleval", "error") and not were_tags:
        yield unused_option("--repair, as the predictions are not tags")
    if options.locate != "exact" and not has_strings:
        yield unused_option("--locate, as every span has offsets")
    if options.unreadable and pred.replies is None:
        yield unused_option("--unreadable, as the predictions are no replies")
    if options.occurrences == "all" and not has_strings:
        yield unused_option("--occurrences, as every span has offsets")


def _tidied(corpus: Corpus, gold: Corpus, options: Options, side: Side) -> Corpus:
    """Trim a side's spans, merge duplicates, and choose among nested ones."""
    if options.trim:
        corpus = trim_spans(corpus, options.trim, side, spelling=gold)
    corpus = conventions.merge_duplicates(corpus, side)
    return conventions.choose_nested(corpus, options.nested, side)


def _if_nothing_found(corpus: Corpus, other: Corpus) -> Corpus:
    """The corpus as spans, if it is only empty lists that were read as tags beside texts."""
    is_blank = corpus.tokens is not None and not len(corpus.tokens) and not corpus.has_text
    if is_blank and len(corpus) and other.unit == "char":
        return corpus.replaced(unit="char", tokens=None, tagging=None)
    return corpus


def _lone(corpus: Corpus, docs: Ints) -> Corpus:
    """The documents that are on this side only."""
    return corpus.take(docs).replaced(notices=()) if len(docs) else _NO_DOCUMENTS


def _rest(corpus: Corpus, docs: Ints) -> list[Corpus]:
    """The other documents, if there are any."""
    return [corpus.take(np.delete(np.arange(len(corpus)), docs))] if len(docs) < len(corpus) else []
