"""The many ways in which tags are written give the right counts, or a refusal whose flags do."""

import random
import re
import shlex
from itertools import permutations

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, strict_counts, write_jsonl

WORDS = ["Ilsa Marsh runs Orvex Mills in Kestrel .", "Ask Ivo about Fenn .", "It rained there ."]
GOLD = ["B-PER I-PER O B-ORG I-ORG O B-LOC O", "O B-PER O B-LOC O", "O O O O"]
PRED = ["B-PER I-PER O B-ORG O O B-LOC O", "O O O B-LOC O", "O O B-LOC O"]
COUNTS = (3, 2, 2)


def columns(*parts, between="\t", header=""):
    sentences = (zip(*map(str.split, each), strict=True) for each in zip(*parts, strict=True))
    return header + "".join("".join(between.join(r) + "\n" for r in s) + "\n" for s in sentences)


def changed(sentences, old, new):
    return [re.sub(old, new, sentence) for sentence in sentences]


def bare(sentences, outside="O"):
    return changed(changed(sentences, "[BI]-", ""), r"\bO\b", outside)


def around(sentences, before, after):
    return [f"{before} {sentence} {after}" for sentence in sentences]


def numbers(first=1):
    return [" ".join(str(first + n) for n in range(len(each.split()))) for each in WORDS]


def constant(value):
    return changed(WORDS, r"\S+", value)


def conllu(values, header=""):
    return columns(numbers(), WORDS, *[constant("_")] * 7, values, header=header)


def joined(mark, *parts):
    sentences = (zip(*map(str.split, each), strict=True) for each in zip(*parts, strict=True))
    return "".join(" ".join(map(mark.join, sentence)) + "\n" for sentence in sentences)


def a_line_each(template, *parts):
    return "".join(template.format(*each) for each in zip(*parts, strict=True))


BRACKETS = ["(PER* *) * (ORG* *) * (LOC) *", "* (PER) * (LOC) *", "* * * *"]
PARSE = ["(TOP(S(NP* *) (VP* (NP* *) * * *)))", "(TOP(S* * * * *))", "(TOP(S* * * *))"]
ROLES = ["(ARG0* *) (V*) (ARG1* *) * * *", "(V*) (ARG1*) * * *", "* (V*) * *"]
CHUNKS = ["B-NP I-NP B-VP B-NP I-NP B-PP B-NP O", "B-VP B-NP B-PP B-NP O", "B-NP B-VP B-ADVP O"]
SPEECH = ["^ ^ V ^ ^ P ^ ,", "V O P O ,", "O V R ,"]
ONTONOTES = columns(
    *(constant("bc/talk/01"), constant("0"), numbers(0), WORDS, constant("NN"), PARSE),
    *(*[constant("-")] * 4, BRACKETS, ROLES, constant("-")),
    between="   ",
    header="#begin document (bc/talk/01); part 000\n",
)
COREFUD = [
    "Entity=(e1-PER-1 Entity=e1) _ Entity=(e2-ORG-2-new Entity=e2)|SpaceAfter=No _ "
    "Entity=(e3-LOC-1) _",
    "_ Entity=(e4-PER-1) _ Entity=(e5-LOC-1) _",
    "_ _ _ _",
]
NAMETAG = [
    "NE=PER_1 NE=PER_1 _ NE=ORG_2 NE=ORG_2 _ NE=LOC_3 _",
    "_ NE=PER_4 _ NE=LOC_5 _",
    "_ _ _ _",
]
PLAIN = columns(WORDS, GOLD)
GOLDS = {
    "CoNLL-2003": columns(WORDS, constant("NN"), CHUNKS, GOLD, between=" "),
    "chunks last": columns(WORDS, GOLD, CHUNKS),
    "parts of speech with an O": columns(WORDS, GOLD, SPEECH),
    "tags first": columns(GOLD, WORDS),
    "headed gold": columns(WORDS, PRED, GOLD, header="word\tsystem\tgold\n"),
    "the same column twice": columns(WORDS, GOLD, GOLD),
    "an empty level": columns(WORDS, constant("O"), GOLD),
    "B-O": columns(WORDS, changed(GOLD, r"\bO\b", "B-O")),
    "Other": columns(WORDS, bare(GOLD, "Other")),
    "none among prefixed tags": columns(WORDS, changed(GOLD, r"\bO\b", "none")),
    "underscores": columns(WORDS, changed(GOLD, r"\bO\b", "_")),
    "zeros": columns(WORDS, changed(GOLD, r"\bO\b", "0")),
    "empty cells": PLAIN.replace("\tO\n", "\t\n"),
    "markers": columns(around(WORDS, "[CLS]", "[SEP]"), around(GOLD, "[CLS]", "[SEP]")),
    "markers tagged O": columns(around(WORDS, "[CLS]", "[SEP]"), around(GOLD, "O", "O")),
    "markup rows": "<DOC>\t\n<P>\n" + PLAIN.replace("\n\n", '\n</P>\t\n\n<P n="2">\n') + "</DOC>\n",
    "markup between sentences": "<s>\n" + PLAIN.replace("\n\n", "\n</s>\n<s>\n"),
    "OntoNotes": ONTONOTES.replace("   (V*)   -\n", "   (V*)   *   (3)\n") + "#end document\n",
    "brackets": columns(WORDS, PARSE, BRACKETS, ROLES, between=" "),
    "CorefUD": conllu(COREFUD, "# global.Entity = eid-etype-head-other\n"),
    "CorefUD, undeclared": conllu(COREFUD),
    "names beside coreference": conllu(
        changed(changed(GOLD, r"(\S+)", r"name=\1"), "^(name=O)", r"\1|Entity=(e1--1)")
    ),
    "NameTag, with spaces at line ends": re.sub(r"(?<=\S)\n", " \n", conllu(NAMETAG)),
    "words beside tags, quoted": a_line_each('"{}"\t"{}"\n', WORDS, GOLD),
    "NameTag": conllu(NAMETAG),
    "NameTag's XML": a_line_each(
        "<sentence>{}</sentence>\n",
        [
            '<ne type="PER"><token>Ilsa</token> <token>Marsh</token></ne> <token>runs</token> '
            '<ne type="ORG"><token>Orvex</token> <token>Mills</token></ne> <token>in</token> '
            '<ne type="LOC"><token>Kestrel</token></ne><token>.</token>',
            '<token>Ask</token> <ne type="PER"><token>Ivo</token></ne> <token>about</token> '
            '<ne type="LOC"><token>Fenn</token></ne><token>.</token>',
            "<token>It</token> <token>rained</token> <token>there</token><token>.</token>",
        ],
    ),
    "links beside entities only": re.sub(
        r"(B-\w+)\n", r"\1\tbn:1n\tQ7\tA page\n", columns(numbers(0), WORDS, GOLD)
    ),
    "word/TAG": joined("/", WORDS, GOLD),
    "word/LABEL": joined("/", WORDS, bare(GOLD)),
    "word|POS|TAG": joined("|", WORDS, constant("NN"), GOLD),
    "word_TAG": joined("_", WORDS, GOLD),
    "words beside tags": a_line_each("{}\t{}\n", WORDS, GOLD),
    "words beside tags, with bars": a_line_each("{} ||| {}\n", WORDS, GOLD),
    "words above tags": a_line_each("{}\n{}\n\n", WORDS, GOLD),
    "tags alone, a sentence a line": a_line_each("{}\n", GOLD),
    "inclusive ranges": a_line_each(
        "{}\n{}\n{}\n\n", WORDS, constant("NN"), ["0,1 PER|3,4 ORG|6,6 LOC", "1,1 PER|3,3 LOC", ""]
    ),
    "exclusive ranges": a_line_each(
        "{}\n{}\n\n", WORDS, ["0,2 PER|3,5 ORG|6,7 LOC", "1,2 PER|3,4 LOC", ""]
    ),
}
PREDICTIONS = {
    "beside a copy of gold": columns(WORDS, GOLD, PRED, between=" "),
    "before a copy of gold": columns(WORDS, PRED, GOLD),
    "beside gold and a score": columns(WORDS, GOLD, PRED, constant("0.9")),
    "beside another layer": columns(WORDS, PRED, changed(SPEECH, r"\S+", "B-SCENE")),
    "an empty inner level": columns(WORDS, PRED, constant("O")),
    "<unk>": columns(WORDS, changed(PRED, "B-ORG O", "B-ORG <unk>")),
    "B-<unk>": columns(WORDS, changed(PRED, "B-ORG O", "B-ORG B-<unk>")),
    "[SEP] on a word": columns(WORDS, changed(PRED, "B-ORG O", "B-ORG [SEP]")),
    "markers that gold lacks": columns(around(WORDS, "<s>", "</s>"), around(PRED, "<s>", "</s>")),
    "tags alone, a sentence a line": a_line_each("{}\n", PRED),
    "NameTag's vertical output": "1,2\tPER\tIlsa Marsh\n4\tORG\tOrvex\n7\tLOC\tKestrel\n"
    "13\tLOC\tFenn\n18\tLOC\tthere\n",
}


def counts_with(paths, flags):
    strict = run("score", *paths, *flags, "--json").json["modes"]["strict"]
    return strict["tp"], strict["fp"], strict["fn"]


@pytest.mark.parametrize("kind", GOLDS)
def test_kinds_of_gold(save, small_blocks, kind):
    paths = save(GOLDS[kind], "gold"), save(columns(WORDS, PRED), "pred")
    report = spanwise.evaluate(*paths)
    assert strict_counts(report) == COUNTS
    assert counts_with(paths, report.reading) == COUNTS
    assert [each.entities for each in spanwise.check(*paths).files] == [5, 5]


@pytest.mark.parametrize("kind", PREDICTIONS)
def test_kinds_of_predictions(save, kind, monkeypatch):
    paths = save(PLAIN, "gold"), save(PREDICTIONS[kind], "pred")
    whole = spanwise.evaluate(*paths)
    assert strict_counts(whole) == COUNTS
    assert counts_with(paths, whole.reading) == COUNTS
    assert spanwise.check(*paths).ok
    monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 64)
    streamed = spanwise.evaluate(*paths)
    assert (strict_counts(streamed), notices(streamed)) == (COUNTS, notices(whole))


def as_lists(sentences):
    return [sentence.split() for sentence in sentences]


@pytest.mark.parametrize("form", ["lists", "records", "files", "ids", "streamed"])
def test_padding_and_placeholders(save, tmp_path, monkeypatch, form):
    words = ["[CLS] Il ##sa Marsh left Fenn [SEP] [PAD]", "[CLS] Ivo sat [SEP] [PAD] [PAD]"]
    gold = ["[CLS] B-PER X I-PER O B-LOC [SEP] [PAD]", "[CLS] B-PER O [SEP] [PAD] [PAD]"]
    pred = ["B-LOC B-PER B-ORG I-PER _ [SEP] O B-LOC", "[CLS] B-PER <unk> I-PER O O"]
    sides, options = [as_lists(gold), as_lists(pred)], {}
    if form in ("records", "ids"):
        names = sorted({tag for side in sides for tags in side for tag in tags})
        if form == "ids":
            code = {name: at for at, name in enumerate(names)} | {"[PAD]": -100}
            sides = [[[code[tag] for tag in tags] for tags in side] for side in sides]
            options = {"tag_names": names}
        records = (
            [{"tokens": w.split(), "tags": t} for w, t in zip(words, s, strict=True)] for s in sides
        )
        sides = [write_jsonl(tmp_path / f"{at}.jsonl", each) for at, each in enumerate(records)]
    elif form != "lists":
        sides = [save(columns(words, gold), "gold"), save(columns(words, pred), "pred")]
    if form == "streamed":
        monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
        monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 32)
    report = spanwise.evaluate(*sides, **options)
    assert (strict_counts(report), report.tokens.count) == ((2, 0, 1), 6)
    warnings = {each.code: each.count for each in report.notices if each.level == "warning"}
    assert warnings == {"filler_in_gold": 8, "filler_in_pred": 3}


def test_o_is_a_label_among_one_letter_labels():
    assert spanwise.read(as_lists(["B-P O B-O I-O"])).labels == ("O", "P")
    assert spanwise.read(as_lists(["B-PER O B-O I-O"])).labels == ("PER",)
    assert spanwise.read(as_lists(["B-PER O B-O I-O"]), outside="O").labels == ("O", "PER")
    assert spanwise.read(as_lists(["other O person"])).labels == ("other", "person")


@pytest.mark.parametrize("gap", ["\n", ""])
def test_tags_alone_that_keep_the_lines_of_document_marks(save, gap):
    gold = "".join(
        f"-DOCSTART- O\n{gap}" + columns([w], [t]) for w, t in zip(WORDS, GOLD, strict=True)
    )
    pred = "".join(f"O\n{gap}" + columns([tags]) for tags in PRED)
    report = spanwise.evaluate(save(gold, "gold"), save(pred, "pred"))
    assert (strict_counts(report), notices(report)) == (COUNTS, {"mark_lines": 3})


def test_short_sentences_and_a_word_spelt_like_a_mark(save):
    corpus = spanwise.read(save("1\tNo\tO\n\n1\tIvo\tB-PER\n\n1\tOld\tB-LOC\n2\tFenn\tI-LOC\n"))
    assert [len(each.tokens) for each in corpus] == [1, 1, 2]
    corpus = spanwise.read(save("A O\n-X- O\nfan O\n\n-X- B-ORG\nwon O\n"))
    assert [each.tokens for each in corpus] == [("A", "-X-", "fan"), ("-X-", "won")]
    assert len(spanwise.read(save("A O\n-X- O\nIvo B-PER\n"))) == 2


def test_lines_of_equal_length_follow_the_other_side(save):
    pred = save("B-PER O O\nO O B-LOC\n", "pred")
    assert strict_counts(spanwise.evaluate(as_lists(["B-PER O O", "O O O"]), pred)) == (1, 1, 0)
    assert strict_counts(spanwise.evaluate(save("B-PER B-PER\nO B-PER\nO O\n"))) == (1, 1, 0)


def test_lines_of_equal_length_are_sentences_where_entities_run_along_them(save):
    assert spans_of(spanwise.read(save("B-PER I-PER O\nO O B-LOC\n"))) == [
        (0, 0, 2, "PER"),
        (1, 2, 3, "LOC"),
    ]


def test_words_beside_the_tags_of_both_sides(save):
    path = save(a_line_each("{}\t{}\t{}\n", WORDS, GOLD, PRED))
    report = spanwise.evaluate(path)
    assert strict_counts(report) == counts_with([path], report.reading) == COUNTS
    assert notices(report) == {"columns_read": 1}
    with pytest.raises(InputError):
        spanwise.evaluate(save(a_line_each("{}\t{}\t{}\n", WORDS, CHUNKS, GOLD)))


def spans_of(corpus):
    return sorted((n, s.start, s.end, s.label) for n, each in enumerate(corpus) for s in each.spans)


def test_brackets_carry_ids_parts_and_empty_nodes(save):
    rows = [
        ("1", "Fenn", "Entity=(1-org-new-Fenn_Mills-Orvex(2-place-giv)"),
        ("2", "Mills", "Entity=1)"),
        ("2.1", "it", "Entity=(3-org-giv)(4[1/2]-event-new"),
        ("3", "shut", "Entity=4[1/2])"),
        ("4", "them", "_"),
        ("5", "down", "Entity=(4[2/2]-event-new)"),
    ]
    text = "".join(f"{n}\t{word}" + "\t_" * 7 + f"\t{misc}\n" for n, word, misc in rows)
    corpus = spanwise.read(save("# global.Entity = GRP-etype-infstat-identity\n" + text))
    place, org, event = corpus[0].spans
    assert (place.text, org.text, event.text) == ("Fenn", "Fenn Mills", "shut down")
    assert org.attributes == {"entity_id": "1", "infstat": "new", "kb_id": "Fenn_Mills-Orvex"}
    assert notices(corpus) == {"empty_mentions": 1}


def test_nametag_nests_and_keeps_neighbours_apart(save):
    values = ["NE=P_1-pf_2 NE=P_1-ps_3 _ NE=if_4 NE=if_5 _ _ _", "_ _ _ _ _", "_ _ _ _"]
    assert [span[1:] for span in spans_of(spanwise.read(save(conllu(values))))] == [
        *((0, 1, "pf"), (0, 2, "P"), (1, 2, "ps"), (3, 4, "if"), (4, 5, "if"))
    ]


def test_neleval(save):
    gold = [doc("Ivo left Fenn", (0, 3, "PER"), (9, 13, "LOC"), id="d1")]
    path = save("d1\t9\t12\tE2\t0.2\tORG\tE7\t0.7\tLOC\nd1\t0\t2\tNIL1\t1.0\tPER\n")
    assert strict_counts(spanwise.evaluate(gold, path)) == (2, 0, 0)
    assert strict_counts(spanwise.evaluate(gold, path, pred_offsets="inclusive")) == (2, 0, 0)
    linked = max(spanwise.read(path)[0].spans, key=lambda span: span.start)
    assert (linked.score, linked.attributes) == (0.7, {"kb_id": "E7", "candidates": ["E2"]})


def test_span_tables_whose_ids_number_the_rows(save):
    rows = "1,Ivo left Fenn,0,3,PER\n2,Ivo left Fenn,9,13,LOC\n3,Ask Ilsa,4,8,PER\n"
    assert [
        len(each.spans) for each in spanwise.read(save("id,text,start,end,label\n" + rows))
    ] == [2, 1]
    assert len(spanwise.read(save("doc_id,text,start,end,label\n" + rows))) == 3


def links(corpus):
    return [span.attributes.get("kb_id") for each in corpus for span in each.spans]


def test_kb_column(save):
    import pandas as pd

    ids = ["Q1 Q1 _ Q2|Q3 _ _ NIL _", "_ _ _ Q5 _", "_ _ _ _"]
    expected = ["Q1", ["Q2", "Q3"], "NIL", None, "Q5"]
    path = save(columns(WORDS, GOLD, ids, header="word\ttag\tlink\n"))
    assert links(spanwise.read(path, kb_column="link")) == expected
    assert links(spanwise.read(path)) == [None] * 5
    assert links(spanwise.read(pd.read_csv(path, sep="\t"), kb_column=3)) == expected
    misc = ["NE=B-PER|Link=Q1 NE=I-PER _ _ _ _ _ _", "_ _ _ _ _", "_ _ _ _"]
    assert links(spanwise.read(save(conllu(misc)), kb_column="Link")) == ["Q1"]
    assert (
        links(spanwise.read(save(GOLDS["links beside entities only"]), kb_column=5)) == ["Q7"] * 5
    )
    table = save("doc_id,start,end,label,entry\na,0,3,PER,Q9\n")
    assert links(spanwise.read(table, kb_column="entry")) == ["Q9"]
    aida = "-DOCSTART- (1 Fenn)\nOld\tB\tOld Fenn\tFenn\t7\nFenn\tI\tOld Fenn\tFenn\t7\nbeat\n"
    aida += "Orvex\tB\tOrvex\t--NME--\ntoday\n.\n"
    assert links(spanwise.read(save(aida), kb_column=4)) == ["Fenn", "NIL"]
    with pytest.raises(InputError, match=r"line 1: .* the ids “Q1” and “Q4”"):
        spanwise.read(save(columns(WORDS, GOLD, changed(ids, "Q1 Q1", "Q1 Q4"))), kb_column=3)


HIPE = (
    "TOKEN\tNE-COARSE-LIT\tNE-COARSE-METO\tNE-FINE-LIT\tNE-NESTED\tNEL-LIT\n# hipe2022:date = 1\n"
)


def hipe(tags):
    metonyms = changed(changed(tags, "[BI]-(PER|ORG)", "O"), "LOC", "ORG")
    fine = changed(tags, r"(-\w+)", r"\1.any")
    return columns(WORDS, tags, metonyms, fine, constant("O"), constant("_"), header=HIPE)


def sparse(tags):
    return columns(WORDS, constant("O"), changed(bare(tags), r"\bO\b", "_"))


# Gold, predictions, and which of the remedy's flags is right.
REFUSALS = {
    "two opinions in gold": (columns(WORDS, GOLD, PRED), columns(WORDS, PRED), 0),
    "two opinions on both sides": (columns(WORDS, GOLD, PRED), columns(WORDS, GOLD, PRED), 0),
    "two systems": (PLAIN, columns(WORDS, changed(PRED, "B-ORG", "O"), PRED), 0),
    "coarse and fine on both sides": (
        columns(WORDS, GOLD, changed(GOLD, r"(-\w+)", r"\1.any")),
        columns(WORDS, PRED, changed(PRED, r"(-\w+)", r"\1.any")),
        0,
    ),
    "HIPE": (hipe(GOLD), hipe(PRED), 0),
    "three columns alone": (columns(WORDS, PRED, GOLD, PRED), None, 0),
    "a gap in gold": (columns(WORDS, changed(GOLD, "I-PER O", "I-PER _")), columns(WORDS, PRED), 0),
    "an unknown word for O": (columns(WORDS, bare(GOLD, "sonst")), columns(WORDS, PRED), 0),
    "a mistyped O": (PLAIN, columns(WORDS, changed(PRED, "I-PER O", "I-PER OO")), 0),
    "labels beside empty tags": (PLAIN, sparse(PRED), 0),
}
FLAGS = r"--(?:gold-|pred-)?(?:tag-column|outside|offsets|input-format|sheet) (?:'[^']*'|[\w,]*\w)"


@pytest.mark.parametrize("kind", REFUSALS)
def test_every_remedy_works(save, kind):
    *texts, right = REFUSALS[kind]
    paths = [save(text, name) for text, name in zip(texts, "ab", strict=True) if text]
    refused = run("score", *paths)
    assert refused.status == 2
    offers = re.findall(f"{FLAGS}(?: {FLAGS})*", " ".join(refused.err.split()))
    assert counts_with(paths, shlex.split(offers[right])) == COUNTS


def test_each_system_has_its_own_layout(save):
    systems = {"plain": columns(WORDS, PRED), "flair": PREDICTIONS["beside a copy of gold"]}
    paths = {name: save(text, name) for name, text in systems.items()}
    compared = spanwise.compare(save(PLAIN), paths).to_dict()
    assert [each["f1"] for each in compared["systems"]] == [0.6, 0.6]


def test_predictions_take_the_column_that_gold_was_read_from(save):
    paths = save(hipe(GOLD), "gold"), save(hipe(PRED), "pred")
    assert strict_counts(spanwise.evaluate(*paths, gold_tag_column="NE-COARSE-LIT")) == COUNTS


def test_bare_labels_a_sentence_a_line(save):
    gold, pred = (
        changed(bare(each), "[A-Z]{3}", lambda x: f"{x[0].lower()}-x") for each in (GOLD, PRED)
    )
    paths = save(columns(WORDS, gold), "gold"), save(a_line_each("{}\n", pred), "pred")
    assert strict_counts(spanwise.evaluate(*paths)) == COUNTS


def test_gold_beside_a_system_that_found_nothing_is_not_perfect(save):
    paths = save(PLAIN, "gold"), save(columns(WORDS, GOLD, constant("O")), "pred")
    with pytest.raises(InputError, match=r"--pred-tag-column 3 \(.* 0 predicted"):
        spanwise.evaluate(*paths)
    assert strict_counts(spanwise.evaluate(*paths, pred_tag_column=3)) == (0, 0, 5)
    assert spanwise.evaluate(paths[1], paths[1]).f1 == 1


def test_a_rare_tag_in_a_column_that_seemed_empty(save):
    text = "Ivo B-PER _\nsat O _\n\n" * 2000 + "Fenn B-ORG B-LOC\nMills I-ORG _\n\nsat O _\n"
    with pytest.raises(InputError, match=r"line 6001: .* --tag-column 2,3 "):
        spanwise.read(save(text))
    assert len(spanwise.read(save(text), tag_column="2,3").spans) == 2002


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ivo (PER*\nsat *\n\nOn *\n", r"line 1: the bracket “\(PER” is not closed"),
        (GOLDS["NameTag's XML"][:-12], "not well-formed XML"),
        (GOLDS["NameTag's XML"].replace("<token>It</token>", "It"), "line 3: this is no sentence"),
        ("Ivo (PER)\nsat *)\n", "line 2: .* closes an entity that is not open"),
        (conllu(changed(NAMETAG, "LOC_3", "LOC")), "line 7: “LOC” stands among numbered"),
        ("Ivo B-PER|B-PER\nsat O\n", "line 1: .* mark one entity twice"),
        ("Ivo/PER,/O sat/O on/O it/O ./O\n", "line 1: “Ivo/PER,/O” is not one word"),
        ("Ivo/NNP sat/VBD on/IN it/PRP\n", "none tagged O"),
        ("( (S (NP (NNP Ivo)) (VP (VBD sat))))\n", "bracketed trees"),
        ("d1\t0\t3\tPER\nd1\t19\t13\tLOC\n", "spans without a header"),
        ("Ivo sat on the wall all day.\n", "plain text"),
        (PREDICTIONS["NameTag's vertical output"], "NameTag's vertical output"),
    ],
)
def test_faults_and_other_shapes_are_named(save, text, message):
    with pytest.raises(InputError, match=message):
        spanwise.read(save(text))


def test_the_account_of_columns(save):
    text = columns(constant("d1"), WORDS, CHUNKS, GOLD, header="doc_id\tword\tchunk\tner\n")
    assert spanwise.check(save(text)).to_dict()["files"][0]["fields"] == {
        "used": ["word", "ner"],
        "carried": ["doc_id"],
        "unread": ["chunk"],
    }


def test_options_without_effect(save):
    path, lists = save(PLAIN), as_lists(GOLD)
    for sides, options in [
        ((path, path), {"tag_names": "O,B-PER"}),
        ((lists, lists), {"tag_column": 2}),
        ((path, lists), {"pred_token_column": 1}),
        ((path, path), {"gold_sheet": "a"}),
    ]:
        assert notices(spanwise.evaluate(*sides, **options)) == {"option_unused": 1}
    assert notices(spanwise.evaluate(path, lists, tag_column=2)) == {}
    assert notices(spanwise.check(path, tag_names="O,B-PER")) == {"option_unused": 1}


def nested_corpus(rng):
    """Each sentence's length, and for three levels, each sentence's spans."""
    lengths, levels = [rng.randint(12, 20) for _ in range(12)], [[], [], []]
    for length in lengths:
        start = rng.randrange(length - 8)
        end = start + rng.randint(4, 6)
        depth = rng.randint(0, 3) if levels[0] else 3
        for level, spans in enumerate(levels):
            spans.append([(start, end, rng.choice(["PER", "ORG", "LOC"]))] * (level < depth))
            start, end = rng.choice([(start + 1, end), (start, end - 1)])
    return lengths, levels


def written(style, lengths, levels, rng, damage=None):
    tags = [list(map(spanwise.to_tags, level, lengths)) for level in levels]
    if damage:
        sentence = rng.choice(tags)[0]
        sentence[rng.randrange(len(sentence))] = damage
    lines = []
    for sentence in zip(*tags, strict=True):
        for at, stack in enumerate(zip(*sentence, strict=True)):
            filled = [tag for tag in stack if tag != "O"] or ["O"]
            cells = {
                "full": stack,
                "blank": [tag.replace("O", "_") if tag == "O" else tag for tag in stack],
                "ragged": filled,
                "bars": ["|".join(filled)],
            }[style]
            lines.append("\t".join([f"w{at}", *cells]))
        lines.append("")
    return "\n".join(lines)


STYLES = ["full", "blank", "ragged", "bars"]


def expected_spans(levels):
    return sorted((n, *span) for level in levels for n, spans in enumerate(level) for span in spans)


@pytest.mark.parametrize("style", STYLES)
def test_levels_in_any_order(save, style):
    for seed in range(6):
        rng = random.Random(seed)
        lengths, levels = nested_corpus(rng)
        for order in permutations([*levels, [[]] * 12] if seed == 0 else levels):
            corpus = spanwise.read(save(written(style, lengths, order, rng)))
            assert spans_of(corpus) == expected_spans(levels)


def test_two_levels_of_gold_beside_two_of_predictions(save):
    rng = random.Random(0)
    lengths, (outer, inner, _) = nested_corpus(rng)
    found = [[[], *outer[1:]], [[], *inner[1:]]]
    gold = save(written("full", lengths, [outer, inner], rng), "gold")
    both = save(written("full", lengths, [outer, inner, *found], rng), "both")
    expected = (len(expected_spans(found)), 0, 2)
    assert strict_counts(spanwise.evaluate(gold, both)) == expected
    with pytest.raises(InputError, match="--gold-tag-column 2,3 --pred-tag-column 4,5"):
        spanwise.evaluate(both)
    report = spanwise.evaluate(both, gold_tag_column="2,3", pred_tag_column="4,5")
    assert strict_counts(report) == expected
    nothing = save(written("full", lengths, [outer, inner, [[]] * 12, [[]] * 12], rng), "nothing")
    with pytest.raises(InputError, match=r"--pred-tag-column 4,5 \(.* 0 predicted"):
        spanwise.evaluate(gold, nothing)


def test_integer_tags_a_sentence_a_line(save):
    path = save("1 2 0 0\n0 1\n")
    with pytest.raises(InputError, match="--tag-names"):
        spanwise.read(path)
    assert len(spanwise.read(path, tag_names="O,B-PER,I-PER").spans) == 2


def test_converting_gold_leaves_its_markers_out(save, tmp_path):
    path = save("[CLS] [CLS]\nIl B-PER\n##sa X\nMarsh I-PER\n")
    spanwise.convert(path, tmp_path / "out.conll")
    assert spans_of(spanwise.read(tmp_path / "out.conll")) == [(0, 0, 2, "PER")]


def test_a_sparse_level_before_the_words(save):
    corpus = spanwise.read(save("B-LOC\tB-ORG\tFenn\n\tI-ORG\tMills\n\tO\tshut\n"))
    assert [span.text for span in corpus[0].spans] == ["Fenn", "Fenn Mills"]


def test_a_folder_whose_files_differ_in_depth(save):
    rng = random.Random(3)
    lengths, levels = nested_corpus(rng)
    for depth in (1, 2, 3):
        path = save(
            written("full", lengths, [*levels[:depth][::-1], [[]] * 12], rng), f"set/{depth}"
        )
    total = sum(len(expected_spans(levels[:depth])) for depth in (1, 2, 3))
    assert strict_counts(spanwise.evaluate(path.parent, path.parent)) == (total, 0, 0)


def test_annotators_lose_their_markers_before_they_are_compared():
    marked, plain = [["[CLS]", "B-PER", "O"]], [["B-PER", "O"]]
    assert str(spanwise.agree({"a": marked, "b": plain})).startswith("Mean pairwise F1 100.00")
    with pytest.raises(InputError):
        spanwise.agree({"a": marked, "b": [["O", "B-PER", "O"]]})


def test_levels_in_lists_and_frames():
    import pandas as pd

    expected = [(0, 0, 1, "LOC"), (0, 0, 2, "ORG")]
    assert spans_of(spanwise.read([["U-LOC|B-ORG", "L-ORG", "O"]])) == expected
    frame = {
        "word": ["Fenn", "Mills", "shut"],
        "a": ["B-LOC", None, None],
        "tag": ["B-ORG", "I-ORG", "O"],
    }
    assert spans_of(spanwise.read(pd.DataFrame(frame))) == expected
    with pytest.raises(InputError, match="nothing shows which"):
        spanwise.read(pd.DataFrame(frame | {"a": ["B-ORG", "I-ORG", "B-ORG"]}))


@pytest.mark.parametrize("style", STYLES)
def test_one_damaged_tag_changes_one_sentence_or_is_refused(save, style):
    outcomes = set()
    for seed in range(60):
        rng = random.Random(seed)
        lengths, levels = nested_corpus(rng)
        damage = rng.choice(["OE", "BPER", "B-", "0", "B-PEE", "I-LOC", "_", "?", "B PER", "(PER"])
        try:
            corpus = spanwise.read(save(written(style, lengths, levels, rng, damage)))
        except InputError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        differing = set(spans_of(corpus)) ^ set(expected_spans(levels))
        assert {span[0] for span in differing} <= {0}, (seed, damage)
    assert outcomes == {"read", "refused"}


def test_an_unknown_column_changes_nothing_or_is_refused(save):
    pools = [["x", "y"], ["0.5", "0.25"], ["_"], ["7", "12"], ["NN", "VB", "O", "DT", "IN", "JJ"]]
    pools += [["O", "O", "B-CUE"], ["O", "B-PER"], ["O"], ["O", "PER", "O"], ["-", "Q1"], ["*"]]
    read = 0
    for seed in range(220):
        rng = random.Random(seed)
        pool, sides = pools[seed % len(pools)], [[WORDS, GOLD], [WORDS, PRED]]
        extra = [" ".join(rng.choices(pool, k=len(each.split()))) for each in WORDS]
        rng.choice(sides).insert(rng.randint(1, 2), extra)
        paths = [save(columns(*side), name) for side, name in zip(sides, "ab", strict=True)]
        try:
            assert strict_counts(spanwise.evaluate(*paths)) == COUNTS, (seed, extra)
            read += 1
        except InputError:
            pass
    assert read > 140


@pytest.mark.parametrize(
    ("row", "column"), [("{0}\t{1}\t{2}", 2), ("{0} {1} {3}", 2), ("{0}\t{3}\t{1}", 3)]
)
def test_prefixes_and_labels_in_columns_of_their_own_are_refused(save, row, column):
    tagged = [
        ("Ada", "B", "PER"),
        ("Ivo", "B", "PER"),
        *[(w, "O", "") for w in ("are", "so", "in")],
    ]
    path = save("".join(row.format(*each, each[2] or "O") + "\n" for each in tagged))
    with pytest.raises(InputError, match=f"prefixes.*--tag-column {column}"):
        spanwise.read(path)
    assert len(spanwise.read(path, tag_column=column).spans) == 2
