"""Which scheme tags are written in, judged from evidence that adds up across batches."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from spanwise.core.adding import Additive, pairwise_sums
from spanwise.core.choices import choice
from spanwise.core.corpus import Corpus, Side
from spanwise.core.exceptions import InputError
from spanwise.core.messages import IN_SIDE, SIDE_NAMES, how_many, wording
from spanwise.core.notices import Notice
from spanwise.tags.schemes import RUN_KINDS, SCHEMES, Scheme, run_kind, scheme_named

# A tagger trained on IOB2 often drops a B; one trained on IOB1 hardly ever adds one. So once a
# tenth of the entities carry the needless mark, the scheme is the one that always has it.
ALWAYS_MARKED = {"IOB1": "IOB2", "IOE1": "IOE2"}
_UNMARKED_PER_MARKED = 9
_SCHEME_FLAG = {"gold": "--gold-scheme", "pred": wording("--pred-scheme", alone="--input-scheme")}


@dataclass(frozen=True)
class Evidence(Additive, runs=pairwise_sums):
    """The prefixes seen, and how many runs there were of each kind."""

    prefixes: frozenset[str] = frozenset()
    runs: tuple[int, ...] = (0,) * RUN_KINDS

    @classmethod
    def of(cls, corpus: Corpus) -> Evidence:
        """What a corpus shows of its scheme: its prefixes, and its count of each kind of run."""
        if corpus.tagging is None or corpus.spans.run is None:
            return cls()
        prefixes = frozenset(tag.prefix for tag in corpus.tagging.vocabulary[1:])
        return cls(prefixes, tuple(np.bincount(corpus.spans.run, minlength=RUN_KINDS).tolist()))

    def __bool__(self) -> bool:
        return any(self.runs)

    def fits(self, scheme: Scheme) -> bool:
        return all(map(scheme.knows, self.prefixes))

    def illegal(self, scheme: Scheme) -> int:
        return int(np.dot(self.runs, ~scheme.legal))

    @property
    def touching(self) -> int:
        """How many runs lie against another of their label, where schemes differ most."""
        return sum(self.runs[run_kind(0, 0, True, False) :])

    def reads_alike(self, one: Scheme, other: Scheme) -> bool:
        """Whether the other scheme has these prefixes, and forbids the same runs."""
        return self.fits(other) and not np.dot(self.runs, one.legal != other.legal)

    @lru_cache(maxsize=256)  # noqa: B019
    def best(self, gold: Scheme | None = None, *earlier: Scheme) -> Scheme | None:
        """Gold's scheme if the prefixes fit it, else the one with the fewest illegal runs.

        None if no scheme has all the prefixes.
        """
        if gold and self.fits(gold):
            # IOB1 has a B too, but tags that open most entities with one are not written in it.
            marked = SCHEMES.get(ALWAYS_MARKED.get(gold.name, ""))
            return marked if marked and self.illegal(marked) < self.illegal(gold) else gold
        order = [*earlier, *SCHEMES.values()]
        best = min(filter(self.fits, order), key=self.illegal, default=None)
        if best and best.name in ALWAYS_MARKED:
            marked = SCHEMES[ALWAYS_MARKED[best.name]]
            if self.illegal(marked) <= _UNMARKED_PER_MARKED * self.illegal(best):
                return marked
        return best


@dataclass(frozen=True)
class SchemeUse:
    """The scheme that one side was read in, and the evidence for it."""

    scheme: Scheme
    evidence: Evidence
    given: bool = False

    @property
    def settled(self) -> Scheme | None:
        """The scheme, unless it is only a default for tags that are all O."""
        return self.scheme if self.given or self.evidence else None

    def merge(self, other: SchemeUse, side: Side, gold: Scheme | None = None) -> SchemeUse:
        """The use of two parts of a side together. Stops unless one scheme reads both alike."""
        evidence = self.evidence + other.evidence
        if self.given:
            return SchemeUse(self.scheme, evidence, given=True)
        parts = [part for part in (self, other) if part.evidence]
        scheme = evidence.best(gold, *(part.scheme for part in parts))
        if scheme and all(part.evidence.reads_alike(part.scheme, scheme) for part in parts):
            return SchemeUse(scheme, evidence)
        later = other.scheme if other.scheme != self.scheme else scheme
        raise scheme_conflict(side, self.scheme, later)


def choose_scheme(
    corpus: Corpus,
    side: Side,
    given: str | None,
    gold: Scheme | None = None,
    earlier: SchemeUse | None = None,
) -> SchemeUse | None:
    """The scheme to read `corpus` in; None if it has no tags. `earlier` is that of past batches."""
    given = given or corpus.scheme
    stated = scheme_named(given) if given else None
    if corpus.tagging is None:
        return None
    evidence = Evidence.of(corpus)
    if stated:
        if not evidence.fits(stated):
            raise _foreign_prefix(corpus, side, stated, evidence)
        return SchemeUse(stated, evidence, given=True)
    scheme = evidence.best(gold)
    if scheme is None:
        closest = max(SCHEMES.values(), key=lambda each: sum(map(each.knows, evidence.prefixes)))
        raise _foreign_prefix(corpus, side, closest, evidence)
    if earlier and earlier.evidence and evidence.fits(earlier.scheme):
        # Predictions may be illegal at any time, and gold may lack a B. But gold that is flawless
        # in the marks of another scheme is written in that one.
        is_other = evidence.illegal(earlier.scheme) and not evidence.illegal(scheme)
        if side == "gold" and is_other and evidence.prefixes != {"I"}:
            raise scheme_conflict(side, earlier.scheme, scheme)
        scheme = earlier.scheme
    return SchemeUse(scheme, evidence)


def scheme_conflict(side: Side, earlier: object, later: object) -> InputError:
    """The error for a side whose batches show two different schemes."""
    return InputError(
        f"the tags of {SIDE_NAMES[side]} looked like {earlier} at first, and later like "
        f"{later or 'another scheme'}",
        f"State the scheme with --scheme or {_SCHEME_FLAG[side]} (scheme= in Python).",
    )


def _foreign_prefix(corpus: Corpus, side: Side, scheme: Scheme, evidence: Evidence) -> InputError:
    """The refusal of the first tag whose prefix the scheme lacks."""
    assert corpus.tagging is not None
    vocabulary = corpus.tagging.vocabulary
    foreign = [code for code, tag in enumerate(vocabulary) if code and not scheme.knows(tag.prefix)]
    tag, where = vocabulary[foreign[0]], ""
    if len(rows := np.flatnonzero(np.isin(corpus.tagging.codes, foreign))):
        doc, token = corpus.token_at(rows[0])
        tag = vocabulary[corpus.tagging.codes[rows[0]]]
        where = corpus.where(doc, corpus.line_of(doc, token))
    what = f"the {'tag' if tag.prefix else 'bare label'} {tag}{IN_SIDE[side]}"
    cause = f"{what} does not belong to the scheme {scheme}"
    if (likely := evidence.best()) is None:
        return InputError(cause, "The tags mix several schemes; write them all in one.", where)
    remedy = f"These tags look like {likely}: state that scheme, or none."
    # Tags that are scored against nothing have no side, and so no flag of one.
    choices = [choice(side, scheme=likely)] if corpus.side == side else []
    return InputError(cause, remedy, where, choices)


def other_scheme_notice(pred: SchemeUse) -> Notice:
    """A warning if the predictions were read in gold's scheme, but are flawless in another."""
    evidence, own = pred.evidence, pred.evidence.best()
    is_other = own is not None and not pred.given and not evidence.illegal(own)
    return Notice(
        "schemes_differ",
        evidence.illegal(pred.scheme) if is_other and evidence.prefixes != {"I"} else 0,
        f"Gold's {pred.scheme} forbids {how_many('predicted run')}, in tags that look like {own}.",
        f"If they are written in that scheme, add --pred-scheme {own}.",
        level="warning",
    )
