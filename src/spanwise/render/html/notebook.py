"""A page as the output of a notebook's cell."""

from __future__ import annotations

from html import escape

# The page reports its height. Where a notebook strips this handler, the first height stays.
_FIT = (
    "window.addEventListener('message', event => { if (event.source === this.contentWindow)"
    " this.style.height = Math.min(Number(event.data.height) + 2, 760) + 'px' });"
    " this.contentWindow.postMessage('measure', '*')"
)
_LOOK = "width:100%;height:560px;box-sizing:border-box;border:1px solid #8884;border-radius:8px"


def notebook_view(page: str) -> str:
    """The page in a sandboxed frame, so that it shares no style, id or script with the notebook."""
    return (
        f'<iframe title="spanwise" sandbox="allow-scripts" style="{_LOOK};resize:vertical" '
        f'onload="{escape(_FIT)}" srcdoc="{escape(page)}"></iframe>'
    )
