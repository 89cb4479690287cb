"""Score thresholds: curves, and choosing a point on them."""
