"""Tag schemes as tables, and conversion between tags and spans."""
