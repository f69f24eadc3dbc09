"""Reading a tokenizer from wherever it is, and writing it all or nothing."""
