"""Column files: a token a line, and a blank line after each sentence."""
