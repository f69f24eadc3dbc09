"""Checking a tokenizer for the runtimes that will serve it, and running the user's own llama.cpp."""
