"""Redacted texts as predictions: unlabelled spans on gold's text, for all that is gone from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from spanwise.core.arrays import Bools, owners
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.prepare.changed.visible import Stretches
from spanwise.prepare.pairing import Pairing
from spanwise.prepare.redacted.placeholders import Numbering, Placeholders, masked_in_place
from spanwise.prepare.redacted.survivors import Survivors
from spanwise.prepare.redacted.texts import Text, count_in
from spanwise.prepare.redacted.traces import Output, Traces
from spanwise.prepare.units import as_text, where_both

_JUDGED_FROM, _JUDGED_WITHOUT_SPACES_FROM = 10, 4
"""How many letters it takes to call an output unlike its original, by the kind of script."""


class Redactions(NamedTuple):
    """Redacted documents with gold's texts. `source_texts` keeps their own, less placeholders."""

    surely: Corpus
    """With spans on what is hidden."""
    at_best: Corpus
    """With spans on all that may be."""
    numberings: Mapping[str, Numbering]


def as_redactions(
    gold: Corpus,
    redacted: Corpus,
    pairing: Pairing,
    numberings: Mapping[str, Numbering],
    is_key_stated: bool,
) -> Redactions:
    """Work out what the redacted texts hide. `numberings` are those of all batches, if known.

    `is_key_stated` says that the user named the key that holds the texts.
    """
    texts, outputs = list(redacted.texts or ()), list(redacted.texts or ())
    redacted = replace(redacted, text_is_copy=None, provenance={"redacted": "yes"})
    if not len(pairing.gold):
        return Redactions(redacted, redacted, {})
    gold = as_text(gold.take(pairing.gold)) if gold.has_text else gold
    if gold.texts is None or None in gold.texts:
        raise InputError(
            "--redacted needs the original text, and gold has none",
            "Give each of gold's documents its text.",
            gold.where((gold.texts or [None]).index(None)),
        )
    if not is_key_stated and gold.texts == [texts[at] for at in pairing.pred.tolist()]:
        _refuse_originals(redacted)
    original, placeholders = Text(gold.texts), Placeholders(gold.spans.labels)
    masks, written, marked = {}, [], []
    for doc, (at, text) in enumerate(zip(pairing.pred.tolist(), gold.texts, strict=True)):
        # A file with a text on each line has to spell its line breaks.
        output = texts[at] if "\\n" in text else texts[at].replace("\\n", "\n")
        texts[at], outputs[at] = text, placeholders.marked(output, text)
        # A text that is masked in place needs no alignment, and so is compared with itself.
        if mask := masked_in_place(output, text):
            masks[doc] = mask
        written.append(text if mask else output)
        marked.append(text if mask else outputs[at])
    secrets = Stretches.of(original, gold.spans.take(gold.spans.located).split_fragments()[0])
    survivors = Survivors(original, Text(marked), original.flags(*secrets))
    as_written = Output(written, survivors, secrets)
    own_numberings = as_written.numberings()
    as_written.note_counters({**own_numberings, **numberings})
    may_show, surely_shows = Traces(survivors, as_written, secrets).showing()

    unlike = _unlike(survivors)
    hidden = ~(survivors.possible | may_show | np.repeat(unlike, np.diff(original.bounds)))
    # A surrogate may share any part of a secret by chance, as two addresses share "Suite".
    is_rewritten = count_in(survivors.rewritten, *secrets) > 0
    in_rewritten = original.flags(secrets.start[is_rewritten], secrets.end[is_rewritten])
    may_be_hidden = (~survivors.certain | in_rewritten) & ~surely_shows
    for doc, (is_masked, may_be_masked) in masks.items():
        own = slice(original.bounds[doc], original.bounds[doc + 1] - 1)
        offsets = original.place[own] - original.text_bounds[doc]
        hidden[own], may_be_hidden[own] = is_masked[offsets], may_be_masked[offsets]
    notice = _unlike_notice(gold, redacted.take(pairing.pred), unlike)
    redacted = replace(redacted, texts=texts, source_texts=outputs)
    return Redactions(
        redacted.with_spans(_as_spans(hidden, original, pairing), notice),
        redacted.with_spans(_as_spans(may_be_hidden, original, pairing)),
        own_numberings,
    )


def _as_spans(characters: Bools, original: Text, pairing: Pairing) -> Spans:
    """A span for each run of these characters."""
    start, end = np.flatnonzero(np.diff(characters, prepend=False)).reshape(-1, 2).T
    doc = owners(original.bounds, start)
    origin = original.text_bounds[doc]
    places = original.place[start] - origin, original.place[end - 1] + 1 - origin
    return Spans(pairing.pred[doc], *places, np.zeros_like(doc), (NO_LABEL,)).sorted()


def _refuse_originals(redacted: Corpus) -> None:
    """Nothing was hidden in the texts that were read. Another key may hold the real output."""
    for doc, meta in enumerate(redacted.meta or ()):
        for key, value in (meta or {}).items():
            if (
                isinstance(value, str)
                and 0.5 < Indel.normalized_similarity(value, redacted.text(doc) or "") < 1
            ):
                raise InputError(
                    f"the texts are the originals, and {quote(key)} may hold the redacted ones",
                    "Name that key with --pred-field text=KEY. If the redactor hid nothing, name "
                    "the key of its output in the same way.",
                    redacted.where(doc),
                )


def _unlike(survivors: Survivors) -> Bools:
    """The documents whose harmless text is mostly gone and whose output is mostly new.

    Such an output is another document's, and would otherwise pass for a perfect redaction.
    """
    original, output = survivors.original, survivors.output
    is_harmless = original.is_alnum & ~survivors.is_secret
    harmless = original.per_text(is_harmless)
    kept = original.per_text(is_harmless & survivors.possible)
    written = output.per_text(output.is_alnum)
    new = output.per_text(output.is_alnum & output.by_character(survivors.is_rewrite))
    has_spaces = 2 * original.per_text(original.is_letter) >= original.per_text(original.is_alnum)
    least = np.where(has_spaces, _JUDGED_FROM, _JUDGED_WITHOUT_SPACES_FROM)
    return (np.minimum(harmless, new) >= least) & (3 * kept < harmless) & (2 * new > written)


def _unlike_notice(gold: Corpus, redacted: Corpus, unlike: Bools) -> Notice:
    """Warn of redacted texts that are unlike their originals; refuse if most of them are."""
    doc = int(np.argmax(unlike))
    where = where_both(gold, redacted, doc)
    advice = "Give the redacted texts gold's ids, or keep them in gold's order."
    if 2 * unlike.sum() > len(unlike):
        raise InputError(
            f"{unlike.sum():,} of {len(unlike):,} redacted texts are mostly unlike their originals "
            f"({quote(gold.text(doc))} against {quote(redacted.text(doc))})",
            advice,
            where,
        )
    summary = (
        f"{how_many('redacted text')} {IS} too unlike the original to align, and counted as "
        "hiding nothing."
    )
    return Notice("texts_unlike", int(unlike.sum()), summary, advice, where, level="warning")
