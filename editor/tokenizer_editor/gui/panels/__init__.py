"""The tabs and panes of the window."""
