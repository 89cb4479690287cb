"""seqeval 1.2.2's interface, and the Hugging Face metric that is built on it."""

from spanwise.compat.seqeval import metrics, reporters, scheme
from spanwise.compat.seqeval._hugging_face import Seqeval, compute, load

__all__ = ["Seqeval", "compute", "load", "metrics", "reporters", "scheme"]
