"""Several systems on one gold."""
