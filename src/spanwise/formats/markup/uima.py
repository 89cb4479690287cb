"""A UIMA CAS, as INCEpTION, DKPro and cTAKES write it: one document, with layers of annotations."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.account import Account
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OUTER_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.text import listing
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.markup.detect import is_uima, xml_root
from spanwise.formats.markup.passages import unit_bounds
from spanwise.formats.markup.xml_tree import Node, whole, whole_number
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff.layers import (
    NAMED_ENTITY,
    LabelFeature,
    Layer,
    Layers,
    choose_layers,
    short_name,
)
from spanwise.formats.tables.json_values import json_records
from spanwise.formats.vocabulary import attribute_name
from spanwise.tags.parsing import UNLABELLED

_XMI_ID = "{http://www.omg.org/XMI}id"
_TYPE_SYSTEM_FILES = ("TypeSystem.xml", "typesystem.xml")
_PLAIN = ("String", "Boolean", "Byte", "Short", "Integer", "Long", "Float", "Double")
_DKPRO = "de.tudarmstadt.ukp.dkpro.core.api"
_ENTITY, _TOKEN = f"{_DKPRO}.ner.type.{NAMED_ENTITY}", f"{_DKPRO}.segmentation.type.Token"
_PLACE = ("sofa", "begin", "end")
_NO_LABEL = re.compile(r"[\d .E-]*|true|false")
"""A number or a reference, which XMI writes alike, or a flag."""
_MOST_ANCESTORS = 50


class Structure(NamedTuple):
    type: str
    features: dict[str, Any]
    """Values are strings, or lists of them, as XMI writes them."""
    line: int


class Type(NamedTuple):
    parent: str
    references: frozenset[str]
    """The features that point at other structures."""


class View(NamedTuple):
    name: str
    text: str | None
    members: list[Structure]


class Cas(NamedTuple):
    views: list[View]
    types: dict[str, Type]
    """Empty for XMI that comes without its type system."""


def read_cas(source: Source) -> Cas:
    return _from_xmi(source) if xml_root(source) else _from_json(source)


def _from_xmi(source: Source) -> Cas:
    structures: dict[str, Structure] = {}
    members: dict[str, list[str]] = {}
    for node in whole(source):
        address = node.tag.partition("}")[0].removeprefix("{http:///").removesuffix(".ecore")
        name = f"{address.replace('/', '.')}.{node.name}".removeprefix("uima.noNamespace.")
        features: dict[str, Any] = {k: v for k, v in node.attributes.items() if k != _XMI_ID}
        listed: dict[str, list[str]] = {}
        for child in node.children:
            listed.setdefault(child.name, []).append(child.text)
        if name == "uima.cas.View":
            members[features.get("sofa", "")] = features.get("members", "").split()
        else:
            key = node.attributes.get(_XMI_ID, f"line {node.line} {len(structures)}")
            if key in structures:
                raise _damaged("two structures have one id", source, node.line)
            structures[key] = Structure(name, features | listed, node.line)
    return Cas(_views(structures, members, source), _type_system(source))


def _from_json(source: Source) -> Cas:
    source.require_document(OUTER_BYTES)
    values = list(json_records(source, bool))
    try:
        ((_, content),) = values
        listed = content["%FEATURE_STRUCTURES"]
        pairs = listed.items() if type(listed) is dict else ((e["%ID"], e) for e in listed)
        structures = {
            str(key): Structure(str(each["%TYPE"]), _features(each), 0) for key, each in pairs
        }
        views = (content.get("%VIEWS") or {}).values()
        members = {str(each["%SOFA"]): list(map(str, each["%MEMBERS"])) for each in views}
        types = {
            name: Type(str(each.get("%SUPER_TYPE")), frozenset())
            for name, each in (content.get("%TYPES") or {}).items()
        }
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _damaged("this is not one CAS with its feature structures", source) from None
    return Cas(_views(structures, members, source), types)


def _features(written: dict[str, Any]) -> dict[str, Any]:
    """References, which JSON marks with @, are left out, but for those that make a relation."""
    return {
        key.lstrip("#@"): value if type(value) is str else json.dumps(value)
        for key, value in written.items()
        if value is not None and (key[0] not in "%@" or key in ("@sofa", "@Governor"))
    }


def _views(
    structures: dict[str, Structure], members: dict[str, list[str]], source: Source
) -> list[View]:
    sofas = {key: each for key, each in structures.items() if each.type == "uima.cas.Sofa"}
    if not sofas or members.keys() - sofas.keys():
        raise _damaged("the Sofa that should hold the text is missing", source)
    if not members:  # Early XMI has no views, and indexes everything.
        for key, each in structures.items():
            members.setdefault(str(each.features.get("sofa", next(iter(sofas)))), []).append(key)
    if any(key not in structures for listed in members.values() for key in listed):
        raise _damaged("a view lists a structure that is not there", source)
    return [
        View(
            str(sofa.features.get("sofaID", key)),
            text if type(text := sofa.features.get("sofaString")) is str else None,
            [structures[each] for each in dict.fromkeys(members.get(key, ()))],
        )
        for key, sofa in sofas.items()
    ]


def _damaged(cause: str, source: Source, line: int | None = None) -> InputError:
    return InputError(cause, "Export the document again.", source.where(line))


def _type_system(source: Source) -> dict[str, Type]:
    """From the file beside it. An export repeats that file for each document, so it is kept."""
    paths = (source.path.parent / name for name in _TYPE_SYSTEM_FILES)
    path = None if source.is_stream else next(filter(os.path.isfile, paths), None)
    if path is None:
        return {}
    file = Source(path, None, source.folder)
    file.require_document(OUTER_BYTES)
    known, key = source.folder.decisions if source.folder else {}, ("types", hash(file.text()))
    if key not in known:
        nodes = (each for part in whole(file) for each in part.children)
        known[key] = _types([node for node in nodes if node.name == "typeDescription"])
    return known[key]


def _types(descriptions: Iterable[Node]) -> dict[str, Type]:
    described = {node.text_of("name"): node for node in descriptions}
    plain = {f"uima.cas.{name}{end}" for name in _PLAIN for end in ("", "Array", "List")}
    plain |= {name for name, node in described.items() if node.text_of("supertypeName") in plain}
    return {
        name: Type(
            node.text_of("supertypeName"),
            frozenset(
                each.text_of("name")
                for each in node.descendants()
                if each.name == "featureDescription" and each.text_of("rangeTypeName") not in plain
            ),
        )
        for name, node in described.items()
    }


class _Annotation(NamedTuple):
    layer: str
    features: dict[str, Any]
    written: Structure


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    cas, builder = read_cas(source), CorpusBuilder("uima", options, source.name)
    by_view = [_annotations(view, cas) for view in cas.views]
    chosen = choose_layers(source, _layers(by_view), _survey, options, side, builder.notices)
    view, marked = _view(cas.views, by_view, chosen, options, source)
    labelled = [
        (each, choice) for choice in chosen for each in marked if each.layer == choice.layer
    ]
    edges = _edges([each.written for each, _ in labelled], view.text, source)
    spans = []
    for (annotation, choice), (start, end) in zip(labelled, edges, strict=True):
        if start == end:
            summary, where = (
                f"{how_many('annotation')} of no width {IS} left out.",
                source.where(annotation.written.line),
            )
            builder.notices.append(Notice("not_spans", 1, summary, "", where, level="warning"))
        else:
            spans.append(_span(annotation, choice, start, end, source, builder.notices))
    tokens = sorted(
        _edges([each for each in view.members if each.type == _TOKEN], view.text, source)
    )
    relations = sum("Governor" in each.features for each in view.members)
    summary = f"{how_many('UIMA relation')} {IS} left out."
    builder.notices.append(Notice("not_spans", relations, summary, "", source.where()))
    builder.account = Account.of(
        [
            "Sofa",
            *chosen,
            *(short_name(each.written.type) for each, _ in labelled),
            "Token" if tokens else None,
        ],
        (f"{short_name(each.layer)}.{name}" for each, _ in labelled for name in each.features),
        [
            *(short_name(each.type) for each in view.members),
            *(f"view {each.name}" for each in cas.views if each is not view),
        ],
    )
    builder.add(view.text, spans, token_offsets=tokens or None, id=source.stem, line=1)
    details = {"labels in": " and ".join(map(str, chosen))}
    if view.text is None:  # The other side's text will serve to convert them.
        yield replace(builder.build(), details=details | {"offsets": "utf16"})
    else:
        yield replace(as_settled(builder.build()), details=details)


def _annotations(view: View, cas: Cas) -> list[_Annotation]:
    """The structures that mark a stretch of text, less the relations."""
    kinds = {name: _kind(name, cas) for name in {each.type for each in view.members}}
    return [
        _Annotation(
            kinds[each.type][0],
            {k: v for k, v in each.features.items() if v and k not in kinds[each.type][1]},
            each,
        )
        for each in view.members
        if ("end" in each.features or "begin" in each.features) and "Governor" not in each.features
    ]


def _kind(name: str, cas: Cas) -> tuple[str, set[str]]:
    """A type's layer, and its features that are no data. Kinds of named entity share a layer."""
    family, unwanted = [name], set(_PLACE)
    while (known := cas.types.get(family[-1])) and len(family) < _MOST_ANCESTORS:
        family.append(known.parent)
        unwanted |= known.references
    return _ENTITY if any(each.startswith(f"{_DKPRO}.ner.") for each in family) else name, unwanted


def _layers(by_view: list[list[_Annotation]]) -> Layers:
    features: dict[str, dict[str, None]] = {}
    for found in by_view:
        for layer, given, _ in found:
            own = features.setdefault(layer, {"value": None} if layer == _ENTITY else {})
            for name, value in given.items():
                if name not in own and not _NO_LABEL.fullmatch(str(value)):
                    own[name] = None
    return {layer: Layer(tuple(own)) for layer, own in features.items()}


def _survey(source: Source) -> Layers:
    if not is_uima(source):
        return {}
    cas = read_cas(source)
    return _layers([_annotations(view, cas) for view in cas.views])


def _view(
    views: list[View],
    by_view: list[list[_Annotation]],
    chosen: list[LabelFeature],
    options: ReadOptions,
    source: Source,
) -> tuple[View, list[_Annotation]]:
    """The one that is stated, or the one with entities, or else the first that has a text."""
    pairs, layers = list(zip(views, by_view, strict=True)), {each.layer for each in chosen}
    marked = [pair for pair in pairs if any(each.layer in layers for each in pair[1])]
    if options.span_group:
        found = [pair for pair in pairs if pair[0].name == options.span_group]
    else:
        found = marked or [max(pairs, key=lambda p: (bool(p[0].text), p[0].name == "_InitialView"))]
    if len(found) != 1:
        names = listing(quote(view.name) for view, _ in marked or pairs)
        raise InputError(
            "several views hold entities"
            if found
            else f"there is no view {quote(options.span_group)}",
            f"Choose with --span-group from {names}.",
            source.where(),
        )
    return found[0]


def _edges(structures: list[Structure], text: str | None, source: Source) -> list[tuple[int, int]]:
    """From UTF-16 units to characters. JSON leaves out an offset that is 0."""
    written = [each.features.get(key, "0") for each in structures for key in ("begin", "end")]
    for at, value in enumerate(written):
        if not (type(value) is str and value.isascii() and value.isdigit() and len(value) < 13):
            written[at] = whole_number(value, "an offset", source.where(structures[at // 2].line))
    offsets = np.array(list(map(int, written)), np.int64)
    if text is not None:
        bounds = unit_bounds(text, "utf16")
        found = np.searchsorted(bounds, offsets).clip(max=len(text))
        for at in np.flatnonzero(bounds[found] != offsets)[:1].tolist():
            raise InputError(
                f"the offset {offsets[at]} lies outside the text, or inside a character",
                "Export the document again; offsets count UTF-16 units.",
                source.where(structures[at // 2].line),
            )
        offsets = found
    return list(zip(offsets[::2].tolist(), offsets[1::2].tolist(), strict=True))


def _span(
    annotation: _Annotation,
    choice: LabelFeature,
    start: int,
    end: int,
    source: Source,
    notices: list[Notice],
) -> RawSpan:
    features, written = dict(annotation.features), annotation.written
    label = features.pop(choice.feature, None)
    if type(label) is list:
        label = "+".join(label)
    if not label and (not choice.feature or written.type != choice.layer):
        label = short_name(written.type)
    if not label:
        summary = f"{how_many('span')} with no value for {choice} {IS} labelled {UNLABELLED}."
        notices.append(Notice("unlabelled_spans", 1, summary, "", source.where(written.line)))
    attributes = {attribute_name(name): value for name, value in features.items()}
    return RawSpan(
        start, end, label or UNLABELLED, line=written.line, attributes=attributes or None
    )
