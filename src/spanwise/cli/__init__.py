"""The command line: one module per command, each a thin call of a public function."""
