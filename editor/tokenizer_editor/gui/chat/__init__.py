"""The chat workbench."""
