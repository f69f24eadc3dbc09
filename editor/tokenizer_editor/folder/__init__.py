"""The immutable snapshot of a folder, and reading and committing it."""
