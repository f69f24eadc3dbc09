"""Edits as a file: recording them, and applying them to other folders."""
