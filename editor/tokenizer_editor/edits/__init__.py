"""Edits: functions from a snapshot to a new one, or a refusal that says why."""
