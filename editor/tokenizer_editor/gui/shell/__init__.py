"""The window as a whole: starting it, its actions, and its dealings with the disk."""
