"""Working out how to read an input: propose readings, check them against the data, decide."""
