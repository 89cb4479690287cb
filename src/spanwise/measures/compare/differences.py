"""For the package's exports, until they name its new place."""

from spanwise.measures.compare.runs import Difference as Difference
