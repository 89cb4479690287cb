import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, strict_counts, write_columns, write_jsonl

heavy = pytest.mark.heavy

NER = "dslim/bert-base-NER"
BIO = ["O", "B-PER", "I-PER", "B-LOC", "I-LOC"]
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def real():
    from transformers import AutoModelForTokenClassification, AutoTokenizer

    return AutoModelForTokenClassification.from_pretrained(NER), AutoTokenizer.from_pretrained(NER)


def lookup_model(tokenizer_name, tag_of, names=BIO, kind="Bert", positions=24):
    """A real architecture with few positions, set to tag each piece as `tag_of` says."""
    import torch
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(tokenizer_name)
    config = getattr(transformers, f"{kind}Config")(
        vocab_size=len(tokenizer),
        hidden_size=len(names),
        num_attention_heads=1,
        num_hidden_layers=0,
        max_position_embeddings=positions,
        pad_token_id=tokenizer.pad_token_id,
        id2label=dict(enumerate(names)),
    )
    model = getattr(transformers, f"{kind}ForTokenClassification")(config)
    embeddings, one_hot = model.base_model.embeddings, torch.eye(len(names))
    embeddings.position_embeddings.weight.data.zero_()
    embeddings.token_type_embeddings.weight.data.zero_()
    embeddings.word_embeddings.weight.data[:] = one_hot[0]
    for piece, tag in tag_of.items():
        embeddings.word_embeddings.weight.data[tokenizer.get_vocab()[piece]] = one_hot[tag]
    model.classifier.weight.data = one_hot
    return model, tokenizer


@pytest.fixture(scope="module")
def small():
    return lookup_model(NER, {"Ada": 1, "Smith": 2, "Paris": 3, "北": 3, "京": 4})


@pytest.fixture(scope="module")
def folder(small, tmp_path_factory):
    path = tmp_path_factory.mktemp("model")
    for part in small:
        part.save_pretrained(path)
    return path


@pytest.fixture
def ruler():
    import spacy

    nlp = spacy.blank("en")
    patterns = [{"label": "PERSON", "pattern": "Ada Smith"}, {"label": "LOC", "pattern": "Paris"}]
    nlp.add_pipe("entity_ruler").add_patterns(patterns)
    return nlp


def found(corpus):
    return [[(span.text, span.label) for span in document.spans] for document in corpus]


@heavy
def test_the_known_figures_on_wikigold(real, corpora):
    gold = spanwise.read(corpora / "wikigold/wikigold.conll.txt").take(np.arange(200))
    strict = spanwise.evaluate(gold, spanwise.predict(real, gold))["strict"]
    assert strict.gold == 394
    assert (strict.tp, strict.predicted) == pytest.approx((276, 434), abs=2)

    gold = gold.take(np.arange(60))
    report = spanwise.evaluate(gold, spanwise.predict(real, gold, decode="viterbi"), repair="error")
    assert "pred-scheme:IOB2" in report.signature
    with pytest.raises(InputError, match="IOB2 forbids"):
        spanwise.evaluate(gold, spanwise.predict(real, gold), repair="error")


@heavy
def test_an_entity_at_the_end_of_3000_words_is_found(real):
    text = "The rain kept falling on the roof all through the night. " * 273
    text += "In the morning, Angela Merkel arrived."
    assert len(text.split()) > 3000
    start = text.index("Angela")
    gold = [doc(text, (start, start + 13, "PER"))]
    report = spanwise.evaluate(gold, spanwise.predict(real, gold))
    assert strict_counts(report) == (1, 0, 0)
    assert f"model:{NER}|decode:argmax|subword:first" in report.signature


@heavy
@pytest.mark.parametrize("subword", ["first", "average", "max"])
def test_agrees_with_the_transformers_pipeline_on_short_texts(real, subword):
    from transformers import pipeline

    texts = ["Oluwaseun Przybylski (Nestlé) flew to Zürich.", "Ask the U.N., in Geneva."]
    tagger = pipeline("ner", model=real[0], tokenizer=real[1], aggregation_strategy=subword)
    ours = spanwise.predict(tagger, [doc(text) for text in texts], subword=subword)
    assert [[(s.start, s.end, s.label, s.score) for s in each.spans] for each in ours] == [
        [(e["start"], e["end"], e["entity_group"], pytest.approx(e["score"], 1e-4)) for e in each]
        for each in tagger(texts)
    ]


@heavy
@pytest.mark.parametrize(
    ("tokenizer", "kind", "space"),
    [
        (NER, "Bert", ""),
        ("FacebookAI/roberta-base", "Roberta", "Ġ"),
        ("FacebookAI/xlm-roberta-base", "XLMRoberta", "▁"),
    ],
)
def test_windows_lose_and_split_nothing(tokenizer, kind, space):
    model = lookup_model(tokenizer, {f"{space}John": 1, f"{space}Smith": 2}, kind=kind)
    words = ["so", "John", "Smith", ",", "unquestionably", "[SEP]", "</s>"] * 30
    tagged = [{"tokens": words, "tags": ["O", "B-PER", "I-PER", "O", "O", "O", "O"] * 30}]
    raw = [doc(" ".join(words).replace(" ,", ",")), doc(""), doc("z" * 90 + " John Smith")]
    assert strict_counts(spanwise.evaluate(tagged, spanwise.predict(model, tagged))) == (30, 0, 0)
    john = [("John Smith", "PER")]
    assert found(spanwise.predict(model, raw, batch_size=3)) == [john * 30, [], john]


@heavy
@pytest.mark.parametrize(("template", "specials"), [("$A [SEP] [CLS]:1", 2), ("$A", 0)])
def test_the_model_gets_what_its_tokenizer_would_give_it(template, specials):
    import torch
    import transformers
    from tokenizers.processors import TemplateProcessing

    torch.manual_seed(0)
    tokenizer = transformers.AutoTokenizer.from_pretrained(NER)
    ids = [(name, tokenizer.get_vocab()[name]) for name in ("[SEP]", "[CLS]")]
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(template, special_tokens=ids)
    config = transformers.BertConfig(
        hidden_size=12, num_hidden_layers=1, initializer_range=0.5, id2label=dict(enumerate(BIO))
    )
    model = transformers.BertForTokenClassification(config).eval()
    texts = ["Ada Smith left Zürichberg for good", "Paris"]
    assert tokenizer.num_special_tokens_to_add() == specials
    encoding = tokenizer(texts, padding=True, return_offsets_mapping=True, return_tensors="pt")
    offsets = encoding.pop("offset_mapping")
    expected = spanwise.decode_spans(model(**encoding), encoding, BIO, offsets=offsets, texts=texts)
    ours = spanwise.predict((model, tokenizer), [doc(text) for text in texts])
    assert any(expected)
    assert [list(each.spans) for each in ours] == [
        [replace(span, score=pytest.approx(span.score, 1e-4)) for span in each] for each in expected
    ]


@heavy
def test_odd_texts_and_tokens(small):
    texts = ["我在北京。", "\ud83d Paris\r\n😀 Ada\u00a0Smith", "  "]
    assert found(spanwise.predict(small, [doc(text) for text in texts])) == [
        [("北京", "LOC")],
        [("Paris", "LOC"), ("Ada\u00a0Smith", "PER")],
        [],
    ]
    gold = [{"tokens": ["Ada", "\u200b", "Smith", " "], "tags": ["B-PER", "I-PER", "I-PER", "O"]}]
    report = spanwise.evaluate(gold, spanwise.predict(small, gold))
    assert (strict_counts(report), notices(report)) == ((1, 0, 0), {"words_without_pieces": 1})
    for nothing in ([], [doc("")]):
        assert spanwise.evaluate(nothing, spanwise.predict(small, nothing)).documents == len(
            nothing
        )


@heavy
def test_a_loaded_model_is_left_as_it_was(small):
    model, tokenizer = small
    model.train()
    state = tokenizer.backend_tokenizer.to_str()
    first, second = (spanwise.predict(small, [doc("Ada Smith")] * 20, device="cpu") for _ in "12")
    assert list(first) == list(second)
    assert model.training and model.dropout.training
    assert tokenizer.backend_tokenizer.to_str() == state


@heavy
@pytest.mark.parametrize("ids", [None, [1, 2, 3], [7, 7, 7]])
def test_pairs_with_gold_that_has_repeats_and_rejected_records(small, ids, tmp_path):
    records = [
        doc("Paris", (0, 5, "LOC"), answer=answer) for answer in ("accept", "reject", "accept")
    ]
    records = [{**each, "id": ids[at]} if ids else each for at, each in enumerate(records)]
    gold = write_jsonl(tmp_path / "gold.jsonl", records)
    pred = spanwise.predict(small, gold, output=tmp_path / "pred.jsonl")
    for sides in ((gold, pred), (spanwise.read(gold), pred), (gold, tmp_path / "pred.jsonl")):
        assert strict_counts(spanwise.evaluate(*sides)) == (2, 0, 0)


@heavy
@pytest.mark.parametrize("repair", ["conlleval", "discard", "penalize"])
@pytest.mark.parametrize("name", ["gold.conll", "gold.jsonl"])
def test_the_file_scores_as_one_step_does(name, repair, tmp_path):
    model = lookup_model(NER, {"in": 1, "the": 2, "at": 3, "of": 4, ".": 3})
    gold, path = EXAMPLES / name, tmp_path / "pred.jsonl"
    pred = spanwise.predict(model, gold, output=path, repair=repair)
    options = {"repair": repair, "threshold": 0.5, "mode": "soft"}
    direct, written = (spanwise.evaluate(gold, each, **options) for each in (pred, path))
    assert notices(direct)["illegal_pred_tags"] > 0
    for key in ("documents", "outcomes", "tokens", "modes"):
        assert direct.to_dict()[key] == written.to_dict()[key]
    assert f"decode:argmax|subword:first|model-repair:{repair}" in written.signature


@heavy
def test_repair_and_threshold_apply_to_the_result(small):
    gold = [doc("Paris and Smith", (0, 5, "LOC"), (10, 15, "PER"))]
    pred = spanwise.predict(small, gold)
    assert strict_counts(spanwise.evaluate(gold, pred)) == (2, 0, 0)
    assert strict_counts(spanwise.evaluate(gold, pred, repair="discard")) == (1, 0, 1)
    assert strict_counts(spanwise.evaluate(gold, pred, threshold=0.99)) == (0, 0, 2)
    with pytest.raises(InputError, match="I-PER at token index 2 follows O"):
        spanwise.evaluate(gold, pred, repair="error")


@heavy
def test_an_iob1_model_is_decoded_as_iob1():
    model = lookup_model(NER, {"Ada": 1, "Paris": 2}, ["O", "I-PER", "I-LOC", "B-LOC"])
    pred = spanwise.predict(model, [doc("Ada in Paris")], decode="viterbi")
    assert found(pred) == [[("Ada", "PER"), ("Paris", "LOC")]]
    assert notices(pred) == {"model_scheme_guessed": 1}
    stated = spanwise.predict(model, [doc("Ada")], decode="viterbi", pred_scheme="IOB2")
    assert "PER" not in stated.labels


@heavy
def test_unnamed_tags_must_be_named():
    model = lookup_model(NER, {"Ada": 1}, ["LABEL_0", "LABEL_1", "LABEL_2"])
    with pytest.raises(InputError, match="--pred-tag-names"):
        spanwise.predict(model, [doc("Ada")])
    assert found(spanwise.predict(model, [doc("Ada")], pred_tag_names=BIO[:3])) == [
        [("Ada", "PER")]
    ]


@heavy
def test_golds_tag_names_do_not_rename_the_models(small):
    other = ["O", "B-LOC", "I-LOC", "B-PER", "I-PER"]
    assert spanwise.predict(small, [doc("Ada")], tag_names=other).labels == ("PER",)
    assert spanwise.predict(small, [doc("Ada")], pred_tag_names=other).labels == ("LOC",)


@heavy
def test_weights_that_a_plain_classifier_would_skip_get_a_notice(small, folder, tmp_path):
    model = edited(folder, tmp_path)
    weights = small[0].state_dict()
    weights["crf.transitions"] = weights["classifier.weight"].clone()
    small[0].save_pretrained(model, state_dict=weights)
    assert notices(spanwise.predict(model, [doc("Ada")])) == {"model_weights_unused": 1}


@heavy
def test_the_command_writes_scores_and_suggests_the_map(folder, tmp_path):
    gold = write_columns(tmp_path / "gold.conll", [["Ada", "Smith"]], [["B-PERSON", "I-PERSON"]])
    output = tmp_path / "pred.jsonl"
    result = run("predict", folder, gold, "-o", output, "--decode", "viterbi", "--json")
    assert (result.status, result.err, result.json["labels"]) == (0, "", {"PER": 1})
    assert f"model:{folder}|decode:viterbi" in result.json["signature"]
    assert "--label-map PER=PERSON" in result.out
    score = json.loads(output.read_text())["spans"][0]["score"]
    assert 0.5 < score == round(score, 6) < 1
    scored = run("score", gold, "--model", folder, "--label-map", "PER=PERSON", "--json")
    assert scored.json["modes"]["strict"]["f1"] == 1
    assert f"model:{folder}|decode:argmax" in scored.json["signature"]


def edited(folder, tmp_path, **config):
    copy = shutil.copytree(folder, tmp_path / "edited")
    path = copy / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | config))
    return copy


@heavy
@pytest.mark.parametrize("model_type", ["bert", "homemade"])
def test_a_models_own_code_is_never_run(folder, tmp_path, model_type):
    classes = {"AutoConfig": "own.Config", "AutoModelForTokenClassification": "own.Model"}
    model = edited(folder, tmp_path, model_type=model_type, auto_map=classes)
    (model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    with pytest.raises(InputError, match="needs its own code"):
        spanwise.predict(model, [doc("Ada")])
    assert not (tmp_path / "ran").exists()


@heavy
def test_what_is_no_trained_tagger_is_refused(small, folder, tmp_path):
    gold = [doc("Ada")]
    model = edited(folder, tmp_path, architectures=["BertForSequenceClassification"])
    with pytest.raises(InputError, match="no trained token-classification head"):
        spanwise.predict(model, gold)
    small[0].bert.save_pretrained(tmp_path / "body")
    with pytest.raises(InputError, match="no trained weights for classifier"):
        spanwise.predict(edited(tmp_path / "body", tmp_path / "b", architectures=None), gold)
    with pytest.raises(InputError, match="does not give 5 tag scores"):
        spanwise.predict((small[0].bert, small[1]), gold)
    small[0].save_pretrained(tmp_path / "no-tokenizer")
    with pytest.raises(InputError, match="tokenizer"):
        spanwise.predict(tmp_path / "no-tokenizer", gold)
    with pytest.raises(InputError, match="cannot be loaded"):
        spanwise.predict("not a name", gold)
    for device in ("cuda:99", "abacus", "meta"):
        with pytest.raises(InputError, match=f"device '{device}' cannot be used"):
            spanwise.predict(folder, gold, device=device)


@heavy
def test_a_spacy_pipeline_is_scored(ruler, tmp_path):
    gold = [doc("Ada Smith  left Paris.", (0, 9, "PER"), (16, 21, "LOC")), doc(""), doc("No one")]
    report = spanwise.evaluate(gold, spanwise.predict(ruler, gold), label_map={"PERSON": "PER"})
    assert strict_counts(report) == (2, 0, 0)
    ruler.to_disk(tmp_path / "ruler")
    path = write_jsonl(tmp_path / "gold.jsonl", gold)
    result = run("score", path, "--model", f"spacy:{tmp_path / 'ruler'}")
    assert "--label-map PERSON=PER" in result.out
    assert "model:spacy:" in result.out


@heavy
def test_spacy_reads_golds_tokens(ruler):
    tokens = ["Ada", "Smith", "", "Paris.", "Paris"]
    gold = [{"tokens": tokens, "tags": ["B-PERSON", "I-PERSON", "O", "O", "B-LOC"]}]
    assert strict_counts(spanwise.evaluate(gold, spanwise.predict(ruler, gold))) == (2, 0, 0)


@heavy
def test_a_span_categorizer_keeps_its_scores():
    import spacy

    spacy.util.fix_random_seed(0)
    nlp = spacy.blank("en")
    nlp.add_pipe("spancat", config={"threshold": 0.0}).add_label("A")
    nlp.initialize()
    scores = nlp("Ada left").spans["sc"].attrs["scores"].tolist()
    ours = spanwise.predict(nlp, [doc("Ada left")])[0].spans
    assert len(ours) == 3
    assert [span.score for span in ours] == pytest.approx(scores)


@heavy
def test_spacy_span_groups_and_refusals(ruler):
    import spacy

    nlp, gold = spacy.blank("en"), [doc("New York")]
    with pytest.raises(InputError, match="sets no entities"):
        spanwise.predict(nlp, gold)
    patterns = [{"label": "LOC", "pattern": text} for text in ("New York", "York")]
    nlp.add_pipe("span_ruler").add_patterns(patterns)
    assert sorted(found(spanwise.predict(nlp, gold))[0]) == [("New York", "LOC"), ("York", "LOC")]
    with pytest.raises(InputError, match="no span group 'sc'"):
        spanwise.predict(nlp, gold, pred_span_group="sc")
    with pytest.raises(InputError, match="decodes its own"):
        spanwise.predict(ruler, gold, decode="viterbi")
    with pytest.raises(InputError, match="spacy download"):
        spanwise.predict("spacy:no_such_pipeline", gold)
    with pytest.raises(InputError, match="device 'abacus'"):
        spanwise.predict("spacy:blank:en", gold, device="abacus")


@heavy
def test_the_example_shows_that_subwords_score_differently():
    script = EXAMPLES / "models/subwords_against_words.py"
    lines = subprocess.check_output([sys.executable, script, "--limit", "25"], text=True)
    f1 = {line[:44].strip(): float(line.split()[-1]) for line in lines.splitlines()[1:]}
    assert f1["words: first piece"] > f1["pieces: the word's tag copied to each"] + 5


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--decode", "beam"], "argmax, viterbi"),
        (["--subword", "last"], "first, average, max"),
        (["--batch-size", "0"], "1 or more"),
        (["-o", "gold.jsonl"], "would replace an input"),
        (["-o", "pred.conll"], "ends in .jsonl"),
        (["-o", "nowhere/pred.jsonl"], "cannot be written"),
        ([], "not a folder with a model's config.json"),
    ],
)
def test_mistakes_show_before_any_model_loads(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_jsonl(tmp_path / "gold.jsonl", [doc("Ada")])
    result = run("predict", "./missing", "gold.jsonl", "-o", "pred.jsonl", *arguments)
    assert (result.status, result.out) == (2, "")
    assert message in result.err
    assert [path.name for path in tmp_path.iterdir()] == ["gold.jsonl"]


def test_text_that_must_be_hidden_is_not_written(tmp_path):
    with pytest.raises(InputError, match="cannot be masked"):
        spanwise.predict(NER, [doc("Ada")], output=tmp_path / "pred.jsonl", mask=True)


def test_gold_without_text_and_an_object_that_is_no_model():
    with pytest.raises(InputError, match="neither text nor tokens"):
        spanwise.predict(NER, [["O", "B-PER"]])
    with pytest.raises(InputError, match="this dict is not a model"):
        spanwise.predict({}, [doc("Ada")])


@pytest.mark.parametrize(("model", "extra"), [(NER, "transformers"), ("spacy:x", "spacy")])
def test_a_missing_extra_is_named(model, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(InputError, match=rf"spanwise\[{extra}\]"):
        spanwise.predict(model, [doc("Ada")])
