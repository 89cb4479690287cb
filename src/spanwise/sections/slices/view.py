"""Which slices a page's examples and documents are in."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from spanwise.align.table import Alignment
from spanwise.core.options import Options
from spanwise.examples.values import Values
from spanwise.render.links import slice_name
from spanwise.run.display import Display
from spanwise.sections.slices.slicers import Slicer
from spanwise.sections.slices.tally import slice_codes


def sliced(
    slicers: Sequence[Slicer],
    alignment: Alignment,
    options: Options,
    display: Display,
    shown: Mapping[str, Collection[str]],
    is_sample: bool = False,
) -> tuple[list[tuple[Values, Values]], list[Values]]:
    """For each slicer those of each row's two spans, and for some those of each document.

    Only the slices that are `shown` are told apart. Of a sample, those are left out whose names
    depend on the other documents.
    """
    of_rows, of_documents = [], []
    for slicer in slicers:
        if is_sample and (slicer.needs_whole_corpus or (options.hides_text and slicer.is_field)):
            continue
        codes = slice_codes(slicer, alignment, options, display)
        names = [slice_name(slicer.name, name) for name in codes.names]
        own = shown.get(slicer.name, ())
        kept = np.array([at if name in own else -1 for at, name in enumerate(codes.names)] + [-1])
        of_rows.append(
            (Values.of(names, kept[codes.gold]), Values.of(names, kept[codes.predicted]))
        )
        if codes.documents is not None:
            of_documents.append(Values.of(names, kept[codes.documents]))
    return of_rows, of_documents
