"""A save in which the model follows its tokenizer: planning it, writing it, and telling of it."""
