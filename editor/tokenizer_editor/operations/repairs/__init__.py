"""The operations that only fixes make. Each leaves a folder alone that does not have the fault."""
