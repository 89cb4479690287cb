"""The conventions for labels: maps, spellings, the hierarchy, and which labels are scored."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spanwise.core.arrays import Bools, Ints
from spanwise.core.attributes import coded
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.labels import LabelMap, Spellings, first_spellings, label_key
from spanwise.core.messages import IN_SIDE, IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import Options, flag
from spanwise.core.spans import Spans, common_axis
from spanwise.core.text import printable
from spanwise.formats.source import Source

_MAPS = ("label_map", "gold_label_map", "pred_label_map", "hierarchy")
_COLUMN_NAMES = (("from", "source", "old", "child"), ("to", "target", "new", "parent"))
_FORMS = 'Give two labels a row, or JSON such as {"city": "LOC"} or {"LOC": ["city", "country"]}.'


def with_maps_read(options: Options) -> Options:
    """The options with the files of their label maps and hierarchy read. A typed pair overrides."""
    for name in _MAPS:
        if (given := getattr(options, name)) is not None and given.files:
            pairs: dict[str, str] = {}
            for path in given.files:
                for old, new, where in _pairs_in(Source(path, options.encoding)):
                    if new == "O":
                        cause = f"{quote(old)} is paired with O, which is no label"
                        raise InputError(cause, "--labels is what leaves labels out.", where)
                    if pairs.setdefault(old, new) != new:
                        cause = f"{quote(old)} is paired with {quote(pairs[old])} and {quote(new)}"
                        raise InputError(cause, "Keep one of them.", where)
            read = LabelMap(pairs | given)
            read.typed = given.typed
            options = replace(options, **{name: read})  # type: ignore[arg-type]
    parents = options.hierarchy or LabelMap({})
    for label in parents:
        top = label_key(parents.ancestors(label)[-1])
        if label_key(parents.by_key.get(top, top)) != top:
            cause = f"--hierarchy makes the label {printable(label)} part of a circle"
            raise InputError(cause, "Give each pair once, as CHILD=PARENT.")
    return options


def _pairs_in(source: Source) -> Iterator[tuple[str, str, str]]:
    """The pairs of labels in a CSV or JSON file, each with its place."""
    if source.is_workbook or not source.head_text.lstrip().startswith(("{", "[")):
        return _pairs_in_rows(source)
    try:
        return _pairs_in_json(json.loads(source.text()), None, source.where())
    except json.JSONDecodeError as error:
        cause = f"this is not JSON ({error.msg})"
        raise InputError(cause, _FORMS, source.where(error.lineno)) from None


def _pairs_in_json(value: Any, parent: str | None, where: str) -> Iterator[tuple[str, str, str]]:
    """An object pairs a key with a string, and the labels of a list or object with their key."""
    if isinstance(value, dict):
        for key, inner in value.items():
            if isinstance(inner, str) and inner:
                yield key, inner, where
            else:
                yield from _pairs_in_json(key, parent, where) if parent else ()
                yield from _pairs_in_json(inner, key, where)
    elif isinstance(value, list):
        for each in value:
            yield from _pairs_in_json(each, parent, where)
    elif isinstance(value, str) and parent:
        yield value, parent, where
    else:
        raise InputError(f"{quote(json.dumps(value))} is no pair of labels", _FORMS, where)


def _named_columns(cells: Sequence[str]) -> list[int]:
    """The columns of the two labels, if these cells are a header that names them."""
    names = [cell.strip().casefold() for cell in cells]
    found = [[at for at, name in enumerate(names) if name in each] for each in _COLUMN_NAMES]
    return [each[0] for each in found] if all(found) else []


def _pairs_in_rows(source: Source) -> Iterator[tuple[str, str, str]]:
    """Rows of two labels or of FROM=TO, under any title and header. Further cells are remarks."""
    from spanwise.formats.tables.containers import open_sheet

    rows = []
    for line, cells in open_sheet(source, lambda cells: bool(_named_columns(cells))).rows():
        row = [cell.strip() for cell in cells if cell.strip()]
        if row and not row[0].startswith("#"):
            rows.append((line, row if row[1:] else [*map(str.strip, row[0].split("=", 1))]))
    first = next((at for at, (_, row) in enumerate(rows) if len(row) > 1), None)
    if first is None:
        raise InputError("this file has no row with two labels", _FORMS, source.where())
    headers = (
        (at + 1, named) for at, (_, row) in enumerate(rows) if (named := _named_columns(row))
    )
    first, columns = next(headers, (first, [0, 1]))
    for line, row in rows[first:]:
        if len(row) <= max(columns) or not all(row):
            raise InputError(f"{quote(row[0])} is paired with no label", _FORMS, source.where(line))
        yield row[columns[0]], row[columns[1]], source.where(line)


def map_labels(corpus: Corpus, options: Options, side: Side) -> Corpus:
    """Rename labels by the side's own map, and then by the map for both sides."""
    for name in (f"{side}_label_map", "label_map"):
        if renames := getattr(options, name):
            names = {label: renames.find(label) or label for label in corpus.spans.labels}
            mapped = corpus.spans.has_label(old for old in names if names[old] != old)
            summary = f"{flag(name)} renames {how_many('span')}{IN_SIDE[side]}."
            notice = Notice("labels_mapped", int(mapped.sum()), summary)
            corpus = corpus.with_spans(corpus.spans.renamed(names.__getitem__), notice)
    return corpus


def unused_renames(options: Options, gold: Corpus, pred: Corpus) -> Iterator[Notice]:
    """A warning for each typed entry of a map that renames nothing. A file may serve other data."""
    if not (options.label_map or options.gold_label_map or options.pred_label_map):
        return
    present = {"gold_label_map": gold.labels, "pred_label_map": pred.labels, "label_map": ()}
    for name in present:
        labels, renames = present[name], getattr(options, name) or LabelMap({})
        matched = set(map(renames.entry_for, labels))
        # What a side's own map makes of its labels is what reaches the map for both.
        present["label_map"] += tuple(renames.find(label) or label for label in labels)
        for entry in (each for each in renames.typed if each not in matched):
            summary = f"{flag(name)} names {printable(entry)}, a label that no span has."
            advice = "A map takes labels as they are spelt in the input, without a prefix."
            yield Notice("label_map_unused", 1, summary, advice, of_absence=True, level="warning")


def spellings_in(gold: Spans, pred: Spans, options: Options) -> tuple[Spellings, dict[str, str]]:
    """Count each side's spellings of labels, and map each later spelling to the first."""
    if options.spellings is None:
        return Spellings(), {}
    in_gold, in_pred = _counts_in_order(gold), _counts_in_order(pred)
    names = Spellings(in_gold, in_pred).respellings(options.spellings)
    used = frozenset(names.get(label, label) for label in (*in_gold, *in_pred))
    return Spellings(in_gold, in_pred, used), names


def _counts_in_order(spans: Spans) -> dict[str, int]:
    """How many spans have each label, with the spellings of one label in order of first use."""
    counts = spans.label_counts()
    if len(set(map(label_key, counts))) < len(counts):  # Only then does the order matter.
        codes, firsts = np.unique(spans.label, return_index=True)
        names = (spans.labels[code] for code in codes[np.argsort(firsts)].tolist())
        counts = {name: counts[name] for name in names}
    return counts


def respelt(corpus: Corpus, names: Mapping[str, str]) -> Corpus:
    """The corpus with some labels under other names."""
    return corpus.with_spans(corpus.spans.renamed(lambda x: names.get(x, x))) if names else corpus


def _ancestors(label: str, hierarchy: LabelMap | None) -> list[str]:
    """The `label_key`s of a label and of those that it descends from, nearest first."""
    return list(map(label_key, hierarchy.ancestors(label) if hierarchy else [label]))


def under_top_labels(spans: Spans, hierarchy: LabelMap) -> Spans:
    """The spans, each under the coarsest label that its own descends from."""
    tops = first_spellings(hierarchy.ancestors(label)[-1] for label in hierarchy)
    return spans.renamed(lambda label: tops.get(_ancestors(label, hierarchy)[-1], label))


def credit_finer_labels(gold: Corpus, pred: Corpus, hierarchy: LabelMap | None) -> Corpus:
    """Give each prediction the label of its gold span, if its own descends from that.

    Its gold span is one with the same edges, or else one that it overlaps and that no prediction
    has the edges of. Among several, the one with the nearest label.
    """
    if not hierarchy:
        return pred
    spans, code = pred.spans, {label_key(name): at for at, name in enumerate(pred.spans.labels)}
    # For each label's code: itself, and then those of its ancestors that some span has.
    lineages = [
        [code[key] for key in _ancestors(name, hierarchy) if key in code] for name in spans.labels
    ]
    can_pair = ~(spans.column("unpairable") & spans.located)
    gold_place, place = np.split(_places(gold.spans, spans), [len(gold.spans)])
    has_edges = np.isin(place, gold_place)
    unmatched_gold = gold.spans.take(~np.isin(gold_place, place[can_pair]) & gold.spans.located)
    gold_keys = gold_place * len(lineages) + gold.spans.label
    label, is_undecided = spans.label.copy(), can_pair.copy()
    for step in range(max(map(len, lineages), default=0)):
        ancestor = np.array([line[min(step, len(line) - 1)] for line in lineages])[spans.label]
        equals_gold = np.isin(place * len(lineages) + ancestor, gold_keys)
        overlaps_gold = _overlap(replace(spans, label=ancestor), unmatched_gold)
        is_credited = is_undecided & np.where(has_edges, equals_gold, overlaps_gold)
        label[is_credited] = ancestor[is_credited]
        is_undecided &= ~is_credited
    summary = f"{how_many('prediction')} {IS} credited for a finer label, and counted under gold's."
    beside = (
        f"{how_many('prediction')} with a finer label and other edges {IS} counted under gold's "
        "label."
    )
    is_finer = label != spans.label
    return replace(pred, tagging=None).with_spans(
        replace(spans, label=label),
        Notice.of_rows("finer_labels", summary, pred.where_span, is_finer & has_edges),
        Notice.of_rows("finer_labels_overlapping", beside, pred.where_span, is_finer & ~has_edges),
    )


def coarser_names(
    predicted: Iterable[str], of_gold: Iterable[str], spelt: Iterable[str], options: Options
) -> dict[str, str]:
    """For each predicted label that gold never uses, its nearest ancestor that gold does use.

    `of_gold` has gold's labels as they were read, and `spelt` the spellings to prefer.
    """
    used = sorted(scored_labels((options.renamed(label, "gold") for label in of_gold), options))
    keys, spelling = set(map(label_key, used)), first_spellings([*spelt, *used])
    names = {}
    for label in predicted:
        nearest = next((key for key in _ancestors(label, options.hierarchy) if key in keys), None)
        if nearest not in (None, label_key(label)):
            names[label] = spelling[nearest]
    return names


def coarser_notice(count: int) -> Notice:
    """The notice of predictions that were renamed by `coarser_names`."""
    summary = (
        f"{how_many('other prediction')} with a label that gold never uses {IS} counted under its "
        "nearest ancestor."
    )
    return Notice("finer_labels_unused", count, summary)


def _places(*tables: Spans) -> Ints:
    """Numbers that are equal for spans with the same edges, and for equal strings without any."""
    spans = Spans.concat([replace(each.bare(), stated_text=each.stated_text) for each in tables])
    strings = spans.column("stated_text").copy()
    strings[spans.located] = None
    identity = replace(spans, label=coded(strings.tolist())[0]).identity()
    return np.unique(identity, return_inverse=True)[1]


def _overlap(spans: Spans, others: Spans) -> Bools:
    """Which spans overlap one of the others that has their label."""
    size = len(spans.labels)
    (pieces, owner), flat = spans.bare().split_fragments(), others.bare().split_fragments()[0]
    apart = (replace(each, doc=each.doc * size + each.label) for each in (pieces, flat))
    (start, end), (other_start, other_end) = common_axis(*apart)
    order = np.argsort(other_start)
    reach = np.append(-1, np.maximum.accumulate(other_end[order]))
    overlaps = reach[np.searchsorted(other_start[order], end)] > start
    return np.isin(np.arange(len(spans)), owner[overlaps & pieces.located])


def scored_labels(labels: Iterable[str], options: Options) -> set[str]:
    """Those that --labels names in any spelling, and those that descend from them."""
    if options.labels is None:
        return set(labels)
    wanted = set(map(label_key, options.labels))
    return {each for each in labels if not wanted.isdisjoint(_ancestors(each, options.hierarchy))}


def keep_labels(corpus: Corpus, options: Options, side: Side) -> Corpus:
    """Apply --labels: drop the spans whose label is not scored, with a notice."""
    if options.labels is None:
        return corpus
    kept = corpus.spans.has_label(scored_labels(corpus.spans.labels, options))
    summary = f"--labels leaves out {how_many('span')}{IN_SIDE[side]}."
    notice = Notice("labels_left_out", int((~kept).sum()), summary)
    return corpus.with_spans(corpus.spans.take(kept), notice)
