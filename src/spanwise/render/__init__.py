"""Plain results as terminal text, Markdown, LaTeX and HTML. Nothing is computed here."""
