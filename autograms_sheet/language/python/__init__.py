"""Checks and runs the Python in cells."""
