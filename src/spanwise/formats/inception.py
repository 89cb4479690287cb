"""A project's export from INCEpTION or WebAnno: which files hold whose work on which document."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable
from pathlib import Path

from spanwise.core.exceptions import InputError
from spanwise.core.messages import IS, how_many
from spanwise.core.notices import Notice
from spanwise.formats.source import Source

CURATION, INITIAL = "CURATION_USER", "INITIAL_CAS"
PROJECT_FILE = "exportedproject*.json"
EVERYONE = "\0"
"""As the annotator: every person, and no curation."""
# Some versions name a file as Java names a temporary one.
_RANDOM_DIGITS = re.compile(r"\d{12,20}$")
_NO_NAME = re.compile(r"(webanno|inception).*(export|document)|export")


def is_export(path: Path) -> bool:
    """Whether a folder is an export. One of curated documents alone has no project file."""
    marks = (PROJECT_FILE, f"curation/*/{CURATION}*", f"annotation/*/{INITIAL}*")
    return any(any(path.glob(each)) for each in (*marks, "curation_ser", "annotation_ser"))


def export_sources(
    path: Path, files_in: Callable[[Path], Iterable[Source]], annotator: str | None, where: str
) -> tuple[list[Source], list[Notice]]:
    """The curation if there is any and nobody is named; otherwise the annotators' files."""
    states = _states(path)
    known = {user for _, user in states} | {CURATION, INITIAL}
    found: dict[tuple[str, str], Source] = {}
    for part in ("curation", "annotation"):
        for folder in sorted(each for each in (path / part).glob("*") if each.is_dir()):
            for source in files_in(folder):
                work = folder.name, CURATION if part == "curation" else _user(source, known)
                if states.get(work) not in ("NEW", "IGNORE"):
                    found.setdefault(work, source)
    users = _chosen_users({user for _, user in found}, annotator, where)
    chosen = {work: source for work, source in found.items() if work[1] in users}
    # memo.txt is the document memo, as in a folder of brat files, unless memo.pdf is there too.
    stems = {document: Path(document).stem for document, _ in chosen}
    are_distinct = len(set(stems.values())) == len(stems)
    for (document, user), source in chosen.items():
        source.document = stems[document] if are_distinct else document
        source.annotator = annotator if annotator == "curation" else user

    is_curation, notices = users == {CURATION}, []
    if is_curation and annotator is None:
        summary = f"The curation of {how_many('export')} is read."
        advice = "--annotator reads one annotator's work instead."
        notices.append(Notice("curation_read", 1, summary, advice, where))
    lacking = len({document for document, _ in found} - stems.keys())
    done = "curated" if is_curation else "annotated"
    summary = f"{how_many('document')} that nobody has {done} {IS} left out."
    notices.append(Notice("not_annotated", lacking, summary, "", where, level="warning"))
    summary = f"{how_many('document')} not marked as finished {IS} read too."
    for work, source in chosen.items() if not is_curation else ():
        if states.get(work) == "IN_PROGRESS" and annotator in (None, EVERYONE, work[1]):
            notices.append(Notice("unfinished", 1, summary, "", source.where(), level="warning"))
    return list(chosen.values()), notices


def _chosen_users(users: set[str], annotator: str | None, where: str) -> set[str]:
    """Whose files to read, of the users who have some."""
    if not users:
        raise InputError(
            "this export holds annotations only in the tool's own binary form, or none",
            "Export the project again, with UIMA CAS XMI or WebAnno TSV 3 as the secondary format.",
            where,
        )
    chosen = users - {CURATION, INITIAL, "CORRECTION_USER"}
    cause = "no annotator has worked in this export"
    if annotator in (CURATION, "curation", INITIAL) or (annotator is None and CURATION in users):
        chosen = users & {INITIAL if annotator == INITIAL else CURATION}
        cause = "this export holds no such work"
    if not chosen:
        others = " or ".join(sorted(users & {CURATION, INITIAL})) or "NAME"
        raise InputError(cause, f"Give --annotator {others} for what it does hold.", where)
    return chosen


def _states(path: Path) -> dict[tuple[str, str], str]:
    """How far each user has come with each document."""
    file = next(path.glob(PROJECT_FILE), None)
    try:
        listed = json.loads(Source(file).text())["annotation_documents"] if file else []
        return {(str(each["name"]), str(each["user"])): str(each["state"]) for each in listed}
    except (ValueError, KeyError, TypeError, RecursionError):
        return {}  # The files' names then have to do.


def _user(source: Source, users: set[str]) -> str:
    """Whose work a file is, by its name or that of the archive around it."""
    shown = Path(source.name)
    stems = [shown.parent.stem] if shown.parent.suffix == ".zip" else []
    stems.append(source.stem or "")
    for stem in stems:
        # A name may itself end in digits.
        for cut in range(len(stem), len(stem.rstrip("0123456789")) - 1, -1):
            if stem[:cut] in users and not 0 < len(stem) - cut < 12:
                return stem[:cut]
    plain = [_RANDOM_DIGITS.sub("", stem) for stem in stems]
    plain = [name.rstrip("_") if name.rstrip("_") in users else name for name in plain]
    return next((name for name in plain if not _NO_NAME.fullmatch(name)), plain[-1])
