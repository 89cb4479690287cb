"""What the names of keys and columns mean, in JSON, tables and column files alike.

A `…_KEYS` tuple lists names in snake case, and an earlier name wins over a later one. A
`…_HEADER` pattern is for the header of a text file, and is built from the same names.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple
from unicodedata import normalize

from spanwise.core.corpus import Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.text import listing


def _numbered(*nouns: str) -> tuple[str, ...]:
    endings = ("id", "idx", "index", "no", "nr", "num", "number")
    return tuple(f"{noun}_{ending}" for ending in endings for noun in nouns)


def _either(*names: str) -> str:
    return "|".join(names).replace("_", " ?")


# The parts of a document.
TEXT_KEYS = (
    *("text", "full_text", "source_text", "raw_text", "original_text", "document_text"),
    *("doc_text", "sentence", "document", "content", "input", "input_text", "passage", "data"),
)
WORD_KEYS = ("tokens", "tokenized_text", "words")
ID_KEYS = (
    *("id", "doc_id", "document_id", "text_id", "sentence_id", "sent_id", "custom_id"),
    *("example_id", "sample_id", "doc_key", "uid"),
)
META_KEYS = ("meta", "metadata")
_ANNOTATORS = ("annotator", "annotator_id", "annotator_name")
ANNOTATOR_KEYS = (*_ANNOTATORS, "session_id")
TAG_KEYS = (
    *("ner_tags", "tags", "ner_labels", "bio_tags", "iob_tags", "word_labels", "ner_tag", "tag"),
)
SPAN_KEYS = (
    *("spans", "entities", "ents", "ner", "labels", "label", "annotations", "named_entities"),
    *("entity_mentions", "mentions", "extractions", "analyzer_results", "privacy_mask"),
)
REPLY_KEYS = (
    *("response", "reply", "completion", "output", "generation", "generated_text", "answer"),
    *("raw_output", "raw_response", "raw", "llm_output", "llm_response", "model_output"),
    *("results", "result", "choices", "messages"),
)
SURE_REPLY_KEYS = {*REPLY_KEYS} - {"output", "model_output", "result", "results", "answer", "raw"}
"""Scripts also give the other names to tags, and forms to their fields."""
ENTITY_KEYS = (*TAG_KEYS, *SPAN_KEYS, *REPLY_KEYS)
RELATION_KEYS = ("relations", "events")
"""Never scored, but carried along for `convert`."""
DOCUMENT_MARKS = (
    *("spans", "entities", "ents", "tags", "ner_tags", "response", "output", "_input_hash"),
)
"""An object with one of these is a document, and no span."""
VERSION_KEY = "spanwise"
OWN_KEYS = (VERSION_KEY, "provenance", "unannotated")
TOOL_KEYS = {
    *(*OWN_KEYS, *RELATION_KEYS, "masked", "Comments", "sents", "cats", "options", "accept"),
    *("config", "versions", "sessions", "usage", "pos", "pos_tags", "chunk_tags", "upos", "xpos"),
    *("lemmas", "langs", "_task_hash", "_view_id", "_timestamp", "_is_binary", "_session_id"),
}
"""What tools write into a record that is neither entities nor metadata."""
ANSWERS = ("accept", "reject", "ignore")
"""Prodigy's verdicts, under the key `answer`."""

# The columns of a table with a token or a span a row.
TOKEN_KEYS = (
    *("token", "word", "form", "tokens", "words", "forms", "token_text", "word_form"),
    *("char", "chars", "character", "characters"),
)
ROW_TAG_KEYS = (*TAG_KEYS, "ner", "label", "labels", "bio", "iob", "ne", "entity")
_SENTENCES = ("sentence", "sent", "seq", "sequence", "tweet", "utterance", "example", "review")
SENTENCE_KEYS = (
    *_numbered(*_SENTENCES[:2]),
    *_SENTENCES[:2],
    *_numbered(*_SENTENCES[2:]),
    *_SENTENCES[2:],
)
_DOCUMENTS = ("doc", "document", "file", "article", "text")
_DOCUMENT_IDS = (*_numbered(*_DOCUMENTS), *(f"{noun}_name" for noun in _DOCUMENTS))
DOCUMENT_KEYS = (*_DOCUMENT_IDS, "document", "doc", "file", "article")
# A plain `id` comes late, since beside these it numbers the spans.
SPAN_OWNER_KEYS = (*ID_KEYS[1:], "doc", "note_id", "pmid", "filename", "file", "id", *_DOCUMENT_IDS)

# The parts of a span.
_EDGES = (
    *(("start_char", "end_char"), ("char_start", "char_end"), ("start", "end")),
    *(("start_offset", "end_offset"), ("start_position", "end_position"), ("begin", "end")),
    *(("begin_offset", "end_offset"), ("start_idx", "end_idx"), ("start_index", "end_index")),
    *(("start_pos", "end_pos"), ("span_start", "span_end"), ("off0", "off1")),
    ("offset", "length"),
)
_STARTS, _ENDS = {"start", "begin", "starts"}, {"end", "stop", "ends"}
_CHARACTER_WORDS = {"char", "chars", "character", "codepoint"}
_BESIDE_EDGE = {
    *_CHARACTER_WORDS,
    *("offset", "index", "idx", "ix", "pos", "position", "span", "entity", "ent", "mention"),
}
"""With an edge, these words make a name for a character offset, as in `char_start_index`."""
_OTHER_UNITS = {"token", "tok", "word", "byte", "doc", "sent", "sentence", "utf", "utf16"}
_PLACE_WORDS = {"offset", "offsets", "range", "ranges", "interval", "indices", "indexes"}
FRAGMENT_KEYS = ("fragments", "offsets", "span", "position", "pos")
LABEL_KEYS = (
    *("label", "entity_group", "entity_type", "entity_label", "type", "labels", "tag"),
    *("category", "class", "kind", "extraction_class", "ner", "entity"),
)
USUAL_LABELS = {
    *("PER", "PERSON", "ORG", "ORGANIZATION", "ORGANISATION", "LOC", "LOCATION", "GPE", "MISC"),
}
_EXACT_STRINGS = (
    *("text", "entity_value", "entity_text", "span_text", "mention", "surface", "string"),
    *("extraction_text", "entity_name", "entity", "span", "phrase"),
)
# A tokenizer respells `word`, and a `name` or `value` may be a normal form.
STRING_KEYS = (*_EXACT_STRINGS, "name", "value", "word")
_SCORES = ("score", "confidence", "confidence_score", "probability", "prob")
_KB_IDS = (
    *("kb_id", "kb_ids", "kbid", "concept_id", "concept_ids", "cui", "cuis", "umls_cui", "mesh_id"),
    *("wikidata_id", "wikidata", "qid", "wiki_id", "wikipedia_id", "db_id", "normalized_id"),
    *("entity_reference", "identifier"),
)
_ATTRIBUTE_NAMES = dict.fromkeys(_KB_IDS, "kb_id") | {"entity_id": "entity_id"}
SPAN_FLAGS = {"entity", "answer", "deleted", "unpairable"}
"""Keys that change how a span is read, which the fast readers leave to the general one."""
NESTED_ATTRIBUTES = "attributes"
"""A span's key for an object of attributes, whose names are then taken as they are."""
_NO_ATTRIBUTES = {"word", "input_hash", "unpairable", "unnamed_0", ""}

# The two sides.
NEEDS_BOTH = "a file given alone must hold both gold and predictions"
SECOND_FILE = "Give the predictions as a second file."
_SIDE_WORDS: dict[Side, tuple[str, ...]] = {
    "gold": (
        *("gold", "golds", "golden", "true", "trues", "truth", "truths", "groundtruth", "gt"),
        *("reference", "references", "ref", "refs", "expected", "actual", "actuals", "ytrue"),
    ),
    "pred": (
        *("pred", "preds", "predict", "predicts", "predicted", "prediction", "predictions"),
        *("system", "guess", "guessed", "guesses", "hyp", "hyps", "ypred", "yhat"),
    ),
}
_SIDE_HINTS: dict[Side, tuple[str, ...]] = {
    "gold": (
        *("human", "manual", "expert", "annotated", "annotation", "annotations", "annot", "anno"),
        *("target", "targets", "tgt", "correct", "corrected", "real", "oracle", "want", "wanted"),
    ),
    "pred": (
        *("model", "hypothesis", "hypotheses", "hat", "sys", "auto", "machine", "got", "found"),
        *("output", "outputs", "out", "detected", "detections", "extracted", "inferred", "tagger"),
        *("generated", "recognized", "response", "llm", "gpt", "bert", "roberta", "crf", "lstm"),
        *("spacy", "flair", "gliner", "presidio", "ours"),
    ),
}
"""These suggest a side, but are also used for other things."""
_RUN_TOGETHER = re.compile("pred(?!icate|ecessor|efined)")
"""As in `predtag` and `prediccion`."""
_OUTCOMES = ("positive", "positives", "negative", "negatives", "wrong", "false", "missed", "errors")
"""A name such as true_positives speaks of a result, and of neither side."""
_OUTCOME = re.compile(
    "((?P<tp>tp|true_positive|matched|correct|hit)|(?P<fp>fp|false_positive|spurious|extra)"
    "|(?P<fn>fn|false_negative|missed|missing))(s|_spans|_entities|_ents)?"
)
_SYSTEMS = (
    *("system", "model", "run", "detector", "method", "epoch", "seed", "checkpoint", "experiment"),
)
WHOSE = (*_SYSTEMS, "source", "set", "side", "who", "by", "origin")
"""Words in the name of a column that says whose each span is."""
WEAK_PRED_WORDS = ("model", "hypothesis", "hypotheses")
"""These often hold something else than predictions."""
_BESIDE_SIDE = {
    *("", "y", "ground", "model", "entity", "ids", "span", "bio", *ENTITY_KEYS, *ROW_TAG_KEYS),
}

# `named` matches these against a header in lower case, with its words joined by single spaces.
TOKEN_HEADER = _either(*TOKEN_KEYS, "text")
TAG_HEADER = r".*\b(tags?|labels?|ner?|gold|true|pred\w*|bio|iob2?|entity|entities|level)\d*\b.*"
SYNTAX_HEADER = r".*\b([ux]?pos|chunks?)\b.*"
LEVEL_HEADER = r"(\w+ )?(level ?\d+|outer|inner)( \w+)?"
SENTENCE_HEADER = _either(*SENTENCE_KEYS)
TOKEN_NUMBER_HEADER = _either(*_numbered("token", "tok", "word"), "position", "token_position")
DOCUMENT_HEADER = _either(*DOCUMENT_KEYS)
ANNOTATOR_HEADER = _either(*_ANNOTATORS)
SYSTEM_HEADER = rf"({_either(*_SYSTEMS)})( ?(id|name|no|number|version))?"
TEXT_HEADER = rf"(\w+ )?({_either(*TEXT_KEYS[:-1])})|{_either(*WORD_KEYS)}"
ENTITIES_HEADER = "|".join(
    [
        TAG_HEADER,
        rf".*\b({_either(*_SIDE_WORDS['gold'])})\b.*",
        _either(*ENTITY_KEYS, *_SIDE_WORDS["pred"], "mention", "type"),
    ]
)
_UNIT = "( ?(char|offset|pos|position|idx|index|token))?"
START_HEADER = rf"(\w+ )?(start|begin){_UNIT}|(char|span)(start|begin)|off0"
END_HEADER = rf"(\w+ )?(end|stop){_UNIT}|(char|span)end|off1"

_CAMEL = re.compile(r"(?<=[a-z])(?=[A-Z])")
_SEPARATORS = re.compile(r"[\W_]+")


@lru_cache(maxsize=4096)
def canonical(key: object) -> str:
    """A key or column name in snake case: `startOffset` and `Start Offset` are `start_offset`."""
    return _SEPARATORS.sub("_", _CAMEL.sub("_", str(key))).strip("_").lower()


def folded(value: Any) -> Any:
    """A name or a number as text, without its case and the marks around it: ` Gold.` is `gold`.

    Other values stay.
    """
    return canonical(normalize("NFKC", str(value))) if type(value) in (str, int, float) else value


def named(names: Sequence[str] | None, header: str) -> list[int]:
    """The columns whose name matches a `…_HEADER` pattern."""
    return [column for column, name in enumerate(names or ()) if _is_named(name, header)]


@lru_cache(maxsize=4096)
def _is_named(name: str, header: str) -> bool:
    return bool(re.fullmatch(header, _SEPARATORS.sub(" ", name.casefold()).strip()))


def find_key(keys: Iterable[Any], names: Sequence[str]) -> Any:
    """The key that has the earliest of `names`, however it is spelt; or None."""
    written = {canonical(key): key for key in reversed(list(keys))}
    return next((written[name] for name in names if name in written), None)


def stated_key(keys: Sequence[Any], column: str | int, option: str) -> Any:
    """The key that an option names, or numbers from 1."""
    if column in keys and isinstance(column, str):
        return column
    if isinstance(column, int) and 0 < column <= len(keys):
        return keys[column - 1]
    key = find_key(keys, [canonical(column)])
    if key is None:
        raise InputError(
            f"there is no key or column {quote(column)}",
            f"Give {option} one of {listing(map(quote, keys))}.",
        )
    return key


AttributeNames = tuple[tuple[Any, str], ...]
"""Each key as it is written, with the attribute that it gives."""


class SpanKeys(NamedTuple):
    """The key, as written, that holds each part of a span."""

    start: Any
    end: Any
    label: Any
    text: Any
    score: Any
    fragments: Any
    end_is_length: bool
    text_is_reliable: bool
    attributes: AttributeNames


@lru_cache(maxsize=1024)
def span_keys(keys: tuple[Any, ...]) -> SpanKeys:
    """Which of a span's keys give its start, end, label, text, score and fragments."""
    written = {canonical(key): key for key in reversed(keys)}

    def first(names: tuple[str, ...], but: str | None = None) -> str | None:
        return next((name for name in names if name in written and name != but), None)

    complete = (pair for pair in _EDGES if pair[0] in written and pair[1] in written)
    partial = (pair for pair in _EDGES if pair[0] in written or pair[1] in written)
    worded = _worded_edges(list(written))
    # Beside a pair that says it counts characters, a plain `start` counts something else.
    pairs = sorted([*complete, *worded], key=lambda pair: not _in_characters(pair[0]))
    start, end = next(iter(pairs), None) or next(partial, (None, None))
    label, score = first(LABEL_KEYS), first(_SCORES)
    text = first(STRING_KEYS, but=label)
    parts = [
        written.get(name) if name else None
        for name in (start, end, label, text, score, first(FRAGMENT_KEYS))
    ]
    is_exact = text in _EXACT_STRINGS
    # `read_span` sees from their values whether it needs an inexact string, or fragments.
    used = (*parts[:3], parts[4], parts[3] if is_exact else None)
    others = attribute_names(key for key in keys if key not in used)
    return SpanKeys._make([*parts, end == "length", is_exact, others])


def _worded_edges(names: list[str]) -> list[tuple[str, str]]:
    """Pairs of names that differ only in their edge."""
    starts, ends = (
        {
            frozenset(words - edges): name
            for name in reversed(names)
            if (words := {*name.split("_")}) & edges and words - edges <= _BESIDE_EDGE
        }
        for edges in (_STARTS, _ENDS)
    )
    return [(starts[rest], ends[rest]) for rest in starts if rest in ends]


def _in_characters(name: str) -> bool:
    return bool(_CHARACTER_WORDS & {*name.split("_")})


@lru_cache(maxsize=4096)
def is_position(key: Any) -> bool:
    """Whether a span's key says where it lies, in whatever unit. `start_date` does not."""
    name = canonical(key)
    words, marks = {*name.split("_")}, _STARTS | _ENDS | _PLACE_WORDS
    is_worded = bool(words & marks) and words <= marks | _BESIDE_EDGE | _OTHER_UNITS
    return is_worded or name in ("length", "fragments", "index")


def attribute_names(keys: Iterable[Any]) -> AttributeNames:
    """The attributes among a span's unused keys. Those that only restate its place are none."""
    kept = [key for key in keys if not (is_position(key) or canonical(key) in _NO_ATTRIBUTES)]
    rank = {name: index for index, name in enumerate(_KB_IDS)}
    kept.sort(key=lambda key: rank.get(canonical(key), len(rank)))
    return tuple((key, attribute_name(key)) for key in kept)


def attribute_name(key: Any) -> str:
    """`kb_id` or `entity_id` for their other spellings, and else the key as it is."""
    return _ATTRIBUTE_NAMES.get(canonical(key), str(key))


@lru_cache(maxsize=1024)
def leaning(name: Any) -> int:
    """How strongly a name suggests a side: from -2 for gold to 2 for the predictions."""
    words = set(re.findall(r"[^\W\d_]+", canonical(name)))
    if not words.isdisjoint(_OUTCOMES):
        return 0
    for strength, known in ((2, _SIDE_WORDS), (1, _SIDE_HINTS)):
        if lean := words.isdisjoint(known["gold"]) - words.isdisjoint(known["pred"]):
            return strength * lean
    return 1 if any(map(_RUN_TOGETHER.match, words)) else 0


@lru_cache(maxsize=1024)
def side_of(key: Any) -> Side | None:
    """The side whose entities a key plainly names, as `gold_spans` does and `gold_price` not."""
    side: Side = "pred" if leaning(key) > 0 else "gold"
    rest = "_".join(word for word in canonical(key).split("_") if word not in _SIDE_WORDS[side])
    return side if abs(leaning(key)) == 2 and rest in _BESIDE_SIDE else None


def names_entities(key: Any) -> bool:
    return canonical(key) in ENTITY_KEYS or side_of(key) is not None


def says_whose(key: Any, names: Iterable[Any]) -> bool:
    """Whether a column, by its own name or those in it, may say which side or system a row is."""
    is_named = leaning(key) or {*canonical(key).split("_")} & {*WHOSE}
    words = (name for name in names if canonical(name) != "true")  # It is mostly a flag's value.
    return bool(is_named) or any(leaning(word) or outcome_of(word) for word in words)


def outcomes_lacking(names: Iterable[Any]) -> dict[Side, Any]:
    """If these name hits, false alarms and misses, the one whose spans each side lacks."""
    by_outcome = {outcome_of(name): name for name in names}
    if {*by_outcome} != {"tp", "fp", "fn"}:
        return {}
    return {"gold": by_outcome["fp"], "pred": by_outcome["fn"]}


def outcome_of(name: Any) -> str | None:
    """For a name or value that says how a span fared, "tp", "fp" or "fn"."""
    found = _OUTCOME.fullmatch(canonical(name))
    return next((each for each in ("tp", "fp", "fn") if found and found[each]), None)


def is_output(key: Any) -> bool:
    return side_of(key) == "pred" or (canonical(key) in REPLY_KEYS and key != "answer")
