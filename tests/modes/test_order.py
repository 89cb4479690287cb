"""No figure depends on the order of documents or of spans."""

import random

import pytest

import spanwise

IDS = ["Q1", "Q2", "Q3", "wd:Q1", "NIL", ["Q1", "Q2"], ["Q3", "Q2"]]


def document(rng, number, has_places):
    """Many spans share a place, and some a label too."""
    spans = [
        {
            **({"start": 4 * at, "end": 4 * at + 3} if has_places else {"text": f"w{at}"}),
            "label": rng.choice("AB"),
            "kb_id": rng.choice(IDS),
            "status": rng.choice("xyz"),
            "negated": rng.choice([True, False]),
            "candidates": rng.sample(IDS[:3], 2),
        }
        for at in rng.choices(range(4), k=rng.randint(1, 7))
    ]
    return {"id": number, "text": f"aaa bbb aaa ccc {number}", "spans": spans}


def shuffled(rng, documents):
    inside = [d | {"spans": rng.sample(d["spans"], len(d["spans"]))} for d in documents]
    return rng.sample(inside, len(inside))


@pytest.mark.parametrize(
    ("options", "has_places"),
    [
        ({"mode": "kb_set", "by": "span.status"}, True),
        ({"mode": "kb_set"}, False),
        ({"mode": "kb", "by": "span.status"}, True),
        ({"mode": "kb", "nil": "score"}, True),
        ({"same": "status,negated"}, True),
    ],
)
@pytest.mark.parametrize("seed", range(6))
def test_shuffling_moves_nothing(options, has_places, seed):
    rng = random.Random(seed)
    sides = [[document(rng, number, has_places) for number in range(8)] for _ in range(2)]
    first, second = (
        spanwise.evaluate(*each, **options).to_dict()
        for each in (sides, [shuffled(rng, side) for side in sides])
    )
    assert (first["modes"], first.get("slices")) == (second["modes"], second.get("slices"))
