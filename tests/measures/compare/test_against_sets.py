"""Random nested spans, shuffled and partly covered, against the same figures from plain sets."""

import itertools
import random
from collections import Counter

import pytest

import spanwise

from helpers import doc, write_columns

SEEDS = range(25)
WORDS = ["one", "two", "six", "ten", "red"]


def random_spans(rng, documents):
    """Each span is a document, a first token, a last token and a label."""
    places = itertools.product(documents, range(4), range(2), "XY")
    return {
        (d, first, first + more, label) for d, first, more, label in places if rng.random() < 0.3
    }


def as_records(rng, spans, documents, gap=1):
    step = 3 + gap
    records = [
        doc(
            (" " * gap).join([*WORDS, str(n)]),
            *((step * a, step * b + 3, label) for d, a, b, label in sorted(spans) if d == n),
        )
        for n in documents
    ]
    return rng.sample(records, len(records))


@pytest.mark.parametrize("seed", SEEDS)
def test_agreement_and_majority(seed):
    rng = random.Random(seed)
    covered = {name: set(rng.sample(range(8), rng.randint(3, 7))) for name in "abcd"}
    marked = {name: random_spans(rng, sorted(docs)) for name, docs in covered.items()}
    inputs = {name: as_records(rng, marked[name], sorted(covered[name])) for name in covered}
    agreement = spanwise.agree(inputs, resamples=20)
    expected = {}
    for a, b in itertools.combinations(covered, 2):
        if shared := covered[a] & covered[b]:
            ours, theirs = ({s for s in marked[name] if s[0] in shared} for name in (a, b))
            expected[a, b] = 2 * len(ours & theirs) / (len(ours) + len(theirs))
    assert {(pair.a, pair.b): pair.f1 for pair in agreement.pairs} == expected
    votes = Counter(itertools.chain(*marked.values()))
    voters = Counter(itertools.chain(*covered.values()))
    assert {
        (int(each.text[-1]), span.start // 4, span.end // 4, span.label)
        for each in agreement.majority()
        for span in each.spans
    } == {span for span, count in votes.items() if 2 * count > voters[span[0]]}
    assert all(len(place.versions) > 1 for place in agreement.disagreements())


@pytest.mark.parametrize("seed", SEEDS)
def test_what_was_fixed_and_broken(seed, tmp_path):
    rng, documents = random.Random(seed), range(6)
    rows = [[rng.choice(["O", "B-X", "B-Y"]) for _ in WORDS] + ["O"] for _ in documents]
    path = write_columns(tmp_path / "gold", [[*WORDS, str(n)] for n in documents], rows)
    gold = {(d, at, at, tag[2]) for d in documents for at, tag in enumerate(rows[d]) if tag != "O"}
    a, b = random_spans(rng, documents), random_spans(rng, documents)
    systems = as_records(rng, a, documents), as_records(rng, b, documents, gap=3)
    changes = spanwise.compare(path, *systems, resamples=20).pairs[0].changes
    assert (changes["fixed"], changes["broken"]) == (len(gold & b - a), len(gold & a - b))
