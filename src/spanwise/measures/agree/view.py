"""What annotators marked, as views for a page: by pair, by disputed place and by vote."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from spanwise.align.modes import STRICT, TYPE
from spanwise.align.table import CORRECT, MISSED, NONE, SPURIOUS, Alignment, pair_spans
from spanwise.core.arrays import Bools
from spanwise.core.text import listing
from spanwise.measures.agree.blocks import DISAGREEMENTS, MODEL, PAIRS, PLACES, VOTES, pair_name
from spanwise.measures.agree.figures import AnnotatorPair
from spanwise.measures.agree.study import AnnotatorWork
from spanwise.measures.agree.votes import FATES, KEPT, Votes
from spanwise.measures.errors.examples import Found, Values, filled
from spanwise.measures.errors.passages import Drawn, Extents
from spanwise.measures.errors.views import Scoring, score_views
from spanwise.prepare.sides import Sides
from spanwise.render.html.viewer import Facet, View
from spanwise.run.display import Display

_LABEL = Facet("label", "Label", is_menu=True)
_OUTCOMES = ("agreed", *DISAGREEMENTS)


def pair_view(
    pairs: Sequence[AnnotatorPair],
    members: Mapping[str, AnnotatorWork],
    sides: Sides,
    display: Display,
) -> View:
    """The pair that agrees least comes first. `members` are by the names that are shown."""
    ordered = sorted(pairs, key=lambda each: (np.isnan(each.f1), each.f1))
    names = {pair_name(each): pair_name(each) for each in ordered}
    if len(ordered) > 1 and ordered[0].f1 < ordered[-1].f1:
        names[pair_name(ordered[0])] += " (lowest)"
    view = View(
        name=PAIRS.view,
        title="Pairs of annotators",
        facets=[
            Facet("outcome", "Outcome", {**DISAGREEMENTS, "agreed": "Agreed"}),
            _LABEL,
            Facet("annotator", "Annotator"),
            Facet("without", "Without"),
        ],
        faults=[*DISAGREEMENTS],
        noun="disagreement",
        key=("The first above", "The second below"),
        names_sides=True,
        scope=Facet("pair", "Pair", names, is_menu=True),
    )
    return filled(view, (_of_pair(each, members, sides) for each in ordered), display, share=0.6)


def _of_pair(pair: AnnotatorPair, members: Mapping[str, AnnotatorWork], sides: Sides) -> Found:
    a, b = members[pair.a], members[pair.b]
    left, right = a.spans.take(b.judged(a.spans)), b.spans.take(a.judged(b.spans))
    partner, outcome, _ = pair_spans(left, right)
    alone = np.setdiff1d(np.arange(len(right)), partner)
    rows = np.append(np.arange(len(left)), np.full(len(alone), NONE)), np.append(partner, alone)
    outcome = np.append(outcome, np.full(len(alone), SPURIOUS))
    first, second = sides.gold.with_spans(left), sides.gold.with_spans(right)

    def describe(at: int) -> tuple[str, list[Drawn]]:
        code, is_right = outcome.item(at), bool(outcome[at] == CORRECT)
        title = "Agreed" if is_right else DISAGREEMENTS[_OUTCOMES[code]]
        note = "✓" if is_right else "alone" if code >= MISSED else title.lower()
        return title, [
            Drawn("gold", pair.a, first, rows[0].item(at), note * (code == MISSED), is_right),
            Drawn("pred", pair.b, second, rows[1].item(at), note, is_right),
        ]

    tables = list(zip((left, right), rows, strict=True))
    facets = {
        "outcome": Values.of(_OUTCOMES, outcome),
        "label": Values.of(left.labels, *(np.append(x.label, NONE)[at] for x, at in tables)),
    }
    shared = a.covers & b.covers
    groups = Values.flags({"shared": shared})
    whose = {
        "annotator": (pair.a, pair.b),
        "without": tuple(x for x in members if x not in (pair.a, pair.b)),
    }
    extents = Extents.of(*tables)
    return Found(sides, extents, facets, describe, pair_name(pair), groups, shared, common=whose)


def vote_views(votes: Votes, names: Sequence[str], covers: Bools, display: Display) -> list[View]:
    """The disputed places, and every span. `names` and `covers` are by member of the study."""
    sides, spans, marked = votes.sides, votes._spans, votes._marked
    fate = votes.fates()

    def drawn(row: int) -> Drawn:
        who = listing([names[at] for at in np.flatnonzero(marked[:, row]).tolist()], len(names))
        count = f"{votes._for[row]} of {votes._voters[row]}"
        is_agreed = bool(votes._for[row] == votes._voters[row])
        return Drawn(
            "gold" if fate[row] == KEPT else "pred", who, sides.gold, row, count, is_agreed
        )

    annotator = Facet(
        "annotator", "Annotator", {name: name for name in sorted(names)}, is_menu=True
    )
    key = ("The majority's above", "Others below")
    places = View(
        name=PLACES.view,
        title="Disputed places",
        facets=[
            Facet("place", "Place", {"decided": "A span has a majority", "open": "None has"}),
            _LABEL,
            annotator,
        ],
        faults=["decided", "open"],
        noun="place",
        key=key,
        note="Only disputed spans are marked. Click a tag to see whose it is.",
    )
    disputes = votes.disputes
    rows = np.concatenate([np.zeros(0, np.int64), *disputes])
    place = np.repeat(np.arange(len(disputes)), [*map(len, disputes)])
    starts = np.searchsorted(place, np.arange(len(disputes)))
    first = rows[starts]

    def anywhere(flags: Bools) -> Bools:
        return np.bincount(place, flags[rows], len(disputes)) > 0

    ends = np.maximum.reduceat(spans.end[rows], starts) if disputes else first
    at_places = Found(
        sides,
        Extents(spans.doc[first], spans.start[first].clip(0), ends.clip(0)),
        {
            "place": Values.of(("open", "decided"), anywhere(fate == KEPT)),
            "label": Values.spread(spans.labels, place, spans.label[rows], len(disputes)),
            "annotator": Values.flags(dict(zip(names, map(anywhere, marked), strict=True))),
        },
        lambda at: ("Disputed", [*map(drawn, disputes[at].tolist())]),
        listed=np.zeros(len(sides.gold), bool),
    )
    every = View(
        name=VOTES.view,
        title="Votes",
        facets=[
            Facet("vote", "Vote", {each: each.capitalize() for each in FATES}),
            _LABEL,
            annotator,
            Facet("judged", "Judged by"),
        ],
        faults=[each for each in FATES if each != "kept"],
        noun="dropped span",
        key=key,
    )
    of_spans = Found(
        sides,
        Extents.of((spans, np.arange(len(spans)))),
        {
            "vote": Values.of(FATES, fate),
            "label": Values.of(spans.labels, spans.label),
            "annotator": Values.flags(dict(zip(names, marked, strict=True))),
            "judged": Values.flags({"several": votes._voters > 1}),
        },
        lambda row: (FATES[fate[row]], [drawn(row)]),
        groups=Values.flags(
            {"shared": covers.sum(axis=0) > 1}
            | {f"of {name}": own for name, own in zip(names, covers, strict=True)}
        ),
    )
    return [filled(places, [at_places], display, 0.2), filled(every, [of_spans], display, 0.2)]


def model_view(alignments: Mapping[str, Alignment], display: Display) -> View:
    """With each annotator as gold, by the name that is shown."""
    scorings = [Scoring(alignment, name) for name, alignment in alignments.items()]
    (view,) = score_views(scorings, [STRICT, TYPE], display, share=0.3)
    return replace(
        view,
        name=MODEL,
        title="The model against an annotator",
        key=("Annotator above", "Model below"),
        scope=view.scope and replace(view.scope, title="Annotator"),
        aliases=(),
    )
