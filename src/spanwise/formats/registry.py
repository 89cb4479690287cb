"""The file formats, ours and those of other packages, told apart by content and read."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.options import ReadOptions
from spanwise.core.plugins import installed
from spanwise.formats.markup import detect
from spanwise.formats.source import ZIP_MARK, Source
from spanwise.formats.vocabulary import NEEDS_BOTH, SECOND_FILE


@dataclass(frozen=True)
class Format:
    """A file format. Another package adds one through the entry-point group `spanwise.formats`.

    Parameters
    ----------
    matches : callable
        Takes a `Source`, and says whether the file is in this format.
    read : callable
        Takes a `Source`, its `ReadOptions` and the side, "gold" or "pred". It yields the file as
        one `Corpus` or as consecutive ones, each made by a `CorpusBuilder`.
    read_both : callable, optional
        For a file that can hold both sides. It takes the `Source` and each side's `ReadOptions`,
        and yields pairs of gold and predictions.
    """

    matches: Callable[[Source], object]
    read: Callable[[Source, ReadOptions, Side], Iterable[Corpus]]
    read_both: Callable[[Source, ReadOptions, ReadOptions], Iterable[Sequence[Corpus]]] | None = (
        None
    )


def _built_in(module: str, matches: Callable[[Source], object], both: bool = False) -> Format:
    """A format whose module is imported when a file needs it."""

    def loaded() -> Any:
        return import_module(f"spanwise.formats.{module}")

    if not both:
        return Format(matches, lambda *given: loaded().read(*given))
    return Format(
        matches,
        lambda source, options, side: (x for [x] in loaded().read_sides(source, {side: options})),
        lambda source, gold, pred: loaded().read_sides(source, {"gold": gold, "pred": pred}),
    )


def _has_line(pattern: str) -> Callable[[Source], object]:
    """Whether one of the first lines starts in this way; a title or a damaged line may precede."""
    return lambda source: any(
        re.match(pattern, line)
        for line in re.split(r"[\r\n]+", source.head_text.lstrip(), maxsplit=5)[:5]
    )


def _is_brat(source: Source) -> object:
    if source.suffix == ".ann" or (source.suffix == ".txt" and source.beside(".ann")):
        return True
    return _has_line(r"T\d+\t\S+ \d+ \d+")(source)


def _is_json(source: Source) -> object:
    """Whether a file starts as JSON. A bracket is also a token, so what follows it decides."""
    text = re.sub(r"\A(\s*//.*\n)*\s*", "", source.head_text)
    if re.match(r"[\[{][ \t]+(\S+[ \t]+){0,3}(O|[BI]-\w+)\s", text):
        return False
    if re.match(r'\[[^\n"{]*\][({]', text):  # As in [12](NUMBER) sheep.
        return False
    opening = r"""\{\s*(["'}]|$)|\[\s*([\[{\]"']|\(["'\d]|-?\d+\s*[,\]]|$)"""
    return re.match(opening, text) or _has_line(r'\{ ?"\w+": ?["\[{\d]')(source)


# Each under the names that --input-format takes. The first that matches is taken.
_FORMATS: dict[tuple[str, ...], Format] = {
    ("parquet",): _built_in("records.parquet", lambda file: file.head.startswith(b"PAR1"), True),
    ("docbin",): _built_in("objects.spacy_docs", lambda file: file.head.startswith(b"\x78\x9c")),
    ("xlsx",): _built_in("sheet_reader", lambda file: file.is_workbook, True),
    ("nametag",): _built_in("columns.nametag_xml", _has_line(r"<sentence>(<ne [^<]*)*<token>")),
    ("brat",): _built_in("standoff.brat", _is_brat),
    ("webanno",): _built_in("standoff.webanno", _has_line(r"#FORMAT=WebAnno")),
    ("uima", "xmi"): _built_in("markup.uima", detect.is_uima),
    ("bioc",): _built_in("markup.bioc", detect.is_bioc),
    ("i2b2", "meddocan"): _built_in("markup.i2b2", detect.is_i2b2),
    ("json",): _built_in("records.table_reader", _is_json, True),
    ("pubtator",): _built_in("standoff.pubtator", _has_line(r"[^|\t]+\|t\|(?!(O|[BI]-\S+)$)")),
    ("rasa",): _built_in("markup.rasa", detect.is_rasa),
    ("inline",): _built_in("markup.tagged_text", detect.is_inline),
    ("redacted",): _built_in("redacted", lambda file: False),
}
_COLUMN_NAMES = ("columns", "conll", "conllu", "csv", "tsv", "lines", "neleval")
_COLUMNS = _built_in("sheet_reader", lambda file: True, True)

_OF_RECORDS = ("field", "span_group", "sheet")
_OF_TABLES = ("field", "token_column", "kb_column", "outside", "sheet", "tag_names")
_OF_ALL = (*_OF_TABLES, "span_group", "tag_column")
_IDLE_OPTIONS = {
    **dict.fromkeys(("brat", "pubtator", "neleval", "nametag"), _OF_ALL),
    **dict.fromkeys(("i2b2", "bioc"), (*_OF_TABLES, "span_group")),
    **dict.fromkeys(("webanno", "inline"), (*_OF_TABLES, "span_group", "offsets")),
    **dict.fromkeys(("uima", "docbin", "spacy"), (*_OF_TABLES, "offsets")),
    **dict.fromkeys(("columns", "conllu", "tags"), _OF_RECORDS),
    "rasa": (*_OF_ALL, "offsets"),
    "lines": (*_OF_RECORDS, "tag_column", "token_column", "kb_column"),
    "table": ("sheet",),
    "xlsx": (),
}

# After a quotation mark, it may lie in a cell of a CSV file.
_FENCE = re.compile(r'[^"]{0,300}?^```\w*(?=\r?$)', re.M)
_TABLE_IN_PROSE = re.compile(r"\A\s*#.*?^(?=\| ?:?--)", re.M | re.S)
_UNREADABLE = {
    ZIP_MARK: ("a zip archive or an Office document", "Save a sheet as .xlsx or CSV."),
    b"\xd0\xcf\x11\xe0": ("an Office document", "Save the sheet as .xlsx or CSV."),
    b"BZh91AY": ("compressed with bzip2", "Unpack it, or compress it with gzip."),
    b"\xfd7zXZ": ("compressed with xz", "Unpack it, or compress it with gzip."),
    b"\x28\xb5\x2f\xfd": ("compressed with zstd", "Unpack it, or compress it with gzip."),
    b"%PDF-": ("a PDF", "Give a file of labels."),
    b"version https://git-lfs": ("a Git LFS pointer, not the data", "Run git lfs pull."),
}


def chunks(source: Source, sides: Mapping[Side, ReadOptions]) -> Iterator[list[Corpus]]:
    """A file in consecutive pieces, each as a corpus for each side that is asked for.

    Offsets are as given, and every annotator's records are there.
    """
    [(side, options), *others] = sides.items()
    format = format_of(source, options.input_format)
    if not others:
        pieces: Iterable[Sequence[Corpus]] = zip(format.read(source, options, side))
    elif format.read_both:
        pieces = format.read_both(source, *sides.values())
    else:
        raise InputError(f"{NEEDS_BOTH}, and this holds one side", SECOND_FILE, source.where())
    for piece in pieces:
        yield [
            as_read(_as_placed(corpus, source), side, _name_of(format, corpus.format))
            for corpus, side in zip(piece, sides, strict=True)
        ]


def as_read(corpus: Corpus, side: Side, format: str | None = None) -> Corpus:
    """The corpus with its side, its `--input-format`, and the options that mean nothing to it."""
    if format and not any(each.name == "input_format" for each in corpus.reading):
        corpus = corpus.replaced(reading=choice(side, input_format=format) + corpus.reading)
    idle = _IDLE_OPTIONS.get(corpus.format, ("kb_column", "sheet"))
    return corpus.replaced(side=side, idle=corpus.idle.union(idle))


def _as_placed(corpus: Corpus, source: Source) -> Corpus:
    """The corpus with the document and the annotator that its file's place in an export gives."""
    if source.document is None:
        return corpus
    ids = [f"{source.document}:{position}" for position in corpus.positions.tolist()]
    ids = [source.document] if corpus.ids == [source.stem] else ids
    return corpus.replaced(ids=ids, annotators=[source.annotator] * len(corpus))


def format_of(source: Source, stated: str | None) -> Format:
    """The format that `--input-format` states, or else the first that the file matches."""
    # Fields and a tool's records may lie in any container, whose reader looks at the option.
    name, is_table = (stated or "").lower(), source.suffix in (".csv", ".tsv", ".xlsx", ".parquet")
    if stated and name != "fields" and not (is_table and name in _dialect_names()):
        return _named(stated)
    refusal = None if source.is_workbook else _refusal(source)
    for own in _FORMATS.values() if refusal is None else ():
        if own.matches(source):
            return own
    for name in installed("formats"):
        if (added := _plugin(name)).matches(source):
            return added
    if refusal := refusal or detect.unknown_xml(source):
        raise refusal
    return _COLUMNS


def _name_of(format: Format, read_as: str) -> str | None:
    """What `--input-format` calls a format. `read_as` is the name that its reader gave."""
    if format is _COLUMNS:
        return read_as if read_as in _COLUMN_NAMES else None
    return next((names[0] for names, own in _FORMATS.items() if own is format), None)


def _refusal(source: Source) -> InputError | None:
    """What to say of a kind of file that none of our readers takes."""
    for mark, (kind, remedy) in _UNREADABLE.items():
        if source.head.startswith(mark):
            return InputError(f"this file is {kind}", remedy, source.where())
    if source.suffix == ".md" and (table := _TABLE_IN_PROSE.search(source.head_text)):
        return InputError(
            "this is a Markdown document, with tables among its prose",
            "Save the tables' rows alone, with one header and a blank line after each sentence.",
            source.where(source.head_text.count("\n", 0, table.end()) + 1),
        )
    if (fence := _FENCE.match(source.head_text)) and not (
        _is_brat(source) or detect.xml_root(source)
    ):
        return InputError(
            "the data is inside a Markdown code fence",
            "Remove the ``` lines and any prose. A language model's raw replies go in JSONL, "
            'each under "response".',
            source.where(fence[0].count("\n") + 1),
        )
    return None


def _dialect_names() -> tuple[str, ...]:
    """The tools whose JSON is known. Their table is slow to load, and tag files do without it."""
    from spanwise.formats.detect.dialects import NAMES

    return NAMES


def _named(stated: str) -> Format:
    """The format that `--input-format` names, in whatever case."""
    own = {name: each for names, each in _FORMATS.items() for name in names}
    own |= dict.fromkeys(_dialect_names(), own["json"]) | dict.fromkeys(_COLUMN_NAMES, _COLUMNS)
    if stated.lower() in own:
        return own[stated.lower()]
    added = {name.lower(): name for name in installed("formats")}
    if stated.lower() in added:
        return _plugin(added[stated.lower()])
    names = ", ".join([*own, "fields", *added])
    raise InputError(f"there is no input format {stated!r}", f"Choose one of {names}.")


def _plugin(name: str) -> Format:
    found = installed("formats")[name]()
    if not isinstance(found, Format):
        raise InputError(
            f"the plug-in {name!r} in spanwise.formats is a {type(found).__name__}",
            "Point its entry point at a spanwise.Format, or uninstall its package.",
        )
    return found
