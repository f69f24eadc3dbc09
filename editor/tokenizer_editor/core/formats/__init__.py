"""One module per file format. Each applies primitive changes to itself."""
