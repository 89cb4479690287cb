"""Every reader gives the whole file, however small the blocks that it arrives in."""

import json
from pathlib import Path

import pytest
from layouts import LAYOUTS

import spanwise

from helpers import doc, strict_counts, write_jsonl
from markup_samples import PREDICTED, SAMPLES, TEXT, bioc_document, packed, webanno

EXAMPLES = Path(__file__).parents[2] / "examples"
BIOC = [bioc_document(name=f"d{number}") for number in range(5)]
RECORDS = [doc("Ivo left", (0, 3, "PER"), id=number) for number in range(5)]
TEXTS = {
    **{name: packed(each) if isinstance(each, dict) else each for name, each in SAMPLES.items()},
    **{
        f"{name}.jsonl": "".join(json.dumps(record) + "\n" for record in records)
        for name, (_, records) in LAYOUTS.items()
        if isinstance(records, list)
    },
    "five.bioc.jsonl": "".join(json.dumps(each) + "\n" for each in BIOC),
    "five.bioc.json": json.dumps(BIOC, indent=1),
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"documents": RECORDS}, indent=1),
    "blank-first.jsonl": "\n" * 20 + "\n\n".join(map(json.dumps, RECORDS)),
    "webanno.tsv": webanno(),
    "pubtator.txt": "".join(f"{n}|t|Ivo\n{n}|a|left\n{n}\t0\t3\tIvo\tPER\t-\n\n" for n in range(5)),
    "spans.csv": "id,text,start,end,label\n"
    + "".join(f'{n},"Ivo\nleft",0,3,X\n' for n in range(5)),
    "tokens.csv": "sentence,word,tag\n" + "".join(f'{n},"a,b",B-X\n{n},c,O\n' for n in range(5)),
    "quoted.csv": "word,tag\n" + 'Ivo,B-PER\n"a\nb",O\n\n' * 5,
    "crlf.conll": "-DOCSTART- O\r\n\r\nIvo B-PER\r\nleft O\r\n\r\n" * 5,
    "misc.conllu": "# sent_id = 1\n1\tIvo\t_\t_\t_\t_\t0\t_\t_\tNER=B-PER\n\n" * 5,
    "slashes.txt": "Ivo/PER left/O town/O\n" * 5,
    "ranges.txt": "Ivo left town\n0,0 PER\n\n" * 5,
    "neleval.tsv": "".join(f"d{n}\t0\t2\tNIL1\t1.0\tPER\n" for n in range(5)),
    "nametag.xml": '<sentence><ne type="P"><token>Ivo</token></ne></sentence>\n' * 5,
    "brat.ann": "".join(f"T{n}\tPER {4 * n} {4 * n + 3}\tIvo\n" for n in range(5)),
    **{path.name: path.read_bytes() for path in EXAMPLES.glob("gold.*")},
}


def documents(path):
    try:
        return [(x.id, x.line, x.text, x.tokens, x.spans, x.meta) for x in spanwise.read(path)]
    except spanwise.InputError as error:
        return str(error)


@pytest.mark.parametrize("name", TEXTS)
def test_blocks_of_a_few_bytes(save, monkeypatch, name):
    path = save(TEXTS[name], name)
    whole = documents(path)
    assert whole and (isinstance(whole, list) or name.removesuffix(".jsonl") in LAYOUTS)
    for size in (1, 7, 100):
        monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", size)
        assert documents(path) == whole


def test_bioc_lines_are_all_scored(save, small_blocks):
    pred = [doc(TEXT, *PREDICTED, id=each["id"]) for each in BIOC]
    assert strict_counts(spanwise.evaluate(save(TEXTS["five.bioc.jsonl"]), pred)) == (10, 10, 5)


@pytest.mark.parametrize("size", [1, 7, 100])
@pytest.mark.parametrize("name", ["out.jsonl", "out.json", "out.csv", "out.txt"])
def test_every_redacted_text_is_read(save, tmp_path, monkeypatch, name, size):
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", size)
    texts = ["[X] left"] * 2 + ["Ivo left"] * 3
    content = {
        "out.jsonl": "".join(json.dumps({"redacted": text}) + "\n" for text in texts),
        "out.json": json.dumps(texts, indent=1),
        "out.csv": "\n".join(["redacted", *texts]),
        "out.txt": "\n".join(texts),
    }
    gold = write_jsonl(tmp_path / "gold.jsonl", RECORDS)
    report = spanwise.evaluate_pii(gold, redacted=save(content[name], name))
    assert len(report.leaks) == 3
