"""Self-contained HTML pages, which load nothing from anywhere."""
