"""Which gold spans are secret, under `--protect`. The others are harmless text."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools
from spanwise.core.corpus import Corpus
from spanwise.core.labels import label_key
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import Spans
from spanwise.core.text import printable
from spanwise.prepare.conventions import drop
from spanwise.prepare.filters.thresholds import unused_warning

# How the Text Anonymization Benchmark marks a span that may stay.
_SAFE_KEY, _SAFE_VALUE = "identifier_type", "NO_MASK"


def secret_spans(marked: Spans, options: Options) -> Spans:
    """Of gold's spans as they were read, those that `protect` names."""
    if not options.protect:
        return marked
    spans = marked.renamed(lambda label: options.renamed(label, "gold"))
    tests = [_has(spans, key, wanted) for key, wanted in options.protect.items()]
    return marked.take(np.logical_and.reduce(tests))


def only_secrets(gold: Corpus, options: Options) -> Corpus:
    """Gold, whose labels have been mapped, without its harmless spans."""
    secret, notices = np.ones(len(gold.spans), bool), []
    for key, wanted in (options.protect or {}).items():
        values, name = _values(gold.spans, key), printable(key)
        secret &= _has(gold.spans, key, wanted)
        if lacking := values.count(()):
            summary = f"--protect takes {how_many('gold span')} without {name} for harmless."
            first = gold.where_span(values.index(()))
            notices.append(Notice("no_protect_key", lacking, summary, "", first, level="warning"))
        for value in (each for each in wanted if not _has(gold.spans, key, [each]).any()):
            summary = f"--protect names {name}={printable(value)}, which no gold span has."
            advice = "An attribute's values are case-sensitive, and labels apply after --label-map."
            notices.append(unused_warning("protect_unused", summary, advice))
    summary = f"{how_many('gold span')} that --protect does not name {IS} taken as harmless text."
    return drop(gold.noting(*notices), ~secret, "not_protected", summary)


def marked_safe_notice(gold: Corpus, options: Options) -> Notice:
    """A warning of spans that the annotators marked as safe, if --protect is not given."""
    is_unheeded = not options.protect and gold.spans.attributes is not None
    return Notice(
        "marked_safe",
        gold.spans.attribute(_SAFE_KEY).count(_SAFE_VALUE) if is_unheeded else 0,
        f"{how_many('gold span')} marked {_SAFE_VALUE} {IS} counted as secret all the same.",
        f"--protect {_SAFE_KEY}=DIRECT,QUASI leaves them out.",
        level="warning",
    )


def _values(spans: Spans, key: str) -> list[tuple[str, ...]]:
    """Each span's values as text: none, one, or those of a list."""
    if key == "label":
        keys = [(label_key(label),) for label in spans.labels]
        return list(map(keys.__getitem__, spans.label.tolist()))
    return list(map(_spelt, spans.attribute(key.removeprefix("span."))))


def _spelt(value: Any) -> tuple[str, ...]:
    """The texts by which --protect can name an attribute's value."""
    if isinstance(value, (list, tuple)):
        return tuple(text for each in value for text in _spelt(each))
    if isinstance(value, bool):
        return str(value), str(value).lower()
    return () if value is None else (str(value),)


def _has(spans: Spans, key: str, wanted: Iterable[str]) -> Bools:
    """Which spans have one of the wanted values under a key."""
    values, spelt = _values(spans, key), set(map(label_key, wanted) if key == "label" else wanted)
    verdicts = {each: not spelt.isdisjoint(each) for each in set(values)}
    return np.fromiter(map(verdicts.__getitem__, values), bool, len(values))
