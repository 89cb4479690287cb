"""Which layer of WebAnno TSV or a UIMA CAS holds the entities, and which feature their labels.

A file shows only the layers that it uses, so all the files of a folder are asked.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.core.text import listing, printable
from spanwise.formats.standoff.files import File
from spanwise.formats.vocabulary import attribute_name
from spanwise.tags.parsing import UNLABELLED

NAMED_ENTITY = "NamedEntity"
_LABEL_FEATURES = ("value", "label", "type", "category", "tag", "entity", "kind", "entitytype")
_LINGUISTIC = re.compile(
    r"^uima\.|\.api\.(segmentation|lexmorph|syntax|metadata|coref|transform|structure)\."
    r"|\.api\.(xml|pdf)\.|\.(webanno\.api|inception\..*|ctakes\..*\.(syntax|textspan))\."
    r"|(^|\.)(Token|Sentence|Paragraph|POS|Lemma|SourceDocumentInformation)$"
)


class Layer(NamedTuple):
    features: tuple[str, ...]
    """Those that could be labels."""
    is_used: bool = True


Layers = dict[str, Layer]
"""By the type's full name."""
Survey = Callable[[File], Layers]
"""The layers of a file; none if it is in another format."""


class LabelFeature(NamedTuple):
    layer: str
    feature: str
    """Empty where the layer's own name is the label."""

    def __str__(self) -> str:
        return printable(f"{short_name(self.layer)}.{self.feature}".rstrip("."))


def short_name(layer: str) -> str:
    return layer.rpartition(".")[2]


def choose_layers(file: File, own: Layers, survey: Survey) -> list[LabelFeature]:
    """The stated layers; or else the named-entity layer, or the only one that is not linguistic."""
    layers = _merged([own, _of_folder(file, survey)])
    used = {name: x for name, x in layers.items() if x.is_used and not _LINGUISTIC.search(name)}
    if stated := file.options.tag_column:
        return [each for name in stated for each in _named(str(name), layers, used, file)]
    entities = {name: each for name, each in used.items() if short_name(name) == NAMED_ENTITY}
    chosen = _labelling(entities or used)
    if len(chosen) > 1:
        cause = f"it is not clear which of {listing(_all(used), 20)} holds the labels"
        raise file.unclear(cause, "tag_column", chosen)
    if not chosen:
        file.warn("no_span_layer", f"No span layer is in use in {how_many('file')}.")
    elif others := sorted(x for x in layers if layers[x].is_used and x != chosen[0].layer):
        names = listing(map(short_name, others))
        summary = f"In {how_many('file')}, the layer {chosen[0]} is read, and not {names}."
        advice, where = "--tag-column chooses otherwise.", file.source.where()
        level: Literal["note", "warning"] = "warning" if len(used) > 1 else "note"
        file.notices.append(Notice("layer_chosen", 1, summary, advice, where, level=level))
    return chosen


def label_in_place_of_none(chosen: LabelFeature, line: int, file: File) -> str:
    """The label of an annotation that has no value for the chosen feature."""
    if not chosen.feature:
        return short_name(chosen.layer)
    summary = f"{how_many('span')} with no value for {chosen} {IS} labelled {UNLABELLED}."
    file.note("unlabelled_spans", summary, line)
    return UNLABELLED


def _of_folder(file: File, survey: Survey) -> Layers:
    """The layers of all the files in this one's folder."""
    folder = file.source.folder
    if folder is None or len(folder.sources) == 1:
        return {}
    if survey not in folder.decisions:
        found = []
        for source in folder.sources:
            with suppress(InputError):  # It is raised when that file's turn comes.
                found.append(survey(File(source, file.options, file.side)))
        folder.decisions[survey] = _merged(found)
    return folder.decisions[survey]


def _merged(all_layers: Iterable[Layers]) -> Layers:
    """The layers of several files, each with the features that any file gives it."""
    merged: Layers = {}
    for layers in all_layers:
        for name, layer in layers.items():
            known = merged.get(name, layer)
            features = tuple(dict.fromkeys(known.features + layer.features))
            merged[name] = Layer(features, known.is_used or layer.is_used)
    return merged


def _all(layers: Layers) -> list[LabelFeature]:
    """Every feature of these layers that could be their label."""
    return [
        LabelFeature(name, each)
        for name, layer in layers.items()
        for each in layer.features or [""]
    ]


def _labelling(layers: Layers) -> list[LabelFeature]:
    """For each layer, the features that are likeliest to hold its labels."""
    found = []
    for name, layer in layers.items():
        features = [each for each in layer.features if attribute_name(each) != "kb_id"]
        named = [each for each in features if each.lower() in _LABEL_FEATURES]
        found += [LabelFeature(name, each) for each in named or features or [""]]
    return found


def _named(name: str, layers: Layers, used: Layers, file: File) -> list[LabelFeature]:
    """The feature that a name means. A layer is its own label, unless one feature plainly is."""
    wanted = name.casefold()
    whole = [key for key in layers if wanted in (key.casefold(), short_name(key).casefold())]
    if len(whole) == 1:
        found = _labelling({whole[0]: layers[whole[0]]})
        return found if len(found) == 1 else [LabelFeature(whole[0], "")]
    found = [x for x in _all(layers) if wanted in (str(x).casefold(), x.feature.casefold())]
    if len(found) == 1 or not (found or used):
        return found
    cause = f"{name!r} does not name one feature of a span layer"
    raise file.unclear(cause, "tag_column", found or _all(used))
