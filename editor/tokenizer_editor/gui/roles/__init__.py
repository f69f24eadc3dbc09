"""The Special tokens tab."""
