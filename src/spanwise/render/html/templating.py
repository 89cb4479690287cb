"""Filling templates, with the styles and scripts inlined."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spanwise.core.text import printable
from spanwise.render import figures
from spanwise.render.blocks import runs
from spanwise.render.html import plots

_PACKAGE = "spanwise.render.html"


def fill(template: str, styles: Sequence[str], scripts: Sequence[str], **values: object) -> str:
    script = _joined(scripts)
    # The page's policy admits this one script, by its hash.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = _environment().get_template(template)
    return page.render(style=_joined(styles), script=script, digest=Markup(digest), **values)


def _joined(assets: Sequence[str]) -> Markup:
    folder = files(_PACKAGE) / "assets"
    return Markup("\n".join((folder / name).read_text("utf-8") for name in assets))


def _without_control_codes(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_text else value


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader(_PACKAGE),
        autoescape=True,
        finalize=_without_control_codes,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(runs=runs, plots=plots)
    environment.filters.update(
        kind=lambda block: type(block).__name__,
        percent=figures.percent,
        change=figures.change,
        between=figures.between,
        level=figures.level,
        amount=figures.amount,
        counted=figures.counted,
    )
    return environment
