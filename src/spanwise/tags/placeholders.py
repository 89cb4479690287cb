"""What stands in place of a tag: padding, markers, and other spellings of O."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from spanwise.core.arrays import Ints
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus
from spanwise.core.exceptions import InputError
from spanwise.core.messages import quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.core.spans import Spans
from spanwise.core.tokens import OUTSIDE, PackedWords, Tagging, Tokens
from spanwise.tags.decode import Locator
from spanwise.tags.parsing import has_affix, is_outside, label_of

# The kinds in `Tokens.placeholder`. Each reads as O until the side that it is on is known.
RESPELT = 1
"""The input's own way to write O."""
UNKNOWN = 2
"""No answer: a prediction of no entity, but in gold a gap."""
MARKER = 3
"""A position that is no word, such as padding."""
STATED = 4
"""A tag that `--outside` names, which leaves no trace."""

BLANKS = ("", "_", "-")
_OUTSIDE_WORDS = (
    *("other", "others", "outside", "out", "none", "null", "nil", "nan", "na", "n/a", "no"),
    *("non-entity", "non_entity", "not_entity", "no_entity", "notag", "no_tag"),
)
_MARKER = re.compile(
    r"\[(pad|cls|sep|mask)\]|</?(pad|s|cls|sep|start|stop|end|bos|eos)>|_+pad_*|-pad-|-100", re.I
)
# Among bare labels, these could be labels.
_MARKERS_AMONG_PREFIXED = ("X", "IGN", "IGNORE", "PAD", "pad")
_UNKNOWN = ("<unk>", "[unk]")
_MARKER_WORDS = frozenset(("[CLS]", "[SEP]", "[PAD]", "<PAD>", "<pad>"))
_ENOUGH_TOKENS = 10


def is_filler(tag: str, among_prefixed: bool = False) -> bool:
    """Whether a tag is one of a model's special symbols, such as [PAD] or <unk>."""
    name = label_of(tag)
    return (
        bool(_MARKER.fullmatch(name))
        or name.lower() in _UNKNOWN
        or (among_prefixed and tag in _MARKERS_AMONG_PREFIXED)
    )


def may_mean_outside(tag: str) -> bool:
    return tag in BLANKS or tag in ("0", "O") or tag.casefold() in _OUTSIDE_WORDS


def prefixed_outsides(tags: Collection[str]) -> set[str]:
    """B-O, I-O and the like, unless O is one of several one-letter labels, as in CNEC."""
    found = {tag for tag in tags if tag == "O-O" or (has_affix(tag) and label_of(tag) == "O")}
    others = {label_of(tag) for tag in tags if has_affix(tag)} - {"O"} if found else ()
    return set() if "O" in tags and others and all(len(each) == 1 for each in others) else found


@lru_cache(maxsize=4096)
def _is_ordinary(tag: str) -> bool:
    """Whether a tag is O, or has a prefix and a label that can be no placeholder."""
    has_label = has_affix(tag) and not (is_filler(tag, True) or may_mean_outside(label_of(tag)))
    return tag == "O" or (has_label and label_of(tag) != "O" and tag != "O-O")


def placeholder_kinds(
    codes: Ints, written: Sequence[object], where: Locator, options: ReadOptions, known: set[str]
) -> list[int]:
    """For each distinct tag, which kind of placeholder it is, or 0 if it is a real tag.

    `codes` has each token's index into `written`, where 0 is O. `known` holds the tags of the
    input's other parts.
    """
    texts = {code: tag.strip() for code, tag in enumerate(written) if code and isinstance(tag, str)}
    tags = {"O" if is_outside(tag) else tag for tag in (*texts.values(), *known)}
    if not options.outside and all(map(_is_ordinary, tags)):
        return [0] * len(written)
    has_o = not codes.all()
    if has_o:
        tags.add("O")
    is_prefixed = any(map(has_affix, tags))
    has_model_tags = is_prefixed or any(map(_MARKER.fullmatch, tags))
    stated = {*(options.outside or ())} - {"O"}
    may_guess = "O" not in (options.outside or ())
    respelt = prefixed_outsides(tags) if may_guess else set()
    has_outside = respelt or "O" in tags or stated & {*tags, *map(label_of, tags)}
    has_first_o = has_o and "O" not in known
    if may_guess and not has_outside:
        words = {code: tag for code, tag in texts.items() if not is_filler(tag, has_model_tags)}
        respelt = _spelling_of_outside(codes, words, known, where, options)
    elif may_guess and has_first_o and not is_prefixed:
        earlier = sorted(tag for tag in known - stated if tag.casefold() in _OUTSIDE_WORDS)
        if earlier:
            raise InputError(
                f"the first O comes here, so {quote(earlier[0])} was wrongly taken to stand for it",
                "It may be a label.",
                where(int(np.argmin(codes))),
                [choice(None, outside="O")],
            )
    kinds = [0] * len(written)
    for code, tag in texts.items():
        if tag in stated or label_of(tag) in stated:
            kinds[code] = STATED
        elif tag in respelt:
            kinds[code] = RESPELT
        elif tag in ("_", "-") or label_of(tag).lower() in _UNKNOWN:
            kinds[code] = UNKNOWN
        elif is_filler(tag, has_model_tags):
            kinds[code] = MARKER
    return kinds


def _spelling_of_outside(
    codes: Ints, texts: dict[int, str], known: set[str], where: Locator, options: ReadOptions
) -> set[str]:
    """Among tags of which none is O, the one that stands for it."""
    tags = {*texts.values(), *known}
    if not texts or all(tag in BLANKS or tag.isdecimal() or is_filler(tag) for tag in tags):
        return set()
    counts = np.bincount(codes)
    order = sorted(texts, key=lambda code: -counts[code])
    # A single empty cell is more likely a line that was cut off.
    spellings = [
        *(texts[code] for code in order if texts[code] or counts[code] > 1),
        *sorted(known),
    ]
    for tag in spellings:
        if may_mean_outside(tag):
            return {tag}
    name, total = label_of(texts[order[0]]), counts[order].sum()
    share = sum(counts[code] for code in order if label_of(texts[code]) == name) / total
    is_suspect = may_mean_outside(name) or not (has_affix(texts[order[0]]) or options.scheme)
    is_most_of_many = total >= _ENOUGH_TOKENS and share > 0.5
    if is_suspect and len(name) > 1 and is_most_of_many:
        raise InputError(
            f"no tag is O, and most are {quote(name)}",
            "That may mean no entity, or be a label.",
            where(int(np.argmax(codes == order[0]))),
            [choice(None, outside=name), choice(None, outside="O")],
        )
    return set()


def with_lone_markers(corpus: Corpus, other: Corpus) -> Corpus:
    """Take X and the like for markers in a side without entities, if the other has prefixed tags.

    By itself, such a side looks as if it had bare labels.
    """
    tokens, tagging = corpus.tokens, corpus.tagging
    if tokens is None or tagging is None or other.tagging is None:
        return corpus
    own, theirs = (side.vocabulary[1:] for side in (tagging, other.tagging))
    if not own or not all(str(tag) in _MARKERS_AMONG_PREFIXED for tag in own):
        return corpus
    if not any(tag.prefix for tag in theirs) or {*other.labels} & {*corpus.labels}:
        return corpus
    kinds = np.where(tagging.codes > 0, MARKER, tokens.placeholders()).astype(np.uint8)
    return corpus.replaced(
        tokens=replace(tokens, placeholder=kinds),
        tagging=Tagging(np.zeros_like(tagging.codes), (OUTSIDE,)),
        spans=Spans.empty(),
    )


def marker_words(tokens: Tokens) -> Ints:
    """The rows of words such as [CLS]. They come at the edges of sentences, if they come at all."""
    if (words := tokens.words) is None:
        return np.zeros(0, np.int64)
    filled = tokens.counts > 0

    def among(rows: Ints) -> Ints:
        """Those of these rows whose word is a marker."""
        if isinstance(words, PackedWords):
            rows = rows[words.end[rows] - words.start[rows] == 5]
            first = np.frombuffer(words.data, np.uint8).take(words.start[rows])
            rows = rows[(first == ord("[")) | (first == ord("<"))]
            found = words[rows]
        else:
            found = list(map(words.__getitem__, rows.tolist()))
        return rows[np.fromiter(map(_MARKER_WORDS.__contains__, found), bool, len(rows))]

    at_edges = among(np.concatenate([tokens.bounds[:-1][filled], tokens.bounds[1:][filled] - 1]))
    return among(np.arange(len(tokens))) if len(at_edges) else at_edges


def place_of(corpus: Corpus, row: int) -> str:
    """The place of a token, for a message."""
    assert corpus.tokens is not None
    doc, token = corpus.token_at(row)
    place = corpus.where(doc, corpus.line_of(doc, token))
    return place if corpus.tokens.line is not None else f"{place}, token index {token}"


def count_notice(corpus: Corpus, rows: Ints, code: str, summary: str, advice: str = "") -> Notice:
    """A warning that counts some tokens."""
    return Notice.of_rows(code, summary, partial(place_of, corpus), rows, advice, level="warning")


def without_placeholder_notice(corpus: Corpus) -> Corpus:
    kept = tuple(notice for notice in corpus.notices if notice.code != "placeholder_tags")
    return replace(corpus, notices=kept)


def refuse_gaps_in_gold(gold: Corpus) -> None:
    """Stop at the first gold tag that gives no answer."""
    kinds = None if gold.tokens is None else gold.tokens.placeholder
    if kinds is not None and len(rows := np.flatnonzero(kinds == UNKNOWN)):
        raise InputError(
            "this gold tag is a placeholder (_, - or <unk>), so it is unknown whether there is an "
            "entity",
            "Placeholders may mean no entity. If they mark what is not to be scored, write [PAD].",
            place_of(gold, rows[0]),
            [choice("gold", outside="_,-,<unk>")],
        )
