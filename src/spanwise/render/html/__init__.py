"""Self-contained HTML pages, which load nothing from anywhere."""

from spanwise.render.html.pages import blocks_page, notebook_view

__all__ = ["blocks_page", "notebook_view"]
