"""Which layer of WebAnno TSV or a UIMA CAS holds the entities, and which feature their labels.

A file shows only the layers that it uses, so all the files of a folder are asked.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from typing import Literal, NamedTuple

from spanwise.core.choices import Side, choice
from spanwise.core.exceptions import InputError
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing, printable
from spanwise.formats.source import Source
from spanwise.formats.vocabulary import attribute_name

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
Survey = Callable[[Source], Layers]
"""The layers of a file; none if it is in another format."""


class LabelFeature(NamedTuple):
    layer: str
    feature: str
    """Empty where the layer's own name is the label."""

    def __str__(self) -> str:
        return printable(f"{short_name(self.layer)}.{self.feature}".rstrip("."))


_surveyed: dict[Hashable, Layers] = {}
"""Kept by process, since each share of the work brings a worker a new copy of the folder."""


def short_name(layer: str) -> str:
    return layer.rpartition(".")[2]


def choose_layers(
    source: Source,
    own: Layers,
    survey: Survey,
    options: ReadOptions,
    side: Side,
    notices: list[Notice],
) -> list[LabelFeature]:
    """As stated; or else the named-entity layer, or the only one that is not linguistic."""
    layers = _merged([own, _of_folder(source, survey)])
    declared = {name: each for name, each in layers.items() if not _LINGUISTIC.search(name)}
    used = {name: each for name, each in declared.items() if each.is_used}
    if options.tag_column:
        return [
            each for name in options.tag_column for each in _named(str(name), layers, used, source)
        ]
    entities = {name: each for name, each in used.items() if short_name(name) == NAMED_ENTITY}
    chosen = _labelling(entities or used)
    if len(chosen) > 1:
        raise InputError(
            f"it is not clear which of {listing(_all(used), 20)} holds the labels",
            "",
            source.where(),
            (choice(side, tag_column=each) for each in chosen),
        )
    if not chosen:
        summary = f"No span layer is in use in {how_many('file')}."
        notices.append(Notice("no_span_layer", 1, summary, "", source.where(), level="warning"))
    elif others := [
        name for name in sorted(layers) if layers[name].is_used and name != chosen[0].layer
    ]:
        level: Literal["note", "warning"] = "warning" if len(used) > 1 else "note"
        others = list(map(short_name, others))
        summary = (
            f"In {how_many('file')}, the layer {chosen[0]} is read, and not {listing(others)}."
        )
        advice = "--tag-column chooses otherwise."
        notices.append(Notice("layer_chosen", 1, summary, advice, source.where(), level=level))
    return chosen


def _of_folder(source: Source, survey: Survey) -> Layers:
    folder = source.folder
    if folder is None or len(folder.sources) == 1:
        return {}
    key = (folder.identity, survey)
    if key not in _surveyed:
        found = []
        for each in folder.sources:
            with suppress(InputError):  # It is raised when that file's turn comes.
                found.append(survey(each))
        if len(_surveyed) > 16:
            _surveyed.clear()
        _surveyed[key] = _merged(found)
    return _surveyed[key]


def _merged(all_layers: Iterable[Layers]) -> Layers:
    merged: Layers = {}
    for layers in all_layers:
        for name, layer in layers.items():
            known = merged.get(name, layer)
            features = tuple(dict.fromkeys(known.features + layer.features))
            merged[name] = Layer(features, known.is_used or layer.is_used)
    return merged


def _all(layers: Layers) -> list[LabelFeature]:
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


def _named(name: str, layers: Layers, used: Layers, source: Source) -> list[LabelFeature]:
    """A layer that is named alone is its own label, unless one feature plainly is."""
    wanted = name.casefold()
    whole = {
        key: each
        for key, each in layers.items()
        if wanted in (key.casefold(), short_name(key).casefold())
    }
    if len(whole) == 1:
        found = _labelling(whole)
        return found if len(found) == 1 else [LabelFeature(found[0].layer, "")]
    found = [
        each for each in _all(layers) if wanted in (str(each).casefold(), each.feature.casefold())
    ]
    if len(found) == 1 or not (found or used):
        return found
    raise InputError(
        f"{name!r} does not name one feature of a span layer",
        f"Choose with --tag-column from {listing(found or _all(used), 20)}.",
        source.where(),
    )
