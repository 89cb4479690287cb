"""The set mode, and what it finds for each field."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spanwise.align.items import KINDS, ItemMode, Items, Judgement, barred
from spanwise.align.table import NONE, Alignment, once_per_alignment
from spanwise.core.adding import Additive, add, pairwise_sums
from spanwise.core.arrays import Bools, Ints, objects
from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.json_values import Fields
from spanwise.core.labels import EVERY_LABEL, with_keys
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.text import listing
from spanwise.formats.detect.shapes import groups_error
from spanwise.formats.records.replies.items import GROUPS
from spanwise.modes.details import ModeDetail
from spanwise.modes.values.normalizing import Conventions, Normalizer
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.links import mode_link
from spanwise.render.scores import wholly_right
from spanwise.stats.bounds import share

_ROUNDING = 1e-9


@dataclass(frozen=True)
class FieldCounts(Additive, Fields):
    """The outcomes of one label's values. A value is wrong if another was predicted instead."""

    right: int = 0
    wrong: int = 0
    missed: int = 0
    invented: int = 0


def _add_sorted(one: dict[str, FieldCounts], other: dict[str, FieldCounts]) -> dict[str, Any]:
    return dict(sorted(add(one, other).items()))


@dataclass(frozen=True)
class SetDetail(ModeDetail, fields=_add_sorted, _labels=pairwise_sums):
    """The further figures of the set mode."""

    _keys = ("documents", "documents_right", "document_accuracy", "fields")
    documents: int
    documents_right: int
    """Those in which the two sides have the same values."""
    fields: Mapping[str, FieldCounts]
    _conventions: Conventions = field(repr=False)
    _labels_named: frozenset[str] = field(repr=False)
    _has_columns: bool = field(repr=False)
    """Whether a side's columns were taken for fields."""
    _labels: tuple[frozenset[str], frozenset[str]] = field(repr=False)

    def respelt(self, names: Mapping[str, str]) -> SetDetail:
        gold, pred = (frozenset(names.get(x, x) for x in side) for side in self._labels)
        return replace(self, fields=with_keys(self.fields, names), _labels=(gold, pred))

    @property
    def document_accuracy(self) -> float:
        """The share of documents that are wholly right."""
        return share(self.documents_right, self.documents)

    def _final_notices(self) -> Iterator[Notice]:
        unused = sorted(self._labels_named - {*self.fields})
        summary = (
            f"Neither side uses {how_many('label')} that --normalize names: {listing(unused)}."
        )
        advice = "Labels are case-sensitive, and apply after --label-map."
        yield Notice("normalize_labels_not_found", len(unused), summary, advice, level="warning")

    def _blocks(self) -> list[Block]:
        """The table of right and faulty values for each field."""
        items = mode_link(SetMode.name)
        right = wholly_right(items, self.documents_right, self.documents)
        rows: list[list[Text]] = []
        for label, counts in self.fields.items():
            cells = (items.where(outcome=k, label=label).count(n) for k, n in vars(counts).items())
            rows.append([label, *cells])
        note = "Wrong: the document has another value under the label instead."
        table = Table(["Label", "Right", *map(str.capitalize, KINDS)], rows)
        blocks: list[Block] = [Heading("Values by field"), right]
        return blocks + ([table, Paragraph(Styled(note, "dim"))] if rows else [])


@dataclass(frozen=True, eq=False)
class SetMode(ItemMode):
    """Counts each document's distinct pairs of label and normalised value."""

    normalizer: Normalizer
    max_edits: float | None
    name = "set"
    meaning = "each document's distinct values"
    needs_text = True
    needs_places = False
    counts_documents = True

    @classmethod
    def of(cls, options: Options) -> SetMode:
        return cls(Normalizer.of(options), options.max_edits)

    @once_per_alignment
    def judgement(self, alignment: Alignment) -> Judgement:
        """Match the normalised values of each document and label, within `max_edits` if set."""
        for notice in alignment.gold.notices:
            if notice.code == GROUPS:
                raise groups_error("gold", notice.example)
        values = self.normalizer.values(alignment)
        items = Items(
            values.span, values.cell, values.code, values.cell, np.ones(len(values.span), bool)
        )
        judgement = Judgement.of(alignment, items, values.texts, values)
        if not self.max_edits:
            return judgement
        is_text = ~values.is_exact[judgement.source] & ~barred(alignment)[judgement.items.span]
        return judgement.with_matches(*_near_matches(judgement, is_text, self.max_edits))

    def spelling(self, judgement: Judgement, item: int, hide: Callable[[Any], Any]) -> str | None:
        return hide(judgement.found.written[judgement.source[item]])

    def interpret(self, string: str, label: str, side: Side) -> str:
        return self.normalizer.value(string, label, side)

    def knowing(self, detail: SetDetail) -> SetMode:
        return replace(self, normalizer=replace(self.normalizer, known=detail._conventions))

    def detail(self, alignment: Alignment) -> SetDetail:
        """Count each field's right values and kinds of fault, and the right documents."""
        judgement, size = self.judgement(alignment), len(alignment.labels)
        faults, label = judgement.faults, judgement.label
        at_fault = label[np.maximum(faults.gold, faults.predicted)]
        columns = [label[judgement.is_right & ~judgement.is_predicted]]
        columns += [at_fault[faults.kind == kind] for kind in range(len(KINDS))]
        rows = np.array([np.bincount(each, minlength=size) for each in columns]).T.tolist()
        fields = {
            name: FieldCounts(*row)
            for name, row in zip(alignment.labels, rows, strict=True)
            if any(row)
        }
        gold, pred = alignment.gold, alignment.pred
        return SetDetail(
            len(gold),
            judgement.documents_right(len(gold)),
            fields,
            judgement.found.conventions,
            _labels_named=frozenset(self.normalizer.steps) - {EVERY_LABEL},
            _has_columns="fields" in (gold.format, pred.format),
            _labels=(frozenset(gold.labels), frozenset(pred.labels)),
            _notices=judgement.found.notices,
        )

    def refuse(self, detail: SetDetail) -> None:
        """Stop if columns were read as fields, and the two sides share none of them."""
        gold, pred = detail._labels
        if detail._has_columns and gold and pred and gold.isdisjoint(pred):
            raise InputError(
                f"columns were read as fields, but gold's ({listing(sorted(gold))}) and the "
                f"predictions' ({listing(sorted(pred))}) have no name in common",
                "Match them up with --label-map FROM=TO. If the columns are not fields, say where "
                "the entities are with --field or --tag-column.",
            )


def _near_matches(judgement: Judgement, is_text: Bools, max_edits: float) -> tuple[Ints, Ints]:
    """Pair as many near values as can be, of those that nothing equals: gold's, then the others."""
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import extract
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import maximum_bipartite_matching

    cells: defaultdict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for item in np.flatnonzero(judgement.is_faulty & is_text).tolist():
        cells[judgement.items.scope[item]][int(judgement.is_predicted[item])].append(item)
    texts = objects(judgement.values)[judgement.items.value].tolist()
    near_gold, near_predicted = array("i"), array("i")
    for gold, predicted in filter(all, cells.values()):
        choices = [texts[item] for item in predicted]
        for item in gold:
            most = int(len(texts[item]) * max_edits + _ROUNDING)
            near = extract(
                texts[item], choices, scorer=Levenshtein.distance, score_cutoff=most, limit=None
            )
            near_gold.extend([item] * len(near))
            near_predicted.extend(predicted[index] for _, _, index in near)
    edges = np.ones(len(near_gold), bool), (near_gold, near_predicted)
    graph = csr_matrix(edges, shape=(len(texts), len(texts)))
    partner = maximum_bipartite_matching(graph, perm_type="column")
    return np.flatnonzero(partner != NONE), partner[partner != NONE]
