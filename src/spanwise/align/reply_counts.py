"""What a model's replies were like, and the best that a list of strings could have scored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from spanwise.align.counts import Counts
from spanwise.align.table import NONE, identical_rows
from spanwise.core.adding import Additive
from spanwise.core.arrays import objects
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.span_texts import span_texts
from spanwise.core.spans import UNLOCATED, Spans
from spanwise.prepare.conventions import choose_nested, merge_duplicates
from spanwise.prepare.sides import Sides

OF_STRINGS = ("strings_located", "ungrounded")
"""The notices which show that predictions were given as strings."""


@dataclass(frozen=True)
class ReplyCounts(Additive):
    """How the replies of some documents fared. The counts of batches add up."""

    states: Mapping[str, int] = field(default_factory=dict)
    """The replies in each state, and those that were "cut_off", "refused", "passed_over" in part,
    or unreadable because they were "blank"."""
    ceiling: Counts = field(default_factory=Counts)
    """The strict counts of a perfect list of each document's distinct strings."""
    ceiling_documents: int = 0
    has_strings: bool = False

    @classmethod
    def of(cls, sides: Sides, options: Options) -> ReplyCounts:
        replies = [each for each in sides.pred.replies or () if each is not None]
        states: Counter[str] = Counter(each.state for each in replies)
        for reply in (x for x in replies if x.stop or x.passed_over or x.state == "unreadable"):
            is_blank = reply.state == "unreadable" and not reply.text.strip()
            states.update(filter(None, [reply.stop, reply.passed_over and "passed_over"]))
            states["blank"] += is_blank
        has_strings = any(each.code in OF_STRINGS for each in sides.pred.notices)
        # A batch in which nothing was found does not show what kind of predictions it has.
        may_be_strings = has_strings or (not len(sides.redactions) and not sides.pred.tagging)
        if not may_be_strings or sides.gold.unit != "char" or sides.gold.texts is None:
            return cls(states, has_strings=has_strings)
        return cls(states, _ceiling(sides.gold, options), len(sides.gold), has_strings)

    def refuse_unreadable(self, notices: Iterable[Notice], rule: str | None) -> None:
        """Stop if most replies that say anything cannot be read, or at any if `rule` is "error"."""
        notice = next((each for each in notices if each.code == "invalid_reply"), None)
        if notice is None or rule == "empty":
            return
        if rule == "error":
            raise notice.as_error("--unreadable empty scores them as having no entities.")
        states = Counter(self.states)
        read, unread = states["listed"] + states["inline"], states["unreadable"] - states["blank"]
        if unread > read or not (read or states["empty"]):
            how_many = f"only {read:,}" if read else "none"
            replies = f"{read + unread:,} replies that are not empty"
            raise InputError(
                f"{how_many} of the {replies if unread else 'replies'} could be read as entities, "
                "in JSON, inline tags, a table or lines such as PER: name",
                "Check that this is the model's answer. --unreadable empty scores the others as "
                "having no entities, and spanwise errors then lists them.",
                notice.example,
            )


def _ceiling(gold: Corpus, options: Options) -> Counts:
    """The strict counts of a list of each document's distinct gold strings."""
    from spanwise.prepare.grounding import locate_strings

    spans = gold.spans
    rows = zip(spans.doc.tolist(), spans.label.tolist(), span_texts(gold, spans), strict=True)
    distinct = [row for row in dict.fromkeys(rows) if row[2].strip()]
    if not distinct:
        return Counts(len(spans))
    doc, label, text = zip(*distinct, strict=True)
    nowhere = np.full(len(doc), UNLOCATED)
    listed = Spans(
        np.array(doc), nowhere, nowhere, np.array(label), spans.labels, stated_text=objects(text)
    )
    located = locate_strings(
        gold.with_spans(listed), options.occurrences, "pred", locate=options.locate
    )
    found = choose_nested(merge_duplicates(located, "pred"), options.nested, "pred").spans
    correct = int(np.count_nonzero(identical_rows(spans, found) != NONE))
    return Counts(len(spans), len(found), correct, correct)
