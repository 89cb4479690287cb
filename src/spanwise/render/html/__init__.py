"""Self-contained HTML pages, which load nothing from anywhere."""

from spanwise.render.html.notebook import notebook_view
from spanwise.render.html.pages import blocks_page

__all__ = ["blocks_page", "notebook_view"]
