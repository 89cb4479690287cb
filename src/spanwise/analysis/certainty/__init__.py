"""Resampling: intervals and significance tests."""
