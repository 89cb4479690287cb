"""Notices about labels that one side uses and the other does not."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from spanwise.align.modes import Mode
from spanwise.align.table import CORRECT, LABEL
from spanwise.align.tally import OF_STRINGS, Tally
from spanwise.core.choices import as_typed
from spanwise.core.exceptions import InputError
from spanwise.core.labels import Spellings, label_key
from spanwise.core.messages import HAS, IN_SIDE, IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.options import Options
from spanwise.core.spans import NO_LABEL
from spanwise.core.text import in_prose, listing, printable
from spanwise.tags.detect import other_scheme_notice

_MOST_FLAGS = 6
"""A suggested map with more entries is printed as a file's content."""


def label_notices(
    tally: Tally, wanted: Iterable[str] | None, are_secrets: bool = False
) -> list[Notice]:
    """Notices of labels that were respelt, or that only one side has, with the map that helps.

    Where entities `are_secrets`, leaving labels out is not advised, as it would hide leaks.
    """
    gold, pred = _label_counts(tally)
    only_gold, only_pred = sorted(gold.keys() - pred.keys()), sorted(pred.keys() - gold.keys())
    how = label_advice(tally, may_leave_out=not are_secrets) if only_gold or only_pred else ""
    keys = set(map(label_key, (*gold, *pred)))
    unused = sorted(label for label in set(wanted or ()) if label_key(label) not in keys)
    return [
        respelling_notice(tally.spellings),
        Notice(
            "labels_only_in_gold",
            len(only_gold),
            f"{how_many('label')} of gold's {IS} never predicted: {in_prose(only_gold)}.",
            how,
            level="warning" if only_pred else "note",
        ),
        Notice(
            "labels_only_in_pred",
            len(only_pred),
            f"Gold never uses {how_many('predicted label')}: {in_prose(only_pred)}.",
            "" if only_gold else how,
            level="warning",
        ),
        Notice(
            "labels_not_found",
            len(unused),
            f"Neither side uses {how_many('label')} that --labels names: {in_prose(unused)}.",
            "Labels carry no prefix, and apply after --label-map.",
            level="warning",
        ),
    ]


def respelling_notice(spellings: Spellings, known: Iterable[str] = ()) -> Notice:
    """Count the spans whose label was read under another spelling. `known` ones come first."""
    names = spellings.respellings(known)
    pairs = listing(f"{old} as {new}" for old, new in sorted(names.items()))
    return Notice(
        "labels_respelt",
        sum(spellings.gold.get(old, 0) + spellings.pred.get(old, 0) for old in names),
        f"{how_many('span')} {HAS} a label in another spelling, read as one label: {pairs}.",
        "To keep two labels apart, rename one with --label-map.",
    )


def fairness_facts(tally: Tally) -> dict[str, object]:
    """What the signature says of respelt labels, optional spans and alternatives."""
    counts = {each.code: each.count for each in tally.notices}
    facts = {
        "spellings": tally.spellings.respellings(),
        "optional": counts.get("optional_spans"),
        "alternatives": counts.get("alternatives"),
    }
    return {name: value for name, value in facts.items() if value}


def _label_counts(tally: Tally) -> tuple[Counter[str], Counter[str]]:
    """How many spans have each label in gold, and in the predictions."""
    gold, pred = Counter[str](), Counter[str]()
    for cell, count in tally.cells.items():
        for totals, label in ((gold, cell.gold), (pred, cell.predicted)):
            if label is not None:
                totals[label] += count
    return gold, pred


def _suggested_map(tally: Tally) -> dict[str, str]:
    """The --label-map that the data shows, for labels that only one side has.

    A predicted label takes the name of the gold label whose spans it mostly finds. Gold labels
    that are finer than the predictions take the name of the label that finds most of their spans.
    """
    gold, pred = _label_counts(tally)
    on_gold, on_pred = (defaultdict[str, Counter[str]](Counter) for _ in range(2))
    for (outcome, in_gold, in_pred), count in sorted(tally.cells.items(), key=str):
        if outcome in (CORRECT, LABEL) and in_gold and in_pred:
            on_gold[in_pred][in_gold] += count
            on_pred[in_gold][in_pred] += count
    # One span among many may be chance.
    least = 2 if gold.keys() & pred.keys() and gold.total() > 20 else 1
    only_gold, only_pred = gold.keys() - pred.keys(), pred.keys() - gold.keys()
    targets = _usual_partners({each: on_gold[each] for each in only_pred}, pred, least, 1 / 5)
    finders = _usual_partners({each: on_pred[each] for each in only_gold}, gold, least, 1 / 3)
    # A weak label may err more often than not, and still be the only one for a label of gold's.
    free = only_gold - {*targets.values()}
    rest = {
        label: Counter({each: count for each, count in on_gold[label].items() if each in free})
        for label in only_pred - targets.keys()
    }
    targets |= _usual_partners(rest, pred, least, 1 / 20)
    coarse = {label for label, count in Counter(finders.values()).items() if count > 1}
    renames = {old: new for old, new in targets.items() if old not in coarse or new in pred}
    for label, finder in finders.items():
        if finder in coarse - renames.keys() or label not in renames.values():
            renames[label] = renames.get(finder, finder)
    return {old: renames.get(new, new) for old, new in sorted(renames.items())}


def _usual_partners(
    partners: Mapping[str, Counter[str]], spans: Counter[str], least: int, share: float
) -> dict[str, str]:
    """Map each label to its usual partner, if that has `least` spans and this `share` of them."""
    return {
        label: partner
        for label, counts in partners.items()
        for partner, count in counts.most_common(1)
        if count >= max(least, share * spans[label]) and 2 * count > counts.total()
    }


def f1_lost_to_labels(tally: Tally) -> float:
    """The strict F1 that predicted labels cost which gold never uses.

    It is what would be gained if they were right on gold's spans, and left out elsewhere.
    """
    gold, pred = _label_counts(tally)
    foreign = {label: count for label, count in pred.items() if label not in gold}
    correct = sum(count for cell, count in tally.cells.items() if cell.outcome == CORRECT)
    mended = sum(
        count
        for cell, count in tally.cells.items()
        if cell.outcome == LABEL and cell.predicted in foreign
    )
    if not gold:
        return 0.0
    spans = gold.total() + pred.total()
    spans_left = spans - sum(foreign.values()) + mended
    return 2 * (correct + mended) / spans_left - 2 * correct / spans


def label_advice(tally: Tally, may_leave_out: bool = False) -> str:
    """Advise the --label-map that would match the sides' labels, and if allowed --labels too."""
    renames, (gold, pred) = _suggested_map(tally), _label_counts(tally)
    advice = []
    if len(renames) > _MOST_FLAGS or any("=" in old + new for old, new in renames.items()):
        content = printable(json.dumps(renames, ensure_ascii=False))
        advice.append(
            f"The spans suggest a map. Save {content} as labels.json, and give "
            "--label-map labels.json to match them up."
        )
    elif renames:
        flags = (f"--label-map {_argument(f'{old}={new}')}" for old, new in renames.items())
        advice.append(f"The spans suggest {' '.join(flags)} to match them up.")
    in_gold, in_pred = ({renames.get(label, label) for label in side} for side in (gold, pred))
    if may_leave_out and in_gold != in_pred and (shared := ",".join(sorted(in_gold & in_pred))):
        then = "then " if renames else ""
        advice.append(f"--labels {_argument(shared)} scores only what both {then}use.")
    otherwise = ", or choose with --labels" if may_leave_out else ""
    return " ".join(advice) or f"Match them up with --label-map FROM=TO{otherwise}."


def _argument(text: str) -> str:
    return as_typed([text])


def refuse_unlabelled(tally: Tally, headline: Mode) -> None:
    """Stop where a side has no labels at all, so that the headline could only be 0."""
    gold, pred = map(set, _label_counts(tally))
    if headline.uses_labels and gold and pred and ({NO_LABEL} == gold) != ({NO_LABEL} == pred):
        side, other = ("gold", pred) if gold == {NO_LABEL} else ("pred", gold)
        rename = _argument(f"{NO_LABEL}={min(other) if len(other) == 1 else 'LABEL'}")
        raise InputError(
            f"no span{IN_SIDE[side]} has a label, and the {headline.name} mode compares labels",
            "Score boundaries alone with spanwise score --mode exact, measure coverage with "
            f"spanwise pii, or give the spans a label with --label-map {rename}.",
        )


def tally_notices(tally: Tally, options: Options) -> list[Notice]:
    """The notices of the data, its labels and the modes. Unreadable replies may raise instead."""
    tally.replies.refuse_unreadable(tally.notices, options.unreadable)
    ids = tally.ids_not_compared
    return [
        *(each for each in tally.notices if not (tally.unplaced and each.code in OF_STRINGS)),
        Notice(
            "span_modes_left_out",
            tally.unplaced,
            f"{how_many('value')} {HAS} no place in a text, so the modes that compare spans are "
            "left out.",
        ),
        Notice(
            "kb_ids_not_compared",
            ids.get("gold", 0) if ids.get("pred") else 0,
            f"{how_many('gold span')} {HAS} a knowledge-base id, which is not compared with the "
            "predicted one.",
            "To compare them, use score or compare with --mode kb or --mode kb_set.",
        ),
        *label_notices(tally, options.labels, options.hides_text),
        *(notice for detail in tally.details.values() for notice in detail.notices),
        *([other_scheme_notice(tally.schemes.pred)] if tally.schemes.pred else []),
    ]
