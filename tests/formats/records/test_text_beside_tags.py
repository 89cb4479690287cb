import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, strict_counts, write_jsonl

ROW = {"text": "Hi,  Ivo!", "tokens": ["Hi", ",", "Ivo", "!"], "tags": ["O", "O", "B-PER", "O"]}


@pytest.fixture(params=["list", "jsonl", "parquet"])
def rows(request, tmp_path):
    if request.param != "parquet":
        return [ROW] if request.param == "list" else write_jsonl(tmp_path / "rows.jsonl", [ROW])
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    pq.write_table(pa.Table.from_pylist([ROW]), tmp_path / "rows.parquet")
    return tmp_path / "rows.parquet"


def test_offsets_without_a_text_point_into_it(rows):
    assert strict_counts(spanwise.evaluate(rows, [[(5, 8, "PER")]])) == (1, 0, 0)
    assert [each.kind for each in spanwise.check(rows, [[(5, 10, "PER")]]).problems] == [
        "bad_offsets"
    ]


def test_tags_are_still_compared_in_tokens(rows):
    assert "|unit:token|" in spanwise.evaluate(rows, [ROW["tags"]]).signature


def test_it_survives_conversion(rows, tmp_path):
    spanwise.convert(rows, tmp_path / "out.jsonl")
    assert spanwise.read(rows)[0].text == ROW["text"]
    assert spanwise.evaluate(tmp_path / "out.jsonl", [doc(ROW["text"], (5, 8, "PER"))]).f1 == 1


def test_a_text_that_the_tokens_do_not_spell_is_not_used(tmp_path):
    rows = [ROW | {"text": "Hello, Ivo"}]
    assert notices(spanwise.convert(rows, tmp_path / "out.jsonl")) == {"text_not_used": 1}
    with pytest.raises(InputError, match="what the offsets point at is unknown"):
        spanwise.evaluate(rows, [[(7, 10, "PER")]])
