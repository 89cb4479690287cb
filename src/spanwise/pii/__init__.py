"""Leaks, validators and pattern rules for personal data."""
