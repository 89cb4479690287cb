"""Seeded documents and answers, and the forms and wrappers that a reply may come in."""

import json
import random
import re

from helpers import doc

NAMES = ["Ilsa Drovin", "Orvex", "Tarn", "O'Varra", "Pell & Sons", "St. Brel", "Zoë", "aspirin"]
FILLERS = ["met", "left for", "and then saw", "wrote about", "was near"]
LABELS = ["PER", "ORG", "work of art"]


def random_case(rng):
    """A document and an answer with right, relabelled, foreign and invented items."""
    text, spans, answer = "Later", [], []
    for name in rng.sample(NAMES, rng.randint(1, 4)):
        text += f" {rng.choice(FILLERS)} "
        label = rng.choice(LABELS)
        spans += [(len(text), len(text) + len(name), label)] * (rng.random() < 0.8)
        said = rng.choice([label, label, label, "PER", "City", "DRUG_NAME", "misc"])
        answer += [(name, said)] * (rng.random() < 0.8)
        text += name
    answer += [("Kestrelby", rng.choice(["ORG", "City"]))] * (rng.random() < 0.3)
    return doc(f"{text} today .", *spans), answer


def expected_counts(cases):
    tp = fp = fn = 0
    for gold, answer in cases:
        right = {(gold["text"][s["start"] : s["end"]], s["label"]) for s in gold["spans"]}
        tp, fp = tp + len(right & {*answer}), fp + len({*answer} - right)
        fn += len(right - {*answer})
    return tp, fp, fn


def grouped(answer):
    return {label: [s for s, other in answer if other == label] for _, label in answer}


def objects(answer, text="text", label="label"):
    return [{text: string, label: name} for string, name in answer]


def lines(pattern, joint="\n", head=""):
    return lambda _, answer: (
        head + joint.join(pattern.format(*x) for x in answer) if answer else "None"
    )


def inline(pattern):
    def write(text, answer):
        for string, label in answer:
            marked = pattern.format(string, label)
            text = text.replace(string, marked) if string in text else f"{text} {marked}"
        return text

    return write


def word_tags(text, answer):
    text += "".join(f" {string}" for string, _ in answer if string not in text)
    words, tags = text.split(), ["O"] * len(text.split())
    for string, label in answer:
        first, size = len(text[: text.index(string)].split()), len(string.split())
        label = label.replace(" ", "_")
        tags[first : first + size] = [f"B-{label}"] + [f"I-{label}"] * (size - 1)
    return list(
        zip(words, [tag.replace("work_of_art", "work of art") for tag in tags], strict=True)
    )


FORMS = {
    "objects": lambda _, a: json.dumps(objects(a)),
    "indented": lambda _, a: json.dumps({"entities": objects(a, "name", "type")}, indent=2),
    "unknown key": lambda _, a: json.dumps({"found": objects(a, "entity", "category")}),
    "pairs": lambda _, a: json.dumps(a),
    "pairs, label first": lambda _, a: json.dumps([each[::-1] for each in a]),
    "by label": lambda _, a: json.dumps(grouped(a)),
    "by label, wrapped": lambda _, a: json.dumps({"entities": grouped(a), "confidence": 0.9}),
    "by string": lambda _, a: json.dumps(dict(a)),
    "by string, nested": lambda _, a: json.dumps({s: {"type": x} for s, x in a}),
    "an object each": lambda _, a: json.dumps([{x: s} for s, x in a]),
    "columns": lambda _, a: json.dumps({"text": [s for s, _ in a], "label": [x for _, x in a]}),
    "strings": lambda _, a: json.dumps([f"{x}: {s}" for s, x in a]),
    "python": lambda _, a: repr(objects(a)),
    "tuples": lambda _, a: f"entities = {a!r}",
    "trailing commas": lambda _, a: re.sub(r'(["}])([}\]])', r"\1,\2", json.dumps(objects(a))),
    "bare keys": lambda _, a: json.dumps(objects(a)).replace('"text"', "text"),
    "calls": lambda _, a: f"[{', '.join(f'Entity(text={s!r}, label={x!r})' for s, x in a)}]",
    "json lines": lambda _, a: "\n".join(map(json.dumps, objects(a))) or "[]",
    "label first": lines("{1}: {0}"),
    "on one line": lines("{1}: {0}", "; "),
    "bold": lines("- **{1}**: {0}", head="Here are the entities:\n\n"),
    "square": lines("[{1}] {0}"),
    "parentheses": lines("1. {0} ({1})"),
    "parentheses on one line": lines("{0} ({1})", ", "),
    "remarks": lines("* {0} ({1}) - it is named so"),
    "dash": lines("{0} - {1}"),
    "arrow": lines('"{0}" -> {1}'),
    "colon": lines("{0}: {1}"),
    "tab": lines("{0}\t{1}"),
    "records": lines("Entity: {0}, Type: {1}"),
    "yaml": lines("  - text: {0}\n    label: {1}", head="entities:\n"),
    "xml": lines("<entity><text>{0}</text><type>{1}</type></entity>"),
    "table": lines("| {0} | {1} |", head="| Entity | Type |\n|---|---|\n"),
    "table, other heads": lines("| {1} | {0} |", head="| Kind | What |\n| :-- | :-- |\n"),
    "csv": lines("{0},{1}", head="text,label\n"),
    "lists": lambda _, a: "\n".join(f"{x}: {', '.join(s)}" for x, s in grouped(a).items()) or "{}",
    "quoted lists": lambda _, a: "\n".join(f"{x}: {s}" for x, s in grouped(a).items()) or "[]",
    "headings": lines("### {1}\n- {0}", "\n\n"),
    "angle tags": inline("<{1}>{0}</{1}>"),
    "attributes": inline('<span class="{1}">{0}</span>'),
    "links": inline("[{0}]({1})"),
    "word and tag": lambda t, a: "\n".join(map("\t".join, word_tags(t, a))),
    "pairs of word and tag": lambda t, a: json.dumps(word_tags(t, a)),
    "words and tags": lambda t, a: json.dumps(
        dict(zip(("tokens", "tags"), zip(*word_tags(t, a), strict=True), strict=True))
    ),
}

DRAFT = '```json\n[{"text": "Later", "label": "PER"}]\n```\nORG: today'
EXAMPLE = 'Find the names.\nText: Bo ran.\nEntities: [{"text": "Bo", "label": "PER"}]\nPER: Bo\n'


def said(content, **more):
    return {"role": "assistant", "content": content, **more}


WRAPPERS = {
    "bare": lambda _, x: x,
    "fenced": lambda _, x: f"Sure!\n\n```\n{x}\n```\nI hope that this helps.",
    "think": lambda _, x: f"<think>{DRAFT}</think>\n{x}",
    "opened by the template": lambda _, x: f"{DRAFT}</think>\n{x}",
    "unknown tags": lambda _, x: f"<ponder>{DRAFT}</ponder>\n{x}",
    "square tags": lambda _, x: f"[THINK]{DRAFT}[/THINK]{x}</s>",
    "answer tags": lambda _, x: f"<scratchpad>{DRAFT}</scratchpad><answer>\n{x}\n</answer>",
    "answer tags in line": lambda _, x: f"<think>{DRAFT}</think><answer>{x}</answer>",
    "plan": lambda _, x: f'<plan>[["Ada","LOC"]]</plan> <answer> {x} </answer>',
    "short plan": lambda _, x: f"<plan>Find names</plan>\n<check>Look again</check>\n{x}",
    "answer": lambda _, x: f"Answer: {x}",
    "afterthought": lambda _, x: f"{x}\n<reflection>{DRAFT}</reflection>",
    "channels": lambda _, x: f"<|channel|>analysis<|message|>{DRAFT}<|channel|>final<|message|>{x}",
    "final answer": lambda _, x: f"Let me see. {DRAFT}\n\nFinal answer:\n{x}",
    "prompt": lambda text, x: [{"generated_text": f"{EXAMPLE}Text: {text}\nEntities:\n{x}"}],
    "template": lambda t, x: f"<|im_start|>user\n{EXAMPLE}{t}<|im_start|>assistant\n{x}<|im_end|>",
    "chat": lambda t, x: [said(DRAFT), {"role": "user", "content": t}, said(x)],
    "pipeline chat": lambda t, x: [{"generated_text": [{"role": "user", "content": t}, said(x)]}],
    "openai": lambda _, x: {
        "choices": [{"message": said(x, reasoning_content=DRAFT)}, {"message": said(DRAFT)}]
    },
    "openai, as text": lambda _, x: json.dumps({"id": "c", "choices": [{"message": said(x)}]}),
    "anthropic": lambda _, x: said(
        [{"type": "thinking", "thinking": DRAFT}, {"type": "text", "text": x}],
        stop_reason="end_turn",
    ),
    "gemini": lambda _, x: {
        "candidates": [{"content": {"parts": [{"text": x}]}, "finishReason": "STOP"}]
    },
    "bedrock": lambda _, x: {
        "output": {
            "message": said([{"reasoningContent": {"reasoningText": {"text": DRAFT}}}, {"text": x}])
        },
        "stopReason": "end_turn",
    },
    "ollama": lambda _, x: {"model": "m", "response": x, "thinking": DRAFT, "done_reason": "stop"},
    "vllm": lambda t, x: {
        "prompt": EXAMPLE + t,
        "outputs": [{"text": x, "finish_reason": "stop", "stop_reason": "##"}],
    },
    "langchain": lambda _, x: {"lc": 1, "kwargs": {"type": "ai", "content": x, "tool_calls": []}},
    "unknown, around a known one": lambda _, x: {"Region": "North", "payload": [said(x)]},
    "unknown": lambda _, x: {"Region": "North", "took": 12, "payload": {"answer": x, "tag": "v2"}},
}

CASES = [random_case(random.Random(seed)) for seed in range(60)]
GOLD = [gold for gold, _ in CASES]
