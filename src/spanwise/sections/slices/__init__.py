"""Scores by a field, by a property of spans, or by what the training data held."""
