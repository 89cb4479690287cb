"""The page of `spanwise report`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import numpy as np

from spanwise.align.modes import Mode
from spanwise.align.table import CORRECT, Alignment
from spanwise.align.tally import Tally
from spanwise.core.corpus import Corpus
from spanwise.examples.errors import ErrorTable
from spanwise.examples.scores import (
    MOST_MATRIX_LABELS,
    SPANS,
    Frequent,
    Scoring,
    score_views,
    view_name,
)
from spanwise.examples.summaries import FIXES_NOTE, confusion_matrix, frequent_strings, rank_fixes
from spanwise.measures.score.blocks import label_blocks, mode_blocks, section_blocks
from spanwise.measures.threshold.blocks import curve_sections
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, separated
from spanwise.render.html.pages import page_of, sections_of, viewer_page
from spanwise.render.html.viewer import Embedded, View, joined
from spanwise.render.links import Link, ScoreLinks
from spanwise.render.scores import OUTCOME_NAMES, notice_text
from spanwise.run.display import Display, private_errors
from spanwise.run.measure import UNNAMED
from spanwise.run.requirements import Check, Gated, check_text
from spanwise.run.result import Result
from spanwise.sections.replies import FormFaults
from spanwise.sections.section import Scores
from spanwise.sections.slices.section import sliced, slices_with_rows

_MOST_STRINGS = 8
_OUTCOME_MEANINGS = {
    "correct": "Same span, same label",
    "label": "Same span, another label",
    "boundary": "Overlapping spans, same label",
    "label_boundary": "Overlapping spans, another label",
    "missed": "In gold, with no prediction paired",
    "spurious": "Predicted, with no gold span paired",
    "right": "The same in gold and in the predictions",
    "wrong": "Predicted otherwise than gold has it",
    "invented": "Predicted, with nothing in gold at its place",
}


def report_page(report: Gated, scores: Scores, form: FormFaults, included: Sequence[Result]) -> str:
    """The page of a report. What needs every error is left out where only a sample was kept."""
    alignment, tally, is_sample = scores.alignment(), scores.tally, scores.is_sample
    options, display, modes = scores.plan.options, scores.display, scores.scored_modes
    is_whole = not (is_sample or tally.unplaced)
    with private_errors(options):
        frequent = _repeated_strings(alignment, display) if is_whole else {}
        views = report_views(scores, form, frequent)
        if tally.unplaced:
            first, blocks, embedded = _with_included(report, included, report._blocks(), views)
            return page_of(report._title, report._page(blocks + first), embedded)
        curves, of_scores = curve_sections(alignment, display) if is_whole else ([], [])
        own = [
            *_checks(report.checks),
            *(Heading(f"By label ({modes[0].name})"), *label_blocks(scores)),
            *(Heading("Other modes"), *mode_blocks(scores)),
            *section_blocks(scores, form, on_page=True),
            *curves,
        ]
        first_screen, blocks, embedded = _with_included(report, included, own, views + of_scores)
        table = ErrorTable.of(alignment, modes[0].by_row) if is_whole else None
        fixes = table and rank_fixes(table)

    on_first_screen = {each.kind for x in included if x._leads_page for each in x.warnings}
    confusion, pred_name = confusion_matrix(tally), _source(alignment.pred, display)
    code = {label: index for index, label in enumerate(confusion.labels)}
    matrix_labels = _most_confused(tally)
    view_of = {mode.name: view_name(mode) for mode in modes}
    return viewer_page(
        "report.html",
        ["report.css"],
        embedded,
        package="spanwise.measures.score",
        title=f"Evaluation of {pred_name}" if pred_name else "Evaluation",
        signature=report.signature,
        report=report,
        options=options,
        gold_name=_source(alignment.gold, display),
        pred_name=pred_name,
        first_screen=first_screen,
        warnings=[each for each in report.warnings if each.kind not in on_first_screen],
        outcomes=_outcomes(tally, modes[0], table),
        fixed_mode=table.mode.name if table else modes[0].name,
        fixes=fixes,
        frequent=frequent,
        confusion=confusion,
        matrix_labels=matrix_labels,
        matrix=[code[label] for label in matrix_labels],
        sections=sections_of(blocks),
        spans=Link(SPANS),
        links_of=lambda mode, label=None: ScoreLinks(mode, label, view=view_of[mode]),
        notice_text=notice_text,
        fixes_note=FIXES_NOTE,
        outcome_names=OUTCOME_NAMES,
        outcome_meanings=_OUTCOME_MEANINGS,
    )


def _outcomes(tally: Tally, mode: Mode, table: ErrorTable | None) -> list[tuple[str, int, bool]]:
    """Each outcome of the headline's mode, with its count and whether the mode accepts it."""
    if not mode.has_own_errors:
        return [(x, count, x not in mode.outcomes_charged) for x, count in tally.outcomes().items()]
    if table is None:
        return []
    counts = np.bincount(table.kind, minlength=len(table.kinds)).tolist()
    return [(name, counts[at], at == CORRECT) for at, name in enumerate(table.kinds)]


def _checks(checks: Sequence[Check]) -> list[Block]:
    """A line for the checks that failed, and one for those that passed."""
    blocks: list[Block] = []
    for title, passed in ((Styled("Failed: ", "bad"), False), (Styled("Passed: ", "good"), True)):
        if texts := [check_text(check) for check in checks if check.passed == passed]:
            blocks.append(Paragraph([title, *separated("; ", texts)]))
    return blocks


def _with_included(
    report: Result, included: Sequence[Result], blocks: list[Block], views: Sequence[View]
) -> tuple[list[Block], list[Block], list[Embedded]]:
    """The blocks of an included result that leads the page, all the other blocks, and all views."""
    by_result: list[Any] = [views, *(result._page_views() for result in included)]
    # What any result masks is masked on the whole page, and each text is searched only once.
    shared = Display.shared(view.display for views in by_result for view in views)
    own_views, *included_views = (
        [replace(view, display=shared.get(view.display, view.display)) for view in views]
        for views in by_result
    )
    blocks, embedded = joined(blocks, own_views)
    first_screen: list[Block] = []
    for result, views_of_result in zip(included, included_views, strict=True):
        # The report's warnings come after a result that leads, which therefore gives its own.
        leads = result._leads_page and not first_screen
        own_warnings = {each.kind for each in result.warnings if leads}
        noticed = [each for each in report.notices if each.kind not in own_warnings]
        # The included results share half a page's room for examples.
        smaller = [replace(x, share=x.share / (2 * len(included))) for x in views_of_result]
        section, more = joined(result._as_section(noticed), smaller, embedded)
        if leads:
            first_screen, embedded = section, more + embedded
        else:
            blocks, embedded = blocks + section, embedded + more
    return first_screen, blocks, embedded


def report_views(scores: Scores, form: FormFaults, frequent: Frequent | None = None) -> list[View]:
    """The examples behind a report's figures. A filter offers the `frequent` strings."""
    alignment, tally, is_sample = scores.alignment(), scores.tally, scores.is_sample
    modes, display = scores.scored_modes, scores.display
    details = {name: score.detail for name, score in scores.modes.items()}
    slicers = [slicer for section in scores.sections for slicer in section.slicers]
    shown = {name: slices_with_rows(each) for name, each in scores.slices.items()}
    slices, groups = sliced(slicers, alignment, scores.plan.options, display, shown, is_sample)
    whole = tally if is_sample else None
    if is_sample:
        modes = [mode.knowing(details[mode.name]) for mode in modes]
    views = score_views(
        [Scoring(alignment, "", slices, groups, frequent or {}, details, whole)], modes, display
    )
    of_sections = (view for section in scores.sections for view in section.views(scores))
    return [*views, *form.views({UNNAMED: alignment.sides}), *of_sections]


def _repeated_strings(alignment: Alignment, display: Display) -> Frequent:
    """The strings that are missed or spurious more than once. None are listed if text is hidden."""
    if display.options.hides_text:
        return {}
    frequent = frequent_strings(alignment, display, most=_MOST_STRINGS)
    return {kind: [each for each in some if each.count > 1] for kind, some in frequent.items()}


def _most_confused(tally: Tally) -> list[str]:
    """The labels that take part in the most errors, in alphabetical order."""
    errors = dict.fromkeys(tally.labels(), 0)
    for cell, count in tally.cells.items():
        for label in (cell.gold, cell.predicted):
            if label is not None and cell.outcome != CORRECT:
                errors[label] += count
    return sorted(sorted(errors, key=lambda label: -errors[label])[:MOST_MATRIX_LABELS])


def _source(corpus: Corpus, display: Display) -> str:
    """The name of a side's model, file or folder, without the path that leads to it."""
    if model := corpus.provenance.get("model"):
        return model
    files = {file: doc for doc, file in enumerate(corpus.files or ()) if file}
    if len(files) == 1:
        return PurePath(display.file(corpus, files.popitem()[1]) or "").name
    folders = {PurePath(file).parent.name for file in files}
    return folders.pop() if len(folders) == 1 else ""
