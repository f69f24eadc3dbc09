"""Finding the file and the key on which a load fails, and what mends them."""
