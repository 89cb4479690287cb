"""The data model: spans, corpora, options, notices and exceptions."""
