"""Sizes past which input is refused. Each lies well above real use."""

LINE_BYTES = 64 * 2**20
JSON_DEPTH = 200
OFFSET = 2**40
TANGLED_SPANS = 1_000
WEBANNO_PADDING = 10_000_000
"""Characters between the sentences of one document, which the file gives only as offsets."""
NESTING_LEVELS = 32
"""Tag columns that `convert --levels` writes."""
