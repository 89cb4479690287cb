"""The errors of a mode that counts values, ids or attributes: expected against got."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from spanwise.align.items import KINDS, ItemMode
from spanwise.align.scores import ModeScore
from spanwise.core.arrays import Ints
from spanwise.core.exceptions import InputError
from spanwise.core.notices import Notice
from spanwise.core.options import check_limit
from spanwise.core.text import listing
from spanwise.measures.errors.blocks import error_blocks, left_out_blocks
from spanwise.measures.errors.descriptions import COLUMNS, Scored
from spanwise.measures.errors.fault_table import FaultTable, Mismatch
from spanwise.measures.errors.listing import PRINTED, Names, _chosen, _names, total_line
from spanwise.measures.errors.rows import RowList
from spanwise.measures.replies.summary import FaultyReply, faulty_replies, faulty_reply_blocks
from spanwise.render.blocks import Block
from spanwise.render.links import ScoreLinks
from spanwise.run.display import private_errors

if TYPE_CHECKING:
    from spanwise.render.html.viewer import View


class MismatchList(RowList[Mismatch]):
    """The errors of the set, kb, kb_set or attributes mode, in reading order."""

    _title = "spanwise errors"
    _column_types: ClassVar[dict[str, type]] = {
        **dict.fromkeys(("document", "kind", "cause", "expected", "got"), str),
        **COLUMNS,
    }

    def __init__(
        self,
        scored: Scored,
        mode: ItemMode,
        score: ModeScore,
        kind: Names,
        label: Names,
        cause: Names,
    ) -> None:
        if cause is not None and not mode.causes:
            raise InputError(
                f"the errors of the {mode.name} mode have no causes", "Leave out --cause."
            )
        self._mode, self._score, self._printed = mode, score, PRINTED
        self._filters = {
            "kind": _chosen(kind, "kind", KINDS, {"spurious": "invented"}),
            "label": _names(label, scored.tally.labels()),
            "cause": _chosen(cause, "cause", mode.causes, {}),
        }
        with private_errors(scored.result._display.options):
            judge = mode.knowing(score.detail) if scored.is_sample else mode
            self._table = table = FaultTable.of(scored.alignment, judge)
        super().__init__(scored, self._own_notices(scored))
        kinds, labels, causes = self._filters.values()
        kept = np.isin(table.faults.kind, [KINDS.index(each) for each in kinds or KINDS])
        kept &= table.with_labels(labels) if labels else True
        kept &= np.isin(table.cause, list(map(mode.causes.index, causes))) if causes else True
        self._matching = self._rows = np.flatnonzero(kept)
        self.total: int | None = None if scored.is_sample else len(self._rows)
        """How many errors match, listed or not; None if only a sample of them is known."""

    def _own_notices(self, scored: Scored) -> Iterator[Notice]:
        present = scored.tally.labels()
        if absent := [label for label in self._filters["label"] if label not in present]:
            summary, advice = "Labels asked for that no span has", f"There are: {listing(present)}."
            yield Notice("shown_label_absent", len(absent), summary, advice, listing(absent[:1]))
        yield Notice(
            "errors_left_out",
            (self._score.fp or 0)
            + (self._score.fn or 0)
            - int(self._table.judgement.is_faulty.sum()),
            "False positives and negatives outside the sample, counted but not listed",
            "Evaluate the data in one piece to list them all.",
        )

    def _describe(self, rows: Ints) -> list[Mismatch]:
        return self._table.describe(rows, self._display)

    def __repr__(self) -> str:
        return f"<MismatchList: {len(self):,} errors in the {self._mode.name} mode>"

    def limit(self, most: int) -> MismatchList:
        """The first `most` errors, all of which print."""
        check_limit(most)
        first = copy(self)
        first._rows = self._rows[:most]
        first._printed, first._batches, first._limit = len(first), {}, most
        return first

    @property
    def _replies(self) -> list[FaultyReply]:
        is_filtered = any(self._filters.values())
        return [] if is_filtered else faulty_replies(self._scored.alignment.sides, self._display)

    def _content(self) -> dict[str, Any]:
        return {
            "mode": self._mode.name,
            "unit": self._scored.tally.unit,
            "total": self.total,
            "errors": [error.to_dict() for error in self],
            **({"replies": [each._asdict() for each in self._replies]} if self._replies else {}),
            "detail": self._score.detail.to_dict(),
        }

    def _page_blocks(self) -> list[Block]:
        return self._blocks(on_page=True)

    def _views(self) -> list[View]:
        from spanwise.measures.errors.views import Scoring, list_views

        is_all, mode = not any(self._filters.values()) and self._limit is None, self._table.mode
        scoring = Scoring(
            self._scored.alignment,
            details={mode.name: self._score.detail},
            asked_for=self._matching,
            listed=None if is_all else self._rows,
        )
        with private_errors(self._display.options):
            views = list_views(self._scored, scoring, [mode], self._display)
        return views[:1] if any(self._filters.values()) else views

    def _blocks(self, on_page: bool = False) -> list[Block]:
        """A page lists no errors, since its viewer has them."""
        documents, links = self._scored.tally.documents, ScoreLinks(self._mode.name)
        blocks = [total_line(self.total, self._filters, documents, self._score.f1, links)]
        if not on_page:
            shown = self[: self._printed]
            blocks += error_blocks(shown) + left_out_blocks(len(shown), len(self._matching))
        blocks += faulty_reply_blocks(self._replies, self._printed)
        return blocks + ([] if any(self._filters.values()) else self._score.detail._blocks())
