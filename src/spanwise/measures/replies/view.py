"""The replies that are at fault, as a view for a page."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from pathlib import PurePath

from spanwise.measures.replies.summary import REPLIES, ReplySummary, faulty_replies
from spanwise.prepare.sides import Sides
from spanwise.render.html.viewer import Example, Facet, Passage, View
from spanwise.run.display import Display

_FAULTS = {
    "request_failed": ("Request failed", "failed"),
    "unreadable": ("Could not be read", "unreadable"),
    "cut_off": ("Cut off", "cut_off"),
    "refused": ("Refused", "refused"),
    "passed_over": ("Part passed over", "passed_over"),
}
_MOST_REPLIES = 1_000
"""Of each fault, for all systems together."""
_ENDS = 500


def reply_views(
    systems: Mapping[str, tuple[Sides, ReplySummary | None]], display: Display
) -> list[View]:
    """By each system's name, which is empty if there is only one."""
    kinds: list[tuple[str, tuple[tuple[str, ...], ...], int]] = []
    passages: list[Passage] = []
    for system, (sides, summary) in systems.items():
        if summary is None:
            continue
        number = {fault: len(kinds) + at for at, fault in enumerate(_FAULTS)}
        kinds += [
            (system, ((fault,),), getattr(summary, key)) for fault, (_, key) in _FAULTS.items()
        ]
        seen = Counter[str]()
        for reply in faulty_replies(sides, display):
            seen[reply.cause] += 1
            if seen[reply.cause] <= _MOST_REPLIES // len(systems):
                where = [PurePath(reply.file or "").name, reply.line and f"line {reply.line}"]
                passages.append(
                    Passage(
                        str(reply.document),
                        [_FAULTS[reply.cause][0], *(each for each in where if each)],
                        _shortened(reply.text or ""),
                        [Example(number[reply.cause], "", ())],
                        len(passages),
                        scope=system,
                    )
                )
    total = sum(count for *_, count in kinds)
    names = {name: name for name in systems if name}
    view = View(
        name=REPLIES.view,
        title="Replies at fault",
        facets=[Facet("fault", "Fault", {fault: name for fault, (name, _) in _FAULTS.items()})],
        faults=[*_FAULTS],
        noun="fault",
        key=("", ""),
        note="Each is what the model wrote, or why the request failed.",
        scope=Facet("system", "System", names, is_menu=True) if names else None,
        kinds=kinds,
        passages=passages,
        documents=total,
    )
    return [view] if total else []


def _shortened(text: str) -> str:
    return text if len(text) <= 2 * _ENDS + 3 else f"{text[:_ENDS]} … {text[-_ENDS:]}"
