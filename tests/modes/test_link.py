import math
import pickle

import pytest
from scipy.stats import spearmanr

import spanwise
from spanwise.modes.link.resolving import Catalogue

from helpers import doc, notices, run, tags, write_jsonl

BOOKS = """\
id,name,aliases
1,The Hobbit,There and Back Again|Le Hobbit
2,Émile,"Emile, or On Education"
3,C#,
4,C,
5,It,The Clown
6,Pagliacci,The Clown
7,J.K. Rowling,
8,红楼梦,
9,Volume 1,
10,Volume 2,
"""
TEXT = 'Read "The Hobbit", Emile and Dune, then Soup.'
GOLD = [doc(TEXT, (6, 16, "W"), (19, 24, "W"), (29, 33, "W"))]
PRED = [doc(TEXT, (5, 17, "P"), (29, 33, "W"), (40, 44, "W"))]


@pytest.fixture
def catalogue(tmp_path):
    def write(text=BOOKS, encoding="utf-8"):
        path = tmp_path / "books.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize(
    ("text", "fuzzy", "entry", "doubt"),
    [
        ("“the  HOBBIT”,", None, "1", ""),
        ("Hobbit's", None, "1", ""),
        ("there and back again", None, "1", ""),
        ("EMILE", None, "2", ""),
        ("E\u0301mile", None, "2", ""),
        ("c#", None, "3", ""),
        ("c", None, "4", ""),
        ("C!", None, None, "ambiguous"),
        ("The Clown", None, None, "ambiguous"),
        ("J . K . Rowling", None, "7", ""),
        ("《 红 楼 梦 》", None, "8", ""),
        ("...", 0.1, None, ""),
        ("The Hobit", None, None, ""),
        ("The Hobit", 0.9, "1", "fuzzy"),
        ("The Hobit", 0.95, None, ""),
        ("Emila", 0.8, "2", "fuzzy"),
        ("Volume 3", 0.8, None, "ambiguous"),
    ],
)
def test_resolving(catalogue, text, fuzzy, entry, doubt):
    resolver = Catalogue(catalogue(), fuzzy)
    assert resolver.resolve_all([text]) == [(entry, doubt)]


def test_credit_and_what_is_set_aside(catalogue):
    report = spanwise.evaluate(GOLD, PRED, link=catalogue())
    link = report["link"]
    assert (report.f1, link.precision, link.recall) == pytest.approx((1 / 3, 1, 1 / 3))
    assert report.to_dict()["modes"]["link"]["detail"] == {
        "set_aside": 2,
        "unlinked_gold": 1,
        "linkable_recall": 0.5,
        "count_agreement": pytest.approx(2 / 3),
        "rank_correlation": None,
        "entries": [
            {"id": "1", "name": "The Hobbit", "gold": 1, "predicted": 1},
            {"id": "2", "name": "Émile", "gold": 1, "predicted": 0},
        ],
    }
    expected = {"link_set_aside": 2, "link_unlinked_gold": 1, "catalogue_ambiguous": 1}
    assert expected.items() <= notices(report).items()
    assert "Counts agree for 1 of 2 entries" in str(report)


def test_a_prediction_of_another_entry_costs_precision():
    gold, pred = [doc("Dune Messiah", (0, 12, "W"))], [doc("Dune Messiah", (0, 4, "W"))]
    link = spanwise.evaluate(gold, pred, link={"Dune": 0, "Dune Messiah": 1}.get)["link"]
    assert (link.precision, link.predicted, link.detail.set_aside) == (0, 1, 0)


def test_rank_correlation_is_spearmans():
    counts = {"a": (5, 3), "b": (2, 3), "c": (2, 0), "d": (0, 1), "e": (1, 1)}
    gold, pred = (
        [
            doc(name, *[(0, 1, "W")] * (n < both[side]))
            for name, both in counts.items()
            for n in range(5)
        ]
        for side in (0, 1)
    )
    detail = spanwise.evaluate(gold, pred, link=str.upper)["link"].detail
    assert detail.rank_correlation == pytest.approx(spearmanr(list(counts.values())).statistic)


def test_batches_add_up_but_the_catalogues_notices_do_not(catalogue):
    evaluator = spanwise.Evaluator(link=catalogue(), fuzzy=0.9).update(GOLD, PRED)
    merged = pickle.loads(pickle.dumps(evaluator)).update(GOLD, GOLD).report()
    whole = spanwise.evaluate(GOLD * 2, PRED + GOLD, link=catalogue(), fuzzy=0.9)
    assert merged["link"].to_dict() == whole["link"].to_dict()
    assert notices(merged) == notices(whole)


def test_the_signature_follows_the_content_not_the_bytes(catalogue):
    def signature(*arguments):
        return spanwise.evaluate(GOLD, PRED, link=catalogue(*arguments)).signature

    assert "link:books.csv@" in signature()
    assert signature() == signature(BOOKS.replace("\n", "\r\n"), "utf-16")
    assert signature() != signature(BOOKS + "11,Dune,\n")


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("output", ["text", "json", "html"])
def test_hidden_names_stay_hidden(catalogue, tmp_path, flag, output):
    sides = write_jsonl(tmp_path / "g.jsonl", GOLD), write_jsonl(tmp_path / "p.jsonl", PRED)
    path = catalogue(BOOKS.replace("1,The", "hobbit,The"))
    shown = run("score", *sides, "--link", path, flag, "--output-format", output)
    assert shown.status == 0
    assert not [word for word in ("obbit", "Dune", "Clown") if word in shown.out]


@pytest.mark.parametrize(
    "text",
    [
        "id,name,aliases\n1,Dune,Arrakis|Düne\n",
        '\ufeff"ID"; "Name" ;Aliases\r\n\r\n1;Dune;"Arrakis; Düne"\r\n;;\r\n',
        'My books\n\nname\tyear\tid\taliases\nDune\t1965\t1\t"Arrakis\nDüne"',
        "id,name,alias 1,alias 2\n1,Dune,Arrakis,Düne\n",
        "id,name,alias\n1,Dune,Arrakis\n1,,Düne\n",
        ",id,name,aliases\n0,1,Dune,\"['Arrakis', 'Düne']\"\n",
        'id,name,aliases\r1,Dune,"Arrakis, Düne"\r',
    ],
)
def test_catalogues_as_people_save_them(catalogue, text):
    resolver = Catalogue(catalogue(text))
    assert [each.entry for each in resolver.resolve_all(["Dune", "Arrakis", "Düne"])] == ["1"] * 3
    assert resolver.name("1") == "Dune"


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ('id,name,aliases\n1,Dune,"Herbert, F."\n', "catalogue_commas"),
        ("id,name\n1,Dune\n1,Emma\n", "catalogue_repeated_id"),
        ("id,name,aka\n1,Dune,Arrakis\n", "catalogue_columns"),
        ("Books\nid,name\n1,Dune\n", "catalogue_title"),
    ],
)
def test_every_guess_is_noted(catalogue, text, code):
    assert notices(Catalogue(catalogue(text))) == {code: 1}


def test_the_encoding_covers_the_catalogue(catalogue):
    path = catalogue("id,name\n1,Dune\n2,Düne\n", "cp1252")
    with pytest.raises(spanwise.InputError, match="--encoding cp1252"):
        spanwise.evaluate(GOLD, PRED, link=path)
    assert spanwise.evaluate(GOLD, GOLD, link=path, encoding="cp1252")["link"].precision == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: the catalogue has no header"),
        ("1,Dune,\n", "line 1: the catalogue has no header"),
        ("id,name,aliases\n", "no entries"),
        ("id,name,aliases\n1,Dune,\n,Emma,\n", "line 3: this catalogue entry has no id"),
        ('id,name,aliases\n1,Dune,"a\nb"\n2,,\n', "line 4: this catalogue entry has no name"),
        ("id,name,aliases\n1,I, Robot,Robbie\n", "line 2: the header has 3 cells and this row 4"),
        (
            'id,name,aliases\n1,"Dune,\n2,Emma,\n',
            "line 2: the row that starts here is not valid CSV",
        ),
    ],
)
def test_a_faulty_catalogue_is_refused(catalogue, text, message):
    with pytest.raises(spanwise.InputError, match=message):
        spanwise.evaluate(GOLD, PRED, link=catalogue(text))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "link"}, "no catalogue"),
        ({"fuzzy": 0.9}, "no names to match"),
        ({"link": str.lower, "fuzzy": 0.9}, "is a function"),
        ({"link": "absent.csv"}, "cannot be read"),
        ({"link": str.split}, "returned a list"),
        ({"link": str.istitle}, "returned a bool"),
    ],
)
def test_options_that_cannot_work(options, message):
    with pytest.raises(spanwise.InputError, match=message):
        spanwise.evaluate(GOLD, PRED, **options)


def test_nothing_to_link():
    link = spanwise.evaluate(GOLD, PRED, link=lambda text: math.nan)["link"]
    assert (link.recall, link.predicted, link.detail.to_dict()["count_agreement"]) == (0, 0, None)
    with pytest.raises(spanwise.InputError, match="needs the text"):
        spanwise.evaluate(tags("B-X"), tags("B-X"), link=str.lower)


def test_a_function_can_be_named_in_text():
    assert spanwise.evaluate(GOLD, GOLD, link="string:capwords")["link"].precision == 1


@pytest.mark.parametrize(("fuzzy", "recall"), [(0.8, 1), (0.80005, 0)])
def test_the_fuzzy_bound_is_inclusive_and_exact(tmp_path, fuzzy, recall):
    (tmp_path / "names.csv").write_text("id,name\n1,abcde\n")
    data = [doc("abcdx", (0, 5, "X"))]
    report = spanwise.evaluate(data, data, link=tmp_path / "names.csv", fuzzy=fuzzy)
    assert report["link"].recall == recall
