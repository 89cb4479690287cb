"""From two corpora as read to two that can be compared span by span."""
