"""The reader of language models' replies: find the answer, list its items, account for the rest."""
