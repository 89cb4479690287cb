import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, strict_counts

pytestmark = pytest.mark.heavy

TEXT = "Ilsa Brandt left Orvex today"
GOLD = [doc(TEXT, (0, 11, "PER"), (17, 22, "ORG"))]


@pytest.fixture
def made():
    from spacy.tokens import Doc
    from spacy.vocab import Vocab

    def make(*tags):
        words = TEXT.split()
        return Doc(Vocab(), words, [True] * 4 + [False], ents=list(tags) or None)

    return make


def test_docs_their_json_and_a_docbin_agree(made, tmp_path):
    from spacy.tokens import DocBin
    from spacy.training import Example

    marked = made("B-PER", "I-PER", "O", "B-ORG", "O")
    DocBin(docs=[marked]).to_disk(tmp_path / "file")
    for pred in (
        marked,
        [marked],
        iter([marked]),
        [marked.ents],
        [marked.to_json()],
        DocBin(docs=[marked]),
        [Example(marked, made())],
        tmp_path / "file",
    ):
        report = spanwise.evaluate(GOLD, pred)
        assert (strict_counts(report), notices(report)) == ((2, 0, 0), {})
    assert spanwise.evaluate(GOLD, [marked], offsets="inclusive", gold_offsets="char").f1 == 1


def test_missing_annotation_is_one_region_and_left_out(made):
    gold = made("B-PER", "I-PER", None, None, "O")
    gaps = spanwise.read([gold]).unannotated
    assert (gaps.start.tolist(), gaps.end.tolist()) == ([12], [22])
    report = spanwise.evaluate([gold], GOLD)
    assert (strict_counts(report), notices(report)["unannotated_spans"]) == ((1, 0, 0), 1)


def test_a_pipeline_that_marked_nothing_misses_everything(made):
    report = spanwise.evaluate(GOLD, [made()])
    assert (strict_counts(report), notices(report)["entities_absent"]) == ((0, 0, 2), 1)


def test_span_groups(made):
    from spacy.tokens import Span

    grouped = made()
    grouped.spans["sc"] = [Span(grouped, 0, 2, "PER"), Span(grouped, 0, 1, "NAME")]
    grouped.spans["sc"].attrs["scores"] = [0.75, 0.25]
    corpus = spanwise.read([grouped])
    assert [span.score for span in corpus[0].spans] == [0.75, 0.25]
    assert (corpus.unannotated, notices(corpus)) == (None, {"span_group_read": 1})
    grouped.spans["other"] = [Span(grouped, 3, 4, "ORG")]
    assert spanwise.read([grouped], span_group="other").labels == ("ORG",)
    with pytest.raises(InputError, match="several span groups"):
        spanwise.read([grouped])
    with pytest.raises(InputError, match="no document has the span group “x”, only “sc”"):
        spanwise.read([grouped], span_group="x")


def test_the_real_docbin_is_mostly_unannotated(corpora):
    path = corpora / "docbin/dev.spacy"
    share = spanwise.evaluate(path, path).tokens.count / len(spanwise.read(path).tokens)
    assert round(1 - share, 2) == 0.69
