"""Evaluate named-entity recognition: the right number, how sure it is, and the errors behind it."""

from __future__ import annotations

from importlib import import_module
from typing import Any

from spanwise.core import version as _version

__version__ = _version.VERSION

# Names load on first use, so that a command pays only for what it runs.
_HOMES = {
    "api.evaluation": ("evaluate", "read"),
    "api.report": ("Report",),
    "api.tagging": ("to_spans", "to_tags"),
    "core.corpus": ("Corpus",),
    "core.documents": ("Document", "Span"),
    "core.exceptions": ("InputError",),
    "core.notices": ("Notice",),
    "scoring.modes": ("Pair",),
    "scoring.scores": ("Score",),
    "api.checking": ("check",),
    "api.conversion": ("convert",),
    "api.explanation": ("explain",),
    "api.comparison": ("compare",),
    "api.agreement": ("agree",),
    "api.prediction": ("predict",),
    "api.training": ("compute_metrics",),
    "api.thresholds": ("choose_thresholds",),
    "api.pii": ("evaluate_pii",),
    "api.subwords": ("to_subwords", "to_words", "decode_spans"),
    "api.decoding": ("viterbi", "allowed_transitions"),
    "pii.validators": ("Validator",),
    "api.evaluator": ("Evaluator",),
}
_HOME_OF = {name: module for module, names in _HOMES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOME_OF:
        raise AttributeError(f"module 'spanwise' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"spanwise.{_HOME_OF[name]}"), name)
    return value
