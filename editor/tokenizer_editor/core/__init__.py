"""The validated model layer: what a tokenizer's files say, as immutable values. No Qt, and no processes."""
