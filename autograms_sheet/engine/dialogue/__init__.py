"""Reads the user's message at the row that waits for it."""
