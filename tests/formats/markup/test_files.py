"""Each kind of markup gives the right counts, or a refusal whose remedy does."""

import gzip
import json
import random
import re

import pytest

import spanwise
from spanwise import InputError

from helpers import doc, notices, run, strict_counts, without_examples
from markup_samples import (
    COUNTS,
    ENAMEX,
    ENTITY,
    GOLD,
    PREDICTED,
    SAMPLES,
    TEXT,
    TYPES,
    bioc_document,
    bioc_json,
    bioc_xml,
    counts,
    found,
    i2b2,
    inline,
    named_in,
    packed,
    webanno,
    xmi,
)

THREE = [("Zoë", "PER"), ("Wick", "LOC"), ("Wick Bank", "ORG")]


@pytest.mark.parametrize("name", SAMPLES)
def test_every_kind_is_read_with_no_flags(save, name):
    content = SAMPLES[name]
    assert counts(save(content, name)) == COUNTS
    in_folder = counts(save({name: content}, "folder"))
    assert "Give the export itself" in in_folder if name == "export.zip" else in_folder == COUNTS
    corpus = spanwise.read(save(content, name))
    assert corpus.account.used
    assert not [each for each in corpus.notices if each.level == "warning"]
    if isinstance(content, str):
        windows = ("\ufeff" + content.replace("\n", "\r\n")).encode()
        for variant in (windows, gzip.compress(content.encode()), content.encode("utf-16")):
            assert counts(save(variant, "other")) == COUNTS


def test_ontonotes_trims_names_inside_their_tokens(save):
    marked = '<ENAMEX TYPE="LOC" S_OFF="4">pro-Wick</ENAMEX> <ENAMEX TYPE="LOC" E_OFF="4">Fenn-led'
    corpus = spanwise.read(save(marked + "</ENAMEX> talks\n"))
    assert [(span.text, span.attributes) for span in corpus[0].spans] == [
        ("Wick", {}),
        ("Fenn", {}),
    ]


def test_bioc_annotations_that_ignore_a_wrong_passage_offset(save):
    place = {"infons": {"type": "LOC"}, "locations": [{"offset": 7, "length": 4}], "text": "WICK"}
    passages = [
        {"offset": 0, "text": "A&B"},
        {"offset": 8, "text": "in Wick today", "annotations": [place]},
    ]
    corpus = spanwise.read(save(json.dumps({"id": "1", "passages": passages})))
    assert corpus[0].text[corpus[0].spans[0].start :] == "Wick today"


def test_web_pages_are_data_where_a_folder_has_no_other(save):
    folder = save({"a.html": inline('<span class="X">', "</span>")}, "pages")
    assert counts(folder) == COUNTS
    assert counts(save({"a.xml": i2b2(), "index.html": "<PER>Ada</PER> left"}, "mixed")) == COUNTS


@pytest.mark.parametrize("name", SAMPLES)
def test_streamed_is_as_read_whole(save, monkeypatch, name):
    from spanwise.run.streaming import Files

    folds, fold = [], Files.fold
    monkeypatch.setattr(Files, "fold", lambda *given: folds.append(fold(*given)) or folds[-1])
    monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
    monkeypatch.setattr("spanwise.run.runner.FITS_BYTES", 0)
    gold, pred = save(SAMPLES[name], name), save(json.dumps(doc(TEXT, *PREDICTED)), "p.jsonl")
    streamed, whole = (spanwise.evaluate(gold, pred, in_memory=each) for each in (False, True))
    assert len(folds) == 1
    assert without_examples(streamed.to_dict()) == without_examples(whole.to_dict())


def test_copies_in_subfolders_are_noticed_when_streamed(save, monkeypatch):
    monkeypatch.setattr("spanwise.run.runner.STREAM_BYTES", 0)
    monkeypatch.setattr("spanwise.run.runner.FITS_BYTES", 0)
    folder = save({"a/x.xml": i2b2(), "b/x.xml": i2b2()})
    for in_memory in (False, True):
        assert (
            notices(spanwise.evaluate(folder, folder, in_memory=in_memory))["same_file_names"] == 4
        )


def test_meddocan(corpora):
    report = spanwise.evaluate(corpora / "meddocan/gold", corpora / "meddocan/baseline")
    assert strict_counts(report) == (48, 89, 299)


# Inline tags.


def test_each_line_is_a_document_and_a_folder_may_hold_plain_ones(save):
    folder = save(
        {"a.txt": "<PER>Ada</PER> left.\n\nNobody <unk> came.\n", "b.txt": "All quiet.\n"}
    )
    corpus = spanwise.read(folder)
    assert [(each.text, each.line) for each in corpus] == [
        ("Ada left.", 1),
        ("Nobody <unk> came.", 3),
        ("All quiet.", 1),
    ]


def test_muc_headers_are_no_entities_though_a_label_has_their_name(save):
    date = '<TIMEX TYPE="DATE" STATUS="OPT">May\n2</TIMEX>'
    one = (
        f"<DOC>\n<DOCID> n{{}} </DOCID>\n<DATE> {date} </DATE>\n<TEXT>\nR&AMP;D\n</TEXT>\n</DOC>\n"
    )
    corpus = spanwise.read(save(one.format(1) + one.format(2)))
    assert [each.id for each in corpus] == ["n1", "n2"]
    assert found(corpus) == [("May\n2", "DATE")] * 2
    assert corpus[0].spans[0].attributes == {"STATUS": "OPT", "optional": True}
    assert "R&D" in corpus[0].text


def test_a_tag_over_a_line_end_makes_the_file_one_document(save):
    corpus = spanwise.read(save("Dear <PER>Ada\nOrm</PER>,\nhello.\n", "letter.txt"))
    assert (len(corpus), corpus[0].id, found(corpus)) == (1, "letter", [("Ada\nOrm", "PER")])


def test_layout_in_the_text_is_named_and_can_be_made_a_label(save):
    path = save("<b>Wick</b> met <PER>Ada</PER> in <code>Go</code>.\n")
    assert found(spanwise.read(path)) == [("Ada", "PER"), ("Go", "code")]
    assert notices(spanwise.read(path)) == {"elements_not_read": 1}
    assert found(spanwise.read(path, tag_column="b,PER")) == [("Wick", "b"), ("Ada", "PER")]


def test_a_missing_element_is_answered_with_those_that_read_the_file(save):
    with pytest.raises(InputError, match="there is no element “ORG”") as refusal:
        spanwise.read(save("<PER>Ada</PER> left <LOC>Wick</LOC>.\n"), tag_column="ORG")
    assert refusal.value.readings == [["--tag-column", x] for x in ("loc,per", "loc", "per")]


def test_a_rare_style_stays_text(save):
    corpus = spanwise.read(save("<PER>Ada</PER> left.\n" * 20 + "It [sic](note) rained.\n"))
    assert (corpus[20].text, notices(corpus)) == ("It [sic](note) rained.", {"left_as_text": 1})


@pytest.mark.parametrize(
    "content",
    [
        "<b>x</b>\tO\n<PER>Ada</PER>\tB-PER\nleft\tO\n",
        '<doc id="1">\n<s>\nAda\tB-PER\nleft\tO\n</s>\n</doc>\n',
        "# text = [a](b)\n1\tAda" + "\t_" * 7 + "\tSpaceAfter=No\n",
        "[a](b)/O Ada/B-PER left/O\n",
        '{"text": "<PER>Ada</PER>", "spans": []}\n',
    ],
)
def test_markup_in_tokens_and_records_makes_no_inline_file(save, content):
    from spanwise.formats.registry import _FORMATS, format_of
    from spanwise.formats.source import Source

    assert format_of(Source(save(content)), None) is not _FORMATS["inline",]


def test_a_file_may_start_with_a_bracket(save):
    assert found(spanwise.read(save("[12](NUM) sheep\n"))) == [("12", "NUM")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("<PER>Ada</PER>\n<PER>Bo left\n", "line 2: the tag “<PER>” is never closed"),
        ("[PER]Ada[/PER]\n[PER]Bo left\n", "line 2: .* is never closed"),
        ("@@Ada##\n@@Bo left\n", "line 2: .* is never closed"),
        ("[Ada](PER)\nBo](PER)\n", "line 2: .* closes nothing"),
        (f"<DOC>\n{ENAMEX}\n</DOC>\n{ENAMEX}\n", "line 4: .* outside every <doc>"),
        (
            'nlu:\n- intent: a\n  examples: |\n    - x\n    - [y]{"entity": z}\n',
            "line 5: .* no JSON",
        ),
        ("nlu:\n- intent: a\n  examples:\n    - [y](z) a\n", "line 4: this is not valid YAML"),
        ("nlu:\n- &a {intent: a, examples: '- x'}\n- *a\n", "an alias repeats"),
        (i2b2().replace('start="2"', 'start="3"'), "line 5: .* stores the text “Zoë”"),
        (i2b2().replace('end="5"', ""), "line 5: the end is missing"),
        (i2b2().replace("start=", "from=").replace("end=", "to="), "no place in the text"),
        (i2b2()[:-20], "not well-formed XML"),
        (bioc_xml().replace('offset="16"', 'offset="13"'), "line 6: .* stores the text “Wick”"),
        (bioc_xml().replace("location", "place"), "no annotation has a location"),
        (bioc_json().replace('"offset": 11,', '"offset": 99999999999,'), "far beyond"),
        (xmi().replace('begin="3"', 'begin="1"'), "line 3: .* inside a character"),
        (xmi().replace('members="2', 'members="9'), "not there"),
        (TYPES, "a UIMA type system"),
        ("<?xml version='1.0'?>\n<Corpus><e start='0' end='3'/></Corpus>", "root element “Corpus”"),
        ("<shelf>\n  <book>Ada</book>\n</shelf>\n", "root element “shelf”"),
    ],
    ids=lambda each: each[-30:],
)
def test_refusals(save, content, message):
    with pytest.raises(InputError, match=message):
        spanwise.read(save(content))


def test_unknown_xml_with_tags_in_its_text_names_the_format_that_reads_it(save):
    path = save(f"<?xml version='1.0'?>\n<tale>\n<line>{inline('<X>', '</X>')}</line>\n</tale>\n")
    assert "add --gold-input-format inline (" in counts(path)
    assert counts(path, "--gold-input-format", "inline") == COUNTS


def test_rasa_keeps_intents_roles_and_any_label(save):
    examples = '- [Wick]{"entity": "town", "role": "to"} at [9](time/hour:09)\n    stray line'
    corpus = spanwise.read(save(f"nlu:\n- intent: no\n  examples: |\n    {examples}\n"))
    assert (corpus[0].meta, corpus[0].line) == ({"intent": "no"}, 4)
    assert [(span.label, span.attributes) for span in corpus[0].spans] == [
        ("town", {"role": "to"}),
        ("time/hour", {"value": "09"}),
    ]
    assert notices(corpus) == {"not_examples": 1}


# XML in general.


@pytest.mark.parametrize("name", ["i2b2.xml", "bioc.xml", "cas.xmi", "sentences.xml"])
def test_entities_are_never_expanded(save, name):
    other = save("secret", "other.txt").as_uri()
    for entity in ('"secret"', f'SYSTEM "{other}"'):
        first, _, rest = (
            SAMPLES[name].replace('<!DOCTYPE collection SYSTEM "BioC.dtd">', "").partition("\n")
        )
        path = save(f"{first}\n<!DOCTYPE a [<!ENTITY e {entity}>]>{rest.replace('rode', '&e;')}")
        with pytest.raises(InputError, match="line 2: this XML declares entities"):
            spanwise.read(path)


def test_a_dtd_is_never_loaded(save):
    dtd = save('<!ENTITY e "rode">', "BioC.dtd")
    path = save(bioc_xml().replace("BioC.dtd", dtd.as_uri()).replace("rode", "&e;"))
    with pytest.raises(InputError, match="undefined entity"):
        spanwise.read(path)


def test_the_declared_encoding_is_followed(save):
    content = i2b2().replace("UTF-8", "ISO-8859-2").replace("🚲", "Ł")
    assert spanwise.read(save(content.encode("iso-8859-2")))[0].text.startswith("Ł Zoë")


# i2b2.


def test_i2b2_labels_come_from_the_type_or_as_stated(save):
    path = save(i2b2())
    assert spanwise.read(path)[0].spans[0].attributes == {"element": "NAME"}
    assert spanwise.read(path, tag_column="element").labels == ("NAME",)
    assert "TYPE" in named_in(counts(path, "--gold-tag-column", "kind"), "--gold-tag-column")
    assert counts(path, "--gold-tag-column", "TYPE") == COUNTS


def test_mae_spans_links_and_carriage_returns(save):
    tags = (
        '<Town id="T0" spans="5~10,15~19" text="North ... Wick"/><Person id="P0" spans="0~3"/>'
        '<Mood id="M0" spans="-1~-1"/><Lives id="L0" fromID="P0" toID="T0"/>'
    )
    content = f"<Task>\r\n<TEXT><![CDATA[Ada\r\nNorth and Wick]]></TEXT><TAGS>{tags}</TAGS></Task>"
    corpus = spanwise.read(save(content))
    assert sorted(found(corpus)) == [("Ada", "Person"), ("North Wick", "Town")]
    assert "Lives" in corpus.account.carried and "Mood" in corpus.account.unread


# BioC.


@pytest.mark.parametrize("written", [bioc_xml, bioc_json])
def test_bioc_sentences_locations_and_infons(save, written):
    def annotation(text, *places, **infons):
        locations = [{"offset": offset, "length": length} for offset, length in places]
        return {"id": text, "infons": {"type": "D", **infons}, "text": text, "locations": locations}

    marks = [
        annotation("arm and leg pain", (4, 16), MESH="D1|D2", CompositeRole="CompositeMention"),
        annotation("arm pain", (4, 3), (16, 4), CompositeRole="IndividualMention"),
        annotation("arm [...] pain", (16, 4), (4, 3), side="left"),
    ]
    sentences = [
        {"offset": 4, "text": "arm and leg pain", "annotations": marks},
        {"offset": 22, "text": "gout gout"},
    ]
    document = {
        "id": "1",
        "infons": {"year": "1999"},
        "passages": [{"offset": 4, "sentences": sentences}],
        "annotations": [annotation("gout", (22, 4), (27, 4))],
        "relations": [{"id": "R", "infons": {"type": "is"}, "nodes": [{"refid": "x", "role": ""}]}],
    }
    corpus = spanwise.read(save(written(document)))
    assert sorted((span.start, span.text) for span in corpus[0].spans) == [
        (4, "arm and leg pain"),
        (4, "arm pain"),
        (22, "gout"),
        (27, "gout"),
    ]
    attributes = {span.text: span.attributes for span in corpus[0].spans}
    assert attributes["arm and leg pain"]["kb_id"] == ["D1", "D2"]
    assert (attributes["arm pain"], corpus[0].meta) == ({"side": "left"}, {"year": "1999"})


def test_bioc_offsets_within_their_passage(save):
    document = bioc_document()
    for each in document["passages"][1]["annotations"]:
        each["locations"][0]["offset"] -= 11
    assert counts(save(bioc_xml(document))) == COUNTS


def test_bioc_labels_under_another_infon(save):
    path = save(bioc_xml().replace('key="type"', 'key="sort"'))
    assert counts(path, "--gold-tag-column", *named_in(counts(path), "--gold-tag-column")) == COUNTS


def test_bioc_comes_in_chunks(save):
    path = save(bioc_xml(*(bioc_document("utf-8", f"d{n}") for n in range(2001))))
    corpus = spanwise.read(path)
    assert (len(corpus), corpus[2000].id, found(corpus[2000:])) == (2001, "d2000", THREE)
    assert notices(corpus) == {"offsets_converted": 3 * 2001}


# UIMA.


@pytest.mark.filterwarnings("ignore")
def test_uima_agrees_with_cassis(save):
    cassis = pytest.importorskip("cassis")
    types, rng = cassis.load_dkpro_core_typesystem(), random.Random(0)
    entity, town, token = (
        types.get_type(f"de.tudarmstadt.ukp.dkpro.core.api.{name}")
        for name in ("ner.type.NamedEntity", "ner.type.Location", "segmentation.type.Token")
    )
    for _ in range(5):
        words = rng.choices(["🚲", "é", "a\nb", "<&>", "𝒜𝒜", "word"], k=30)
        cas, at, expected = cassis.Cas(types), 0, []
        cas.sofa_string = " ".join(words)
        for word in words:
            edges, draw = {"begin": at, "end": at + len(word)}, rng.random()
            cas.add(token(**edges))
            if draw < 0.5:
                cas.add(
                    entity(**edges, value="X", identifier="Q1") if draw < 0.3 else town(**edges)
                )
                more = ("X", {"kb_id": "Q1"}) if draw < 0.3 else ("Location", {})
                expected.append((at, at + len(word), *more))
            at += len(word) + 1
        for written in (cas.to_xmi(), cas.to_json()):
            (read,) = spanwise.read(save(written))
            assert (read.text, read.tokens) == (cas.sofa_string, tuple(words))
            assert [(s.start, s.end, s.label, s.attributes) for s in read.spans] == expected


def test_a_type_system_tells_kinds_of_entity_and_references(save):
    content = xmi(GOLD[:2], more=['c:Firm begin="25" end="34" owner="2"'])
    alone = spanwise.read(save(content))
    assert (found(alone), notices(alone)) == (THREE[:2], {"layer_chosen": 1})
    corpus = spanwise.read(save({"a.xmi": content, "TypeSystem.xml": TYPES}, "folder"))
    assert (found(corpus)[2], corpus[0].spans[2].attributes) == (("Wick Bank", "Firm"), {})


def test_unclear_layers_are_refused_with_choices_that_work(save):
    path = save(xmi(layer="webanno.custom.Thing", more=['c:Mood begin="3" end="6" tone="calm"']))
    assert re.findall(r"--gold-tag-column (\S+)", counts(path)) == ["Thing.value", "Mood.tone"]
    assert counts(path, "--gold-tag-column", "Thing.value") == COUNTS
    assert counts(path, "--gold-tag-column", "Thing") == COUNTS


@pytest.mark.parametrize("written", [xmi, webanno])
def test_a_folder_is_read_by_one_layer(save, written):
    folder = save({"a": written(), "b": written(layer="webanno.custom.Mood"), "c": written([])})
    assert [len(each.spans) for each in spanwise.read(folder)] == [3, 0, 0]
    assert [len(each.spans) for each in spanwise.read(folder, tag_column="Mood")] == [0, 3, 0]


def test_several_views_need_a_choice(save):
    second = (
        '<cas:Sofa xmi:id="8" sofaID="other" sofaString="Ada"/><cas:View sofa="8" members="9"/>'
        '<t:NamedEntity xmi:id="9" sofa="8" begin="0" end="3" value="PER"/></xmi:XMI>'
    )
    path = save(xmi().replace("</xmi:XMI>", second))
    assert named_in(counts(path), "--gold-span-group") == [
        "_InitialView"
    ]  # "other" has another text.
    assert counts(path, "--gold-span-group", "_InitialView") == COUNTS


def test_options_without_effect_say_so(save):
    path = save(packed(i2b2()))
    assert (
        "--token-column, on input that has no" in run("score", path, path, "--token-column", 1).out
    )
    for flag in ("annotator", "gold_annotator", "pred_annotator"):
        assert notices(spanwise.evaluate(path, path, **{flag: "nobody"}))["no_annotator"] == 1


# brat and WebAnno.


@pytest.mark.parametrize("has_text", [True, False])
def test_brat_fragments_at_a_line_break_are_one_span(save, has_text):
    text, lines = "Ada\r\nOrm and Bo", "T1\tPER 0 3;5 8\tAda Orm\nT2\tPER 5 8;13 15\tOrm Bo\n"
    folder = save({"a.ann": lines} | ({"a.txt": text} if has_text else {}))
    other = [doc(text, (0, 8, "PER"), (5, 15, "PER"), id="a")]
    assert strict_counts(spanwise.evaluate(other, folder)) == (1, 1, 1)


def test_a_remark_may_follow_the_text_in_brat(save):
    folder = save({"a.txt": "Ada\tOrm", "a.ann": "T1\tPER 0 7\tAda\tOrm\tsure\n"})
    (span,) = spanwise.read(folder)[0].spans
    assert (span.text, span.attributes) == ("Ada\tOrm", {"remark": "sure"})


def test_brat_entities_under_other_ids_are_not_passed_over(save):
    with pytest.raises(InputError, match="Start the id of each entity with T"):
        spanwise.read(save({"a.txt": "Ada", "a.ann": "E1\tPER 0 3\tAda\n"}))


def test_webanno_31_escapes_as_java_does(save):
    content = webanno().replace("3.3", "3.1").replace("=🚲 Zoë", r"=\uD83D\uDEB2 Zo\u00EB")
    assert counts(save(content)) == COUNTS


def test_webanno_reads_the_layer_that_is_in_use(save):
    unused = f"#T_SP={ENTITY}|value\n\n\n"
    content = webanno(layer="webanno.custom.Thing").replace("\n\n\n", "\n" + unused)
    corpus = spanwise.read(save(re.sub(r"(?m)^(1-.*)$", r"\1\t_", content)))
    assert (found(corpus), corpus.account.unread) == (THREE, ("NamedEntity.value",))


@pytest.mark.parametrize("content", [webanno(), SAMPLES["bioc.xml"], SAMPLES["angles.txt"]])
def test_whitespace_that_a_format_loses_comes_from_the_other_side(save, content):
    spaced = "\n" + TEXT.replace("rode ", "rode\n\n") + "\n"
    other = [doc(spaced, (3, 6, "PER"), (18, 22, "LOC"), (26, 30, "ORG"))]
    assert strict_counts(spanwise.evaluate(save(content), other)) == (2, 1, 1)
    assert strict_counts(spanwise.evaluate(other, save(content))) == (2, 1, 1)
