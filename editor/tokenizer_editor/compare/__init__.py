"""How two tokenizers differ."""
