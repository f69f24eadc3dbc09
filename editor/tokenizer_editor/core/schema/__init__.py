"""Tokens, roles, settings, ranges, changes and the id map, as validated values."""
