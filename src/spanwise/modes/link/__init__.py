"""Scoring mentions by the entry that they name, in a knowledge base or a catalogue."""
