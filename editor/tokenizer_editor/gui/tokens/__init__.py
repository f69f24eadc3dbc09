"""The Added tokens tab, its dialogs, and the id strip."""
