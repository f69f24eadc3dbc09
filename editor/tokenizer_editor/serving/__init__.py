"""What other runtimes make of a tokenizer, worked out without running them."""
