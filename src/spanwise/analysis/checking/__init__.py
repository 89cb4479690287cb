"""Faults in the data itself."""
