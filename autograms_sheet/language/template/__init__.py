"""Fills in the text of cells."""
