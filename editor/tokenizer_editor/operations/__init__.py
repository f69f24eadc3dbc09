"""Every edit as a value that applies to a snapshot, or is refused with the reason."""
