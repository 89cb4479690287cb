"""What every result has in common: notices, a signature, JSON and ways to be shown."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from spanwise.core.choices import Choice, flags_of
from spanwise.core.files import PathLike, current_inputs, write_text
from spanwise.core.notices import Notice, merge_notices
from spanwise.core.version import SCHEMA
from spanwise.render.blocks import Block, Heading
from spanwise.render.scores import with_notices
from spanwise.render.text import to_latex, to_markdown, to_text
from spanwise.run.display import Display, private_errors
from spanwise.run.figures import Column, data_frame, figure_columns, flat_figures

if TYPE_CHECKING:
    from spanwise.render.html.viewer import View

Outcome = TypeVar("Outcome")


class Result:
    """The base class of every result. A result prints as text, and displays in a notebook.

    `reading` holds the flags that state how the inputs were read.
    """

    # A subclass defines `_title`, `_content` and `_blocks`.

    _title = "spanwise"
    _leads_page = False
    """Whether it comes first on a page that includes it."""
    _limit: int | None = None
    """How many examples the user asked for, if any number."""

    def __init__(self, signature: str, notices: Iterable[Notice], display: Display) -> None:
        self.signature: str = signature
        self.reading: list[str] = []
        self._display = display
        self._inputs = current_inputs()
        self.notices: list[Notice] = []
        self._add_notices(notices)

    def _add_notices(self, notices: Iterable[Notice]) -> None:
        """Append these, as they may be shown. Under `fail_on_warning`, a warning is raised."""
        shown = (each.with_messages(self._display.message) for each in merge_notices(notices))
        self.notices = [*self.notices, *shown]
        if self._display.options.fail_on_warning and self.warnings:
            raise self.warnings[0].as_error()

    @property
    def warnings(self) -> list[Notice]:
        """The notices of what may have moved the score."""
        return [notice for notice in self.notices if notice.level == "warning"]

    def _content(self) -> dict[str, Any]:
        """The result's own JSON keys."""
        raise NotImplementedError

    def _blocks(self) -> list[Block]:
        """The result for people, less its notices and signature."""
        raise NotImplementedError

    def _brief_blocks(self) -> list[Block]:
        """The blocks that text shows without `details`: the answer, on one screen."""
        return self._blocks()

    def _text_blocks(self) -> list[Block]:
        return self._page(None if self._display.options.details else self._brief_blocks())

    def _page_blocks(self) -> list[Block]:
        """The blocks of a page, which has room for more and shows examples in its viewer."""
        return self._blocks()

    def _views(self) -> Sequence[View]:
        """The examples that the figures of `_page_blocks` link to."""
        return []

    def _listed_examples(self) -> list[Block]:
        """The examples that `_blocks` has and `_page_blocks` leaves to the viewer."""
        return []

    def _page_views(self) -> list[View]:
        with private_errors(self._display.options):
            return [] if self._limit == 0 else [view.limited(self._limit) for view in self._views()]

    def _as_section(self, noticed: Collection[Notice]) -> list[Block]:
        """The result as part of another's page, which already gives the notices in `noticed`."""
        given = {notice.kind for notice in noticed}
        notices = [notice for notice in self.notices if notice.kind not in given]
        return self._as_part(with_notices(self._page_blocks(), notices, self.signature))

    def _as_part(self, blocks: list[Block] | None = None, title: str = "") -> list[Block]:
        """Its blocks, or these, as one section under its own title or another."""
        blocks = self._blocks() if blocks is None else blocks
        own = [
            replace(block, is_minor=True) if isinstance(block, Heading) else block
            for block in blocks
            if block != Heading(self._title)
        ]
        return [Heading(title or self._title), *own]

    def _page(self, blocks: list[Block] | None = None) -> list[Block]:
        """Its blocks, or these, with its notices and signature."""
        blocks = self._blocks() if blocks is None else blocks
        return with_notices(blocks, self.notices, self.signature)

    def _html(self) -> str:
        from spanwise.render.html.pages import blocks_page

        blocks = self._page(self._page_blocks())
        return blocks_page(self._title, blocks, self._page_views(), self._listed_examples())

    def to_dict(self) -> dict[str, Any]:
        """Plain JSON values, with None for an undefined figure."""
        notices = [notice.to_dict() for notice in self.notices]
        return {
            "schema": SCHEMA,
            "signature": self.signature,
            **self._content(),
            "reading": self.reading,
            "notices": notices,
        }

    def to_flat_dict(self, prefix: str = "") -> dict[str, float]:
        """The figures of `to_dict` under keys such as "strict/by_label/PER/f1", for a tracker.

        Each key begins with `prefix`, and is a legal name in MLflow, Weights & Biases and
        TensorBoard. Undefined figures are left out.
        """
        return flat_figures(self.to_dict(), prefix)

    def to_pandas(self) -> Any:
        """A pandas data frame with a row for each figure, or for each item of a list of errors.

        A figure has the columns `figure`, `label`, `value`, `low` and `high`, and `mode`, `system`,
        `field` and `slice` where they apply. The label is null for all labels together.
        """
        return data_frame("pandas", self._columns())

    def to_polars(self) -> Any:
        """The same as `to_pandas`, in Polars."""
        return data_frame("polars", self._columns())

    def _columns(self) -> Iterable[Column]:
        return figure_columns(self._content())

    def to_markdown(self) -> str:
        return to_markdown(self._page())

    def to_latex(self) -> str:
        return to_latex(self._page())

    def to_html(self, path: PathLike | None = None) -> str:
        """One self-contained page, also written to `path` if that is given."""
        return self._write_out(self._html(), path)

    def _write_out(self, text: str, path: PathLike | None) -> str:
        """Write the text to `path`, if that is given, and return it."""
        if path is not None:
            write_text(path, text, self._inputs)
        return text

    def __str__(self) -> str:
        return to_text(self._text_blocks()).rstrip("\n")

    def _repr_html_(self) -> str:
        from spanwise.render.html.pages import notebook_view

        return notebook_view(self._html())


class Plotted(Result):
    """A result that has one main plot."""

    def _plot(self) -> str:
        raise NotImplementedError

    def to_svg(self, path: PathLike | None = None) -> str:
        """The main plot as SVG for a paper or a slide, also written to `path` if that is given."""
        return self._write_out(self._plot(), path)


def with_reading(outcome: Outcome, reading: Choice) -> Outcome:
    """Tell a result how its inputs were read."""
    if isinstance(outcome, Result):
        outcome.reading = [*map(outcome._display.field, flags_of(reading))]
    return outcome
