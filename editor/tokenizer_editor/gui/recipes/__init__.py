"""Recording recipes, and applying them."""
