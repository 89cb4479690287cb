"""Gathering what the report's page shows."""

from __future__ import annotations

from pathlib import PurePath
from typing import TYPE_CHECKING

from spanwise.analysis.causes import boundary_causes
from spanwise.analysis.confusion import confusion_matrix
from spanwise.analysis.display import Display
from spanwise.analysis.errors import frequent_strings, shown_file
from spanwise.analysis.examples import most_confused, select_examples
from spanwise.analysis.fixes import rank_fixes
from spanwise.api.pipeline import private_errors
from spanwise.core.corpus import Corpus
from spanwise.render.html.report import MOST_MATRIX_LABELS, ReportView, draw_report

if TYPE_CHECKING:
    from spanwise.api.report import Report

_MOST_STRINGS = 8


def report_page(report: Report) -> str:
    """The page of a report. What needs every error is left out where only a sample was kept."""
    options, tally, alignment = report._pipeline.options, report._tally, report._alignment
    with private_errors(options):
        display = Display(options, alignment.sides)
        causes = None if report._is_sample else boundary_causes(alignment)
        frequent = {}
        if not report._is_sample and not options.hides_text:
            for kind, strings in frequent_strings(alignment, display, most=_MOST_STRINGS).items():
                frequent[kind] = [each for each in strings if each.count > 1]
        matrix_labels = most_confused(tally, MOST_MATRIX_LABELS)
        view = ReportView(
            gold_name=_source(alignment.gold, display),
            pred_name=_source(alignment.pred, display),
            options=options,
            unit=alignment.gold.unit,
            documents=report.documents,
            modes=report.modes,
            rules=report._pipeline.modes,
            tokens=report.tokens,
            outcomes=report.outcomes,
            fixes=None if report._is_sample else rank_fixes(alignment, causes),
            frequent=frequent,
            confusion=confusion_matrix(tally),
            matrix_labels=matrix_labels,
            examples=select_examples(
                alignment, tally, display, causes, matrix_labels, frequent, options.seed
            ),
            blocks=report._sections(),
            notices=report.notices,
            signature=report.signature,
        )
    return draw_report(view)


def _source(corpus: Corpus, display: Display) -> str:
    """The name of a side's model, file or folder, without the path that leads to it."""
    if model := corpus.provenance.get("model"):
        return model
    files = {file: doc for doc, file in enumerate(corpus.files or ()) if file}
    if len(files) == 1:
        return PurePath(shown_file(corpus, files.popitem()[1], display) or "").name
    folders = {PurePath(file).parent.name for file in files}
    return folders.pop() if len(folders) == 1 else ""
