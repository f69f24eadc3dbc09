"""The rules for the runtimes that serve a model. They run only for the targets that the user names."""
