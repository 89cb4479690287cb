"""The scores that a review's verdicts give."""
