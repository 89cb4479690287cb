"""nervaluate 1.2.1's interface. An entity's end is inclusive."""

from spanwise.compat.nervaluate.evaluator import Evaluator
from spanwise.compat.nervaluate.utils import (
    collect_named_entities,
    conll_to_spans,
    list_to_spans,
    split_list,
)

__all__ = ["Evaluator", "collect_named_entities", "conll_to_spans", "list_to_spans", "split_list"]
