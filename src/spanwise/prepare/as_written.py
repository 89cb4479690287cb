"""Gold as release 0.1.0 read it, which the baselines and verdicts that it stored rest on."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spanwise.core.alternatives import alternatives_of, is_optional
from spanwise.core.corpus import Corpus
from spanwise.core.notices import Notice
from spanwise.core.spans import Spans
from spanwise.prepare.versions import without_versions

_NOTICE = Notice(
    "gold_as_written",
    1,
    "Gold is read as when the baseline or verdicts were stored: with no optional spans or "
    "alternatives, and each spelling of a label apart.",
    "Store new ones to use these.",
    level="warning",
)


def as_written(gold: Corpus, stated_format: str | None) -> Corpus:
    """Gold without versions. ELEVANT's optional spans are unannotated, and MUC's A|B is a label."""
    if _NOTICE in gold.notices:
        return gold
    formats = {stated_format, *(x.value for x in gold.reading if x.name == "input_format")}
    spans = gold.spans
    given = [each or {} for each in spans.column("attributes")]
    if "elevant" in formats:
        # Neither a description nor one of several types made a span optional.
        is_gap = np.array(
            [is_optional(x) and not (x.get("desc") or "|" in str(x.get("type"))) for x in given],
            bool,
        )
        gaps = Spans.concat([gold.unannotated or Spans.empty(), spans.bare().take(is_gap)])
        gold = replace(
            gold, spans=spans.take(~is_gap), unannotated=gaps.renamed(lambda _: "").sorted()
        )
    elif "inline" in formats:
        labels = [
            "|".join(
                [
                    spans.labels[code],
                    *(x["label"] for [x] in alternatives_of(own) if [*x] == ["label"]),
                ]
            )
            for code, own in zip(spans.label.tolist(), given, strict=True)
        ]
        named = Spans.of(spans.doc, spans.start, spans.end, labels)
        gold = replace(gold, spans=replace(spans, label=named.label, labels=named.labels))
    return replace(without_versions(gold), edition=None).noting(_NOTICE)
