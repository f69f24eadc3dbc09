"""Icons, range presets, sample tokenizers and the table of tokenizer classes."""
