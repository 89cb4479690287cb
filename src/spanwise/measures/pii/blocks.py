"""What a detector leaks, for people: in print, and on a page whose figures open their leaks."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence

from spanwise.core.spans import UNLOCATED
from spanwise.measures.pii.findings import REDACTED, Finding, Findings, Leak
from spanwise.measures.pii.leaks import Exposure, Leakage, Leaks
from spanwise.render.blocks import (
    Block,
    Heading,
    Items,
    Link,
    Paragraph,
    Row,
    Styled,
    Table,
    Text,
)
from spanwise.render.figures import amount, counted, level, percent
from spanwise.render.links import ScoreLinks, slice_name
from spanwise.render.scores import few_note, flagged, footnotes, not_in_gold
from spanwise.run.requirements import Check, Requirement
from spanwise.sections.slices.means import SliceMean, mean_blocks

_LONGEST_TEXT = 80
_MOST_SLICES = 30
_LABELS_TO_SIGN_OFF = 6

LEAKED = ("wholly", "partly")
LEAKS, FINDINGS = Link("leaks"), Link("findings")
RULE_LEAKS, RULE_SCORES = Link("rule-leaks"), "rules"
SECRETS = LEAKS.where(leak=(*LEAKED, "covered"))
FINDING_TITLES = {
    "elsewhere": "Hidden here, but elsewhere in the output",
    "holes": "Validated finds that gold lacks",
    "invalid_gold": "Gold spans that fail their validator",
}


def leak_headline(leaks: Leaks, documents: int, confidence: float) -> Block:
    overall, entities = leaks.overall, leaks.overall.entities
    leaked, each_entity = LEAKS.where(leak=LEAKED), SECRETS.where(first="of all")
    return Paragraph(
        [
            *(leaked.count(overall.leaked, style="strong"), Styled(" of ", "strong")),
            *(SECRETS.count(overall.gold, style="strong"), Styled(" mentions leak", "strong")),
            *(", in ", LEAKS.where(documents="with a leak").count(overall.leaking_documents)),
            *(
                " of ",
                LEAKS.where(documents="all").count(documents, counted(documents, "document")),
            ),
            *(".", Styled(other_labels_note(leaks), "strong")),
            *(" Coverage ", leaked.on(percent(overall.coverage))),
            f" (at least {percent(overall.lower_bound)} with {level(confidence)} confidence).",
            *(*_doubt(overall, SECRETS), " "),
            each_entity.where(entity="protected").count(entities.protected, style="strong"),
            *(Styled(" of ", "strong"), each_entity.count(entities.gold, style="strong")),
            *(Styled(" entities", "strong"), " are hidden everywhere."),
        ]
    )


def other_labels_note(leaks: Leaks) -> str:
    if not leaks.others:
        return ""
    leaked, secrets = amount(leaks.others["leaked"]), amount(leaks.others["gold"])
    return f" Of the other secrets, which --labels leaves out, {leaked} of {secrets} leak."


def _doubt(overall: Exposure, secrets: Link) -> list[str | Styled]:
    if not overall.in_doubt:
        return []
    doubtful, best = secrets.where(doubt="in doubt"), overall.covered + overall.in_doubt
    return [
        *(
            " ",
            doubtful.count(overall.in_doubt),
            " of the leaks may be chance, so coverage may be ",
        ),
        *("up to ", doubtful.on(percent(best / overall.gold)), "."),
    ]


def sign_off(
    leaks: Leaks, confidence: float, checks: Sequence[Check], secrets: Link = SECRETS
) -> list[Block]:
    """For someone who has to approve a detector: the verdict, how sure it is, and what leaks."""
    overall, leaked = leaks.overall, secrets.where(leak=LEAKED)
    if not overall.gold:
        return [
            Paragraph(Styled("The sample holds no personal data, so it shows nothing.", "strong"))
        ]
    verdict: list[str | Styled] = [
        Styled(
            "Personal data gets through: " if overall.leaked else "No leak was found: ", "strong"
        ),
        *(leaked.count(overall.leaked), " of the ", secrets.count(overall.gold)),
        *(
            " mentions in this sample can still be read, wholly or in part (",
            leaked.on(percent(1 - overall.coverage, 1)),
        ),
        *("%).", Styled(other_labels_note(leaks), "strong")),
    ]
    facts: list[Text] = [
        [
            f"How sure this is: with {level(confidence)} confidence, no more than ",
            leaked.on(percent(1 - overall.lower_bound, 1)),
            "% of the mentions leak in documents like these. Other documents may fare worse.",
            *_doubt(overall, secrets),
        ],
        ["Harmless text that is lost: ", *_harmless(leaks, secrets), "."],
    ]
    if checks:
        outcome = Styled("all met", "good") if all(checks) else Styled("not met", "bad")
        facts.insert(0, ["The requirements are ", outcome, "."])
    worst = [(label, each) for label, each in worst_first(leaks.by_label) if each.leaked]
    rows: list[Row] = [
        {
            "What still leaks": label,
            "Mentions that leak": leaked.where(label=label).count(each.leaked, style="strong"),
            "Out of": secrets.where(label=label).count(each.gold),
            "Share (%)": leaked.where(label=label).on(percent(1 - each.coverage, 1)),
            "At worst (%)": leaked.where(label=label).on(percent(1 - each.lower_bound, 1), "dim"),
        }
        for label, each in worst[:_LABELS_TO_SIGN_OFF]
    ]
    rest: list[str | Styled] = []
    for label, each in worst[len(rows) : 3 * _LABELS_TO_SIGN_OFF]:
        count = leaked.where(label=label).count(each.leaked)
        rest += [", " if rest else "Also: ", count, f" {label}"]
    rest += [", and others." if len(worst) > 3 * _LABELS_TO_SIGN_OFF else "."] if rest else []
    table: list[Block] = [Table.of(rows)] if rows else []
    return [Paragraph(verdict), Items(facts), *table, *footnotes([rest] if rest else [])]


def _harmless(leaks: Leaks, secrets: Link) -> list[str | Styled]:
    harmless, overall = secrets.where(leak="harmless"), leaks.overall
    lost = harmless.on(amount(overall.harmless_redacted or 0))
    if leaks.harmless is None:
        return [lost, " letters and digits"]
    share = harmless.on(percent(overall.harmless_share))
    whole = LEAKS.where(system=secrets.facets.get("system"), documents="all").on(
        amount(leaks.harmless)
    )
    return [lost, " of ", whole, " letters and digits (", share, "%)"]


def worst_first(figures: Mapping[str, Exposure]) -> list[tuple[str, Exposure]]:
    """The labels or slices that gold has, by how many of their mentions leak."""
    return sorted((each for each in figures.items() if each[1].gold), key=lambda x: -x[1].leaked)


def exposure_cells(each: Exposure, secrets: Link, of_label: bool = False) -> Row:
    """The columns that a label, a slice and a detector have in common."""
    leaked = secrets.where(leak=LEAKED)
    entities = secrets.where(first="of its label" if of_label else "of all")
    return {
        "Mentions": secrets.count(each.gold),
        "Leaked": leaked.count(each.leaked),
        "Partly leaked": secrets.where(leak="partly").count(each.partly_leaked),
        "In doubt": secrets.where(doubt="in doubt").count(each.in_doubt) if each.in_doubt else None,
        "Coverage": leaked.on(percent(each.coverage), "strong"),
        "At least": Styled(percent(each.lower_bound), "dim"),
        "Entities hidden": entities.where(entity="exposed").on(percent(each.entities.recall)),
    }


def label_table(leaks: Leaks, confidence: float) -> list[Block]:
    """The one table of leaks. Labels that gold never uses share a row, for the text they lose."""

    def row(name: Text, each: Leakage, label: str | None) -> Row:
        own, lost = SECRETS.where(label=label), each.harmless_redacted
        harmless = None if lost is None else own.where(leak="harmless").on(amount(lost))
        return {"Label": name, **exposure_cells(each, own, bool(label)), "Harmless lost": harmless}

    labels = [label for label, _ in worst_first(leaks.by_label)]
    rows = [row(Styled("all", "strong"), leaks.overall, None)]
    rows += [row(flagged(x, leaks.by_label[x].gold), leaks.by_label[x], x) for x in labels]
    if others := [label for label in leaks.by_label if label not in labels]:
        lost = sum(leaks.by_label[label].harmless_redacted or 0 for label in others)
        harmless = LEAKS.where(leak="harmless", label=others).on(amount(lost))
        rows.append({"Label": not_in_gold(others), "Harmless lost": harmless})
    key = (
        f"Coverage is the share of mentions that are wholly hidden, under any label, and is at "
        f"least the next figure with {level(confidence)} confidence."
    )
    return [
        Table.of(rows),
        *footnotes([Styled(key, "dim"), *few_note(leaks.by_label[x].gold for x in labels)]),
        Paragraph(["Harmless text lost: ", *_harmless(leaks, SECRETS), "."]),
    ]


def further_figures(leaks: Leaks) -> list[Block]:
    """By label: documents, entities, words and strict recall."""

    def row(name: Text, each: Leakage, label: str | None) -> Row:
        own, entities, words = SECRETS.where(label=label), each.entities, each.words
        leaked, once = (
            own.where(leak=LEAKED),
            own.where(first="of its label" if label else "of all"),
        )
        recall, precision = (words.recall, words.precision) if words else (None, None)

        def ratio(link: Link, value: float | None) -> Text | None:
            return None if value is None else link.on(percent(value))

        return {
            "Label": name,
            "Documents that leak (%)": ratio(leaked, each.leaking_share),
            "Entities": once.count(entities.gold),
            "Hidden everywhere": once.where(entity="protected").count(entities.protected),
            "At least (%)": Styled(percent(entities.lower_bound), "dim"),
            "Word recall": ratio(leaked, recall),
            "Word precision": ratio(own.where(leak="harmless"), precision),
            "Strict recall": ratio(own.where(strict="wrong"), each.recall),
        }

    order = sorted(leaks.by_label.items(), key=lambda x: (not x[1].gold, -x[1].leaked))
    rows = [row(Styled("all", "strong"), leaks.overall, None)]
    rows += [row(label, each, label) for label, each in order]
    return [Heading("More figures by label"), Table.of(rows)]


def check_link(check: Check, labels: Collection[str]) -> Link:
    """The examples behind the figure that a check was held against."""
    requirement = Requirement.parse(check.requirement)
    scope, figure = requirement.scope, requirement.figure
    if figure == "elsewhere":
        return FINDINGS.where(finding=figure, system=check.system)
    label = next((x for x in (scope, scope.rpartition(".")[0]) if x in labels), None)
    own = SECRETS.where(label=label, system=check.system)
    if figure.startswith("harmless") or figure == "precision":
        return own.where(leak="harmless")
    if figure == "recall" and (not scope or scope in labels):
        return own.where(strict="wrong")
    if figure in ("gold", "in_doubt"):
        return own.where(doubt="in doubt" if figure == "in_doubt" else None)
    fate = figure.removesuffix("_leaked")
    return own.where(leak=fate if fate in (*LEAKED, "covered") else LEAKED)


def most_leaking(slices: Mapping[str, Exposure]) -> set[str]:
    """The slices that a table has room for."""
    return set(sorted(slices, key=lambda value: -slices[value].leaked)[:_MOST_SLICES])


def slice_blocks(
    name: str, slices: Mapping[str, Exposure], mean: SliceMean | None, confidence: float
) -> list[Block]:
    kept = most_leaking(slices)
    shown = {value: each for value, each in slices.items() if value in kept}
    rows: list[Row] = [
        {
            "Slice": flagged(value, each.gold),
            **exposure_cells(each, SECRETS.where(slice=slice_name(name, value))),
        }
        for value, each in shown.items()
    ]
    notes = few_note(each.gold for each in shown.values())
    if left_out := len(slices) - len(shown):
        notes.append(
            f"{left_out:,} slices with no more leaks than these are left out; JSON has all."
        )
    means = mean_blocks(mean, confidence, LEAKS) if mean else []
    return [Heading(f"By {name}"), Table.of(rows), *footnotes(notes), *means]


def rule_blocks(systems: Mapping[str, Leaks], labels: Sequence[str]) -> list[Block]:
    """`labels` are those that have a validator; the rules change no other's strict scores."""
    rows: list[Row] = []
    for label in [None, *labels]:
        for index, (name, leaks) in enumerate(systems.items()):
            each = leaks.overall if label is None else leaks.by_label[label]
            links = ScoreLinks("strict", label, system=name, view=RULE_SCORES)
            ratios = {x: getattr(each, x) for x in ("precision", "recall", "f1")}
            leaked = RULE_LEAKS.where(system=name, leak=LEAKED, label=label)
            rows.append(
                {
                    "Label": "" if index else label or Styled("all", "strong"),
                    "System": name,
                    **{
                        x.capitalize(): ""
                        if value is None
                        else links.lowering(x).on(percent(value))
                        for x, value in ratios.items()
                    },
                    "Coverage": leaked.on(percent(each.coverage)),
                    "Gold": links.gold.count(each.gold),
                    "Predicted": links.predicted.count(each.predicted or 0),
                }
            )
    return [Heading("Model and rules"), Table.of(rows, ("Label", "System"))]


def finding_blocks(findings: Findings, names: Sequence[str], limit: int | None) -> list[Block]:
    """The first `limit` of each list. A page, which has no limit, links to its viewer instead."""
    blocks: list[Block] = []
    for name in names:
        title = FINDING_TITLES.get(name, "Leaks")
        total = findings.total(name) if name in findings.listings else 0
        if total and limit is not None:
            blocks += _listed(title, findings.first(name, limit), total)
        elif total and name in FINDING_TITLES:
            blocks.append(Paragraph([f"{title}: ", FINDINGS.where(finding=name).count(total), "."]))
    return blocks


def _listed(title: str, shown: Sequence[Finding], total: int) -> list[Block]:
    if any(isinstance(each, Leak) and each.kind == "partly" and each.text for each in shown):
        title += f", with {REDACTED} for what is redacted"
    blocks: list[Block] = [Heading(f"{title} ({amount(total)})"), *finding_lines(shown)]
    if len(shown) < total:
        rest = f"{amount(total - len(shown))} more; spanwise pii --limit {total} lists them all."
        blocks.append(Paragraph(Styled(rest, "dim")))
    return blocks


def finding_lines(shown: Sequence[Finding]) -> list[Block]:
    """A line for each finding: where it is, its label, and its text in context."""
    by_several, rows = len({each.annotator for each in shown}) > 1, []
    for each in shown:
        where = f"document {each.document}" + (f", line {each.line}" if each.line else "")
        row: list[Text] = [Styled(where, "dim"), *[each.annotator or ""] * by_several, each.label]
        if isinstance(each, Leak):
            row.append("in doubt" if each.in_doubt else each.kind)
        rows.append(
            [*row, _in_context(each, each.redacted if isinstance(each, Leak) else each.text)]
        )
    return [Table([""] * len(rows[0]), rows, "l")] if rows else []


def _in_context(finding: Finding, text: str | None) -> Text:
    if text is None:
        is_placed = finding.start != UNLOCATED
        return f"{finding.unit}s {finding.start}:{finding.end}" if is_placed else "not in the text"
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} … {text[-_LONGEST_TEXT // 2 :]}"
    return [finding.before or "", Styled(f"[{text}]", "gold"), finding.after or ""]
