"""A brat folder read in bulk is what its files give one by one."""

import gzip
import random

import pytest

import spanwise
from spanwise.formats import load
from spanwise.formats.standoff import brat

TEXT = "Zoë met Ada in Paris.\n"
ADA = "T1\tPER 8 11\tAda\n"
FILES = [
    (TEXT, ADA),
    (TEXT, ADA + "T2\tLOC 15 20\tParis"),
    (TEXT, ""),
    (TEXT, "\n"),
    ("", ""),
    (None, ADA),
    (None, "T1\tPER 8 8\tA\n"),
    (TEXT, "T1\tPER 8 11\n"),
    (TEXT, "T1\tPER 9 12\tAda\n"),
    (TEXT, "T1\tPER 8 10\tAda\n"),
    (TEXT, "T1\tPER 8 11\tAda\ta remark\n"),
    (TEXT, "T1\tA PERSON 8 11\tAda\n"),
    (TEXT, "T1\tPER 0 3;8 11\tZoë Ada\n"),
    (TEXT, ADA + "T2\tPER 0 3;8 11\tZoë Ada\n"),
    (TEXT, ADA + "\nT2\tLOC 15 20\tParis\nR1\tIn Arg1:T1 Arg2:T2\nA1\tNegated T1\n"),
    (TEXT, ADA + "N1\tReference T1 Wiki:7\tAda\n#1\tAnnotatorNotes T9\tlost\n"),
    (TEXT, ADA.replace("\n", "\r\n")),
    (TEXT.replace("\n", "\r\n"), ADA),
    ("\ufeff" + TEXT, "T1\tPER 9 12\tAda\n"),
    (TEXT, "\ufeff" + ADA),
    (TEXT.encode("utf-16"), ADA),
    (gzip.compress(TEXT.encode()), gzip.compress(ADA.encode())),
    (TEXT + "x" * 70_000, ADA),
]
FAULTY = [(TEXT, "T1\tPER 0 3\tAda\n"), (TEXT, ADA + "nonsense\n"), (TEXT, "T1\tPER 80 83\tAda\n")]


def _write(folder, files, subfolders):
    for index, pair in enumerate(files):
        number, subfolder = divmod(index, subfolders)
        (folder / f"part{subfolder}").mkdir(exist_ok=True)
        for suffix, content in zip(("txt", "ann"), pair, strict=True):
            if content is not None:
                data = content if isinstance(content, bytes) else content.encode()
                (folder / f"part{subfolder}" / f"{number}.{suffix}").write_bytes(data)


def _all_of(folder):
    try:
        corpus = spanwise.read(folder)
    except spanwise.InputError as error:
        return str(error)
    lines = [corpus.where_span(row) for row in range(len(corpus.spans))]
    facts = corpus.notices, corpus.account, corpus.details, corpus.idle, corpus.side, corpus.format
    return repr(list(corpus)), corpus.unscored, corpus.positions.tolist(), lines, facts


@pytest.mark.parametrize("seed", range(6))
def test_bulk_reading_changes_nothing(tmp_path, monkeypatch, seed):
    files = [*FILES, *FILES[:3] * 3, *FAULTY[seed : seed + 1]]
    random.Random(seed).shuffle(files)
    _write(tmp_path, files, subfolders=1 + seed % 2)
    monkeypatch.setattr(brat, "_FILES_AT_ONCE", 7)
    in_bulk = _all_of(tmp_path)
    assert isinstance(in_bulk, str) == (seed < len(FAULTY))
    monkeypatch.setattr(load, "_MANY_FILES", len(files) + 1)
    assert in_bulk == _all_of(tmp_path)


def test_plain_files_are_not_read_one_by_one(tmp_path, monkeypatch):
    _write(tmp_path, FILES[:3] * 4, subfolders=1)
    read, chunks = [], load.chunks
    monkeypatch.setattr(load, "chunks", lambda *given: read.append(given) or chunks(*given))
    assert (len(spanwise.read(tmp_path)), len(read)) == (12, 1)
