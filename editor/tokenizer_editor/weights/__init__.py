"""A model's token tables: finding them, planning their rows, and streaming the files that hold them."""
