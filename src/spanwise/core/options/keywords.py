"""The types of the values that callers may pass for the shared options."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol, TypedDict


class _HasNames(Protocol):
    """Such as a Hugging Face `ClassLabel`."""

    @property
    def names(self) -> Sequence[str]: ...


class _Named(Protocol):
    """Stands for `Mode`, which lies in a higher layer."""

    @property
    def name(self) -> str: ...


Names = str | Iterable[str]
"""Several names, or one string of them joined by commas."""
Column = str | int
TagNames = Names | Mapping[int, str] | _HasNames
Paths = Mapping[str, str] | Names
PathOrFunction = str | os.PathLike[str] | Callable[..., Any]
Threshold = float | str | os.PathLike[str] | Mapping[str, float | None]
_PairsOrFile = Mapping[str, str] | str | os.PathLike[str]
LabelPairs = _PairsOrFile | Iterable[_PairsOrFile]
ModeLike = str | Callable[..., Any] | _Named
Step = str | Callable[[str], Any]
Steps = Step | Iterable[Step]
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


class SharedKeywords(TypedDict, total=False):
    """The shared options, but for three that some function has as an argument of its own."""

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
    repair: Literal["conlleval", "discard", "penalize", "error"] | None
    label_map: LabelPairs | None
    gold_label_map: LabelPairs | None
    pred_label_map: LabelPairs | None
    hierarchy: LabelPairs | None
    occurrences: Literal["listed", "all"] | None
    locate: Literal["exact", "loose", "fuzzy"] | None
    labels: Names | None
    trim: Names | None
    nested: Literal["all", "outermost", "innermost"] | None
    unpaired: Literal["error", "skip", "empty"] | None
    unreadable: Literal["empty", "error"] | None
    align_text: bool | None
    attribute: Literal["own", "gold"] | None
    validate: bool | None
    rules: bool | None
    validator: Mapping[str, Any] | Names | None
    threshold: Threshold | Iterable[Threshold] | None
    fail_on_warning: bool | None
    protect: Mapping[str, Names] | Names | None
    forgive: Names | None
    no_text: bool | None
    details: bool | None
    mode: ModeLike | Iterable[ModeLike] | None
    min_overlap: float | None
    max_edits: float | None
    link: PathOrFunction | None
    fuzzy: float | None
    nil: Literal["ignore", "score"] | None
    kb_prefixes: Literal["auto", "keep", "drop"] | None
    same: Names | None
    normalize: Steps | Mapping[str, Steps] | None
    beta: float | None
    confidence: float | None
    seed: int | None
    group_by: PathOrFunction | None
    resamples: int | None
