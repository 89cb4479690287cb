"""What lies behind a score: errors, slices, resampling, agreement and thresholds."""
