"""The feature structures of a UIMA CAS, from XMI or from JSON."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any, NamedTuple

from spanwise.core.exceptions import InputError
from spanwise.core.limits import OUTER_BYTES
from spanwise.formats.markup.detect import xml_root
from spanwise.formats.markup.xml_tree import Node, whole
from spanwise.formats.source import Source
from spanwise.formats.tables.json_values import json_records

_XMI_ID = "{http://www.omg.org/XMI}id"
_TYPE_SYSTEM_FILES = ("TypeSystem.xml", "typesystem.xml")
_PLAIN = ("String", "Boolean", "Byte", "Short", "Integer", "Long", "Float", "Double")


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
