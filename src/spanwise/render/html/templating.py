"""Filling templates, with the styles and scripts inlined."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from importlib.resources import files

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spanwise.core.text import printable
from spanwise.render import figures
from spanwise.render.blocks import runs
from spanwise.render.html import plots
from spanwise.render.html.viewer import has_one_link, query_of

_PACKAGE = "spanwise.render.html"


def fill(
    template: str,
    styles: Sequence[str],
    scripts: Sequence[str],
    package: str = _PACKAGE,
    **values: object,
) -> str:
    """Templates and assets are looked for in `package` first, then among the generic ones."""
    script = _joined(scripts, package)
    # The page's policy admits this one script, by its hash.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = _environment(package).get_template(template)
    return page.render(
        style=_joined(styles, package), script=script, digest=Markup(digest), **values
    )


def _joined(assets: Sequence[str], package: str) -> Markup:
    own, generic = (files(each) / "assets" for each in (package, _PACKAGE))
    found = (own / name if (own / name).is_file() else generic / name for name in assets)
    return Markup("\n".join(asset.read_text("utf-8") for asset in found))


def _without_control_codes(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_text else value


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(package), PackageLoader(_PACKAGE)]),
        autoescape=True,
        finalize=_without_control_codes,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(runs=runs, query_of=query_of, has_one_link=has_one_link, plots=plots)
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
