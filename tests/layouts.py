"""Three documents as each tool writes them. Every layout holds exactly the entities of `GOLD`.

The first text names “Vale” twice and only the second is an entity, so a layout passes only if its
positions are read. An emoji and an accent set code points, UTF-16 units and bytes apart.
"""

import csv
import io
import json
import re

TEXTS = [
    "The Vale memo 🚲 went to Vale in Orm .",
    "Nothing here .",
    "Zoë Brandt left Orvex Mills for Tarn .",
]
RANGES = [[(6, 7, "PER"), (8, 9, "LOC")], [], [(0, 2, "PER"), (3, 5, "ORG"), (6, 7, "LOC")]]
NAMES = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC", "B-ORG", "I-ORG"]


class Entity:
    def __init__(self, text, first, stop, label):
        places = [match.span() for match in re.finditer(r"\S+", text)]
        self.first, self.stop, self.label = first, stop, label
        self.start, self.end = places[first][0], places[stop - 1][1]
        self.string = text[self.start : self.end]
        self.start16, self.end16 = (len(text[:at].encode("utf-16-le")) // 2 for at in self.place)
        self.start8, self.end8 = (len(text[:at].encode()) for at in self.place)

    @property
    def place(self):
        return [self.start, self.end]

    @property
    def span(self):
        return {"start": self.start, "end": self.end, "label": self.label}


class Doc:
    def __init__(self, index):
        self.index, self.id, self.text = index, f"n{index}", TEXTS[index]
        self.words = self.text.split()
        self.places = [match.span() for match in re.finditer(r"\S+", self.text)]
        self.entities = [Entity(self.text, *each) for each in RANGES[index]]
        self.spans = [each.span for each in self.entities]
        self.tags = ["O"] * len(self.words)
        for first, stop, label in RANGES[index]:
            self.tags[first:stop] = [f"B-{label}", *[f"I-{label}"] * (stop - first - 1)]

    def each(self, write):
        return list(map(write, self.entities))

    def by_label(self, write):
        labels = dict.fromkeys(each.label for each in self.entities)
        return {x: [write(each) for each in self.entities if each.label == x] for x in labels}


DOCS = list(map(Doc, range(len(TEXTS))))
GOLD = [{"id": d.id, "text": d.text, "spans": d.spans} for d in DOCS]
ALL = (5, 0, 0)
STRAY = [{"start": 0, "end": 3, "label": "ORG"}]


def annotation(kind, begin, end, result, **metadata):
    keys = ("annotatorType", "begin", "end", "result", "metadata", "embeddings")
    return dict(
        zip(keys, (kind, begin, end, result, {"sentence": "0", **metadata}, []), strict=True)
    )


def spark_nlp(d):
    return {
        "document": [annotation("document", 0, len(d.text) - 1, d.text)],
        "token": [annotation("token", a, b - 1, d.text[a:b]) for a, b in d.places],
        "ner": [annotation("named_entity", 0, 0, tag) for tag in d.tags],
        "found": d.each(
            lambda e: annotation(
                "chunk", e.start16, e.end16 - 1, e.string, entity=e.label, confidence="0.75"
            )
        ),
    }


def azure(d):
    return {
        "id": d.id,
        "warnings": [],
        "entities": d.each(
            lambda e: (
                {"text": e.string, "category": e.label, "offset": e.start}
                | {"length": len(e.string), "confidenceScore": 0.75}
            )
        ),
    }


def dlp(d):
    def edges(start, end):
        return {"start": str(start), "end": str(end)} if start else {"end": str(end)}

    findings = d.each(
        lambda e: {
            "infoType": {"name": e.label},
            "likelihood": "LIKELY",
            "location": {"byteRange": edges(e.start8, e.end8), "codepointRange": edges(*e.place)},
        }
    )
    return {"result": {"findings": findings} if findings else {}}


def chunks(d):
    parts, at = [], 0
    for e in d.entities:
        parts += [{"text": d.text[at : e.start]}, {"text": e.string, "entity": e.label}]
        at = e.end
    return {"data": [*parts, {"text": d.text[at:]}]}


def pipeline(d, spell, key="entity"):
    rows = enumerate(zip(d.tags, d.places, strict=True), 1)
    tokens = [
        {key: spell(tag), "score": 0.75, "word": d.text[a:b], "start": a, "end": b}
        | ({"index": index} if key == "entity" else {})
        for index, (tag, (a, b)) in rows
        if tag != "O" or spell(tag) != "O"
    ]
    return {"text": d.text, "entities": tokens}


def region(e):
    return {"start": e.start, "end": e.end, "text": e.string, "labels": [e.label]}


def studio_task(d):
    results = d.each(
        lambda e: (
            {"id": e.start, "from_name": "marks", "to_name": "t", "type": "labels"}
            | {"value": region(e)}
        )
    )
    data = {"note": "A note", "body": d.text}
    return {"id": d.id, "data": data, "annotations": [{"completed_by": 1, "result": results}]}


def studio_row(d):
    marks = {"marks": d.each(region)} if d.entities else {}
    work = {"annotator": 1, "annotation_id": d.index + 1, "updated_at": "2024", "lead_time": 1.5}
    return {"note": "A note", "body": d.text, "id": d.id, **marks, **work}


def as_csv(rows):
    out = io.StringIO()
    writer = csv.DictWriter(out, sorted({key for row in rows for key in row}))
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if type(v) is list else v for k, v in x.items()} for x in rows
    )
    return out.getvalue()


def lines(write):
    return list(map(write, DOCS))


# fmt: off
# By the name of the layout: the format that it is detected as, and its records.
LAYOUTS = {
    "langextract": ("langextract", lines(lambda d: {
        "text": d.text, "document_id": d.id,
        "extractions": d.each(lambda e: {
            "extraction_class": e.label, "extraction_text": e.string.lower(), "extraction_index": 1,
            "char_interval": {"start_pos": e.start, "end_pos": e.end}, "attributes": None,
        }),
    })),
    "spanmarker": ("spanmarker", lines(lambda d: d.each(lambda e: {
        "span": e.string, "label": e.label, "char_start_index": e.start, "char_end_index": e.end,
    }))),
    "spanmarker words": ("spanmarker", lines(lambda d: d.each(lambda e: {
        "span": e.string.split(), "label": e.label,
        "word_start_index": e.first, "word_end_index": e.stop,
    }))),
    "flair": ("flair", lines(lambda d: {
        "text": d.text, "labels": [], "relations": [],
        "entities": d.each(lambda e: {
            "text": e.string, "start_pos": e.start, "end_pos": e.end,
            "labels": [{"value": e.label, "confidence": 0.75}],
        }),
        "tokens": [{"text": d.text[a:b], "start_pos": a, "end_pos": b} for a, b in d.places],
    })),
    "corenlp": ("corenlp", lines(lambda d: {"docId": d.id, "sentences": [{
        "index": 0, "tokens": [{"characterOffsetBegin": 0, "ner": "O"}],
        "entitymentions": d.each(lambda e: {
            "docTokenBegin": e.first, "docTokenEnd": e.stop, "tokenBegin": e.first,
            "tokenEnd": e.stop, "text": e.string, "characterOffsetBegin": e.start16,
            "characterOffsetEnd": e.end16, "ner": e.label, "nerConfidences": {e.label: 0.75},
        }),
    }]})),
    "spark-nlp": ("spark-nlp", lines(spark_nlp)),
    "spark-nlp flat": ("spark-nlp", lines(lambda d: {"text": d.text, "chunks": d.each(
        lambda e: {"begin": e.start16, "end": e.end16 - 1, "entity": e.label, "result": e.string}
    )})),
    "argilla 1": ("argilla", lines(lambda d: {
        "id": d.id, "text": d.text, "tokens": d.words, "status": "Validated", "metadata": None,
        "annotation": d.each(lambda e: [e.label, *e.place]), "annotation_agent": "a",
        "prediction": d.each(lambda e: [e.label, *e.place, 0.75]), "prediction_agent": "m",
    })),
    "argilla 2": ("argilla", lines(lambda d: {
        "id": d.id, "fields": {"note": d.text}, "metadata": {}, "status": "completed",
        "responses": {
            "names": [{"value": d.spans, "user_id": "a"}],
            "topic": [{"value": "news", "user_id": "a"}],
        },
        "suggestions": {"names": {"value": d.spans, "score": [0.75] * len(d.spans)}},
    })),
    "argilla 2 flat": ("argilla", lines(lambda d: {
        "id": d.id, "text": d.text, "q.responses": [STRAY, d.spans],
        "q.responses.users": ["a", "b"], "q.responses.status": ["draft", "submitted"],
        "q.suggestion": d.spans, "q.suggestion.score": None,
    })),
    "argilla feedback": ("argilla", lines(lambda d: {"text": d.text, "q": [{
        "user_id": "a", "status": "submitted",
        "value": {key: [span[key] for span in d.spans] for key in ("start", "end", "label")},
    }]})),
    "azure": ("azure", [{
        "kind": "EntityRecognitionResults",
        "results": {"documents": lines(azure)[::-1], "errors": [], "modelVersion": "1"},
    }]),
    "azure 3": ("azure", [
        {"documents": part, "errors": [], "modelVersion": "1"}
        for part in (lines(azure)[:2], lines(azure)[2:])
    ]),
    "azure documents": ("azure", lines(azure)),
    "google-dlp": ("google-dlp", lines(dlp)),
    "tab": ("tab", lines(lambda d: {"doc_id": d.id, "text": d.text, "annotations": {"a": {
        "entity_mentions": d.each(lambda e: {
            "entity_type": e.label, "start_offset": e.start, "end_offset": e.end,
            "span_text": e.string, "identifier_type": "QUASI", "entity_id": f"e{e.start}",
        }),
    }}})),
    "dygie": ("dygie", lines(lambda d: {
        "doc_key": d.id, "sentences": [d.words[:2], d.words[2:]], "ner": [
            [[e.first, e.stop - 1, e.label] for e in d.entities if (e.first < 2) == is_first]
            for is_first in (True, False)
        ],
    })),
    "w2ner": ("w2ner", lines(lambda d: {"sentence": d.words, "ner": d.each(
        lambda e: {"index": list(range(e.first, e.stop)), "type": e.label}
    )})),
    "cluener": ("cluener", lines(lambda d: {"text": d.text, "label": {
        e.label: {e.string: [[e.start, e.end - 1]]} for e in d.entities
    }})),
    "ranges": ("ranges", lines(lambda d: {
        "context": d.text, "label": d.by_label(lambda e: f"{e.first},{e.stop}"),
    })),
    "inclusive ranges": ("ranges", lines(lambda d: {
        "context": d.text, "label": d.by_label(lambda e: f"{e.first};{e.stop - 1}"),
    })),
    "mrc": ("mrc", [
        {
            "qas_id": f"{d.index}.{at}", "context": d.text, "entity_label": label,
            "start_position": d.by_label(lambda e: e.first).get(label, []),
            "end_position": d.by_label(lambda e: e.stop - 1).get(label, []),
        }
        for d in DOCS for at, label in enumerate(("PER", "LOC", "ORG"))
    ]),
    "runne": ("runne", lines(lambda d: {
        "id": d.id, "sentences": d.text, "ners": d.each(lambda e: [e.start, e.end - 1, e.label]),
    })),
    "dataturks": ("dataturks", lines(lambda d: {"content": d.text, "annotation": d.each(lambda e: {
        "label": [e.label], "points": [{"start": e.start, "end": e.end - 1, "text": e.string}],
    })})),
    "snips": ("snips", [{"Write": lines(chunks)[:1], "Leave": lines(chunks)[1:]}]),
    "doccano": ("doccano", lines(lambda d: {
        "text": d.text, "label": d.each(lambda e: [e.start16, e.end16, e.label]), "Comments": [],
    })),
    "doccano in code points": ("doccano", lines(lambda d: {
        "text": d.text, "label": d.each(lambda e: [*e.place, e.label]), "Comments": [],
    })),
    "old doccano": ("doccano", lines(lambda d: {"text": d.text, "annotations": d.each(
        lambda e: {"label": e.label, "start_offset": e.start16, "end_offset": e.end16, "user": 4}
    )})),
    "prodigy passes": ("prodigy", [
        {"text": d.text, "_input_hash": d.index, "answer": "accept", "spans": d.spans[part]}
        for part in (slice(1), slice(1, None)) for d in DOCS
    ]),
    "spacy group": ("spacy-json", lines(lambda d: {
        "text": d.text, "ents": [], "spans": {"sc": d.spans},
        "tokens": [{"start": a, "end": b} for a, b in d.places],
    })),
    "label-studio": ("label-studio", lines(studio_task)),
    "label-studio min": ("label-studio", lines(studio_row)),
    "suffix tags": ("transformers", lines(
        lambda d: pipeline(d, lambda tag: "-".join(tag.split("-")[::-1]))
    )),
    "underscore tags": ("transformers", lines(
        lambda d: pipeline(d, lambda tag: tag.replace("-", "_"))
    )),
    "underscore groups": ("transformers", lines(
        lambda d: pipeline(d, lambda tag: tag.replace("-", "_"), "entity_group")
    )),
    "odd numbers": ("jsonl", lines(lambda d: {"text": d.text, "spans": d.each(
        lambda e: {"start": float(e.start), "end": str(e.end), "label": f"{e.label} "}
    )})),
    "token indices": ("jsonl", lines(lambda d: {
        "text": d.text, "tokens": d.words,
        "spans": d.each(lambda e: {"start": e.first, "end": e.stop - 1, "label": e.label}),
    })),
    "spans by id": ("jsonl", [{d.id: d.spans for d in DOCS[::-1]}]),
    "keyed by id": ("jsonl", [{d.id: {"text": d.text, "spans": d.spans} for d in DOCS}]),
}

# Shapes that no dialect declares. Each is read, or refused with the flags that read it.
UNKNOWN = {
    "other key": lines(lambda d: {"text": d.text, "found": d.spans}),
    "other span keys": lines(lambda d: {"text": d.text, "spans": d.each(
        lambda e: {"b": e.end, "a": e.start, "kind": e.label}
    )}),
    "nested position": lines(lambda d: {"text": d.text, "entities": d.each(
        lambda e: {"text": e.string, "type": e.label, "where": {"p": e.start, "q": e.end}}
    )}),
    "position as a pair": lines(lambda d: {"id": d.id, "entities": d.each(
        lambda e: {"text": e.string, "type": e.label, "extent": e.place}
    )}),
    "length": lines(lambda d: {"body": d.text, "out": {"hits": d.each(
        lambda e: {"at": e.start, "n": len(e.string), "what": {"name": e.label}, "p": 0.75}
    )}}),
    "wrapped": [{"status": 200, "batch": {"rows": lines(lambda d: {
        "head": {"note id": d.id}, "note": d.text, "marks": d.each(
            lambda e: {"lo": e.start, "hi": e.end, "class": e.label}
        ),
    })}}],
    "pages": lines(lambda d: {"text": d.text, "pages": [
        {"hits": [span]} for span in d.spans
    ]}),
    "wrapped by id": [{"run": 1, "out": {d.id: {"hits": d.spans} for d in DOCS[::-1]}}],
    "under a reply's key": lines(lambda d: {"text": d.text, "result": {"entities": d.each(
        lambda e: {"text": e.string, "type": e.label, "range": {"p": e.start, "q": e.end}}
    )}}),
    "tags": lines(lambda d: {"pieces": d.words, "marks": d.tags}),
    "token ranges": lines(lambda d: {"pieces": d.words, "marks": d.each(
        lambda e: {"first_token": e.first, "end_token": e.stop, "kind": e.label}
    )}),
    "empty usual key": lines(lambda d: {"text": d.text, "spans": [], "found": d.spans}),
    "label sets": [
        task | {"annotations": [{"result": [
            *(own := task["annotations"][0]["result"]),
            *(x | {"from_name": "risk", "value": x["value"] | {"labels": ["HIGH"]}} for x in own),
        ]}]}
        for task in lines(studio_task)
    ],
    "span groups": lines(lambda d: {
        "text": d.text, "spans": {"sc": d.spans, "np": STRAY}, "tokens": [{"start": 0, "end": 3}],
    }),
    "two chunk columns": lines(lambda d: spark_nlp(d) | {"more": spark_nlp(d)["found"][:1]}),
    "indices of words": lines(lambda d: {"text": d.text, "spans": d.each(
        lambda e: {"start": e.first, "end": e.stop, "label": e.label}
    )}),
}
# fmt: on
