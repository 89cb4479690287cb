"""Making the files of one folder alike, where they differ in their tag scheme or their unit."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spanwise.core.corpus import Corpus, Side
from spanwise.core.options import Options
from spanwise.prepare.token_tags import encoded
from spanwise.prepare.units import as_text
from spanwise.tags.detect import Evidence, choose_scheme
from spanwise.tags.repair import repair
from spanwise.tags.schemes import SCHEMES, Scheme

_LEAST_RUNS = 3


def made_alike(files: Sequence[Corpus], options: Options, side: Side) -> Sequence[Corpus]:
    """Files that can be joined. If they differ, each one's tags are read in its own scheme."""
    filled = [each for each in files if len(each)]
    evidence = list(map(Evidence.of, files))
    stated, shared = options.reading(side).scheme, sum(evidence, Evidence()).best()
    is_other = [not stated and _is_in_another_scheme(each, shared) for each in evidence]
    has_both_units = len({each.unit for each in filled}) > 1
    if len(filled) < 2 or not (has_both_units or any(is_other)):
        return files
    alike = []
    for corpus, differs in zip(files, is_other, strict=True):
        if use := choose_scheme(corpus, side, stated, None if differs else shared):
            corpus = _in_iob2(repair(corpus, use.scheme, options.repair, side), use.scheme)
        alike.append(as_text(corpus) if has_both_units else corpus)
    return alike


def _in_iob2(corpus: Corpus, scheme: Scheme) -> Corpus:
    """The corpus with flawless IOB2 tags for its spans. The signature names the file's `scheme`."""
    assert corpus.tokens is not None
    iob2 = SCHEMES["IOB2"]
    return replace(
        corpus,
        spans=replace(corpus.spans, run=np.full(len(corpus.spans), iob2.legal.argmax())),
        tagging=encoded(corpus.spans, corpus.tokens, corpus.unit, iob2),
        scheme=iob2.name,
        provenance={**corpus.provenance, "file_schemes": scheme.name},
    )


def _is_in_another_scheme(evidence: Evidence, shared: Scheme | None) -> bool:
    """Whether most of a file's runs of tags are legal in its own scheme, and not in the shared."""
    own = evidence.best()
    if own is None or shared is None:
        return own is not None
    gain = evidence.illegal(shared) - evidence.illegal(own)
    return gain >= _LEAST_RUNS and 2 * gain > sum(evidence.runs)
