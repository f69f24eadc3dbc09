"""Giving a model another's tokenizer, and merging two."""
