"""Rules, grouped by subject. Each explains a problem and, where it can, offers a fix."""
