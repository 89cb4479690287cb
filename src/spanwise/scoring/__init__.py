"""The alignment, and everything that is counted from it."""
