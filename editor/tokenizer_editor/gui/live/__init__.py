"""Keeping the document, its loaders and its problems in step, off the window's thread. No widgets."""
