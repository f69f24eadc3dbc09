"""The tokenizer inside a GGUF: reading, editing, checking and exporting it, and what conversion makes of a folder."""
