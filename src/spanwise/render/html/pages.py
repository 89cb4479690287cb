"""Any list of blocks as a page, from templates and with its styles and scripts inlined."""

from __future__ import annotations

from base64 import b64encode
from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from html import escape
from importlib.resources import files
from typing import Any, NamedTuple

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from spanwise.core.text import printable
from spanwise.render import figures
from spanwise.render.blocks import Block, Heading, Paragraph, runs
from spanwise.render.html import plots
from spanwise.render.html.viewer import Embedded, View, embedded, has_one_link, joined, query_of

_PACKAGE = "spanwise.render.html"
# The page reports its height. Where a notebook strips this handler, the first height stays.
_FIT = (
    "window.addEventListener('message', event => { if (event.source === this.contentWindow)"
    " this.style.height = Math.min(Number(event.data.height) + 2, 760) + 'px' });"
    " this.contentWindow.postMessage('measure', '*')"
)
_LOOK = "width:100%;height:560px;box-sizing:border-box;border:1px solid #8884;border-radius:8px"


class Card(NamedTuple):
    """A heading and the blocks under it. Those before the first heading have no title."""

    anchor: str
    title: str
    blocks: list[Block]
    starts_sheet: bool = False


def viewer_page(
    template: str, styles: Sequence[str], views: Sequence[Embedded], **values: Any
) -> str:
    """A page that ends in the document viewer, if there is anything to view."""
    styles, scripts = ["page.css", "plots.css", *styles], ["frame.js"]
    if views:
        styles += ["drawing.css", "viewer.css"]
        scripts += ["drawing.js", "search.js", "views.js", "marks.js", "viewer.js"]
        values["viewed"] = embedded(views)
    return fill(template, styles, scripts, **values)


def blocks_page(
    title: str,
    blocks: Sequence[Block],
    views: Sequence[View] = (),
    without_script: Sequence[Block] = (),
) -> str:
    """A whole page. Each heading starts a section, and a last line of code is the signature.

    `without_script` stands in for the viewer where JavaScript does not run.
    """
    return page_of(title, *joined(blocks, views), without_script)


def page_of(
    title: str,
    blocks: Sequence[Block],
    views: Sequence[Embedded],
    without_script: Sequence[Block] = (),
) -> str:
    """The page of blocks that are joined to their views already."""
    signature = ""
    if blocks and isinstance(last := blocks[-1], Paragraph):
        parts = runs(last.text)
        if len(parts) == 1 and parts[0].style == "code":
            blocks, signature = blocks[:-1], parts[0].text
    sections = sections_of(blocks)
    values = {"sections": sections, "signature": signature, "without_script": without_script}
    return viewer_page("blocks.html", [], views, title=title, **values)


def sections_of(blocks: Sequence[Block]) -> list[Card]:
    """Cut the blocks into cards at their headings."""
    cards = [Card("section-0", "", [])]
    for block in blocks:
        if isinstance(block, Heading) and not block.is_minor:
            cards.append(Card(f"section-{len(cards)}", block.text, [], block.starts_sheet))
        else:
            cards[-1].blocks.append(block)
    return cards if cards[0].blocks else cards[1:]


def notebook_view(page: str) -> str:
    """The page in a sandboxed frame, so that it shares no style, id or script with the notebook."""
    return (
        f'<iframe title="spanwise" sandbox="allow-scripts" style="{_LOOK};resize:vertical" '
        f'onload="{escape(_FIT)}" srcdoc="{escape(page)}"></iframe>'
    )


def fill(
    template: str,
    styles: Sequence[str],
    scripts: Sequence[str],
    package: str = _PACKAGE,
    **values: object,
) -> str:
    """Fill a template. Templates and assets are looked for in `package`, and then here."""
    script = _inlined(scripts, package)
    # The page's policy admits this one script, by its hash.
    digest = b64encode(sha256(script.encode()).digest()).decode()
    page = _environment(package).get_template(template)
    return page.render(
        style=_inlined(styles, package), script=script, digest=Markup(digest), **values
    )


def _inlined(assets: Sequence[str], package: str) -> Markup:
    """The text of some styles or scripts, each from the package's assets or the shared ones."""
    own, generic = (files(each) / "assets" for each in (package, _PACKAGE))
    found = (own / name if (own / name).is_file() else generic / name for name in assets)
    return Markup("\n".join(asset.read_text("utf-8") for asset in found))


def _without_control_codes(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return printable(str(value)) if is_text else value


@cache
def _environment(package: str) -> Environment:
    """Jinja, with escaping on, for the templates of a package and the shared ones."""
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
    environment.filters["kind"] = lambda block: type(block).__name__
    for name in ("percent", "change", "between", "level", "amount", "counted"):
        environment.filters[name] = getattr(figures, name)
    return environment
