"""Bridges to transformers, spaCy and Spark."""
