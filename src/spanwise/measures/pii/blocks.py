"""The screen of `spanwise pii`, and the comparison of model and rules."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from spanwise.core.spans import UNLOCATED
from spanwise.measures.pii.findings import REDACTED, Finding, Findings, Leak
from spanwise.measures.pii.leaks import Exposure, Leaks
from spanwise.render.blocks import Block, Heading, Paragraph, Styled, Table, Text
from spanwise.render.figures import amount, counted, level, percent
from spanwise.render.links import Link, ScoreLinks, slice_name
from spanwise.render.scores import few_note, flagged, footnotes
from spanwise.run.requirements import Check, Requirement

_LONGEST_TEXT = 80
_MOST_SLICES = 30
_EXPOSURE = ["Coverage", "Bound", "Partly", "Wholly", "Docs %"]

LEAKED = ("wholly", "partly")
LEAKS, FINDINGS = Link("leaks"), Link("findings")
RULE_LEAKS, RULE_SCORES = Link("rule-leaks"), "rules"
_SECRETS = LEAKS.where(leak=(*LEAKED, "covered"))


def leak_headline(leaks: Leaks, documents: int, confidence: float) -> Block:
    overall, entities = leaks.overall, leaks.overall.entities
    leaked, each_entity = LEAKS.where(leak=LEAKED), _SECRETS.where(first="of all")

    def strong(link: Link, count: int) -> Styled:
        return link.count(count, Styled(amount(count), "strong"))

    others = ""
    if leaks.others:
        leaking, secrets = amount(leaks.others["leaked"]), amount(leaks.others["gold"])
        others = f" Of the other secrets, which --labels leaves out, {leaking} of {secrets} leak."
    best = percent((overall.covered + overall.in_doubt) / (overall.gold or 1))
    doubt = (
        f" {amount(overall.in_doubt)} of the leaks may be chance, so coverage may be up to {best}."
    )
    return Paragraph(
        [
            *(strong(leaked, overall.leaked), Styled(" of ", "strong")),
            *(strong(_SECRETS, overall.gold), Styled(" mentions leak", "strong"), ", in "),
            *(LEAKS.where(documents="with a leak").count(overall.leaking_documents), " of "),
            LEAKS.where(documents="all").count(documents, counted(documents, "document")),
            *(".", Styled(others, "strong"), " Coverage ", leaked.on(percent(overall.coverage))),
            f" (at least {percent(overall.lower_bound)} with {level(confidence)} confidence).",
            doubt + " " if overall.in_doubt else " ",
            strong(each_entity.where(entity="protected"), entities.protected),
            *(Styled(" of ", "strong"), strong(each_entity, entities.gold)),
            *(Styled(" entities", "strong"), " are hidden everywhere."),
        ]
    )


def leakage_blocks(leaks: Leaks, documents: int, confidence: float) -> list[Block]:
    overall, harmless = leaks.overall, LEAKS.where(leak="harmless")
    named = [
        (flagged(label, each.gold), each, _SECRETS.where(label=label))
        for label, each in leaks.by_label.items()
    ]
    named.insert(0, (Styled("all", "strong"), overall, _SECRETS))
    header = ["Label", "Gold", *_EXPOSURE]
    rows = [[name, own.count(each.gold), *_exposure_cells(each, own)] for name, each, own in named]
    key = "Partly, Wholly: mentions that leak. Docs %: documents with a leak."
    if leaks.has_labels:
        header = [*header[:2], "Recall", *header[2:], "Harmless"]
        rows = [
            [
                *row[:2],
                own.where(strict="wrong").on(percent(each.recall)),
                *row[2:],
                own.where(leak="harmless").on(amount(each.harmless_redacted or 0)),
            ]
            for row, (_, each, own) in zip(rows, named, strict=True)
        ]
        key = (
            f"Recall is strict; coverage counts predictions of any label. {key} Harmless: letters "
            "and digits redacted needlessly."
        )
    lost: list[str | Styled] = [harmless.on(amount(overall.harmless_redacted or 0))]
    if leaks.harmless is not None:
        lost += [" of ", LEAKS.where(documents="all").on(amount(leaks.harmless))]
        lost += [" (", harmless.on(percent(overall.harmless_share)), "%)"]
    return [
        leak_headline(leaks, documents, confidence),
        Table(header, rows),
        *footnotes(few_note(each.gold for each in leaks.by_label.values())),
        Paragraph(Styled(key, "dim")),
        Paragraph(["Harmless letters and digits redacted: ", *lost, "."]),
        *_entity_blocks(named),
    ]


def _entity_blocks(named: Sequence[tuple[Text, Exposure, Link]]) -> list[Block]:
    header = ["Label", "Entities", "Protected", "Recall", "Bound"]
    rows: list[list[Text]] = []
    for name, each, own in named:
        entities, words = each.entities, each.words
        once = own.where(first="of all" if own == _SECRETS else "of its label")
        protected = once.where(entity="protected").count(entities.protected)
        rows.append([name, once.count(entities.gold), protected])
        rows[-1] += _with_bound(entities.recall, entities.lower_bound, once.where(entity="exposed"))
        if words is not None:
            precision = "" if words.precision is None else percent(words.precision)
            rows[-1].append(own.where(leak=LEAKED).on(percent(words.recall)))
            rows[-1].append(own.where(leak="harmless").on(precision))
    header += ["Word recall", "Word precision"] if named[0][1].words else []
    key = "An entity is protected if all its mentions in a document are covered."
    return [Heading("By entity"), Table(header, rows), Paragraph(Styled(key, "dim"))]


def check_link(check: Check, labels: Collection[str]) -> Link:
    """The examples behind the figure that a check was held against."""
    requirement = Requirement.parse(check.requirement)
    scope, figure = requirement.scope, requirement.figure
    if figure == "elsewhere":
        return FINDINGS.where(finding=figure)
    own = _SECRETS.where(
        label=next((x for x in (scope, scope.rpartition(".")[0]) if x in labels), None)
    )
    if figure.startswith("harmless") or figure == "precision":
        return own.where(leak="harmless")
    if figure == "recall" and (not scope or scope in labels):
        return own.where(strict="wrong")
    fate = figure.removesuffix("_leaked")
    return (
        own
        if figure == "gold"
        else own.where(leak=fate if fate in (*LEAKED, "covered") else LEAKED)
    )


def most_leaking(slices: Mapping[str, Exposure]) -> set[str]:
    return set(sorted(slices, key=lambda value: -slices[value].leaked)[:_MOST_SLICES])


def slice_blocks(name: str, slices: Mapping[str, Exposure]) -> list[Block]:
    kept = most_leaking(slices)
    links = {value: _SECRETS.where(slice=slice_name(name, value)) for value in kept}
    shown = {value: each for value, each in slices.items() if value in kept}
    rows: list[list[Text]] = [
        [
            flagged(value, each.gold),
            links[value].count(each.gold),
            *_exposure_cells(each, links[value]),
            links[value].where(entity="exposed").on(percent(each.entities.recall)),
        ]
        for value, each in shown.items()
    ]
    notes = few_note(each.gold for each in shown.values())
    if left_out := len(slices) - len(shown):
        notes.append(
            f"{left_out:,} slices with no more leaks than these are left out; JSON has all."
        )
    header = ["Slice", "Gold", *_EXPOSURE, "Entity recall"]
    return [Heading(f"By {name}"), Table(header, rows), *footnotes(notes)]


def leak_blocks(shown: Sequence[Leak], total: int) -> list[Block]:
    if not total:
        return []
    cells = [[leak.kind, _in_context(leak, leak.redacted)] for leak in shown]
    has_blocks = any(leak.kind == "partly" and leak.text for leak in shown)
    title = "Leaks" + (f", with {REDACTED} for what is redacted" if has_blocks else "")
    return _listed(title, shown, ["Leaked", "Text"], cells, total)


def elsewhere_blocks(findings: Findings, limit: int | None) -> list[Block]:
    if "elsewhere" not in findings.listings or not findings.total("elsewhere"):
        return []
    return _findings("elsewhere", "Hidden here, but elsewhere in the output", findings, limit)


def rule_blocks(
    systems: Mapping[str, Leaks], labels: Sequence[str], findings: Findings, limit: int | None
) -> list[Block]:
    """`labels` are those that have a validator; the rules change no other's strict scores."""
    rows: list[list[Text]] = []
    for label in [None, *labels]:
        for index, (name, leaks) in enumerate(systems.items()):
            each = leaks.overall if label is None else leaks.by_label[label]
            title = "" if index else Styled("all", "strong") if label is None else label
            links = ScoreLinks("strict", label, system=name, view=RULE_SCORES)
            ratios = [
                *((links.lowering(x), getattr(each, x)) for x in ("precision", "recall", "f1")),
                (RULE_LEAKS.where(system=name, leak=LEAKED, label=label), each.coverage),
            ]
            sizes = ((links.gold, each.gold), (links.predicted, each.predicted))
            cells: list[Text] = ["" if x is None else link.on(percent(x)) for link, x in ratios]
            cells += ["" if count is None else link.count(count) for link, count in sizes]
            rows.append([title, name, *cells])
    header = ["Label", "System", "Precision", "Recall", "F1", "Coverage", "Gold", "Predicted"]
    blocks: list[Block] = [Heading("Model and rules"), Table(header, rows, "llr")]
    for name, heading in (
        ("holes", "Validated finds that gold lacks: likely holes in the labels"),
        ("invalid_gold", "Gold spans that fail their validator"),
    ):
        if findings.total(name):
            blocks += _findings(name, heading, findings, limit)
    return blocks


def _findings(name: str, title: str, findings: Findings, limit: int | None) -> list[Block]:
    """The first `limit` of them, or for a page, which has none, the way to all."""
    total = findings.total(name)
    if limit is None:
        return [Paragraph([f"{title}: ", FINDINGS.where(finding=name).count(total), "."])]
    shown = findings.first(name, limit)
    return _listed(title, shown, ["Text"], [[_in_context(x, x.text)] for x in shown], total)


def _with_bound(ratio: float, bound: float, link: Link) -> list[Text]:
    return [link.on(Styled(percent(ratio), "strong")), Styled(percent(bound), "dim")]


def _exposure_cells(each: Exposure, secrets: Link) -> list[Text]:
    leaked = secrets.where(leak=LEAKED)
    return [
        *_with_bound(each.coverage, each.lower_bound, leaked),
        secrets.where(leak="partly").count(each.partly_leaked),
        secrets.where(leak="wholly").count(each.wholly_leaked),
        leaked.on(percent(each.leaking_share)),
    ]


def _listed(
    title: str, shown: Sequence[Finding], header: list[str], cells: list[list[Text]], total: int
) -> list[Block]:
    by_several = len({each.annotator for each in shown}) > 1
    rows: list[list[Text]] = [
        [
            str(each.document),
            str(each.line or ""),
            *[each.annotator or ""] * by_several,
            each.label,
            *own,
        ]
        for each, own in zip(shown, cells, strict=True)
    ]
    header = ["Document", "Line", *["Annotator"] * by_several, "Label", *header]
    blocks: list[Block] = [Heading(f"{title} ({amount(total)})")]
    blocks += [Table(header, rows, "lrl")] if rows else []
    if len(rows) < total:
        rest = f"{amount(total - len(rows))} more; spanwise pii --limit {total} lists them all."
        blocks.append(Paragraph(Styled(rest, "dim")))
    return blocks


def _in_context(finding: Finding, text: str | None) -> Text:
    if text is None:
        is_placed = finding.start != UNLOCATED
        return f"{finding.unit}s {finding.start}:{finding.end}" if is_placed else "not in the text"
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} … {text[-_LONGEST_TEXT // 2 :]}"
    return [finding.before or "", Styled(f"[{text}]", "gold"), finding.after or ""]
