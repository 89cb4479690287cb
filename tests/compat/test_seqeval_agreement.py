"""Where seqeval is right, or follows a convention, the drop-in gives exactly its result."""

import inspect
import itertools
import pickle
import random
import subprocess
import sys
import warnings
from importlib import import_module

import numpy as np
import pytest
import seqeval.metrics as real
import seqeval.reporters
import seqeval.scheme as real_scheme
from sklearn.exceptions import UndefinedMetricWarning

from spanwise.compat import seqeval as ours_package
from spanwise.compat.seqeval import metrics as ours
from spanwise.compat.seqeval import scheme as our_scheme

from compat_data import PREFIXES, tagged_sides
from helpers import tags

pytestmark = pytest.mark.filterwarnings("ignore")

SCORES = ("precision_score", "recall_score", "f1_score")
AVERAGES = (None, "micro", "macro", "weighted")
CLASSES = ("IOB1", "IOB2", "IOE1", "IOE2", "IOBES", "BILOU")
# seqeval misreads valid BILOU by default and valid IOE1 strictly: see the differences.
LENIENT = ("IO", "IOB1", "IOB2", "IOE1", "IOE2", "IOBES")
STRICT = ("IOB1", "IOB2", "IOE2", "IOBES", "BILOU")


def suffixed(side):
    return [[f"{tag[2:]}-{tag[0]}" if tag != "O" else tag for tag in row] for row in side]


def batches(scheme, count=25):
    rng = random.Random(scheme)
    for _ in range(count):
        gold, pred = tagged_sides(rng, scheme, rng.choice([3, 8]), rng.choice([0, 0.1, 0.8]))
        if rng.random() < 0.15:
            pred = [["O"] * len(row) for row in pred]
        options = {
            "suffix": rng.random() < 0.3,
            "zero_division": rng.choice(["warn", 0, 1, np.nan]),
            "sample_weight": rng.choice([None, list(range(len(gold)))]),
        }
        if options["suffix"]:
            gold, pred = suffixed(gold), suffixed(pred)
        yield rng, *rng.sample([gold, pred], 2), options


def assert_same(found, expected):
    np.testing.assert_equal(found, expected)
    assert np.shape(found) == np.shape(expected)


def assert_scores_agree(rng, gold, pred, options, our_options):
    for name, average in itertools.product(SCORES, AVERAGES):
        expected = getattr(real, name)(gold, pred, average=average, **options)
        assert_same(getattr(ours, name)(gold, pred, average=average, **our_options), expected)
    expected = real.classification_report(gold, pred, output_dict=True, **options)
    found = ours.classification_report(gold, pred, output_dict=True, **our_options)
    np.testing.assert_equal(found, expected)
    assert list(found) == list(expected)
    if len(expected) > 3:
        digits = rng.choice([0, 2, 4, 15])
        text = real.classification_report(gold, pred, digits, **options)
        assert ours.classification_report(gold, pred, digits, **our_options) == text


@pytest.mark.parametrize("scheme", LENIENT)
def test_default_mode(scheme):
    for rng, gold, pred, options in batches(scheme):
        assert_scores_agree(rng, gold, pred, options, options)
        for side in (gold, pred[0]):
            expected = real.sequence_labeling.get_entities(side, options["suffix"])
            assert ours.sequence_labeling.get_entities(side, options["suffix"]) == expected


def test_valid_bmes_by_default():
    rng = random.Random(0)
    assert_scores_agree(rng, *tagged_sides(rng, "BMES", 60), {}, {})


@pytest.mark.parametrize("scheme", STRICT)
def test_strict_mode(scheme):
    theirs = getattr(real_scheme, scheme)
    for rng, gold, pred, options in batches(scheme, 15):
        given = rng.choice([getattr(our_scheme, scheme), theirs, scheme])
        options["mode"] = "strict"
        assert_scores_agree(
            rng, gold, pred, options | {"scheme": theirs}, options | {"scheme": given}
        )
        arguments = gold, pred, theirs, options["suffix"]
        assert ours.v1.unique_labels(*arguments) == real.v1.unique_labels(*arguments)


@pytest.mark.parametrize("module", ["sequence_labeling", "v1"])
def test_precision_recall_fscore_support(module):
    for rng, gold, pred, options in batches("IOB2", 60):
        options |= {"average": rng.choice(AVERAGES), "beta": rng.choice([0, 0.5, 1, 2, np.inf])}
        options |= {"scheme": real_scheme.IOB2} if module == "v1" else {}
        found, expected = (
            getattr(each, module).precision_recall_fscore_support(gold, pred, **options)
            for each in (ours, real)
        )
        assert_same(found, expected)


def test_entities_that_are_given_stand_in_for_the_tags():
    gold, pred = tagged_sides(random.Random(1), "IOB2", 20)
    found, expected = (
        metrics.v1.precision_recall_fscore_support(
            gold, gold, scheme=scheme.IOB2, entities_pred=scheme.Entities(pred, scheme.IOB2)
        )
        for metrics, scheme in ((ours, our_scheme), (real, real_scheme))
    )
    assert_same(found, expected)
    assert found[2].max() < 1


@pytest.mark.parametrize("scheme", PREFIXES)
def test_token_measures(scheme):
    gold, pred = tagged_sides(random.Random(2), scheme, 30, 0.2)
    flat = [list(itertools.chain(*side)) for side in (gold, pred)]
    for name, sides in itertools.product(
        ("accuracy_score", "performance_measure"), ((gold, pred), flat, ([1, 2], [1, 3]))
    ):
        assert repr(getattr(ours, name)(*sides)) == repr(getattr(real, name)(*sides))


def every_sequence(prefixes, longest):
    vocabulary = ["O", *(f"{prefix}-{label}" for prefix in prefixes for label in "XY")]
    lengths = range(longest + 1)
    return [list(row) for n in lengths for row in itertools.product(vocabulary, repeat=n)]


@pytest.mark.parametrize("scheme", STRICT)
def test_strict_entities_of_every_short_sequence(scheme):
    rows = every_sequence(PREFIXES[scheme], 7 - len(PREFIXES[scheme]))
    found = our_scheme.Entities(rows, getattr(our_scheme, scheme))
    expected = real_scheme.Entities(rows, getattr(real_scheme, scheme))
    assert repr(found.entities) == repr(expected.entities)
    assert (found.unique_tags, found.filter("X")) == (expected.unique_tags, expected.filter("X"))


def test_default_entities_of_every_short_sequence():
    rows = every_sequence("BIES", 4) + [list(row) for row in itertools.product("OBIES", repeat=3)]
    assert ours.sequence_labeling.get_entities(rows) == real.sequence_labeling.get_entities(rows)


@pytest.mark.parametrize("scheme", STRICT)
def test_token_methods(scheme):
    for row in every_sequence(PREFIXES[scheme], 2)[-((2 * len(PREFIXES[scheme]) + 1) ** 2) :]:
        found, expected = (
            [token.is_start(prev), token.is_inside(prev), token.is_end(prev), token.is_valid()]
            for module in (our_scheme, real_scheme)
            for prev, token in [map(getattr(module, scheme), row)]
        )
        assert found == expected, row


def test_chunk_edges():
    halves = [("O", "_"), *itertools.product("BIES", "XY_")]
    for (before, old), (after, new) in itertools.product(halves, repeat=2):
        for name in ("start_of_chunk", "end_of_chunk"):
            found, expected = (getattr(each.sequence_labeling, name) for each in (ours, real))
            assert found(before, after, old, new) is expected(before, after, old, new)


@pytest.mark.parametrize(
    ("row", "options"),
    [
        ("B-X- I-X O B I", {}),
        ("B_X I_X B_A-B", {"delimiter": "_", "sent_id": 7}),
        ("B_X I_X BPER IPER", {}),
        ("X+B X+I O Y+B", {"delimiter": "+", "suffix": True}),
        ("", {}),
    ],
)
def test_tokens(row, options):
    found, expected = (
        each.Tokens(row.split(), each.IOB2, **options) for each in (our_scheme, real_scheme)
    )
    for name in ("entities", "tokens", "extended_tokens", "outside_token", "sent_id"):
        assert repr(getattr(found, name)) == repr(getattr(expected, name))


@pytest.mark.parametrize(
    "row",
    [
        "B-X- I-X- O",
        "B I O B",
        "B_X I_X O",
        "BPER IPER O BPER",
        "[CLS] B-X I-X [SEP] PAD PAD",
        "B-X OTHER I-X . B-X SEP SEP",
        "B-é I-é B-WORK_OF_ART",
    ],
)
def test_odd_tags_that_seqeval_reads_sensibly(row):
    [row] = tags(row)
    assert ours.sequence_labeling.get_entities(row) == real.sequence_labeling.get_entities(row)


def test_hundreds_of_types():
    rng = random.Random(3)
    gold, pred = tagged_sides(rng, "IOB2", 300, 0.1, [f"T{index}" for index in range(400)])
    for options in ({}, {"mode": "strict", "scheme": real_scheme.IOB2}):
        expected = real.f1_score(gold, pred, average="weighted", **options)
        assert ours.f1_score(gold, pred, average="weighted", **options) == expected


@pytest.mark.parametrize("module", [our_scheme, real_scheme])
def test_a_users_own_scheme(module):
    def inside_outside(module):
        inside, any_prefix, tag = module.Prefix.I, module.Prefix.ANY, module.Tag

        class IO(module.Token):
            allowed_prefix = inside | module.Prefix.O
            start_patterns = frozenset({(any_prefix, inside, tag.ANY)})
            inside_patterns = frozenset({(inside, inside, tag.SAME)})
            end_patterns = frozenset({(inside, module.Prefix.O, tag.ANY)})

        return IO

    gold, pred = tagged_sides(random.Random(4), "IO", 40)
    found = ours.classification_report(gold, pred, mode="strict", scheme=inside_outside(module))
    theirs = inside_outside(real_scheme)
    assert found == real.classification_report(gold, pred, mode="strict", scheme=theirs)
    assert found != ours.classification_report(gold, pred)


def test_auto_detect_on_every_set_of_prefixes():
    def detect(module, row, suffix):
        try:
            return module.auto_detect([row], suffix).__name__
        except ValueError:
            return None

    for size, suffix in itertools.product(range(9), (False, True)):
        for letters in itertools.combinations("OBIESULM", size):
            row = [f"X-{each}" if suffix else f"{each}-X" for each in letters]
            assert detect(our_scheme, row, suffix) == detect(real_scheme, row, suffix), row


def test_undefined_scores_warn_when_seqeval_does():
    def warns(function, *sides, **options):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            function(*sides, **options)
        return any(issubclass(each.category, UndefinedMetricWarning) for each in caught)

    for gold, pred, zero in itertools.product(["O", "B-X"], ["O", "B-X", "B-Y"], ["warn", 0]):
        calls = [(name, {"average": each}) for name in SCORES for each in AVERAGES]
        for name, options in [*calls, ("classification_report", {"output_dict": True})]:
            found, expected = (
                warns(getattr(each, name), [[gold]], [[pred]], zero_division=zero, **options)
                for each in (ours, real)
            )
            assert found == expected, (gold, pred, name, options)


@pytest.mark.parametrize("zero_division", ["warn", 0, 1])
@pytest.mark.parametrize("pred", ["O O", "O B-X"])
def test_gold_without_entities(pred, zero_division):
    options = {"zero_division": zero_division}
    assert_scores_agree(random.Random(0), tags("O O"), tags(pred), options, options)


@pytest.mark.parametrize(
    ("gold", "pred", "options", "error"),
    [
        (["B-X"], ["B-X"], {}, TypeError),
        ([], [], {}, TypeError),
        (tags("O"), tags("O", "O"), {}, ValueError),
        (tags("O O", "O"), tags("O", "O O"), {}, ValueError),
        (tags("O"), tags("O"), {"average": "binary"}, ValueError),
        (tags("S-X"), tags("O"), {"mode": "strict", "scheme": real_scheme.IOB2}, ValueError),
    ],
)
def test_errors_keep_their_class(gold, pred, options, error):
    for each in (ours, real):
        with pytest.raises(error):
            each.f1_score(gold, pred, **options)


def test_a_negative_beta_is_refused():
    for each in (ours, real):
        with pytest.raises(ValueError, match="beta"):
            each.sequence_labeling.precision_recall_fscore_support(tags("O"), tags("O"), beta=-1)


@pytest.mark.parametrize("name", ["StringReporter", "DictReporter"])
@pytest.mark.parametrize("options", [{}, {"width": 14, "digits": 1}])
def test_reporters(name, options):
    reporters = [getattr(each.reporters, name)(**options) for each in (ours_package, seqeval)]
    for reporter in reporters:
        reporter.write("PER", 0.5, 1 / 3, 0.4, 12)
        reporter.write_blank()
    assert reporters[0].report() == reporters[1].report()


@pytest.mark.parametrize("path", ["metrics.sequence_labeling", "metrics.v1", "scheme", "reporters"])
def test_every_name_takes_the_same_arguments(path):
    def arguments(function):
        return [
            (each.name, each.kind, each.default)
            for each in inspect.signature(function).parameters.values()
            if each.kind not in (each.VAR_KEYWORD, each.VAR_POSITIONAL)
        ]

    theirs, mine = (
        import_module(f"seqeval.{path}"),
        import_module(f"{ours_package.__name__}.{path}"),
    )
    for name, value in vars(theirs).items():
        if getattr(value, "__module__", "") == theirs.__name__ and not name.startswith("_"):
            expected = arguments(value)
            assert arguments(getattr(mine, name))[: len(expected)] == expected, name


def test_scores_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(ours.f1_score)) is ours.f1_score


def test_neither_scikit_learn_nor_scipy_is_loaded():
    program = """
import sys, warnings
from spanwise.compat.seqeval.metrics import precision_score
with warnings.catch_warnings(record=True) as caught:
    precision_score([["B-X"]], [["O"]])
print(caught[0].category.__name__, caught[0].filename, {"sklearn", "scipy"} & set(sys.modules))
"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.split() == ["UndefinedMetricWarning", "<string>", "set()"]


@pytest.mark.parametrize("scheme", [None, "IOB2"])
def test_the_hugging_face_result(scheme):
    gold, pred = tagged_sides(random.Random(5), "IOB2", 30, 0.2)
    mode, theirs = ("strict", real_scheme.IOB2) if scheme else (None, None)
    rows = real.classification_report(gold, pred, output_dict=True, mode=mode, scheme=theirs)
    renamed = {"f1-score": "f1", "support": "number"}
    expected = {
        name: {renamed.get(key, key): value for key, value in rows[name].items()}
        for name in ("A-B", "X", "Y")
    }
    for key, name in zip(("precision", "recall", "f1"), SCORES, strict=True):
        expected[f"overall_{key}"] = getattr(real, name)(gold, pred, mode=mode, scheme=theirs)
    expected["overall_accuracy"] = real.accuracy_score(gold, pred)
    found = ours_package.compute(predictions=pred, references=gold, mode=mode, scheme=scheme)
    assert list(found.items()) == list(expected.items())

    metric = ours_package.load("seqeval")
    metric.add(prediction=pred[0], reference=gold[0])
    metric.add_batch(predictions=pred[1:9], references=gold[1:9])
    rest = {"predictions": pred[9:], "references": gold[9:]}
    assert metric.compute(**rest, mode=mode, scheme=scheme) == expected
    with pytest.raises(ValueError, match="no sentences"):
        metric.compute()
    with pytest.raises(ValueError, match="Only seqeval"):
        ours_package.load("bleu")


def test_a_shared_task_submission(corpora):
    def last_column(path):
        sentences = path.read_text(encoding="utf-8").strip().split("\n\n")
        return [[line.split()[-1] for line in each.split("\n")] for each in sentences]

    [gold], [pred] = (
        (corpora / "wnut17").rglob(name) for name in ("emerging.test.annotated", "spinningbytes*")
    )
    sides = last_column(gold), last_column(pred)
    for options, f1 in (({}, 0.4078), ({"mode": "strict", "scheme": real_scheme.IOB2}, 0.4131)):
        assert round(ours.f1_score(*sides, **options), 4) == f1
        expected = real.classification_report(*sides, 6, **options)
        assert ours.classification_report(*sides, 6, **options) == expected
