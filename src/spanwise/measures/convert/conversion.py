"""`convert`: from any format that is read to any that is written."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np

from spanwise.align.label_advice import respelling_notice
from spanwise.core.alternatives import Part
from spanwise.core.choices import Side
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError, OptionError, errors_worded_for
from spanwise.core.files import PathLike, whole_output
from spanwise.core.json_values import plain
from spanwise.core.options import Options, chosen_names
from spanwise.core.options.functions import ConvertKeywords, Unpack, public
from spanwise.core.signature import sign
from spanwise.core.spans import Spans
from spanwise.formats.writers.losses import without_relations
from spanwise.formats.writers.targets import (
    TARGETS,
    require_texts,
    scheme_for,
    suffix_of,
    target_for,
    write,
)
from spanwise.measures.convert.perturb import PERTURBATIONS
from spanwise.measures.convert.perturb import perturb as roughen
from spanwise.prepare import conventions, labels
from spanwise.prepare.as_written import as_written
from spanwise.prepare.grounding import with_strings_located
from spanwise.prepare.pairing import without_excluded
from spanwise.prepare.placeholders import without_markers
from spanwise.prepare.steps import idle_reading_options
from spanwise.prepare.trim import trim_spans
from spanwise.prepare.units import as_text
from spanwise.render.blocks import Block, Paragraph
from spanwise.render.figures import counted
from spanwise.run.display import Display, refuse_to_hide
from spanwise.run.plan import Plan
from spanwise.run.reading import read_alone, side_named
from spanwise.run.result import Result
from spanwise.tags.detect import choose_scheme
from spanwise.tags.repair import repair
from spanwise.verdicts.allowances import on_own_spans, with_both_allowed
from spanwise.verdicts.corrections import Corrected, GoldChange, change_blocks
from spanwise.verdicts.reading import read_verdicts
from spanwise.verdicts.sites import Stamp


class Conversion(Result):
    """The result of `convert`. Its notices count whatever was changed or left out."""

    _title = "spanwise convert"

    def __init__(
        self,
        path: str,
        format: str,
        written: Corpus,
        signature: str,
        options: Options,
        corrected: Corrected | None,
    ) -> None:
        notices = [each.worded_for("alone") for each in written.notices]
        display = Display.of(options, written, *([corrected.before] if corrected else []))
        super().__init__(signature, notices, display)
        self.changes: list[GoldChange] | None = corrected.changes(display) if corrected else None
        """What the verdicts changed, if there were any."""
        self.path = path
        self.format: str = format
        self.documents: int = len(written)
        self.entities: int = len(written.spans)

    def _content(self) -> dict[str, Any]:
        content = {
            name: getattr(self, name) for name in ("path", "format", "documents", "entities")
        }
        return content if self.changes is None else {**content, "changes": plain(self.changes)}

    def _blocks(self) -> list[Block]:
        documents, entities = (
            counted(self.documents, "document"),
            counted(self.entities, "entity", "entities"),
        )
        blocks: list[Block] = [
            Paragraph(f"Wrote {documents} and {entities} to {self.path} ({self.format}).")
        ]
        return blocks if self.changes is None else blocks + change_blocks(self.changes)


@public
def convert(
    source: Any,
    target: PathLike,
    *,
    to: str | None = None,
    scheme: str | None = None,
    input_scheme: str | None = None,
    side: str = "gold",
    levels: bool = False,
    lossy: bool = False,
    perturb: Iterable[str] | str = (),
    verdicts: PathLike | Sequence[PathLike] | None = None,
    **options: Unpack[ConvertKeywords],
) -> Conversion:
    """Write a file, a folder or a Python object to `target`, in the format its name or `to` gives.

    `scheme` is the tag scheme to write, and `levels` gives nested spans a tag column each. Spans
    that the format cannot hold raise `InputError`, unless `lossy`. `perturb` roughens the text by
    `seed`. `side="pred"` takes the predictions from an export that also holds annotations.
    `verdicts` is the file of a `review`, by which to correct the spans.
    """
    format, kinds = target_for(target, to), chosen_names("--perturb", perturb, (*PERTURBATIONS,))
    own_side = side_named(side)
    written_scheme = scheme_for(format, scheme, levels, to or suffix_of(target)[1:])
    if idle := [name for name in options if name.startswith("pred_") and side == "gold"]:
        raise OptionError(f"the option {idle[0]!r} does not apply to gold", 'Add side="pred".')
    given = {_for_either_side(name): value for name, value in options.items()}
    plan = Plan.of(Options.of(**{"scheme": input_scheme, **given}))
    chosen = plan.options
    refuse_to_hide(chosen, "a converted file")
    as_read = read_alone(source, chosen, own_side)
    as_read = as_read.noting(*idle_reading_options(chosen, as_read, as_read))
    judged = None if verdicts is None else read_verdicts(verdicts, chosen.encoding)
    if judged and judged.stamp.gold != Stamp.of(judged.stamp.source, as_read).gold:
        earlier = as_written(as_read, chosen.gold.input_format)
        is_earlier = judged.stamp.gold == Stamp.of(judged.stamp.source, earlier).gold
        as_read = earlier if is_earlier else as_read
    corpus = without_markers(as_read) if side == "gold" else as_read
    corpus, corrected = without_excluded(corpus), None
    if not len(corpus):
        raise InputError("there is no document to write", "Check the input.")
    corpus = _with_conventions(corpus, plan, own_side)
    if judged is not None:
        # The review saw each label under one spelling, unless its items show another.
        spellings, names = labels.spellings_in(corpus.spans, Spans.empty(), chosen)
        if not any(mark.label in names for each in judged.items for mark in each.site.marks):
            corpus = labels.respelt(corpus, names).noting(respelling_notice(spellings))
        judged = on_own_spans(judged, corpus)
        corrected = Corrected.of_input(as_read, corpus, judged)
        corpus = with_both_allowed(corrected.corpus, judged, TARGETS[format].holds_alternatives)
    if kinds or written_scheme is None:
        corpus = as_text(corpus)
    if kinds:
        require_texts(corpus)
        corpus = without_relations(corpus, "which may point into the old text")
    corpus = roughen(corpus, kinds, chosen.seed)
    with whole_output(target) as draft:
        corpus = write(corpus, draft, format, scheme=written_scheme, levels=levels, lossy=lossy)
    facts: dict[str, object] = {"to": format, "unit": corpus.unit, "scheme": written_scheme}
    facts |= {"input_scheme": input_scheme, "levels": levels, "lossy": lossy, "perturb": kinds}
    signature = sign(chosen, {name: value for name, value in facts.items() if value})
    return Conversion(os.fspath(target), format, corpus, signature, chosen, corrected)


def _for_either_side(option: str) -> str:
    """An option's name without its side, since there is one input. Label maps keep theirs."""
    return option if "label_map" in option else option.removeprefix("pred_").removeprefix("gold_")


def _with_conventions(corpus: Corpus, plan: Plan, side: Side) -> Corpus:
    """Apply the conventions in the order of scoring, those for predictions too."""
    options = plan.options
    with errors_worded_for("alone"):
        if use := choose_scheme(corpus, "pred", options.gold.scheme):
            corpus = repair(corpus, use.scheme, options.repair, "pred")
    corpus = labels.map_labels(with_strings_located(corpus, options), options, side)
    corpus = corpus.with_spans(corpus.spans.with_alternatives(partial(_renamed, options, side)))
    if plan.refine is not None:
        corpus = as_text(corpus) if options.rules else corpus
        corpus = plan.refine(corpus, corpus)
    corpus = labels.keep_labels(corpus, options, "pred")
    if options.trim:
        corpus = trim_spans(corpus, options.trim, "pred")
    # Merging sorts, and the order of strings decides which occurrence each will take.
    if corpus.has_text or corpus.spans.located.all():
        corpus = _without_duplicates(corpus)
    return conventions.choose_nested(corpus, options.nested, "pred")


def _renamed(options: Options, side: Side, row: int, part: Part) -> Part:
    """A part of an alternative with its label mapped, if it has one of its own."""
    return part | {"label": options.renamed(str(part["label"]), side)} if "label" in part else part


def _without_duplicates(corpus: Corpus) -> Corpus:
    """The corpus with each span once. Spans whose attributes differ both stay."""
    parts, waiting = list[Spans](), corpus.spans
    while not parts or len(waiting):
        _, first, which = np.unique(waiting.identity(), return_index=True, return_inverse=True)
        attributes = waiting.column("attributes")
        differs = waiting.located & (attributes != attributes[first[which]])
        corpus = conventions.merge_duplicates(corpus.with_spans(waiting.take(~differs)), "pred")
        parts.append(corpus.spans)
        waiting = waiting.take(differs)
    return corpus.with_spans(Spans.concat(parts).sorted()) if len(parts) > 1 else corpus
