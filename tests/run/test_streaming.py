import gzip
import multiprocessing
import os
import random
import tracemalloc

import pytest

import spanwise
from spanwise import InputError
from spanwise.formats import source
from spanwise.run import runner as streaming

from helpers import doc, notices, random_tags, run, write_columns, write_jsonl

QUICK = {"intervals": True, "resamples": 200}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Every input counts as large, and none as fitting in memory."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 4096)
    for limit in ("STREAM_BYTES", "FITS_BYTES", "PARALLEL_BYTES"):
        monkeypatch.setattr(streaming, limit, 0)


def columns(sentences, seed=0):
    gold, pred = random_tags(random.Random(seed), sentences)
    return (
        [[f"w{seed}-{n}-{at}" for at in range(len(each))] for n, each in enumerate(gold)],
        gold,
        pred,
    )


def assert_streams_alike(*paths, **options):
    streamed = spanwise.evaluate(*paths, **QUICK, **options)
    assert streamed._scores.is_sample
    assert (
        streamed.to_dict()
        == spanwise.evaluate(*paths, in_memory=True, **QUICK, **options).to_dict()
    )
    return streamed


def test_one_column_file(tmp_path):
    report = assert_streams_alike(
        write_columns(tmp_path / "both", *columns(900)), by="casing", repair="penalize"
    )
    assert len({error.document for error in report.errors()}) == 200


@pytest.mark.parametrize("suffix", [".conll", ".jsonl", ".parquet"])
def test_two_files_whose_blocks_end_at_different_documents(tmp_path, suffix):
    words, gold, pred = columns(500)
    assert (
        run(
            "convert", write_columns(tmp_path / "tags", words, pred), tmp_path / f"pred{suffix}"
        ).status
        == 0
    )
    assert_streams_alike(write_columns(tmp_path / "gold", words, gold), tmp_path / f"pred{suffix}")


@pytest.mark.parametrize("jobs", [1, 2])
def test_shards(tmp_path, jobs):
    for seed in range(3):
        words, *sides = columns(200, seed)
        for name, written in zip(("gold", "pred"), sides, strict=True):
            (tmp_path / name).mkdir(exist_ok=True)
            write_columns(tmp_path / name / f"{seed}.conll", words, written)
    assert_streams_alike(tmp_path / "gold", tmp_path / "pred", by="file", jobs=jobs)


def test_memory_does_not_grow_with_the_file(tmp_path, monkeypatch):
    # The opening that a reader samples has a fixed size, but one above that of these files.
    monkeypatch.setattr("spanwise.formats.columns.blocks._OPENING_BYTES", 4096)

    def peak(copies):
        path = write_columns(tmp_path / "both", *(column * copies for column in columns(600)))
        tracemalloc.start()
        spanwise.evaluate(path, **QUICK)
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    peak(10)  # This fills the caches, and the lists in which Python keeps freed tuples.
    assert peak(10) < 1.5 * peak(2)


@pytest.fixture
def out_of_order(tmp_path):
    records = [doc(f"Ada number {index}", (0, 3, "PER"), id=index) for index in range(400)]
    return write_jsonl(tmp_path / "gold.jsonl", records), write_jsonl(
        tmp_path / "pred.jsonl", records[::-1]
    )


def test_another_order_is_read_whole_if_it_fits(out_of_order, monkeypatch):
    monkeypatch.setattr(streaming, "FITS_BYTES", 2**30)
    report = spanwise.evaluate(*out_of_order, unpaired="skip")
    assert (report.documents, report.f1, report.notices) == (400, 1, [])


def test_another_order_is_never_skipped_silently(out_of_order):
    with pytest.raises(InputError, match="--in-memory"):
        spanwise.evaluate(*out_of_order, unpaired="skip")


@pytest.mark.parametrize("kept", [0.3, 0.99])
def test_a_shorter_side_is_an_error(tmp_path, kept):
    words, gold, pred = columns(300)
    cut = int(300 * kept)
    paths = (
        write_columns(tmp_path / "a", words, gold),
        write_columns(tmp_path / "b", words[:cut], pred[:cut]),
    )
    for sides in (paths, paths[::-1]):
        with pytest.raises(InputError, match="is only in"):
            spanwise.evaluate(*sides)


def test_a_file_that_fits_gives_every_error_unless_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "FITS_BYTES", 2**30)
    path = write_columns(tmp_path / "both", *columns(600))
    first, second = spanwise.evaluate(path), spanwise.evaluate(path)
    assert len(first.errors()) == sum(first.outcomes.values()) - first.outcomes["correct"]
    write_columns(path, *columns(500))
    with pytest.raises(InputError, match="have changed"):
        second.errors()


def test_a_shard_that_cannot_be_opened_is_named(tmp_path):
    write_columns(tmp_path / "a.conll", *columns(50))
    (tmp_path / "b.conll").symlink_to(tmp_path / "gone")
    with pytest.raises(InputError, match=r"b\.conll: cannot be read"):
        spanwise.evaluate(tmp_path)


def test_gzip_streams_and_a_late_fault_names_its_line(tmp_path):
    text = write_columns(tmp_path / "plain", *columns(600)).read_text()
    path = tmp_path / "both.gz"
    path.write_bytes(gzip.compress(text.encode()))
    assert_streams_alike(path)
    path.write_bytes(gzip.compress(f"{text}word\tO\n".encode()))
    with pytest.raises(InputError, match=f"line {len(text.splitlines()) + 1}: "):
        spanwise.evaluate(path)


def test_the_page_and_the_list_say_what_a_sample_leaves_out(tmp_path):
    report = spanwise.evaluate(write_columns(tmp_path / "both", *columns(900)))
    errors = report.errors()
    assert len(errors) + notices(errors)["errors_left_out"] == errors.total
    assert "left out" in report.to_html()


@pytest.mark.parametrize("limits", [(2**30, 2**30), (0, 2**30), (0, 0)])
def test_a_file_for_each_annotator_is_refused_on_every_route(tmp_path, monkeypatch, limits):
    monkeypatch.setattr(streaming, "STREAM_BYTES", limits[0])
    monkeypatch.setattr(streaming, "FITS_BYTES", limits[1])
    monkeypatch.setattr("spanwise.run.streaming._SHARD_BYTES", 0)
    records = [doc(f"Ada number {index}", (0, 3, "PER"), id=index) for index in range(50)]
    for side in ("gold", "pred"):
        (tmp_path / side).mkdir()
        for name in ("first", "second"):
            who = {"annotator": name} if side == "gold" else {}
            write_jsonl(tmp_path / side / f"{name}.jsonl", [each | who for each in records])
    with pytest.raises(InputError, match="several annotators"):
        spanwise.evaluate(tmp_path / "gold", tmp_path / "pred")


@pytest.mark.parametrize("in_memory", [False, True])
def test_files_of_bare_tags_pair_only_by_name(tmp_path, in_memory):
    for side, names in (("gold", "ab"), ("pred", "cd")):
        (tmp_path / side).mkdir()
        for name in names:
            (tmp_path / side / f"{name}.txt").write_text("B-X\nO\n\nO\nB-Y\n")
    with pytest.raises(InputError, match="to pair them by"):
        spanwise.evaluate(tmp_path / "gold", tmp_path / "pred", in_memory=in_memory)


def test_masking_knows_the_entities_outside_the_sample(tmp_path):
    gold = [doc(f"Ada met Zork {index}", (0, 3, "PER")) for index in range(300)]
    pred = [doc(each["text"]) for each in gold]
    last = doc("Zork left", (0, 4, "PER"))
    paths = (write_jsonl(tmp_path / n, [*each, last]) for n, each in (("g", gold), ("p", pred)))
    assert spanwise.evaluate(*paths, mask=True).errors()[0].context.text == "Xxx met Xxxx #"


def die(document):
    os._exit(9)


def test_a_worker_that_dies_is_one_line(tmp_path):
    for name in "ab":
        write_columns(tmp_path / f"{name}.conll", *columns(20))
    with pytest.raises(InputError, match="worker process died"):
        spanwise.evaluate(tmp_path, by=die, jobs=2)
    assert multiprocessing.active_children() == []
