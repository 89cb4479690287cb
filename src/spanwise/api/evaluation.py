"""`evaluate` and `read`."""

from __future__ import annotations

from typing import Any

from spanwise.api.pipeline import Pipeline
from spanwise.api.report import Report
from spanwise.core.corpus import Corpus
from spanwise.core.options import Options
from spanwise.formats.load import is_path, load
from spanwise.prepare.pairing import without_excluded


def evaluate(gold: Any, pred: Any = None, **options: Any) -> Report:
    """Score predictions against gold."""
    pipeline = Pipeline.of(**options)
    return Report(
        pipeline, pipeline.align(*pipeline.load(gold, pred)), tuple(filter(is_path, (gold, pred)))
    )


def read(source: Any, **options: Any) -> Corpus:
    """Read a file, a folder or a Python object as a corpus."""
    return without_excluded(load(source, Options.of(**options).gold))
