"""The CoNLL shared tasks' scoring script, conlleval.pl."""

from spanwise.compat.conlleval._report import report

__all__ = ["report"]
