"""Seeded inputs for the comparisons with other scorers. Nothing here uses spanwise."""

PREFIXES = {
    "IO": "I",
    "IOB1": "BI",
    "IOB2": "BI",
    "IOE1": "IE",
    "IOE2": "IE",
    "IOBES": "BIES",
    "BILOU": "BILU",
    "BMES": "BMES",
}
TYPES = ("X", "Y", "A-B")


def flat_spans(rng, length, types=TYPES):
    """Sorted (type, start, inclusive end) that often touch and never overlap."""
    spans, start = [], 0
    while start < length:
        end = min(start + rng.choice([0, 0, 1, 2, 3]), length - 1)
        if rng.random() < 0.7:
            spans.append((rng.choice(types), start, end))
        start = end + 1
    return spans


def legal_tags(spans, length, scheme):
    tags = ["O"] * length
    for label, start, end in spans:
        prefixes = ["M" if scheme == "BMES" else "I"] * (end - start + 1)
        follows = any(each == label and last + 1 == start for each, _, last in spans)
        precedes = any(each == label and first - 1 == end for each, first, _ in spans)
        if scheme == "IOB2" or (scheme == "IOB1" and follows):
            prefixes[0] = "B"
        elif scheme == "IOE2" or (scheme == "IOE1" and precedes):
            prefixes[-1] = "E"
        elif len(PREFIXES[scheme]) == 4:
            prefixes[0], _, prefixes[-1], single = PREFIXES[scheme]
            prefixes = prefixes if end > start else [single]
        tags[start : end + 1] = [f"{prefix}-{label}" for prefix in prefixes]
    return tags


def tagged_sides(rng, scheme, sentences=6, noise=0.0, types=TYPES):
    """Gold and predicted tags. `noise` is the share of tags replaced, legally or not."""
    vocabulary = ["O", *(f"{prefix}-{label}" for prefix in PREFIXES[scheme] for label in types)]
    gold, pred = [], []
    for _ in range(sentences):
        length = rng.randrange(10)
        wanted = flat_spans(rng, length, types)
        found = wanted if rng.random() < 0.4 else flat_spans(rng, length, types)
        for side, spans in ((gold, wanted), (pred, found)):
            tags = legal_tags(spans, length, scheme)
            side.append([rng.choice(vocabulary) if rng.random() < noise else tag for tag in tags])
    return gold, pred


def as_dicts(spans):
    return [dict(zip(("label", "start", "end"), span, strict=True)) for span in spans]


def nested_spans(rng, length=6):
    """Unsorted spans that may nest, cross and repeat."""
    edges = (sorted(rng.choices(range(length), k=2)) for _ in range(rng.randrange(5)))
    return [(rng.choice("XY"), start, end) for start, end in edges]


def conll_text(sentences, end="\n"):
    return end.join("".join(f"w\t{tag}{end}" for tag in tags) for tags in sentences)


def best_matching(gold, pred, is_correct, percentage):
    """The most correct pairs of any one-to-one matching, then the most pairs, by trying all."""
    if not pred:
        return 0, 0
    first, options = pred[0], [best_matching(gold, pred[1:], is_correct, percentage)]
    for index, span in enumerate(gold):
        shared = min(span[2], first[2]) + 1 - max(span[1], first[1])
        if 100 * shared >= percentage * (span[2] + 1 - span[1]):
            correct, pairs = best_matching(
                gold[:index] + gold[index + 1 :], pred[1:], is_correct, percentage
            )
            options.append((correct + is_correct(span, first), pairs + 1))
    return max(options)
