"""Redacting texts at known spans, in each style that redactors have."""

import hashlib
import random
import re
import uuid
from collections import Counter


def _surrogate(text, label, rng, pool):
    return rng.choice([each for each in pool[label] if each != text] or ["Zed"])


def _scrambled(text, label, rng, pool):
    alphabets = ("abcdefghijklmnopqrstuvwxyz", "ABCDEFGHIJKLMNOPQRSTUVWXYZ", "0123456789")
    return re.sub(
        r"[^\W_]", lambda c: rng.choice(alphabets[c[0].isupper() + 2 * c[0].isdigit()]), text
    )


STYLES = {
    "angles": lambda text, label, *_: f"<{label}>",
    "brackets": lambda text, label, *_: "[NAME]",
    "clinical": lambda text, label, *_: f"[**{label.title()}**]",
    "counted": lambda text, label, rng, _: f"{label.upper()}_{rng.randint(1, 9)}",
    "numbered": lambda text, label, rng, _: f"{label.upper()}_{rng.randint(1, 20)}",
    "stars": lambda text, *_: "*" * len(text),
    "three stars": lambda text, *_: "***",
    "blocks": lambda text, *_: re.sub(r"\S", "█", text),
    "crosses": lambda text, *_: re.sub(r"\w", "X", text),
    "four crosses": lambda text, *_: "XXXX",
    "deleted": lambda text, *_: "",
    "hashed": lambda text, *_: hashlib.sha256(text.encode()).hexdigest(),
    "surrogates": _surrogate,
    "scrambled": _scrambled,
}
STYLES |= {
    "numbered in brackets": lambda text, label, rng, _: f"<{label}_{rng.randint(1, 20)}>",
    "short hashes": lambda text, label, *_: f"[{label}:{STYLES['hashed'](text)[:8]}]",
    "unknown words": lambda text, *_: "[GIVENNAME]",
    "shapes": lambda text, *_: re.sub(r"[^\W_]", lambda c: "X" if c[0].isupper() else "x", text),
    "bare labels": lambda text, label, *_: label.upper(),
    "one word": lambda text, *_: "redacted",
    "crosses and nines": lambda text, *_: re.sub(r"\d", "9", re.sub(r"[^\W\d_]", "X", text)),
}
COUNTERS = {
    "counted in each document": "{label}_{own}",
    "counted in each document, in brackets": "[{label}-{own}]",
    "counted across labels": "[{label}_{any_label}]",
    "counted throughout": "{label}_{overall}",
    "counted by secret": "{label}_{distinct}",
}
STYLES |= COUNTERS


def _letters(text):
    return re.sub(r"[\W_]", "", text)


def _by_word(change):
    return lambda text, *_: re.sub(r"[^\W_]+", lambda word: change(word[0]), text)


def _surrogate_and(part, is_first=False):
    def style(text, label, rng, pool):
        new, kept = _surrogate(text, label, rng, pool), part(text, rng)
        return kept + new if is_first else new + kept

    return style


LEAKY_STYLES = {
    "tagged": lambda text, label, *_: f"[{label} {text}]",
    "tagged with a colon": lambda text, *_: f"[NAME: {text}]",
    "tagged in capitals": lambda text, label, *_: f"<{label}_{text.upper()}>",
    "in an attribute": lambda text, label, *_: f'<pii type="{label}" value="{text}"/>',
    "in brackets": lambda text, *_: f"[{text}]",
    "last four in a placeholder": lambda text, *_: f"[CARD ****{_letters(text)[-4:]}]",
    "last four after a word": lambda text, *_: f"[CARD ending {_letters(text)[-4:]}]",
    "last character in a placeholder": lambda text, label, *_: f"[{label}-{_letters(text)[-1]}]",
    "first character in a placeholder": lambda text, label, *_: f"<{label}_{_letters(text)[0]}>",
    "middle character in a bare placeholder": lambda text, label, *_: (
        f"{label}_{_letters(text)[len(_letters(text)) // 2]}"
    ),
    "rounded in a placeholder": lambda text, label, *_: f"[{label} {_letters(text)[:2]}00]",
    "last two after stars": lambda text, *_: "***" + _letters(text)[-2:],
    "no separators": lambda text, *_: _letters(text),
    "in other digits": lambda text, *_: re.sub("[0-9]", lambda x: chr(0x660 + int(x[0])), text),
    "in capitals": lambda text, *_: text.upper(),
    "spaced out": lambda text, *_: " ".join(text),
    "initials": _by_word(lambda word: word[0] + "."),
    "initials and stars": _by_word(lambda word: word[0] + "***"),
    "every other letter": lambda text, *_: re.sub(r"(\w)\w", r"\1*", text),
    "no vowels": _by_word(lambda word: word[0] + re.sub("[aeiou]", "", word[1:])),
    "backwards": lambda text, *_: text[::-1],
    "words swapped": lambda text, *_: ", ".join(text.split()[::-1]),
    "escaped for a URL": lambda text, *_: text.replace(" ", "%20").replace("@", "%40"),
    "surrogate and an initial": _surrogate_and(
        lambda text, _: f" {_letters(text.split()[-1] + text)[0]}."
    ),
    "surrogate and an ending": _surrogate_and(lambda t, rng: _letters(t)[-rng.randint(1, 3) :]),
    "beginning and a surrogate": _surrogate_and(
        lambda text, rng: re.match(rf"\W*\w{{0,{rng.randint(1, 3)}}}", text)[0], is_first=True
    ),
}
"""Each leaves something of every span that it is given."""


def redact(records, style, seed=0):
    """Each record's text, with its spans replaced. Spans that overlap are replaced as one."""
    rng, pool, overall, seen = random.Random(seed), {}, Counter(), {}
    for record in records:
        for span in record["spans"]:
            pool.setdefault(span["label"], []).append(record["text"][span["start"] : span["end"]])

    def replaced(text, label, own):
        if style not in COUNTERS:
            return (STYLES | LEAKY_STYLES)[style](text, label, rng, pool)
        own[label] += 1
        overall[label] += 1
        numbers = seen.setdefault(label, {})
        distinct = numbers.setdefault(text, len(numbers) + 1)
        return COUNTERS[style].format(
            label=label.upper(),
            own=own[label],
            any_label=own.total(),
            overall=overall[label],
            distinct=distinct,
        )

    def one(record):
        text, parts, done, own = record["text"], [], 0, Counter()
        for span in sorted(record["spans"], key=lambda span: span["start"]):
            start = max(span["start"], done)
            if span["end"] > start:
                parts += [text[done:start], replaced(text[start : span["end"]], span["label"], own)]
                done = span["end"]
        return "".join([*parts, text[done:]])

    return list(map(one, records))


def imperfect(records, seed=0, inside_words=True):
    """A detector that misses some spans, and takes too little or too much of others."""
    rng = random.Random(seed)

    def guess(span, text):
        start, end, chance = span["start"], span["end"], rng.random()
        cuts = [at for at in range(start + 1, end) if inside_words or text[at] == " "]
        if chance < 0.1 and cuts:
            end = rng.choice(cuts)
        elif chance < 0.2 and cuts:
            start = rng.choice(cuts) + (not inside_words)
        elif chance < 0.25:
            start = text.rfind(" ", 0, max(start - 1, 0)) + 1
        return {**span, "start": start, "end": end}

    return [
        {**r, "spans": [guess(span, r["text"]) for span in r["spans"] if rng.random() > 0.15]}
        for r in records
    ]


def cut_short(records, seed=0):
    """A detector that leaves one to three characters of some spans, at either end."""
    rng = random.Random(seed)

    def guess(span):
        size, chance = min(rng.randint(1, 3), span["end"] - span["start"] - 1), rng.random()
        edge = {"start": span["start"] + size} if chance < 0.15 else {"end": span["end"] - size}
        return span | edge if chance < 0.3 else span

    return [{**record, "spans": list(map(guess, record["spans"]))} for record in records]


def invented(rng, count):
    """Sentences with secrets of several kinds, some of them side by side."""
    first = ["Ana", "Bo", "Per", "Ayşe", "Will", "Çağla", "Li", "Orla", "Jürgen", "Mae"]
    last = ["Holm", "Ward", "Erdoğan", "Wu", "O'Neil", "Street", "Venkt", "Nyström", "de Vries"]

    def digits(*sizes, between=" "):
        return between.join("".join(rng.choices("0123456789", k=size)) for size in sizes)

    kinds = {
        "PERSON": lambda: f"{rng.choice(first)} {rng.choice(last)}",
        "NAME": lambda: rng.choice(first + last),
        "AGE": lambda: str(rng.randint(10, 99)),
        "CARD": lambda: digits(4, 4, 4, 4, between=rng.choice(["", " ", "-"])),
        "PHONE": lambda: f"({digits(3)}) {digits(3, 4, between='-')}",
        "EMAIL": lambda: f"{rng.choice(first).lower()}{digits(2)}@example.org",
        "ID": lambda: str(uuid.UUID(int=rng.getrandbits(128))),
    }
    fillers = [
        "The clerk then noted ",
        " was entered next to ",
        ", ",
        " ",
        " and ",
        " before lunch.",
    ]

    def record():
        text, spans = fillers[0], []
        for label in rng.choices([*kinds], k=rng.randint(1, 4)):
            text += rng.choice(fillers[1:-1]) if spans else ""
            secret = kinds[label]()
            spans.append({"start": len(text), "end": len(text) + len(secret), "label": label})
            text += secret
        return {"text": text + fillers[-1], "spans": spans}

    return [record() for _ in range(count)]
