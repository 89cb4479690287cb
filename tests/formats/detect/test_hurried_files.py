"""Results files in layouts that scripts invent. Each has 2 hits, 1 false alarm and 2 misses."""

import json

import openpyxl
import pytest

import spanwise

TEXTS = {"a": "Ivo left Tarn", "b": "Ada left Orm", "c": "Ivo left Fenn"}
GOLD = [("a", 0, 3, "PER"), ("a", 9, 13, "LOC"), ("b", 0, 3, "PER"), ("c", 0, 3, "PER")]
PRED = [("a", 0, 3, "PER"), ("b", 0, 3, "PER"), ("c", 9, 13, "LOC")]


def string(span):
    return TEXTS[span[0]][span[1] : span[2]]


def counts(*inputs):
    score = spanwise.evaluate(*inputs)["strict"]
    return score.tp, score.fp, score.fn


def rows(spans, **more):
    names = ("ticket", "start", "end", "label")
    return [dict(zip(names, span, strict=True), value=string(span), **more) for span in spans]


def test_a_column_of_any_name_parts_spans_that_cannot_share_a_text():
    assert counts(rows(GOLD, source="human") + rows(PRED, source="model")) == (2, 1, 2)


def test_spans_of_one_text_are_not_parted_by_a_remark():
    marked = [("a", 0, 3, "PER"), ("a", 4, 8, "ACT"), ("a", 9, 13, "LOC")]
    table = [
        {"start": span[1], "end": span[2], "label": span[3], "remark": remark}
        for span, remark in zip(marked, ("sure", "sure", "unsure"), strict=True)
    ]
    assert len(spanwise.read(table)) == 1


def test_an_outer_join_of_both_sides():
    def side(span, spans, name):
        has = span in spans
        return {f"text_{name}": has and string(span), f"label_{name}": has and span[3]}

    table = [
        {"doc": span[0], "start": span[1], "end": span[2]}
        | {k: x or None for k, x in (side(span, GOLD, "gt") | side(span, PRED, "model")).items()}
        | {"_merge": "both" if span in GOLD and span in PRED else "one"}
        for span in sorted({*GOLD, *PRED})
    ]
    assert counts(table) == (2, 1, 2)


def test_lists_of_correct_missed_and_spurious_spans():
    gold, pred = set(GOLD), set(PRED)
    kinds = {"correct": gold & pred, "missed": gold - pred, "spurious": pred - gold}
    records = [
        {"text": text} | {kind: [x[1:] for x in kinds[kind] if x[0] == name] for kind in kinds}
        for name, text in TEXTS.items()
    ]
    assert counts(records) == (2, 1, 2)


def test_a_column_for_each_label_where_a_name_only_hints_at_the_side():
    def cells(name, spans, side):
        own = {span[3]: string(span) for span in spans if span[0] == name}
        return {f"{label}_{side}": own.get(label) for label in ("PER", "LOC")}

    table = [
        {"text": text} | cells(name, GOLD, "actual") | cells(name, PRED, "extracted")
        for name, text in TEXTS.items()
    ]
    assert counts(table) == (2, 1, 2)


@pytest.mark.parametrize("order", [("Manual", "Model"), ("Model", "Manual")])
def test_two_sheets_whose_names_hint_at_the_sides(tmp_path, order):
    book = openpyxl.Workbook()
    for title in order:
        sheet = book.create_sheet(title)
        for row in [("doc_id", "start", "end", "label"), *(GOLD if title == "Manual" else PRED)]:
            sheet.append(row)
    book.save(tmp_path / "both.xlsx")
    assert counts(tmp_path / "both.xlsx") == (2, 1, 2)


def test_replies_with_reasoning_under_any_key():
    def listed(name, spans, key):
        return [{"name": string(x), key: x[3]} for x in spans if x[0] == name]

    gold = [{"text": text, "ents": listed(name, GOLD, "kind")} for name, text in TEXTS.items()]
    answers = (json.dumps(listed(name, PRED, "type")) for name in TEXTS)
    assert counts(gold, [{"resp": f"<think>Hm.</think>{each}"} for each in answers]) == (2, 1, 2)


def test_a_data_frames_tsv_with_inline_tags_for_each_side(tmp_path):
    def marked(name, spans):
        text = TEXTS[name]
        for span in (x for x in spans if x[0] == name):
            text = text.replace(string(span), f"<{span[3]}> {string(span)} </{span[3]}>")
        return text

    lines = [
        f"{n}\t{TEXTS[x]}\t{marked(x, GOLD)}\t{marked(x, PRED)}\n" for n, x in enumerate(TEXTS)
    ]
    (tmp_path / "out.tsv").write_text("\tText\tActual Text\tGenerated Text\n" + "".join(lines))
    assert counts(tmp_path / "out.tsv") == (2, 1, 2)


@pytest.mark.parametrize("amount", ["$ 4,500", "40,000"])
def test_an_amount_beside_its_label_is_no_range(amount):
    record = {"text": f"Ivo owes {amount}", "gold": f"PER: Ivo\nMONEY: {amount}"}
    assert counts([record | {"pred": f"MONEY: {amount}\nLOC: Ivo"}]) == (1, 1, 1)


def by_label(name, spans):
    own = [span for span in spans if span[0] == name]
    return {label: [string(x) for x in own if x[3] == label] for label in ("PER", "LOC")}


def test_a_text_under_any_key_beside_gold_strings_and_replies():
    records = [
        {
            "desk": "news and views",
            "headline": text,
            "answer": by_label(name, GOLD),
            "raw_completion": f"Here:\n```json\n{json.dumps(by_label(name, PRED))}\n```",
        }
        for name, text in TEXTS.items()
    ]
    assert counts(records) == (2, 1, 2)


@pytest.mark.parametrize("nothing", ["-", "\N{EM DASH}", "N/A", "none"])
def test_a_word_or_a_dash_for_no_entities(nothing):
    def spelt(name, spans):
        return " | ".join(f"{string(x)} ({x[3]})" for x in spans if x[0] == name) or nothing

    table = [
        {"satz": text, "gold": spelt(name, GOLD), "pred": spelt(name, PRED)}
        for name, text in (TEXTS | {"d": "Nobody left at all"}).items()
    ]
    assert counts(table) == (2, 1, 2)


@pytest.mark.parametrize("keys", [("drug", "dose"), ("name", "dose")])
def test_a_form_with_only_groups_is_refused_for_them(keys):
    def form(*doses):
        rows = zip(("aspirin", "ibuprofen"), doses, strict=True)
        return [{"id": 1, "drugs": [dict(zip(keys, row, strict=True)) for row in rows]}]

    with pytest.raises(spanwise.InputError, match="“drugs” has a list of groups"):
        spanwise.evaluate(form("1 mg", "2 mg"), form("2 mg", "1 mg"), mode="set")
