"""Telling the kinds of markup apart by a file's beginning. Every file passes, so it stays light."""

from __future__ import annotations

import re

from spanwise.core.choices import choice
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.formats.source import Source
from spanwise.tags.parsing import is_tag_line

PROLOG = r"<\?[^<>]*>|<!--(?:(?!<!--).)*?-->|<!DOCTYPE[^<>\[]*(?:\[[^\[\]]*\]\s*)?>"
_ROOT = re.compile(rf"(?:\s|{PROLOG})*<([^\W\d][\w.:-]*)(?:\s[^<>]*)?>", re.S)
_ENTITY_ELEMENT = re.compile(
    r"<(?:b_)?(?:enamex|timex3?|numex|phi|entity|ne)\s[^<>]*(?<!/)>\s*[^<\s]", re.I
)
_MAY_BE_INLINE = re.compile(r"</|<END>|<e_|\[/|\][({\[]|##")
_TABBED_ROW = re.compile(r"\t\S*\t?$")
# The first cell is empty above a data frame's index.
_TABLE_HEADER = re.compile(r'[\t,;]?("?\w[\w ]*"?\t|"?\w+"?[,;])+"?\w+( [A-Z]\w*)?"?\s*$')
_LOOKED_AT = 200
"""Of a folder's files, for one that shows what the others are."""


def xml_root(source: Source) -> str | None:
    """The name of the first element, without its prefix, if the file starts with one."""
    found = _ROOT.match(source.head_text)
    return found[1].rpartition(":")[2] if found else None


def is_type_system(source: Source) -> bool:
    return xml_root(source) == "typeSystemDescription"


def is_uima(source: Source) -> bool:
    starts_json = re.match(r'\s*\{\s*"%(TYPES|FEATURE_STRUCTURES|VIEWS|HEADER)"', source.head_text)
    return bool(starts_json) or xml_root(source) == "XMI"


def is_bioc(source: Source) -> bool:
    head = source.head_text
    if root := xml_root(source):
        return root == "collection" and bool(re.search(r"<(passage|infon|key)\b", head))
    keys = ('"passages"', '"infons"', '"offset"')
    return head.lstrip()[:1] in ("{", "[") and all(key in head for key in keys)


def is_i2b2(source: Source) -> bool:
    head, root = source.head_text, _ROOT.match(source.head_text)
    if not root or not re.match(r"\s*<(TEXT|TAGS|META)\b", head[root.end() :]):
        return False
    # A long text may fill the beginning.
    return "<TAGS" in head or bool(re.search(r"<TEXT>\s*<!\[CDATA\[", head))


def is_rasa(source: Source) -> bool:
    head = source.head_text
    if "nlu:" in head and re.search(r"^nlu:[ \t]*(#.*)?\r?$", head, re.M):
        return True
    return "intent:" in head and bool(re.search(r"^## *intent:.*\n\s*[-*+]", head, re.M))


def is_inline(source: Source) -> bool:
    """Whether the file, or one like it in its folder, is running text with tagged entities."""
    if _has_inline_tags(source):
        return True
    folder = source.folder
    if folder is None or _is_table(source):
        return False
    key = ("inline", source.suffix)
    if key not in folder.decisions:
        alike = [each for each in folder.sources if each.suffix == source.suffix]
        folder.decisions[key] = any(map(_has_inline_tags, alike[:_LOOKED_AT]))
    return folder.decisions[key]


def _has_inline_tags(source: Source) -> bool:
    """Whether the start of a file is text with entities tagged inline."""
    head = source.head_text
    if not _MAY_BE_INLINE.search(head) or _is_table(source):
        return False
    if _ENTITY_ELEMENT.search(head):
        return True
    if is_xml(source):
        return False
    from spanwise.formats.inline.parsing import parse_inline

    return bool(parse_inline(head).spans)


def _is_table(source: Source) -> bool:
    """Whether the file is a table or columns, whose cells may hold markup too."""
    lines = [line for line in source.head_text.splitlines()[:500] if line.strip()]
    ends = [line[-80:] for line in lines if not re.fullmatch(r"#.*|\s*<[^<>]*>\s*", line)]
    return (
        source.suffix == ".csv"
        or bool(lines and _TABLE_HEADER.match(lines[0][:1000]))
        or 2 * sum(bool(is_tag_line(x) or _TABBED_ROW.search(x)) for x in ends) > len(ends)
    )


def is_xml(source: Source) -> bool:
    """Whether the file is XML, and not a sentence that starts with a tag."""
    head = source.head_text.lstrip()
    if head.startswith(("<?xml", "<!DOCTYPE", "<!doctype")):
        return True
    root = _ROOT.match(head)
    if not root or root[1].upper() in ("DOC", "S", "P") or _is_table(source):
        return False
    return source.suffix == ".xml" or bool(re.match(r"[ \t]*\r?\n\s*<", head[root.end() :]))


def unknown_xml(source: Source) -> InputError | None:
    """What to say of a file that no reader has taken, if it is XML."""
    if not is_xml(source):
        return None
    root = xml_root(source)
    kind = f"XML with the root element {quote(root)}" if root else "XML"
    remedy = "Export it as BioC, i2b2 or UIMA CAS, or in another format that --input-format takes."
    choices = []
    if root == "typeSystemDescription":
        kind, remedy = "a UIMA type system", "Give the .xmi file, or the folder that holds both."
    elif re.search(r"[^>\s] ?<\w[^<>]*>[^<>]+</", source.head_text):
        choices = [choice(side, input_format="inline") for side in ("gold", "pred", None)]
    cause = f"this file is {kind}, and no format that spanwise reads"
    return InputError(cause, remedy, source.where(), choices)
