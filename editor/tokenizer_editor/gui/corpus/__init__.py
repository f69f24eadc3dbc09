"""The Corpus tab, and extending and trimming from it."""
