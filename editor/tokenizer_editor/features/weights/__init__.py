"""A model's weights: finding the token tables, planning their rows, and writing them with the tokenizer."""
