import gzip
import io

import pytest

import spanwise
from spanwise import InputError
from spanwise.core.options import ReadOptions
from spanwise.formats.registry import chunks
from spanwise.formats.source import Source

from helpers import notices, run, strict_counts

ROWS = [
    [("Zoë", "B-PER"), ("Marsh", "I-PER"), (",", "O"), ("#1", "O"), ('"', "O"), ("left", "O")],
    [("#", "O"), ("Orvex", "B-ORG"), ("in", "O"), ("Tarn", "B-LOC")],
]
TOKENS = [tuple(word for word, _ in rows) for rows in ROWS]
ENTITIES = [[("Zoë Marsh", "PER")], [("Orvex", "ORG"), ("Tarn", "LOC")]]


def entities(corpus):
    return [[(span.text, span.label) for span in doc.spans] for doc in corpus]


def lines(template, between="\n", quoting=str):
    return between.join(
        "".join(
            template.format(w=quoting(w), t=t, n=n, s=s, first=f"S{s}" * (n == 1)) + "\n"
            for n, (w, t) in enumerate(rows, 1)
        )
        for s, rows in enumerate(ROWS, 1)
    )


def quoted(word):
    return '"' + word.replace('"', '""') + '"' if word in ',"' else word


PLAIN = lines("{w}\t{t}")
LAYOUTS = {
    "tabs": PLAIN,
    "spaces": lines("{w}   {t}"),
    "trailing tabs": lines("{w}\t{t}\t\t"),
    "commas, never quoted": lines("{w},{t}"),
    "commas, quoted": lines("{w},{t}", quoting=quoted),
    "tabs, quoted": lines("{w}\t{t}", quoting=quoted),
    "all quoted": lines('"{w}";"{t}"', quoting=lambda word: word.replace('"', '""')),
    "comma and space": lines("{w}, {t}", quoting=quoted),
    "semicolons": lines("{w};{t}"),
    "bars": lines("{w}|NN|{t}"),
    "three bars": lines("{w}|||{t}"),
    "slashes": lines("{w}/{t}"),
    "tag first": lines("{t}\t{w}"),
    "tag in the middle": lines("{n}\t{w}\t{t}\t-\tann"),
    "confidence last": lines("{w} {t} 0.98"),
    "offsets": lines("{w}\t{n}0\t{n}5\t{t}"),
    "marks on some lines": lines("{w} {t}").replace("in O", "in O ***").replace("ORG", "ORG <-"),
    "header": "Token\tTag\n" + PLAIN,
    "header in capitals": "WORD NER\n" + lines("{w} {t}"),
    "header of other names": "Wort\tNE-Label\n" + PLAIN,
    "header as a comment": "# token\ttag\n" + PLAIN,
    "global.columns": "# global.columns = ID FORM NER\n" + lines("{n}\t{w}\t{t}"),
    "title": "Test set, second draft\n\nword\ttag\n" + PLAIN,
    "padded title": "Test set,,\n,,\nsentence,word,tag\n" + lines("{s},{w},{t}", "", quoted),
    "comments": "# made by a script\n" + lines("{w} {t}", "\n# text = a b\n#\n"),
    "document marks": "-DOCSTART- -X- O\n\n" + lines("{w} NN {t}", "-DOCSTART-\n"),
    "id on every row": "sentence_id;token;label\n" + lines("{s};{w};{t}", ""),
    "id on the first row": "Sentence #,Word,Tag\n" + lines("{first},{w},{t}", "", quoted),
    "id, and blank rows": "sent_id,word,tag\n" + lines("{s},{w},{t}\n,,", "", quoted),
    "id without a header": lines("{s}\t{w}\t{t}", ""),
    "id and token number": lines("{s}\t{n}\t{w}\t{t}", ""),
    "numbers that restart": lines("{n}\t{w}\t{t}", ""),
    "pandas index": ",sentence,word,tag\n" + lines("{s}{n},{s},{w},{t}", "", quoted),
    "sentence text": "id\ttext\tword\ttag\n" + lines("{s}\tsome text\t{w}\t{t}", ""),
    "chunks named": "word ner chunk\n" + lines("{w} {t} B-NP"),
    "CoNLL-U": lines("{n}\t{w}\t_\tX\t_\t_\t0\tdep\t_\tSpaceAfter=No|name={t}"),
    "CoNLL-U with chunks": lines("{n}\t{w}\t_\tX\tB-NP\t_\t0\tdep\t_\tNER={t}"),
    "CoNLL-U without a key": lines("{n}\t{w}" + "\t_" * 7 + "\t{t}").replace("\tO\n", "\t_\n"),
    "title with a year": "Export 2024\nword tag\n" + lines("{w} {t}"),
    "CoNLL-U, entities only": lines("{n}\t{w}" + "\t_" * 7 + "\tNE={t}").replace("NE=O", "_"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_reads_alike(save, layout):
    corpus = spanwise.read(save(LAYOUTS[layout]))
    assert [doc.tokens for doc in corpus] == TOKENS
    assert entities(corpus) == ENTITIES
    assert notices(corpus) == ({"title_lines": 1} if "title" in layout else {})


@pytest.mark.parametrize("layout", LAYOUTS)
def test_blocks_do_not_change_the_result(save, layout, monkeypatch):
    path = save(LAYOUTS[layout])
    whole = list(spanwise.read(path))
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", 16)
    assert list(spanwise.read(path)) == whole


SAVED = {
    "mark": PLAIN.encode("utf-8-sig"),
    "utf-16": PLAIN.encode("utf-16"),
    "cr cr lf": PLAIN.replace("\n", "\r\r\n").encode(),
    "crlf": PLAIN.replace("\n", "\r\n").encode(),
    "cr": PLAIN.replace("\n", "\r").encode(),
    "no final newline": PLAIN.rstrip().encode(),
    "gzip": gzip.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("way", SAVED)
def test_encodings_and_line_ends(save, way):
    corpus = spanwise.read(save(SAVED[way]))
    assert entities(corpus) == ENTITIES
    assert [doc.line for doc in corpus] == [1, 8]


@pytest.mark.parametrize("encoding", ["cp1251", "utf-16-be", "utf-16-le"])
def test_other_encodings_are_stated(save, encoding):
    path = save("in O\nТверь B-LOC\n".encode(encoding))
    line = 2 if encoding == "cp1251" else 1
    with pytest.raises(spanwise.InputError, match=f"line {line}: .* UTF-8.* --encoding cp1252"):
        spanwise.read(path)
    assert entities(spanwise.read(path, encoding=encoding)) == [[("Тверь", "LOC")]]


def test_a_byte_order_mark_outranks_the_option(save):
    assert entities(spanwise.read(save(SAVED["mark"]), encoding="cp1252")) == ENTITIES


def test_standard_input(save, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(SAVED["gzip"])))
    assert run("score", save(PLAIN), "-", "--json").json["outcomes"]["correct"] == 3


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Ada PER\nMarsh PER\nleft O\n#Orvex org\n", {}, [("Ada Marsh", "PER"), ("#Orvex", "org")]),
        ("Ada\tPER\nTarn\tLOC\n", {"scheme": "IO"}, [("Ada", "PER"), ("Tarn", "LOC")]),
        ("1\tAda\t1\n2\tleft\t0\n", {"tag_names": "O,B-PER"}, [("Ada", "PER")]),
        ("Ada B-NP 1\nleft B-VP 0\n", {"tag_names": "O,B-PER"}, [("Ada", "PER")]),
        ("w a b\nAda B-PER O\n", {"tag_column": "A"}, [("Ada", "PER")]),
        ("x Ada B-PER\n", {"token_column": 2}, [("Ada", "PER")]),
        ("U-Bahn\tB-ORG\n", {}, [("U-Bahn", "ORG")]),
        ("1990 CD B-DATE\n", {}, [("1990", "DATE")]),
        ("[ O\nAda B-PER\n", {}, [("Ada", "PER")]),
        ("New York\tB-home town\nis\tO\n", {}, [("New York", "home town")]),
        ('"\tO\nAda\tB-PER\n"\tO\n', {}, [("Ada", "PER")]),
        ('",O\nAda,B-PER\n",O\n', {}, [("Ada", "PER")]),
        ('word,tag\n"\n",O\nAda,B-PER\nis,O\n', {}, [("Ada", "PER")]),
        ("# id 7\tdomain=en\nAda _ _ B-PER\n", {}, [("Ada", "PER")]),
        ("Ada\tB-PER\r\t0.9\nis\tO\r\t0.8\n", {}, [("Ada", "PER")]),
        ("text,label\nAda,PER\nOrm,PER\nleft,O\n", {}, [("Ada Orm", "PER")]),
        ("token,start,end,tag\nAda,0,3,B-PER\nleft,4,8,_\nus,9,11,_\n", {}, [("Ada", "PER")]),
        ("TOKEN\tNE\n" + "# a = b\n" * 70 + "Ada\tB-PER\n", {}, [("Ada", "PER")]),
        ("Name, text and labels\nword tag\nAda B-PER\n", {}, [("Ada", "PER")]),
        ("word\ttag\nAda\tB-ORG B-PER\nCo\tI-ORG\n", {}, [("Ada", "PER"), ("Ada Co", "ORG")]),
        ("Word\tB-PRODUCT\nlabel\tO\n", {}, [("Word", "PRODUCT")]),
    ],
)
def test_what_could_be_mistaken(save, text, options, expected):
    assert entities(spanwise.read(save(text), **options)) == [expected]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Ada B-PER\nleft O\nTarn\n", "line 3: this line has 1 field where the others have 2"),
        ("Ada O O\nleft O O\n# O\n", "line 3: this line has 2 fields"),
        ("New York B-LOC\nis O\nbig O\n", "line 1: .* separate columns with tabs"),
        ("is,O\n10,000,B-NUM\nbig,O\n", "line 2: .* double quotes"),
        ("Ada B-PER,O\nleft O,O\n", "line 1: .* comma-joined"),
        ("Ada PER\nTarn B-LOC\nis O\n", "line 1: .* bare label"),
        ("Ada B-NP B-PER\nleft B-VP _\nus B-NP O\n", "line 2: this gold tag is a placeholder"),
        ("word,tag\nAda,B-PER\nleft,\n", "line 3: a tag is empty"),
        ("Ada\t1\nleft\t0\n", "integers.* --tag-names"),
        ("word\ttag\nAda\tPER\nis\tO\n\nword\ttag\nis\tO\n", "line 5: the header"),
        ("Just some prose here.\n", "no column looks like tags"),
        ("1\tAda" + "\t_" * 8 + "\n", "MISC has no attribute with tags"),
        ("\n\n", "is empty"),
        ('```json\n[\n {"text": "Ada"}\n]\n```\n', "line 1: .* code fence"),
        ('Here you are:\r\n\r\n```\r\n[["Ada", "PER"]]\r\n```', "line 3: .* code fence"),
        ('// exported today\n[\n {\n  "text": "Ada"\n }\n]\n', "line 1: .* not valid JSON"),
        (b"PK\x03\x04\x00", "zip archive"),
        (gzip.compress(PLAIN.encode(), mtime=0)[:-9], "damaged or cut off"),
        ("Zoë O\nZoë O\n".encode() + b"Zo\xeb O\n", "line 3: this is not valid UTF-8"),
    ],
)
def test_refusals_name_line_and_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        spanwise.read(save(text))


def test_a_line_past_the_limit(save, monkeypatch):
    monkeypatch.setattr("spanwise.formats.source.DOCUMENT_BYTES", 2**20)
    with pytest.raises(InputError, match="line 2: this line is longer than 1 MB"):
        spanwise.read(save("a O\n" + "a" * 2**22 + " O\n"))


def test_ids_and_documents(save):
    text = "# newdoc id = d1\n# sent_id = a\n# genre = news\nAda\tB-PER\n\n# sent_id = b\nis\tO\n"
    assert [(doc.id, doc.meta) for doc in spanwise.read(save(text))] == [
        ("a", {"document": "d1", "genre": "news"}),
        ("b", {"document": "d1"}),
    ]
    table = "doc_id,sentence_id,word,tag\nx,1,Ada,B-PER\ny,1,Ivo,I-PER\n"
    assert [doc.id for doc in spanwise.read(save(table))] == ["x:1", "y:1"]


def test_conllu_lines_that_are_no_words(save):
    rows = [
        ("1-2", "vom", "_"),
        ("1", "von", "NER=O"),
        ("2", "dem", "NER=O"),
        ("2.1", "ghost", "_"),
        ("3-4", "Tarn's", "NER=B-LOC|Pred=O"),
        ("3", "Tarn", "_"),
        ("4", "'s", "_"),
    ]
    path = save("".join(f"{n}\t{w}" + "\t_" * 7 + f"\t{misc}\n" for n, w, misc in rows))
    [doc] = spanwise.read(path)
    assert (doc.tokens, doc.spans[0].text) == (("von", "dem", "Tarn's"), "Tarn's")
    both = spanwise.evaluate(path, gold_tag_column="NER", pred_tag_column="Pred")
    assert strict_counts(both) == (0, 0, 1)


NESTED = "Tarn B-ORG B-LOC\nBank I-ORG O\nin O O\nOrm B-LOC O\n\n"
COPIED = "Tarn B-ORG B-ORG\nBank I-ORG I-ORG\nin O O\nOrm B-LOC O\n\n"
FLAT = "Ada B-PER O\nleft O O\n\n"


@pytest.mark.parametrize(
    ("text", "spans", "code"),
    [
        (NESTED, 3, "nesting_columns"),
        (NESTED.replace(" O\n", " O O\n").replace("B-LOC\n", "B-LOC O\n"), 3, "nesting_columns"),
        (FLAT * 200 + NESTED, 203, "nesting_columns"),
        (FLAT, 1, "nesting_columns"),
        ("the B-NP O\nTarn I-NP B-LOC\n", 1, "tag_column_chosen"),
        ("the O B-NP\nTarn B-LOC I-NP\nflows O B-VP\n", 1, "tag_column_chosen"),
        ("word gold pred\n" + NESTED, 2, "tag_column_chosen"),
        ("word outer inner\n" + FLAT, 1, "nesting_columns"),
    ],
)
def test_levels_are_judged_on_the_whole_file(save, small_blocks, text, spans, code):
    corpus = spanwise.read(save(text))
    assert (len(corpus.spans), notices(corpus)) == (spans, {code: 1})


def test_levels_are_judged_on_the_whole_folder(save):
    save(FLAT, "set/a.conll")
    assert len(spanwise.read(save(NESTED, "set/b.conll").parent).spans) == 4


def test_a_file_alone_holds_both_sides(save, small_blocks):
    assert strict_counts(spanwise.evaluate(save(COPIED))) == (1, 0, 1)
    assert strict_counts(spanwise.evaluate(save("Ada\tB-PER B-PER\nran\tO B-X\n"))) == (1, 1, 0)
    assert strict_counts(spanwise.evaluate(save("word pred gold\n" + COPIED))) == (1, 1, 0)
    assert strict_counts(spanwise.evaluate(save(NESTED * 20 + COPIED * 100))) == (100, 20, 140)
    for text in (NESTED, FLAT * 200 + NESTED):
        with pytest.raises(InputError, match="look like levels of nesting"):
            spanwise.evaluate(save(text))
    with pytest.raises(InputError, match="has only one"):
        spanwise.evaluate(save(PLAIN))


def test_a_bare_label_in_a_later_block(save, small_blocks):
    text = "Ada\tI-PER\n\n" * 10 + "is\tO\n\n" * 200 + "Tarn\tLOC\n"
    with pytest.raises(InputError, match="line 421: “LOC” is a bare label"):
        spanwise.read(save(text))


@pytest.mark.parametrize("separator", [",", ";", "\t", ", "])
def test_a_span_a_row(save, separator):
    rows = [
        "Entities of the test set",
        "Doc_ID|Text|Start|End|Label",
        'a|"Ada, of\r\nTarn"|0|3|PER',
        "||||",
        'a|"Ada, of\r\nTarn"|9|13|LOC',
        "b|Nobody here|||",
    ]
    corpus = spanwise.read(save("\r\n".join(rows).replace("|", separator)))
    assert entities(corpus) == [[("Ada", "PER"), ("Tarn", "LOC")], []]
    assert [(doc.id, doc.line) for doc in corpus] == [("a", 3), ("b", 8)]
    assert notices(corpus) == {"title_lines": 1}


def test_a_document_a_row(save):
    text = "tokens,ner_tags\n\"['Ada', 'left']\",\"['B-PER', 'O']\"\n"
    assert entities(spanwise.read(save(text))) == [[("Ada", "PER")]]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a,Ada, Ivo,0,3,PER", "this row 6"),
        ("a,Ada,0", "this row 3"),
        ('a,"Ada,0,3,PER', "not valid CSV"),
    ],
)
def test_broken_rows_of_spans(save, row, message):
    with pytest.raises(InputError, match=f"line 3: .*{message}"):
        spanwise.read(save(f"id,text,start,end,label\nb,Ivo,0,3,PER\n{row}\n"))


def test_sentence_ids_with_annotators_or_out_of_order(save):
    path = save("sentence,annotator,word,tag\n1,ana,Orm,B-PER\n1,ben,Orm,B-LOC\n")
    with pytest.raises(InputError, match="several annotators"):
        spanwise.read(path)
    assert spanwise.read(path, annotator="ben").labels == ("LOC",)
    scattered = spanwise.read(save("sentence,word,tag\n1,a,O\n2,b,O\n1,c,O\n"))
    assert (len(scattered), notices(scattered)) == (3, {"repeated_ids": 1})


@pytest.mark.parametrize("row", ["{s},{w},{t}\n", "{first},{w},{t}\n", "{n},{w},{t}\n"])
def test_files_without_blank_lines_stream_in_whole_sentences(save, small_blocks, row):
    rows = [
        row.format(s=s, first=f"S{s}" * (n == 1), n=n, w="Orm", t="B-X" if n == 1 else "I-X")
        for s in range(100)
        for n in (1, 2, 3, 4)
    ]
    parts = [
        x for [x] in chunks(Source(save("id,word,tag\n" + "".join(rows))), {"gold": ReadOptions()})
    ]
    assert len(parts) > 5
    assert [len(doc.tokens) for part in parts for doc in part] == [4] * 100


def test_the_reading_states_the_column_of_tokens(save):
    path = save(lines("d1\t{s}\t{w}\tNN\t{t}", ""))
    reading = spanwise.evaluate(path, path).reading
    assert reading[reading.index("--token-column") + 1] == "3"
    assert "--token-column" not in spanwise.evaluate(*[save(PLAIN, "plain")] * 2).reading


def test_a_stated_column_of_tokens_keeps_the_sentences(save):
    corpus = spanwise.read(save(LAYOUTS["id without a header"]), token_column=2)
    assert [doc.tokens for doc in corpus] == TOKENS


def test_bare_labels_that_look_like_tags_get_a_reading_that_was_tried(save):
    with pytest.raises(InputError) as refusal:
        spanwise.read(save("Ada PER\nat O\nada@orm E-MAIL\n"))
    assert refusal.value.readings == [["--scheme", "IO"]]
    with pytest.raises(InputError) as refusal:
        spanwise.read(save("Ada PERSON\nat O\nTarn B-LOC\n"))
    assert refusal.value.readings == []


@pytest.mark.parametrize("size", [1, 50, 300])
def test_quoted_cells_and_notes_at_the_edges_of_blocks(save, monkeypatch, size):
    sentence = '# sent_id = s{0}\nIvo,B-PER\n"a\n\nb",O\n\n-DOCSTART-,O\n'
    path = save("word,tag\n" + "".join(map(sentence.format, range(40))))
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", size)
    read = [(doc.id, doc.meta["document"], doc.line, doc.tokens) for doc in spanwise.read(path)]
    assert read == [(f"s{n}", n, 3 + 7 * n, ("Ivo", "a  b")) for n in range(40)]


def in_blocks_of(size, path, monkeypatch, **options):
    monkeypatch.setattr("spanwise.formats.source.BLOCK_BYTES", size)
    return spanwise.read(path, **options)


@pytest.mark.parametrize("size", [1, 200, 2**21])
def test_a_document_id_on_its_first_row_alone_lasts_until_the_next(save, monkeypatch, size):
    rows = [
        f"{'' if sentence or word else f'd{document}'},{'' if word else sentence},Orm,B-X\n"
        for document in range(3)
        for sentence in range(20)
        for word in range(2)
    ]
    corpus = in_blocks_of(size, save("doc_id,sentence_id,word,tag\n" + "".join(rows)), monkeypatch)
    expected = [(f"d{a}:{b}", f"d{a}") for a in range(3) for b in range(20)]
    assert [(doc.id, doc.meta["document"]) for doc in corpus] == expected


@pytest.mark.parametrize("size", [50, 2**21])
def test_sentences_long_before_the_first_mark_are_a_document(save, monkeypatch, size):
    path = save("Orm B-X\n\n" * 40 + "-DOCSTART- O\n\nleft O\n")
    corpus = in_blocks_of(size, path, monkeypatch)
    assert [doc.meta["document"] for doc in corpus] == [0] * 40 + [1]


@pytest.mark.parametrize("size", [500, 2**21])
@pytest.mark.parametrize("header", ["", "word\ttag\n"])
@pytest.mark.parametrize("outside", ["_", "0", "none"])
def test_a_late_entity_shows_what_the_other_tags_mean(save, monkeypatch, size, header, outside):
    plain = f"it\t{outside}\nrained\t{outside}\n\n"
    path = save(header + plain * 700 + "Orm\tB-LOC\n\n" + plain * 30)
    corpus = in_blocks_of(size, path, monkeypatch)
    assert (len(corpus), entities(corpus)[700]) == (731, [("Orm", "LOC")])
    assert (len(corpus.spans), notices(corpus)) == (1, {"outside_respelt": 1460})


def test_a_last_column_that_stays_blank_holds_no_tags(save):
    with pytest.raises(InputError, match="no column looks like tags"):
        spanwise.read(save("Orm\tOrt\t_\nliegt\tsonst\t_\n"), side="pred")


def test_chunks_are_not_read_while_labels_stand_beside_them(save):
    rows = "Orm B-NP LOC\nlies B-VP Other\nin B-PP Other\nruins B-NP Other\n. O Other\n"
    with pytest.raises(InputError, match=r"column 3 seems to hold entities.* --tag-column 3 "):
        spanwise.read(save(rows))


@pytest.mark.parametrize("header", ["word Klasse", "Wort Klasse"])
def test_an_unknown_header_above_bare_labels_is_no_entity(save, header):
    corpus = spanwise.read(save(f"{header}\nOrm LOC\nlies Other\nthere Other\n"))
    assert entities(corpus) == [[("Orm", "LOC")]]


@pytest.mark.parametrize("header", ["", ",id,word,tag\n"])
def test_sentence_ids_after_the_index_of_a_frame(save, header):
    corpus = spanwise.read(save(header + lines("{s}{n},{s},{w},{t}", "", quoted)))
    assert [doc.tokens for doc in corpus] == TOKENS


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("w\tNER\nOrm\tLOC\nlies\tO\nthere\tO\n", {}),
        ("word,pos,Klasse\nOrm,NN,LOC\nlies,VB,O\nthere,RB,O\n", {}),
        ("word,start,end,label\nOrm,0,3,LOC\nlies,4,8,_\nthere,9,14,_\n", {}),
        ("word,start,end,label\nOrm,0,3,LOC\nlies,4,8,x\nthere,9,14,x\n", {"outside": "x"}),
        ("text,start,end,label\nOrm,0,3,LOC\nlies,4,8,_\nthere,9,14,_\n", {}),
        ("text,start,end,NER\nOrm,0,3,B-LOC\nlies,4,8,0\nthere,9,14,0\n", {}),
        ("word,start,end,tag\nOrm,0,3,B-LOC\nlies,4,8,\nthere,9,14,\n", {}),
        ("Orm/LOC lies/sonst there/sonst\n", {"outside": "sonst"}),
        ("Orm 1\nhas 0\n10,000 0\n", {"tag_names": "O,B-LOC"}),
    ],
)
def test_three_tokens_of_which_one_is_an_entity(save, text, options):
    [doc] = spanwise.read(save(text), **options)
    assert (len(doc.tokens), entities([doc])) == (3, [[("Orm", "LOC")]])


@pytest.mark.parametrize("outside", ["_", "0"])
def test_a_last_piece_of_sentences_may_have_no_entity(save, monkeypatch, outside):
    monkeypatch.setattr("spanwise.formats.columns.sentence_lines._SENTENCES_AT_ONCE", 2)
    corpus = spanwise.read(
        save("Orm/B-LOC lies/_\nin/_ Tarn/B-LOC\nit/_ does/_\n".replace("_", outside))
    )
    assert entities(corpus) == [[("Orm", "LOC")], [("Tarn", "LOC")], []]
