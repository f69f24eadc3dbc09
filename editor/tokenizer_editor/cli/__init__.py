"""The commands. They never import Qt."""
