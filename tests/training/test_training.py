import pickle

import numpy as np
import pytest
from seqeval import metrics as seqeval

import spanwise
from spanwise import InputError

from helpers import notices, strict_counts

BIO = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]


def batch(seed=0, size=40):
    """Gold with holes and padding, and logits that are right about two times in three."""
    rng = np.random.default_rng(seed)
    counts = rng.random((size, 14)) < 0.7
    gold = spanwise.viterbi(rng.normal(size=(size, 14, 5)), BIO, mask=counts)
    return gold, rng.normal(size=(size, 14, 5)) + 1.5 * np.eye(5)[np.maximum(gold, 0)]


def usual_recipe(gold, ids):
    sides = [
        [[BIO[tag] for tag in row[kept]] for row, kept in zip(side, gold != -100, strict=True)]
        for side in (gold, ids)
    ]
    return {
        "precision": seqeval.precision_score(*sides),
        "recall": seqeval.recall_score(*sides),
        "f1": seqeval.f1_score(*sides),
        "macro_f1": seqeval.f1_score(*sides, average="macro"),
        "accuracy": seqeval.accuracy_score(*sides),
    }


@pytest.mark.parametrize(
    "given_as",
    [np.array, np.ndarray.tolist, list, np.int8, np.float32, np.asfortranarray],
    ids=["array", "lists", "rows", "int8", "floats", "fortran"],
)
def test_evaluate_on_padded_ids_agrees_with_seqeval(given_as):
    gold, logits = batch()
    ids = logits.argmax(-1)
    expected = usual_recipe(gold, ids)
    for pred in (given_as(ids), ids.astype(np.uint64), logits, logits.tolist()):
        report = spanwise.evaluate(given_as(gold), pred, tag_names=BIO)
        assert (report.f1, report.tokens.accuracy) == pytest.approx(
            (expected["f1"], expected["accuracy"])
        )


def test_an_entity_goes_on_across_ignored_positions_but_not_across_sequences():
    gold = [[-100, 1, -100, 2], [], [-100], [1]]
    report = spanwise.evaluate(gold, [[3, 1, 99, 2], [], [-100], [2]], tag_names=BIO)
    assert (strict_counts(report), report.documents, report.tokens.count) == ((2, 0, 0), 4, 3)


def test_fillers_are_left_out_of_gold_and_read_as_o_in_predictions():
    names = ["[PAD]", "O", "B-PER", "I-PER", "X"]
    report = spanwise.evaluate([[2, 4, 3, 2, 0]], [[2, 1, 3, 4, 2]], tag_names=names)
    assert strict_counts(report) == (1, 0, 1)
    assert notices(report) == {"filler_in_gold": 2, "filler_in_pred": 1}
    metrics = spanwise.compute_metrics(names)
    assert metrics(([[2, 1, 3, 4, 2]], [[2, 4, 3, 2, 0]]))["f1"] == report.f1
    assert notices(metrics.report) == notices(report)


@pytest.mark.parametrize(
    ("gold", "pred", "message"),
    [
        ([[-100, 1, 7]], [[0, 1, 2]], "sequence index 0, position 2: gold: the tag id 7"),
        ([[0, 1]], [[0, -100]], "gold comes first"),
        ([[0, 1, -100]], [[0, 1]], "3 positions of gold against 2"),
        ([[0], [1]], [[0]], "2 sequences of gold against 1"),
        (np.array([0, 1]), np.array([0, 1]), "not a batch"),
        ([[0, 1]], [[0.5, 1]], "one whole number"),
        ([[0, 1]], [[0, None]], "one whole number"),
        (np.zeros((1, 2, 5)), [[0, 1]], "gold: each position"),
        ([[-100, 1]], np.full((1, 2, 5), np.nan), "position 1: a score is NaN"),
        ([[0, 1]], np.zeros((1, 2, 4)), "4 scores, against 5"),
    ],
)
def test_bad_arrays(gold, pred, message):
    with pytest.raises(InputError, match=message):
        spanwise.evaluate(gold, pred, tag_names=BIO)


def test_compute_metrics_takes_whatever_a_trainer_gives():
    gold, logits = batch()
    expected = pytest.approx(usual_recipe(gold, logits.argmax(-1)))
    metrics = pickle.loads(pickle.dumps(spanwise.compute_metrics(dict(enumerate(BIO)))))
    hidden = np.ones((40, 14, 8))
    for predictions in (
        logits,
        logits.argmax(-1),
        (logits, (hidden,)),
        (np.ones(3), hidden, logits),
    ):
        assert metrics((predictions, gold)) == expected
    assert metrics(([logits[:9], logits[9:]], [gold[:9], gold[9:]])) == expected
    assert {type(value) for value in metrics((logits, gold)).values()} == {float}
    assert metrics.report.documents == 40


def test_batches_add_up_and_leave_nothing_behind():
    metrics = spanwise.compute_metrics(BIO)
    for seed in (0, 1):
        gold, logits = batch(seed)
        results = [
            metrics((logits[at : at + 1], gold[at : at + 1]), compute_result=at == 39)
            for at in range(40)
        ]
        assert results[-1] == pytest.approx(usual_recipe(gold, logits.argmax(-1)))
        metrics((logits, gold), compute_result=False)
        with pytest.raises(InputError):
            metrics((logits[..., :2], gold), compute_result=False)


@pytest.mark.parametrize("decode", ["argmax", "viterbi"])
@pytest.mark.parametrize("prefixes", ["I", "BI", "IE", "BIES", "BILU"])
def test_garbage_never_stops_training(prefixes, decode):
    names = ["O", "[PAD]", *(f"{prefix}-PER" for prefix in prefixes)]
    metrics, rng = spanwise.compute_metrics(names, decode=decode), np.random.default_rng(0)
    for _ in range(20):
        gold = rng.choice([-100, *range(len(names))], (1, 3))
        metrics((rng.normal(size=(1, 3, len(names))), gold), compute_result=False)
        scores = metrics((np.full((1, 3, len(names)), np.nan), gold))
        assert all(0 <= value <= 1 for value in scores.values())
    nothing = metrics((np.zeros((1, 2, len(names))), np.full((1, 2), -100)))
    assert set(nothing.values()) == {0.0}


def test_predictions_are_held_to_golds_scheme():
    metrics = spanwise.compute_metrics(BIO, repair="discard")
    assert metrics(([[2, 0, 4]], [[1, 0, 3]]))["f1"] == 0
    assert metrics(([[2, 0, 4]], [[2, 0, 4]]))["f1"] == 1


def test_viterbi_decoding_and_extra_figures():
    gold, logits = batch()
    ids = spanwise.viterbi(logits, BIO, mask=gold != -100)
    options = {"mode": "partial", "label_map": {"LOC": "PLACE"}, "beta": 2}
    scores = spanwise.compute_metrics(BIO, decode="viterbi", by_label=True, **options)(
        (logits, gold)
    )
    report = spanwise.evaluate(gold, ids, tag_names=BIO, **options)
    assert scores == pytest.approx(
        usual_recipe(gold, ids)
        | {"partial_f1": report["partial"].f1, "fbeta": report["strict"].fbeta}
        | {f"f1_{label}": report["strict"].by_label[label].f1 for label in ("PER", "PLACE")}
    )


def test_mistakes_show_before_training_starts():
    with pytest.raises(InputError, match="bare label"):
        spanwise.compute_metrics(["O", "B-PER", "MISC"])
    with pytest.raises(InputError, match="no names"):
        spanwise.compute_metrics(["LABEL_0", "LABEL_1"])
    with pytest.raises(TypeError, match="did you mean 'repair'"):
        spanwise.compute_metrics(BIO, repairs="discard")


@pytest.mark.heavy
def test_tensors():
    import torch

    gold, logits = batch()
    tensor = torch.tensor(logits, requires_grad=True).bfloat16()
    f1 = pytest.approx(usual_recipe(gold, tensor.argmax(-1).numpy())["f1"])
    for pred in (tensor, tensor.argmax(-1), list(tensor.argmax(-1))):
        assert spanwise.evaluate(torch.tensor(gold), pred, tag_names=BIO).f1 == f1
    with pytest.raises(InputError, match="--tag-names"):
        spanwise.evaluate(torch.tensor(gold), tensor.argmax(-1))


@pytest.mark.heavy
@pytest.mark.parametrize(
    "arguments", [{}, {"batch_eval_metrics": True}, {"eval_do_concat_batches": False}]
)
def test_a_real_trainer_agrees_with_seqeval(arguments, tmp_path):
    import transformers

    transformers.set_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained("dslim/bert-base-NER")
    config = transformers.BertConfig(
        vocab_size=len(tokenizer),
        hidden_size=12,
        num_hidden_layers=1,
        id2label=dict(enumerate(BIO)),
    )
    rng, data = np.random.default_rng(0), []
    for length in rng.integers(1, 12, 30):
        words = rng.choice(["Przybylski", "left", "Zürichberg", "."], length).tolist()
        tags = spanwise.viterbi(rng.normal(size=(length, 5)), BIO)
        encoding = tokenizer(words, is_split_into_words=True)
        data.append({**encoding, "labels": spanwise.to_subwords(tags, encoding, BIO)})

    def trainer(metrics, **more):
        return transformers.Trainer(
            model,
            transformers.TrainingArguments(tmp_path, use_cpu=True, report_to=[], **more),
            transformers.DataCollatorForTokenClassification(tokenizer),
            eval_dataset=data,
            compute_metrics=metrics,
        )

    model = transformers.BertForTokenClassification(config)
    output = trainer(None).predict(data)
    expected = usual_recipe(output.label_ids, output.predictions.argmax(-1))
    assert expected["f1"] > 0
    ours = trainer(spanwise.compute_metrics(config.id2label), **arguments)
    for scores in (ours.evaluate(), ours.evaluate()):
        assert {name: scores[f"eval_{name}"] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("kind", [list, np.array])
def test_flattened_ids_are_refused_since_entities_would_join_across_texts(kind):
    with pytest.raises(InputError, match="one sequence for each text"):
        spanwise.evaluate(kind([1, 2, -100]), kind([1, 2, 0]), tag_names=BIO)
