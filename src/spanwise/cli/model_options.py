"""The flags that say how a model is run. None means the default of `spanwise.predict`."""

from __future__ import annotations

from typing import Annotated, Any

import typer

MODEL_HELP = "A Hugging Face token classifier, by hub name or folder, or spacy:NAME."


def _option(flag: str, metavar: str, text: str) -> Any:
    return typer.Option(flag, metavar=metavar, help=text, rich_help_panel="Running a model")


Device = Annotated[
    str | None,
    _option("--device", "NAME", "Such as cpu, cuda:1 or mps. Default: cuda if torch finds it."),
]
Decode = Annotated[
    str | None,
    _option("--decode", "NAME", "argmax, or viterbi for the best legal tags. Default: argmax."),
]
Subword = Annotated[
    str | None,
    _option("--subword", "NAME", "Which pieces tag a word: first, average or max. Default: first."),
]
BatchSize = Annotated[
    int | None, _option("--batch-size", "N", "How many texts to run at once. Default: 16.")
]
