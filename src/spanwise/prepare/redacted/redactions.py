"""Redacted texts as predictions: unlabelled spans on gold's text, for all that is gone from it."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel

from spanwise.core.arrays import Bools, Ints, owners, ranges
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.spans import NO_LABEL, Spans
from spanwise.formats.redacted import STATED_TEXT
from spanwise.prepare.changed.visible import Stretches, VisibleText
from spanwise.prepare.pairing import Pairing
from spanwise.prepare.redacted.placeholders import Numbering, Placeholders, masked_in_place
from spanwise.prepare.redacted.survivors import Survivors
from spanwise.prepare.redacted.traces import Characters, Traces, count_in
from spanwise.prepare.units import as_text

_JUDGED_FROM = 10


class Redactions(NamedTuple):
    """Redacted documents with gold's texts. `source_texts` keeps their own, less placeholders."""

    surely: Corpus
    """With spans on what is hidden."""
    at_best: Corpus
    """With spans on all that may be."""
    numberings: Mapping[str, Numbering]


def as_redactions(
    gold: Corpus, redacted: Corpus, pairing: Pairing, numberings: Mapping[str, Numbering]
) -> Redactions:
    """Work out what the redacted texts hide. `numberings` are those of all batches, if known."""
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
    if gold.texts == [texts[at] for at in pairing.pred.tolist()]:
        _refuse_originals(redacted)
    visible, placeholders = VisibleText(gold.texts), Placeholders(gold.spans.labels)
    masks, written, marked = {}, [], []
    for doc, (at, text) in enumerate(zip(pairing.pred.tolist(), gold.texts, strict=True)):
        # A file with a text on each line has to spell its line breaks.
        output = texts[at] if "\\n" in text else texts[at].replace("\\n", "\n")
        texts[at], outputs[at] = text, placeholders.marked(output, text)
        if mask := masked_in_place(output, text):
            masks[doc] = mask
        written.append(text if mask else output)
        marked.append(text if mask else outputs[at])
    spans = gold.spans.take(gold.spans.located).split_fragments()[0]
    origin = visible.text_bounds[spans.doc]
    secrets = Stretches.in_text(visible, origin + spans.start, origin + spans.end)
    is_secret = np.zeros(len(visible), bool)
    is_secret[ranges(secrets.start, secrets.end - secrets.start)] = True
    survivors = Survivors(visible, VisibleText(marked), is_secret)
    traces = Traces(survivors, VisibleText(written), secrets)
    own_numberings = traces.numberings()
    shows, is_plain = traces.showing({**own_numberings, **numberings})
    hidden, may_be_hidden = ~(survivors.possible | shows), ~survivors.certain
    # A surrogate may share any part of a secret by chance, as two addresses share "Suite".
    start, end = (edge[count_in(survivors.rewritten, *secrets) > 0] for edge in secrets)
    may_be_hidden[ranges(start, end - start)] = True
    may_be_hidden &= ~is_plain
    unlike = _unlike(survivors)
    hidden &= ~np.repeat(unlike, np.diff(visible.bounds))
    for doc, mask in masks.items():
        own = slice(visible.bounds[doc], visible.bounds[doc + 1] - 1)
        hidden[own], may_be_hidden[own] = (
            x[visible.place[own] - visible.text_bounds[doc]] for x in mask
        )
    notice = _unlike_notice(gold, redacted.take(pairing.pred), unlike)
    redacted = replace(redacted, texts=texts, source_texts=outputs)
    return Redactions(
        redacted.with_spans(_as_spans(hidden, visible, pairing), notice),
        redacted.with_spans(_as_spans(may_be_hidden, visible, pairing)),
        own_numberings,
    )


def _as_spans(characters: Bools, visible: VisibleText, pairing: Pairing) -> Spans:
    """A span for each run of these characters."""
    start, end = np.flatnonzero(np.diff(characters, prepend=False)).reshape(-1, 2).T
    doc = owners(visible.bounds, start)
    origin = visible.text_bounds[doc]
    places = visible.place[start] - origin, visible.place[end - 1] + 1 - origin
    return Spans(pairing.pred[doc], *places, np.zeros_like(doc), (NO_LABEL,)).sorted()


def _refuse_originals(redacted: Corpus) -> None:
    """Nothing was hidden in the texts that were read. Another key may hold the real output."""
    for doc, meta in enumerate(() if STATED_TEXT in redacted.details else redacted.meta or ()):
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
    visible, output = survivors.original.visible, survivors.output.visible
    is_letter, is_written = Characters(visible).is_letter, Characters(output).is_letter
    is_harmless = is_letter & ~survivors.is_secret
    is_new = is_written & np.repeat(survivors.is_rewrite, np.diff(output.edges))

    def count(side: VisibleText, characters: Bools) -> Ints:
        return count_in(characters, side.bounds[:-1], side.bounds[1:])

    harmless, kept = count(visible, is_harmless), count(visible, is_harmless & survivors.possible)
    written, new = count(output, is_written), count(output, is_new)
    # A character of a script without spaces says as much as a few letters do.
    least = np.where(
        2 * count(visible, visible.is_letter) < count(visible, is_letter), 4, _JUDGED_FROM
    )
    return (np.minimum(harmless, new) >= least) & (3 * kept < harmless) & (2 * new > written)


def _unlike_notice(gold: Corpus, redacted: Corpus, unlike: Bools) -> Notice:
    doc = int(np.argmax(unlike))
    where = " and ".join(dict.fromkeys((gold.where(doc), redacted.where(doc))))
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
