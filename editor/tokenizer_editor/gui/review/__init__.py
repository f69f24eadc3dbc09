"""Looking over the edits: problems, changes, history and comparisons."""
