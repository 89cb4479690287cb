"""What a result may include beside its scores."""
