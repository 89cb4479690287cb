"""Scoring one example at a time, for evaluation frameworks, prompt optimisers and rewards."""
