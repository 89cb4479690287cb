"""Several annotators on the same documents."""
