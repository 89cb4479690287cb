"""A damaged file gives a result or an InputError, and nothing else."""

import gzip
import random
from contextlib import suppress

import pytest

import spanwise

import markup_samples

SAMPLES = {
    "a.conll": "-DOCSTART- O O\n\n# id = 1\nZoë B-ORG B-LOC\nBank I-ORG O\n\n# O O\nOrm B-LOC O\n",
    "a.tsv": "Title\ntoken\tgold\tpred\nAda\tB-PER\tB-PER\n\tO\tO\n\n\"\tO\tI-LOC\n",
    "a.csv": 'Sentence #,Word,Tag\nS1,Ada,B-PER\n,",",O\n,"""",O\nS2,"a\nb",B-LOC\n',
    "b.csv": 'id;text;start;end;label\na;"Ada; Orm";0;3;PER\na;"Ada; Orm";5;8;LOC\nb;x;;;\n',
    "a.conllu": "# sent_id = a\n1-2\tim" + "\t_" * 8 + "\n1\tin" + "\t_" * 8 + "\n2\tOrm"
    + "\t_" * 7 + "\tNER=B-LOC|SpaceAfter=No\n",
    "a.ann": "T1\tPER 0 3\tAda\nT2\tLOC 4 9;14 18\tNorth Tarn\nR1\tIn Arg1:T1 Arg2:T2\n",
    "a.webanno": "#FORMAT=WebAnno TSV 3.3\n#T_SP=x.NamedEntity|value\n\n\n#Text=🚲 Orm\n"
    "1-1\t0-2\t🚲\tX[1]\n1-2\t3-6\tOrm\tX[1]|Y[2]\n1-2.1\t3-5\tOr\tZ\n",
    "a.pubtator": "7|t|Fen fever\n7|a|Bad.\n7\t0\t3\tFen\tDisease\tD1\n7\tCID\tC1\tD1\n",
    "bars.tsv": "<P>\t\n[CLS]\t[CLS]\nOrm\tB-ORG|B-LOC\nBank\tI-ORG\nis\tO\n\nAda\tB-PER\tB-X\n",
    "links.tsv": "0\tAda\tB-PER\tbn:1\tQ1\n1\tis\tO\n2\tin\tO\n",
    "b.conll": "#begin document (d); part 0\nd 0 0 Ada N (TOP* - - - - (PER* (V*) (1\n"
    "d 0 1 Orm N *) - - - - *) * 1)\n#end document\n",
    "b.conllu": "# global.Entity = eid-etype\n" + "".join(
        f"{n}\tOrm" + "\t_" * 7 + f"\tEntity={value}\n"
        for n, value in [(1, "(e1-org(e2[1/2]-loc)"), (1.1, "e1)"), (2, "(e2[2/2]-loc)")]),
    "c.conllu": "1\tAda" + "\t_" * 7 + "\tNE=P_1-pf_2\n2\tOrm" + "\t_" * 7 + "\tNE=P_1\n",
    "slashes.txt": "Ada/PER is/O in/O Orm/LOC\nIt/O is/O\n",
    "tags.txt": "B-PER O O\nO B-LOC\n",
    "beside.txt": "Ada is in\tB-PER O O\nin Orm\tO B-LOC\n",
    "above.txt": "Ada is in\nB-PER O O\nin Orm\nO B-LOC\n",
    "ranges.txt": "Ada is in\nN V P\n0,0 PER|0,2 X\n\nin Orm\nP N\n\n\n",
    "neleval.tsv": "d\t0\t2\tE1\t1.0\tPER\tNIL\t0.5\tLOC\nd\t4\t9\tNIL2\t1\tORG\n",
    "nametag.xml": '<sentence><ne type="P"><token>Ada</token></ne> <token>&amp;</token></sentence>',
}  # fmt: skip
SAMPLES |= {
    name: markup_samples.SAMPLES[name]
    for name in (
        *(
            "angles.txt",
            "links.txt",
            "muc.sgml",
            "i2b2-2006.xml",
            "nlu.yml",
            "listed.yml",
            "nlu.md",
        ),
        *("i2b2.xml", "bytes.xml", "bioc.json", "cas.xmi", "cas.json", "cas.zip", "export.zip"),
    )
}
SPLINTERS = [
    *(bytes([byte]) for byte in b'\t\n\r ,;|"#-=<>/&:{}[]\\_.019O\x00\x1e\xff\xc3'),
    *(each.encode() for each in ("9" * 30, "B-", "\n\n", "\ufeff", "²", "\u2028", "-DOCSTART-")),
]


def damaged(data, rng):
    for _ in range(rng.choice([1, 1, 2, 5])):
        at, lines = rng.randrange(len(data) + 1), data.splitlines(keepends=True)
        data = rng.choice(
            [
                data[:at],
                data[at:],
                data[:at] + data[at + rng.randint(1, 6) :],
                data[:at] + rng.choice(SPLINTERS) + data[at:],
                data[:at] + rng.choice(SPLINTERS) + data[at + 1 :],
                data.replace(rng.choice(SPLINTERS), rng.choice(SPLINTERS)),
                b"".join(rng.choices(lines, k=len(lines))),
            ]
        )
    return data


def damaged_inside(content, rng):
    """An archive's checksums stop nearly all damage, unless it was done before packing."""
    if not isinstance(content, dict):
        return damaged(markup_samples.packed(content), rng)
    name = rng.choice(list(content))
    return content | {name: damaged_inside(content[name], rng)}


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(save, tmp_path, name):
    save("Ada North and Tarn", "a.txt")
    clean, rng, results = markup_samples.packed(SAMPLES[name]), random.Random(name), 0
    assert len(spanwise.read(save(clean, name)).spans)
    trials = 60 if name in markup_samples.SAMPLES else 150
    for trial in range(trials):
        data = damaged(gzip.compress(clean, mtime=0) if trial % 20 == 0 else clean, rng)
        if trial % 2:
            data = markup_samples.packed(damaged_inside(SAMPLES[name], rng))
        path = save(data, name)
        with suppress(spanwise.InputError):
            str(spanwise.check(path, path))
            results += 1
            spanwise.convert(path, tmp_path / "out.conll", lossy=True)
        with suppress(spanwise.InputError):
            spanwise.evaluate(path)
    assert 0 < results < trials
