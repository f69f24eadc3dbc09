"""One folder for each feature, with its own formats, operations and rules. `app` lists them."""
