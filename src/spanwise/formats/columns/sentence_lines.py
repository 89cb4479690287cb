"""Files with a sentence a line: tags alone, word/TAG, words beside tags, or words above ranges."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, pairwise

from spanwise.core.account import Account
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import Doubt, InputError
from spanwise.core.messages import how_many, quote
from spanwise.core.notices import Notice
from spanwise.core.options import ReadOptions
from spanwise.formats.builder import CorpusBuilder, RawSpan
from spanwise.formats.columns.profile import mostly
from spanwise.formats.columns.separators import split
from spanwise.formats.columns.token_tables import Lines
from spanwise.formats.detect.profile import are_tags, is_tag
from spanwise.formats.offsets import as_settled
from spanwise.tags.parsing import label_of
from spanwise.tags.placeholders import is_filler, may_mean_outside
from spanwise.tags.tagged import with_tags

Reader = Callable[[Lines, ReadOptions, Side], Iterable[Corpus]]

_SENTENCES_AT_ONCE = 20_000
_MOST_TAG_COLUMNS = 8
_RANGE = re.compile(r"(\d{1,9}),(\d{1,9})(?:,\d+,\d+)? ([^\s|]+)")
_RANGES = re.compile(rf"{_RANGE.pattern}(\|{_RANGE.pattern})*")
_ENOUGH_RANGES = 50
_RUN_ON = re.compile(r"/(O|[A-Z]{3,})[^\w\s/-]")


Sentence = tuple[int, list[str] | None, list[str]]
"""Its line, any words, and its tags."""


def sentence_reader(
    source: Lines, lines: list[str], options: ReadOptions, side: Side | None
) -> Reader | None:
    """The reader that fits a file's first `lines`, if any. `side` is None for a file with both."""
    for outside in filter(None, options.outside or ()):  # For this test, each stands as O.
        lines = [re.sub(rf"(?<![^\s/|_]){re.escape(outside)}(?!\S)", "O", line) for line in lines]
    filled = [line for line in lines if line.strip() and not _is_note(line)]
    rows = [split(line, None) for line in filled]
    items = list(chain(*rows))
    for at, (above, line) in enumerate(pairwise(lines)):
        if _fits_above(line, above) and not any(is_tag(row[-1]) for row in rows[:3]):
            has_parts_of_speech = at > 0 and len(lines[at - 1].split()) == len(above.split())
            return partial(_read_ranges, has_parts_of_speech)
    if not mostly(len(row) > 1 for row in rows):
        return None
    words, tags = rows[::2], rows[1::2]
    is_paired = mostly(len(a) == len(b) for a, b in zip(words, tags, strict=False))
    # In a column file the rows of "words" end in tags too.
    has_words = not (all(is_tag(row[-1]) for row in words) or _are_tags_alone(words))
    if is_paired and has_words and _are_tags_alone(tags):
        return partial(_read, "words above tags", _above)
    are_ids = all(item.removeprefix("-").isdecimal() for item in items)
    if _are_tags_alone(rows) or (are_ids and (options.tag_names or len({*map(len, rows)}) > 1)):
        is_lines = _are_sentences(source, lines, rows, options, side)
        return partial(_read, "tags alone", _tags_alone) if is_lines else None
    for mark in "/|_":
        counts = [item.count(mark) for item in items if mark in item]
        if len(counts) > 0.9 * len(items):
            pattern = _word_and_tag(mark, min(*counts, _MOST_TAG_COLUMNS))
            if _hold_tags(each[2] for each in map(pattern.fullmatch, items) if each):
                return partial(_read, f"word{mark}TAG", partial(_joined, pattern, mark))
    cells = _words_and_tags(filled)
    return _beside_reader(*cells) if len(cells) == 2 else None


def readers_of_both_sides(lines: list[str]) -> list[Reader]:
    """The readers of gold and the predictions, if each line has its words and the tags of both.

    Two opinions give many tokens the same tag, as layers and levels of nesting do not.
    """
    filled = [line for line in lines if line.strip() and not _is_note(line)]
    if not filled or len(cells := _words_and_tags(filled)) != 3:
        return []
    words, gold, pred = cells
    rows = [row for row in map(_cells, filled) if len(row) > pred]
    pairs = chain(*(zip(row[gold].split(), row[pred].split(), strict=False) for row in rows))
    agree = [own == other for own, other in pairs if not may_mean_outside(own)]
    are_sides = 4 * sum(agree) > len(agree)
    return [_beside_reader(words, gold), _beside_reader(words, pred)] if are_sides else []


def _beside_reader(words: int, tags: int) -> Reader:
    return partial(_read, "words beside tags", partial(_beside, words, tags))


def _is_note(line: str) -> bool:
    """Whether a line is a document's mark, or a comment such as `# id = 7`."""
    return line.startswith("-DOCSTART-") or bool(re.match(r"# [\w.: ]{1,60} =( |$)", line))


def _hold_tags(given: Iterable[str]) -> bool:
    """Whether the items are tags, among which another word may stand for O."""
    items = Counter(given)
    [(usual, _)] = items.most_common(1) or [("", 0)]
    outside = usual if may_mean_outside(usual) else "O"
    return are_tags("O" if item == outside else item for item in items.elements())


def _are_tags_alone(rows: Sequence[Sequence[str]]) -> bool:
    """Whether the rows hold tags and no words.

    Bare labels count if O is most usual. Unless they are in capitals, O must also start a row, as
    it would not in a column of words.
    """
    counts = Counter(chain(*rows))
    bare = [x for x in counts if not (is_tag(x) or is_filler(x) or may_mean_outside(x))]
    if 10 * sum(map(counts.__getitem__, bare)) < counts.total():
        return _hold_tags(chain(*rows))
    is_uneven = len({*map(len, rows)}) > 1 and ["O"] in (row[:1] for row in rows)
    outside = max((n for item, n in counts.items() if may_mean_outside(item)), default=0)
    if all(map(str.isupper, bare)):
        return 3 * outside > counts.total()
    return is_uneven and 2 * outside > counts.total()


def _are_sentences(
    source: Lines, lines: list[str], rows: list[list[str]], options: ReadOptions, side: Side | None
) -> bool:
    """Whether lines of nothing but tags are sentences, and not tokens with several columns."""
    lengths, text = Counter(map(len, rows)), "\n".join(line.strip() for line in lines).strip()
    is_stated = (options.input_format or "").lower() == "lines"
    is_uneven = len(lengths) > 2 and any(row[1:] and "O" in row for row in rows)
    if is_stated or is_uneven or max(lengths) > _MOST_TAG_COLUMNS:
        return True
    if options.tag_column or ("\n\n" in text and re.search(r".\n.", text)):
        return False
    if len(lengths) > 1 or side is None:
        return len(lengths) > 1
    along, down = _orphans(rows), _orphans(list(zip(*rows, strict=True)))
    if along >= down and "\t" in text:
        return False
    if along != down and not min(along, down):
        return not along
    raise Doubt(
        f"every line has {len(rows[0])} tags, so a line may be a sentence or a token",
        "",
        source.where(),
        [choice(side, input_format="lines"), choice(side, input_format="columns")],
    )


def _orphans(sequences: Sequence[Sequence[str]]) -> int:
    """How many I- tags go on with nothing."""
    pairs = (pair for tags in sequences for pair in pairwise(["O", *tags]))
    return sum(tag[:2] == "I-" and label_of(tag) != label_of(before) for before, tag in pairs)


def _filled_lines(source: Lines) -> Iterator[tuple[int, str]]:
    return ((n, line) for n, line in source.lines() if line.strip() and not _is_note(line))


def _tags_alone(source: Lines) -> Iterator[Sentence]:
    return ((n, None, line.split()) for n, line in _filled_lines(source))


def _word_and_tag(mark: str, depth: int) -> re.Pattern[str]:
    """The pattern of a word and its tag, with `depth` marks and so perhaps more parts between.

    A word may hold the mark, and so may a prefixed tag.
    """
    sign = re.escape(mark)
    between = rf"(?:{sign}[^{sign} \t]+)" * (depth - 1) if mark != "_" else ""
    tag = rf"[BIESLUM]-[^ \t]+|[^{sign} \t]+"
    return re.compile(rf"(?<![^ \t])([^ \t]+?){between}{sign}({tag})(?![^ \t])")


def _joined(pattern: re.Pattern[str], mark: str, source: Lines) -> Iterator[Sentence]:
    """Sentences in which each word has its tag after the `mark`."""
    for number, line in _filled_lines(source):
        pairs, items = pattern.findall(line), split(line, None)
        if len(pairs) < len(items) or (mark == "/" and _RUN_ON.search(line)):
            odd = next(x for x in items if not pattern.fullmatch(x) or _RUN_ON.search(x))
            raise InputError(
                f"{quote(odd)} is not one word with its tag",
                f"Write every word as word{mark}TAG, with spaces between them.",
                source.where(number),
            )
        words, tags = zip(*pairs, strict=True)
        yield number, list(words), list(tags)


def _cells(line: str) -> list[str]:
    """A line's cells. A sentence may start with a quotation mark, so all are quoted or none."""
    is_quoted = line[:1] == line[-1:] == '"' and '"\t"' in line
    return split(line, "\t") if is_quoted else line.replace("|||", "\t").split("\t")


def _words_and_tags(lines: list[str]) -> list[int]:
    """The cell that holds a sentence's words, then those that hold its tags; or none."""
    rows = [[cell.split() for cell in _cells(line)] for line in lines]
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    tagged = [at for at in range(width) if _hold_tags(chain(*(row[at] for row in rows)))]
    for words in (at for at in range(width) if tagged and at not in tagged):
        if 2 * sum(len(row[words]) == len(row[tagged[0]]) > 1 for row in rows) > len(lines):
            return [words, *tagged]
    return []


def _beside(words: int, tags: int, source: Lines) -> Iterator[Sentence]:
    """Sentences with their words in the cell number `words`, and their tags in another."""
    for number, line in _filled_lines(source):
        cells = _cells(line) + [""] * max(words, tags)
        yield number, split(cells[words], None), cells[tags].split()


def _above(source: Lines) -> Iterator[Sentence]:
    """Sentences with their tags on the next line."""
    lines = _filled_lines(source)
    for number, line in lines:
        below, tags = next(lines, (number, ""))
        yield below, split(line, None), tags.split()


def _read(
    layout: str,
    sentences_of: Callable[[Lines], Iterator[Sentence]],
    source: Lines,
    options: ReadOptions,
    side: Side,
) -> Iterator[Corpus]:
    """Read the sentences, some thousands at a time. `layout` names how they are written."""
    sentences, before, known = sentences_of(source), 0, set[str]()
    while part := list(islice(sentences, _SENTENCES_AT_ONCE)):
        builder = CorpusBuilder("lines", options, source.name, "token")
        for line, words, _ in part:
            builder.add(words=words, line=line)
        corpus = with_tags(builder.build(before), [tags for *_, tags in part], options, known)
        account = Account.of([None if part[0][1] is None else "words", "tags"])
        details = {"layout": f"a sentence a line, {layout}"}
        yield replace(corpus, details=details, account=account)
        before += len(part)


def _is_ranges(line: str) -> bool:
    return bool(_RANGES.fullmatch(line.strip()))


def _fits_above(line: str, above: str) -> bool:
    """Whether a line lists ranges of the words above it. The token 10,000 and its tag do not."""
    ranges = _RANGE.findall(line) if _is_ranges(line) else []
    return any(int(start) <= int(end) <= len(above.split()) > 0 for start, end, _ in ranges)


def _read_ranges(
    has_parts_of_speech: bool, source: Lines, options: ReadOptions, side: Side
) -> Iterator[Corpus]:
    """Read words above ranges such as `0,1 ORG|0,0 LOC`, as NNE, GENIA and ACE have them."""
    builder, lines = CorpusBuilder("lines", options, source.name, "token"), source.lines()
    for number, line in lines:
        if not line.strip():
            continue
        words = split(line, None)
        if has_parts_of_speech and len(split(next(lines, (0, ""))[1], None)) != len(words):
            raise InputError(
                "this line should have a part of speech for each word above it",
                "Give every sentence the same lines.",
                source.where(number + 1),
            )
        below, ranges = next(lines, (number, ""))
        if ranges.strip() and not _is_ranges(ranges):
            raise InputError(
                f"{quote(ranges)} is no list of token ranges",
                "Write them as 0,1 ORG|4,4 LOC, or leave the line empty.",
                source.where(below),
            )
        found = _RANGE.findall(ranges)
        spans = [RawSpan(int(start), int(end), label, line=below) for start, end, label in found]
        builder.add(spans=spans, words=words, line=number)
    corpus = builder.build()
    is_inclusive = _has_inclusive_ends(corpus, source, options, side)
    spans_read = replace(corpus.spans, end=corpus.spans.end + (1 if is_inclusive else 0))
    ends = "inclusive" if is_inclusive else "exclusive"
    summary = f"In {how_many('file')}, the ends of token ranges are {ends}."
    notice = Notice("range_ends", 0 if options.offsets else 1, summary, "", source.where())
    unread = ["parts of speech"] if has_parts_of_speech else []
    yield replace(
        as_settled(corpus.with_spans(spans_read, notice)),
        details={"layout": f"a sentence a line, above token ranges with {ends} ends"},
        account=Account.of(["words", "ranges"], (), unread),
    )


def _has_inclusive_ends(corpus: Corpus, source: Lines, options: ReadOptions, side: Side) -> bool:
    """Whether a range includes its end, as stated or as the ranges show."""
    spans = corpus.spans
    assert corpus.tokens is not None
    if options.offsets:
        return options.offsets == "inclusive"
    if (spans.start == spans.end).any():
        return True
    # Among many entities some have one word, which inclusive ends would have shown.
    if (spans.end == corpus.tokens.counts[spans.doc]).any() or not 0 < len(spans) < _ENOUGH_RANGES:
        return False
    raise Doubt(
        "nothing shows whether a token range such as 0,2 is two words or three",
        "",
        corpus.where_span(0),
        [choice(side, offsets="char"), choice(side, offsets="inclusive")],
    )
