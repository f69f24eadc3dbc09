"""What the window, the commands and Python share: the document, batches, and the list of features."""
