"""Checks that need the whole sheet: one file for each kind."""
