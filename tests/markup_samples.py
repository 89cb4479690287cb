"""One invented document in each kind of markup, and predictions for it."""

import io
import json
import re
import zipfile

from helpers import doc, run, write_jsonl

TEXT = "🚲 Zoë rode from Wick to Wick Bank."
GOLD = [(2, 5, "PER"), (16, 20, "LOC"), (24, 33, "ORG")]
PREDICTED = [(2, 5, "PER"), (16, 20, "LOC"), (24, 28, "LOC"), (6, 10, "X")]
COUNTS = (2, 2, 1)
ENTITY = "de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity"


def packed(content):
    if not isinstance(content, dict):
        return content if isinstance(content, bytes) else content.encode()
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, each in content.items():
            archive.writestr(zipfile.ZipInfo(name), packed(each), zipfile.ZIP_DEFLATED)
    return data.getvalue()


def found(corpus):
    return [(span.text, span.label) for each in corpus for span in each.spans]


def counts(gold, *flags):
    """The strict counts of PREDICTED against a file, or the message that refuses it."""
    pred = write_jsonl(gold.parent / "pred.jsonl", [doc(TEXT, *PREDICTED)])
    result = run("score", gold, pred, "--json", *flags)
    if result.status:
        return " ".join(result.err.split())
    return tuple(result.json["modes"]["strict"][key] for key in ("tp", "fp", "fn"))


def named_in(message, flag):
    """The values that a message offers for a flag."""
    return re.findall(rf"{flag} (\S+) \(", message)


def units(offset, encoding="utf-16-le"):
    return len(TEXT[:offset].encode(encoding)) // len("a".encode(encoding))


def inline(opening, closing):
    text = TEXT
    for start, end, label in reversed(GOLD):
        marked = opening.replace("X", label) + text[start:end] + closing.replace("X", label)
        text = text[:start] + marked + text[end:]
    return text


def i2b2(spans=GOLD):
    tags = "".join(
        f'<NAME id="P{n}" start="{a}" end="{b}" text="{TEXT[a:b]}" TYPE="{label}" comment=""/>\n'
        for n, (a, b, label) in enumerate(spans)
    )
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n<deIdi2b2>\n<TEXT><![CDATA[{TEXT}]]></TEXT>\n'
        f"<TAGS>\n{tags}</TAGS>\n</deIdi2b2>\n"
    )


def bioc_document(encoding="utf-32-le", name="d1"):
    """Two passages, with offsets in the units of an encoding."""

    def passage(start, end):
        at = [(units(a, encoding), units(b, encoding), a, b, label) for a, b, label in GOLD]
        annotations = [
            {
                "id": str(a),
                "infons": {"type": label, "identifier": f"Q{a}"},
                "text": TEXT[a:b],
                "locations": [{"offset": first, "length": last - first}],
            }
            for first, last, a, b, label in at
            if start <= a < end
        ]
        offset = units(start, encoding)
        return {"offset": offset, "infons": {}, "text": TEXT[start:end], "annotations": annotations}

    return {"id": name, "infons": {}, "passages": [passage(0, 10), passage(11, len(TEXT))]}


def bioc_json(*documents):
    return json.dumps({"source": "", "documents": documents or [bioc_document()]}, indent=1)


def bioc_xml(*documents):
    def element(name, part):
        own = {"annotation": ["id"], "relation": ["id"], "location": part, "node": part}.get(
            name, []
        )
        inner = ""
        for key, value in part.items():
            if key == "infons":
                inner += "".join(f'<infon key="{k}">{v}</infon>' for k, v in value.items())
            elif isinstance(value, list):
                inner += "".join(element(key[:-1], each) for each in value)
            elif key not in own:
                inner += f"<{key}>{value}</{key}>"
        attributes = "".join(f' {key}="{part[key]}"' for key in own)
        return f"<{name}{attributes}>{inner}</{name}>\n"

    collection = element(
        "collection", {"key": "", "documents": list(documents or [bioc_document()])}
    )
    return f'<?xml version="1.0"?>\n<!DOCTYPE collection SYSTEM "BioC.dtd">\n{collection}'


def xmi(spans=GOLD, layer=ENTITY, feature="value", more=()):
    """`more` are further elements, without their ids."""
    package, _, name = layer.rpartition(".")
    elements = [
        f't:{name} begin="{units(a)}" end="{units(b)}" {feature}="{label}"' for a, b, label in spans
    ]
    lines = [f'<{each} xmi:id="{n}" sofa="1"/>\n' for n, each in enumerate([*elements, *more], 2)]
    return (
        '<?xml version="1.0" encoding="UTF-8"?>\n<xmi:XMI xmlns:xmi="http://www.omg.org/XMI" '
        'xmlns:cas="http:///uima/cas.ecore" xmlns:c="http:///webanno/custom.ecore" '
        f'xmlns:t="http:///{package.replace(".", "/")}.ecore">\n{"".join(lines)}'
        f'<cas:Sofa xmi:id="1" sofaNum="1" sofaID="_InitialView" sofaString="{TEXT}"/>\n'
        f'<cas:View sofa="1" members="{" ".join(str(n + 2) for n in range(len(lines)))}"/>\n'
        "</xmi:XMI>\n"
    )


def cas_json():
    structures = [
        {"%ID": n, "%TYPE": ENTITY, "@sofa": 1, "begin": units(a), "end": units(b), "value": label}
        for n, (a, b, label) in enumerate(GOLD, 2)
    ]
    sofa = {"%ID": 1, "%TYPE": "uima.cas.Sofa", "sofaID": "_InitialView", "sofaString": TEXT}
    views = {"_InitialView": {"%SOFA": 1, "%MEMBERS": [2, 3, 4]}}
    return json.dumps({"%FEATURE_STRUCTURES": [sofa, *structures], "%VIEWS": views}, indent=1)


def webanno(spans=GOLD, layer=ENTITY):
    rows = ""
    for number, word in enumerate(re.finditer(r"\w+|\S", TEXT), 1):
        on = [f"{label}[{n}]" for n, (a, b, label) in enumerate(spans, 1) if a <= word.start() < b]
        place = f"{units(word.start())}-{units(word.end())}"
        rows += f"1-{number}\t{place}\t{word[0]}\t{'|'.join(on) or '_'}\n"
    return f"#FORMAT=WebAnno TSV 3.3\n#T_SP={layer}|value\n\n\n#Text={TEXT}\n{rows}"


def export(curated=True):
    """A project in which u1 wrote GOLD and u2 missed two of its spans."""
    states = [{"name": "memo.txt", "user": user, "state": "FINISHED"} for user in ("u1", "u2")]
    files = {
        "exportedproject.json": json.dumps({"annotation_documents": states}),
        "source/memo.txt": TEXT,
        "annotation_ser/memo.txt/u1.ser": b"\xac\xed",
        "annotation/memo.txt/INITIAL_CAS.zip": {"INITIAL_CAS.xmi": xmi([])},
        "annotation/memo.txt/u1123456789012345678.zip": {"u1.xmi": xmi(), "TypeSystem.xml": TYPES},
        "annotation/memo.txt/u2.tsv": webanno(GOLD[:1]),
    }
    return files | ({"curation/memo.txt/CURATION_USER.tsv": webanno()} if curated else {})


TYPES = f"""<?xml version="1.0" encoding="UTF-8"?>
<typeSystemDescription xmlns="http://uima.apache.org/resourceSpecifier"><types>
<typeDescription><name>webanno.custom.Firm</name><supertypeName>{ENTITY}</supertypeName>
<features><featureDescription><name>owner</name><rangeTypeName>{ENTITY}</rangeTypeName>
</featureDescription></features></typeDescription></types></typeSystemDescription>
"""
ENAMEX = inline('<enamex type="X">', "</enamex>")
LINKS = inline("[", "](X)")
SAMPLES = {
    "angles.txt": inline("<X>", "</X>") + "\n",
    "squares.txt": inline("[X]", "[/X]") + "\n",
    "links.txt": LINKS + "\n",
    "ats.txt": inline("@@", "##X") + "\n",
    "opennlp.train": inline("<START:X> ", " <END>") + "\n",
    "enamex.txt": ENAMEX + "\n",
    "muc.sgml": f"<DOC>\n<DOCNO> m1 </DOCNO>\n<TXT>\n<p>\n<s> {ENAMEX} </s>\n</TXT>\n</DOC>\n",
    "ontonotes.name": f'<DOC DOCNO="m1">\n{ENAMEX}\n</DOC>\n',
    "ieer.sgml": "<IEER_DOC>\n<DOC>\n<DOCNO>m1</DOCNO>\n<BODY>\n<TEXT>\n\t"
    + inline('<b_enamex type="X">', "<e_enamex>")
    + "\n</TEXT>\n</BODY>\n</DOC>\n</IEER_DOC>\n",
    "i2b2-2006.xml": '<ROOT>\n<RECORD ID="7">\n<TEXT>\n'
    + inline('<PHI TYPE="X">', "</PHI>")
    + "\n</TEXT>\n</RECORD>\n</ROOT>\n",
    "sentences.xml": f'<?xml version="1.0"?>\n<corpus>\n<s id="1">{ENAMEX}</s>\n</corpus>\n',
    "nlu.yml": f'version: "3.1"\nnlu:\n- intent: ride\n  examples: |\n    - {LINKS}\n'
    "- synonym: Wick\n  examples: |\n    - Wyck\n",
    "listed.yml": f"nlu:\n- intent: ride\n  examples:\n  - text: |\n      {LINKS}\n"
    "    metadata: {a: b}\n",
    "nlu.md": f"<!-- - [a](b) -->\n## intent:ride\n- {LINKS}\n\n## lookup:town\n- Wick\n",
    "i2b2.xml": i2b2(),
    "bioc.xml": bioc_xml(),
    "bioc.json": bioc_json(),
    "bioc.jsonl": json.dumps(bioc_document()) + "\n",
    "pubtator3.json": json.dumps({"PubTator3": [bioc_document()]}),
    "bytes.xml": bioc_xml(bioc_document("utf-8")),
    "utf16.json": bioc_json(bioc_document("utf-16-le")),
    "cas.xmi": xmi(),
    "custom.xmi": xmi(layer="webanno.custom.Thing", feature="class"),
    "cas.json": cas_json(),
    "cas.zip": {"cas.xmi": xmi(), "TypeSystem.xml": TYPES},
    "export.zip": export(),
}
