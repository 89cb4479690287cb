"""What a detector leaks, for people: in print, and on a page whose figures open their leaks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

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
    sentence,
)
from spanwise.render.figures import amount, counted, level, percent
from spanwise.render.links import slice_name
from spanwise.render.scores import few_note, flagged, footnotes, not_in_gold
from spanwise.run.requirements import Check

_LONGEST_TEXT = 80
_MOST_SLICES = 30
_LABELS_TO_SIGN_OFF = 6
_ALL = Styled("all", "strong")

LEAKED = ("wholly", "partly")
LEAKS, FINDINGS = Link("leaks"), Link("findings")
FINDING_TITLES = {
    "elsewhere": "Hidden here, but elsewhere in the output",
    "holes": "Validated finds that gold lacks",
    "invalid_gold": "Gold spans that fail their validator",
}
_FACETS: dict[str, dict[str, Any]] = {
    "covered": {"leak": "covered"},
    "wholly_leaked": {"leak": "wholly"},
    "partly_leaked": {"leak": "partly"},
    "in_doubt": {"doubt": "in doubt"},
    "recall": {"strict": "wrong"},
}
"""The secrets behind a figure, where those are not simply the ones that leak."""
_EXPOSURE_COLUMNS = {
    "Mentions": "gold",
    "Leaked": "leaked",
    "Partly leaked": "partly_leaked",
    "In doubt": "in_doubt",
    "Coverage": "coverage",
    "At least": "lower_bound",
    "Entities hidden": "entities.recall",
}
_FURTHER_COLUMNS = {
    "Documents that leak (%)": "leaking_share",
    "Entities": "entities.gold",
    "Hidden everywhere": "entities.protected",
    "At least (%)": "entities.lower_bound",
    "Word recall": "words.recall",
    "Word precision": "words.precision",
    "Strict recall": "recall",
}


class Linked(NamedTuple):
    """The figures of some secrets, each with a link to the examples behind it.

    A figure is named as in a requirement, such as "coverage" or "entities.recall".
    """

    figures: Exposure
    secrets: Link

    @classmethod
    def of(cls, leaks: Leaks, label: str | None = None) -> Linked:
        """A detector's figures for one label, or for all."""
        secrets = LEAKS.where(leak=(*LEAKED, "covered"), system=leaks.name or None, label=label)
        return cls(leaks.overall if label is None else leaks.by_label[label], secrets)

    def value(self, figure: str) -> Any:
        """A figure, or None where it has no meaning."""
        part, _, name = figure.rpartition(".")
        return getattr(getattr(self.figures, part) if part else self.figures, name, None)

    def link(self, figure: str) -> Link:
        """The examples that a figure counts, or for a ratio those that lower it."""
        part, _, name = figure.rpartition(".")
        secrets = self.secrets
        if name.startswith("harmless") or name == "precision":
            return secrets.where(leak="harmless")
        if part == "entities":
            secrets = secrets.where(first="of its label" if "label" in secrets.facets else "of all")
            fate = "protected" if name == "protected" else "exposed"
            return secrets if name == "gold" else secrets.where(entity=fate)
        return secrets if name == "gold" else secrets.where(**_FACETS.get(figure, {"leak": LEAKED}))

    def text(self, figure: str, style: Style = "") -> Text:
        """A figure as it is shown, with its link."""
        value, link = self.value(figure), self.link(figure)
        if figure.endswith("lower_bound"):
            return Styled(percent(value), "dim")
        if isinstance(value, float):
            return link.on(percent(value), style)
        counts_letters = figure == "harmless_redacted"
        return link.on(amount(value)) if counts_letters else link.count(value, style=style)

    def cells(self, columns: Mapping[str, str]) -> Row:
        """A cell for each heading's figure, unless that has no meaning or no leak is in doubt."""

        def cell(figure: str) -> Text | None:
            if self.value(figure) is None or (figure == "in_doubt" and not self.figures.in_doubt):
                return None
            return self.text(figure, "strong" if figure == "coverage" else "")

        return {heading: cell(figure) for heading, figure in columns.items()}


def leak_count(leaks: Leaks, verb: str = "leak") -> Text:
    """How many mentions leak, in how many documents."""
    shown, of_system = Linked.of(leaks).text, LEAKS.where(system=leaks.name or None)
    return sentence(
        "{}, in {} of {}.{}",
        sentence("{} of {} mentions {}", shown("leaked"), shown("gold"), verb, style="strong"),
        of_system.where(documents="with a leak").count(leaks.overall.leaking_documents),
        of_system.where(documents="all").count(
            leaks.documents, counted(leaks.documents, "document")
        ),
        _other_labels(leaks),
    )


def _other_labels(leaks: Leaks) -> Text:
    """A sentence on the secrets that `--labels` leaves out, if there are any."""
    if not leaks.others:
        return ""
    leaked, secrets = amount(leaks.others["leaked"]), amount(leaks.others["gold"])
    note = f" Of the other secrets, which --labels leaves out, {leaked} of {secrets} leak."
    return Styled(note, "strong")


def _doubt(leaks: Leaks) -> Text:
    """A sentence on the leaks that may be chance, if there are any."""
    overall, linked = leaks.overall, Linked.of(leaks)
    if not overall.in_doubt:
        return ""
    at_best = linked.link("in_doubt").on(
        percent((overall.covered + overall.in_doubt) / overall.gold)
    )
    template = " {} of the leaks may be chance, so coverage may be up to {}."
    return sentence(template, linked.text("in_doubt"), at_best)


def _harmless(leaks: Leaks) -> Text:
    """A sentence on how much harmless text is redacted."""
    lost, share = map(Linked.of(leaks).text, ("harmless_redacted", "harmless_share"))
    if leaks.harmless is None:
        return sentence("Harmless text lost: {} letters and digits.", lost)
    whole = LEAKS.where(system=leaks.name or None, documents="all").on(amount(leaks.harmless))
    return sentence("Harmless text lost: {} of {} letters and digits ({}%).", lost, whole, share)


def headline(leaks: Leaks) -> Block:
    """The main figures in three sentences."""
    shown = Linked.of(leaks).text
    entities = shown("entities.protected"), shown("entities.gold")
    text = sentence(
        "{} Coverage {} (at least {} with {} confidence).{} {} are hidden everywhere.",
        leak_count(leaks),
        shown("coverage"),
        percent(leaks.overall.lower_bound),
        level(leaks.confidence),
        _doubt(leaks),
        sentence("{} of {} entities", *entities, style="strong"),
    )
    return Paragraph(text)


def sign_off(leaks: Leaks, checks: Sequence[Check]) -> list[Block]:
    """For someone who has to approve a detector: the verdict, how sure it is, and what leaks."""
    overall, secrets = Linked.of(leaks)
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
    in_gold = [name for name in figures if figures[name].gold]
    return [(name, figures[name]) for name in sorted(in_gold, key=lambda x: -figures[x].leaked)]


def coverage_key(confidence: float) -> Styled:
    """The note that explains the columns "Coverage" and "At least"."""
    meaning = "Coverage is the share of mentions that are wholly hidden, under any label"
    bound = f"is at least the next figure with {level(confidence)} confidence"
    return Styled(f"{meaning}, and {bound}.", "dim")


def label_table(leaks: Leaks) -> list[Block]:
    """The one table of leaks. Labels that gold never uses share a row, for the text they lose."""
    columns = _EXPOSURE_COLUMNS | {"Harmless lost": "harmless_redacted"}
    gold = {label: each.gold for label, each in worst_first(leaks.by_label)}
    names = {None: _ALL} | {label: flagged(label, count) for label, count in gold.items()}
    rows = _label_rows(leaks, names, columns)
    if others := [label for label in leaks.by_label if label not in gold]:
        lost = sum(leaks.by_label[label].harmless_redacted or 0 for label in others)
        harmless = LEAKS.where(leak="harmless", label=others).on(amount(lost))
        rows.append({"Label": not_in_gold(others), "Harmless lost": harmless})
    notes = footnotes([coverage_key(leaks.confidence), *few_note(gold.values())])
    return [Table.of(rows), *notes, Paragraph(_harmless(leaks))]


def further_figures(leaks: Leaks) -> list[Block]:
    """By label: documents, entities, words and strict recall."""
    labels = [*dict(worst_first(leaks.by_label)), *leaks.by_label]
    rows = _label_rows(leaks, {None: _ALL} | {label: label for label in labels}, _FURTHER_COLUMNS)
    return [Heading("More figures by label"), Table.of(rows)]


def _label_rows(leaks: Leaks, names: Mapping[Any, Text], columns: Mapping[str, str]) -> list[Row]:
    return [{"Label": name, **Linked.of(leaks, x).cells(columns)} for x, name in names.items()]


def slice_links(field: str, slices: Mapping[str, Exposure]) -> dict[str, str]:
    """The slices that a table has room for, each with the name by which a link selects it."""
    kept = set(sorted(slices, key=lambda value: -slices[value].leaked)[:_MOST_SLICES])
    return {value: slice_name(field, value) for value in slices if value in kept}


def slice_table(leaks: Leaks, field: str, slices: Mapping[str, Exposure]) -> list[Block]:
    """The figures of a field's slices, or of those that leak most."""
    links, rows = slice_links(field, slices), list[Row]()
    for value, name in links.items():
        linked = Linked(slices[value], Linked.of(leaks).secrets.where(slice=name))
        rows.append(
            {"Slice": flagged(value, linked.figures.gold), **linked.cells(_EXPOSURE_COLUMNS)}
        )
    notes = few_note(slices[value].gold for value in links)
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
    """A finding in brackets within its context, or its offsets if no text may be shown."""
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
