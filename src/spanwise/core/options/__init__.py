"""The shared options, for Python, the command line and the signature.

To add one, give it a field here and a type in `keywords.py`. Its group decides which functions take
it, in `functions.py`, and the flags of the commands follow from that.
"""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from numbers import Integral
from typing import Any, NamedTuple

from spanwise.core.choices import SIDES, Side
from spanwise.core.exceptions import InputError, OptionError
from spanwise.core.labels import LabelMap
from spanwise.core.options import declaring as kinds
from spanwise.core.options.declaring import COLUMN, LABEL_PAIRS, NAME, RATIO, SWITCH, Kind
from spanwise.core.options.declaring import TRIMS as TRIMS
from spanwise.core.options.keywords import SharedKeywords

READING, CONVENTIONS, PREDICTIONS = "Reading", "Conventions", "Filtering predictions"
SECRETS, PRIVACY, OUTPUT = "What must be hidden", "Privacy", "Output"
MODES, CERTAINTY = "Modes", "Certainty"


class Declaration(NamedTuple):
    """How an option is checked and shown. `signed` says whether it is part of the signature."""

    metavar: str
    check: kinds.Check
    repeatable: bool
    group: str
    help: str
    signed: bool


def _option(
    group: str, kind: Kind | None, help: str, default: Any = None, signed: bool = True
) -> Any:
    """Declare an option. Without a `kind`, it takes the choices of its type in `SharedKeywords`."""
    default = False if kind is SWITCH else default
    return field(default=default, metadata={"kind": kind, "declared": (group, help, signed)})


def _choice(group: str, help: str, default: str | None = None) -> Any:
    return _option(group, None, help, default)


@dataclass(frozen=True)
class ReadOptions:
    """What describes one input. Each can be given for one side, as `gold_NAME` or `pred_NAME`."""

    input_format: str | None = _option(
        READING, NAME, "The format, instead of detecting it.", signed=False
    )
    field: tuple[str, ...] | None = _option(
        READING,
        kinds.FIELD_PATHS,
        f"The key or JMESPath of a record's part. NAME is one of {', '.join(kinds.FIELD_NAMES)}.",
    )
    scheme: str | None = _option(
        READING,
        NAME,
        "The tag scheme, instead of detecting it: IO, IOB1, IOB2, IOE1, IOE2, IOBES, BILOU, BMES.",
        signed=False,
    )
    tag_column: tuple[str | int, ...] | None = _option(
        READING,
        kinds.COLUMNS,
        "The column of tags: a header name or a number from 1. Several are nesting levels.",
    )
    token_column: str | int | None = _option(READING, COLUMN, "The column of tokens.")
    kb_column: str | int | None = _option(READING, COLUMN, "The column of knowledge-base ids.")
    outside: tuple[str, ...] | None = _option(
        READING, Kind("TAG,…", kinds.names_in), "The tags that mean no entity, as O does."
    )
    sheet: str | int | None = _option(
        READING, Kind("NAME", COLUMN.check), "The sheet of a workbook: a name or a number from 1."
    )
    tag_names: tuple[str, ...] | None = _option(
        READING, Kind("O,B-X,…", kinds.tag_names), "The tags that integers stand for, in order."
    )
    offsets: str | None = _choice(READING, "How offsets were counted, instead of detecting it.")
    encoding: str | None = _option(
        READING, Kind("NAME", kinds.encoding), "The encoding of text files, if not UTF-8."
    )
    annotator: str | None = _option(
        READING, NAME, "Whose labels to read from an export with several."
    )
    span_group: str | None = _option(
        READING, Kind("KEY", str), "The spaCy span group to read instead of the entities."
    )
    skip_faulty: bool | None = _option(
        READING,
        Kind("", lambda value: kinds.true_or_false(value) or None),
        "Go on past faulty spans: gold's are left out, and predicted ones are spurious.",
    )
    date_order: str | None = _choice(
        READING, "How --normalize date reads 03/04/2024, if nothing else settles it."
    )
    decimal_mark: str | None = _choice(
        READING, "How --normalize number reads 1.234, if nothing else settles it."
    )
    as_values: bool = False
    """No option. It is set where the headline mode needs only values, and no place for them."""

    @property
    def paths(self) -> dict[str, str]:
        """The paths of `--field` by name."""
        return {name: path for name, _, path in (each.partition("=") for each in self.field or ())}


@dataclass(frozen=True)
class Options:
    """The options of an evaluation, checked and in canonical form. Build it with `Options.of`."""

    labels: tuple[str, ...] | None = _option(
        CONVENTIONS, Kind("A,B", kinds.sorted_names), "Score only these labels."
    )
    label_map: LabelMap | None = _option(
        CONVENTIONS,
        LABEL_PAIRS,
        "Rename a label on both sides. FROM may hold *. Also takes a CSV or JSON file.",
    )
    gold_label_map: LabelMap | None = _option(
        CONVENTIONS, LABEL_PAIRS, "Rename in gold alone, before --label-map."
    )
    pred_label_map: LabelMap | None = _option(
        CONVENTIONS, LABEL_PAIRS, "Rename in the predictions alone, before --label-map."
    )
    hierarchy: LabelMap | None = _option(
        CONVENTIONS,
        LABEL_PAIRS._replace(metavar="CHILD=PARENT"),
        "Accept a finer label where gold has a coarser one. Also takes a CSV or JSON file.",
    )
    repair: str = _choice(
        CONVENTIONS, "What an illegal run of predicted tags becomes.", "conlleval"
    )
    attribute: str = _choice(CONVENTIONS, "Whose label a paired prediction counts under.", "own")
    trim: tuple[str, ...] = _option(
        CONVENTIONS,
        Kind("A,B", kinds.trims),
        f"Strip these from the edges of spans: {', '.join(TRIMS)}.",
        default=(),
    )
    nested: str = _choice(CONVENTIONS, "Which of nested spans to keep.", "all")
    unpaired: str = _choice(
        CONVENTIONS,
        "A document on one side only: stop, skip it, or count the other side as empty.",
        "error",
    )
    align_text: bool = _option(
        CONVENTIONS,
        SWITCH,
        "Let the predictions lie on another version of the text, and carry them onto gold's.",
    )
    occurrences: str = _choice(
        CONVENTIONS,
        "A string without offsets marks one occurrence each time it is listed, or all of them.",
        "listed",
    )
    locate: str = _choice(
        CONVENTIONS,
        "How a predicted string is found in the text. Loose ignores case, accents and the shapes "
        "of quotes and dashes; fuzzy also allows small edits.",
        "exact",
    )
    unreadable: str | None = _choice(
        CONVENTIONS,
        "A model's reply that cannot be read: count it as empty, or stop. By default it counts as "
        "empty, but the run stops if most replies cannot be read.",
    )
    threshold: Any = _option(
        PREDICTIONS,
        Kind("VALUE", lambda value: value, repeatable=True),
        "Drop predictions that score less: 0.8, LABEL=0.6, or a thresholds file.",
    )
    validate: bool = _option(PREDICTIONS, SWITCH, "Drop predictions that fail validation.")
    rules: bool = _option(PREDICTIONS, SWITCH, "Add what patterns find and validators confirm.")
    validator: dict[str, Any] | None = _option(
        PREDICTIONS,
        Kind("LABEL=NAME", kinds.assignments, repeatable=True),
        "Bind a label to a validator.",
    )
    fail_on_warning: bool = _option(
        CONVENTIONS,
        SWITCH,
        "Exit with 1 if there is a warning. In Python, raise InputError.",
        signed=False,
    )
    protect: dict[str, tuple[str, ...]] | None = _option(
        SECRETS,
        Kind("KEY=A,B", kinds.protected_values, repeatable=True),
        "Only gold spans with these values of an attribute, or of label, are secret.",
    )
    forgive: tuple[str, ...] | None = _option(
        SECRETS, Kind("A,B", kinds.whole_words), "Words, such as titles, that may be left showing."
    )
    mask: bool = _option(PRIVACY, SWITCH, "Show the shape of entities only.", signed=False)
    no_text: bool = _option(PRIVACY, SWITCH, "Show no text at all.", signed=False)
    details: bool = _option(
        OUTPUT, SWITCH, "Print all figures, and not only a screenful.", signed=False
    )
    mode: tuple[Any, ...] = _option(
        MODES,
        Kind("NAME", kinds.modes, repeatable=True),
        "Add a mode; the first is the headline: strict, exact, partial, type, overlap, soft, "
        "fair, surface, similar, set, kb, kb_set, attributes, link, or MODULE:FUNCTION.",
        default=(),
    )
    min_overlap: float = _option(
        MODES, RATIO, "The least intersection over union that the overlap mode accepts.", 0.5
    )
    max_edits: float | None = _option(
        MODES,
        RATIO,
        "The edits allowed between two strings, as a share of gold's length: 0.3 in the similar "
        "mode unless given.",
    )
    beta: float | None = _option(
        MODES,
        kinds.POSITIVE,
        "Also report F-beta, which weighs recall this many times as much as precision.",
    )
    link: Any = _option(
        MODES,
        Kind("FILE", kinds.path_or_function),
        "Score linking to this catalogue: a CSV file of id, name and aliases.",
    )
    fuzzy: float | None = _option(
        MODES,
        kinds.POSITIVE_RATIO,
        "Link a string to the nearest name that is at least this similar, from 0 to 1.",
    )
    nil: str = _choice(
        MODES, "Whether the kb mode leaves out spans with no entry, or scores them.", "ignore"
    )
    kb_prefixes: str = _choice(
        MODES,
        "Whether an id's prefix or URL stem counts; auto drops one that a side lacks.",
        "auto",
    )
    same: tuple[str, ...] | None = _option(
        MODES,
        Kind("KEY,KEY", kinds.attribute_keys, repeatable=True),
        "Score the attributes mode, in which spans must also agree in these attributes.",
    )
    normalize: dict[str, tuple[Any, ...]] | None = _option(
        MODES,
        Kind("A,B", kinds.normalizing_steps, repeatable=True),
        "Differences that the set mode ignores, for all labels or as LABEL=A,B: "
        f"{', '.join(kinds.STEPS)}, or MODULE:FUNCTION.",
    )
    group_by: Any = _option(
        CERTAINTY,
        Kind("FIELD", kinds.path_or_function),
        "The independent units: meta.FIELD, file, or none for each sentence. Default: the "
        "documents that the input marks.",
    )
    confidence: float = _option(
        CERTAINTY, kinds.LEVEL, "The confidence level of intervals, bounds and tests.", 0.95
    )
    resamples: int = _option(
        CERTAINTY, kinds.RESAMPLES, "How many resamples a test of significance draws.", 10_000
    )
    seed: int = _option(CERTAINTY, kinds.SEED, "The seed for whatever is drawn at random.", 0)

    gold: ReadOptions = ReadOptions()
    pred: ReadOptions = ReadOptions()
    label_set: tuple[str, ...] | None = None
    """The labels of all gold, which replies are read with. None if the gold at hand is all."""
    label_set_may_grow: bool = False
    """Whether gold that is yet to come may use other labels, as in an `Evaluator`."""
    spellings: tuple[str, ...] | None = ()
    """Labels as they are to be spelt, where other documents decide that; None keeps all apart."""
    hidden_labels: dict[str, str] = field(default_factory=dict, compare=False, repr=False)
    """By `label_key`, the name of each label that masking has hidden so far in this process."""
    as_written: bool = False
    """Whether gold is read without versions, to match a baseline or verdicts stored that way."""

    @classmethod
    def of(cls, **given: Any) -> Options:
        """Check keyword arguments. None means "not given"."""
        checked: dict[str, Any] = {}
        for name, value in given.items():
            if name not in DECLARED:
                raise unknown_option(name)
            if value is not None:
                try:
                    checked[name] = DECLARED[name].check(value)
                except ValueError as expected:
                    cause = f"{flag(name)} cannot be {value!r}"
                    raise InputError(cause, f"Give {expected}.") from None
        sides: dict[str, Any] = {}
        for side in SIDES:
            reading: Any = {
                name: checked.get(f"{side}_{name}", checked.get(name)) for name in READ_OPTIONS
            }
            # A side's own paths add to the shared ones.
            paths = (*checked.get("field", ()), *checked.get(f"{side}_field", ()))
            by_name = {path.partition("=")[0]: path for path in paths}
            sides[side] = ReadOptions(**reading | {"field": tuple(by_name.values()) or None})
        return cls(**sides, **{name: checked[name] for name in SHARED_OPTIONS if name in checked})

    def reading(self, side: Side) -> ReadOptions:
        return self.gold if side == "gold" else self.pred

    def renamed(self, label: str, side: Side) -> str:
        """A label after its side's own map, and then the map for both sides."""
        for renames in (getattr(self, f"{side}_label_map"), self.label_map):
            label = (renames and renames.find(label)) or label
        return label

    @property
    def encoding(self) -> str | None:
        """The encoding of files that are neither side, such as a catalogue or a label map."""
        return self.gold.encoding if self.gold.encoding == self.pred.encoding else None

    @property
    def hides_text(self) -> bool:
        return self.mask or self.no_text


def _declarations(owner: Any) -> dict[str, Declaration]:
    """The options that the fields of a dataclass declare, by name."""
    declarations = {}
    for each in (each for each in fields(owner) if each.metadata):
        kind = each.metadata["kind"] or kinds.one_of(SharedKeywords.__annotations__[each.name])
        declarations[each.name] = Declaration(*kind, *each.metadata["declared"])
    return declarations


READ_OPTIONS = _declarations(ReadOptions)
SHARED_OPTIONS = _declarations(Options)
DECLARED = {
    **READ_OPTIONS,
    **{f"{side}_{name}": each for side in SIDES for name, each in READ_OPTIONS.items()},
    **SHARED_OPTIONS,
}


def unknown_option(name: str) -> OptionError:
    from difflib import get_close_matches

    close = get_close_matches(name, DECLARED, 1)
    hint = f"; did you mean {close[0]!r}?" if close else ""
    return OptionError(f"there is no option {name!r}{hint}")


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} cannot be {value!r}", f"Give one of {', '.join(choices)}.")


def chosen_names(
    name: str, given: Iterable[str] | str, choices: tuple[str, ...]
) -> tuple[str, ...]:
    """The choices that a list or a string with commas names, in their own order."""
    listed = given if isinstance(given, str) else ",".join(given)
    chosen = {each.strip().lower().replace("-", "_") for each in listed.split(",")} - {""}
    for each in sorted(chosen):
        check_choice(name, each, choices)
    return tuple(each for each in choices if each in chosen)


def check_limit(limit: object) -> None:
    """Refuse a limit on listed examples that is neither None nor a whole number from 0."""
    is_count = isinstance(limit, Integral) and not isinstance(limit, bool) and int(limit) >= 0
    if limit is not None and not is_count:
        raise InputError(f"--limit cannot be {limit!r}", "Give a whole number, 0 or more.")
