"""Running models over a corpus: Hugging Face token classifiers and spaCy pipelines."""
