"""A project's export from INCEpTION or WebAnno: which files hold whose work on which document."""

from __future__ import annotations

import glob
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
_PARTS = ("curation", "annotation")
# Some versions name a file as Java names a temporary one.
_RANDOM_DIGITS = re.compile(r"\d{12,20}$")
_NO_NAME = re.compile(r"(webanno|inception).*(export|document)|export")


def is_export(path: Path) -> bool:
    """Curated documents can be exported alone, and then nothing describes the project."""
    if glob.glob(PROJECT_FILE, root_dir=path):
        return True
    marks = (
        f"curation/*/{CURATION}*",
        f"annotation/*/{INITIAL}*",
        "curation_ser",
        "annotation_ser",
    )
    return any(any(path.glob(each)) for each in marks)


def export_sources(
    path: Path,
    files_in: Callable[[Path], Iterable[Source]],
    annotator: str | None,
    where: str,
    notices: list[Notice],
) -> list[Source]:
    """The curation if there is any and nobody is named; otherwise the annotators' files."""
    states = _states(path)
    users = {user for _, user in states} | {CURATION, INITIAL}
    found: dict[tuple[str, str], Source] = {}
    for part in _PARTS:
        for document in sorted(each for each in (path / part).glob("*") if each.is_dir()):
            for source in files_in(document):
                user = CURATION if part == "curation" else _user(source, users)
                source.document, source.annotator = document.name, user
                if states.get((document.name, user)) not in ("NEW", "IGNORE"):
                    found.setdefault((document.name, user), source)
    if not found:
        raise InputError(
            "this export holds annotations only in the tool's own binary form, or none",
            "Export the project again, with UIMA CAS XMI or WebAnno TSV 3 as the secondary format.",
            where,
        )
    if annotator in (CURATION, "curation", INITIAL) or (
        annotator is None and any(user == CURATION for _, user in found)
    ):
        wanted = {INITIAL if annotator == INITIAL else CURATION}
    else:
        wanted = {user for _, user in found} - {CURATION, INITIAL, "CORRECTION_USER"}
    chosen = [source for (_, user), source in found.items() if user in wanted]
    if not chosen:
        others = " or ".join(
            f"--annotator {user}"
            for user in (CURATION, INITIAL)
            if any(user == each for _, each in found)
        )
        raise InputError(
            "this export holds no such work"
            if annotator in (CURATION, "curation", INITIAL)
            else "no annotator has worked in this export",
            f"Give {others or '--annotator NAME'} for what it does hold.",
            where,
        )
    notices += _notices(found, chosen, states, annotator, where)
    _drop_suffixes(chosen)
    for source in chosen if annotator == "curation" else ():
        source.annotator = annotator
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
    """From the name of the file, or of the archive around it."""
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


def _notices(
    found: dict[tuple[str, str], Source],
    chosen: list[Source],
    states: dict[tuple[str, str], str],
    annotator: str | None,
    where: str,
) -> list[Notice]:
    is_curation = chosen[0].annotator == CURATION
    lacking = {document for document, _ in found} - {each.document for each in chosen}
    unfinished = [
        each
        for each in chosen
        if states.get((each.document or "", each.annotator or "")) == "IN_PROGRESS"
        and annotator in (None, EVERYONE, each.annotator)
        and not is_curation
    ]
    work = "curated" if is_curation else "annotated"
    return [
        Notice(
            "curation_read",
            int(is_curation and annotator is None),
            f"The curation of {how_many('export')} is read.",
            "--annotator reads one annotator's work instead.",
            where,
        ),
        Notice(
            "not_annotated",
            len(lacking),
            f"{how_many('document')} that nobody has {work} {IS} left out.",
            "",
            where,
            level="warning",
        ),
        Notice(
            "unfinished",
            len(unfinished),
            f"{how_many('document')} not marked as finished {IS} read too.",
            "",
            unfinished[0].where() if unfinished else "",
            level="warning",
        ),
    ]


def _drop_suffixes(sources: list[Source]) -> None:
    """memo.txt is the document memo, as in a folder of brat files, unless memo.pdf is there too."""
    stems = {each.document: Path(each.document or "").stem for each in sources}
    if len(set(stems.values())) == len(stems):
        for source in sources:
            source.document = stems[source.document]
