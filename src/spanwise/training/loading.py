"""Loading a Hugging Face token classifier, and refusing whatever is not one."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from spanwise.core.exceptions import InputError
from spanwise.core.extras import require
from spanwise.core.messages import how_many
from spanwise.core.notices import Notice
from spanwise.core.progress import report_progress
from spanwise.core.text import in_prose, listing

_PURPOSE = "running a Hugging Face model"
_CHOOSE_TAGGER = "Choose a model that was fine-tuned for token classification."
_OWN_CODE = "Run the model yourself and score its output; spanwise.decode_spans reads logits."
_HARMLESS_EXTRAS = re.compile(r"pooler|position_ids")


@dataclass(frozen=True, eq=False)
class Classifier:
    model: Any
    tokenizer: Any
    name: str
    notices: tuple[Notice, ...] = ()


def torch_module() -> Any:
    return require("torch", "transformers", _PURPOSE)


def usable_device(device: Any) -> Any:
    """The device, once it has been shown to work; without one, a GPU if there is any."""
    torch = torch_module()
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(f"cuda:{device}" if str(device).isdecimal() else device)
        torch.zeros(1, device=chosen).cpu()
    except Exception as error:  # Each backend raises its own kind.
        raise InputError(
            f"the device {str(device)!r} cannot be used ({first_line(error)})",
            "Use --device cpu, or a device that this build of torch has, such as cuda:0 or mps.",
        ) from error
    return chosen


def load_classifier(name: str, device: Any) -> Classifier:
    """Load a model by hub name or folder. Code that comes with the model is never run."""
    is_path = name.startswith((".", "~")) or os.path.isabs(name) or os.path.exists(name)
    if not name or (is_path and not os.path.isfile(os.path.join(name, "config.json"))):
        raise InputError(
            "this is not a folder with a model's config.json",
            "Give the model first: a hub name, a folder from save_pretrained, or spacy:NAME.",
            name,
        )
    transformers = require("transformers", "transformers", _PURPOSE)
    device = usable_device(device)
    report_progress("Loading the model", 0, None)
    safely = {"trust_remote_code": False}
    with _quiet(transformers), _load_errors(name):
        config = transformers.AutoConfig.from_pretrained(name, **safely)
        _refuse_other_tasks(config, name, transformers)
        model, loading = transformers.AutoModelForTokenClassification.from_pretrained(
            name, config=config, output_loading_info=True, **safely
        )
        if missing := sorted(loading["missing_keys"]):
            raise InputError(
                f"this model has no trained weights for {listing(missing, 3)}, so its tags would "
                "be random",
                _CHOOSE_TAGGER,
                name,
            )
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **safely)
        # Half precision is slow on a CPU, and moves the scores.
        model = (model.float() if device.type == "cpu" else model).to(device)
    unused = sorted(key for key in loading["unexpected_keys"] if not _HARMLESS_EXTRAS.search(key))
    notice = Notice(
        "model_weights_unused",
        len(unused),
        f"A plain token classifier leaves {how_many('weight')} unused: {in_prose(unused, 3)}.",
        "If they belong to a CRF or another layer, these are not the whole model's predictions.",
        level="warning",
    )
    return Classifier(model, tokenizer, name, (notice,) if unused else ())


def given_classifier(given: Any) -> Classifier:
    """The classifier in a (model, tokenizer) pair or a transformers pipeline."""
    is_pair = isinstance(given, (tuple, list)) and len(given) == 2
    model, tokenizer = (
        given if is_pair else (getattr(given, "model", None), getattr(given, "tokenizer", None))
    )
    if tokenizer is None or not hasattr(model, "config") or not hasattr(model, "parameters"):
        raise InputError(
            f"this {type(given).__name__} is not a model that spanwise can run",
            "Give a hub name, a folder, spacy:NAME, a spaCy or transformers pipeline, or a "
            "(model, tokenizer) pair.",
        )
    return Classifier(model, tokenizer, getattr(model, "name_or_path", "") or type(model).__name__)


def _refuse_other_tasks(config: Any, name: str, transformers: Any) -> None:
    """Stop at a model for another task, such as a sentence classifier, which would load."""
    if "AutoModelForTokenClassification" in (getattr(config, "auto_map", None) or ()):
        raise _needs_code(name)
    for kind in config.architectures or ():
        if "TokenClassification" not in kind and kind in dir(transformers):
            raise InputError(
                f"this model is a {kind}, and has no trained token-classification head",
                _CHOOSE_TAGGER,
                name,
            )


def _needs_code(name: str) -> InputError:
    return InputError("this model needs its own code, which spanwise never runs", _OWN_CODE, name)


@contextmanager
def _load_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # The hub, the file formats and each architecture have their own.
        if "trust_remote_code" in str(error):
            raise _needs_code(name) from error
        raise InputError(
            f"the model cannot be loaded ({first_line(error)})",
            "Check the name and the connection. Give a hub name, a folder, or spacy:NAME.",
            name,
        ) from error


@contextmanager
def _quiet(transformers: Any) -> Iterator[None]:
    """Silence transformers while it loads. What it would warn of is checked here."""
    logging = transformers.utils.logging
    verbosity, had_bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    if had_bars:
        logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_bars:
            logging.enable_progress_bar()


def first_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
