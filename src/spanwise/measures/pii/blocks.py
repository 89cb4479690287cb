"""What a detector leaks, for people: in print, and on a page whose figures open their leaks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import zip_longest

from spanwise.core.spans import UNLOCATED
from spanwise.measures.pii.findings import REDACTED, Finding, Findings, Leak
from spanwise.measures.pii.leaks import Exposure, Leakage, Leaks
from spanwise.render.blocks import (
    Block,
    Heading,
    Items,
    Link,
    Paragraph,
    Range,
    Row,
    Style,
    Styled,
    Table,
    Text,
    runs,
)
from spanwise.render.figures import amount, counted, level, percent
from spanwise.render.links import slice_name
from spanwise.render.scores import few_note, flagged, footnotes, not_in_gold
from spanwise.run.requirements import Check

_LONGEST_TEXT = 80
_MOST_SLICES = 30
_LABELS_TO_SIGN_OFF = 6

LEAKED = ("wholly", "partly")
LEAKS, FINDINGS = Link("leaks"), Link("findings")
FINDING_TITLES = {
    "elsewhere": "Hidden here, but elsewhere in the output",
    "holes": "Validated finds that gold lacks",
    "invalid_gold": "Gold spans that fail their validator",
}


def secrets_of(leaks: Leaks, label: str | None = None) -> Link:
    """The link to a detector's gold spans, or to those of one label."""
    return LEAKS.where(leak=(*LEAKED, "covered"), system=leaks.name or None, label=label)


def sentence(template: str, *parts: Text, style: Style = "") -> list[Styled | str]:
    """A text in which each {} stands for a part, such as a figure with its link."""
    pairs = zip_longest(template.split("{}"), parts, fillvalue="")
    filled = [run for pair in pairs for text in pair for run in runs(text) if run.text]
    return [run._replace(style=run.style or style) for run in filled]


def leak_count(leaks: Leaks, verb: str = "leak") -> Text:
    """How many mentions leak, in how many documents."""
    overall, secrets, own = leaks.overall, secrets_of(leaks), LEAKS.where(system=leaks.name or None)
    leaked = secrets.where(leak=LEAKED).count(overall.leaked)
    return sentence(
        "{}, in {} of {}.{}",
        sentence("{} of {} mentions {}", leaked, secrets.count(overall.gold), verb, style="strong"),
        own.where(documents="with a leak").count(overall.leaking_documents),
        own.where(documents="all").count(leaks.documents, counted(leaks.documents, "document")),
        _other_labels(leaks),
    )


def _other_labels(leaks: Leaks) -> Text:
    if not leaks.others:
        return ""
    leaked, secrets = amount(leaks.others["leaked"]), amount(leaks.others["gold"])
    note = f" Of the other secrets, which --labels leaves out, {leaked} of {secrets} leak."
    return Styled(note, "strong")


def _doubt(leaks: Leaks) -> Text:
    overall, doubtful = leaks.overall, secrets_of(leaks).where(doubt="in doubt")
    if not overall.in_doubt:
        return ""
    return sentence(
        " {} of the leaks may be chance, so coverage may be up to {}.",
        doubtful.count(overall.in_doubt),
        doubtful.on(percent((overall.covered + overall.in_doubt) / overall.gold)),
    )


def _harmless(leaks: Leaks) -> Text:
    harmless, overall = secrets_of(leaks).where(leak="harmless"), leaks.overall
    lost = harmless.on(amount(overall.harmless_redacted or 0))
    if leaks.harmless is None:
        return sentence("Harmless text lost: {} letters and digits.", lost)
    whole = LEAKS.where(system=leaks.name or None, documents="all").on(amount(leaks.harmless))
    share = harmless.on(percent(overall.harmless_share))
    return sentence("Harmless text lost: {} of {} letters and digits ({}%).", lost, whole, share)


def headline(leaks: Leaks) -> Block:
    overall, entities = leaks.overall, secrets_of(leaks).where(first="of all")
    protected = entities.where(entity="protected").count(overall.entities.protected)
    total = entities.count(overall.entities.gold)
    text = sentence(
        "{} Coverage {} (at least {} with {} confidence).{} {} are hidden everywhere.",
        leak_count(leaks),
        secrets_of(leaks).where(leak=LEAKED).on(percent(overall.coverage)),
        percent(overall.lower_bound),
        level(leaks.confidence),
        _doubt(leaks),
        sentence("{} of {} entities", protected, total, style="strong"),
    )
    return Paragraph(text)


def sign_off(leaks: Leaks, checks: Sequence[Check]) -> list[Block]:
    """For someone who has to approve a detector: the verdict, how sure it is, and what leaks."""
    overall, secrets = leaks.overall, secrets_of(leaks)
    leaked = secrets.where(leak=LEAKED)
    if not overall.gold:
        return [Paragraph(Styled("The sample holds no personal data to judge by.", "strong"))]
    verdict = sentence(
        "{} {} of the {} mentions in this sample can still be read, wholly or in part ({}%).{}",
        Styled("Personal data gets through:" if overall.leaked else "No leak was found:", "strong"),
        leaked.count(overall.leaked),
        secrets.count(overall.gold),
        leaked.on(percent(1 - overall.coverage, 1)),
        _other_labels(leaks),
    )
    certainty = sentence(
        "How sure this is: with {} confidence, no more than {}% of the mentions leak in documents "
        "like these. Other documents may fare worse.{}",
        level(leaks.confidence),
        leaked.on(percent(1 - overall.lower_bound, 1)),
        _doubt(leaks),
    )
    outcome = Styled("all met", "good") if all(checks) else Styled("not met", "bad")
    requirements = [sentence("The requirements are {}.", outcome)] if checks else []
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
    if rest := {label: each.leaked for label, each in worst[len(rows) :]}:
        count = leaked.where(label=[*rest]).count(sum(rest.values()), style="strong")
        rows.append({"What still leaks": "other labels", "Mentions that leak": count})
    facts = Items([*requirements, certainty, _harmless(leaks)])
    return [Paragraph(verdict), facts, *([Table.of(rows)] if rows else [])]


def worst_first(figures: Mapping[str, Exposure]) -> list[tuple[str, Exposure]]:
    """The labels or slices that gold has, by how many of their mentions leak."""
    return sorted((each for each in figures.items() if each[1].gold), key=lambda x: -x[1].leaked)


def exposure_cells(each: Exposure, secrets: Link) -> Row:
    """The columns that a label, a slice and a detector have in common."""
    leaked, entities = secrets.where(leak=LEAKED), _entities(secrets)
    return {
        "Mentions": secrets.count(each.gold),
        "Leaked": leaked.count(each.leaked),
        "Partly leaked": secrets.where(leak="partly").count(each.partly_leaked),
        "In doubt": secrets.where(doubt="in doubt").count(each.in_doubt) if each.in_doubt else None,
        "Coverage": leaked.on(percent(each.coverage), "strong"),
        "At least": Styled(percent(each.lower_bound), "dim"),
        "Entities hidden": entities.where(entity="exposed").on(percent(each.entities.recall)),
    }


def _entities(secrets: Link) -> Link:
    """The link to one mention of each entity among some secrets."""
    return secrets.where(first="of its label" if "label" in secrets.facets else "of all")


def coverage_key(confidence: float) -> Styled:
    meaning = "Coverage is the share of mentions that are wholly hidden, under any label"
    bound = f"is at least the next figure with {level(confidence)} confidence"
    return Styled(f"{meaning}, and {bound}.", "dim")


def label_table(leaks: Leaks) -> list[Block]:
    """The one table of leaks. Labels that gold never uses share a row, for the text they lose."""

    def row(name: Text, each: Leakage, own: Link) -> Row:
        lost = each.harmless_redacted
        harmless = None if lost is None else own.where(leak="harmless").on(amount(lost))
        return {"Label": name, **exposure_cells(each, own), "Harmless lost": harmless}

    gold = {label: each.gold for label, each in worst_first(leaks.by_label)}
    rows = [row(Styled("all", "strong"), leaks.overall, secrets_of(leaks))]
    rows += [row(flagged(x, gold[x]), leaks.by_label[x], secrets_of(leaks, x)) for x in gold]
    if others := [label for label in leaks.by_label if label not in gold]:
        lost = sum(leaks.by_label[label].harmless_redacted or 0 for label in others)
        harmless = LEAKS.where(leak="harmless", label=others).on(amount(lost))
        rows.append({"Label": not_in_gold(others), "Harmless lost": harmless})
    notes = footnotes([coverage_key(leaks.confidence), *few_note(gold.values())])
    return [Table.of(rows), *notes, Paragraph(_harmless(leaks))]


def ratio_cell(link: Link, value: float | None) -> Text | None:
    """A ratio that these examples explain, or no cell where it has no meaning."""
    return None if value is None else link.on(percent(value))


def further_figures(leaks: Leaks) -> list[Block]:
    """By label: documents, entities, words and strict recall."""

    def row(name: Text, each: Leakage, own: Link) -> Row:
        leaked, entities, words = own.where(leak=LEAKED), _entities(own), each.words
        harmless = own.where(leak="harmless")
        return {
            "Label": name,
            "Documents that leak (%)": ratio_cell(leaked, each.leaking_share),
            "Entities": entities.count(each.entities.gold),
            "Hidden everywhere": entities.where(entity="protected").count(each.entities.protected),
            "At least (%)": Styled(percent(each.entities.lower_bound), "dim"),
            "Word recall": ratio_cell(leaked, words.recall if words else None),
            "Word precision": ratio_cell(harmless, words.precision if words else None),
            "Strict recall": ratio_cell(own.where(strict="wrong"), each.recall),
        }

    order = sorted(leaks.by_label.items(), key=lambda x: (not x[1].gold, -x[1].leaked))
    rows = [row(Styled("all", "strong"), leaks.overall, secrets_of(leaks))]
    rows += [row(label, each, secrets_of(leaks, label)) for label, each in order]
    return [Heading("More figures by label"), Table.of(rows)]


def figure_link(figure: str, secrets: Link) -> Link:
    """The examples behind a figure of some secrets, which is named as in a requirement."""
    if figure.startswith("harmless") or figure.endswith("precision"):
        return secrets.where(leak="harmless")
    if figure.endswith("gold"):
        return secrets
    narrower = {
        "recall": secrets.where(strict="wrong"),
        "in_doubt": secrets.where(doubt="in doubt"),
        "covered": secrets.where(leak="covered"),
        **{f"{fate}_leaked": secrets.where(leak=fate) for fate in LEAKED},
    }
    return narrower.get(figure, secrets.where(leak=LEAKED))


def slice_links(field: str, slices: Mapping[str, Exposure]) -> dict[str, str]:
    """The slices that a table has room for, each with the name by which a link selects it."""
    kept = set(sorted(slices, key=lambda value: -slices[value].leaked)[:_MOST_SLICES])
    return {value: slice_name(field, value) for value in slices if value in kept}


def slice_table(leaks: Leaks, field: str, slices: Mapping[str, Exposure]) -> list[Block]:
    rows: list[Row] = [
        {
            "Slice": flagged(value, slices[value].gold),
            **exposure_cells(slices[value], secrets_of(leaks).where(slice=name)),
        }
        for value, name in slice_links(field, slices).items()
    ]
    notes = few_note(slices[value].gold for value in slice_links(field, slices))
    if rest := len(slices) - len(rows):
        notes.append(f"{rest:,} slices with no more leaks than these are left out; JSON has all.")
    return [Heading(f"By {field}"), Table.of(rows), *footnotes(notes)]


def finding_list(findings: Findings, name: str, limit: int | None, system: str = "") -> list[Block]:
    """The first `limit` of a list. A page, which has no limit, links to its viewer instead."""
    title, total = FINDING_TITLES.get(name, "Leaks"), findings.total(name)
    if not total or (limit is None and name == "leaks"):
        return []
    if limit is None:
        count = FINDINGS.where(finding=name, system=system or None).count(total)
        return [Paragraph([f"{system}: {title.lower()}: " if system else f"{title}: ", count, "."])]
    shown = findings.first(name, limit)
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
        row: list[Text] = [Styled(where, "dim")]
        row += [each.annotator or "", each.label] if by_several else [each.label]
        if isinstance(each, Leak):
            row.append("in doubt" if each.in_doubt else each.kind)
        rows.append([*row, _in_context(each)])
    return [Table([""] * len(rows[0]), rows, "l")] if rows else []


def _in_context(finding: Finding) -> Text:
    text = finding.redacted if isinstance(finding, Leak) else finding.text
    if text is None:
        is_placed = finding.start != UNLOCATED
        return f"{finding.unit}s {finding.start}:{finding.end}" if is_placed else "not in the text"
    if len(text) > _LONGEST_TEXT:
        text = f"{text[: _LONGEST_TEXT // 2]} … {text[-_LONGEST_TEXT // 2 :]}"
    return [finding.before or "", Styled(f"[{text}]", "gold"), finding.after or ""]


def coverage_plot(systems: Sequence[Leaks], signature: str) -> str:
    """Each detector's coverage and its lower bound: in all, then for the labels that leak most."""
    from spanwise.render.svg import MOST_ROWS, PlotRow, dot_plot

    def row(name: str, figures: Mapping[str, Leakage]) -> PlotRow:
        values = {k: Range(x.coverage, (x.lower_bound, x.coverage)) for k, x in figures.items()}
        return PlotRow(f"{name} ({amount(max(x.gold for x in figures.values()))})", values)

    labels = sorted(worst_first(systems[0].by_label)[:MOST_ROWS], key=lambda x: x[1].coverage)
    total = row("All mentions", {each.name: each.overall for each in systems})
    rows = [row(x, {each.name: each.by_label[x] for each in systems}) for x, _ in labels]
    axis = f"Coverage (%), with its {level(systems[0].confidence)} lower bound"
    return dot_plot([total._replace(is_total=True), *rows], axis, signature)
