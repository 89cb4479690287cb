"""The interfaces of other scorers, on this engine."""
