"""Results files as scripts write them: gold and predictions in many forms, in any container."""

import json
import random
from typing import NamedTuple

import pandas as pd

NAMES = {
    "PER": ["Ilsa Brandt", "Odo", "Pell O'Hara", "Zoë", "Marn Vey Lund"],
    "LOC": ["Tarn", "Brel Quay", "Orm", "Upper Kest"],
    "ORG": ["Orvex Mills", "Quillon", "Fenwick & Daughters"],
}
FILLERS = ["visited", "wrote to", "was seen with", "never heard of", "and then , much later ,"]


class Entity(NamedTuple):
    start: int
    end: int
    first: int
    stop: int
    label: str
    string: str


class Sentence(NamedTuple):
    id: str
    words: list
    gold: list
    pred: list

    @property
    def text(self):
        return " ".join(self.words)


def sentences(seed=0, count=12):
    """No name comes twice in a sentence, so that its string alone says where it is."""
    rng, made = random.Random(seed), []
    for index in range(count):
        words, gold, pred = ["Today"], [], []
        pool = [(label, name) for label in NAMES for name in NAMES[label]]
        for label, name in rng.sample(pool, index % 4):
            words += rng.choice(FILLERS).split()
            first = len(words)
            words += name.split()

            def entity(stop, label, words=words, first=first):
                start, string = len(" ".join(words[:first])) + 1, " ".join(words[first:stop])
                return Entity(start, start + len(string), first, stop, label, string)

            gold.append(entity(len(words), label))
            wrong = [entity(first + 1, label), entity(len(words), rng.choice([*NAMES])), None]
            pred += filter(None, [rng.choice([*gold[-1:] * 4, *wrong])])
        made.append(Sentence(f"s{index}", [*words, "on", "day", str(index), "."], gold, pred))
    return made


def expected(docs):
    gold, pred = ({(d.id, x) for d in docs for x in getattr(d, side)} for side in ("gold", "pred"))
    return len(gold & pred), len(pred - gold), len(gold - pred)


def tags(doc, entities):
    found = ["O"] * len(doc.words)
    for each in entities:
        found[each.first : each.stop] = [f"I-{each.label}"] * (each.stop - each.first)
        found[each.first] = f"B-{each.label}"
    return found


def each(write):
    return lambda doc, entities: list(map(write, entities))


def by_label(write):
    return lambda doc, entities: {
        label: [write(e) for e in entities if e.label == label] for label in NAMES
    }


# How one side's entities are written.
FORMS = {
    "tags": tags,
    "tags with spaces": lambda doc, entities: " ".join(tags(doc, entities)),
    "tagged words": lambda doc, entities: [
        *map(list, zip(doc.words, tags(doc, entities), strict=True))
    ],
    "usual objects": each(lambda e: {"start": e.start, "end": e.end, "label": e.label}),
    "short keys": each(lambda e: {"s": e.start, "e": e.end, "t": e.label}),
    "keys that mislead": each(
        lambda e: {"bis": e.end, "von": e.start, "was": e.string, "art": e.label}
    ),
    "lengths": each(lambda e: {"at": e.start, "n": len(e.string), "kind": e.label}),
    "pair of offsets": each(lambda e: {"type": e.label, "span": [e.start, e.end]}),
    "ranges": each(lambda e: {"cat": e.label, "where": f"{e.start}-{e.end}"}),
    "token objects": each(lambda e: {"tok_start": e.first, "tok_end": e.stop, "type": e.label}),
    "token lists": each(lambda e: {"idx": [*range(e.first, e.stop)], "type": e.label}),
    "string objects": each(lambda e: {"ent": e.string, "cls": e.label}),
    "triples": each(lambda e: [e.start, e.end, e.label]),
    "label first": each(lambda e: [e.label, e.start, e.end]),
    "string third": each(lambda e: [e.start, e.end, e.string, e.label]),
    "nested pair": each(lambda e: [[e.start, e.end], e.label]),
    "token triples": each(lambda e: [e.first, e.stop, e.label]),
    "inclusive tokens": each(lambda e: [e.label, e.first, e.stop - 1]),
    "strings and labels": each(lambda e: [e.string, e.label]),
    "labels and strings": each(lambda e: [e.label, e.string]),
    "strings by label": by_label(lambda e: e.string),
    "offsets by label": by_label(lambda e: [e.start, e.end]),
    "labels by string": lambda doc, entities: {e.string: e.label for e in entities},
    "labelled strings": each(lambda e: f"{e.label}: {e.string}"),
    "one string": lambda doc, entities: "; ".join(f"{e.string} ({e.label})" for e in entities),
    "ranges in a string": lambda doc, entities: "|".join(
        f"{e.start}-{e.end}:{e.label}" for e in entities
    ),
}


def records(docs, form, text="sentence", gold="gold", pred="pred", words=False):
    return [
        {
            "id": doc.id,
            text: doc.words if words else doc.text,
            gold: FORMS[form](doc, doc.gold),
            pred: FORMS[form](doc, doc.pred),
        }
        for doc in docs
    ]


def _as_cells(rows):
    """Parquet has no lists of mixed values, so they are stored as JSON."""
    frame = pd.DataFrame(rows)
    return frame.map(lambda x: json.dumps(x) if isinstance(x, (list, dict)) else x)


def _file(name, write):
    def make(rows, folder):
        write(rows, folder / name)
        return folder / name

    return make


def _json(name, arrange):
    return _file(name, lambda rows, path: path.write_text(json.dumps(arrange(rows), indent=1)))


CONTAINERS = {
    "list": lambda rows, folder: rows,
    "frame": lambda rows, folder: pd.DataFrame(rows),
    "jsonl": _file("a.jsonl", lambda rows, path: path.write_text("\n".join(map(json.dumps, rows)))),
    "array": _json("a.json", list),
    "wrapper": _json("b.json", lambda rows: {"config": {"lr": 0.1}, "f1": 0.5, "examples": rows}),
    "columns": _json("c.json", lambda rows: {key: [row[key] for row in rows] for key in rows[0]}),
    "pandas json": _file("d.json", lambda rows, path: pd.DataFrame(rows).to_json(path)),
    "csv": _file("a.csv", lambda rows, path: pd.DataFrame(rows).to_csv(path)),
    "tsv": _file("a.tsv", lambda rows, path: _as_cells(rows).to_csv(path, sep="\t", index=False)),
    "xlsx": _file("a.xlsx", lambda rows, path: pd.DataFrame(rows).to_excel(path, index=False)),
    "parquet": _file("a.parquet", lambda rows, path: _as_cells(rows).to_parquet(path)),
}
