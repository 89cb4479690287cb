"""`compare` gives the same result whole, streamed, shard by shard and on several cores."""

import gc
import pickle
import random
import tracemalloc
from functools import cache
from itertools import product

import pytest

import spanwise
from spanwise import InputError
from spanwise.core.options import Options
from spanwise.formats import source
from spanwise.measures.compare.comparison import Comparing
from spanwise.modes.named import plan_with_modes
from spanwise.run import measure, runner, streaming

from helpers import notices, run, write_columns, write_jsonl

NAMES = ("gold", "a", "b", "c", "d", "e")
WORDS = ("Ada", "ada", "Zork", "Paris", "the", "of", "Acme", "Inc", "met", "in")
ROUTES = {"streamed": (1, 1), "shards": (3, 1), "parallel": (3, 2)}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    """Every input counts as large."""
    monkeypatch.setattr(source, "BLOCK_BYTES", 8192)
    monkeypatch.setattr(streaming, "_SHARD_BYTES", 0)
    for limit in ("STREAM_BYTES", "FITS_BYTES", "PARALLEL_BYTES"):
        monkeypatch.setattr(runner, limit, 0)


@pytest.fixture
def whole_readings(monkeypatch):
    """A list that grows whenever inputs are read whole."""
    calls, read = [], measure.read_sides
    monkeypatch.setattr(measure, "read_sides", lambda *given: calls.append(1) or read(*given))
    return calls


@cache
def documents(count=240):
    """For each document its words, and each side's spans over them. Two labels come late."""
    rng, made = random.Random(0), []
    for number in range(count):
        words = rng.choices(WORDS, k=12)
        labels = "XYZ" if number < count / 2 else "AXYZ"
        gold = [(at, at + 2, rng.choice(labels)) for at in (0, 3, 6) if rng.random() < 0.7]
        sides = {"gold": gold}
        for rank, name in enumerate(NAMES[1:]):
            wrong = 0.08 + 0.015 * rank
            sides[name] = [
                (start, end - (rng.random() < wrong), label if rng.random() > wrong else "Y")
                for start, end, label in gold
                if rng.random() > wrong
            ] + [(10, 11, "X")] * (rng.random() < wrong)
            if number == count - 1 and name in "ac":
                sides[name].append((11, 12, "ONCE"))
        made.append((words, sides))
    return made


@cache
def tags_of(spans, size):
    return spanwise.to_tags(spans, size, "IOB2")


def write_tags(path, part, name):
    tags = [tags_of(tuple(sides[name]), len(words)) for words, sides in part]
    write_columns(path, [words for words, _ in part], tags)


def record(words, spans):
    starts = [len(" ".join([*words[:at], ""])) for at in range(len(words) + 1)]
    return {
        "text": " ".join(words),
        "spans": [
            {
                "start": starts[start],
                "end": starts[end] - 1,
                "label": label,
                "score": (starts[end] % 10) / 10,
                "kb_id": f"Q{starts[end] % 7}",
                "role": f"r{starts[end] % 2}",
            }
            for start, end, label in spans
        ],
    }


def write_records(path, part, name):
    write_jsonl(path, [record(words, sides[name]) for words, sides in part])


def written(folder, shards, write, made=None, systems="abcde"):
    """Gold's and each system's file, or its folder of shards."""
    made = made or documents()
    paths = {name: folder / name for name in NAMES if name == "gold" or name in systems}
    size = len(made) // shards
    for name, path in paths.items():
        if shards == 1:
            write(path, made, name)
            continue
        path.mkdir()
        for at in range(shards):
            write(path / f"{at}.txt", made[at * size : (at + 1) * size], name)
    return paths


def chosen(paths, systems):
    """ "ab c" is a system with two runs, and one with a single run."""
    return {names: [paths[name] for name in names] for names in systems.split()}


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(rounded, value))
    return round(value, 9) if isinstance(value, float) else value


def mixed(path, part, name):
    (write_records if name == "b" else write_tags)(path, part, name)


def respelt(path, part, name):
    """Every fourth text of the system "b" is in capitals."""
    records = [record(words, sides[name]) for words, sides in part]
    for each in records[::4] if name == "b" else ():
        each["text"] = each["text"].upper()
    write_jsonl(path, records)


CASES = {
    "two": (write_tags, "a b", {}),
    "seed": (write_tags, "a b c", {"seed": 7, "resamples": 10_000, "confidence": 0.9, "beta": 2}),
    "five": (write_tags, "a b c d e", {"limit": 2}),
    "details": (write_tags, "a b c d", {"details": True, "limit": 40}),
    "gates": (
        write_tags,
        "a c d e",
        {"fail_on_regression": True, "require": ["*.f1.change.low>=-0.05", "partial.f1>=0.9"]},
    ),
    "runs": (write_tags, "ab cd e", {"fail_on_regression": True}),
    "runs by slice": (write_tags, "abc d e", {"by": "entity_length", "details": True}),
    "repeated run": (write_tags, "aab de", {}),
    "labels": (write_tags, "a b", {"labels": ["A", "X"], "label_map": {"Z": "X"}}),
    "partial": (write_tags, "a b", {"mode": ["partial", "type"], "attribute": "gold"}),
    "mask": (write_tags, "a b", {"mask": True}),
    "no text": (write_records, "a b", {"no_text": True}),
    "threshold": (write_records, "a b", {"threshold": 0.3, "unpaired": "skip"}),
    "set": (write_records, "a b", {"mode": "set", "normalize": "case"}),
    "kb": (write_records, "ab c", {"mode": "kb"}),
    "attributes": (write_records, "a b", {"same": "role"}),
    "tags and spans": (mixed, "a b c", {"mode": "overlap", "min_overlap": 0.6}),
    "changed text": (respelt, "a b", {"align_text": True}),
    "trim": (mixed, "a b", {"trim": "punctuation"}),
    "groups": (write_records, "ab c", {"group_by": lambda document: len(document.text)}),
    "soft": (write_records, "a b", {"mode": "soft"}),
    "soft runs": (write_tags, "ab cd", {"mode": "soft"}),
}


@pytest.mark.parametrize(
    ("case", "route"),
    [
        *product(CASES, ["streamed", "shards"]),
        *product(["five", "runs", "runs by slice", "mask", "kb"], ["parallel"]),
    ],
)
def test_every_route_gives_the_whole_reading(tmp_path, whole_readings, case, route):
    (write, systems, options), (shards, jobs) = CASES[case], ROUTES[route]
    paths, options = written(tmp_path, shards, write, None, systems), {"resamples": 500, **options}

    def figures(**how):
        result = spanwise.compare(paths["gold"], chosen(paths, systems), **options, **how)
        last = result.pairs[-1]
        later = {label: each.to_dict() for label, each in last.by_label.items()}
        return [str(result), result.to_dict(), later, last.examples("broken", 30)]

    streamed = figures(jobs=jobs)
    assert not whole_readings
    whole = figures(in_memory=True)
    if "soft" in case:  # Fractional credits are summed in another order.
        streamed, whole = rounded(streamed), rounded(whole)
    assert streamed == whole


@pytest.mark.parametrize("options", [{"mode": "surface"}, {"rules": True}])
def test_what_does_not_add_up_is_read_whole(tmp_path, whole_readings, options):
    paths = written(tmp_path, 3, write_records)
    assert spanwise.compare(paths["gold"], paths["a"], paths["b"], **options).documents == 240
    assert len(whole_readings) == 1


@pytest.mark.parametrize("change", [lambda made: made[::-1], lambda made: made[:-5]])
def test_a_system_in_another_order_or_with_gaps_is_read_whole_at_any_size(tmp_path, change):
    paths = written(tmp_path, 1, write_records)
    write_records(paths["b"], change(documents()), "b")
    streamed, whole = (
        spanwise.compare(paths["gold"], paths["a"], paths["b"], unpaired="skip", in_memory=each)
        for each in (False, True)
    )
    assert streamed.to_dict() == whole.to_dict()
    assert streamed.documents == len(change(documents()))


def test_a_record_that_one_system_rejects_is_left_out_for_all(tmp_path, whole_readings):
    paths = written(tmp_path, 1, write_records)
    answers = ["reject" if at % 50 == 9 else "accept" for at in range(240)]
    records = [record(words, sides["b"]) for words, sides in documents()]
    write_jsonl(paths["b"], [x | {"answer": y} for x, y in zip(records, answers, strict=True)])
    inputs = paths["gold"], paths["a"], paths["b"]
    streamed = spanwise.compare(*inputs)
    assert (notices(streamed)["not_in_every_system"], whole_readings) == (5, [])
    assert streamed.to_dict() == spanwise.compare(*inputs, in_memory=True).to_dict()


def test_the_command_fails_alike_on_both_routes(tmp_path):
    paths = written(tmp_path, 3, write_tags)
    command = "compare", paths["gold"], paths["a"], paths["e"], "--fail-on-regression"
    streamed = run(*command, "--jobs", 2)
    assert (streamed, streamed.status) == (run(*command, "--in-memory"), 1)


def test_the_page_of_a_streamed_result_has_every_example(tmp_path):
    paths = written(tmp_path, 1, write_tags)
    inputs = paths["gold"], paths["a"], paths["b"]
    assert (
        spanwise.compare(*inputs).to_html() == spanwise.compare(*inputs, in_memory=True).to_html()
    )


@pytest.mark.parametrize("restarts", [False, True])
def test_examples_from_shards_with_ids_are_named_as_in_a_whole_reading(tmp_path, restarts):
    def write(path, part, name):
        first = 0 if restarts else 1000 * int(path.stem)
        records = (record(words, sides[name]) for words, sides in part)
        write_jsonl(path, [each | {"id": at} for at, each in enumerate(records, first)])

    paths = written(tmp_path, 3, write)
    inputs = paths["gold"], paths["a"], paths["b"]
    assert (
        spanwise.compare(*inputs).to_dict() == spanwise.compare(*inputs, in_memory=True).to_dict()
    )


def test_a_streamed_result_pickles_and_refuses_files_that_have_changed(tmp_path):
    paths = written(tmp_path, 1, write_tags)
    result = spanwise.compare(paths["gold"], paths["a"], paths["b"])
    assert str(pickle.loads(pickle.dumps(result))) == str(result)
    write_tags(paths["b"], documents(100), "b")
    with pytest.raises(InputError, match="have changed"):
        result.pairs[0].examples("fixed")


@pytest.mark.parametrize("systems", ["a b", "ab cd"])
def test_memory_does_not_grow_with_the_documents(tmp_path, monkeypatch, systems):
    monkeypatch.setattr(source, "BLOCK_BYTES", 2**15)
    monkeypatch.setattr("spanwise.formats.columns.blocks._OPENING_BYTES", 2**15)

    def peak(copies):
        paths = written(tmp_path, 1, write_tags, documents() * copies, systems)
        gc.collect()
        tracemalloc.start()
        str(spanwise.compare(paths["gold"], chosen(paths, systems), resamples=200))
        highest = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return highest

    # Modules load on first use, which is far slower while memory is traced.
    few = written(tmp_path, 1, write_tags, systems=systems)
    str(spanwise.compare(few["gold"], chosen(few, systems), resamples=200))
    assert peak(12) < 1.25 * peak(4)


@pytest.mark.parametrize("systems", ["a b c d e", "abc de", "abc d e"])
def test_what_is_kept_of_five_runs_does_not_grow_with_the_sentences(population, systems):
    """Sentences often have the same counts in two runs, but seldom in all five."""
    runs = {names: list(names) for names in systems.split()}

    def kept(sentences):
        gold, *predictions = population.tags(sentences, *[0.6] * 5)
        comparing = Comparing(plan_with_modes(Options.of()), runs, (), (), (), False, None)
        batch = comparing.read(gold, dict(zip("abcde", predictions, strict=True)))
        batch.is_whole = False
        return len(pickle.dumps(comparing.collect(batch, None).by_label))

    assert kept(16_000) < 2 * kept(4_000)
