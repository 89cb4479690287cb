"""brat, WebAnno and PubTator."""

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, strict_counts


def found(corpus):
    return [(span.text, span.label) for each in corpus for span in each.spans]


TEXT = "Ada left\r\nNorth and South Tarn"
ANN = (
    "T1\tPER 0 3\tAda\n"
    "T2\tLOC 26 30;10 15\tTarn North\n"
    "R1\tLeft Arg1:T1 Arg2:T2\n"
    "#1\tAnnotatorNotes T1\tsure\n"
)


@pytest.mark.parametrize("given", ["set", "set/trip.ann", "set/trip.txt"])
def test_brat(save, tmp_path, given):
    save(TEXT, "set/trip.txt")
    save(ANN, "set/trip.ann")
    corpus = spanwise.read(tmp_path / given)
    assert found(corpus) == [("Ada", "PER"), ("North Tarn", "LOC")]
    assert (corpus[0].id, corpus[0].spans[1].fragments) == ("trip", ((10, 15), (26, 30)))
    assert notices(corpus) == {"not_spans": 1}


def test_brat_predictions_may_lack_their_texts(save):
    save(TEXT, "gold/trip.txt")
    gold, pred = save(ANN, "gold/trip.ann"), save("T1\tPER 0 3\tAda\n", "pred/trip.ann")
    assert strict_counts(spanwise.evaluate(gold.parent, pred.parent)) == (1, 0, 1)


@pytest.mark.parametrize("start", [3, 4])
def test_brat_offsets_with_or_without_the_byte_order_mark(save, start):
    save("\ufeffHi Ada", "a.txt")
    corpus = spanwise.read(save(f"T1\tPER {start} {start + 3}\tAda\n", "a.ann"))
    assert corpus[0].spans[0].start == 3


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("T2 PER 0 3 Ada", "no brat annotation"),
        ("T2\tPER 0", "no brat annotation"),
        ("T2\tPER 0 5;3 8\tx", "overlap"),
        ("T2\tPER 0 3\tIvo", "stores the text"),
    ],
)
def test_brat_faults(save, line, message):
    save(TEXT, "a.txt")
    with pytest.raises(InputError, match=f"a.ann, line 2: .*{message}"):
        spanwise.read(save(f"T1\tPER 0 3\tAda\n{line}\n", "a.ann"))


WEBANNO = """#FORMAT=WebAnno TSV 3.3
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue
#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value


#Text=🚲 Tarn
#Text=Bank
1-1	0-2	🚲	SYM	_	_
1-2	3-7	Tarn	NNP	*[1]|*[2]	ORG[1]|LOC[2]
1-3	8-12	Bank	NNP	*[1]	ORG[1]

#Sentence.id=s2
#Text=pro_Orm x
2-1	14-21	pro\\_Orm	JJ	_	_
2-1.1	18-21	Orm	_	*	HOME\\_TOWN
2-2	22-23	x	NN	*	*
"""


def test_webanno(save):
    corpus = spanwise.read(save(WEBANNO, "note.tsv"))
    assert (corpus[0].id, corpus[0].text) == ("note", "🚲 Tarn\nBank  pro_Orm x")
    assert corpus[0].tokens == ("🚲", "Tarn", "Bank", "pro_Orm", "x")
    assert found(corpus) == [
        ("Tarn\nBank", "ORG"),
        ("Tarn", "LOC"),
        ("Orm", "HOME_TOWN"),
        ("x", "ENTITY"),
    ]
    assert notices(corpus) == {"layer_chosen": 1, "unlabelled_spans": 1}
    assert found(spanwise.read(save(WEBANNO), offsets="utf16")) == found(corpus)


def test_webanno_layers_are_chosen_not_guessed(save):
    path = save(WEBANNO.replace("NamedEntity", "Thing").replace("lexmorph.type.pos.POS", "Part"))
    with pytest.raises(InputError, match=r"add --tag-column Part\.PosValue"):
        spanwise.read(path)
    for column in ("Thing", "thing.value", 6):
        assert len(spanwise.read(path, tag_column=column).spans) == 4


def test_webanno_offsets_outrank_the_spacing_of_the_text(save):
    corpus = spanwise.read(save(WEBANNO.replace("🚲 Tarn", "🚲  Tarn")))
    assert found(corpus)[0] == ("Tarn Bank", "ORG")
    assert notices(corpus)["respaced"] == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\tBank\t", "\tBunk\t", "line 10: the token “Bunk” is out of place"),
        ("14-21", "99999999914-99999999921", "line 14: .* too far beyond"),
        ("ORG[1]|", "ORG[1|", "line 9: .* no WebAnno value"),
        ("x\tNN\t*\t*", "x\tNN", "line 16: .* no WebAnno value"),
        ("TSV 3.3", "TSV 2", "not WebAnno TSV 3"),
    ],
)
def test_webanno_faults(save, old, new, message):
    with pytest.raises(InputError, match=message):
        spanwise.read(save(WEBANNO.replace(old, new)))


PUBTATOR = """7|t|Fen fever.
7|a|Orvexol treats it.
7	0	9	Fen fever	Disease	D1
7	11	18	Orvexol	Chemical
7	CID	C1	D1

8|t|Nothing.
8|a|
"""


def test_pubtator(save):
    corpus = spanwise.read(save(PUBTATOR))
    assert found(corpus) == [("Fen fever", "Disease"), ("Orvexol", "Chemical")]
    assert notices(corpus) == {"not_spans": 1}
    assert found(spanwise.read(save(PUBTATOR.replace("\n", " \n")))) == found(corpus)
    pred = [doc("Nothing.", id=8), doc("Fen fever. Orvexol treats it.", (0, 9, "Disease"), id=7)]
    assert strict_counts(spanwise.evaluate(corpus, pred)) == (1, 0, 1)


@pytest.mark.parametrize(
    ("line", "message"),
    [("7\t0\t7\tNothing\tX", "does not follow"), ("8\t0\t7\tNothing", "no PubTator line")],
)
def test_pubtator_faults(save, line, message):
    with pytest.raises(InputError, match=f"line 9: .*{message}"):
        spanwise.read(save(PUBTATOR + line))
