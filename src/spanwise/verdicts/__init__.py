"""A review's verdicts: reading them, finding their places, and correcting gold by them."""
