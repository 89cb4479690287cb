"""Formats with one record for each document: JSON, JSON Lines and their Python equivalents."""
