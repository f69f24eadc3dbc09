"""The real loaders, run in child processes on staged files."""
