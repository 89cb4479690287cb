"""The layouts of other tools' records, as data. A layout that is guessed takes the same form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from spanwise.core.corpus import Side
from spanwise.core.messages import how_many
from spanwise.formats.detect.paths import NOTHING, is_key, path_of, shows
from spanwise.formats.vocabulary import REPLY_KEYS, SPAN_KEYS, TAG_KEYS

ENTITY_PATHS = ("spans", "tags", "reply", "opinions")
"""The paths that lead to a record's entities. A dialect that is read has at most one."""


class Check(NamedTuple):
    """Records that show the `marks` are counted in a warning, or with a `remedy` refused."""

    marks: str
    says: str
    remedy: str = ""
    fails: bool = False
    """Whether such a record counts as a failed request."""


@dataclass(frozen=True)
class Dialect:
    """One layout. A tool with several has an entry for each, under one name."""

    name: str
    """What `--input-format` calls it."""
    source: str
    """Where the tool defines the layout."""
    marks: str
    """How to recognise a record; see `paths.shows`. A `$` stands for a key that the user chose,
    such as a column's name, and then means the same key in the paths."""
    paths: Mapping[str, str] = field(default_factory=dict)
    """JMESPath by the names that `--field` takes. A span's part without a path is found by its
    usual names. There may also be:

    - `predictions`: the predicted spans, in a record that also holds gold;
    - `opinions`: in place of `spans`, an [annotator, spans] pair for each annotator;
    - `groups`: an object of further lists of spans, among which `--span-group` chooses;
    - `annotator`, `unannotated`, and a span's `fragments`: as in span JSONL;
    - `same`: what the records of one document have in common;
    - `order`: a document's position, where the records come in any order;
    - `rough_string`: a span's string where the tool may have respelt it.
    """
    rows: Literal["documents", "spans", "tokens", "fields", "tasks"] = "documents"
    """What each record holds. Fields are a document's values, and tasks are Label Studio's."""
    parallel: tuple[str, ...] = ()
    """The parts of a span whose paths lead to lists in the record, with a value for each span."""
    unit: Literal["char", "utf16", "bytes", "tokens"] = "char"
    inclusive: bool = False
    """Whether a span's end is its last character or token."""
    side: Side = "gold"
    """Whose spans it holds, if the record also has a plain list of them for the other side."""
    keys: tuple[str, ...] = ()
    """Where it keeps entities, if no path says. Once it is stated, no other key is read."""
    absent: Literal["unknown", "empty", "unannotated", "missing", "left out"] = "unknown"
    """What it means when a record has no list of entities. An unannotated one is left out with
    its predictions, and where annotation is missing, the text is not scored."""
    signs: str = ""
    """Marks of entities that the paths do not reach. A side with only these is refused."""
    checks: tuple[Check, ...] = ()
    deleted: Mapping[str, tuple[object, ...]] = field(
        default_factory=lambda: {"answer": ("reject", "ignore"), "deleted": (True,)}
    )
    """The keys and values that mark a span as taken back by its annotator."""
    joins_tags: bool = False
    """Whether its spans may be tagged subwords, which have to be joined."""
    repeats_are_passes: bool = False
    """Whether the records of one document each go over all of it, and must not conflict."""

    @property
    def finds_spans(self) -> bool:
        return not {"spans", "opinions", "predictions"}.isdisjoint(self.paths)

    @property
    def holds(self) -> str | None:
        """Which of the `ENTITY_PATHS` it has."""
        return next((name for name in ENTITY_PATHS if name in self.paths), None)

    @property
    def joins_rows(self) -> bool:
        """Whether a later row may belong to a document that has been read."""
        return self.rows != "documents" or "same" in self.paths or "order" in self.paths

    @property
    def is_plain(self) -> bool:
        """Whether it says no more than under which keys of a record its parts are."""
        parts = ("id", "text", "tokens", "spans", "tags", "reply")
        has_keys = all(name in parts and is_key(path) for name, path in self.paths.items())
        has_rules = self.inclusive or self.unit != "char" or self.checks or self.joins_tags
        return has_keys and self.rows == "documents" and not has_rules

    def keys_of(self, *names: str) -> list[str]:
        """The keys of a record that these paths start from, and those of its parallel lists."""
        paths = (self.paths[name] for name in (*names, *self.parallel) if name in self.paths)
        return [key for path in paths for key in path_of(path).roots]

    def with_paths(self, **paths: str) -> Dialect:
        return replace(self, paths={**self.paths, **paths})


_OUTPUT = ("entities", "spans", "ner", *REPLY_KEYS)
_START_OR_0 = "start || (@ && length(@) == `1` && `0`)"
"""Protocol buffers leave out a start of 0."""

# fmt: off
OWN = Dialect("jsonl", "docs/json-formats.md", marks="spanwise", keys=("spans", "entities"))
LABEL_STUDIO = Dialect(
    "label-studio", "HumanSignal/label-studio-converter, converter.py",
    marks="annotation_id lead_time | annotation_id */[]/labels | data/* */[]/result"
    " | data/* */[]/completed_by | data/* annotations !annotations/[] !predictions/[]/*"
    " | data/* predictions !predictions/[]/* !predictions/[]/[] !annotations/[]",
    rows="tasks",
)
FIELDS = Dialect("fields", "", marks="", rows="fields")
LLM = Dialect("llm", "docs/language-models.md", marks="", keys=(*SPAN_KEYS, *REPLY_KEYS))
HUGGING_FACE = Dialect(
    "huggingface", "huggingface/datasets, features/features.py",
    marks=" | ".join(f"{key} !text" for key in TAG_KEYS), keys=(*TAG_KEYS, "labels", "ner"),
)
_ARGILLA = Dialect(
    "argilla", "argilla-io/argilla, records/_resource.py and records/_io/_generic.py",
    marks="fields responses/$/[]/value/[]/label | fields suggestions/$/value/[]/label"
    " | fields responses/$/[]/value/[]/start | fields suggestions/$/value/[]/start"
    " | fields responses suggestions",
    paths={
        "text": "fields.text || (length(fields) == `1` && values(fields)[0])",
        "opinions": 'responses."$"[].[user_id, value]',
        "predictions": 'scored(suggestions."$".value, suggestions."$".score)',
    },
    absent="unannotated",
    checks=(Check(
        "status=pending responses/*/[]",
        f"Though pending, and maybe drafts, {how_many('record is', 'records are')} read.",
    ),),
)
_AZURE = Dialect(
    "azure", "Azure/azure-sdk-for-python, azure-ai-textanalytics",
    marks="kind=(Pii|Custom)?EntityRecognition.*Results | tasks/items/[]/results/documents"
    " | results/documents/[]/entities | documents/[]/entities modelVersion"
    " | entities/[]/category entities/[]/offset",
    paths={
        "documents": "results.documents || documents || tasks.items[].results.documents[]",
        "spans": "entities", "label": "category || type",
    },
    side="pred",
    checks=(Check("warnings/[]/code=DocumentTruncated", "Azure cut the text short", fails=True),),
)
_COMPREHEND = Dialect(
    "comprehend", "boto/botocore, data/comprehend and data/comprehendmedical",
    marks="File Line Entities | File Line ErrorCode",
    paths={"spans": "Entities", "order": "[File, Line]"}, side="pred",
)
_DLP = Dialect(
    "google-dlp", "googleapis/google-cloud-python, dlp_v2/types/dlp.py",
    marks="result/findings/[]/location/codepointRange | findings/[]/location/codepointRange"
    " | result/findings/[]/location/codepoint_range | findings/[]/location/codepoint_range",
    paths={
        "spans": "result.findings || findings", "string": "quote",
        "label": "infoType.name || info_type.name",
        "start": f"(location.codepointRange || location.codepoint_range) | {_START_OR_0}",
        "end": "(location.codepointRange || location.codepoint_range).end",
    },
    side="pred", absent="empty",
    checks=(Check(
        "result/findingsTruncated=True | result/findings_truncated=True",
        "Google DLP cut its findings short", fails=True,
    ),),
)
_DOCCANO = Dialect(
    "doccano", "doccano/doccano, data_export/models.py and issue 2290",
    marks="Comments", unit="utf16", keys=("label", "labels", "entities", "annotations"),
)
_RANGES = Dialect(
    "ranges", "ShannonAI/mrc-for-flat-nested-ner, ner2mrc/genia2mrc.py",
    marks=r"context label/*/[]=\d+;\d+",
    paths={
        "text": "context", "spans": "leaves(label)", "label": "[0]",
        "start": "numbers([1])[0]", "end": "numbers([1])[1]",
    },
    unit="tokens", inclusive=True,
)
_SPARK_NLP = Dialect(
    "spark-nlp", "JohnSnowLabs/spark-nlp, NerConverter.scala",
    marks="$/[]/annotatorType=chunk $/[]/metadata/entity | */[]/annotatorType",
    paths={
        "text": "text || document[0].result", "tokens": NOTHING,
        "spans": '"$"', "start": "begin", "end": "end",
        "label": "metadata.entity", "string": "result",
        "score": "to_number(object(metadata).confidence)",
    },
    unit="utf16", inclusive=True, side="pred",
    signs="*/[]/annotatorType=named_entity */[]/result=[BI]-.+",
)

# The first whose marks some record shows is taken.
DIALECTS = (
    OWN,
    LABEL_STUDIO,
    _ARGILLA,
    replace(
        _ARGILLA,
        marks="$.responses/[]/[]/label | $.responses/[]/label | $.suggestion/[]/label"
        " | $.suggestion/label | $.responses/[]/[]/start | $.suggestion/[]/start"
        " | *.responses.users",
        paths={
            "opinions": 'zip("$.responses.users", "$.responses", "$.responses.status")'
            "[?[2] == 'submitted' || [2] == null]",
            "predictions": 'scored("$.suggestion", "$.suggestion.score")',
        },
        checks=(),
    ),
    replace(
        _ARGILLA,
        marks="$/[]/user_id $/[]/value/start | $/[]/user_id $/[]/value/[]/start",
        paths={
            "opinions": "\"$\"[?status == 'submitted'].[user_id, value]",
            "predictions": '"$-suggestion"',
        },
        checks=(),
    ),
    replace(
        _ARGILLA,
        marks="tokens annotation_agent | tokens prediction_agent",
        paths={
            "tokens": "tokens", "spans": "status != 'Discarded' && annotation",
            "predictions": "prediction", "annotator": "annotation_agent",
        },
        checks=(),
    ),
    replace(
        _AZURE,
        marks="kind=EntityLinkingResults | entities/[]/matches/[]/offset"
        " | documents/[]/entities/[]/matches | results/documents/[]/entities/[]/matches",
        paths={
            **_AZURE.paths,
            "spans": "unnest(entities, 'matches')", "label": NOTHING, "kb_id": "id",
        },
    ),
    _AZURE,
    _COMPREHEND,
    replace(_COMPREHEND, marks="File Entities", paths={"spans": "Entities", "id": "stem(File)"}),
    replace(
        _COMPREHEND, marks="ResultList ErrorList",
        paths={"documents": "sort_by([ResultList, ErrorList][], &Index)", "spans": "Entities"},
    ),
    replace(
        _COMPREHEND, marks="Entities UnmappedAttributes | Entities/[]/Attributes/[]/BeginOffset",
        paths={
            "spans": "Entities != null"
            " && ([Entities, Entities[].Attributes[], UnmappedAttributes[].Attribute][] | [?@])",
        },
    ),
    Dialect(
        "google-nl", "googleapis/google-cloud-python, language_v1/types/language_service.py",
        marks="entities/[]/mentions/[]/text/content",
        paths={
            "spans": "entities && unnest(entities[].{label: type || type_, at: mentions[].text},"
            " 'at') || entities",
            "start": "not_null(beginOffset, begin_offset, `0`)", "string": "content",
        },
        side="pred",
    ),
    Dialect(
        "medcat", "CogStack/MedCAT, stats/stats.py",
        marks="projects/[]/documents/[]/annotations | annotations/[]/cui annotations/[]/killed",
        paths={
            "documents": "projects[].documents[]", "spans": "annotations",
            "label": "cui", "kb_id": "cui", "string": "value",
        },
        deleted={"deleted": (True,), "killed": (True,), "validated": (False,)},
    ),
    _DLP,
    replace(
        _DLP,
        marks="result/findings/[]/location/byteRange",
        paths={
            **_DLP.paths,
            "start": f"location.byteRange | {_START_OR_0}", "end": "location.byteRange.end",
        },
        unit="bytes",
    ),
    _SPARK_NLP,
    replace(
        _SPARK_NLP,
        marks="$/[]/begin $/[]/result $/[]/entity",
        paths={"spans": '"$"', "label": "entity", "string": "result"},
    ),
    Dialect(
        "corenlp", "stanfordnlp/CoreNLP, JSONOutputter.java",
        marks="sentences/[]/entitymentions | sentences/[]/tokens/[]/characterOffsetBegin",
        paths={"spans": "sentences[].entitymentions[]", "kb_id": "entitylink != 'O' && entitylink"},
        unit="utf16", side="pred", signs="sentences/[]/tokens/[]/ner=(?!O$).+",
    ),
    Dialect(
        "langextract", "google/langextract, data_lib.py",
        marks="extractions/[]/char_interval",
        paths={
            "spans": "extractions", "start": "char_interval.start_pos",
            "end": "char_interval.end_pos", "rough_string": "extraction_text",
        },
        side="pred",
    ),
    Dialect(
        "flair", "flairNLP/flair, data.py",
        marks="entities/[]/start_pos entities/[]/labels/[]/* | entities tokens/[]/start_pos",
        paths={
            "tokens": "tokens[].[start_pos, end_pos]", "spans": "unnest(entities, 'labels')",
            "label": "value || _value", "score": "confidence || _score",
        },
        side="pred", signs="tokens/[]/labels/[]/value=[BIES]-.+",
    ),
    Dialect("spanmarker", "tomaarsen/SpanMarkerNER, modeling.py", marks="*/[]/char_start_index"),
    Dialect(
        "spanmarker", "", marks="*/[]/word_start_index",
        paths={"start": "word_start_index", "end": "word_end_index", "string": "span"},
        unit="tokens",
    ),
    Dialect(
        "elevant", "ad-freiburg/elevant, models/article.py and evaluation/groundtruth_label.py",
        marks="text evaluation_span | labels/[]/span labels/[]/entity_id labels/[]/name"
        " | entity_mentions/[]/recognized_by",
        paths={
            "spans": "elevant_spans(labels)",
            "predictions": "entity_mentions || `[]`", "label": NOTHING,
            "kb_id": "entity_id || (type(id) == 'string' && id)",
            "unannotated": "[[`0`, evaluation_span[0]], [evaluation_span[1], length(text)]]"
            " | [?[0] < [1]]",
        },
        signs="labels/[]",
    ),
    Dialect(
        "tab", "NorskRegnesentral/text-anonymization-benchmark, evaluation.py",
        marks="annotations/*/entity_mentions",
        paths={"opinions": "items(annotations)[].[key, value.entity_mentions]"},
        absent="unannotated",
    ),
    Dialect(
        "dygie", "dwadden/dygiepp, doc/data.md",
        marks="sentences/[]/[] ner | sentences/[]/[] predicted_ner",
        paths={
            "tokens": "sentences[]", "spans": "in_sentences(ner, sentences)",
            "predictions": "in_sentences(predicted_ner, sentences)",
            "start": "[0]", "end": "[1]", "label": "[2]", "score": "[4]",
        },
        unit="tokens", inclusive=True,
    ),
    Dialect(
        "w2ner", "ljynlp/W2NER, data_loader.py",
        marks="sentence/[] ner/[]/index/[]",
        paths={"tokens": "sentence", "spans": "ner", "fragments": "runs(index)"},
        unit="tokens",
    ),
    Dialect(
        "cluener", "CLUEbenchmark/CLUENER2020, README.md",
        marks=r"label/*/*/[]/[]=\d+",
        paths={
            "spans": "leaves(label)", "label": "[0]", "string": "[1]",
            "start": "[2][0]", "end": "[2][1]",
        },
        inclusive=True,
    ),
    _RANGES,
    replace(_RANGES, marks=r"context label/*/[]=\d+,\d+", inclusive=False),
    Dialect(
        "mrc", "ShannonAI/mrc-for-flat-nested-ner, datasets/mrc_ner_dataset.py",
        marks="context qas_id start_position/[] | context qas_id entity_label start_position",
        paths={
            "text": "context", "same": "numbers(qas_id)[0]", "start": "at[0]", "end": "at[1]",
            "spans": "unnest({label: entity_label || query, at: zip(start_position, end_position)},"
            " 'at')",
        },
        checks=(Check("!entity_label", f"The query serves as the label in {how_many('row')}."),),
        unit="tokens", inclusive=True,
    ),
    Dialect(
        "runne", "dialogue-evaluation/RuNNE",
        marks="ners sentences=.*", paths={"text": "sentences", "spans": "ners"}, inclusive=True,
    ),
    Dialect(
        "dataturks", "DataTurks/DataTurks",
        marks="content annotation/[]/points/[]/start",
        paths={"spans": "unnest(annotation, 'points')"}, inclusive=True, absent="unannotated",
    ),
    Dialect(
        "snips", "sonos/nlu-benchmark",
        marks="*/[]/data/[]/text !data | intents/*/utterances/[]/data",
        paths={
            "documents": "intents.*.utterances[] || *[] | [?data]", "text": "join('', data[].text)",
            "spans": "end_to_end(data)[?length(@) > `3`]", "label": "entity",
        },
    ),
    Dialect(
        "", "universal-ner/universal-ner",
        marks="conversations/[]/value=Text:.*",
        checks=(Check(
            "conversations",
            "this is a UniNER conversation, with a question for each label, which is not read",
            'Write each as {"text": ..., "entities": {"LABEL": ["string", ...]}}.',
        ),),
    ),
    Dialect(
        "prodigy", "prodi.gy/docs/api-interfaces",
        marks="_input_hash | answer=accept|reject|ignore | */[]/token_start",
        paths={"same": "_input_hash"}, keys=("spans",), absent="empty", repeats_are_passes=True,
        checks=(Check(
            "_view_id=ner answer | _is_binary=True answer",
            "this is Prodigy's verdict on a single span, not a complete annotation: it says "
            "nothing of the other words",
            "Complete the annotations with Prodigy's ner.silver-to-gold, and export those.",
        ),),
    ),
    Dialect(
        "presidio", "microsoft/presidio-research, data_objects.py",
        marks="full_text | */[]/entity_type */[]/start",
        keys=("spans", "analyzer_results", *_OUTPUT),
    ),
    Dialect(
        "transformers", "huggingface/transformers, pipelines/token_classification.py",
        marks="*/[]/entity_group | */[]/entity */[]/index | */[]/entity */[]/word */[]/start",
        keys=_OUTPUT, joins_tags=True,
    ),
    Dialect(
        "gliner", "urchade/GLiNER, data_processing/processor.py",
        marks="tokenized_text ner/[]/[]", keys=("ner", *_OUTPUT),
        paths={"text": NOTHING, "tokens": "tokenized_text"}, inclusive=True,
    ),
    Dialect("gliner", "", marks="tokenized_text"),
    Dialect(
        "spacy-json", "explosion/spaCy, tokens/doc.pyx",
        marks="ents !spans/[] | tokens spans/*/[]/start",
        paths={"spans": "ents", "groups": "spans"}, absent="missing",
    ),
    HUGGING_FACE,
    _DOCCANO,
    replace(
        _DOCCANO,
        marks="annotations/[]/start_offset annotations/[]/user",
        paths={"opinions": "grouped(annotations, 'user')"}, absent="empty",
    ),
    # People also write these shapes by hand, and then count code points.
    replace(_DOCCANO, marks="*/[]/start_offset | label/[]/[] | label/[]/start", unit="char"),
    LLM,
)
# fmt: on
NAMES = tuple(dict.fromkeys(dialect.name for dialect in DIALECTS if dialect.name))


def named(stated: str | None) -> list[Dialect]:
    return [each for each in DIALECTS if stated and each.name == stated.lower()]


def detect(records: Sequence[Any], stated: str | None = None) -> Dialect | None:
    """The first dialect whose marks some record shows. A stated tool leaves only its own."""
    own = named(stated)
    candidates, alike = own or DIALECTS, dict[Any, list[Any]]()
    for record in records:
        alike.setdefault(_outline(record), []).append(record)
    records = [record for group in alike.values() for record in group[:2]]
    found = next((x for x in candidates if any(shows(each, x.marks) for each in records)), None)
    if own and found and not found.paths and not own[0].paths:
        return own[0]
    return found


def _outline(record: Any) -> Any:
    """What records have in common whose keys and first items are alike."""

    def of(value: Any) -> Any:
        first = value[0] if type(value) is list and value else value
        return first is value, tuple(first) if type(first) is dict else type(first)

    return (*record, *map(of, record.values())) if type(record) is dict else id(record)
