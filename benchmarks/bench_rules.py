"""The rules beside Presidio's recognisers, on Faker's values and on technical text.

    python benchmarks/bench_rules.py [SEED]

The figures are counts, so they do not depend on the machine. The rules were developed on seeds
below 10, and `SEED` was first run when they were finished.
"""

from __future__ import annotations

import random
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from faker import Faker

import spanwise

from harness import Row

SEED = 4127
LOCALES = (
    *("en_US", "en_GB", "en_IN", "de_DE", "fr_FR", "es_ES"),
    *("it_IT", "nl_NL", "pl_PL", "pt_BR", "sv_SE", "ja_JP"),
)
PRESIDIO_THRESHOLD = 0.35
"""Leaves out its patterns that it calls very weak, which would add many false alarms."""

Record = dict[str, Any]

# Each label's values, and sentences that say what the value is.
VALUES: dict[str, tuple[Callable[[Faker], str], tuple[str, ...]]] = {
    "PHONE_NUMBER": (lambda fake: fake.phone_number(), ("Call me on {}.", "Tel: {}")),
    "CREDIT_CARD": (lambda fake: fake.credit_card_number(), ("My card is {}.", "Card no. {}")),
    "IBAN_CODE": (lambda fake: fake.iban(), ("Pay into {} by Friday.", "IBAN: {}")),
    "EMAIL_ADDRESS": (lambda fake: fake.email(safe=False), ("Write to {}.", "From: <{}>")),
    "IP_ADDRESS": (
        lambda fake: fake.ipv4() if fake.random.random() < 0.7 else fake.ipv6(),
        ("A login from {} failed.", "client={}"),
    ),
    "US_SSN": (lambda fake: fake.ssn(), ("Her SSN is {}.", "Social security: {}")),
}
NEUTRAL = ("We have {} on file.", "Please use {} from now on.", "It was {}, I think.", "{}")

# Each # is a digit, each % a digit but 0, and each ? a hexadecimal one.
TECHNICAL = (
    *("Upgrade to version %.#.#.##.", "Fixed in release %.##.#.#.", "Requires libtarn %.#.#.#."),
    *("Bump parser from %.#.#.# to %.#.#.#", "tarn==%.#.##.#", "Chrome/1##.0.0.0 Safari/537.36"),
    *("Firmware %#.#.##.### is out.", "See %.#.#.# for the details.", "Windows 10.0.1####.%###"),
    *("ISBN 978-#-###-#####-#", "ISBN-10: 0-###-#####-#", "ISBN 0#########", "ISSN ####-####"),
    *("NDC 0###-####-##", "Dispensed 30 tablets (NDC: #####-###-##).", "Recall of 0###-####-##"),
    *("See issue %######.", "Duplicate of issue %#########.", "Ticket 0##-###-#### is closed."),
    *("Order %######### has shipped.", "Invoice no. 0###-######", "Tracking number %###########"),
    *("ts=17########", "Logged at 17########### ms.", "2024-0%-1# 1#:3#:4#,###", "On 1#.0%.202#."),
    *("Read %######### bytes in %.### s.", "Total: %## ### ### rows.", "It returned %#########."),
    *("commit ????????????", "id ????????-????-4???-a???-????????????", "CVE-202#-%####"),
    *("doi:10.1###/j.cell.202#.0%.0##", "arXiv:2#0%.#####", "At %#.######, -%#.######."),
    *("Springfield, IL #####-####", "Part ###-####-###", "pid %#### on port %###", "0x????????"),
    *("loss 0.#### 0.#### 0.####", "Shape 128 256 %###", "Pages %###-%###.", "$%,###,###.##"),
)


def personal(seed: int, size: int) -> list[Record]:
    """For each locale and label, `size` sentences. Two in three do not say what the value is."""
    rng, records = random.Random(seed), []
    for locale in LOCALES:
        fake = Faker(locale)
        fake.seed_instance(f"{seed}{locale}")
        for label, (make, telling) in VALUES.items():
            for _ in range(size if label != "US_SSN" or locale == "en_US" else 0):
                value, sentence = make(fake), rng.choice((*NEUTRAL, *telling))
                start = sentence.index("{}")
                span = {"start": start, "end": start + len(value), "label": label}
                records.append({"text": sentence.format(value), "spans": [span], "locale": locale})
    return records


def technical(seed: int, size: int) -> list[Record]:
    rng, choices = random.Random(seed), {"#": "0123456789", "%": "123456789"}
    choices["?"] = "0123456789abcdef"
    return [
        {"text": "".join(rng.choice(choices.get(each, each)) for each in form), "spans": []}
        for form in TECHNICAL
        for _ in range(size)
    ]


def presidio(records: list[Record]) -> list[Record]:
    import tldextract
    from presidio_analyzer import predefined_recognizers as known

    # By default the check of email addresses downloads a list of domains. Use the bundled one.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    names = ("Phone", "CreditCard", "Iban", "Email", "Ip", "UsSsn")
    recognisers = [getattr(known, f"{name}Recognizer")() for name in names]
    return [
        record
        | {
            "spans": [
                {"start": found.start, "end": found.end, "label": found.entity_type}
                for recogniser in recognisers
                for found in recogniser.analyze(record["text"], recogniser.supported_entities)
                if found.score >= PRESIDIO_THRESHOLD
            ]
        }
        for record in records
    ]


def compare(seed: int, size: int) -> dict[str, tuple[float, float, int, int]]:
    """By label: our coverage and Presidio's, then our false alarms and Presidio's."""
    secret, harmless = personal(seed, size), technical(seed, size)
    ours, theirs = (
        [spanwise.evaluate_pii(gold, predict(gold), rules=rules) for gold in (secret, harmless)]
        for predict, rules in ((lambda gold: None, True), (presidio, False))
    )
    alarms = [
        Counter({label: each.predicted for label, each in report.by_label.items()})
        for report in (ours[1], theirs[1])
    ]
    return {
        label: (
            ours[0].by_label[label].coverage,
            theirs[0].by_label[label].coverage,
            *(each[label] for each in alarms),
        )
        for label in VALUES
    }


def measure(scale: float, scratch: Path, seed: int = SEED) -> Iterator[Row]:
    size = max(int(200 * scale), 1)
    figures = compare(seed, size)
    for label, (ours, theirs, *alarms) in figures.items():
        measured = f"{100 * ours:.1f}% against {100 * theirs:.1f}% for Presidio"
        result = f"{alarms[0]:,} false alarms against {alarms[1]:,}"
        yield Row(
            f"Coverage of {label} by the rules",
            measured,
            result,
        )
    ours, theirs = (sum(each[column] for each in figures.values()) for column in (2, 3))
    yield Row(
        f"False alarms in {size * len(TECHNICAL):,} lines of technical text",
        f"{ours:,} against {theirs:,} for Presidio",
        f"{ours / max(theirs, 1):.2f}× as many",
    )


if __name__ == "__main__":
    for row in measure(1, Path(), *map(int, sys.argv[1:])):
        print(*row, sep=" | ")
