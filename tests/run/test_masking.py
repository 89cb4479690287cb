"""No masked output of any command holds the text of any entity."""

import html
import json
import re
import shlex

import pytest

import spanwise
from spanwise.run.mentions import Mentions

from helpers import doc, run, write_jsonl

# {text:GOLD:PREDICTED:score}; a side's label is empty where it marks nothing.
SENTENCES = [
    "{Zebulon Quixote:PER:PER:0.9} paid {Wrzesniak:PER::} with {4111 1111 1111 1111:CARD:TEL:0.8}",
    "Ask {Wrzesniak:PER::} or {Jokubas:PER:PER:0.2} near {Vatnsholt::LOC:0.7} today",
    "Later WRZESNIAK left {Vatnsholt::LOC:0.6} for {Ngorongoro:LOC:ORG:0.95} with Jokubas",
    "Then {Ximenez:PER:PER:0.85} wrote to {qvist@example.com:EMAIL::} and {Ðurđica:PER::}",
    "Card {4111-1111-1111-1112:CARD:CARD:0.6} of {Okwuosa::ORG:0.1} and {王小明:PER:LOC:0.9}",
    "So {Ximenez:ORG:ORG:0.99} told {Thorvaldsen:PER:PER:0.75} about {Bjørnøya:LOC:LOC:0.65}",
]
MARK = re.compile(r"\{(.*?):(\w*):(\w*):([\d.]*)\}")
ENTITIES = sorted({match[1] for each in SENTENCES for match in MARK.finditer(each)})
IN_GOLD = {match[1] for each in SENTENCES for match in MARK.finditer(each) if match[2]}
HARMLESS = ("paid", "Later", "wrote")


def records(side, name=lambda index: f"d{index}"):
    made = []
    for index, sentence in enumerate(SENTENCES):
        spans = []
        for match in MARK.finditer(sentence):
            start = len(MARK.sub(r"\1", sentence[: match.start()]))
            if label := match[2 if side == "gold" else 3]:
                score = () if side == "gold" else (float(match[4]),)
                spans.append((start, start + len(match[1]), label, *score))
        meta = {"author": ("Thorvaldsen", "zebulon_quixote")[index % 2]}
        made.append(doc(MARK.sub(r"\1", sentence), *spans, id=name(index), meta=meta))
    return made


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    gold, pred = (records(side, "Ximenez-{}".format) for side in ("gold", "pred"))
    pred[0]["spans"][0]["end"] -= len(" Quixote")
    other = records("pred", "Ximenez-{}".format)
    for record in other:
        record["spans"] = record["spans"][::2]
    changed = {
        "edited": lambda record: record | {"text": record["text"].replace("e", "é")},
        "outside": lambda record: record | {"spans": [{"start": 0, "end": 999, "label": "PER"}]},
        "misquoted": lambda record: (
            record | {"spans": [{"start": 0, "end": 3, "label": "PER", "text": "Thorvaldsen"}]}
        ),
        "mistyped": lambda record: record | {"spans": [{"start": "Ximenez", "end": 3}]},
        "strings": lambda record: (
            record | {"spans": [{"text": name, "label": "PER"} for name in ("Okwuosa", "Jokubas")]}
        ),
    }
    files = {"gold": gold, "pred": pred, "other": other, "fewer": pred[1:], "twice": gold * 2}
    files |= {name: list(map(change, pred)) for name, change in changed.items()}
    for name, content in files.items():
        write_jsonl(folder / f"{name}.jsonl", content)
    (folder / "cut.jsonl").write_text(json.dumps(gold[0])[:40])
    (folder / "catalogue.csv").write_text("id,name\n1,Thorvaldsen\n2,Ximenez\n3,Ngorongoro\n")
    for side in ("gold", "pred"):
        lines = []
        for record in records(side):
            for word in re.finditer(r"\S+", record["text"]):
                own = [s for s in record["spans"] if s["start"] <= word.start() < s["end"]]
                lines.append(f"{word[0]}\t{'I-' + own[0]['label'] if own else 'O'}\n")
            lines.append("\n")
        text = "".join(lines)
        (folder / f"{side}.conll").write_text(text, encoding="utf-8")
    for name, (old, new) in {
        "respelt": ("Ximenez", "Thorvaldsen"),
        "short": ("Jokubas\tI-PER\n", ""),
        "untagged": ("Jokubas\tI-PER", "Jokubas"),
        "shifted": ("Jokubas\tI-PER", "I-PER\tJokubas"),
    }.items():
        (folder / f"{name}.conll").write_text(text.replace(old, new), encoding="utf-8")
    return folder


def readable(output):
    """The output with every kind of escape undone, in lower case."""
    text = re.sub(r"\\u([0-9a-f]{4})", lambda match: chr(int(match[1], 16)), output)
    return html.unescape(text).replace("\\", "").lower()


def leaked(output, secrets=ENTITIES):
    text = readable(output)
    parts = {part for secret in secrets for part in (secret, *re.findall(r"[^\W\d]{5,}", secret))}
    return sorted(part for part in parts - {"example"} if part.lower() in text)


def output_of(folder, monkeypatch, command):
    monkeypatch.chdir(folder)
    (folder / "page.html").write_text("")
    done = run(*shlex.split(command))
    return done.status, done.out + done.err + (folder / "page.html").read_text(encoding="utf-8")


PAIRS = ("gold.jsonl pred.jsonl", "gold.conll pred.conll", "gold.jsonl strings.jsonl")
COMMANDS = [
    *(
        f"{name} {pair}"
        for name in ("score", "errors", "explain", "check", "pii")
        for pair in PAIRS
    ),
    "score gold.jsonl pred.jsonl --by meta.author --train gold.jsonl --mode surface --rules",
    "score gold.jsonl pred.jsonl --link catalogue.csv --group-by meta.author",
    "score gold.conll respelt.conll --scheme IOB2",
    "errors gold.jsonl pred.jsonl --labels PER --threshold 0.65 --trim punctuation",
    "errors gold.jsonl pred.jsonl --document Ximenez-2",
    "errors gold.conll pred.conll --document 0",
    "check twice.jsonl",
    "compare gold.jsonl pred.jsonl other.jsonl --details",
    "agree gold.jsonl pred.jsonl other.jsonl",
    "agree gold.jsonl other.jsonl --pred pred.jsonl",
    "threshold gold.jsonl pred.jsonl --recall 0.9 --coverage --validate",
    "pii gold.jsonl pred.jsonl --labels PER,CARD --threshold 0.5 --rules --validate",
]
FORMATS = ("text", "json", "markdown", "latex", "html")
PAGES = [
    *(f"report {pair} -o page.html" for pair in PAIRS),
    "report gold.jsonl pred.jsonl -o page.html --pii --rules --validate --threshold 0.5 "
    "--by meta.author --train gold.jsonl --compare other.jsonl --agree other.jsonl "
    "--labels PER,LOC,CARD",
    "report gold.jsonl pred.jsonl -o page.html --link catalogue.csv",
    "errors gold.jsonl pred.jsonl --output-format csv",
]


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("command", COMMANDS + PAGES)
def test_no_output_holds_an_entity(folder, monkeypatch, command, flag):
    secrets = ENTITIES if "pred." in command else IN_GOLD
    for choice in [""] if command in PAGES else [f"--output-format {name}" for name in FORMATS]:
        status, output = output_of(folder, monkeypatch, f"{command} {choice} {flag}")
        assert status in (0, 1), output
        assert leaked(output, secrets) == [], choice
        if flag == "--no-text":
            assert not re.search(rf"\b({'|'.join(HARMLESS)}) (X|x|W|to\b)", output), choice


@pytest.mark.parametrize(
    "command", [*PAGES[:3], PAGES[-1], "pii gold.jsonl pred.jsonl --no-mask --json"]
)
def test_the_search_finds_entities_that_are_not_masked(folder, monkeypatch, command):
    assert "Ðurđica" in leaked(output_of(folder, monkeypatch, command)[1])


BAD = ["edited", "outside", "misquoted", "mistyped", "fewer", "cut"]


@pytest.mark.parametrize(
    "command",
    ["score", "errors", "explain", "check", "report -o page.html", "agree", "threshold", "pii"],
)
def test_no_message_holds_an_entity(folder, monkeypatch, command):
    pairs = [f"gold.jsonl {name}.jsonl" for name in BAD]
    pairs += [f"gold.conll {name}.conll" for name in ("short", "untagged", "shifted")]
    statuses = set()
    for pair in pairs:
        status, output = output_of(folder, monkeypatch, f"{command} {pair} --mask")
        statuses.add(status)
        assert leaked(output, IN_GOLD) == [], (pair, output)
    assert statuses - {0}


def test_an_entity_of_a_document_left_out_stays_hidden():
    gold = [doc("Zork came", (0, 4, "PER"), id="a"), doc("Ann saw Zork", (0, 3, "PER"), id="b")]
    report = spanwise.evaluate_pii(gold, [doc("Ann saw Zork", id="b")], unpaired="skip")
    assert report.leaks[0].after == " saw Xxxx"


def test_masking_moves_no_figure():
    def figures(**options):
        report = spanwise.evaluate(records("gold"), records("pred"), by="meta.author", **options)
        return report.f1, sorted(each.f1 for each in report.slices["meta.author"].values())

    assert figures(mask=True) == figures(no_text=True) == figures()


@pytest.mark.parametrize(
    ("entity", "text", "hidden"),
    [
        ("Ana Pérez", "to ANA PÉREZ.", ["ANA PÉREZ"]),
        ("Ana Pérez", "ana_perez and Ana\n  Pérez", ["ana_perez", "Ana\n  Pérez"]),
        ("4111 1111", "４１１１-１１１１", ["４１１１-１１１１"]),
        ("Anna", "Annabel took an nap", ["Annabel"]),
        ("Alan", "an avalanche, alan7", ["avalanche", "alan"]),
        ("Al", "Also Al, al", ["Al", "al"]),
        ("王", "见王先生", ["王"]),
        ("İzmir", "ß izmir", ["izmir"]),
        ("Mrs Orla Venkt", "Mrs Venkt, or VENKT, ORLA", ["Venkt", "VENKT", "ORLA"]),
        ("Orla Venkt", "ovenkt7 met the Venkts in Orlando", ["ovenkt", "Venkts"]),
        ("J. Wu", "J said wu", ["wu"]),
        ("王 小明", "见小明先生", ["小明"]),
        ("4111 2222 333", "ending 2222, room 333", ["2222"]),
        ("the", "the other theatre", []),
        ("of the", "one of the few", []),
        ("The Bank of Tarn", "The bank of the Tarn", ["Tarn"]),
        ("Will May", "Will will come, as MAY may", ["Will", "MAY"]),
        ("may", "May may", []),
        ("she then asked Orla to come round later", "later Orla asked", ["Orla"]),
    ],
)
def test_an_entity_is_hidden_where_it_is_spelt_differently(entity, text, hidden):
    assert [text[a:b] for a, b in sorted(set(Mentions([entity]).within(text)))] == hidden


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("command", ["pii", "errors", "check", "agree", "score --by file"])
@pytest.mark.parametrize("waiver", ["--unpaired empty", ""])
def test_a_file_that_is_named_after_a_person(tmp_path, monkeypatch, command, waiver, flag):
    for side, names in (("gold", ["Orla Venkt", "Ximenez"]), ("pred", ["Ximenez"])):
        (tmp_path / side).mkdir()
        for name in names:
            (tmp_path / side / f"{name}.txt").write_text(f"{name} came")
            (tmp_path / side / f"{name}.ann").write_text(f"T1\tPER 0 {len(name)}\t{name}\n")
    flag = "" if (command, flag) == ("pii", "--mask") else flag
    output = output_of(tmp_path, monkeypatch, f"{command} gold pred {waiver} {flag} --json")[1]
    assert ".ann" in output
    assert leaked(output, ["Orla Venkt", "Ximenez"]) == []


def test_no_text_withholds_ids_and_values_that_nobody_marked():
    gold = [doc("She came", (0, 3, "PER"), id=who, meta={"who": who}) for who in ("Venkt", "Quist")]
    pred = [each | {"spans": []} for each in gold]
    report = spanwise.evaluate(gold, pred, by="meta.who", no_text=True)
    assert [error.document for error in report.errors()] == [0, 1]
    assert len(report.slices["meta.who"]) == 2
    assert leaked(report.to_html() + str(report.token_table(1)), ["Venkt", "Quist"]) == []


@pytest.mark.parametrize("option", ["mask", "no_text"])
def test_a_short_number_stays_an_id_and_a_long_one_is_hidden(option):
    gold = [doc("7 or 123456789", (0, 1, "N"), (5, 14, "SSN"), id=name) for name in (7, 123456789)]
    errors = spanwise.evaluate(gold, [each | {"spans": []} for each in gold], **{option: True})
    first, second = (error.document for error in errors.errors(label="N"))
    assert (first, second) == (7, "#" * 9 if option == "mask" else 1)


@pytest.mark.parametrize(
    ("context", "shown"),
    [
        ("is bo.lund@example.org now", "is xx.xxxx@xxxxxxx.xxx now"),
        ("lives at 12b Elm Road in town", "lives at ##x Xxx Xxxx in town"),
        ("left. The clerk, Per, didn't.", "left. The clerk, Xxx, didn't."),
        ("and deVries of OR", "and xxXxxxx of XX"),
        ("met 李雷 and محمد and ნინო", "met xx and xxxx and xxxx"),
        ("said Иван вчера", "said Xxxx вчера"),
    ],
)
def test_context_hides_what_nobody_marked_but_may_identify(context, shown):
    gold = [doc(f"Ann {context}", (0, 3, "PER"))]
    pred = [gold[0] | {"spans": []}]
    assert spanwise.evaluate_pii(gold, pred).leaks[0].after == f" {shown}"
    assert shown in spanwise.evaluate(gold, pred, mask=True).errors()[0].context.text


@pytest.mark.parametrize("option", ["mask", "no_text"])
@pytest.mark.parametrize("function", [spanwise.evaluate, spanwise.evaluate_pii])
def test_no_slice_or_id_shows_a_value_that_identifies(function, option):
    span = {"start": 0, "end": 3, "label": "PER", "kb_id": "Q7186", "born": "Wrzesnia"}
    meta = {"author": "Orla Venkt", "mail": "qvist@example.org", "phone": "555-010-0199"}
    gold = [{"id": "Orla_Venkt-1", "text": "She came", "spans": [span], "meta": meta}]
    by = ["span.kb_id", "span.born", *(f"meta.{key}" for key in meta)]
    report = function(gold, [gold[0] | {"spans": []}], by=by, **{option: True})
    output = str(report) + json.dumps(report.to_dict()) + report.to_html()
    assert leaked(output, ["Q7186", "Wrzesnia", "Venkt", "qvist", "555-010-0199"]) == []


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("command", ["score", "errors", "pii", "check", "explain", "agree"])
@pytest.mark.parametrize(
    "swapped",
    [
        {"reply": '{"Orla Venkt": "PERSON"}'},
        {"reply": '[{"text": "PERSON", "label": "Orla Venkt"}]'},
        {"reply": '[{"text": "came", "label": "Venkt, Orla"}]'},
        {"entities": [["PERSON", "Orla Venkt"]]},
        {"entities": [{"text": "PERSON", "label": "Orla Venkt"}]},
        {"spans": [{"start": 0, "end": 10, "label": "Orla Venkt"}]},
    ],
)
def test_a_string_in_the_place_of_a_label(tmp_path, monkeypatch, swapped, command, flag):
    names = ["Ximenez Ax", "Jokubas Bx", "Okwuosa Cx", "Orla Venkt"]
    gold = [doc(f"{name} came", (0, 10, "PERSON")) for name in names]
    right = {
        "reply": lambda name: json.dumps({"PERSON": [name]}),
        "entities": lambda name: [[name, "PERSON"]],
        "spans": lambda name: [{"start": 0, "end": 10, "label": "PERSON"}],
    }
    [key] = swapped
    pred = [{"text": f"{name} came", key: right[key](name)} for name in names]
    write_jsonl(tmp_path / "gold.jsonl", gold)
    write_jsonl(tmp_path / "pred.jsonl", [*pred[:3], pred[3] | swapped])
    write_jsonl(tmp_path / "alone.jsonl", [pred[3] | swapped])
    flag = "" if (command, flag) == ("pii", "--mask") else flag
    for files in ["gold.jsonl pred.jsonl", *["pred.jsonl", "alone.jsonl"] * (command == "check")]:
        for choice in ("", "--json"):
            output = output_of(tmp_path, monkeypatch, f"{command} {files} {flag} {choice}")[1]
            assert leaked(output, names) == [], output


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
def test_a_lone_file_whose_markup_swaps_names_and_labels(tmp_path, monkeypatch, flag):
    (tmp_path / "a.md").write_text("Ask [PER](Orla Venkt) or [PER](Okwuosa) at [IBM](ORG).\n")
    output = output_of(tmp_path, monkeypatch, f"check a.md {flag}")[1]
    assert leaked(output, ["Orla Venkt", "Okwuosa"]) == []
    assert "(hidden 2)" in output and "ORG" in output


def test_a_label_that_the_text_mentions_only_at_times_stays():
    gold = [doc(text, (0, 3, "PER")) for text in ("Ann has a Phone", "Bob called")]
    pred = [doc(each["text"], (0, 3, "Phone")) for each in gold]
    assert [*spanwise.evaluate_pii(gold, pred).by_label] == ["PER", "Phone"]


@pytest.mark.parametrize("option", ["mask", "no_text"])
def test_a_file_that_has_to_hold_the_text_is_refused(tmp_path, option):
    with pytest.raises(spanwise.InputError, match="cannot be masked"):
        spanwise.convert(records("gold"), tmp_path / "copy.jsonl", **{option: True})
    assert not (tmp_path / "copy.jsonl").exists()


@pytest.mark.parametrize("flag", ["", "--no-text"])
@pytest.mark.parametrize("name", ["out.csv", "out.tsv"])
def test_redacted_texts_in_a_table_without_a_header(tmp_path, monkeypatch, name, flag):
    texts = ["Orla Venkt came to the office", "Ximenez left the office"]
    write_jsonl(tmp_path / "gold.jsonl", [doc(text, (0, 4, "PER")) for text in texts])
    (tmp_path / name).write_text("\n".join(texts) + "\n")
    output = output_of(tmp_path, monkeypatch, f"pii gold.jsonl --redacted {name} {flag}")[1]
    assert leaked(output, ["Venkt", "Ximenez"]) == [], output


TEXTS = {name: f"{name} wrote today" for name in ("Zorla Venkt", "Ximenez Qwa", "Jokubas Plx")}
FIRST_WORD = [{"start": 0, "end": 5, "label": "PER"}]
MISPLACED = {
    "columns.csv": ["text," + ",".join(TEXTS), *(f"{text},1,0,0" for text in TEXTS.values())],
    "keys.jsonl": [{"text": text, name: "PER"} for name, text in TEXTS.items()],
    "meta.jsonl": [doc(text, (0, 5, "PER"), meta={name: 1}) for name, text in TEXTS.items()],
    "attributes.jsonl": [
        {"text": text, "spans": [FIRST_WORD[0] | {name: True}]} for name, text in TEXTS.items()
    ],
    "tags.jsonl": [{"tokens": text.split(), "tags": text.split()} for text in TEXTS.values()],
    "tags.conll": ["{0} B-{0}\n{1} O\nwrote O\ntoday O\n".format(*name.split()) for name in TEXTS],
    "marked.txt": [f"<{name.split()[0]}>{name}</{name.split()[0]}> wrote today" for name in TEXTS],
}


@pytest.mark.parametrize("flag", ["--mask", "--no-text"])
@pytest.mark.parametrize("name", MISPLACED)
def test_text_in_the_place_of_a_fields_name_or_a_tag(tmp_path, monkeypatch, name, flag):
    write_jsonl(tmp_path / "gold.jsonl", [doc(text, (0, 11, "PER")) for text in TEXTS.values()])
    lines = (each if isinstance(each, str) else json.dumps(each) for each in MISPLACED[name])
    (tmp_path / name).write_text("\n".join(lines) + "\n")
    for command in (
        f"check {name}",
        f"errors {name} gold.jsonl",
        f"pii gold.jsonl --redacted {name}",
        *(f"score gold.jsonl {name} {more}" for more in ("", "--by meta.x", "--by span.x")),
    ):
        for choice in ("", "--json"):
            output = output_of(tmp_path, monkeypatch, f"{command} {flag} {choice}")[1]
            assert leaked(output, TEXTS) == [], (command, output)
