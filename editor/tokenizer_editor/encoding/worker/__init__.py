"""The child process. It also runs in users' own environments, so it needs only Python 3.9 and the loaders."""
