"""Loading a Hugging Face token classifier, and what running any library's model needs."""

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
_HARMLESS_EXTRAS = re.compile(r"pooler|position_ids")
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Classifier:
    """A model with its tokenizer, and what there is to say of its loading."""

    model: Any
    tokenizer: Any
    name: str
    notices: tuple[Notice, ...] = ()


@contextmanager
def failing_as(cause: str, remedy: str, where: str = "") -> Iterator[None]:
    """Turn whatever another library raises into an `InputError` that has its first line."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        reason = (str(error).strip().splitlines() or [type(error).__name__])[0].rstrip(".")
        raise InputError(f"{cause} ({reason})", remedy, where) from error


def encodable(text: str) -> str:
    """The text with U+FFFD for each lone surrogate, which tokenizers refuse."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def usable_device(device: Any) -> Any:
    """The device, once it has been shown to work; without one, a GPU if there is any."""
    torch = require("torch", "transformers", _PURPOSE)
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    remedy = "Use --device cpu, or a device that this build of torch has, such as cuda:0 or mps."
    with failing_as(f"the device {str(device)!r} cannot be used", remedy):
        chosen = torch.device(f"cuda:{device}" if str(device).isdecimal() else device)
        torch.zeros(1, device=chosen).cpu()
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
    remedy = "Check the name and the connection. Give a hub name, a folder, or spacy:NAME."
    with _quiet(transformers), failing_as("the model cannot be loaded", remedy, name):
        _refuse_other_models(name, transformers)
        model, loading = transformers.AutoModelForTokenClassification.from_pretrained(
            name, output_loading_info=True, trust_remote_code=False
        )
        if missing := sorted(loading["missing_keys"]):
            cause = f"this model has no trained weights for {listing(missing, 3)}"
            raise InputError(f"{cause}, so its tags would be random", _CHOOSE_TAGGER, name)
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, trust_remote_code=False)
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


def _refuse_other_models(name: str, transformers: Any) -> None:
    """Stop at a model with its own code, or one for another task, which would load."""
    config = transformers.PretrainedConfig.get_config_dict(name)[0]
    own_classes = config.get("auto_map") or ()
    is_unknown = config.get("model_type") not in transformers.CONFIG_MAPPING
    if "AutoModelForTokenClassification" in own_classes or (own_classes and is_unknown):
        remedy = "Run the model yourself and score its output; spanwise.decode_spans reads logits."
        raise InputError("this model needs its own code, which spanwise never runs", remedy, name)
    for kind in config.get("architectures") or ():
        if "TokenClassification" not in kind and kind in dir(transformers):
            cause = f"this model is a {kind}, and has no trained token-classification head"
            raise InputError(cause, _CHOOSE_TAGGER, name)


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
