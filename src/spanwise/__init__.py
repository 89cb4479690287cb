"""Evaluate named-entity recognition: the right number, how sure it is, and the errors behind it."""

import importlib as _importlib
import typing as _typing

from spanwise.core.version import VERSION as _VERSION

__version__ = _VERSION

# Names load on first use, so that a program pays only for what it runs.
_HOMES = {
    "api.evaluation": ("evaluate", "read"),
    "api.evaluator": ("Evaluator",),
    "api.report": ("Report",),
    "api.explanation": ("explain", "Explanation"),
    "api.comparison": ("compare", "Comparison"),
    "api.agreement": ("agree", "Agreement"),
    "api.thresholds": ("choose_thresholds", "ThresholdChoice"),
    "api.pii": ("evaluate_pii", "PiiReport"),
    "api.checking": ("check", "CheckReport"),
    "api.conversion": ("convert", "Conversion"),
    "api.prediction": ("predict",),
    "api.training": ("compute_metrics",),
    "api.tagging": ("to_spans", "to_tags"),
    "api.subwords": ("to_subwords", "to_words", "decode_spans"),
    "api.decoding": ("viterbi", "allowed_transitions"),
    "api.errors": ("ErrorList",),
    "analysis.errors.descriptions": ("Error",),
    "analysis.errors.fixes": ("Fix",),
    "analysis.errors.confusion": ("Confusion",),
    "analysis.checking.problems": ("Problem",),
    "scoring.scores": ("Score", "ModeScore", "TokenScore"),
    "scoring.modes": ("Pair",),
    "pii.validators": ("Validator",),
    "core.corpus": ("Corpus",),
    "core.documents": ("Document", "Span"),
    "core.notices": ("Notice",),
    "core.exceptions": ("InputError",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}

if _typing.TYPE_CHECKING:
    from spanwise.analysis.checking.problems import Problem as Problem
    from spanwise.analysis.errors.confusion import Confusion as Confusion
    from spanwise.analysis.errors.descriptions import Error as Error
    from spanwise.analysis.errors.fixes import Fix as Fix
    from spanwise.api.agreement import Agreement as Agreement
    from spanwise.api.agreement import agree as agree
    from spanwise.api.checking import CheckReport as CheckReport
    from spanwise.api.checking import check as check
    from spanwise.api.comparison import Comparison as Comparison
    from spanwise.api.comparison import compare as compare
    from spanwise.api.conversion import Conversion as Conversion
    from spanwise.api.conversion import convert as convert
    from spanwise.api.decoding import allowed_transitions as allowed_transitions
    from spanwise.api.decoding import viterbi as viterbi
    from spanwise.api.errors import ErrorList as ErrorList
    from spanwise.api.evaluation import evaluate as evaluate
    from spanwise.api.evaluation import read as read
    from spanwise.api.evaluator import Evaluator as Evaluator
    from spanwise.api.explanation import Explanation as Explanation
    from spanwise.api.explanation import explain as explain
    from spanwise.api.pii import PiiReport as PiiReport
    from spanwise.api.pii import evaluate_pii as evaluate_pii
    from spanwise.api.prediction import predict as predict
    from spanwise.api.report import Report as Report
    from spanwise.api.subwords import decode_spans as decode_spans
    from spanwise.api.subwords import to_subwords as to_subwords
    from spanwise.api.subwords import to_words as to_words
    from spanwise.api.tagging import to_spans as to_spans
    from spanwise.api.tagging import to_tags as to_tags
    from spanwise.api.thresholds import ThresholdChoice as ThresholdChoice
    from spanwise.api.thresholds import choose_thresholds as choose_thresholds
    from spanwise.api.training import compute_metrics as compute_metrics
    from spanwise.core.corpus import Corpus as Corpus
    from spanwise.core.documents import Document as Document
    from spanwise.core.documents import Span as Span
    from spanwise.core.exceptions import InputError as InputError
    from spanwise.core.notices import Notice as Notice
    from spanwise.pii.validators import Validator as Validator
    from spanwise.scoring.modes import Pair as Pair
    from spanwise.scoring.scores import ModeScore as ModeScore
    from spanwise.scoring.scores import Score as Score
    from spanwise.scoring.scores import TokenScore as TokenScore
else:
    __all__ = list(_HOME_OF)

    def __getattr__(name: str) -> object:
        if name not in _HOME_OF:
            raise AttributeError(f"module 'spanwise' has no attribute {name!r}")
        home = _importlib.import_module(f"spanwise.{_HOME_OF[name]}")
        globals()[name] = getattr(home, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
