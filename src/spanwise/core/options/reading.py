"""The options that describe one input."""

import codecs
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, TypedDict, get_args

from spanwise.core.options.declaring import Names, choice, names_in, option, true_or_false

READING = "Reading"


class _HasNames(Protocol):
    """Such as a Hugging Face `ClassLabel`."""

    @property
    def names(self) -> Sequence[str]: ...


Column = str | int
TagNames = Names | Mapping[int, str] | _HasNames
OffsetUnit = Literal[
    "char",
    "utf16",
    "bytes",
    "inclusive",
    "no-cr",
    "nfc",
    "nfd",
    "tokens",
    "tokens-inclusive",
    "from-1",
    "from-1-exclusive",
]
DateOrder = Literal["dmy", "mdy", "ymd"]
DecimalMark = Literal["point", "comma"]
OFFSET_UNITS: tuple[str, ...] = get_args(OffsetUnit)
Paths = Mapping[str, str] | Names
FIELD_NAMES = (
    *("documents", "id", "text", "tokens", "spans", "tags", "reply"),
    *("start", "end", "length", "label", "string", "score", "kb_id"),
)


class InputKeywords(TypedDict, total=False):
    """What callers may pass for these options, but for `scheme` and `tag_names`."""

    input_format: str | None
    field: Paths | None
    tag_column: Column | Sequence[Column] | None
    token_column: Column | None
    kb_column: Column | None
    outside: Names | None
    sheet: Column | None
    offsets: OffsetUnit | None
    encoding: str | None
    annotator: str | None
    span_group: str | None
    skip_faulty: bool | None
    date_order: DateOrder | None
    decimal_mark: DecimalMark | None
    gold_input_format: str | None
    pred_input_format: str | None
    gold_field: Paths | None
    pred_field: Paths | None
    gold_tag_column: Column | Sequence[Column] | None
    pred_tag_column: Column | Sequence[Column] | None
    gold_token_column: Column | None
    pred_token_column: Column | None
    gold_kb_column: Column | None
    pred_kb_column: Column | None
    gold_outside: Names | None
    pred_outside: Names | None
    gold_sheet: Column | None
    pred_sheet: Column | None
    gold_offsets: OffsetUnit | None
    pred_offsets: OffsetUnit | None
    gold_encoding: str | None
    pred_encoding: str | None
    gold_annotator: str | None
    pred_annotator: str | None
    gold_span_group: str | None
    pred_span_group: str | None
    gold_skip_faulty: bool | None
    pred_skip_faulty: bool | None
    gold_scheme: str | None
    pred_scheme: str | None
    gold_tag_names: TagNames | None
    pred_tag_names: TagNames | None
    gold_date_order: DateOrder | None
    pred_date_order: DateOrder | None
    gold_decimal_mark: DecimalMark | None
    pred_decimal_mark: DecimalMark | None


def _tag_names(value: Any) -> tuple[str, ...]:
    if isinstance(value, Mapping):
        by_id = {str(key): name for key, name in value.items()}
        if set(by_id) != set(map(str, range(len(by_id)))):
            raise ValueError("a list of tags, or a mapping from the ids 0, 1, 2... to tags")
        value = [by_id[str(index)] for index in range(len(by_id))]
    return names_in(getattr(value, "names", value))


def _columns(value: Any) -> tuple[str | int, ...]:
    items = names_in(value) if isinstance(value, str) else value
    columns = tuple(
        int(item) if str(item).lstrip("-").isdecimal() else item
        for item in (items if isinstance(items, (list, tuple)) else [items])
    )
    if not all(isinstance(each, str) or (isinstance(each, int) and each > 0) for each in columns):
        raise ValueError("a header name, or a number from 1")
    return columns


def _column(value: Any) -> str | int:
    return _columns([value])[0]


def _fields(value: Any) -> tuple[str, ...]:
    """Each as NAME=PATH. A path may itself hold commas and equals signs."""
    if isinstance(value, Mapping):
        value = [f"{name}={path}" if isinstance(path, str) else "" for name, path in value.items()]
    paths: dict[str, str] = {}
    for item in [value] if isinstance(value, str) else names_in(value) if value else ():
        name, _, path = (part.strip() for part in item.partition("="))
        if name not in FIELD_NAMES or not path or paths.setdefault(name, path) != path:
            raise ValueError(f"NAME=PATH, with each NAME once and among {', '.join(FIELD_NAMES)}")
    if "end" in paths and "length" in paths:
        raise ValueError("either end or length")
    return tuple(f"{name}={paths[name]}" for name in FIELD_NAMES if name in paths)


def _encoding(value: Any) -> str:
    try:
        "".encode(value)
        return codecs.lookup(value).name
    except (LookupError, TypeError):
        raise ValueError("the name of a text encoding, such as utf-8 or cp1252") from None


@dataclass(frozen=True)
class ReadOptions:
    """What describes one input. Each can be given for one side, as `gold_NAME` or `pred_NAME`."""

    input_format: str | None = option(
        None, READING, "The format, instead of detecting it.", str, metavar="NAME", signed=False
    )
    field: tuple[str, ...] | None = option(
        None,
        READING,
        f"The key or JMESPath of a record's part. NAME is one of {', '.join(FIELD_NAMES)}.",
        _fields,
        metavar="NAME=PATH",
        repeatable=True,
    )
    scheme: str | None = option(
        None,
        READING,
        "The tag scheme, instead of detecting it: IO, IOB1, IOB2, IOE1, IOE2, IOBES, BILOU, BMES.",
        str,
        metavar="NAME",
        signed=False,
    )
    tag_column: tuple[str | int, ...] | None = option(
        None,
        READING,
        "The column of tags: a header name or a number from 1. Several are nesting levels.",
        _columns,
        metavar="COLUMN",
    )
    token_column: str | int | None = option(
        None, READING, "The column of tokens.", _column, metavar="COLUMN"
    )
    kb_column: str | int | None = option(
        None, READING, "The column of knowledge-base ids.", _column, metavar="COLUMN"
    )
    outside: tuple[str, ...] | None = option(
        None, READING, "The tags that mean no entity, as O does.", names_in, metavar="TAG,…"
    )
    sheet: str | int | None = option(
        None,
        READING,
        "The sheet of a workbook: a name or a number from 1.",
        _column,
        metavar="NAME",
    )
    tag_names: tuple[str, ...] | None = option(
        None, READING, "The tags that integers stand for, in order.", _tag_names, metavar="O,B-X,…"
    )
    offsets: str | None = choice(
        None, READING, "How offsets were counted, instead of detecting it.", OffsetUnit
    )
    encoding: str | None = option(
        None, READING, "The encoding of text files, if not UTF-8.", _encoding, metavar="NAME"
    )
    annotator: str | None = option(
        None, READING, "Whose labels to read from an export with several.", str, metavar="NAME"
    )
    span_group: str | None = option(
        None, READING, "The spaCy span group to read instead of the entities.", str, metavar="KEY"
    )
    skip_faulty: bool | None = option(
        None,
        READING,
        "Go on past faulty spans: gold's are left out, and predicted ones are spurious.",
        lambda value: true_or_false(value) or None,
    )
    date_order: str | None = choice(
        None,
        READING,
        "How --normalize date reads 03/04/2024, if nothing else settles it.",
        DateOrder,
    )
    decimal_mark: str | None = choice(
        None,
        READING,
        "How --normalize number reads 1.234, if nothing else settles it.",
        DecimalMark,
    )
    as_values: bool = False
    """No option. It is set where the headline mode needs only values, and no place for them."""

    @property
    def paths(self) -> dict[str, str]:
        """The paths of `--field` by name."""
        return {name: path for name, _, path in (each.partition("=") for each in self.field or ())}
