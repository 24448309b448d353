"""Runs one command to its end, and leaves nothing of it behind."""
