"""Pages with every kind of figure, and the check that each figure opens what it counts."""

import csv
import json
import re
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from unittest.mock import patch

import numpy as np

import spanwise
from spanwise.run import runner

from helpers import write_jsonl

LABELS = ["PER", "LOC", "ORG"]
WORDS = ["Ada", "Bob", "Oslo", "Rome", "Acme", "met", "saw", "near", "today"]

# Placing the brackets takes most of the time, and changes no count.
CLICK_EVERY_FIGURE = """(Drawing.layOut = goTo = () => {},
JSON.stringify([...document.querySelectorAll("[data-show]")].map((each) => {
  each.dispatchEvent(new MouseEvent("click", { bubbles: true }));
  const status = document.getElementById("status").textContent;
  const drawn = document.querySelectorAll(".passage").length;
  return [each.textContent, "count" in each.dataset, each.dataset.show, status, drawn];
})))"""


def wrong_figures(clicked):
    """Counts that differ from their examples, held or left out, and figures that open nothing."""
    wrong = []
    for text, is_count, link, status, drawn in json.loads(clicked):
        held, *rest = re.findall(r"\d+", status.replace(",", "")) or [0]
        total = int(rest[-1]) if "Left out" in status else int(held)
        if not drawn or (is_count and total != int(text.split()[0].replace(",", ""))):
            wrong.append((text, link, status))
    return wrong


# Numbers that are no result: levels, settings, ranks, names of bins and slices, and footnotes.
_NO_FIGURES = re.compile(
    r"\d+% (interval|confidence)|Fewer than \d+|score over 0.5|^\d+\. |\d\.\d to \d\.\d( |$)"
    r"|testing \d+ pairs, is at most 0.05|[<>]=?-?[\d.]+ \(it is|(of|gives) \d+%|\d+ notices?"
    r"|These are the \d+ most mentioned; --json lists all \d+|Show \d+ smaller|, \d+ of them"
    r"|\d+ more not shown; --limit \d+|at 3 a miss and 1 a|\d+ more labelled|\d+ gold are too few"
    r"|\d+ more runs?"
)
_NOTICES = r"(?s)<h\d>Notices</h\d>.*?</ul>|(?<=Warning:)(</b>|\s</span>)[^<]*"
_NAMING_COLUMNS = {"Rank", "First k", "Slice", "First documents", "Id", "Name", "Used by"}


class _Unlinked(HTMLParser):
    _SKIPPED = ("head", "h1", "h2", "h3", "nav", "script", "svg", "footer", "select", "code")

    def __init__(self):
        super().__init__()
        self.found, self._open, self._header, self._column = [], [], [], 0

    def handle_starttag(self, tag, attrs):
        own = dict(attrs)
        is_about_data = own.get("id") in ("documents", "notices") or "code" in own.get("class", "")
        if tag not in ("meta", "input"):
            self._open.append((tag, tag in self._SKIPPED or "data-show" in own or is_about_data))
        if tag == "table":
            self._header = []
        self._column = -1 if tag == "tr" else self._column + (tag in ("td", "th"))
        if tag in ("td", "th") and ("thead", False) in self._open:
            self._header.append("")

    def handle_endtag(self, tag):
        self._open.pop()

    def handle_data(self, text):
        tags = [tag for tag, _ in self._open]
        if "thead" in tags:
            self._header[-1:] = [self._header[-1] + text.strip()] if self._header else []
        elif not any(is_skipped for _, is_skipped in self._open):
            title = ([*self._header[self._column :], None] if self._header else [None])[0]
            if "td" in tags and (title in _NAMING_COLUMNS or (not self._header and "bdi" in tags)):
                return
            if re.search(r"(?<![\w.:])(?<!\w-)(?!0(?!\.?\d))\d", _NO_FIGURES.sub("", text)):
                self.found.append(text.strip())


def unlinked_figures(page):
    """The pieces of a page's text that hold a number other than 0, and open no examples."""
    parser = _Unlinked()
    parser.feed(re.sub(_NOTICES, lambda found: found[1] or "", page))
    return parser.found


def labelled(seed, noise, size=30):
    """The same documents for every seed, with a share of their spans gone wrong."""
    texts, rng, records = np.random.default_rng(0), np.random.default_rng(seed), []
    for number in range(size):
        words = texts.choice(WORDS, 8).tolist()
        starts = np.cumsum([0, *(len(word) + 1 for word in words)]).tolist()
        spans = []
        for at in (0, 3, 6):
            label, is_there, length = LABELS[texts.integers(3)], texts.random() < 0.7, 1
            entry, polarity = f"Q{texts.integers(4)}", "yes"
            if rng.random() < noise:
                label, is_there = LABELS[rng.integers(3)], rng.random() < 0.7
                length, entry = int(rng.integers(1, 3)), f"Q{rng.integers(4)}"
                polarity = ["yes", "no"][rng.integers(2)]
            span = {"start": starts[at], "end": starts[at + length] - 1, "label": label}
            spans += [span | {"kb_id": entry, "polarity": polarity}] * is_there
        meta = {"topic": "ab"[number % 2]}
        records.append({"id": f"d{number}", "text": " ".join(words), "spans": spans, "meta": meta})
    return records


GOLD = labelled(0, 0)
SYSTEMS = {"weak": labelled(1, 0.7), "best": labelled(2, 0.1), "fair": labelled(3, 0.4)}
PRED = SYSTEMS["fair"]


def values(records):
    return [
        {
            "id": each["id"],
            "spans": [
                {"text": each["text"][span["start"] : span["end"]], "label": span["label"]}
                for span in each["spans"]
            ],
        }
        for each in records
    ]


def replies():
    written = [json.dumps(each["spans"]) for each in values(PRED)]
    written[0], written[1] = "I cannot help with that.", written[1][:-12]
    written[2] = json.dumps([{"text": "Zanzibar", "label": "ISLAND"}])
    return [{"id": x["id"], "response": reply} for x, reply in zip(GOLD, written, strict=True)]


def misread():
    return [each | {"text": each["text"].replace("Oslo", "0s1o")} for each in PRED]


def with_cards(records):
    number = "4111 1111 1111 1111"
    return [each | {"text": f"{each['text']} {number}"} for each in records]


def with_fields(records, **fields):
    """Each span gets what these functions make of a random generator."""
    rng = np.random.default_rng(5)
    return [
        each | {"spans": [x | {k: make(rng) for k, make in fields.items()} for x in each["spans"]]}
        for each in records
    ]


SCORED = with_fields(PRED, score=lambda rng: round(rng.random(), 2))
RANKED = with_fields(PRED, candidates=lambda rng: [f"Q{n}" for n in rng.permutation(5)[:3]])
CHECKS = ["f1>=0.9", "PER.recall>=0.1", "strict.LOC.fp<3", "*.gold>1"]


def judged(gold, *systems, **options):
    """The page of a report on a review in which the verdicts come in turn."""
    choices = ["gold", "predicted", "both", "neither", "unsure", "predicted", "gold"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "verdicts.csv")
        spanwise.review(gold, *systems, **options).to_csv(path)
        rows = list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))
        with path.open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(x | {"verdict": choices[at % 7]} for at, x in enumerate(rows))
        return spanwise.evaluate(gold, *systems[:1], verdicts=path).to_html()


def streamed(function, *inputs):
    """The page of files that count as too large for memory."""
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.multiple(runner, STREAM_BYTES=0, FITS_BYTES=0),
    ):
        paths = [write_jsonl(Path(folder, f"file{at}.jsonl"), x) for at, x in enumerate(inputs)]
        return function(*paths).to_html()


def against_a_baseline():
    baseline = spanwise.evaluate(GOLD, SYSTEMS["weak"], by="topic").to_dict()
    checks = [*CHECKS, "topic=a.f1>=0.5", "f1.change>=0"]
    own = {"baseline": baseline, "by": "topic", "margin": 0.02, "require": checks}
    return spanwise.evaluate(GOLD, PRED, **own).to_html()


def thresholds(**options):
    return lambda: spanwise.choose_thresholds(GOLD, SCORED, **options).to_html()


def errors(mode="strict", **filters):
    return lambda: spanwise.evaluate(GOLD, PRED, mode=mode).errors(**filters).to_html()


def scored(**options):
    return lambda: spanwise.evaluate(GOLD, PRED, **options).to_html()


def in_batches():
    evaluator = spanwise.Evaluator()
    for _ in range(2):
        evaluator.update(labelled(0, 0, 200), labelled(1, 0.8, 200))
    return evaluator.report().to_html()


def everything_included():
    include = [
        spanwise.compare(GOLD, {name: SYSTEMS[name] for name in ("weak", "fair")}),
        spanwise.compare(GOLD, {name: SYSTEMS[name] for name in ("weak", "best")}),
        spanwise.agree({"one": GOLD, "two": PRED}),
        spanwise.evaluate_pii(GOLD, PRED),
        spanwise.choose_thresholds(GOLD, SCORED),
    ]
    return spanwise.evaluate(GOLD, SCORED).to_html(include=include)


PAGES = {
    "detectors": lambda: spanwise.evaluate_pii(
        GOLD, SYSTEMS, by="casing", require="coverage>=0.9"
    ).to_html(),
    "score": scored(by=["topic", "length"], train=GOLD[:2], beta=2),
    "modes": scored(mode=["soft", "surface", "overlap", "fair"], attribute="gold", by="topic"),
    "set": scored(mode="set", by="topic"),
    "kb": scored(mode=["kb", "kb_set"]),
    "attributes": scored(mode="attributes", same="polarity"),
    "masked attributes": scored(mode=["attributes", "kb"], same="polarity", mask=True),
    "values": lambda: spanwise.evaluate(values(GOLD), values(PRED), mode="set").to_html(),
    "replies": lambda: spanwise.evaluate(GOLD, replies()).to_html(),
    "changed text": lambda: spanwise.evaluate(GOLD, misread(), align_text=True).to_html(),
    "batches": in_batches,
    "compare": lambda: spanwise.compare(GOLD, SYSTEMS).to_html(),
    "compare values": lambda: spanwise.compare(GOLD, SYSTEMS, mode="set").to_html(),
    "compare replies": lambda: spanwise.compare(GOLD, {"a": replies(), "b": PRED}).to_html(),
    "compare runs": lambda: spanwise.compare(
        GOLD, {"old": [SYSTEMS["weak"], PRED], "new": [SYSTEMS["best"]]}, runs=True
    ).to_html(),
    "agree": lambda: spanwise.agree(
        {"one": GOLD, "two": PRED[:20], "three": SYSTEMS["best"]}, pred=SYSTEMS["weak"]
    ).to_html(),
    "pii": lambda: spanwise.evaluate_pii(
        GOLD, PRED, by="topic", require=["*.coverage>=0.9", "leaked<1"]
    ).to_html(),
    "rules": lambda: spanwise.evaluate_pii(*map(with_cards, (GOLD, PRED)), rules=True).to_html(),
    "included": everything_included,
    "streamed compare": lambda: streamed(spanwise.compare, GOLD, *SYSTEMS.values()),
    "baseline": against_a_baseline,
    "compare checks": lambda: spanwise.compare(
        GOLD,
        {"old": PRED, "new": SYSTEMS["weak"]},
        require=[*CHECKS, "PER.f1.change>=0"],
        fail_on_regression=True,
    ).to_html(),
    "candidates": lambda: spanwise.evaluate(GOLD, RANKED, mode="kb").to_html(),
    "link": lambda: spanwise.evaluate(
        *(with_fields(each, kb_id=lambda _: None) for each in (GOLD, PRED)),
        link={"Ada": 1, "Oslo": 2, "Rome": 3}.get,
    ).to_html(),
    "curves": lambda: spanwise.evaluate(GOLD, SCORED).to_html(),
    "thresholds": thresholds(),
    "thresholds by cost": thresholds(miss_cost=3, nested="outermost"),
    "thresholds for coverage": thresholds(recall=0.7, coverage=True),
    "verdicts": lambda: judged(GOLD, PRED, sample=40),
    "verdicts without gold": lambda: judged(PRED, sample=40),
    "verdicts on suspects": lambda: judged(GOLD, PRED, SYSTEMS["weak"], suspects=20),
    "errors": errors(),
    "errors of a label": errors(label="PER", kind=["missed", "label"]),
    "errors of overlap": errors("overlap"),
    "errors of ids": errors("kb"),
    "audit": lambda: spanwise.audit(GOLD, SYSTEMS, top=10).to_html(),
    "explain": lambda: spanwise.explain(GOLD, PRED).to_html(),
}
