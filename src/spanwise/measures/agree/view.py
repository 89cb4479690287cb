"""What annotators marked, as views for a page: by pair, by disputed place and by vote."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from spanwise.align.modes import STRICT, TYPE
from spanwise.align.table import CORRECT, MISSED, NONE, SPURIOUS, Alignment, pair_spans
from spanwise.core.arrays import Bools, Ints
from spanwise.core.text import listing
from spanwise.examples.passages import Layer, Note, Passages
from spanwise.examples.scores import Scoring, score_views
from spanwise.examples.table import Examples, Facet, View
from spanwise.examples.values import Values
from spanwise.measures.agree.blocks import DISAGREEMENTS, MODEL, PAIRS, PLACES, VOTES, pair_name
from spanwise.measures.agree.figures import AnnotatorPair
from spanwise.measures.agree.study import AnnotatorWork
from spanwise.measures.agree.votes import FATES, KEPT, Votes
from spanwise.prepare.sides import Sides
from spanwise.run.display import Display


def pair_view(
    pairs: Sequence[AnnotatorPair],
    members: Mapping[str, AnnotatorWork],
    sides: Sides,
    display: Display,
) -> View:
    """Each pair's spans, from the pair that agrees least. `members` go by the names shown."""
    ordered = sorted(pairs, key=lambda each: (np.isnan(each.f1), each.f1))
    examples = [_of_pair(each, members, sides) for each in ordered]
    if ordered[0].f1 < ordered[-1].f1:
        examples[0] = replace(examples[0], scope_remark=" (lowest)")
    return View(
        PAIRS.view,
        "Pairs of annotators",
        examples,
        display,
        faults=[*DISAGREEMENTS],
        noun="disagreement",
        share=0.6,
        scope=("pair", "Pair"),
        key=("One annotator above", "The other below"),
        names=DISAGREEMENTS | {"agreed": "Agreed"},
        names_sides=True,
    )


def _of_pair(pair: AnnotatorPair, members: Mapping[str, AnnotatorWork], sides: Sides) -> Examples:
    """Pair two annotators' spans where both had a say."""
    a, b = members[pair.a], members[pair.b]
    left, right = a.spans.take(b.judged(a.spans)), b.spans.take(a.judged(b.spans))
    partner, outcome, _ = pair_spans(left, right)
    alone = np.setdiff1d(np.arange(len(right)), partner)
    outcome = np.append(outcome, np.full(len(alone), SPURIOUS))
    upper = np.append(np.arange(len(left)), np.full(len(alone), NONE))
    layers = [
        Layer("gold", pair.a, sides.gold.with_spans(left), upper),
        Layer("pred", pair.b, sides.gold.with_spans(right), np.append(partner, alone)),
    ]
    names = DISAGREEMENTS | {"first": f"Only {pair.a}", "second": f"Only {pair.b}"}
    outcomes, every = ("agreed", *names), np.ones(len(outcome), bool)

    def describe(at: int) -> Note:
        if outcome[at] == CORRECT:
            return Note("Agreed", "✓", is_right=True)
        title = names[outcomes[outcome[at]]]
        return Note(title, "alone" if outcome[at] >= MISSED else title.lower())

    others = [name for name in members if name not in (pair.a, pair.b)]
    facets = {
        "outcome": Facet("Outcome", Values.of(outcomes, outcome), names | {"agreed": "Agreed"}),
        "annotator": Facet("Pairs with {}", Values.flags({pair.a: every, pair.b: every})),
        "without": Facet("Pairs without {}", Values.flags(dict.fromkeys(others, every))),
    }
    passages = Passages(sides, layers, describe, Values.flags({"shared": a.covers & b.covers}))
    return Examples(facets, passages, pair_name(pair), key=(f"{pair.a} above", f"{pair.b} below"))


def vote_views(votes: Votes, names: Sequence[str], covers: Bools, display: Display) -> list[View]:
    """The disputed places, and every span. `names` and `covers` are by member of the study."""
    sides, marked, fate, disputes = votes.sides, votes.marked, votes.fates(), votes.disputes

    def layers(rows: Ints, example: Ints) -> list[Layer]:
        """The majority's spans go above the text, and the others below it."""
        kept, lost = fate[rows] == KEPT, fate[rows] != KEPT
        return [
            Layer("gold", "", sides.gold, rows[kept], example[kept], partial(note, rows[kept])),
            Layer("pred", "", sides.gold, rows[lost], example[lost], partial(note, rows[lost])),
        ]

    def note(rows: Ints, at: int) -> Note:
        who, voters = np.flatnonzero(marked[:, rows[at]]).tolist(), votes.voters.item(rows[at])
        whose = listing([names[each] for each in who], len(names))
        return Note("", f"{len(who)} of {voters}", len(who) == voters, who=whose)

    def annotators(flags: Iterable[Bools]) -> Facet:
        values = Values.flags(dict(zip(names, flags, strict=True)))
        return Facet("Annotator", values, {name: name for name in sorted(names)}, is_menu=True)

    rows = np.concatenate([np.zeros(0, np.int64), *disputes])
    place = np.repeat(np.arange(len(disputes)), [*map(len, disputes)])

    def anywhere(flags: Bools) -> Bools:
        return np.bincount(place, flags[rows], len(disputes)) > 0

    states = {"decided": "A span has a majority", "open": "None has"}
    places = Examples(
        {
            "place": Facet.of("Place", states, ~anywhere(fate == KEPT)),
            "annotator": annotators(map(anywhere, marked)),
        },
        Passages(sides, layers(rows, place), lambda _: Note("Disputed")),
    )
    fates = {x: x.capitalize() for x in FATES if x != "rejected" or votes.settled is not None}
    groups = {"shared": covers.sum(axis=0) > 1}
    groups |= {f"of {name}": own for name, own in zip(names, covers, strict=True)}
    every = np.arange(len(fate))
    spans = Examples(
        {
            "vote": Facet.of("Vote", fates, fate),
            "annotator": annotators(marked),
            "judged": Facet("Judged by {}", Values.flags({"several": votes.voters > 1})),
        },
        Passages(
            sides, layers(every, every), lambda at: Note(FATES[fate[at]]), Values.flags(groups)
        ),
    )
    view = partial(View, display=display, share=0.2, key=("The majority's above", "Others below"))
    hint = "Only disputed spans are marked. Click a tag to see whose it is."
    dropped = [each for each in fates if each != "kept"]
    return [
        view(PLACES.view, "Disputed places", [places], faults=[*states], noun="place", note=hint),
        view(VOTES.view, "Votes", [spans], faults=dropped, noun="dropped span"),
    ]


def model_view(alignments: Mapping[str, Alignment], display: Display) -> View:
    """The model's errors with each annotator as gold, by the name that is shown."""
    scorings = [Scoring(alignment, name) for name, alignment in alignments.items()]
    (view,) = score_views(scorings, [STRICT, TYPE], display, share=0.3)
    return replace(
        view,
        name=MODEL,
        title="The model against an annotator",
        examples=[replace(x, key=(f"{x.scope} above", "Model below")) for x in view.examples],
        key=("Annotator above", "Model below"),
        scope=("system", "Annotator"),
        aliases=(),
    )
