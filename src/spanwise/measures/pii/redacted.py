"""`--redacted`: a redactor's output text in the place of predictions."""

from __future__ import annotations

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import accumulate, groupby
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.options import Options, ReadOptions
from spanwise.core.span_texts import span_texts
from spanwise.core.text import SPACED_LETTER, plain_digit, without_accents
from spanwise.formats.load import is_path
from spanwise.formats.plain_text import load_documents
from spanwise.formats.redacted import FORMAT, LINES, read_objects
from spanwise.measures.pii.predictions import Completed, document_numbers, with_every_opinion
from spanwise.prepare.matching import excluded
from spanwise.prepare.pairing import pair_documents
from spanwise.prepare.redacted.placeholders import Numbering
from spanwise.prepare.redacted.redactions import as_redactions
from spanwise.prepare.sides import Sides
from spanwise.run.common_words import NAMES_IF_CAPITALISED, NEVER_NAMES
from spanwise.run.measure import UNNAMED, Batch
from spanwise.run.reading import unpacked_size
from spanwise.run.runner import FITS_BYTES

_WORD = re.compile(rf"{SPACED_LETTER}+|[^\W_]")


def redacted_inputs(outputs: dict[str, Any], options: Options) -> tuple[dict[str, Any], Options]:
    """Each redactor's output as an input, and the options that read it as redacted text."""
    # A plain --field is meant for gold.
    field = options.pred.field if options.pred.field != options.gold.field else None
    reading = ReadOptions(input_format=FORMAT, encoding=options.pred.encoding, field=field)
    options = replace(options, pred=reading, align_text=False)
    inputs = {name: x if is_path(x) else read_objects(x, reading) for name, x in outputs.items()}
    return inputs, options


def is_only_text(pred: Any, options: Options) -> bool:
    """Whether what was given as predictions has texts and no spans, as redacted text would."""
    is_file = is_path(pred) and os.path.exists(pred) and unpacked_size(pred) <= FITS_BYTES
    if not (is_file or isinstance(pred, (list, tuple))):
        return False
    try:
        corpus = load_documents(pred, options.pred)
    except InputError:
        return False
    return corpus.texts is not None and not len(corpus.spans)


def with_redactions(batch: Batch, numberings: Mapping[str, Numbering]) -> Completed:
    """The batch with spans for what its redacted texts hide. See `as_redactions`."""
    gold = batch.gold
    if batch.is_whole:
        batch = with_every_opinion(replace(batch, systems={UNNAMED: _one_each(gold, batch.pred)}))
    pairing = batch.pairings.get(UNNAMED) or pair_documents(
        gold, batch.pred, batch.plan.options.unpaired
    )
    is_stated = "text" in batch.plan.options.pred.paths
    surely, at_best, numberings = as_redactions(gold, batch.pred, pairing, numberings, is_stated)
    batch.systems, batch.pairings[UNNAMED] = {UNNAMED: surely}, pairing
    other = Batch(batch.plan, gold, {UNNAMED: at_best}, batch.is_whole, earlier=batch.earlier)
    other.pairings[UNNAMED] = pairing
    return Completed(batch, other.paired().redactions, numberings)


def _one_each(gold: Corpus, redacted: Corpus) -> Corpus:
    """Texts without ids as gold's documents. Blank lines may part them, or all lines may be one."""
    document = document_numbers(gold)
    sizes = {len(np.unique(each)) for each in (document, document[~excluded(gold)])}
    if len(redacted) in sizes or (redacted.ids and gold.ids):
        return redacted
    texts = redacted.texts or []
    if redacted.format == LINES and texts:
        filled = np.flatnonzero([bool(text.strip()) for text in texts])
        if sizes == {1}:
            return replace(redacted.part(0, 1), texts=["\n".join(texts)])
        for lines in (filled, np.arange(filled.max(initial=-1) + 1)):
            if len(lines) in sizes:
                return redacted.take(lines)
    elif redacted.meta and gold.meta:
        return redacted  # Another key may pair them.
    noun = "lines" if redacted.format == LINES else "texts"
    raise InputError(
        f"there are {len(redacted):,} redacted {noun} for gold's {max(sizes):,} documents, and no "
        "ids to pair them by",
        "Give one for each, in gold's order. Texts that hold line breaks go in JSON Lines, "
        'as {"text": …}, or in a folder.',
        redacted.where(len(redacted) - 1) if len(redacted) else "",
    )


def found_elsewhere(sides: Sides, leaks: Bools) -> Bools:
    """Which gold spans are the first covered mention of a string that shows elsewhere.

    The output holds the whole string more often than its leaks account for, or has gained a word of
    the name. Strings so short or common that they occur by chance are passed over.
    """
    spans, found = sides.gold.spans, np.zeros_like(leaks)
    strings = span_texts(sides.gold, spans)
    for doc, group in groupby(range(len(spans)), spans.doc.item):
        rows, text = list(group), sides.pred.value("source_texts", doc)
        if text is None or leaks[rows].all():
            continue
        output, kept_words = _Output(text), cache(partial(_kept_words, sides, doc))
        leaking, first_covered = Counter[str](), dict[str, tuple[int, list[str]]]()
        for row in rows:
            words = _words(strings[row])
            spelling = "".join(words).casefold()
            if leaks[row]:
                leaking[spelling] += 1
            elif _is_telling(words):
                first_covered.setdefault(spelling, (row, words))
        for spelling, (row, words) in first_covered.items():
            names = (word.casefold() for word in words if word[0].isupper() and _is_telling([word]))
            found[row] = output.count(spelling) > leaking[spelling] or any(
                name in output.counts and output.counts[name] > kept_words()[name] for name in names
            )
    return found


class _Output:
    """A text's letters and digits, so that "555 0100" is found in "555-0100"."""

    def __init__(self, text: str) -> None:
        words = list(map(str.casefold, _words(text)))
        self.counts, self._spelling = Counter(words), "".join(words)
        edges = [0, *accumulate(map(len, words))]
        self._edges = set(edges)
        self._starts = defaultdict(list)
        """Where words start, by the three characters from there on."""
        for start in edges:
            self._starts[self._spelling[start : start + 3]].append(start)

    def count(self, spelling: str) -> int:
        """How often whole words in a row have this spelling."""
        starts = self._starts.get(spelling[:3], ()) if len(spelling) > 2 else self._edges
        return sum(
            start + len(spelling) in self._edges and self._spelling.startswith(spelling, start)
            for start in starts
        )


def _words(text: str) -> list[str]:
    """The words of a text, without accents and with ASCII digits."""
    plain = without_accents(text, "NFKD")
    if not plain.isascii():
        plain = re.sub(r"\d", lambda digit: plain_digit(digit[0]), plain)
    return _WORD.findall(unicodedata.normalize("NFC", plain))


def _is_telling(words: list[str]) -> bool:
    """Whether a string is too long and too rare to turn up by chance."""
    spelling = "".join(words).casefold()
    is_lower_case = re.match(SPACED_LETTER, spelling) and words[0].islower()
    least = 4 if spelling.isdecimal() else 3 if is_lower_case else 2
    is_common = all(word.casefold() in NEVER_NAMES for word in words)
    return len(spelling) >= least and not is_common and spelling not in NAMES_IF_CAPITALISED


def _kept_words(sides: Sides, doc: int) -> Counter[str]:
    """The words of a document that lie outside all redactions."""
    text, hidden = sides.gold.text(doc) or "", sides.redactions
    edges = [0, *(edge for row in hidden.rows_of(doc) for edge in hidden.pieces(row)[0]), len(text)]
    kept = " ".join(text[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
    return Counter(map(str.casefold, _words(kept)))
