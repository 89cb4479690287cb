"""A UIMA CAS, as INCEpTION, DKPro and cTAKES write it: one document, with layers of annotations."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from spanwise.core.corpus import Corpus, Counting, Side
from spanwise.core.exceptions import InputError
from spanwise.core.limits import OUTER_BYTES
from spanwise.core.messages import IS, how_many, quote
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import RawSpan
from spanwise.formats.markup.detect import is_uima, xml_root
from spanwise.formats.markup.xml_tree import Node, whole
from spanwise.formats.offsets import as_settled
from spanwise.formats.source import Source
from spanwise.formats.standoff import layers
from spanwise.formats.standoff.files import Document, File, unit_bounds
from spanwise.formats.standoff.layers import LabelFeature, Layer, Layers, short_name
from spanwise.formats.tables.json_values import json_records
from spanwise.formats.vocabulary import attribute_name

_XMI_ID = "{http://www.omg.org/XMI}id"
_TYPE_SYSTEM_FILES = ("TypeSystem.xml", "typesystem.xml")
_PLAIN = ("String", "Boolean", "Byte", "Short", "Integer", "Long", "Float", "Double")
_DKPRO = "de.tudarmstadt.ukp.dkpro.core.api"
_ENTITY, _TOKEN = f"{_DKPRO}.ner.type.{layers.NAMED_ENTITY}", f"{_DKPRO}.segmentation.type.Token"
_PLACE = ("sofa", "begin", "end")
_NO_LABEL = re.compile(r"[\d .E-]*|true|false")
"""A number or a reference, which XMI writes alike, or a flag."""
_MOST_ANCESTORS = 50


class Structure(NamedTuple):
    type: str
    features: dict[str, Any]
    """Values are strings, or lists of them, as XMI writes them."""
    line: int
    layer: str | None = None
    """That of an annotation, which marks a stretch of text and is no relation."""
    data: Mapping[str, Any] = {}
    """An annotation's features, less its place and its references."""


Types = dict[str, tuple[str, set[str]]]
"""Each type's parent, and its features that point at other structures."""


class View(NamedTuple):
    name: str
    text: str | None
    members: list[Structure]


def read(source: Source, options: ReadOptions, side: Side) -> Iterator[Corpus]:
    """Read a UIMA CAS as one document, with the spans of the chosen layers."""
    file = File(source, options, side)
    views = _read_cas(source)
    chosen = layers.choose_layers(file, _layers(views), _survey)
    view = _chosen_view(views, {each.layer for each in chosen}, file)
    tokens = sorted(_edges([each for each in view.members if each.type == _TOKEN], view.text, file))
    file.used.update(["Sofa", *chosen, "Token" if tokens else None])
    spans = [span for each in chosen for span in _spans(view, each, file)]
    relations = sum("Governor" in each.features for each in view.members)
    file.note("not_spans", f"{how_many('UIMA relation')} {IS} left out.", count=relations)
    file.unread.update(short_name(each.type) for each in view.members)
    file.unread.update(f"view {each.name}" for each in views if each is not view)
    documents = [Document(view.text, spans, source.stem, token_offsets=tokens or None)]
    details = {"labels in": " and ".join(map(str, chosen))}
    corpora = file.corpora("uima", documents, details=details)
    if view.text is None:  # The other side's text will serve to convert the offsets.
        return (each.replaced(counting=Counting("utf16")) for each in corpora)
    return map(as_settled, corpora)


def _read_cas(source: Source) -> list[View]:
    return _from_xmi(source) if xml_root(source) else _from_json(source)


def _from_xmi(source: Source) -> list[View]:
    """The views of a CAS that is written as XMI."""
    structures: dict[str, Structure] = {}
    members: dict[str, list[str]] = {}
    for node in whole(source):
        address = node.tag.partition("}")[0].removeprefix("{http:///").removesuffix(".ecore")
        name = f"{address.replace('/', '.')}.{node.name}".removeprefix("uima.noNamespace.")
        key = node.attrib.pop(_XMI_ID, f"line {node.line} {len(structures)}")
        listed: dict[str, list[str]] = {}
        for child in node:
            listed.setdefault(child.name, []).append(child.text or "")
        if name == "uima.cas.View":
            members[node.get("sofa", "")] = node.get("members", "").split()
        elif key in structures:
            raise _damaged("two structures have one id", source, node.line)
        else:
            structures[key] = Structure(name, node.attrib | listed, node.line)
    return _views(structures, members, _type_system(source), source)


def _from_json(source: Source) -> list[View]:
    """The views of a CAS that is written as JSON."""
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
        declared = (content.get("%TYPES") or {}).items()
        types: Types = {name: (str(each.get("%SUPER_TYPE")), set()) for name, each in declared}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise _damaged("this is not one CAS with its feature structures", source) from None
    return _views(structures, members, types, source)


def _features(written: dict[str, Any]) -> dict[str, Any]:
    """The features as strings. Of references, which start with @, only a relation's stays."""
    return {
        key.lstrip("#@"): value if type(value) is str else json.dumps(value)
        for key, value in written.items()
        if value is not None and (key[0] not in "%@" or key in ("@sofa", "@Governor"))
    }


def _views(
    structures: dict[str, Structure], members: dict[str, list[str]], types: Types, source: Source
) -> list[View]:
    """Each view with its text and its structures. `members` lists their ids by Sofa."""
    sofas = {key: each for key, each in structures.items() if each.type == "uima.cas.Sofa"}
    if not sofas or members.keys() - sofas.keys():
        raise _damaged("the Sofa that should hold the text is missing", source)
    if not members:  # Early XMI has no views, and indexes everything.
        for key, each in structures.items():
            members.setdefault(str(each.features.get("sofa", next(iter(sofas)))), []).append(key)
    if any(key not in structures for listed in members.values() for key in listed):
        raise _damaged("a view lists a structure that is not there", source)
    kinds = {name: _kind(name, types) for name in {each.type for each in structures.values()}}
    for key, each in structures.items():
        if each.features.keys() & {"begin", "end"} and "Governor" not in each.features:
            layer, unwanted = kinds[each.type]
            data = {name: x for name, x in each.features.items() if x and name not in unwanted}
            structures[key] = each._replace(layer=layer, data=data)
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


def _type_system(source: Source) -> Types:
    """The types in the file beside it. An export repeats that file, so they are kept."""
    paths = (source.path.parent / name for name in _TYPE_SYSTEM_FILES)
    path = None if source.is_stream else next(filter(os.path.isfile, paths), None)
    if path is None:
        return {}
    file = Source(path, None, source.folder)
    file.require_document(OUTER_BYTES)
    known, key = source.folder.decisions if source.folder else {}, ("types", hash(file.text()))
    if key not in known:
        known[key] = _types(
            [x for part in whole(file) for x in part.iterfind("{*}typeDescription")]
        )
    return known[key]


def _types(descriptions: list[Node]) -> Types:
    """Each described type's supertype, and its features that refer to other structures."""

    def text(node: Node, name: str) -> str:
        return node.findtext(f"{{*}}{name}", "").strip()

    plain = {f"uima.cas.{name}{end}" for name in _PLAIN for end in ("", "Array", "List")}
    plain |= {text(node, "name") for node in descriptions if text(node, "supertypeName") in plain}
    types: Types = {}
    for node in descriptions:
        features = node.iterfind(".//{*}featureDescription")
        references = {text(x, "name") for x in features if text(x, "rangeTypeName") not in plain}
        types[text(node, "name")] = text(node, "supertypeName"), references
    return types


def _kind(name: str, types: Types) -> tuple[str, set[str]]:
    """A type's layer, and its features that are no data. Kinds of named entity share a layer."""
    family, unwanted = [name], set(_PLACE)
    while family[-1] in types and len(family) < _MOST_ANCESTORS:
        parent, references = types[family[-1]]
        family.append(parent)
        unwanted |= references
    return _ENTITY if any(each.startswith(f"{_DKPRO}.ner.") for each in family) else name, unwanted


def _layers(views: list[View]) -> Layers:
    """The layers in use, with their features that could be labels."""
    features: dict[str, dict[str, None]] = {}
    for each in (each for view in views for each in view.members):
        if each.layer:
            own = features.setdefault(each.layer, {"value": None} if each.layer == _ENTITY else {})
            own |= {name: None for name, x in each.data.items() if not _NO_LABEL.fullmatch(str(x))}
    return {layer: Layer(tuple(own)) for layer, own in features.items()}


def _survey(file: File) -> Layers:
    return _layers(_read_cas(file.source)) if is_uima(file.source) else {}


def _chosen_view(views: list[View], read_layers: set[str], file: File) -> View:
    """The one that is stated, or the one with entities, or else the first that has a text."""
    marked = [view for view in views if any(each.layer in read_layers for each in view.members)]
    found = marked or [max(views, key=lambda view: (bool(view.text), view.name == "_InitialView"))]
    if stated := file.options.span_group:
        found = [view for view in views if view.name == stated]
    if len(found) != 1:
        cause = "several views hold entities" if found else f"there is no view {quote(stated)}"
        raise file.unclear(cause, "span_group", (view.name for view in marked or views))
    return found[0]


def _edges(structures: list[Structure], text: str | None, file: File) -> list[tuple[int, int]]:
    """Each structure's start and end, converted from UTF-16 units if there is a text."""
    numbers = [  # JSON leaves out an offset that is 0.
        file.whole_number(each.features.get(key, 0), "an offset", each.line)
        for each in structures
        for key in ("begin", "end")
    ]
    found = offsets = np.array(numbers, np.int64)
    if text is not None:
        bounds = unit_bounds(text, "utf16")
        found = np.searchsorted(bounds, offsets).clip(max=len(text))
        for at in np.flatnonzero(bounds[found] != offsets).tolist():
            cause = f"the UTF-16 offset {offsets[at]} lies outside the text, or inside a character"
            raise _damaged(cause, file.source, structures[at // 2].line)
    return list(zip(found[::2].tolist(), found[1::2].tolist(), strict=True))


def _spans(view: View, chosen: LabelFeature, file: File) -> Iterator[RawSpan]:
    """The spans of one layer of a view, labelled by the chosen feature."""
    marked = [each for each in view.members if each.layer == chosen.layer]
    for each, (start, end) in zip(marked, _edges(marked, view.text, file), strict=True):
        file.used.update([short_name(each.type)])
        file.carried.update(f"{short_name(chosen.layer)}.{name}" for name in each.data)
        if start == end:
            file.warn(
                "not_spans", f"{how_many('annotation')} of no width {IS} left out.", each.line
            )
            continue
        label = each.data.get(chosen.feature)
        if not label and each.type != chosen.layer:  # A kind of named entity, such as Location.
            label = short_name(each.type)
        label = "+".join(label) if type(label) is list else label
        label = label or layers.label_in_place_of_none(chosen, each.line, file)
        attributes = {
            attribute_name(name): value
            for name, value in each.data.items()
            if name != chosen.feature
        }
        yield RawSpan(start, end, label, line=each.line, attributes=attributes or None)
