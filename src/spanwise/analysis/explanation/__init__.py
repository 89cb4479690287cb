"""Why scorers disagree on the same data."""
