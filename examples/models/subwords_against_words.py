"""Score one model's output in several ways, to show how much the way matters.

    python examples/models/subwords_against_words.py [GOLD] [--model NAME] [--limit N]

GOLD is a file of tokens and tags. Only labels that it shares with the model are scored; rename
others with --label-map. Needs the transformers extra.
"""

import argparse
from itertools import islice
from pathlib import Path

import torch
from transformers import AutoModelForTokenClassification, AutoTokenizer

import spanwise

parser = argparse.ArgumentParser(description="Score subwords against scoring words.")
parser.add_argument("gold", nargs="?", default=Path(__file__).parents[1] / "gold.conll")
parser.add_argument("--model", default="dslim/bert-base-NER")
parser.add_argument("--limit", type=int, default=300, help="how many sentences to use")
parser.add_argument("--label-map", action="append", metavar="FROM=TO", default=[])
arguments = parser.parse_args()

sentences = list(islice(spanwise.read(arguments.gold), arguments.limit))
if any(sentence.unit != "token" for sentence in sentences):
    parser.error("GOLD must hold tokens and tags; spanwise convert makes such a file")
gold = [spanwise.to_tags(sentence.spans, len(sentence.tokens)) for sentence in sentences]

tokenizer = AutoTokenizer.from_pretrained(arguments.model, add_prefix_space=True)
model = AutoModelForTokenClassification.from_pretrained(arguments.model)
names = model.config.id2label
word_ids, logits = [], []
for sentence in sentences:
    encoding = tokenizer(list(sentence.tokens), is_split_into_words=True, return_tensors="pt")
    word_ids.append(encoding.word_ids())
    with torch.no_grad():
        logits.append(model(**encoding).logits[0].numpy())

renames = dict(pair.split("=", 1) for pair in arguments.label_map)
gold_labels = {span.label for sentence in sentences for span in sentence.spans}
model_labels = {name.partition("-")[2] for name in names.values()}
shared = {renames.get(label, label) for label in gold_labels}
shared &= {renames.get(label, label) for label in model_labels}
if not shared:
    parser.error("gold and the model share no label; use --label-map FROM=TO")


def show(way, gold_tags, predicted_tags):
    report = spanwise.evaluate(
        gold_tags, predicted_tags, scheme="IOB2", labels=shared, label_map=renames
    )
    strict = report["strict"]
    print(f"{way:44}{strict.gold:6.0f}{strict.predicted:11.0f}{100 * strict.f1:7.1f}")


def of_pieces(values):
    """One value for each piece, less the special tokens."""
    return [
        [value for value, word in zip(row, words, strict=True) if word is not None]
        for row, words in zip(values, word_ids, strict=True)
    ]


print(f"{'Scored as':44}{'Gold':>6}{'Predicted':>11}{'F1':>7}")

# Two common mistakes: the model was never taught the later pieces of a word, and they get scored.
predicted = of_pieces([[names[tag] for tag in each.argmax(-1).tolist()] for each in logits])
copied = [
    [tags[word] for word in words] for tags, words in zip(gold, of_pieces(word_ids), strict=True)
]
show("pieces: the word's tag copied to each", copied, predicted)
gold_names = ["O", *(f"{prefix}-{label}" for label in sorted(gold_labels) for prefix in "BI")]
continued = spanwise.to_subwords(gold, word_ids, gold_names, continuation="inside", truncated=True)
continued = [[gold_names[tag] for tag in row] for row in of_pieces(continued)]
show("pieces: continued with I-", continued, predicted)

counts = [len(tags) for tags in gold]
for way, options in {
    "words: average of the pieces": {"subword": "average"},
    "words: surest piece": {"subword": "max"},
    "words: first piece": {},
    "words: first piece, Viterbi": {"decode": "viterbi"},
}.items():
    show(way, gold, spanwise.to_words(logits, word_ids, names, word_counts=counts, **options))
