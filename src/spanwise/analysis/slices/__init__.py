"""Scores for parts of a corpus."""
