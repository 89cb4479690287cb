"""The result of `review`, and writing it."""

from __future__ import annotations

import os
import shutil
from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import Any

from spanwise.align.table import OUTCOMES
from spanwise.core.exceptions import InputError
from spanwise.core.files import PathLike, refuse_input, whole_output, write_text
from spanwise.core.messages import how_many, place
from spanwise.core.notices import Notice
from spanwise.core.text import printable
from spanwise.formats.writers.labelstudio import interface_notice
from spanwise.measures.review.forms import as_sheet, as_tasks, as_verdicts
from spanwise.measures.review.items import ReviewItem
from spanwise.measures.review.sources import Selection
from spanwise.measures.verdicts.reading import has_answers
from spanwise.measures.verdicts.verdicts import CHOICES, Verdict, Verdicts
from spanwise.render.blocks import Block, Paragraph, Styled, Table
from spanwise.render.figures import counted
from spanwise.render.scores import OUTCOME_NAMES
from spanwise.run.result import Result

FORMS = ("html", "csv", "json", "label-studio")

_OF_SUFFIX = {".html": "html", ".htm": "html", ".csv": "csv", ".json": "json"}
_NOUNS = {
    "sample": "pair",
    "suspects": "suspect",
    "disagreements": "disagreement",
    "predictions": "prediction",
}
_NEXT_STEPS = {
    "sample": "spanwise score GOLD PRED --verdicts",
    "suspects": "spanwise convert GOLD OUT --verdicts",
    "disagreements": "spanwise agree A B --majority OUT --verdicts",
    "predictions": "spanwise score PRED --verdicts",
}
_HOW = {
    "html": "Open it in a browser, judge, and press Save.",
    "csv": "Fill in its column verdict with {}.",
    "json": "Fill in each verdict.",
    "label-studio": "Import it, leave only the right spans in each task, and export as JSON.",
}
_ANY_ANSWER = f"{', '.join(CHOICES[:-1])} or {CHOICES[-1]}"
_ANSWERS = {
    "predictions": "predicted (it is right), neither (it is wrong) or unsure",
    "disagreements": "the number of the right version, or both, neither or unsure",
}


def form_for(output: PathLike, stated: str | None) -> str:
    form = _OF_SUFFIX.get(Path(output).suffix.lower()) if stated is None else stated.lower()
    if form not in FORMS:
        cause = (
            f"review cannot write {stated!r}" if stated else "this name does not say what to write"
        )
        remedy = f"Give a name in .html or .csv, or choose one of {', '.join(FORMS)} with --to."
        raise InputError(cause, remedy, "" if stated else place(os.fspath(output)))
    return form


class Review(Result):
    """The `items` for a person to judge, and the forms in which to hand them over.

    `source` is "sample", "suspects", "disagreements" or "predictions". `total` counts what the
    items were chosen from.
    """

    _title = "Review"

    def __init__(self, selection: Selection, earlier: Verdicts | None, reveal: bool) -> None:
        self._selection, self._reveal = selection, reveal
        self._verdicts: dict[str, Verdict] = {}
        self._written: tuple[str, str] | None = None
        self.source: str = str(selection.stamp.source)
        self.total: int = selection.total
        self.items: list[ReviewItem] = [each.described for each in selection.items]
        notices = list(selection.notices)
        if not self.items:
            raise InputError(f"there is no {_NOUNS[self.source]} to review", "Check the inputs.")
        if earlier is not None:
            notices += self._resume(earlier)
        if not any(each.passage.has_text for each in selection.items):
            summary = f"{how_many('item shows', 'items show')} offsets and no text."
            notices.append(Notice("items_without_text", len(self.items), summary))
        super().__init__(selection.signature, notices, selection.display)

    def __repr__(self) -> str:
        return f"<Review: {len(self.items):,} of {counted(self.total, _NOUNS[self.source])}>"

    def to_csv(self, path: PathLike | None = None) -> str:
        """The items as CSV with an empty `verdict`, also written to `path` if that is given."""
        return self._written_as("csv", path)

    def to_label_studio(self, path: PathLike | None = None) -> str:
        """The items as tasks for Label Studio, also written to `path` if that is given."""
        return self._written_as("label-studio", path)

    def _resume(self, earlier: Verdicts) -> list[Notice]:
        """Take over earlier verdicts, and count those that have no item here."""
        selection = self._selection
        earlier.require(selection.stamp)
        earlier, ids = earlier.placed(selection.locator), {each.id for each in self.items}
        self._verdicts = {
            each.id: replace(each, note=selection.display.entity(each.note) or "")
            for each in earlier.items
            if each.id in ids
        }
        others = [
            each for each in earlier.items if (each.choice or each.note) and each.id not in ids
        ]
        summary = f"This review lacks the items of {how_many('earlier answer')}."
        advice = "Keep their file, and give both with --verdicts."
        return [*earlier.notices, Notice("verdicts_not_shown", len(others), summary, advice)]

    def _written_as(self, form: str, path: PathLike | None) -> str:
        """Give the review in one of `FORMS`, and write it to `path` if there is one."""
        stamp, items = self._selection.stamp, self._selection.items
        if form == "label-studio":
            if self._verdicts or not all(each.passage.has_text for each in items):
                raise InputError(
                    "tasks for Label Studio need the text, and cannot hold earlier verdicts",
                    "Write a page or a CSV file instead.",
                )
            text = as_tasks(stamp, items, self._reveal)
            interface = interface_notice(self._selection.labels)
            self.notices += [] if interface in self.notices else [interface]
        elif form == "html":
            text = self._html()
        else:
            write = as_sheet if form == "csv" else as_verdicts
            text = write(stamp, items, self._verdicts)
        if path is not None:
            self._keep_answers(path)
            # Excel takes a CSV file for UTF-8 only if it has a byte-order mark.
            write_text(path, "\ufeff" * (form == "csv") + text, self._inputs)
            self._written = os.fspath(path), form
        return text

    def _keep_answers(self, path: PathLike) -> None:
        """Copy a file that holds answers to a new name, before it is replaced."""
        refuse_input(path, self._inputs)
        if not (os.path.isfile(path) and has_answers(path)):
            return
        old = Path(path)
        names = (old.with_name(f"{old.stem}.{number}{old.suffix}") for number in count(1))
        kept = next(name for name in names if not os.path.lexists(name))
        with whole_output(kept) as draft:
            shutil.copy2(old, draft)
        summary = f"The file already held verdicts, which are kept as {printable(str(kept))}."
        self.notices.append(Notice("verdicts_kept", 1, summary))

    def _content(self) -> dict[str, Any]:
        output, form = self._written or (None, None)
        items = [each.to_dict() for each in self.items]
        return {
            "source": self.source,
            "total": self.total,
            "output": output,
            "to": form,
            "items": items,
        }

    def _blocks(self) -> list[Block]:
        size = f"{len(self.items):,} of {counted(self.total, _NOUNS[self.source])}"
        done = sum(bool(each.choice) for each in self._verdicts.values())
        rest = " to judge" + f", {done:,} of them done" * bool(done)
        rest += ", with no gold" * (self.source == "predictions")
        blocks: list[Block] = [Paragraph([Styled(size, "strong"), f"{rest}."])]
        if self.source == "sample":
            drawn = Counter(each.kind for each in self.items)
            sizes = {each.described.kind: each.population for each in self._selection.items}
            rows = [
                [OUTCOME_NAMES[kind], f"{sizes[kind]:,}", f"{drawn[kind]:,}"]
                for kind in OUTCOMES
                if kind in drawn
            ]
            blocks.append(Table(["Outcome", "Pairs", "Drawn"], rows))
        if self._written is not None:
            path, form = self._written
            how = _HOW[form].format(_ANSWERS.get(self.source, _ANY_ANSWER))
            words = f"Wrote {printable(path)}. {how} Then run: "
            blocks.append(Paragraph([words, Styled(f"{_NEXT_STEPS[self.source]} FILE", "code")]))
        return blocks

    def _repr_html_(self) -> str:
        """Show a notebook the summary, as its frame could neither keep verdicts nor save them."""
        from spanwise.render.html import blocks_page, notebook_view

        hint = Paragraph(Styled("To judge them, write the page with to_html and open it.", "dim"))
        return notebook_view(blocks_page(self._title, self._page([*self._blocks(), hint])))

    def _html(self) -> str:
        from spanwise.measures.review.forms import review_page

        return review_page(
            self._selection,
            self._verdicts,
            self._reveal,
            self.notices,
            title=f"Review of {counted(len(self.items), _NOUNS[self.source])}",
            next_step=_NEXT_STEPS[self.source],
        )
