"""The Chat template tab."""
